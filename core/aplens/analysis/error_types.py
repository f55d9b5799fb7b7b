"""Lost AP split into six kinds of error, as TIDE defines them (Bolya et al., ECCV 2020)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, Ints, best_rows, mean_of_defined, pick
from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.data.ranking import by_score
from aplens.engine import BACKGROUND_IOU, Matches, Verdict, evaluate
from aplens.protocols.presets import PROTOCOLS

KINDS = {
    "wrong class": "well placed on an object of another class",
    "poor localisation": "the right class, but too little overlap",
    "both": "the wrong class and too little overlap",
    "duplicate": "on an object that a better detection had found",
    "background": "on no object at all",
    "missed": "an object that no detection came near",
}
WRONG_CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(6)
NO_ERROR = -1

TIDE = PROTOCOLS["tide"]


@dataclass(frozen=True, eq=False)
class ErrorTypes:
    kind: Ints  # for each detection: a position in `KINDS`, or NO_ERROR
    partner: Ints  # for each detection: the object that its error is about, or -1
    missed: Flags  # for each object
    ap: Floats  # for each class, as it is
    fixed: Floats  # (kinds, classes) with one kind of error put right
    label: Ints  # for each detection
    object_label: Ints  # for each object
    labels: tuple[str, ...]

    def rows(self, kind: int, label: int | None = None) -> Ints:
        """The detections with this kind of error or, for MISSED, the objects.

        A wrong class costs two classes: the one that was predicted, and the one that was there.
        """
        rows = np.flatnonzero(self.missed if kind == MISSED else self.kind == kind)
        if label is None:
            return rows
        involved = (self.object_label if kind == MISSED else self.label)[rows] == label
        if kind == WRONG_CLASS:
            involved |= self.object_label[self.partner[rows]] == label
        return np.asarray(rows[involved])

    def counts(self, label: int | None = None) -> list[int]:
        return [len(self.rows(kind, label)) for kind in range(len(KINDS))]

    @property
    def map(self) -> float:
        return float(mean_of_defined(self.ap, axis=0))

    @property
    def overall(self) -> pd.Series:
        """The mAP that each kind costs. A negative cost comes only from sampling, and is 0, as in TIDE."""
        gain = mean_of_defined(self.fixed, axis=1) - self.map
        return pd.Series(np.maximum(gain, 0), index=list(KINDS))

    @property
    def per_class(self) -> pd.DataFrame:
        """The AP that each kind costs each class. NaN where a fix leaves nothing to score."""
        return pd.DataFrame(
            np.maximum(self.fixed - self.ap, 0).T, pd.Index(self.labels, name="class"), list(KINDS)
        )


def error_types(data: Dataset, iou: float = 0.5) -> ErrorTypes:
    """Under the `tide` preset. Each kind is fixed alone, so the six need not add up to the lost AP."""
    return _error_types(data, TIDE.at(iou).thresholds[0])


@cached(keep=2)
def _error_types(data: Dataset, iou: float) -> ErrorTypes:
    result = evaluate(data, TIDE, iou)
    matches, detections = result.matches_at(), data.detections
    kind, partner = _classify(matches)

    # Of the errors that could become a true positive on one free object, only the best-scoring one does.
    order = by_score(data, True)
    free = matches.counted_objects & (matches.taken_by < 0)
    fixable = order[((kind == WRONG_CLASS) | (kind == LOCALISATION))[order]]
    fixable = fixable[free[partner[fixable]]]
    best_fix = pick(fixable, best_rows(partner[fixable], detections.score[fixable], len(free)), -1)
    missed, new_tp = free & (best_fix < 0), best_fix[best_fix >= 0]

    def ap_without(error: int) -> Floats:
        rows = new_tp[kind[new_tp] == error]
        return matches.ap_if(kind == error, rows, partner[rows], missed & (error == MISSED))

    fixed = np.array([ap_without(error) for error in range(len(KINDS))])
    return ErrorTypes(
        kind, partner, missed, result.ap, fixed, detections.label, data.objects.label, data.classes.labels
    )


def _classify(matches: Matches) -> tuple[Ints, Ints]:
    data, iou, pairs = matches.data, matches.threshold, matches.overlaps_across_classes
    pairs = pairs.take(matches.counted_objects[pairs.object])
    same = data.detections.label[pairs.detection] == data.objects.label[pairs.object]

    def nearest(rows: Flags) -> tuple[Floats, Ints]:
        among = pairs.take(rows)
        best = best_rows(among.detection, among.iou, len(data.detections))
        return pick(among.iou, best, 0.0), pick(among.object, best, -1)

    (same_iou, same_object), (other_iou, other_object) = nearest(same), nearest(~same)
    tests = {
        NO_ERROR: matches.having(Verdict.TP, Verdict.LEFT_OUT),
        LOCALISATION: (same_iou >= BACKGROUND_IOU) & (same_iou <= iou),
        WRONG_CLASS: other_iou >= iou,
        DUPLICATE: same_iou >= iou,
        BACKGROUND: np.maximum(same_iou, other_iou) <= BACKGROUND_IOU,
    }
    kind = np.select(list(tests.values()), list(tests), BOTH).astype(np.int8)
    return kind, np.where((kind == WRONG_CLASS) | (kind == BOTH), other_object, same_object)
