"""Lost AP split into six kinds of error, as TIDE defines them (Bolya et al., ECCV 2020)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aplens import metrics
from aplens._util import words
from aplens._util.arrays import (
    Flags,
    Floats,
    Ints,
    best_rows,
    inverse,
    mean_of_defined,
    offsets,
    pick,
    present,
    ranges,
    read_only,
)
from aplens._util.caching import cached
from aplens.analysis.cases import Cases
from aplens.data import Dataset
from aplens.data.ranking import by_score
from aplens.engine import BACKGROUND_IOU, Matches, Reason, Verdict, evaluate
from aplens.protocols.protocol import Protocol

KINDS = {
    "wrong class": "an object found, but under another class's name",
    "poor localisation": "the right class, but too little overlap",
    "both": "the wrong class and too little overlap",
    "duplicate": "on an object that another detection had taken",
    "background": f"no IoU above {BACKGROUND_IOU} with any object that counts",
    "missed": "an object not found, with no detection counted against it",
}
WRONG_CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(6)
NO_ERROR = -1


@dataclass(frozen=True, eq=False)
class ErrorTypes:
    """What each of six kinds of error costs. Get one from `error_types`.

    The kinds are numbered from 0: wrong class, poor localisation, both, duplicate, background, missed.

    Attributes:
        matches: the verdicts that the errors come from.
        ap: each class's AP as it is.
        kind: for each detection, the number of its error, or -1 for none.
        partner: for each detection, the object that its error is about, or -1.
        missed: for each object, whether no detection finds it, even with its class or its place put right.
        as_tidecv: whether the tidecv package's three quirks are followed.

    Example:
        >>> errors = aplens.error_types(data)
        >>> round(errors.map, 3), errors.counts()
        (0.539, [26, 46, 54, 62, 172, 123])
    """

    matches: Matches
    ap: Floats
    kind: Ints
    partner: Ints
    missed: Flags
    as_tidecv: bool

    @property
    def fixed(self) -> Floats:
        """(kinds, classes) the AP with one kind of error put right."""
        return _fixed(self.matches.data, self.matches.protocol, self.as_tidecv)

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
        data = self.matches.data
        involved = (data.objects if kind == MISSED else data.detections).label[rows] == label
        if kind == WRONG_CLASS:
            involved |= data.objects.label[self.partner[rows]] == label
        return np.asarray(rows[involved])

    def cases(self, kind: int, label: int | None = None) -> Cases:
        """The errors of `rows`, each with what to draw and with its reason in words.

        Args:
            kind: its number.
            label: a class's position, or None for all.

        Returns:
            A sequence with a `title`, best score first.
        """
        rows, (name, meaning) = self.rows(kind, label), list(self.meanings.items())[kind]
        title, none = f"{name.capitalize()} ({len(rows):,}): {meaning}", np.full(len(rows), -1)
        if kind == MISSED:
            return Cases(title, self.matches, none, rows)
        return Cases(
            title, self.matches, rows, none if kind in (DUPLICATE, BACKGROUND) else self.partner[rows]
        )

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
        """The mAP as it is."""
        return float(mean_of_defined(self.ap, axis=0))

    @property
    def overall(self) -> pd.Series:
        """The mAP that each kind costs. A negative cost comes only from sampling, and is 0, as in TIDE."""
        gain = mean_of_defined(self.fixed, axis=1) - self.map
        return pd.Series(np.maximum(gain, 0), index=list(KINDS))

    @property
    def per_class(self) -> pd.DataFrame:
        """The AP that each kind costs each class. NaN where a fix leaves nothing to score."""
        classes = pd.Index(self.matches.data.classes.labels, name="class")
        return pd.DataFrame(np.maximum(self.fixed - self.ap, 0).T, classes, list(KINDS))

    @property
    def table(self) -> pd.DataFrame:
        """Each class's `objects` and `true positives`, then its `AP` and its costs."""
        data, costs = self.matches.data, self.per_class
        columns = {
            "objects": _by_class(data, self.matches.counted_objects),
            "true positives": _by_class(data, self.matches.found_objects),
            "AP": self.ap,
        }
        return pd.DataFrame(columns, costs.index).join(costs)

    @property
    def meanings(self) -> dict[str, str]:
        """What is true of every error of each kind, by the kind's name."""
        return meanings_of(self.matches)

    def summary(self, label: int | None = None) -> str:
        """What costs most, and what is never found.

        Args:
            label: a class's position, or None for all.

        Returns:
            A few sentences.
        """
        if label is None:
            sentences = [self._costliest(self.overall, self.counts()), self._totals()]
        else:
            sentences = [
                self._standing(label),
                self._costliest(self.per_class.iloc[label], self.counts(label)),
            ]
        return " ".join(filter(None, sentences))

    def _costliest(self, cost: pd.Series, counts: list[int]) -> str:
        if cost.isna().all():
            return ""
        if cost.max() < words.VISIBLE:
            return "No kind of error costs a tenth of a point by itself." if any(counts) else "No errors."
        kind = str(cost.idxmax())
        return f"The costliest is “{kind}”: {self.meanings[kind]}."

    def _standing(self, label: int) -> str:
        data = self.matches.data
        objects = _by_class(data, self.matches.counted_objects)[label]
        if not objects:
            in_mean = "is not in the mAP" if np.isnan(self.ap[label]) else "counts as 0 in the mAP"
            return f"It has no objects to find, and {in_mean}."
        if not _never_found(self.matches)[label]:
            return ""
        to_find = words.count(objects, "object")
        if detections := int(np.sum(data.detections.label == label)):
            return f"Never found: {words.count(detections, 'detection')} and {to_find}, but no true positive."
        return f"Never detected: {to_find}, and no detection of this class."

    def _totals(self) -> str:
        matches, missed = self.matches, int(self.missed.sum())
        unfound = int(np.sum(matches.counted_objects & ~matches.found_objects))
        false_positives = words.count(int(matches.having(Verdict.FP).sum()), "false positive")
        text = f"{false_positives} and {words.count(unfound, 'false negative')}"
        if unfound > missed:
            text += f" ({missed:,} missed, {unfound - missed:,} under “wrong class” or “poor localisation”)"
        if never_found := int(_never_found(matches).sum()):
            text += f". No true positive at all in {words.count(never_found, 'class')}"
        return f"{text}."


