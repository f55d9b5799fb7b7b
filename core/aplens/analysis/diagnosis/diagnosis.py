"""`diagnose`, and the `Diagnosis` that it returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Floats, Ints, mean_of_defined
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens._util.threads import in_parallel
from aplens.analysis.cases import Cases
from aplens.analysis.diagnosis.advice import Advice, advice_for
from aplens.analysis.diagnosis.narrowing import alone, with_rivals
from aplens.analysis.error_types import KINDS, error_types
from aplens.analysis.jackknife import jackknife_interval
from aplens.analysis.operating import NOTHING_THERE, confusion
from aplens.analysis.shipping import FEW_OBJECTS, thresholds
from aplens.analysis.slices import WeakSlice, weak_slices
from aplens.data import Dataset, Key
from aplens.engine import COCO_SIZES, Evaluation, evaluate
from aplens.protocols.protocol import IoU, Protocol


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Where one class loses its AP, and what to try. Get one from `diagnose`; `print` gives its summary.

    Each part is computed when it is read. All figures run from 0 to 1.

    Attributes:
        result: the evaluation of all classes.
        label: the class's position in `data.classes`.

    Example:
        >>> dog = aplens.diagnose(data, "dog", "coco")
        >>> round(dog.ap, 3), dog.objects, dog.lost.idxmax()
        (0.207, 48, 'poor localisation')
    """

    result: Evaluation
    label: int

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.name}: AP {self.ap:.4f}>"

    def __str__(self) -> str:
        return " ".join([self.standing, *(advice.text for advice in self.advice)])

    @property
    def name(self) -> str:
        """The class's."""
        return self.result.data.classes.labels[self.label]

    @property
    def ap(self) -> float:
        """Over all of the protocol's thresholds; NaN if the class is not in the mean."""
        return float(self.result.ap[self.label])

    @property
    def objects(self) -> int:
        """Those that count towards its recall."""
        return int(self.result.objects[self.label])

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of its AP over other such images, as for a slice. NaN with too few images."""
        return jackknife_interval(self._alone)

    @cached_property
    def others(self) -> Floats:
        """The other classes' mAP at each of the protocol's thresholds."""
        return mean_of_defined(np.delete(self.result.ap_by_threshold, self.label, axis=1), axis=1)

    @cached_property
    def iou(self) -> float:
        """The threshold at which it is furthest behind the other classes; failing that, the middle one."""
        ious = self.result.protocol.thresholds
        behind = np.nan_to_num(self.others - self.result.ap_by_threshold[:, self.label])
        return ious[int(behind.argmax()) if behind.max() > 0 else len(ious) // 2]

    @cached_property
    def score(self) -> float:
        """The confidence threshold of its counts: the one with the best F1 for the whole detector."""
        return thresholds(self.result.data, self.result.protocol, self.result.protocol.thresholds[0]).overall

    @cached_property
    def lost(self) -> pd.Series:
        """The AP that fixing each kind of error would gain, as the mean over the protocol's thresholds."""
        return pd.Series(mean_of_defined(self._by_threshold.gain, axis=0), list(KINDS))

    @cached_property
    def counts(self) -> list[int]:
        """How many `cases` each kind has."""
        return [int(self._by_threshold.counts[self._threshold_of(kind), kind]) for kind in range(len(KINDS))]

    @property
    def counted_at(self) -> dict[str, float]:
        """The threshold of each kind's `cases`: `iou`, or where a kind costs most that is absent there."""
        return {
            name: self.result.protocol.thresholds[self._threshold_of(kind)] for kind, name in enumerate(KINDS)
        }

    def cases(self, kind: int) -> Cases:
        """The errors of one kind, at its threshold in `counted_at`.

        Args:
            kind: its position in `lost`.

        Returns:
            A sequence with a `title`, best score first.
        """
        rules = self.result.protocol
        iou = rules.thresholds[self._threshold_of(kind)]
        cases = error_types(self.result.data, iou, rules).cases(kind, self.label)
        return replace(cases, title=f"{cases.title}, at {self.result.similarity} {words.threshold(iou)}")

    @cached_property
    def confused_with(self) -> pd.DataFrame:
        """By other class, from the confusion matrix at `score` and the protocol's first threshold.

        `taken for it` counts this class's objects under that name, and `taken from it` the reverse.
        """
        rows, classes = confusion(self.result.matches_at(), self.score), self.result.data.classes
        others = rows.confused_with(self.label)

        def count(own: Ints, other: Ints) -> Ints:
            return np.bincount(other[(own == self.label) & (other != NOTHING_THERE)], minlength=len(classes))[
                others
            ]

        counts = {
            "taken for it": count(rows.actual, rows.predicted),
            "taken from it": count(rows.predicted, rows.actual),
        }
        return pd.DataFrame(counts, pd.Index([classes.labels[k] for k in others], dtype=object, name="class"))

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The `objects` and the `ap` of each of COCO's sizes that has any."""
        chosen = self.result.protocol.size
        sizes = [size for size in COCO_SIZES.values() if chosen in ("all", size)]
        results = [self._alone.of_size(size) for size in sizes]
        columns = {"objects": [int(own.objects[0]) for own in results], "ap": [own.map for own in results]}
        table = pd.DataFrame(columns, pd.Index(sizes, dtype=object, name="size"))
        return table[(table["objects"] > 0) & table["ap"].notna()]

    @cached_property
    def weak_slices(self) -> list[WeakSlice]:
        """Those in which its AP is lower than elsewhere by more than noise."""
        return weak_slices(self.result.data, self.result.protocol, class_name=self.name)

    @cached_property
    def advice(self) -> list[Advice]:
        """Up to two things to try, each of which gains at least half a point here."""
        return advice_for(self, self._alone)

    @property
    def standing(self) -> str:
        """Its AP, what that rests on, and where it falls behind, in words."""
        result = self.result
        if not self.objects:
            in_mean = "is not in the mAP" if np.isnan(self.ap) else "counts as 0 in the mAP"
            return f"{self.name} has no objects to find, and {in_mean}."
        low, high = map(words.percent, self.interval)
        spread = "" if np.isnan(self.interval[0]) else f" (95% interval {low} to {high})"
        at = f"{result.similarity} {words.thresholds(result.protocol.thresholds)}"
        objects = words.count(self.objects, "object")
        text = f"{self.name} has an AP of {words.percent(self.ap)}{spread} at {at}, on "
        text += (
            f"only {objects}, so much of this may be luck." if self.objects < FEW_OBJECTS else f"{objects}."
        )
        k = result.protocol.thresholds.index(self.iou)
        own, others = result.ap_by_threshold[k, self.label], self.others[k]
        if len(result.protocol.thresholds) > 1 and others - own >= words.VISIBLE:
            text += (
                f" It is furthest behind at {words.threshold(self.iou)}, with {words.percent(own)} "
                f"against the other classes' {words.percent(others)}."
            )
        return text

    @cached_property
    def _by_threshold(self) -> "_Errors":
        return _errors(self.result.data, self.result.protocol, self.label)

    def _threshold_of(self, kind: int) -> int:
        gain, counts = (column[:, kind] for column in self._by_threshold)
        usual = self.result.protocol.thresholds.index(self.iou)
        if counts[usual] or not self.lost.iloc[kind] >= words.VISIBLE:
            return usual
        return int(np.lexsort((counts, np.nan_to_num(gain)))[-1])

    @cached_property
    def _alone(self) -> Evaluation:
        return alone(self.result, self.label)


