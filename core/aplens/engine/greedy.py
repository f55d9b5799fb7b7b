"""The one matching loop: detections take objects greedily, best score first."""

from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Floats, Ints
from aplens._util.caching import frozen
from aplens._util.compiled import compiled
from aplens.engine.codes import COMPETES, TAKES_ALL_INSIDE, TAKES_ONE, TAKES_UNMATCHED, Reason, Role
from aplens.geometry import Overlaps
from aplens.protocols.protocol import Protocol


def _outcomes_on_one_object() -> Ints:
    """By its role, whether it is free, and the detection's reason if unmatched. 0 for other roles."""
    table, unmatched = np.zeros((max(Role) + 1, 2, max(Reason) + 1), np.int8), np.arange(max(Reason) + 1)
    for role, reason in (
        (Role.COUNTS, Reason.MATCHED),
        (Role.IGNORES_ONE, Reason.ON_OTHER_SIZE),
        (Role.IGNORES_ONE_UNLABELLED, Reason.ON_UNLABELLED),
    ):
        table[role, 0], table[role, 1] = unmatched, reason
    table[Role.COUNTS, 0, Reason.LOW_IOU] = Reason.OBJECT_TAKEN
    return table


_ON_ONE_OBJECT = _outcomes_on_one_object()


class Candidates(NamedTuple):
    """The objects that each of some ranked detections overlaps."""

    highest: Floats  # each detection's highest overlap
    start: Ints  # detection k's pairs are the rows start[k] to start[k + 1] of the columns below
    object: Ints
    iou: Floats
    cover: Floats

    @classmethod
    def of(cls, pairs: Overlaps, detections: Ints, total: int) -> "Candidates":
        """For these of the `total` detections, in this order. Each one's pairs stand together in `pairs`."""
        return cls(*_gather(frozen(pairs), detections, total))

    def between(self, rows: slice) -> "Candidates":
        return self._replace(highest=self.highest[rows], start=self.start[rows.start : rows.stop + 1])


class Assignment(NamedTuple):
    reason: Ints  # for each detection
    pair: Ints  # the row of `Candidates` that decided it, or -1


class _MatchRules(NamedTuple):
    least_iou: float
    least_cover: float
    skips_taken: bool  # a detection whose best object is taken tries the next
    last_wins: bool  # of two objects with equal IoU
    counted_wins: bool  # of a counted and a flagged object with equal IoU


@compiled
def _gather(pairs: Overlaps, detections: Ints, total: int) -> tuple[Floats, Ints, Ints, Floats, Floats]:
    count = len(pairs.detection)
    first, length = np.full(total, count, np.int32), np.zeros(count + 1, np.int32)
    for pair in range(count - 1, -1, -1):
        first[pairs.detection[pair]] = pair
    for pair in range(count):
        length[first[pairs.detection[pair]]] += 1

    # Reads from scattered places have loops of their own, where the processor can wait for many at once.
    begin = first[detections]
    start = np.zeros(len(detections) + 1, np.int64)
    start[1:] = np.cumsum(length[begin])
    rows = np.empty(start[-1], np.int32)
    for k in range(len(detections)):
        for place in range(start[k], start[k + 1]):
            rows[place] = begin[k] + place - start[k]
    iou, cover, highest = pairs.iou[rows], pairs.cover[rows], np.zeros(len(detections))
    for k in range(len(detections)):
        for place in range(start[k], start[k + 1]):
            highest[k] = max(highest[k], iou[place], cover[place])
    return highest, start, pairs.object[rows].astype(np.int32), iou, cover


def assign(
    candidates: Candidates, role: Ints, unmatched: Ints, rules: Protocol, threshold: float
) -> Assignment:
    """`role` is for each object, and `unmatched` is each detection's reason if it matches nothing."""
    at_least = rules.float_of(threshold)
    above = float(np.nextafter(at_least, 2))
    match_rules = _MatchRules(
        least_iou=above if rules.iou_test == ">" else at_least,
        least_cover=at_least if rules.iou_test == ">=" else above,
        skips_taken=rules.matcher == "free",
        last_wins=rules.equal_iou == "last",
        counted_wins=rules.equal_iou == "ordinary-first",
    )
    # numba would compile the loop a second time for writable arrays.
    return Assignment(*_assign(*frozen((candidates, role, unmatched)), match_rules))


