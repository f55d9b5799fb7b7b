"""`evaluate`, and the `Evaluation` that it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Floats, Ints, mean_of_defined, present, ratio
from aplens._util.caching import cached, frozen_property
from aplens._util.errors import InputError
from aplens._util.threads import all_at_once, in_parallel
from aplens.data import Dataset, Key
from aplens.engine import reasons, select
from aplens.engine.contest import Contest, contest_of
from aplens.engine.curve import Curve
from aplens.engine.verdicts import Ranked, Verdicts
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

_SIZE_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class Table(NamedTuple):
    ap: Floats  # (thresholds, classes); NaN for a class that is not in the mean
    recall: Floats  # (thresholds, classes) the last recall reached
    objects: Ints  # for each class, those that count towards recall
    detections: Ints  # for each class, those that take part


def evaluate(data: Dataset, protocol: str | Protocol = "coco", iou: IoU | None = None) -> "Evaluation":
    """Evaluate under a preset's name or a `Protocol`, at its own thresholds or at `iou`."""
    rules = resolve(protocol, iou)
    return Evaluation(data, rules, _table(data, rules))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    data: Dataset
    protocol: Protocol
    table: Table

    def __repr__(self) -> str:
        return f"<Evaluation mAP {self.map:.4f} at IoU {words.thresholds(self.protocol.thresholds)}>"

    @frozen_property
    def map_by_threshold(self) -> Floats:
        return mean_of_defined(self.table.ap, axis=1)

    @property
    def map(self) -> float:
        """The mean over classes and then over thresholds, from 0 to 1. If NaN, `undefined` says why."""
        return float(mean_of_defined(self.map_by_threshold, axis=0))

    @property
    def ap(self) -> Floats:
        """Each class's AP, over all thresholds."""
        return mean_of_defined(self.table.ap, axis=0)

    @property
    def undefined(self) -> str | None:
        """Why `map` is NaN, or None."""
        if not np.isnan(self.map):
            return None
        kind = "" if self.protocol.size == "all" else f"{self.protocol.size} "
        return obstacle(self.data, self.protocol) or f"There are no {kind}objects to find."

    @property
    def notes(self) -> list[str]:
        """What a reader of the number should know."""
        notes = [self.undefined] if self.undefined else []
        for name, fixed in self.data.geometry.fixed_rules.items():
            if fixed.note and getattr(self.protocol, name) != fixed.value:
                notes.append(fixed.note)
        return notes

    @property
    def per_class(self) -> pd.DataFrame:
        table = self.table
        columns = {"ap": self.ap, "recall": table.recall.mean(axis=0)}
        index = pd.Index(self.data.classes.labels, name="class")
        return pd.DataFrame(columns | {"objects": table.objects, "detections": table.detections}, index=index)

    @property
    def summary(self) -> dict[str, float]:
        """COCO's twelve figures, under this protocol's rules. The third AR is named after its cap."""
        figures = {"AP": self.map, "AP50": self.map_at(0.5), "AP75": self.map_at(0.75)}
        jobs: list[Callable[[], Any]] = [partial(self.of_size, size) for size in _SIZE_SUFFIXES]
        *by_size, capped = all_at_once([*jobs, self._capped_recalls], len(self.data.detections))
        sized = dict(zip(_SIZE_SUFFIXES.values(), by_size, strict=True))
        figures |= {f"AP{suffix}": result.map for suffix, result in sized.items()}
        figures |= {f"AR{most}": recall for most, recall in capped.items()}
        figures[f"AR{self.protocol.cap.most if self.protocol.cap else ''}"] = _mean(self.table.recall)
        return figures | {f"AR{suffix}": _mean(result.table.recall) for suffix, result in sized.items()}

    def of_size(self, size: str) -> "Evaluation":
        return evaluate(self.data, replace(self.protocol, size=size))

    def map_at(self, iou: float) -> float:
        if iou in self.protocol.thresholds:
            return float(self.map_by_threshold[self.protocol.thresholds.index(iou)])
        return evaluate(self.data, self.protocol, iou).map

    def _capped_recalls(self, caps: tuple[int, ...] = (1, 10)) -> dict[int, float]:
        """A lower cap leaves the matches of the detections that it keeps as they were."""
        if obstacle(self.data, self.protocol):
            return dict.fromkeys(caps, np.nan)
        contest, found = contest_of(self.data, self.protocol), self.data.detections
        ranking, position = contest.lineup.ranking, contest.lineup.position
        hits = sum(reason == reasons.HIT for reason in reasons_at_thresholds(self.data, self.protocol))
        place = select.places_in_image(ranking.order, ranking.start, found.image, len(self.data.images))[
            position
        ]
        label = np.repeat(np.arange(len(self.data.classes)), np.diff(contest.lineup.start))
        chances = self.table.objects * len(self.protocol.thresholds)
        return {
            most: _mean(ratio(np.bincount(label, hits * (place < most), len(chances)), chances))
            for most in caps
        }

    def curve(self, name: Key, iou: float | None = None) -> Curve:
        """One class's curve, at `iou` or at the protocol's first threshold."""
        return class_curve(self.data, self.protocol, self.data.classes.find(name), self._threshold(iou))

    def matches(self, name: Key, iou: float | None = None) -> pd.DataFrame:
        """A row for each of the class's detections, in ranked order, with its verdict and the reason."""
        verdicts = verdicts_of(self.data, self.protocol, self._threshold(iou))
        return verdicts.table(self.data, verdicts.of_class(self.data, self.data.classes.find(name)))

    def _threshold(self, iou: float | None) -> float:
        return self.protocol.at(iou).thresholds[0]


