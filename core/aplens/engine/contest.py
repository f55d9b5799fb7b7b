"""The stages joined up: a dataset under one protocol, ready to be matched at any threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, group_starts, offsets, ranges, ratio
from aplens._util.caching import cached
from aplens._util.threads import all_at_once
from aplens.data import Dataset
from aplens.engine import reasons, select
from aplens.engine.curve import Corners, order_within_ties, trace_corners
from aplens.engine.integrate import integrate_each
from aplens.engine.match import Candidates, Claims, match
from aplens.engine.overlap import applied, counts_pixels, overlaps
from aplens.engine.select import Ranking, Selection
from aplens.protocols.protocol import Protocol

# Just under the usual thresholds, in any rounding. Most overlapping pairs fall below it.
_USUAL_FLOOR = 0.4999


class Lineup(NamedTuple):
    """The contenders: ranked detections whose verdict or place can depend on the threshold."""

    ranking: Ranking
    position: Ints  # of each contender in `ranking.order`
    start: Ints  # where each class starts among the contenders
    candidates: Candidates
    tie: Ints  # equal for contenders of one class and score; empty unless ties were asked for


class Scores(NamedTuple):
    """For each class. Both are NaN for a class that is not in the mean."""

    ap: Floats
    recall: Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """What turns the contenders' verdicts into each class's AP."""

    rules: Protocol
    start: Ints
    tie: Ints
    misses_before: Ints  # see `trace_corners`
    misses_start: Ints
    objects: Ints  # for each class, those that count towards recall
    declared: Flags

    @classmethod
    def of_all_rows(cls, rules: Protocol, start: Ints, objects: Ints, declared: Flags) -> "Tally":
        """For verdicts that list every ranked detection, in their final order."""
        no_misses = np.zeros(max(start[-1], len(start)), np.int64)
        return cls(rules, start, no_misses[:0], no_misses, no_misses, objects, declared)

    def tie_order(self, reason: Ints) -> Ints | slice:
        if not orders_ties_by_verdict(self.rules):
            return slice(None)
        return order_within_ties(reason, self.tie, self.rules.equal_scores == "tp-first")

    def score(self, reason: Ints) -> Scores:
        ordered = reason[self.tie_order(reason)]
        corners = Corners(
            *trace_corners(ordered, self.start, self.misses_before, self.misses_start, self.objects)
        )
        ap = integrate_each(corners.recall, corners.precision, corners.start, self.rules)
        in_mean = self.objects > 0
        if self.rules.classes == "objects-or-detections":
            in_mean |= corners.counted > 0
        elif self.rules.classes == "declared":
            in_mean |= self.declared
        return Scores(np.where(in_mean, ap, np.nan), ratio(corners.found, self.objects))


@dataclass(frozen=True, eq=False)
class Contest:
    lineup: Lineup
    tally: Tally
    role: Ints  # for each object
    in_range: Flags  # for each ranked detection: whether its own size counts
    contender_in_range: Flags

    def unmatched_reasons(self) -> Ints:
        """For each ranked detection, its reason if it overlaps nothing."""
        return np.where(self.in_range, np.int8(reasons.TOO_FAR), np.int8(reasons.OTHER_SIZE))

    def match(self, threshold: float) -> Claims:
        return match(self.lineup.candidates, self.role, self.contender_in_range, self.tally.rules, threshold)

    def score(self, threshold: float) -> Scores:
        return self.tally.score(self.match(threshold).reason)

    def of_class(self, label: int) -> "Contest":
        """The same contest with this one class in it."""
        lineup, tally, ranking = self.lineup, self.tally, self.lineup.ranking
        bounds, one = slice(label, label + 2), slice(label, label + 1)
        rows, ranked = slice(*lineup.start[bounds]), slice(*ranking.start[bounds])
        start = lineup.start[bounds] - rows.start
        return Contest(
            Lineup(
                ranking._replace(order=ranking.order[ranked], start=ranking.start[bounds] - ranked.start),
                lineup.position[rows] - ranked.start,
                start,
                lineup.candidates.between(rows),
                lineup.tie[rows],
            ),
            replace(
                tally,
                start=start,
                tie=tally.tie[rows],
                misses_before=tally.misses_before[rows],
                misses_start=tally.misses_start[bounds],
                objects=tally.objects[one],
                declared=tally.declared[one],
            ),
            self.role,
            self.in_range[ranked],
            self.contender_in_range[rows],
        )


def orders_ties_by_verdict(rules: Protocol) -> bool:
    return rules.equal_scores in ("tp-first", "fp-first")


def contest_of(data: Dataset, rules: Protocol, every_overlap: bool = False) -> Contest:
    """`every_overlap` keeps pairs far below the protocol's thresholds, to explain misses or try others."""
    floor = 0.0 if every_overlap or min(rules.thresholds) < 0.5 else _USUAL_FLOOR
    return _contest(data, applied(data, rules).at(0.5), floor)


@cached(keep=4)
def _contest(data: Dataset, rules: Protocol, floor: float) -> Contest:
    inclusive = counts_pixels(data, rules)
    lineup = _line_up(data, Selection.of(rules), inclusive, floor, orders_ties_by_verdict(rules))
    ranking, position = lineup.ranking, lineup.position
    if rules.size == "all":
        in_range = np.ones(len(ranking.order), bool)
        misses_before, misses_start = position - np.arange(len(position)), ranking.start - lineup.start
    else:
        in_range = select.detections_in_range(data, rules).take(ranking.order)
        is_miss = in_range.copy()
        is_miss[position] = False
        misses = offsets(is_miss)
        misses_before, misses_start = misses[position], misses[ranking.start]
    role = select.roles(data, rules)
    objects = np.bincount(data.objects.label[role <= select.VOID], minlength=len(data.classes))
    tally = Tally(
        rules, lineup.start, lineup.tie, misses_before, misses_start, objects, data.classes.declared
    )
    return Contest(lineup, tally, role, in_range, in_range[position])


@cached(keep=4)
def _line_up(data: Dataset, selection: Selection, inclusive: bool, floor: float, with_ties: bool) -> Lineup:
    stages: list[Callable[[], Any]] = [
        lambda: select.rank(data, selection),
        lambda: overlaps(data, inclusive, floor, False),
    ]
    ranking, pairs = all_at_once(stages, len(data.detections))

    overlapping = np.zeros(len(data.detections), bool)
    overlapping[pairs.detection] = True
    contends = overlapping.take(ranking.order)
    tie = np.zeros(0, np.int64)
    if with_ties:
        tie = tie_groups(data, ranking)
        has_contender = np.zeros(len(tie) + 1, bool)
        has_contender[tie[contends]] = True
        contends = has_contender[tie]
        tie = tie[contends]
    position = np.flatnonzero(contends)

    contender = ranking.order[position]
    pair_start = group_starts(pairs.detection, len(data.detections))
    lengths = pair_start[contender + 1] - pair_start[contender]
    candidates = Candidates.of(pairs.take(ranges(pair_start[contender], lengths)), lengths)
    return Lineup(ranking, position, np.searchsorted(position, ranking.start), candidates, tie)


def tie_groups(data: Dataset, ranking: Ranking) -> Ints:
    """For each ranked detection, a number that it shares with those of the same class and score."""
    score = data.detections.score.take(ranking.order)
    begins = np.ones(len(score) + 1, bool)
    begins[1:-1] = score[1:] != score[:-1]
    begins[ranking.start] = True
    return np.cumsum(begins[:-1])