@compiled
def _assign(candidates: Candidates, role: Ints, unmatched: Ints, rules: _MatchRules) -> tuple[Ints, Ints]:
    highest, start, objects, iou, cover = candidates
    reason, decided_by = np.empty(len(unmatched), np.int8), np.empty(len(unmatched), np.int32)
    passing, count = np.empty(len(unmatched), np.uint32), 0
    for k in range(len(unmatched)):  # without a branch, since the processor could not predict one
        reason[k], decided_by[k] = unmatched[k], -1
        passing[count] = k
        count += highest[k] >= min(rules.least_iou, rules.least_cover)

    taken = np.zeros(len(role), np.bool_)
    for k in passing[:count]:
        # Most detections overlap one plain object. Their outcome is looked up, again to spare the branches.
        only = np.uint32(start[k])
        row = np.uint32(objects[only])
        is_free = not taken[row]
        outcome = _ON_ONE_OBJECT[np.uint8(role[row]), np.uint8(is_free), np.uint8(unmatched[k])]
        if (outcome > 0) & (start[k + 1] - start[k] == 1) & (iou[only] >= rules.least_iou):
            decides = is_free | (role[row] == Role.COUNTS)
            reason[k], decided_by[k], taken[row] = outcome, decides * (start[k] + 1) - 1, True
            continue

        best, best_iou = -1, 0.0
        blocked = -1  # a counted object that passes, but is taken
        has_other_objects = False
        for pair in range(start[k], start[k + 1]):
            has_other_objects |= TAKES_UNMATCHED[role[objects[pair]]]
            if iou[pair] < rules.least_iou or not COMPETES[role[objects[pair]]]:
                continue
            if rules.skips_taken and taken[objects[pair]]:
                blocked = pair if blocked < 0 or iou[pair] > iou[blocked] else blocked
            elif iou[pair] > best_iou:
                best, best_iou = pair, iou[pair]
            elif iou[pair] == best_iou:
                best_is_flagged = role[objects[best]] == Role.IGNORES_IF_BEST_MATCH
                is_flagged = role[objects[pair]] == Role.IGNORES_IF_BEST_MATCH
                if rules.last_wins or (rules.counted_wins and best_is_flagged and not is_flagged):
                    best = pair

        if best >= 0 and role[objects[best]] == Role.IGNORES_IF_BEST_MATCH:
            reason[k], decided_by[k] = Reason.ON_FLAGGED_OBJECT.value, best
            continue
        if best >= 0 and not taken[objects[best]]:
            taken[objects[best]], decided_by[k] = True, best
            if role[objects[best]] == Role.COUNTS:
                reason[k] = Reason.MATCHED.value
            elif unmatched[k] == Reason.LOW_IOU:
                reason[k] = Reason.ID_ZERO.value
            continue
        blocked = best if best >= 0 else blocked

        # Not a true positive. A group, or an object that is not counted, may still take it.
        ignoring, its_overlap = -1, 0.0
        for pair in range(start[k], start[k + 1] if has_other_objects else 0):
            kind = role[objects[pair]]
            if not TAKES_UNMATCHED[kind] or (TAKES_ONE[kind] and taken[objects[pair]]):
                continue
            if kind == Role.IGNORES_IF_ONLY_MATCH and blocked >= 0:
                continue
            is_region = TAKES_ALL_INSIDE[kind]
            overlap, least = (cover[pair], rules.least_cover) if is_region else (iou[pair], rules.least_iou)
            if overlap >= least and (overlap > its_overlap or (rules.last_wins and overlap == its_overlap)):
                ignoring, its_overlap = pair, overlap

        decided_by[k] = blocked if ignoring < 0 else ignoring
        if ignoring < 0:
            if blocked >= 0 and unmatched[k] == Reason.LOW_IOU:
                reason[k] = Reason.OBJECT_TAKEN.value
            continue
        kind, was_taken = role[objects[ignoring]], taken[objects[ignoring]]
        taken[objects[ignoring]] = True
        if kind == Role.COUNTS_AS_GROUP and not was_taken:
            reason[k] = Reason.MATCHED.value
        elif TAKES_ALL_INSIDE[kind]:
            reason[k] = Reason.INSIDE_REGION.value
        elif kind == Role.IGNORES_ONE:
            reason[k] = Reason.ON_OTHER_SIZE.value
        elif kind == Role.IGNORES_ONE_UNLABELLED:
            reason[k] = Reason.ON_UNLABELLED.value
        else:
            reason[k] = Reason.ON_FLAGGED_OBJECT.value
    return reason, decided_by
