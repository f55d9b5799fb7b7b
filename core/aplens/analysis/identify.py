"""Which evaluator printed this number?"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aplens._util import words
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens._util.progress import tracked
from aplens.analysis.sweep import MATCHING, sweep, without_classes
from aplens.analysis.tables import similarity_of
from aplens.checks import repaired
from aplens.data import Dataset
from aplens.engine import evaluate
from aplens.protocols import rules
from aplens.protocols.protocol import COCO_THRESHOLDS, Cap, Protocol

_USUAL_CUTS = (0.05, 0.1, 0.25, 0.3, 0.5)
_USUAL_CAPS = (None, Cap(100, "image"), Cap(300, "image"), Cap(1000, "class"))
_NEIGHBOURHOOD = 0.03
_NOTABLE_CHANCE = 0.05


@dataclass(frozen=True)
class Candidate:
    """One way to get a number: a preset at some thresholds, perhaps with one change. `identify` lists them.

    Attributes:
        preset: the preset's name, or "kaggle-sweep" or "kaggle-notebook".
        change: in words; "" for the preset as it is.
        iou: the thresholds.
        map: the number that it gives.
        protocol: its rules; None for the Kaggle sweep, which is not an AP. A repair is not among them.

    Example:
        >>> best = aplens.identify(data, "53.861")[0]
        >>> best.name, best.iou, round(best.map, 5)
        ('coco', (0.5,), 0.53861)
    """

    preset: str
    change: str
    iou: tuple[float, ...]
    map: float
    protocol: Protocol | None

    @property
    def name(self) -> str:
        """The preset with its change."""
        return f"{self.preset} {self.change}".strip()


@dataclass(frozen=True)
class Group:
    """Candidates that give one number for one reason.

    Attributes:
        presets: their names.
        change: what was changed in each, in words, or "".
        iou: the thresholds.
        map: the number that they give.

    Example:
        >>> aplens.identify(data, "53.861").groups[0].presets
        ['coco', 'pycocotools', 'supervision', 'fiftyone']
    """

    presets: list[str]
    change: str
    iou: tuple[float, ...]
    map: float


class Identification(list[Candidate]):
    """A list of the candidates that give a number, best first; empty if none does. Get one from `identify`.

    Args:
        matches: the items of the list.
        similarity: what the thresholds measure, for the `HEADER` of a table.

    Attributes:
        nearest: the three groups that come closest, whether they match or not.
        chance: how often a nearby number, typed to as many digits, would match as well.
        digits: the decimals, in points, that show how close a match is.

    Example:
        >>> candidates = aplens.identify(data, "53.9")
        >>> len(candidates), round(candidates.chance, 2)
        (6, 0.12)
    """

    def __init__(
        self,
        matches: Iterable[Candidate],
        nearest: list[Group],
        chance: float,
        digits: int,
        similarity: str = "IoU",
    ) -> None:
        super().__init__(matches)
        self.HEADER = ("Evaluator", similarity, "Change", "mAP")
        self.nearest = nearest
        self.chance = chance
        self.digits = digits

    @property
    def groups(self) -> list[Group]:
        """The candidates, with those that give one number for one reason taken together."""
        return _grouped(self)

    def rows(self) -> list[list[str]]:
        """The `groups`, or else the `nearest`, in words, as the rows of a table under `HEADER`."""
        return [
            [
                ", ".join(g.presets),
                words.thresholds(g.iou),
                g.change or "none",
                words.percent(g.map, self.digits),
            ]
            for g in self.groups or self.nearest
        ]

    @property
    def verdict(self) -> str:
        """The words that introduce `rows`, with a warning if the match could be chance."""
        if not self:
            return "Nothing gives that number on these files." + (" The nearest are:" if self.nearest else "")
        if self.chance < _NOTABLE_CHANCE:
            return "That number comes from:"
        return (
            f"This could be chance, since {self.chance:.0%} of nearby numbers match something too. "
            "More digits would settle it. It fits:"
        )


def identify(data: Dataset, number: str | float) -> Identification:
    """Find the evaluators that give a number on this data, to the digits typed.

    Args:
        data: the ground truth and the detections.
        number: as the tool printed it: "48.5", "0.485", "48.5%" or "0,485". Text keeps its trailing zeros.

    Returns:
        The candidates that match: unchanged presets first, and then the closest first.

    Example:
        >>> [(match.name, match.iou) for match in aplens.identify(data, "58.52")]
        [('ultralytics-8.4.36', (0.5,)), ('yolov5', (0.5,))]
    """
    value, decimals = _parse(number)
    tolerance = 0.5 * 10.0**-decimals + 1e-12
    everything = _candidates(data)
    ranked = sorted(everything, key=lambda c: (bool(c.change), round(abs(c.map - value), 12)))
    matches = [candidate for candidate in ranked if abs(candidate.map - value) <= tolerance]

    comparable = everything if matches and matches[0].change else [c for c in everything if not c.change]
    window = max(_NEIGHBOURHOOD, 2 * tolerance)
    nearby = {round(c.map, decimals) for c in comparable if abs(c.map - value) <= window}
    chance = min(1.0, len(nearby) * tolerance / window)
    nearest = _grouped(sorted(ranked, key=lambda c: round(abs(c.map - value), 12)))[:3]
    similarity = similarity_of(evaluate(data, preset, COCO_THRESHOLDS) for preset in data.protocols.values())
    return Identification(matches, nearest, chance, max(2, decimals - 1), similarity)


def _parse(number: str | float) -> tuple[float, int]:
    """The number from 0 to 1, and the decimal place of its last digit on that scale."""
    match = re.fullmatch(
        r"\s*([0-9]{1,3}\.?|[0-9]{0,3}\.[0-9]{1,24})(e-[0-9]{1,2})?\s*(%?)\s*",
        str(number).lower().replace(",", "."),
    )
    if not match or (value := float(match[1] + (match[2] or ""))) > 100:
        raise InputError(
            f"{number!r:.40} is not an mAP. Type it as the tool printed it, such as 48.5 or 0.485."
        )
    decimals = len(match[1].partition(".")[2]) - int((match[2] or "e0")[1:])
    return (value / 100, decimals + 2) if match[3] or value > 1 else (value, decimals or 2)


def _grouped(candidates: Iterable[Candidate]) -> list[Group]:
    groups: dict[tuple[object, ...], Group] = {}
    for c in candidates:
        groups.setdefault(
            (c.change, c.iou, round(c.map, 9)), Group([], c.change, c.iou, c.map)
        ).presets.append(c.preset)
    return list(groups.values())


@cached(keep=1)
def _candidates(data: Dataset) -> tuple[Candidate, ...]:
    plain = list(_presets(data, "", {}))
    candidates = list(plain)
    if not evaluate(without_classes(data), MATCHING).inapplicable:
        for name, one_to_one in (("kaggle-sweep", True), ("kaggle-notebook", False)):
            candidates.append(Candidate(name, "", COCO_THRESHOLDS, sweep(data, one_to_one).score, None))
    unchanged = {(c.preset, c.iou): c.map for c in plain}
    for changed, change, fields in tracked(list(_changes(data)), "Trying protocols"):
        candidates += (c for c in _presets(changed, change, fields) if c.map != unchanged[c.preset, c.iou])
    return tuple(candidate for candidate in candidates if not np.isnan(candidate.map))


def _changes(data: Dataset) -> Iterator[tuple[Dataset, str, dict[str, Any]]]:
    """The common departures from a preset, as far as they can matter on this data."""
    for cut in _USUAL_CUTS:
        if (data.detections.score <= cut).any():
            yield data, f"with scores above {cut:g}", {"score_floor": cut}
    least_cap = min(preset.cap.most for preset in data.protocols.values() if preset.cap)
    if np.bincount(data.detections.image, minlength=1).max() > least_cap:
        for cap in _USUAL_CAPS:
            yield data, f"with a cap of {rules.describe('cap', cap)}" if cap else "with no cap", {"cap": cap}
    if data.objects.difficult.any():
        yield data, "with difficult objects counted", {"difficult": "normal"}
    for repaired_data, codes in repaired(data):
        yield repaired_data, f"after repairing {' and '.join(codes)}", {}


def _presets(data: Dataset, change: str, fields: dict[str, Any]) -> Iterator[Candidate]:
    for name, preset in data.protocols.items():
        result = evaluate(data, replace(preset, **fields), COCO_THRESHOLDS)
        for iou in (0.5, 0.75):
            yield Candidate(name, change, (iou,), result.map_at(iou), result.protocol.at(iou))
        yield Candidate(name, change, COCO_THRESHOLDS, result.map, result.protocol)
