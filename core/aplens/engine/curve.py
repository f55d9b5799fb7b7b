"""From ranked verdicts to the precision-recall curve.

After each detection, precision = TP / (TP + FP) and recall = TP / objects. That is the raw curve.
Its envelope at recall r is the highest precision at any recall >= r.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Floats, Ints, ends_of_runs, ratio
from aplens._util.caching import frozen_property
from aplens._util.compiled import compiled
from aplens.engine import reasons


@compiled
def envelope_of(precision: Floats) -> Floats:
    """Look to the right: each precision becomes the highest one from there on."""
    envelope = np.empty(len(precision))
    highest = 0.0
    for k in range(len(precision) - 1, -1, -1):
        highest = max(highest, precision[k])
        envelope[k] = highest
    return envelope


@dataclass(frozen=True, eq=False)
class Curve:
    """One class at one IoU threshold, with a point for each counted detection, best score first."""

    detection: Ints  # its row in the results
    all_scores: Floats  # of every row in the results
    tp: Ints  # true positives so far
    objects: int

    def __len__(self) -> int:
        return len(self.tp)

    @frozen_property
    def scores(self) -> Floats:
        return self.all_scores.take(self.detection)

    @frozen_property
    def rank(self) -> Ints:
        return np.arange(1, len(self) + 1)

    @frozen_property
    def fp(self) -> Ints:
        return self.rank - self.tp

    @frozen_property
    def precision(self) -> Floats:
        return self.tp / self.rank

    @frozen_property
    def recall(self) -> Floats:
        """NaN for a class without objects."""
        return ratio(self.tp, self.objects)

    @frozen_property
    def envelope(self) -> Floats:
        return envelope_of(self.precision)

    @frozen_property
    def corner_rows(self) -> Ints:
        """All points but those inside a run of false positives; see `Corners`."""
        return np.flatnonzero(ends_of_runs(self.tp))

    @frozen_property
    def corners(self) -> tuple[Floats, Floats]:
        return self.at(self.corner_rows)

    def at(self, rows: Ints) -> tuple[Floats, Floats]:
        """Recall and precision at some of the points."""
        return ratio(self.tp[rows], self.objects), self.tp[rows] / (rows + 1)


class Corners(NamedTuple):
    """Every class's curve, without the points inside a run of false positives.

    Those lie on one vertical line, so no integration rule can tell that they are gone.
    """

    recall: Floats
    precision: Floats
    start: Ints  # where each class starts in the two columns above
    found: Ints  # each class's true positives
    counted: Ints  # each class's true and false positives


@compiled
def trace_corners(
    reason: Ints, start: Ints, misses_before: Ints, misses_start: Ints, objects: Ints
) -> tuple[Floats, Floats, Ints, Ints, Ints]:
    """The columns of `Corners`, from the ranked verdicts that `start` divides into classes.

    Most detections overlap nothing and are left out of `reason`. A running count of them is given at
    each verdict (`misses_before`) and at the start of each class (`misses_start`).
    """
    classes = len(objects)
    room = classes
    for label in range(classes):
        room += 2 * min(objects[label], start[label + 1] - start[label])
    recall, precision = np.empty(room), np.empty(room)
    first, found, counted = (
        np.zeros(classes + 1, np.int64),
        np.empty(classes, np.int64),
        np.empty(classes, np.int64),
    )
    point = 0
    for label in range(classes):
        tp, listed_fp, drawn_fp = 0, 0, 0
        for k in range(start[label], start[label + 1]):
            if reason[k] != reasons.HIT:
                listed_fp += reason[k] < reasons.FIRST_IGNORED
                continue
            fp = listed_fp + misses_before[k] - misses_start[label]
            recall[point], precision[point] = tp / objects[label], tp / max(tp + fp, 1)
            point += fp > drawn_fp  # the bottom of a run of false positives, if there was one
            tp, drawn_fp = tp + 1, fp
            recall[point], precision[point] = tp / objects[label], tp / (tp + fp)
            point += 1
        fp = listed_fp + misses_start[label + 1] - misses_start[label]
        if fp > drawn_fp and objects[label]:
            recall[point], precision[point] = tp / objects[label], tp / (tp + fp)
            point += 1
        first[label + 1], found[label], counted[label] = point, tp, tp + fp
    return recall[:point], precision[:point], first, found, counted


@compiled
def order_within_ties(reason: Ints, tie: Ints, hits_first: bool) -> Ints:
    """A permutation that moves the true positives to one end of each run of equal `tie`."""
    order = np.empty(len(reason), np.int64)
    begin = filled = 0
    while begin < len(reason):
        end = begin + 1
        while end < len(reason) and tie[end] == tie[begin]:
            end += 1
        for wants_hit in (hits_first, not hits_first):
            for k in range(begin, end):
                if (reason[k] == reasons.HIT) == wants_hit:
                    order[filled] = k
                    filled += 1
        begin = end
    return order
