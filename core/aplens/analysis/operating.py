"""What a detector does at one score threshold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Floats, Ints, ratio
from aplens._util.caching import cached, frozen_property
from aplens.data import Dataset
from aplens.engine import reasons, select
from aplens.engine.curve import Curve
from aplens.engine.evaluation import verdicts_of
from aplens.engine.match import Candidates, match
from aplens.engine.overlap import across_classes
from aplens.geometry import Overlaps
from aplens.protocols.protocol import Protocol

NOTHING_THERE = -1


class Point(NamedTuple):
    """The counts when detections that score `score` or more are kept."""

    score: float
    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        return float(ratio(self.tp, self.tp + self.fp))

    @property
    def recall(self) -> float:
        return float(ratio(self.tp, self.tp + self.fn))

    @property
    def f1(self) -> float:
        return float(ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn))


@dataclass(frozen=True, eq=False)
class OperatingPoints:
    curve: Curve

    @frozen_property
    def _cuts(self) -> Ints:
        """The last point of each run of equal scores: a threshold cannot stop anywhere else."""
        return np.flatnonzero(np.diff(self.curve.scores, append=-np.inf) != 0)

    def at(self, score: float) -> Point:
        kept = len(self.curve) - int(np.searchsorted(self.curve.scores[::-1], score))
        tp = int(self.curve.tp[kept - 1]) if kept else 0
        return Point(score, tp, kept - tp, self.curve.objects - tp)

    def best_f1(self) -> Point | None:
        """None for a class with no true positive."""
        cuts = self._cuts
        return self._highest(cuts, self.curve.tp[cuts] / (cuts + 1 + self.curve.objects))

    def for_precision(self, precision: float) -> Point | None:
        """The threshold with the most recall among those that give this precision, if any does."""
        cuts = self._cuts[self.curve.precision[self._cuts] >= precision]
        return self._highest(cuts, self.curve.tp[cuts])

    def _highest(self, cuts: Ints, merit: Floats | Ints) -> Point | None:
        return self.at(float(self.curve.scores[cuts[np.argmax(merit)]])) if merit.any() else None


class Confusion(NamedTuple):
    """A row for each kept detection and each object left over. `NOTHING_THERE` fills a missing side."""

    actual: Ints
    predicted: Ints
    detection: Ints
    object: Ints

    @staticmethod
    def slots(shown: Ints, classes: int) -> Ints:
        """Each class's row in `counts`: the `shown` classes, then all others together, then background."""
        slot = np.full(classes + 1, len(shown))
        slot[shown], slot[NOTHING_THERE] = np.arange(len(shown)), len(shown) + 1
        return slot

    def counts(self, shown: Ints, classes: int) -> Ints:
        """Actual down, predicted across."""
        slot, side = self.slots(shown, classes), len(shown) + 2
        return np.bincount(slot[self.actual] * side + slot[self.predicted], minlength=side**2).reshape(
            side, side
        )


def confusion(data: Dataset, rules: Protocol, iou: float, score: float) -> Confusion:
    """The diagonal is the true positives. False positives then claim missed objects of other classes."""
    verdicts, found = verdicts_of(data, rules, iou), data.detections
    kept = np.flatnonzero((found.score >= score) & (verdicts.reason < reasons.FIRST_IGNORED))
    partner = np.full(len(found), NOTHING_THERE, np.int32)
    hits = kept[verdicts.reason[kept] == reasons.HIT]
    partner[hits] = verdicts.object[hits]
    missed = verdicts.role <= select.VOID
    missed[partner[hits]] = False

    pairs = _wrong_class_pairs(data, rules, iou)
    pairs = pairs.take(found.score[pairs.detection] >= score)
    first = np.flatnonzero(np.diff(pairs.detection, prepend=-1))
    candidates = Candidates.of(pairs, np.diff(first, append=len(pairs.detection)))
    role = np.where(missed, np.int8(select.NORMAL), np.int8(select.DROP))
    claims = match(candidates, role, np.ones(len(first), bool), rules, iou)
    won = claims.pair[claims.reason == reasons.HIT]
    partner[pairs.detection[won]] = pairs.object[won]
    missed[pairs.object[won]] = False

    leftover = np.flatnonzero(missed)
    nobody = np.full(len(leftover), NOTHING_THERE)
    objects = np.concatenate([partner[kept], leftover])
    actual = np.append(data.objects.label, NOTHING_THERE)[objects]
    return Confusion(
        actual, np.concatenate([found.label[kept], nobody]), np.concatenate([kept, nobody]), objects
    )


@cached(keep=2)
def _wrong_class_pairs(data: Dataset, rules: Protocol, iou: float) -> Overlaps:
    """False positives on objects of another class, best score first."""
    pairs = across_classes(data, rules, iou)
    is_false = verdicts_of(data, rules, iou).verdict == reasons.VERDICTS.index("FP")
    differs = data.detections.label[pairs.detection] != data.objects.label[pairs.object]
    pairs = pairs.take(is_false[pairs.detection] & differs)
    return pairs.take(np.argsort(-data.detections.score[pairs.detection], kind="stable"))