def _mean(values: Floats) -> float:
    return float(mean_of_defined(values.ravel(), axis=0))


def obstacle(data: Dataset, rules: Protocol) -> str | None:
    """What keeps these rules from being applied to this data, if anything does."""
    if not data.origin.scored:
        return "The results have no scores, so there is no ranking and no curve. The Kaggle sweep needs none."
    if data.images.relative.any():
        with_objects, with_detections = (
            data.images.relative & present(rows.image, len(data.images))
            for rows in (data.objects, data.detections)
        )
        if rules.pixels == "inclusive" and (with_objects & with_detections).any():
            return "The +1 pixel rule needs image sizes, and these boxes are in 0-1 units. Give the sizes."
        if rules.size != "all" and (with_objects | with_detections).any():
            return "Size ranges need image sizes, and these boxes are in 0-1 units. Give the sizes."
    return None


@cached(keep=512)
def _table(data: Dataset, rules: Protocol) -> Table:
    contest = contest_of(data, rules)
    counts = contest.tally.objects, np.diff(contest.lineup.ranking.start)
    if obstacle(data, rules):
        undefined = np.full((len(rules.thresholds), len(data.classes)), np.nan)
        return Table(undefined, undefined, *counts)
    scores = in_parallel(
        contest.tally.score, reasons_at_thresholds(data, rules), len(contest.lineup.position)
    )
    ap, recall = np.array(scores).swapaxes(0, 1)
    return Table(ap, recall, *counts)


@cached(keep=4)
def reasons_at_thresholds(data: Dataset, rules: Protocol) -> tuple[Ints, ...]:
    """The reasons of the contenders of `contest_of(data, rules)`, at each of the protocol's thresholds."""
    contest = contest_of(data, rules)
    return tuple(
        in_parallel(lambda iou: contest.match(iou).reason, rules.thresholds, len(contest.lineup.position))
    )


def _detailed(data: Dataset, rules: Protocol) -> Contest:
    if problem := obstacle(data, rules):
        raise InputError(problem)
    return contest_of(data, rules, every_overlap=True)


def class_curve(data: Dataset, rules: Protocol, label: int, iou: float) -> Curve:
    contest = _detailed(data, rules).of_class(label)
    return Ranked.of(contest, iou).curve(data, int(contest.tally.objects[0]))


@cached(keep=16)
def class_ap_by_iou(data: Dataset, rules: Protocol, label: int, thresholds: tuple[float, ...]) -> Floats:
    contest = _detailed(data, rules).of_class(label)
    return np.array(
        in_parallel(lambda iou: contest.score(iou).ap[0], thresholds, len(contest.lineup.position))
    )


@cached(keep=3)
def verdicts_of(data: Dataset, rules: Protocol, iou: float) -> Verdicts:
    return Verdicts.of(_detailed(data, rules), iou)


@cached(keep=2)
def class_curves(data: Dataset, rules: Protocol, iou: float) -> tuple[Curve, ...]:
    """Every class's curve, from one matching."""
    contest = _detailed(data, rules)
    ranked, start = Ranked.of(contest, iou), contest.lineup.ranking.start
    return tuple(
        ranked.curve(data, objects, slice(*start[k : k + 2]))
        for k, objects in enumerate(contest.tally.objects.tolist())
    )
