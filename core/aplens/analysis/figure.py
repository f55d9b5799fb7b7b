"""One of the numbers that evaluators print, such as APs or AR100, for all classes or for one."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, mean_of_defined
from aplens._util.errors import InputError
from aplens.data import Dataset, Key
from aplens.engine import COCO_SIZES, Evaluation
from aplens.protocols.protocol import Protocol

_THRESHOLDS = {"50": 0.5, "75": 0.75}
_FREQUENCIES = ("r", "c", "f")  # LVIS' rare, common and frequent classes
_SPELLED_OUT = {"small": "s", "medium": "m", "large": "l", "50-95": "", "50:95": ""}


@dataclass(frozen=True)
class Figure:
    measure: str = "AP"  # or "AR"
    suffix: str = ""  # a threshold, a size, a group of classes or, for AR, a cap
    class_name: str | None = None
    other_name: str | None = None  # of the same class in a second ground truth

    @classmethod
    def named(cls, name: str, data: Dataset, class_name: Key | None = None) -> Self:
        """From "APs", "mAP50", "AR@100" and the like, in any letter case."""
        found = re.fullmatch(r"m?(ap|ar)[ _@]?(.*)", str(name).strip().lower())
        measure, suffix = (found[1].upper(), _SPELLED_OUT.get(found[2], found[2])) if found else ("", "")
        is_cap = measure == "AR" and re.fullmatch(r"[1-9][0-9]{0,5}", suffix)
        is_group = measure == "AP" and suffix in _FREQUENCIES and data.classes.frequency
        if not (measure and (suffix in ("", *_THRESHOLDS, *COCO_SIZES) or is_cap or is_group)):
            raise InputError(f"There is no figure {name!r:.40}. They are: {', '.join(figure_names(data))}.")
        label = None if class_name is None else data.classes.labels[data.classes.find(class_name)]
        return cls(measure, suffix, label)

    @property
    def name(self) -> str:
        return self.measure + self.suffix

    def __str__(self) -> str:
        """As a sentence or an axis has it."""
        if self.class_name is not None:
            return f"{self.name} of {self.class_name}"
        return "mAP" if self.name == "AP" else self.name

    @property
    def fixes_threshold(self) -> bool:
        return self.suffix in _THRESHOLDS

    def rules(self, protocol: Protocol) -> Protocol:
        """The protocol at this figure's size or threshold."""
        sized = replace(protocol, size=COCO_SIZES[self.suffix]) if self.suffix in COCO_SIZES else protocol
        return sized.at(_THRESHOLDS.get(self.suffix))

    def by_threshold(self, result: Evaluation, copies: Ints | None = None) -> Floats:
        """(thresholds, classes) of an evaluation under `rules`; NaN for a class that is not in the figure.

        With `copies` of each image, it is of that resample. AR under a cap has one row for all thresholds.
        """
        if self.suffix.isdecimal() and not self.fixes_threshold:
            table = result.capped_recall(int(self.suffix), copies)[None]
        else:
            whole = result.ap_by_threshold, result.recall_by_threshold
            ap, recall = whole if copies is None else result.resampled(copies)
            table = ap if self.measure == "AP" else recall
        classes = result.data.classes
        if self.suffix in _FREQUENCIES:
            table = np.where(np.array(classes.frequency or [""] * len(classes)) == self.suffix, table, np.nan)
        if self.class_name is not None:
            table = np.where(self.covers(result.data), table, np.nan)
        return table

    def covers(self, data: Dataset) -> Flags:
        """For each class, whether it is the figure's own, or the figure is of all."""
        names = (self.class_name, self.other_name)
        return np.array([self.class_name is None or label in names for label in data.classes.labels], bool)

    def by_class(self, result: Evaluation) -> Floats:
        return mean_of_defined(self.by_threshold(result), axis=0)

    def of(self, result: Evaluation, copies: Ints | None = None) -> float:
        return float(mean_of_defined(mean_of_defined(self.by_threshold(result, copies), axis=1), axis=0))

    def why_undefined(self, result: Evaluation) -> str | None:
        if not np.isnan(self.of(result)):
            return None
        return result.undefined or f"{self} is undefined: there are no such objects to find."


MAP = Figure()


def figure_names(data: Dataset) -> list[str]:
    """Those that COCO prints for such data, and LVIS' own."""
    if not data.geometry.has_small_objects:
        return [measure + suffix for measure in ("AP", "AR") for suffix in ("", *_THRESHOLDS, "m", "l")]
    groups = _FREQUENCIES if data.classes.frequency else ()
    precisions = [f"AP{suffix}" for suffix in ("", *_THRESHOLDS, *COCO_SIZES, *groups)]
    return precisions + [f"AR{suffix}" for suffix in (1, 10, 300 if groups else 100, *COCO_SIZES)]
