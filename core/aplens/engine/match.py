"""The one matcher: detections claim objects greedily, best score first."""

from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, offsets
from aplens._util.compiled import compiled
from aplens.engine import reasons
from aplens.engine.select import DROP, FALLBACK, OUT_OF_RANGE, REGION, RIVAL, VOID
from aplens.geometry import Overlaps
from aplens.protocols.protocol import Protocol


class Candidates(NamedTuple):
    """The objects that each of some ranked detections overlaps."""

    peak: Floats  # each detection's highest overlap
    start: Ints  # detection k's pairs are the rows start[k] to start[k + 1] of the columns below
    object: Ints
    iou: Floats
    cover: Floats

    @classmethod
    def of(cls, pairs: Overlaps, lengths: Ints) -> "Candidates":
        """From pairs in ranked order, and how many of them each detection has."""
        peak = np.zeros(len(lengths))
        np.maximum.at(peak, np.repeat(np.arange(len(lengths)), lengths), np.maximum(pairs.iou, pairs.cover))
        return cls(peak, offsets(lengths), pairs.object, pairs.iou, pairs.cover)

    def between(self, rows: slice) -> "Candidates":
        return self._replace(peak=self.peak[rows], start=self.start[rows.start : rows.stop + 1])


class Claims(NamedTuple):
    reason: Ints  # for each detection
    pair: Ints  # the row of `Candidates` that decided it, or -1


def match(candidates: Candidates, role: Ints, in_range: Flags, rules: Protocol, threshold: float) -> Claims:
    """`role` is for each object, and `in_range` says whether each detection's own size counts."""
    at_least = rules.float_of(threshold)
    above = float(np.nextafter(at_least, 2))
    return Claims(
        *_claim(
            *candidates,
            role,
            in_range,
            above if rules.iou_test == ">" else at_least,
            at_least if rules.iou_test == ">=" else above,
            rules.matcher == "free",
            rules.equal_iou == "last",
            rules.equal_iou == "ordinary-first",
        )
    )


@compiled
def _claim(
    peak: Floats, start: Ints, objects: Ints, iou: Floats, cover: Floats, role: Ints, in_range: Flags,
    least_iou: float, least_cover: float, skip_taken: bool, last_wins: bool, ordinary_wins: bool,
) -> tuple[Ints, Ints]:  # fmt: skip
    reason, decided_by = np.empty(len(in_range), np.int8), np.empty(len(in_range), np.int32)
    hopeful, hopefuls = np.empty(len(in_range), np.int32), 0
    for k in range(len(in_range)):  # without a branch, since the processor could not predict one
        reason[k], decided_by[k] = reasons.TOO_FAR if in_range[k] else reasons.OTHER_SIZE, -1
        hopeful[hopefuls] = k
        hopefuls += peak[k] >= min(least_iou, least_cover)

    taken = np.zeros(len(role), np.bool_)
    for k in hopeful[:hopefuls]:
        best, best_iou = -1, 0.0  # among ordinary objects and rivals
        blocked = -1  # an ordinary object that passes, but is taken
        for pair in range(start[k], start[k + 1]):
            if iou[pair] < least_iou or role[objects[pair]] > RIVAL:
                continue
            if skip_taken and taken[objects[pair]]:
                blocked = pair if blocked < 0 or iou[pair] > iou[blocked] else blocked
            elif iou[pair] > best_iou:
                best, best_iou = pair, iou[pair]
            elif iou[pair] == best_iou:
                displaces_rival = role[objects[best]] == RIVAL and role[objects[pair]] != RIVAL
                if last_wins or (ordinary_wins and displaces_rival):
                    best = pair

        if best >= 0 and role[objects[best]] == RIVAL:
            reason[k], decided_by[k] = reasons.ON_FLAGGED, best
            continue
        if best >= 0 and not taken[objects[best]]:
            taken[objects[best]] = True
            lost = reasons.ID_ZERO if in_range[k] else reasons.OTHER_SIZE
            reason[k], decided_by[k] = lost if role[objects[best]] == VOID else reasons.HIT, best
            continue
        blocked = best if best >= 0 else blocked

        # Not a true positive. An object that is not counted may still excuse it.
        excuse, excuse_overlap = -1, 0.0
        for pair in range(start[k], start[k + 1]):
            kind = role[objects[pair]]
            if kind <= RIVAL or kind == DROP or taken[objects[pair]] or (kind == FALLBACK and blocked >= 0):
                continue
            overlap, least = (cover[pair], least_cover) if kind == REGION else (iou[pair], least_iou)
            if overlap >= least and (overlap > excuse_overlap or (last_wins and overlap == excuse_overlap)):
                excuse, excuse_overlap = pair, overlap

        if excuse < 0:
            miss = reasons.TAKEN if blocked >= 0 else reasons.TOO_FAR
            reason[k], decided_by[k] = miss if in_range[k] else reasons.OTHER_SIZE, blocked
        elif role[objects[excuse]] == OUT_OF_RANGE:
            taken[objects[excuse]] = True
            reason[k], decided_by[k] = reasons.ON_OTHER_SIZE, excuse
        else:
            in_region = role[objects[excuse]] == REGION
            reason[k], decided_by[k] = reasons.IN_REGION if in_region else reasons.ON_FLAGGED, excuse
    return reason, decided_by
