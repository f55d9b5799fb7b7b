"""AP taken apart: what each object adds to it, and what each false positive takes away."""

from typing import NamedTuple

import numpy as np

from aplens import metrics
from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.caching import cached, frozen
from aplens._util.compiled import compiled
from aplens.data import Dataset
from aplens.engine.codes import COUNTS_IN_RECALL, IS_FP, Reason
from aplens.engine.matcher import matcher_for
from aplens.protocols.protocol import Protocol


class Influence(NamedTuple):
    """Means over the thresholds, for AP as the area under the envelope.

    The unit is one object that is found at a precision of 1. So a class's AP is its objects' mean `credit`.
    """

    counted: Flags  # for each object, whether it counts towards recall
    found: Floats  # for each object, the share of the thresholds at which it is found
    credit: Floats  # for each object, the envelope's height where it is found, or 0
    support: Floats  # for each object, what finding it adds to the credit of the others
    cost: Floats  # for each detection, what it takes from all credits by being a false positive


class _Counts(NamedTuple):
    """The listed detections at one threshold, in the order in which they enter the curve."""

    reason: Ints
    object: Ints  # for a true positive
    position: Ints  # in the ranking
    start: Ints
    unlisted_fp: Ints
    unlisted_fp_start: Ints


@cached(keep=2)
def influence(data: Dataset, rules: Protocol) -> Influence:
    matcher = matcher_for(data, rules, rules.thresholds[0])
    listed, accumulator, ranking = matcher.listed, matcher.accumulator, matcher.listed.ranking
    found, credit, support = np.zeros((3, len(data.objects)))
    listed_cost, burden = np.zeros(len(listed.position)), np.zeros(len(ranking.order))
    objects = np.append(listed.candidates.object, np.int32(-1))  # so that no pair gives no object
    for threshold in rules.thresholds:
        reason, pair = matcher.match(threshold)
        order = accumulator.tie_order(reason)
        unlisted = accumulator.unlisted_fp, accumulator.unlisted_fp_start
        counts = _Counts(reason[order], objects[pair[order]], listed.position, listed.start, *unlisted)
        listed_cost[order] += _add_threshold(frozen(counts), found, credit, support, burden)

    ranked_cost = _from_each_on(burden, ranking.start) * (matcher.unmatched == Reason.LOW_IOU.value)
    ranked_cost[listed.position] = listed_cost
    cost, thresholds = np.zeros(len(data.detections)), len(rules.thresholds)
    cost[ranking.order] = ranked_cost / thresholds
    return Influence(
        COUNTS_IN_RECALL.take(matcher.role),
        found / thresholds,
        credit / thresholds,
        support / thresholds,
        cost,
    )


@compiled
def _add_threshold(counts: _Counts, found: Floats, credit: Floats, support: Floats, burden: Floats) -> Floats:
    """Returns the listed detections' costs. `burden` gets, at each TP, what any FP before it costs there.

    Each true positive is credited with the precision at its peak: the highest point from it on.
    """
    reason, objects, position, start, unlisted_fp, unlisted_fp_start = counts
    rows = len(reason)
    cost, precision, ranked_before, peak_of = np.zeros(rows), np.empty(rows), np.empty(rows), np.zeros(rows)
    for label in range(len(start) - 1):
        tp = listed_fp = 0
        for k in range(start[label], start[label + 1]):
            listed_fp += IS_FP[reason[k]]
            if reason[k] == Reason.MATCHED:
                tp, fp = tp + 1, listed_fp + unlisted_fp[k] - unlisted_fp_start[label]
                precision[k], ranked_before[k] = metrics.precision(tp, fp), max(tp + fp - 1, 1)

        peak = -1
        for k in range(start[label + 1] - 1, start[label] - 1, -1):
            if reason[k] == Reason.MATCHED:
                peak = k if peak < 0 or precision[k] >= precision[peak] else peak
                peak_of[peak] += 1
                found[objects[k]] += 1
                credit[objects[k]] += precision[peak]
                support[objects[k]] -= (1 - precision[peak]) / ranked_before[peak]  # its own share

        lost = gained = 0.0
        for k in range(start[label + 1] - 1, start[label] - 1, -1):
            if reason[k] == Reason.MATCHED:
                weight = peak_of[k] / ranked_before[k]
                lost, gained = lost + weight * precision[k], gained + weight * (1 - precision[k])
                burden[position[k]] += weight * precision[k]
                support[objects[k]] += gained
            else:
                cost[k] = lost * IS_FP[reason[k]]
    return cost


@compiled
def _from_each_on(values: Floats, start: Ints) -> Floats:
    """The sum of each value and those after it in its group."""
    sums = np.empty(len(values))
    for group in range(len(start) - 1):
        total = 0.0
        for k in range(start[group + 1] - 1, start[group] - 1, -1):
            total += values[k]
            sums[k] = total
    return sums
