"""`Matches`: what became of each detection and each object at one IoU threshold."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aplens import metrics
from aplens._util.arrays import Flags, Floats, Ints, best_rows, offsets, pick, read_only
from aplens._util.caching import cached, frozen_property
from aplens.data import Dataset
from aplens.data.dataset import measure_of
from aplens.data.ranking import by_label, by_score
from aplens.engine.accumulate import orders_ties_by_verdict
from aplens.engine.codes import (
    CAN_BE_FOUND,
    COMPETES,
    COUNTS_IN_RECALL,
    IS_ON_CURVE,
    TAKES_ALL_INSIDE,
    TAKES_ONE,
    TAKES_UNMATCHED,
    VERDICT_OF,
    Reason,
    Role,
    Verdict,
)
from aplens.engine.greedy import Assignment, Candidates, assign
from aplens.engine.matcher import Matcher, RankedVerdicts, matcher_for, overlaps_across_classes
from aplens.engine.select import tie_groups
from aplens.engine.wording import CROWD, DIFFICULT, GROUP, in_words, scope_of
from aplens.geometry import Overlaps
from aplens.metrics import Curve
from aplens.protocols.protocol import Protocol

# A detection that overlaps no object more than this lies on background.
BACKGROUND_IOU = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """What became of each detection and object at one IoU threshold. Get one from `Evaluation.matches_at`.

    Its columns have a row for every detection, or every object, in file order. Each is computed when read.

    Attributes:
        data: what was matched.
        protocol: the rules, with one threshold.

    Example:
        >>> matches = aplens.evaluate(data, "coco").matches_at(0.5)
        >>> matches.describe(0)
        ('TP', 'matched with IoU 0.85')
    """

    data: Dataset
    protocol: Protocol

    @property
    def threshold(self) -> float:
        """The IoU that a true positive needs."""
        return self.protocol.thresholds[0]

    @property
    def similarity(self) -> str:
        """What `iou` and the threshold measure here: "IoU", "OKS" or "ProbIoU"."""
        return self.data.similarity(self.protocol)

    @property
    def reason(self) -> Ints:
        """Each detection's `Reason`."""
        return _verdicts(self.data, self.protocol)[0]

    @property
    def verdict(self) -> Ints:
        """Each detection's `Verdict`."""
        return _verdicts(self.data, self.protocol)[1]

    def having(self, *verdicts: Verdict) -> Flags:
        """Pick detections by verdict.

        Args:
            verdicts: one or more.

        Returns:
            For each detection, whether it has one of them.
        """
        return np.asarray(np.logical_or.reduce([self.verdict == verdict.value for verdict in verdicts]))

    @property
    def object(self) -> Ints:
        """For each detection, the object that decided its verdict; else the nearest of its class, or -1."""
        return _nearest(self.data, self.protocol)[0]

    @property
    def iou(self) -> Floats:
        """With that object; inside a region, the share of the detection in it. NaN if left out."""
        return _nearest(self.data, self.protocol)[1]

    @frozen_property
    def counted_objects(self) -> Flags:
        """For each object, whether it counts towards recall."""
        return COUNTS_IN_RECALL.take(self._matcher.role)

    @frozen_property
    def groups(self) -> Flags:
        """For each object, whether it counts as one group, which any detection inside it finds."""
        return np.asarray(self._matcher.role == Role.COUNTS_AS_GROUP.value)

    @frozen_property
    def findable_objects(self) -> Flags:
        """The counted objects, but for those lost for annotation id 0, or for having no labelled keypoint."""
        return CAN_BE_FOUND.take(self._matcher.role)

    @frozen_property
    def found_objects(self) -> Flags:
        """For each object, whether a true positive found it."""
        return self.findable_objects & (self.taken_by >= 0)

    @frozen_property
    def taken_by(self) -> Ints:
        """For each object, the detection that took it, or -1."""
        listed, (reason, pair) = self._matcher.listed, _assignment(self.data, self.protocol)
        takes = (reason == Reason.MATCHED.value) | (reason == Reason.ID_ZERO.value)
        detection = np.full(len(self.data.objects), -1)
        detection[listed.candidates.object[pair[takes]]] = listed.detection[takes]
        return detection

    @frozen_property
    def rank(self) -> Ints:
        """For each detection, its class's true and false positives up to and with it."""
        return self._so_far(IS_ON_CURVE.take(self._ranked.reason))

    @frozen_property
    def tp(self) -> Ints:
        """For each detection, its class's true positives up to and with it."""
        return self._so_far(self._ranked.reason == Reason.MATCHED.value)

    @property
    def curves(self) -> tuple[Curve, ...]:
        """Every class's curve."""
        return _curves(self.data, self.protocol)

    @property
    def overlaps(self) -> Overlaps:
        """The pairs of one class, matched or not, whose IoU reaches the threshold."""
        listed = self._matcher.listed
        _, start, objects, iou, cover = listed.candidates
        pairs = Overlaps(np.repeat(listed.detection, np.diff(start)), objects, iou, cover)
        return pairs.take(iou >= self.protocol.float_of(self.threshold))

    @property
    def overlaps_across_classes(self) -> Overlaps:
        """The pairs of any two classes that are more than background, or that reach the threshold.

        With a group, the overlap is the share of the detection that is inside it.
        """
        pairs = overlaps_across_classes(self.data, self.protocol, 0.999 * min(BACKGROUND_IOU, self.threshold))
        if not self.groups.any():
            return pairs
        return pairs._replace(iou=np.where(self.groups[pairs.object], pairs.cover, pairs.iou))

    def passes(self, iou: Floats) -> Flags:
        """Test overlaps as the protocol does.

        Args:
            iou: any IoUs.

        Returns:
            For each, whether it is enough for a match.
        """
        least = self.protocol.float_of(self.threshold)
        return iou > least if self.protocol.iou_test == ">" else iou >= least

    def wrong_class_matches(self, score: float) -> Overlaps:
        """Match the false positives with missed objects of other classes, as a confusion matrix does.

        Args:
            score: the confidence threshold. Detections below it take no part.

        Returns:
            The matched pairs, as the columns `detection`, `object` and `iou`.
        """
        scores = self.data.detections.score
        pairs = _wrong_class_pairs(self.data, self.protocol)
        pairs = pairs.take(scores[pairs.detection] >= score)
        ranked = pairs.detection[np.diff(pairs.detection, prepend=-1) != 0]
        candidates = Candidates.of(pairs, ranked, len(scores))
        role = np.where(self.counted_objects, np.int8(Role.COUNTS), np.int8(Role.REMOVED))
        role[self.object[self.having(Verdict.TP) & (scores >= score)]] = Role.REMOVED
        reason, pair = assign(
            candidates, role, np.full(len(ranked), Reason.LOW_IOU, np.int8), self.protocol, self.threshold
        )
        return pairs.take(pair[reason == Reason.MATCHED.value])

    def ap_if(self, ignored: Flags, new_tp: Ints, tp_objects: Ints, removed: Flags) -> Floats:
        """AP had some errors not been made.

        Args:
            ignored: for each detection, whether to take it off the curve.
            new_tp: detections that become true positives, in the class of the object that they find.
            tp_objects: that object, for each of them.
            removed: for each object, whether it no longer counts.

        Returns:
            Each class's AP, or NaN if it is not in the mean.
        """
        data, accumulator, ranking = self.data, self._matcher.accumulator, self._matcher.listed.ranking
        reason = np.where(ignored, np.int8(Reason.ON_FLAGGED_OBJECT), self.reason)
        reason[new_tp] = Reason.MATCHED
        if (data.detections.label[new_tp] != data.objects.label[tp_objects]).any():
            label = data.detections.label.copy()
            label[new_tp] = data.objects.label[tp_objects]
            by_image = self.protocol.equal_scores != "file"
            order, start = by_label(by_score(data, by_image), read_only(label), len(data.classes))
            ranking = ranking._replace(order=order, start=start)
        objects = np.bincount(
            data.objects.label[self.counted_objects & ~removed], minlength=len(data.classes)
        )
        none = np.zeros(max(len(ranking.order), len(ranking.start)), np.int64)
        all_listed = replace(
            accumulator,
            start=ranking.start,
            tie=tie_groups(data, ranking) if orders_ties_by_verdict(self.protocol) else none,
            unlisted_fp=none,
            unlisted_fp_start=none,
            objects=objects,
        )
        return all_listed.score(reason[ranking.order]).ap

    def of_class(self, label: int) -> Ints:
        """One class's detections.

        Args:
            label: the class's position in `data.classes`.

        Returns:
            Their rows in the results, in curve order, and then those that were left out.
        """
        detections, start = self.data.detections, self._matcher.listed.ranking.start
        left_out = np.flatnonzero(self.having(Verdict.LEFT_OUT) & (detections.label == label))
        left_out = left_out[np.argsort(-detections.score[left_out], kind="stable")]
        return np.concatenate([self._ranked.detection[start[label] : start[label + 1]], left_out])

    def table(self, rows: Ints) -> pd.DataFrame:
        """Some detections with their verdicts.

        Args:
            rows: their rows in the results, which become the index.

        Returns:
            The columns `image`, `score`, `verdict`, `object`, `iou` and `reason` and, for detections on the
            curve, the running `rank`, `tp`, `fp`, `precision` and `recall`.
        """
        detections, off_curve = self.data.detections, ~IS_ON_CURVE.take(self.reason[rows])
        rank, tp, objects = self.rank[rows], self.tp[rows], self._matcher.accumulator.objects
        columns = {
            "rank": pd.arrays.IntegerArray(rank, off_curve),
            "image": np.array(self.data.images.names, object)[detections.image[rows]],
            "score": detections.score[rows],
            "verdict": np.array([Verdict(code).text for code in self.verdict[rows].tolist()], object),
            "object": pd.arrays.IntegerArray(self.object[rows], self.object[rows] < 0),
            "iou": self.iou[rows],
            "reason": self.reasons(rows),
            "tp": pd.arrays.IntegerArray(tp, off_curve),
            "fp": pd.arrays.IntegerArray(rank - tp, off_curve),
            "precision": np.where(off_curve, np.nan, metrics.precision(tp, rank - tp)),
            "recall": np.where(off_curve, np.nan, metrics.recall(tp, objects[detections.label[rows]])),
        }
        return pd.DataFrame(columns, index=pd.Index(rows, name="detection"))

    def reasons(self, rows: Ints) -> list[str]:
        """Why some detections got their verdicts.

        Args:
            rows: their rows in the results.

        Returns:
            A phrase for each.
        """
        objects, rules = self.object[rows], replace(self.protocol, cap=self._matcher.accumulator.rules.cap)
        kind = np.select(
            [pick(flags, objects, False) for flags in (self.groups, self.data.objects.crowd)],
            [GROUP, CROWD],
            DIFFICULT,
        )
        taken_by_rank = pick(self.rank, pick(self.taken_by, objects, -1), -1)
        columns = (column.tolist() for column in (self.reason[rows], self.iou[rows], kind, taken_by_rank))
        similarity, scope = self.similarity, scope_of(self.data, rules)
        return [
            in_words(Reason(reason), rules, similarity, scope, iou, flagged, None if rank < 0 else rank)
            for reason, iou, flagged, rank in zip(*columns, strict=True)
        ]

    def describe(self, row: int) -> tuple[str, str]:
        """What became of one detection.

        Args:
            row: its row in the results.

        Returns:
            Its verdict and its reason, in words.
        """
        return Verdict(self.verdict[row]).text, self.reasons(np.array([row]))[0]

    def measure(self, detections: Ints, objects: Ints) -> Overlaps:
        """Overlap a few detections and objects as the protocol does, whatever their classes.

        Args:
            detections: their rows in the results.
            objects: their rows in the ground truth.

        Returns:
            The pairs that touch, highest IoU first. A group's `iou` is the share of the detection in it.
        """
        data, measure = self.data, measure_of(self._matcher.accumulator.rules)
        pairs = data.detections.take(detections).overlaps(
            data.objects.take(objects), len(data.images), 0.0, any_class=True, measure=measure
        )
        pairs = pairs._replace(detection=detections[pairs.detection], object=objects[pairs.object])
        pairs = pairs._replace(iou=np.where(self.groups[pairs.object], pairs.cover, pairs.iou))
        return pairs.take(np.argsort(-pairs.iou, kind="stable"))

    @property
    def _matcher(self) -> Matcher:
        return matcher_for(self.data, self.protocol, self.threshold)

    @property
    def _ranked(self) -> RankedVerdicts:
        return _ranked(self.data, self.protocol)

    def _so_far(self, counts: Flags) -> Ints:
        running, start = offsets(counts), self._matcher.listed.ranking.start
        so_far = np.zeros(len(self.data.detections), np.int32)
        so_far[self._ranked.detection] = running[1:] - np.repeat(running[start[:-1]], np.diff(start))
        return so_far


