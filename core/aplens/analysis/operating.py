"""What a detector does at one confidence threshold."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
import pandas as pd

from aplens import metrics
from aplens._util.arrays import Floats, Ints, ratio
from aplens._util.caching import frozen_property
from aplens.analysis.cases import Cases
from aplens.engine import Matches, Verdict
from aplens.metrics import Curve

NOTHING_THERE = -1


class Point(NamedTuple):
    """The counts of one class at one confidence threshold. `OperatingPoints` gives them.

    Attributes:
        score: the threshold. Detections that score this or more are kept. Rounding it can change the
            counts: `OperatingPoints.threshold` gives a short number that does not.
        tp: true positives.
        fp: false positives.
        fn: objects that are missed.

    Example:
        >>> point = aplens.OperatingPoints(aplens.evaluate(data).curve("dog")).at(0.5)
        >>> point, round(point.f1, 3)
        (Point(score=0.5, tp=17, fp=8, fn=31), 0.466)
    """

    score: float
    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        """TP / (TP + FP), or NaN if no detection is kept."""
        return float(metrics.precision(self.tp, self.fp))

    @property
    def recall(self) -> float:
        """TP / (TP + FN), or NaN for a class without objects."""
        return float(metrics.recall(self.tp, self.tp + self.fn))

    @property
    def f1(self) -> float:
        """2 TP / (2 TP + FP + FN), or NaN if all three are 0."""
        return float(ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn))


@dataclass(frozen=True, eq=False)
class OperatingPoints:
    """Chooses a confidence threshold on one class's curve.

    Args:
        curve: from `Evaluation.curve`.

    Example:
        >>> points = aplens.OperatingPoints(aplens.evaluate(data).curve("dog", iou=0.5))
        >>> points.best_f1()
        Point(score=0.40836, tp=22, fp=11, fn=26)
        >>> points.threshold(points.best_f1())
        0.4
    """

    curve: Curve

    @frozen_property
    def _cuts(self) -> Ints:
        """The last point of each run of equal scores: a threshold cannot stop anywhere else."""
        return np.flatnonzero(np.diff(self.curve.scores, append=-np.inf) != 0)

    def at(self, score: float) -> Point:
        """What one threshold gives.

        Args:
            score: the lowest score that is kept.

        Returns:
            The counts there.
        """
        kept = len(self.curve) - int(np.searchsorted(self.curve.scores[::-1], score))
        tp = int(self.curve.tp[kept - 1]) if kept else 0
        return Point(score, tp, kept - tp, self.curve.objects - tp)

    def best_f1(self) -> Point | None:
        """The threshold with the highest F1, or None for a class with no true positive."""
        cuts = self._cuts
        return self._highest(cuts, self.curve.tp[cuts] / (cuts + 1 + self.curve.objects))

    def for_precision(self, precision: float) -> Point | None:
        """The threshold with the most recall among those that give a precision.

        Args:
            precision: the least that will do, from 0 to 1.

        Returns:
            That threshold with its counts, or None if none gives the precision with a true positive.
        """
        cuts = self._cuts[self.curve.precision[self._cuts] >= precision]
        return self._highest(cuts, self.curve.tp[cuts])

    def threshold(self, point: Point) -> float:
        """The confidence threshold to print for a point, or to put in a detector's settings.

        Args:
            point: from `at`, `best_f1` or `for_precision`.

        Returns:
            The number with the fewest digits that keeps exactly the same detections. If it keeps all, it is
            within 1% of the lowest score. Print all of its digits, as `aplens.words.exact` does.
        """
        scores, kept = self.curve.scores, point.tp + point.fp
        if not kept:
            return point.score
        lowest = float(scores[kept - 1])
        # The file may have been cut just below its scores, and the detector would then have more there.
        return _shortest_cut(
            lowest, float(scores[kept]) if kept < len(scores) else lowest - abs(lowest) / 100
        )

    def _highest(self, cuts: Ints, values: Floats | Ints) -> Point | None:
        return self.at(float(self.curve.scores[cuts[np.argmax(values)]])) if values.any() else None


def _shortest_cut(lowest_kept: float, highest_dropped: float) -> float:
    def drops(threshold: float) -> tuple[bool, bool]:
        # A detector compares in float32, where 0.7 keeps the score that a file holds as 0.699999988.
        with np.errstate(over="ignore"):
            return threshold > highest_dropped, bool(np.float32(threshold) > np.float32(highest_dropped))

    for digits in range(1, 17):
        rounded_down = float(Context(digits, ROUND_FLOOR).create_decimal(repr(lowest_kept)))
        if drops(rounded_down) == drops(lowest_kept):
            return rounded_down
    return lowest_kept


class Outcome(NamedTuple):
    name: str
    meaning: str


TRUE_POSITIVE = Outcome("true positive", "true positives")
WRONG_CLASS = Outcome("wrong class", "false positives that lie on a missed object of another class")
FALSE_POSITIVE = Outcome("false positive", "false positives that are paired with no missed object")
MISSED = Outcome("missed", "missed objects that are paired with no false positive")


def _outcome(actual: int, predicted: int) -> Outcome:
    if NOTHING_THERE in (actual, predicted):
        return FALSE_POSITIVE if actual == NOTHING_THERE else MISSED
    return TRUE_POSITIVE if actual == predicted else WRONG_CLASS


@dataclass(frozen=True, eq=False)
class Confusion:
    """A row for each kept detection and each object left over. `NOTHING_THERE` fills a missing side.

    A matrix that is drawn has the `shown` classes, then any other classes together, then background.
    """

    matches: Matches
    score: float
    actual: Ints
    predicted: Ints
    detection: Ints
    object: Ints

    def confused_with(self, label: int) -> list[int]:
        """The classes that are taken for this one or it for them, the most frequent first."""
        partners = np.concatenate(
            [self.actual[self.predicted == label], self.predicted[self.actual == label]]
        )
        others, times = np.unique(partners[~np.isin(partners, (NOTHING_THERE, label))], return_counts=True)
        return [int(other) for other in others[np.argsort(-times, kind="stable")]]

    def names(self, shown: Ints) -> list[str]:
        """Of the rows, and of the columns."""
        labels = self.matches.data.classes.labels
        ours = ["other classes", "background"] if len(shown) < len(labels) else ["background"]
        return [labels[k] for k in shown] + [f"({name})" if name in labels else name for name in ours]

    def counts(self, shown: Ints) -> Ints:
        """Actual down, predicted across. Other classes have only their errors: no cell mixes outcomes."""
        side, cell = len(self.names(shown)), self._cells(shown)
        return np.bincount(cell, minlength=side**2 + 1)[:-1].reshape(side, side)

    def cases(self, shown: Ints, actual: int, predicted: int) -> Cases:
        """What one cell of `counts` holds."""
        names = self.names(shown)
        rows = np.flatnonzero(self._cells(shown) == actual * len(names) + predicted)
        title = f"Actual {names[actual]}, predicted {names[predicted]} ({len(rows):,})"
        if len(rows):
            title += f": {_outcome(self.actual[rows[0]], self.predicted[rows[0]]).meaning}"
        return Cases(title, self.matches, self.detection[rows], self.object[rows], self.score)

    def table(self) -> pd.DataFrame:
        """The matrix of all classes, as a row for each cell that is not 0."""
        names = self.names(np.arange(self._classes))
        side = len(names)
        cells, counts = np.unique(self._cells(np.arange(self._classes)), return_counts=True)
        labels = [*range(self._classes), NOTHING_THERE]
        rows = [
            (names[actual], names[predicted], _outcome(labels[actual], labels[predicted]).name)
            for actual, predicted in zip(*np.divmod(cells, side), strict=True)
        ]
        table = pd.DataFrame(rows, columns=["actual", "predicted", "outcome"])
        return table.assign(count=counts, **{"confidence threshold": self.score})

    @property
    def _classes(self) -> int:
        return len(self.matches.data.classes)

    def _cells(self, shown: Ints) -> Ints:
        """Each row's cell, counted along the rows. Other classes' true positives lie past the last cell."""
        side, others = len(self.names(shown)), len(shown)
        slot = np.full(self._classes + 1, others)
        slot[shown], slot[NOTHING_THERE] = np.arange(len(shown)), side - 1
        down = slot[self.actual]
        cell: Ints = down * side + slot[self.predicted]
        cell[(down == others) & (self.actual == self.predicted)] = side**2
        return cell


def confusion(matches: Matches, score: float) -> Confusion:
    """The diagonal is the true positives. False positives then take missed objects of other classes."""
    data, detections = matches.data, matches.data.detections
    kept = np.flatnonzero((detections.score >= score) & matches.having(Verdict.TP, Verdict.FP))
    matched = np.where(matches.having(Verdict.TP), matches.object, NOTHING_THERE)
    confused = matches.wrong_class_matches(score)
    matched[confused.detection] = confused.object
    matched = matched[kept]
    missed = matches.counted_objects.copy()
    missed[matched[matched != NOTHING_THERE]] = False

    leftover = np.flatnonzero(missed)
    absent = np.full(len(leftover), NOTHING_THERE)
    objects = np.concatenate([matched, leftover])
    actual = np.append(data.objects.label, NOTHING_THERE)[objects]
    predicted = np.concatenate([detections.label[kept], absent])
    return Confusion(matches, score, actual, predicted, np.concatenate([kept, absent]), objects)
