"""A change of data as a value: it has a name, can be compared and stored, and gives a new `Dataset`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Ints, group_starts, inverse
from aplens._util.compiled import compiled
from aplens._util.errors import InputError
from aplens.data.dataset import Dataset, Key
from aplens.data.instances import Instances
from aplens.data.ranking import beyond_cap, by_score
from aplens.geometry import Keypoints
from aplens.protocols.protocol import Cap, Protocol
from aplens.protocols.rules import describe


class Transform(ABC):
    """A named change from one `Dataset` to another. Call it with a dataset; the original stays as it is.

    Example:
        >>> cut = aplens.ScoreCut(0.5)
        >>> cut(data).origin.transforms == (aplens.ScoreCut(0.5),)
        True
    """

    def __call__(self, data: Dataset) -> Dataset:
        """The changed dataset, whose `describe` names this change."""
        if not self.applies_to(data):
            raise InputError(f"This change does not apply to {words.plural(data.geometry.noun)}: {self}.")
        origin = replace(data.origin, transforms=(*data.origin.transforms, self), whole=None)
        return replace(self._apply(data), origin=origin)

    def applies_to(self, data: Dataset) -> bool:
        """Whether it means anything for this data, as a repair of keypoints does not for boxes.

        Args:
            data: the dataset that it would change.

        Returns:
            False if calling it would raise `InputError`.
        """
        return True

    @abstractmethod
    def _apply(self, data: Dataset) -> Dataset: ...

    @abstractmethod
    def __str__(self) -> str:
        """What it does, for the line on what was read."""


@dataclass(frozen=True)
class Subset(Transform):
    """Keeps some images or classes, with their objects and detections.

    Args:
        images: their ids or names. None keeps all.
        classes: their ids or names. None keeps all.

    Example:
        >>> aplens.Subset(classes=["dog", "cat"])(data).classes.names
        ('dog', 'cat')
    """

    images: Collection[Key] | None = None
    classes: Collection[Key] | None = None

    def __post_init__(self) -> None:
        for name, keys in vars(self).items():
            if keys is not None:
                object.__setattr__(self, name, frozenset([keys] if isinstance(keys, str | int) else keys))

    def __str__(self) -> str:
        kept = {"image": self.images, "class": self.classes}
        parts = [words.count(len(keys), noun) for noun, keys in kept.items() if keys is not None]
        return f"only {' and '.join(parts)} kept" if parts else "everything kept"

    def _apply(self, data: Dataset) -> Dataset:
        images = _chosen(self.images, data.images.ids, data.images.names, "image")
        classes = _chosen(self.classes, data.classes.ids, data.classes.labels, "class")
        return keep_only(data, images, classes)


def _chosen(wanted: Collection[Key] | None, ids: Sequence[Key], names: Sequence[str], noun: str) -> Flags:
    if wanted is None:
        return np.ones(len(ids), bool)
    if unknown := set(wanted) - {*ids, *names}:
        raise InputError(
            f"There is no {noun} {words.some(sorted(map(repr, unknown)))}. They are {words.some(names)}."
        )
    return np.array([key in wanted or name in wanted for key, name in zip(ids, names, strict=True)], bool)


def keep_only(data: Dataset, images: Flags, classes: Flags) -> Dataset:
    """The flagged images and classes, with the rows that are on both."""
    return arranged(data, np.flatnonzero(images), np.flatnonzero(classes))


def arranged(data: Dataset, images: Ints | None = None, classes: Ints | None = None) -> Dataset:
    """The images and classes at these positions, in this order. The rows that are on both keep theirs."""
    images = np.arange(len(data.images)) if images is None else images
    classes = np.arange(len(data.classes)) if classes is None else classes
    if all(
        np.array_equal(kept, range(len(own)))
        for kept, own in ((images, data.images), (classes, data.classes))
    ):
        return data
    new_image, new_label = inverse(images, len(data.images)), inverse(classes, len(data.classes))

    def narrowed(rows: Instances) -> Instances:
        rows = rows.with_columns(image=new_image[rows.image], label=new_label[rows.label])
        return rows.take((rows.image >= 0) & (rows.label >= 0))

    kept = data.images.take(images), data.classes.take(classes)
    return Dataset(*kept, narrowed(data.objects), narrowed(data.detections), data.origin)


class DropsDetections(Transform):
    def kept(self, data: Dataset) -> Flags:
        """Which detections stay.

        Args:
            data: the dataset that it would change.

        Returns:
            A flag for each of its detections.
        """
        if not data.origin.scored:
            raise InputError(f"The results have no scores, which this needs: {self}.")
        kept = np.ones(len(data.detections), bool)
        kept[self._dropped(data)] = False
        return kept

    def _apply(self, data: Dataset) -> Dataset:
        return replace(data, detections=data.detections.take(self.kept(data)))

    @abstractmethod
    def _dropped(self, data: Dataset) -> Ints | Flags: ...


@dataclass(frozen=True)
class ScoreCut(DropsDetections):
    """Keeps the detections that reach a confidence threshold.

    Args:
        score: the lowest score that is kept.

    Example:
        >>> bool(aplens.ScoreCut(0.5)(data).detections.score.min() >= 0.5)
        True
    """

    score: float

    def __post_init__(self) -> None:
        if not (isinstance(self.score, Real) and math.isfinite(self.score)):
            raise InputError(f"A score cut must be a finite number, not {self.score!r:.40}.")

    def __str__(self) -> str:
        return f"scores cut at {self.score:g}"

    def _dropped(self, data: Dataset) -> Flags:
        return data.detections.score < self.score


@dataclass(frozen=True)
class DetectionCap(DropsDetections):
    """Keeps the best-scoring detections of each image. Of equal scores, the earlier row stays.

    Args:
        most: how many are kept.
        per: "image" counts an image's classes together, and "class" counts each apart.

    Example:
        >>> len(aplens.DetectionCap(1)(data).detections)
        80
    """

    most: int
    per: Literal["class", "image"] = "image"

    def __post_init__(self) -> None:
        Protocol(cap=Cap(self.most, self.per))  # refuses what is no cap

    def __str__(self) -> str:
        return f"detections capped at {describe('cap', Cap(self.most, self.per))}"

    def _dropped(self, data: Dataset) -> Ints:
        return beyond_cap(data, by_score(data, False), Cap(self.most, self.per))


@dataclass(frozen=True)
class NMS(DropsDetections):
    """Greedy non-maximum suppression, on the geometry that is scored.

    Args:
        iou: a detection is dropped if its IoU, or OKS, with a better one that was kept is above this.
        across_classes: whether detections of different classes suppress each other too.

    Example:
        >>> len(aplens.NMS(0.3)(data).detections) < len(data.detections)
        True
    """

    iou: float
    across_classes: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.iou, Real) and 0 <= float(self.iou) <= 1):
            raise InputError(f"The IoU of an NMS must be from 0 to 1, not {self.iou!r:.40}.")

    def __str__(self) -> str:
        scope = "across classes" if self.across_classes else "within each class"
        return f"NMS at IoU {words.threshold(self.iou)} {scope}"

    def _dropped(self, data: Dataset) -> Flags:
        detections = targets = data.detections
        if isinstance(poses := detections.geometry, Keypoints):
            # A detection's third number is a confidence, so a 0 there does not leave the point out.
            points = np.dstack([poses.points[:, :, :2], np.ones(poses.points.shape[:2])])
            targets = replace(detections, geometry=replace(poses, points=points))
        pairs = detections.overlaps(targets, len(data.images), self.iou, self.across_classes)
        pairs = pairs.take((pairs.iou > self.iou) & (pairs.detection != pairs.object))
        return _suppressed(
            by_score(data, False), group_starts(pairs.detection, len(detections)), pairs.object
        )


@compiled
def _suppressed(order: Ints, start: Ints, neighbours: Ints) -> Flags:
    suppressed = np.zeros(len(order), np.bool_)
    for row in order:
        if not suppressed[row]:
            for neighbour in neighbours[start[row] : start[row + 1]]:
                suppressed[neighbour] = True
    return suppressed
