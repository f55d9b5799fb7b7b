"""A dataset under one protocol, ranked and overlapped once, so that it can be matched at any threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aplens._util.arrays import Ints, read_only
from aplens._util.caching import cached, frozen
from aplens._util.compiled import compiled
from aplens._util.threads import all_at_once, in_parallel
from aplens.data import Dataset
from aplens.data.dataset import measure_of
from aplens.data.ranking import most_in_one_image
from aplens.engine import select
from aplens.engine.accumulate import Accumulator, ClassScores, count_unlisted, orders_ties_by_verdict
from aplens.engine.codes import COUNTS_IN_RECALL, IS_ON_CURVE, Reason
from aplens.engine.greedy import Assignment, Candidates, assign
from aplens.engine.select import Ranking, Selection
from aplens.geometry import Measure, Overlaps
from aplens.metrics import Curve
from aplens.protocols.protocol import Protocol

# Just under the usual thresholds, in any rounding. Most overlapping pairs fall below it.
_USUAL_FLOOR = 0.4999


class Listed(NamedTuple):
    """The ranked detections whose verdict or place can depend on the threshold. Only they are matched."""

    ranking: Ranking
    position: Ints  # of each in `ranking.order`
    start: Ints  # where each class starts among them
    candidates: Candidates
    tie: Ints  # equal for those of one class and score; empty unless verdicts order ties

    @property
    def detection(self) -> Ints:
        return self.ranking.order[self.position]


class RankedVerdicts(NamedTuple):
    """The detections that take part, class by class, in the order in which they enter the curve."""

    detection: Ints
    reason: Ints

    def curve(self, data: Dataset, objects: int, rows: slice = slice(None)) -> Curve:
        """The curve of the class that has these rows."""
        detection, tp = _along_curve(read_only(self.detection[rows]), read_only(self.reason[rows]))
        return Curve(detection, data.detections.score, tp, objects)


@compiled
def _along_curve(detection: Ints, reason: Ints) -> tuple[Ints, Ints]:
    """The detections that are true or false positives, and the true ones so far at each."""
    on_curve, tp, points, found = np.empty_like(detection), np.empty(len(reason), np.int64), 0, 0
    for k in range(len(reason)):
        found += reason[k] == Reason.MATCHED
        on_curve[points], tp[points] = detection[k], found
        points += IS_ON_CURVE[reason[k]]
    return on_curve[:points], tp[:points]


@dataclass(frozen=True, eq=False)
class Matcher:
    listed: Listed
    accumulator: Accumulator
    role: Ints  # for each object
    unmatched: Ints  # for each ranked detection, its reason if it matches nothing
    listed_unmatched: Ints

    def match(self, threshold: float) -> Assignment:
        """For the listed detections."""
        rules = self.accumulator.rules
        return assign(self.listed.candidates, self.role, self.listed_unmatched, rules, threshold)

    def score(self, threshold: float) -> ClassScores:
        return self.accumulator.score(self.match(threshold).reason)

    def rank_verdicts(self, listed_reason: Ints) -> RankedVerdicts:
        position, order = self.listed.position, self.accumulator.tie_order(listed_reason)
        detection, reason = self.listed.ranking.order.copy(), self.unmatched.copy()
        detection[position], reason[position] = detection[position][order], listed_reason[order]
        return RankedVerdicts(detection, reason)

    def of_class(self, label: int) -> "Matcher":
        """The same, with only this class in it."""
        listed, accumulator, ranking = self.listed, self.accumulator, self.listed.ranking
        bounds, one = slice(label, label + 2), slice(label, label + 1)
        rows, ranked = slice(*listed.start[bounds]), slice(*ranking.start[bounds])
        start = listed.start[bounds] - rows.start
        return Matcher(
            Listed(
                ranking._replace(order=ranking.order[ranked], start=ranking.start[bounds] - ranked.start),
                listed.position[rows] - ranked.start,
                start,
                listed.candidates.between(rows),
                listed.tie[rows],
            ),
            replace(
                accumulator,
                start=start,
                tie=accumulator.tie[rows],
                unlisted_fp=accumulator.unlisted_fp[rows],
                unlisted_fp_start=accumulator.unlisted_fp_start[bounds],
                objects=accumulator.objects[one],
                declared=accumulator.declared[one],
            ),
            self.role,
            self.unmatched[ranked],
            self.listed_unmatched[rows],
        )


def matcher_for(data: Dataset, rules: Protocol, least_iou: float) -> Matcher:
    """One that holds every pair from `least_iou` up."""
    return _matcher(data, _applied(data, rules), _USUAL_FLOOR if least_iou >= 0.5 else 0.0)


@cached(keep=4)
def listed_reasons(data: Dataset, rules: Protocol) -> tuple[Ints, ...]:
    """The listed detections' reasons at each of the protocol's thresholds."""
    matcher = matcher_for(data, rules, rules.thresholds[0])
    return tuple(
        in_parallel(lambda iou: matcher.match(iou).reason, rules.thresholds, len(matcher.listed.position))
    )


def overlaps_across_classes(data: Dataset, rules: Protocol, floor: float) -> Overlaps:
    return _overlaps(data, measure_of(_applied(data, rules)), floor, True)


@cached(keep=64)
def _applied(data: Dataset, rules: Protocol) -> Protocol:
    """As the rules work out on this data, and without thresholds, so that protocols share a `Matcher`."""
    fixed: dict[str, Any] = {name: rule.value for name, rule in data.geometry.fixed_rules.items()}
    return replace(rules, cap=select.cap_in_force(data, rules), thresholds=(0.5,), **fixed)


@cached(keep=4, shared=True)
def _overlaps(data: Dataset, measure: Measure, floor: float, any_class: bool) -> Overlaps:
    return data.detections.overlaps(data.objects, len(data.images), floor, any_class, measure)


def _overlaps_of(data: Dataset, rows: Ints, measure: Measure, floor: float) -> Overlaps:
    """In a pile, most pairs belong to detections that the cap drops. These are not shared among protocols."""
    pairs = data.detections.take(rows).overlaps(data.objects, len(data.images), floor, measure=measure)
    return frozen(pairs._replace(detection=rows.astype(np.int32)[pairs.detection]))


@cached(keep=4)
def _matcher(data: Dataset, rules: Protocol, floor: float) -> Matcher:
    listed = _listed(data, Selection.of(rules), measure_of(rules), floor, orders_ties_by_verdict(rules))
    ranking, position = listed.ranking, listed.position
    if (unmatched := select.unmatched_reasons(data, rules)) is None:
        unmatched = np.full(len(ranking.order), Reason.LOW_IOU, np.int8)
        unlisted_fp, unlisted_fp_start = position - np.arange(len(position)), ranking.start - listed.start
    else:
        unlisted_fp, unlisted_fp_start = count_unlisted(
            unmatched == Reason.LOW_IOU.value, position, ranking.start
        )
    role = select.roles(data, rules)
    objects = np.bincount(data.objects.label[COUNTS_IN_RECALL.take(role)], minlength=len(data.classes))
    accumulator = Accumulator(
        rules, listed.start, listed.tie, unlisted_fp, unlisted_fp_start, objects, data.classes.declared
    )
    return Matcher(listed, accumulator, role, unmatched, unmatched[position])


@cached(keep=4, shared=True)
def _listed(data: Dataset, selection: Selection, measure: Measure, floor: float, with_ties: bool) -> Listed:
    if selection.cap and most_in_one_image(data) > 10 * selection.cap.most:
        ranking = select.rank(data, selection)
        pairs = _overlaps_of(data, np.flatnonzero(ranking.left_out == 0), measure, floor)
    else:
        stages: list[Callable[[], Any]] = [
            lambda: select.rank(data, selection),
            lambda: _overlaps(data, measure, floor, False),
        ]
        ranking, pairs = all_at_once(stages, len(data.detections))

    overlapping = np.zeros(len(data.detections), bool)
    overlapping[pairs.detection] = True
    is_listed = overlapping.take(ranking.order)
    tie: Ints = np.zeros(0, np.int64)
    if with_ties:
        tie = select.tie_groups(data, ranking)
        has_listed = np.zeros(len(tie) + 1, bool)
        has_listed[tie[is_listed]] = True
        is_listed = has_listed[tie]
        tie = tie[is_listed]
    position = np.flatnonzero(is_listed)

    candidates = Candidates.of(pairs, ranking.order[position], len(data.detections))
    return Listed(ranking, position, np.searchsorted(position, ranking.start), candidates, tie)
