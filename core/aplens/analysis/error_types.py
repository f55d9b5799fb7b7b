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
    """What each of six kinds of error costs. Get one from `error_types`.

    The kinds are numbered from 0: wrong class, poor localisation, both, duplicate, background, missed.

    Attributes:
        kind: for each detection, the number of its error, or -1 for none.
        partner: for each detection, the object that its error is about, or -1.
        missed: for each object, whether no detection finds it, even with its class or its place put right.
        ap: each class's AP as it is.
        fixed: (kinds, classes) the AP with one kind of error put right.
        label: each detection's class, as a position in `labels`.
        object_label: each object's class, likewise.
        labels: the names of the classes.

    Example:
        >>> errors = aplens.error_types(data)
        >>> round(errors.map, 3), errors.counts()
        (0.539, [26, 46, 54, 62, 172, 123])
    """

    kind: Ints
    partner: Ints
    missed: Flags
    ap: Floats
    fixed: Floats
    label: Ints
    object_label: Ints
    labels: tuple[str, ...]

    def rows(self, kind: int, label: int | None = None) -> Ints:
        """Where one kind of error was made.

        Args:
            kind: its number.
            label: a class's position, or None for all. A wrong class counts for two classes: the one that was
                predicted, and the one that was there.

        Returns:
            The rows of the detections or, for "missed", of the objects.
        """
        rows = np.flatnonzero(self.missed if kind == MISSED else self.kind == kind)
        if label is None:
            return rows
        involved = (self.object_label if kind == MISSED else self.label)[rows] == label
        if kind == WRONG_CLASS:
            involved |= self.object_label[self.partner[rows]] == label
        return np.asarray(rows[involved])

    def counts(self, label: int | None = None) -> list[int]:
        """How often each kind of error was made.

        Args:
            label: a class's position, or None for all.

        Returns:
            Six counts, in the order of the kinds.
        """
        return [len(self.rows(kind, label)) for kind in range(len(KINDS))]

    @property
    def map(self) -> float:
        """The mAP as it is, under the `tide` preset."""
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
    """Split the lost AP into TIDE's six kinds of error, under the `tide` preset.

    Args:
        data: the ground truth and the detections.
        iou: the IoU that a true positive needs.

    Returns:
        The cost of each kind. Each is fixed alone, so the six need not add up to the lost AP.

    Example:
        >>> cost = aplens.error_types(data, iou=0.5).overall
        >>> cost.idxmax(), round(float(cost.max()), 3)
        ('missed', 0.176)
    """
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