def error_types(data: Dataset, iou: float = 0.5, protocol: str | Protocol | None = None) -> ErrorTypes:
    """Split the lost AP into TIDE's six kinds of error.

    Args:
        data: the ground truth and the detections.
        iou: the IoU that a true positive needs.
        protocol: a preset's name or a `Protocol`, whose false positives and unfound objects are the errors.
            None gives the numbers of the tidecv package. These differ from "tide" in three ways: a detection
            that is ignored inside a crowd is an error too; a duplicate exactly on the threshold is poorly
            localised; and a class without a true positive gains nothing from fixing its misses. On
            keypoints, oriented boxes, LVIS and Open Images, None is the files' own protocol.

    Returns:
        The cost of each kind. Each is fixed alone, so the six need not add up to the lost AP.

    Example:
        >>> cost = aplens.error_types(data, iou=0.5).overall
        >>> cost.idxmax(), round(float(cost.max()), 3)
        ('missed', 0.176)
        >>> round(aplens.error_types(data, 0.5, "voc2007").map, 3)
        0.535
    """
    own = next(iter(data.protocols.values()))
    if protocol is None and ("tide" not in data.protocols or own.unverified == "skip"):
        protocol = own
    result = evaluate(data, "tide" if protocol is None else protocol, iou)
    matches = result.matches_at()
    kind, partner, missed, _ = _split(data, matches.protocol, protocol is None)
    return ErrorTypes(matches, result.ap_by_threshold[0], kind, partner, missed, protocol is None)


@cached(keep=2)
def _split(data: Dataset, rules: Protocol, as_tidecv: bool) -> tuple[Ints, Ints, Flags, Ints]:
    """`kind`, `partner`, `missed`, and the errors that a fix would make true positives."""
    matches = Matches(data, rules)
    kind, partner = _classify(matches, as_tidecv)

    # Of the errors that could become a true positive on one free object, only the best-scoring one does.
    order = by_score(data, True)
    unfound = matches.counted_objects & ~matches.found_objects
    fixable = order[((kind == WRONG_CLASS) | (kind == LOCALISATION))[order]]
    fixable = fixable[(unfound & matches.findable_objects)[partner[fixable]]]
    best_fix = pick(fixable, best_rows(partner[fixable], data.detections.score[fixable], len(unfound)), -1)
    return kind, partner, unfound & (best_fix < 0), best_fix[best_fix >= 0]


