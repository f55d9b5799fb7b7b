"""Each detection's verdict, with the object behind it and the reason in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, best_rows, offsets, pick, ratio
from aplens._util.caching import frozen_property
from aplens.data import Dataset
from aplens.engine import reasons
from aplens.engine.contest import Contest
from aplens.engine.curve import Curve
from aplens.engine.select import DROP
from aplens.protocols.protocol import Protocol
from aplens.protocols.rules import describe


@dataclass(frozen=True, eq=False)
class Ranked:
    """The detections that take part, in the order in which they enter their class's curve."""

    detection: Ints
    reason: Ints
    pair: Ints  # the row of the contest's candidates that decided the verdict, or -1

    @classmethod
    def of(cls, contest: Contest, threshold: float) -> "Ranked":
        claims, position = contest.match(threshold), contest.lineup.position
        order = contest.tally.tie_order(claims.reason)
        detection = contest.lineup.ranking.order.copy()
        reason = contest.unmatched_reasons()
        pair = np.full(len(detection), -1, np.int32)
        detection[position] = detection[position][order]
        reason[position], pair[position] = claims.reason[order], claims.pair[order]
        return cls(detection, reason, pair)

    def curve(self, data: Dataset, objects: int, rows: slice = slice(None)) -> Curve:
        """The curve of the class that has these rows."""
        counted = self.reason[rows] < reasons.FIRST_IGNORED
        detection = self.detection[rows][counted]
        tp = np.cumsum(self.reason[rows][counted] == reasons.HIT)
        return Curve(detection, data.detections.score, tp, objects)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Columns with a row for every detection of the dataset, in file order."""

    rules: Protocol
    threshold: float
    ranked: Ints  # the detections that take part, class by class, in curve order
    start: Ints  # where each class starts in `ranked`
    objects: Ints  # for each class, those that count towards recall
    role: Ints  # for each object
    reason: Ints
    object: Ints  # the object that decided the verdict; failing that, the nearest of its class, or -1
    iou: Floats  # with that object; in a region, the share of the detection inside it

    @classmethod
    def of(cls, contest: Contest, threshold: float) -> "Verdicts":
        ranked, lineup = Ranked.of(contest, threshold), contest.lineup
        candidates, total = lineup.candidates, len(lineup.ranking.left_out)
        reason = lineup.ranking.left_out.copy()
        reason[ranked.detection] = ranked.reason

        owner = np.repeat(lineup.ranking.order[lineup.position], np.diff(candidates.start))
        present = np.flatnonzero(contest.role[candidates.object] != DROP)
        pair = pick(present, best_rows(owner[present], candidates.iou[present], total), -1)
        decided = ranked.pair >= 0
        pair[ranked.detection[decided]] = ranked.pair[decided]
        iou = pick(candidates.iou, pair, 0.0)
        iou[reason == reasons.IN_REGION] = candidates.cover[pair[reason == reasons.IN_REGION]]
        iou[reason >= reasons.FIRST_LEFT_OUT] = np.nan
        tally, partner = contest.tally, pick(candidates.object, pair, -1)
        start = lineup.ranking.start
        return cls(
            tally.rules, threshold, ranked.detection, start, tally.objects, contest.role, reason, partner, iou
        )

    @frozen_property
    def verdict(self) -> Ints:
        """Positions in `reasons.VERDICTS`."""
        return reasons.VERDICT_OF[self.reason]

    @frozen_property
    def taken_by(self) -> Ints:
        """For each object, the detection that claimed it, or -1."""
        claimers = np.flatnonzero((self.reason == reasons.HIT) | (self.reason == reasons.ID_ZERO))
        taker = np.full(len(self.role), -1)
        taker[self.object[claimers]] = claimers
        return taker

    @frozen_property
    def rank(self) -> Ints:
        """True and false positives of the class so far."""
        return self._so_far(self.reason < reasons.FIRST_IGNORED)

    @frozen_property
    def tp(self) -> Ints:
        return self._so_far(self.reason == reasons.HIT)

    def _so_far(self, counts: Flags) -> Ints:
        running = offsets(counts[self.ranked])
        so_far = np.zeros(len(self.reason), np.int32)
        so_far[self.ranked] = running[1:] - np.repeat(running[self.start[:-1]], np.diff(self.start))
        return so_far

    def of_class(self, data: Dataset, label: int) -> Ints:
        """The class's detections in curve order, and then those that were left out."""
        left_out = np.flatnonzero((self.reason >= reasons.FIRST_LEFT_OUT) & (data.detections.label == label))
        left_out = left_out[np.argsort(-data.detections.score[left_out], kind="stable")]
        return np.concatenate([self.ranked[self.start[label] : self.start[label + 1]], left_out])

    def table(self, data: Dataset, rows: Ints) -> pd.DataFrame:
        """These detections, indexed by their row in the results."""
        found = data.detections
        uncounted = self.reason[rows] >= reasons.FIRST_IGNORED
        rank, tp = np.where(uncounted, 0, self.rank[rows]), self.tp[rows]
        columns = {
            "rank": pd.arrays.IntegerArray(rank, uncounted),
            "image": np.array(data.images.names, object)[found.image[rows]],
            "score": found.score[rows],
            "verdict": np.array(reasons.VERDICTS, object)[self.verdict[rows]],
            "object": pd.arrays.IntegerArray(self.object[rows], self.object[rows] < 0),
            "iou": self.iou[rows],
            "reason": [self.why(data, row) for row in rows.tolist()],
            "tp": pd.arrays.IntegerArray(tp, uncounted),
            "fp": pd.arrays.IntegerArray(rank - tp, uncounted),
            "precision": ratio(tp, rank),
            "recall": ratio(tp, np.where(uncounted, 0, self.objects[found.label[rows]])),
        }
        return pd.DataFrame(columns, index=pd.Index(rows, name="detection"))

    def why(self, data: Dataset, row: int) -> str:
        partner, iou = self.object[row], self.iou[row]
        match self.reason[row]:
            case reasons.TOO_FAR if partner < 0:
                return "overlaps no counted object of its class"
            case reasons.TOO_FAR:
                return _too_far(iou, self.threshold)
            case reasons.HIT:
                return f"matched with IoU {iou:.2f}"
            case reasons.TAKEN if self.taken_by[partner] >= 0:
                return f"object already taken by rank {self.rank[self.taken_by[partner]]}"
            case reasons.ON_FLAGGED | reasons.IN_REGION as reason:
                kind = "a crowd" if data.objects.crowd[partner] else "a difficult object"
                return (
                    f"{iou:.0%} inside {kind}" if reason == reasons.IN_REGION else f"on {kind}, IoU {iou:.2f}"
                )
            case reasons.UNDER_FLOOR:
                return f"score not {describe('score_floor', self.rules.score_floor)}"
            case reasons.OVER_CAP:
                return f"beyond the cap of {describe('cap', self.rules.cap)}"
        return _PLAIN_REASONS[self.reason[row]]


_PLAIN_REASONS = {
    reasons.TAKEN: "object already taken",
    reasons.ID_ZERO: "matched annotation id 0, which pycocotools reads as no match",
    reasons.ON_OTHER_SIZE: "matched an object outside the size range",
    reasons.OTHER_SIZE: "unmatched, and outside the size range",
    reasons.UNKNOWN_IMAGE: "its image is not in the ground truth",
    reasons.ZERO_AREA: "it has no area",
}


def _too_far(iou: float, threshold: float) -> str:
    """With as many digits as it takes to see that the IoU falls short."""
    for digits in (2, 3, 4, 6):
        if round(iou, digits) < threshold:
            return f"IoU {iou:.{digits}f}, below {words.threshold(threshold)}"
    return f"IoU {words.threshold(threshold)}, not above the threshold"
