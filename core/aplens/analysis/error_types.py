"""Lost AP split into six kinds of error, as TIDE defines them (Bolya et al., ECCV 2020)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, Ints, best_rows, mean_of_defined, pick, read_only
from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.engine import reasons, select
from aplens.engine.contest import Tally
from aplens.engine.evaluation import evaluate, verdicts_of
from aplens.engine.overlap import BACKGROUND_IOU, across_classes
from aplens.engine.verdicts import Verdicts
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

        A wrong class costs two classes: the one that was said, and the one that was there.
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
    verdicts, found, classes = verdicts_of(data, TIDE, iou), data.detections, len(data.classes)
    kind, partner = _classify(data, verdicts, iou)

    # Of the errors that could become a true positive on one free object, only the best-scoring one does.
    order = select.by_score(data, True)
    free = (verdicts.role == select.NORMAL) & (verdicts.taken_by < 0)
    hopeful = order[np.isin(kind, (WRONG_CLASS, LOCALISATION))[order]]
    hopeful = hopeful[free[partner[hopeful]]]
    rescuer = pick(hopeful, best_rows(partner[hopeful], found.score[hopeful], len(free)), -1)
    missed = free & (rescuer < 0)
    rescuers = rescuer[rescuer >= 0]
    missed_counts = np.bincount(data.objects.label[missed], minlength=classes)

    fixed = np.empty((len(KINDS), classes))
    for fix in range(len(KINDS)):
        reason = np.where(kind == fix, np.int8(reasons.FIRST_IGNORED), verdicts.reason)
        label, turned = found.label.copy(), rescuers[kind[rescuers] == fix]
        reason[turned], label[turned] = reasons.HIT, data.objects.label[partner[turned]]
        moves = fix == WRONG_CLASS
        ranked, start = (
            select.by_label(order, read_only(label), classes) if moves else (verdicts.ranked, verdicts.start)
        )
        objects = verdicts.objects - missed_counts * (fix == MISSED)
        tally = Tally.of_all_rows(TIDE, start, objects, data.classes.declared)
        fixed[fix] = tally.score(reason[ranked]).ap

    ap = evaluate(data, TIDE, iou).ap
    return ErrorTypes(kind, partner, missed, ap, fixed, found.label, data.objects.label, data.classes.labels)


def _classify(data: Dataset, verdicts: Verdicts, iou: float) -> tuple[Ints, Ints]:
    pairs = across_classes(data, TIDE, iou)
    pairs = pairs.take(verdicts.role[pairs.object] == select.NORMAL)
    same = data.detections.label[pairs.detection] == data.objects.label[pairs.object]

    def nearest(rows: Flags) -> tuple[Floats, Ints]:
        among = pairs.take(rows)
        best = best_rows(among.detection, among.iou, len(data.detections))
        return pick(among.iou, best, 0.0), pick(among.object, best, -1)

    (own_iou, own), (other_iou, other) = nearest(same), nearest(~same)
    tests = {
        NO_ERROR: (verdicts.reason == reasons.HIT) | (verdicts.reason >= reasons.FIRST_LEFT_OUT),
        LOCALISATION: (own_iou >= BACKGROUND_IOU) & (own_iou <= iou),
        WRONG_CLASS: other_iou >= iou,
        DUPLICATE: own_iou >= iou,
        BACKGROUND: np.maximum(own_iou, other_iou) <= BACKGROUND_IOU,
    }
    kind = np.select(list(tests.values()), list(tests), BOTH).astype(np.int8)
    return kind, np.where((kind == WRONG_CLASS) | (kind == BOTH), other, own)
