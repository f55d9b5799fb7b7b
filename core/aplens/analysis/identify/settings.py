"""What can lie behind a number: a preset, at most one change to it, and one of the figures that it prints."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aplens._util.arrays import Floats
from aplens.analysis.figure import figure_names
from aplens.analysis.identify.printed import Printed
from aplens.analysis.identify.rates import CONFIDENCES, RATES
from aplens.checks import check, repairs_up_to
from aplens.checks.finding import Finding
from aplens.data import Dataset
from aplens.data.ranking import most_in_one_image
from aplens.engine import COCO_SIZES
from aplens.geometry.boxes import box_area
from aplens.protocols.presets import CLASSICS
from aplens.protocols.protocol import COCO_THRESHOLDS, Cap, Protocol
from aplens.protocols.rules import setting

# The most usual first.
_CUTS = (0.25, 0.5, 0.05, 0.1, 0.3, 0.2, 0.4, 0.01, 0.001, 0.7, 0.6)
_CAPS = (None, Cap(100, "image"), Cap(300, "image"), Cap(1000, "class"))
# The ten come first, since their evaluation holds the other two.
_THRESHOLDS = (COCO_THRESHOLDS, (0.5,), (0.75,))
_NAMED_THRESHOLDS = {"50": (0.5,), "75": (0.75,)}

SWEEPS = {"kaggle-sweep": True, "kaggle-notebook": False}  # whether each matches one to one
SWEEP_SCORE = "sweep score"


class Statistic(NamedTuple):
    """A figure, with all that it takes to compute it. AP50 is "AP" at one threshold."""

    name: str
    iou: tuple[float, ...]
    class_name: str | None = None
    cap: int | None = None  # pycocotools' maxDets, where the output states it

    @property
    def name_with_threshold(self) -> str:
        """AP50 or AR75, where it is one of those."""
        suffix = next((suffix for suffix, iou in _NAMED_THRESHOLDS.items() if iou == self.iou), "")
        return self.name + suffix if self.name in ("AP", "AR") else self.name

    @property
    def is_sized(self) -> bool:
        return self.name[:2] in ("AP", "AR") and self.name[2:] in COCO_SIZES


@dataclass(frozen=True)
class Change:
    words: str = ""
    rule: str | None = None
    value: Any = None
    repairs: tuple[Finding, ...] = ()
    confidence: float | None = None  # at which precision and recall are read
    pooled: bool = False

    def applies_to(self, preset: Protocol) -> bool:
        """A tool's own score cut cannot be undone by a lower one."""
        return self.rule != "score_floor" or preset.score_floor is None or self.value > preset.score_floor

    def of(self, preset: Protocol) -> Protocol:
        return replace(preset, **{self.rule: self.value}) if self.rule else preset


UNCHANGED = Change()


class Setting(NamedTuple):
    preset: str
    change: Change


def is_like_coco(rules: Protocol) -> bool:
    """Whether its tool prints COCO's figures for sizes and caps."""
    return rules.integration == "101-point"


def is_like_ultralytics(rules: Protocol) -> bool:
    return rules.integration in ("drop", "ramp")


def likely_presets(presets: dict[str, Protocol]) -> list[str]:
    """The files' own, which comes first, and those that most numbers come from."""
    named = (*list(presets)[:1], *CLASSICS, "pycocotools")
    return [name for name, rules in presets.items() if name in named or is_like_ultralytics(rules)]


def matching_presets(presets: dict[str, Protocol]) -> list[str]:
    """One for each common way to match, which is all that precision and recall depend on."""
    named = (*list(presets)[:1], "coco", "voc2012", "ultralytics")
    return [name for name in presets if name in named]


def is_printed_by(rules: Protocol, iou: tuple[float, ...]) -> bool:
    """Whether its tool gives a number at these thresholds unasked."""
    return iou in (rules.thresholds, (0.5,)) or is_like_coco(rules)