# Kept with the dataset, since a page asks for the same matches at every move of a slider.


@cached(keep=3)
def _assignment(data: Dataset, rules: Protocol) -> Assignment:
    return Matches(data, rules)._matcher.match(rules.thresholds[0])


@cached(keep=3)
def _ranked(data: Dataset, rules: Protocol) -> RankedVerdicts:
    return Matches(data, rules)._matcher.rank_verdicts(_assignment(data, rules).reason)


@cached(keep=3)
def _verdicts(data: Dataset, rules: Protocol) -> tuple[Ints, Ints]:
    ranked, reason = _ranked(data, rules), Matches(data, rules)._matcher.listed.ranking.left_out.copy()
    reason[ranked.detection] = ranked.reason
    return reason, VERDICT_OF.take(reason)


@cached(keep=3)
def _nearest(data: Dataset, rules: Protocol) -> tuple[Ints, Floats]:
    matcher = matcher_for(data, rules, 0)
    candidates, detection = matcher.listed.candidates, matcher.listed.detection
    _, decided_by = matcher.match(rules.thresholds[0])
    pair_detection = np.repeat(np.arange(len(detection)), np.diff(candidates.start))
    # An object outside the size range may be overlapped well, yet taken: that is no near miss.
    role = matcher.role[candidates.object]
    present = np.flatnonzero(
        (COMPETES | TAKES_UNMATCHED & ~TAKES_ONE).take(role) & (role != Role.COUNTS_AS_GROUP.value)
    )
    nearest = pick(present, best_rows(pair_detection[present], candidates.iou[present], len(detection)), -1)
    pair = np.where(decided_by >= 0, decided_by, nearest)

    objects = np.full(len(data.detections), -1, np.int32)
    iou = np.where(matcher.listed.ranking.left_out, np.nan, 0.0)
    objects[detection], iou[detection] = pick(candidates.object, pair, -1), pick(candidates.iou, pair, 0.0)
    inside = pick(TAKES_ALL_INSIDE.take(role), decided_by, False)
    iou[detection[inside]] = candidates.cover[pair[inside]]
    return objects, iou


@cached(keep=2)
def _curves(data: Dataset, rules: Protocol) -> tuple[Curve, ...]:
    matcher, ranked = Matches(data, rules)._matcher, _ranked(data, rules)
    start = matcher.listed.ranking.start
    return tuple(
        ranked.curve(data, objects, slice(*start[k : k + 2]))
        for k, objects in enumerate(matcher.accumulator.objects.tolist())
    )


@cached(keep=2)
def _wrong_class_pairs(data: Dataset, rules: Protocol) -> Overlaps:
    """False positives on objects of another class, best score first."""
    matches = Matches(data, rules)
    pairs = matches.overlaps_across_classes
    differs = data.detections.label[pairs.detection] != data.objects.label[pairs.object]
    pairs = pairs.take(matches.having(Verdict.FP)[pairs.detection] & differs)
    return pairs.take(np.argsort(-data.detections.score[pairs.detection], kind="stable"))
