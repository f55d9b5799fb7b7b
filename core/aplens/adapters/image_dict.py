"""One image's dict of arrays, as a training loop gives it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats, Ints, as_array
from aplens._util.errors import InputError
from aplens.data import Instances
from aplens.geometry import Boxes, Geometry, Keypoints, Masks, OrientedBoxes
from aplens.geometry.boxes import box_area, to_xywh

CLASS = "class"  # the attribute that holds a row's own class number, until all classes are known
_TARGET_COLUMNS = {"iscrowd": "crowd", "difficult": "difficult", "area": "stated_area"}


class ImageDict:
    """`name` is what messages call it, such as "targets[3]"."""

    def __init__(self, fields: Mapping[str, Any], name: str, scored: bool) -> None:
        if not isinstance(fields, Mapping):
            raise InputError(f"{name} must be a dict of arrays, not {type(fields).__name__}.")
        self._fields = {key: value for key, value in fields.items() if value is not None}
        self._name, self._scored = name, scored
        self._label = self._labels("labels")
        self._rows = len(self._label)

    def rows(self, kind: type[Geometry]) -> Instances:
        geometry = _SHAPES[kind](self)
        stated: dict[str, Any]
        if self._scored:
            stated = {"score": self._column("scores")}
            if kind is Masks and "boxes" in self._fields:  # as pycocotools does
                stated["stated_area"] = box_area(geometry.box)
        else:
            stated = {own: self._column(key) for key, own in _TARGET_COLUMNS.items() if key in self._fields}
        return Instances.of(geometry, {CLASS: self._label}, **stated)

    def class_list(self, key: str) -> tuple[int, ...] | None:
        return tuple(self._labels(key).tolist()) if key in self._fields else None

    def _boxes(self) -> Boxes:
        return Boxes(to_xywh(self._column("boxes", 4), "corners"))

    def _masks(self) -> Masks:
        masks = Masks.from_arrays(self._fields.get("masks", []), self._name)
        if len(masks) != self._rows:
            counts = f"{words.count(self._rows, 'label')} and {words.count(len(masks), 'mask')}"
            raise InputError(f"{self._name} has {counts}. Give a mask for each.")
        return replace(masks, box=self._boxes().box) if "boxes" in self._fields else masks

    def _keypoints(self) -> Keypoints:
        points = self._numbers("keypoints")
        if points.size == 0 == self._rows:
            return Keypoints.concatenate([])
        if points.ndim != 3 or len(points) != self._rows or not points.size or points.shape[2] not in (2, 3):
            raise self._wrong_shape("keypoints", points, f"({self._rows}, K, 3) or ({self._rows}, K, 2)")
        if points.shape[2] == 2:  # every point is then labelled
            points = np.dstack([points, np.full(points.shape[:2], 2.0)])
        box = self._boxes().box if "boxes" in self._fields else None
        return Keypoints.of(points, box, are_objects=not self._scored)

    def _oriented(self) -> OrientedBoxes:
        numbers, rows = self._numbers("boxes"), self._rows
        if numbers.shape == (rows, 5):
            if (np.abs(numbers[:, 4]) > 2 * np.pi + 0.01).any():
                raise InputError(f"{self._name}['boxes'] has angles beyond 2π. Give them in radians.")
            return OrientedBoxes.from_centres(numbers)
        if numbers.shape in ((rows, 8), (rows, 4, 2)) or numbers.size == 0 == rows:
            return OrientedBoxes.from_corners(numbers)
        wanted = f"({rows}, 5) as cx, cy, w, h and radians, or ({rows}, 4, 2) as corners"
        raise self._wrong_shape("boxes", numbers, wanted)

    def _labels(self, key: str) -> Ints:
        label = self._numbers(key).ravel()
        if (label % 1).any() or np.abs(label).max(initial=0) >= 2**53:
            raise InputError(f"{self._name}[{key!r}] must be whole numbers below 2**53.")
        return label.astype(np.int64)

    def _column(self, key: str, *width: int) -> Floats:
        values, shape = self._numbers(key), (self._rows, *width)
        if values.shape != shape and not values.size == 0 == self._rows:
            raise self._wrong_shape(key, values, str(shape))
        return values.reshape(shape)

    def _numbers(self, key: str) -> Floats:
        if key not in self._fields:
            raise InputError(f"{self._name} has no {key!r}.")
        try:
            values = np.array(as_array(self._fields[key]), np.float64)  # a copy: loops reuse their buffers
        except (TypeError, ValueError):
            raise InputError(f"{self._name}[{key!r}] is not an array of numbers.") from None
        if not np.isfinite(values).all():
            raise InputError(f"{self._name}[{key!r}] holds NaN or infinity.")
        return values

    def _wrong_shape(self, key: str, values: Floats, wanted: str) -> InputError:
        return InputError(
            f"{self._name}[{key!r}] has the shape {values.shape}, and its labels call for {wanted}."
        )


_SHAPES: dict[type[Geometry], Callable[[ImageDict], Geometry]] = {
    Boxes: ImageDict._boxes,
    Masks: ImageDict._masks,
    Keypoints: ImageDict._keypoints,
    OrientedBoxes: ImageDict._oriented,
}