def mean_aps(class_name: str | None = None) -> list[Statistic]:
    return [Statistic("AP", iou, class_name) for iou in _THRESHOLDS]


def rates(class_name: str | None = None) -> list[Statistic]:
    return [Statistic(name, (0.5,), class_name) for name in RATES]


def other_figures(data: Dataset, rules: Protocol, class_name: str | None) -> list[Statistic]:
    """What a tool with these rules prints beside mAP."""
    if is_like_ultralytics(rules):
        return rates(class_name)
    names = figure_names(data) if is_like_coco(rules) else []
    return [_named(name, class_name)[0] for name in names if name not in ("AP", "AP50", "AP75")]


def stated_figures(number: Printed) -> list[Statistic]:
    """What a number can be, if its figure is known."""
    if not number.figure:
        return []
    options = _named(number.figure, number.class_name)
    return [options[0]._replace(iou=number.iou, cap=number.cap)] if number.iou else options


def _named(name: str, class_name: str | None) -> list[Statistic]:
    """At the thresholds that the name can stand for, the usual ones first."""
    if name in RATES:
        return [Statistic(name, (0.5,), class_name)]
    if name[2:] in _NAMED_THRESHOLDS:
        return [Statistic(name[:2], _NAMED_THRESHOLDS[name[2:]], class_name)]
    return [Statistic(name, iou, class_name) for iou in _THRESHOLDS]


def changes_of_size(data: Dataset) -> list[Change]:
    if np.allclose(data.objects.area, box_area(data.objects.geometry.box)):
        return []
    return [Change("with objects sized by their boxes", "object_size", "box")]


def _of_rule(rule: str, value: Any) -> Change:
    return Change(f"with {setting(rule, value)}", rule, value)


def _both_ways(cut: float, towards: float, score: Floats) -> list[float]:
    """A cut and, if a score equals it, the next float too."""
    return [cut, math.nextafter(cut, towards)] if cut and (score == cut).any() else [cut]


def usual_changes(data: Dataset) -> list[Change]:
    """The common departures from a preset, as far as they can matter on this data."""
    score = data.detections.score
    # Some code keeps a score that equals its cut, and some does not.
    floors = (own for cut in _CUTS for own in _both_ways(cut, -math.inf, score))
    changes = [_of_rule("score_floor", floor) for floor in floors if (score <= floor).any()]
    if most_in_one_image(data) > min(preset.cap.most for preset in data.protocols.values() if preset.cap):
        changes += (_of_rule("cap", cap) for cap in _CAPS)
    if data.objects.difficult.any():
        changes.append(Change("with difficult objects counted", "difficult", "normal"))
    findings = check(data)
    for chain in (repairs_up_to(findings, last) for last in findings if last.repair):
        codes = " and ".join(finding.code for finding in chain)
        changes.append(Change(f"after repairing {codes}", repairs=tuple(chain)))
    return changes


def confidences(data: Dataset, of_one_class: bool) -> list[Change]:
    """Those at which precision and recall are commonly read, as far as they differ on this data."""
    by_kept: dict[int, float] = {}
    score = data.detections.score
    usual = sorted(CONFIDENCES, key=bool)  # 0 stands for all that drop nothing
    for confidence in (*usual, *(_both_ways(cut, math.inf, score)[-1] for cut in usual)):
        by_kept.setdefault(int((score >= confidence).sum()), confidence)
    means = (
        {"": False}
        if of_one_class or len(data.classes) == 1
        else {", pooled": True, ", mean of classes": False}
    )
    return [
        Change(_read_at(own) + mean, confidence=own, pooled=pooled)
        for kept, own in by_kept.items()
        if kept
        for mean, pooled in means.items()
    ]


def _read_at(confidence: float) -> str:
    if not confidence:
        return "over all detections"
    return f"{'at' if confidence in CONFIDENCES else 'above'} confidence {confidence:g}"