@cached(keep=8)
def _fixed(data: Dataset, rules: Protocol, as_tidecv: bool) -> Floats:
    matches, (kind, partner, missed, new_tp) = Matches(data, rules), _split(data, rules, as_tidecv)

    def ap_without(error: int) -> Floats:
        rows = new_tp[kind[new_tp] == error]
        return matches.ap_if(kind == error, rows, partner[rows], missed & (error == MISSED))

    fixed = np.array([ap_without(error) for error in range(len(KINDS))])
    if not as_tidecv:
        # TIDE fixes a miss by leaving the object out, which gains nothing in a class with no true positive.
        never_found = _never_found(matches)
        fixed[MISSED, never_found] = _ap_of_finding(matches, missed)[never_found]
    return fixed


def _classify(matches: Matches, as_tidecv: bool) -> tuple[Ints, Ints]:
    data, pairs = matches.data, matches.overlaps_across_classes
    pairs = pairs.take(matches.counted_objects[pairs.object])
    same = data.detections.label[pairs.detection] == data.objects.label[pairs.object]

    # Most detections overlap nothing, so only the others are tested.
    rows = np.flatnonzero(present(pairs.detection, len(data.detections)))
    position = inverse(rows, len(data.detections))[pairs.detection]

    def nearest(among: Flags) -> tuple[Floats, Ints]:
        best = best_rows(position[among], pairs.iou[among], len(rows))
        return pick(pairs.iou[among], best, 0.0), pick(pairs.object[among], best, -1)

    (same_iou, same_object), (other_iou, other_object) = nearest(same), nearest(~same)
    if as_tidecv:
        is_error, falls_short = matches.having(Verdict.FP, Verdict.IGNORED), same_iou <= matches.threshold
    else:
        is_error, falls_short = matches.having(Verdict.FP), ~matches.passes(same_iou)
    tests = {
        NO_ERROR: ~is_error[rows],
        LOCALISATION: (same_iou >= BACKGROUND_IOU) & falls_short,
        WRONG_CLASS: matches.passes(other_iou),
        DUPLICATE: matches.passes(same_iou),
        BACKGROUND: np.maximum(same_iou, other_iou) <= BACKGROUND_IOU,
    }
    kind, partner = (
        np.where(is_error, np.int8(BACKGROUND), np.int8(NO_ERROR)),
        np.full(len(is_error), -1, np.int32),
    )
    kind[rows] = own = np.select(list(tests.values()), list(tests), BOTH)
    partner[rows] = np.where((own == WRONG_CLASS) | (own == BOTH), other_object, same_object)
    return kind, partner


def meanings_of(matches: Matches) -> dict[str, str]:
    similarity = matches.similarity
    meanings = {kind: text.replace("IoU", similarity) for kind, text in KINDS.items()}
    if similarity == "OKS":
        meanings = {kind: text.replace("little overlap", "low an OKS") for kind, text in meanings.items()}
    if (matches.reason == Reason.ID_ZERO.value).any():
        meanings["duplicate"] += ", or that is lost for its annotation id 0"
    return meanings


def _by_class(data: Dataset, objects: Flags) -> Ints:
    return np.bincount(data.objects.label[objects], minlength=len(data.classes))


def _never_found(matches: Matches) -> Flags:
    """The classes with objects to find, and no true positive."""
    label, classes = matches.data.objects.label, len(matches.data.classes)
    return present(label[matches.counted_objects], classes) & ~present(label[matches.found_objects], classes)


def _ap_of_finding(matches: Matches, objects: Flags) -> Floats:
    """Each class's AP, had it found just these objects, with no false positive."""
    rules, found = matches.protocol, _by_class(matches.data, objects)
    tp = ranges(np.ones_like(found), found).astype(np.int32)
    counted = read_only(_by_class(matches.data, matches.counted_objects))
    return metrics.average_precision(
        tp, np.zeros_like(tp), offsets(found), counted, metrics.Method.of(rules).value, rules.recall_points
    )