def diagnose(
    data: Dataset, class_name: Key, protocol: str | Protocol = "coco", iou: IoU | None = None
) -> Diagnosis:
    """Find out why one class is weak, at the very thresholds of its AP.

    Args:
        data: the ground truth and the detections.
        class_name: the class's name or id.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.

    Returns:
        Its AP with an interval, what each kind of error costs it, and what to try.

    Raises:
        InputError: for an unknown class, a ranked list, or a protocol that cannot score this data.

    Example:
        >>> aplens.diagnose(data, "dog").confused_with.index[0]
        'cat'
    """
    result = evaluate(data, protocol, iou)
    if problem := "A ranked list has no boxes to diagnose." if data.origin.ranking else result.inapplicable:
        raise InputError(problem)
    return Diagnosis(result, data.classes.find(class_name))


class _Errors(NamedTuple):
    """Each is (thresholds, kinds)."""

    gain: Floats
    counts: Ints


@cached(keep=32)
def _errors(data: Dataset, rules: Protocol, label: int) -> _Errors:
    near = with_rivals(evaluate(data, rules), label)

    def at(iou: float) -> tuple[Floats, list[int]]:
        errors = error_types(near.data, iou, near.protocol)
        return np.maximum(errors.fixed - errors.ap, 0)[:, label], errors.counts(label)

    first, *others = rules.thresholds  # the first prepares what all share
    gains, counts = zip(at(first), *in_parallel(at, others, len(near.data.detections)), strict=True)
    return _Errors(np.array(gains), np.array(counts))
