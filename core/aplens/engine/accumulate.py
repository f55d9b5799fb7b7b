"""The fast path from verdicts to AP. It only chooses which points of each curve `aplens.metrics` gets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aplens import metrics
from aplens._util.arrays import Flags, Floats, Ints, read_only
from aplens._util.compiled import compiled
from aplens.engine.codes import IS_FP, Reason
from aplens.protocols.protocol import Protocol


class ClassScores(NamedTuple):
    ap: Floats  # NaN for a class that is not in the mean
    recall: Floats  # the last one reached; NaN for a class without objects


@dataclass(frozen=True, eq=False)
class Accumulator:
    """Counts along the ranking.

    Most detections overlap nothing, and are false positives at every threshold. They are not *listed* among
    the verdicts that `score` takes; only their running count is kept.
    """

    rules: Protocol
    start: Ints  # where each class starts among the listed detections
    tie: Ints  # equal for listed detections of one class and score; needed only if verdicts order ties
    unlisted_fp: Ints  # the running count at each listed detection
    unlisted_fp_start: Ints  # and at the start of each class
    objects: Ints  # for each class, those that count towards recall
    declared: Flags

    def tie_order(self, reason: Ints) -> Ints | slice:
        """The order in which the listed detections enter the curve."""
        if not orders_ties_by_verdict(self.rules):
            return slice(None)
        return _order_within_ties(
            read_only(reason), read_only(self.tie), self.rules.equal_scores == "tp-first"
        )

    def score(self, reason: Ints) -> ClassScores:
        """From the `Reason` of each listed detection."""
        rules, objects = self.rules, read_only(self.objects)
        ordered = reason[self.tie_order(reason)]
        columns = map(read_only, (ordered, self.start, self.unlisted_fp, self.unlisted_fp_start, objects))
        tp, fp, start, total_tp, total_fp = _corners(*columns)
        ap = metrics.average_precision(
            tp, fp, start, objects, metrics.Method.of(rules).value, rules.recall_points
        )
        in_mean = objects > 0
        if rules.classes == "objects-or-detections":
            in_mean |= total_fp > 0
        elif rules.classes == "declared":
            in_mean |= self.declared
        return ClassScores(np.where(in_mean, ap, np.nan), metrics.recall(total_tp, objects))


def orders_ties_by_verdict(rules: Protocol) -> bool:
    return rules.equal_scores in ("tp-first", "fp-first")


@compiled
def count_unlisted(can_be_false: Flags, listed: Ints, start: Ints) -> tuple[Ints, Ints]:
    """`unlisted_fp` and `unlisted_fp_start`, where only some of the ranked detections can be false."""
    so_far = np.empty(len(can_be_false) + 1, np.int32)
    count = 0
    for k in range(len(can_be_false)):
        so_far[k] = count
        count += can_be_false[k]
    so_far[-1] = count
    listed_so_far = np.zeros(len(listed) + 1, np.int64)
    for k in range(len(listed)):
        listed_so_far[k + 1] = listed_so_far[k] + can_be_false[listed[k]]
    return so_far[listed] - listed_so_far[:-1], so_far[start] - listed_so_far[np.searchsorted(listed, start)]


@compiled
def _corners(
    reason: Ints, start: Ints, unlisted_fp: Ints, unlisted_fp_start: Ints, objects: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """TP and FP at the corners of every class's curve, where each class starts, and each one's totals.

    The points inside a run of false positives lie on one vertical line, so no integration misses them.
    """
    classes = len(objects)
    room = classes
    for label in range(classes):
        room += 2 * min(objects[label], start[label + 1] - start[label])
    tp_at, fp_at, first = np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(classes + 1, np.int64)
    total_tp, total_fp = np.empty(classes, np.int64), np.empty(classes, np.int64)
    true_positive, listed_fp_at = np.empty(room + 1, np.uint32), np.empty(room + 1, np.int32)
    point = 0
    for label in range(classes):
        tp, listed_fp, fp_at_last_tp = 0, 0, 0
        for k in range(start[label], start[label + 1]):
            # Each is written down, and only a true positive moves on: no processor predicts that branch.
            true_positive[tp], listed_fp_at[tp] = k, listed_fp
            tp += reason[k] == Reason.MATCHED
            listed_fp += IS_FP[np.uint8(reason[k])]
        for earlier in range(tp):
            fp = listed_fp_at[earlier] + unlisted_fp[true_positive[earlier]] - unlisted_fp_start[label]
            tp_at[point], fp_at[point] = earlier, fp
            point += fp > fp_at_last_tp  # the bottom of a run of false positives, if there was one
            tp_at[point], fp_at[point], fp_at_last_tp = earlier + 1, fp, fp
            point += 1
        fp = listed_fp + unlisted_fp_start[label + 1] - unlisted_fp_start[label]
        if fp > fp_at_last_tp and objects[label]:
            tp_at[point], fp_at[point] = tp, fp
            point += 1
        first[label + 1], total_tp[label], total_fp[label] = point, tp, fp
    return tp_at[:point], fp_at[:point], first, total_tp, total_fp


@compiled
def _order_within_ties(reason: Ints, tie: Ints, tp_first: bool) -> Ints:
    """A permutation that moves the true positives to one end of each run of equal `tie`."""
    order = np.empty(len(reason), np.int64)
    begin = filled = 0
    while begin < len(reason):
        end = begin + 1
        while end < len(reason) and tie[end] == tie[begin]:
            end += 1
        for wants_tp in (tp_first, not tp_first):
            for k in range(begin, end):
                if (reason[k] == Reason.MATCHED) == wants_tp:
                    order[filled] = k
                    filled += 1
        begin = end
    return order
