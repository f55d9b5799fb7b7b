"""Builds a `Side` row by row, for formats that are read one object at a time."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from aplens._util import limits, words
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Instances, Key
from aplens.data.account import Omissions
from aplens.formats.fields import FieldRows
from aplens.formats.format import Request
from aplens.formats.number_lists import KeypointColumn
from aplens.formats.shapes import Shape
from aplens.formats.side import (
    ANY_CLASS,
    BOXES,
    KEYPOINTS,
    MASKS,
    ORIENTED,
    ImageRef,
    Side,
    class_numbering,
    class_refs,
    is_scored,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import box_polygon, to_xywh

UNNAMED = "(unnamed)"  # the class of every row of a file that names none


class SideBuilder:
    def __init__(self, format: str, path: Node, request: Request, layout: str = "corners") -> None:
        """`layout` says how `add` is given its boxes."""
        self.omissions = Omissions()
        self.geometries = {BOXES}
        self._format, self._path, self._request, self._layout = format, path, request, layout
        self._images: list[ImageRef] = []
        self._places: list[str] = []
        self._first_rows: list[int] = []
        self._classes, self._listed_classes = class_numbering(), 0
        self._class_ids: set[tuple[int, Key]] = set()
        self._columns: dict[str, list[Any]] = {name: [] for name in ("label", "score", "crowd", "difficult")}
        self._numbers: list[float] = []
        self._shapes: list[Shape | None] = []
        self._oriented: dict[int, Sequence[float]] = {}  # by row
        self._other_shapes = 0
        self._keypoints = KeypointColumn(self._place_of, request.results)
        self._fields, self._image_fields = FieldRows(not request.results), FieldRows(not request.results)

    @property
    def place(self) -> str:
        """Where the next row is, for an error message."""
        return self._place_of(len(self._shapes))

    def _place_of(self, row: int) -> str:
        image = bisect_right(self._first_rows, row) - 1
        return f"{self._places[image]}, object {row - self._first_rows[image] + 1}"

    def declare_classes(self, names: Iterable[str]) -> None:
        """The file's own class list, before any row."""
        self._classes.of(list(names))
        self._listed_classes = len(self._classes.seen)

    def add_image(self, image: ImageRef, place: object, fields: Mapping[str, object] | None = None) -> None:
        """The rows that follow are on this image."""
        limits.enforce(len(self._shapes), limits.ROWS, "or more rows", str(self._path))
        self._images.append(image)
        self._image_fields.add(fields)
        self._places.append(str(place))
        self._first_rows.append(len(self._shapes))

    def add(
        self,
        name: str | float | None,
        box: Sequence[float],
        score: float | None = None,
        crowd: bool = False,
        difficult: bool = False,
        shape: Shape | None = None,
        class_id: Key | None = None,
        oriented: Sequence[float] | None = None,
        keypoints: Sequence[float] = (),
        fields: Mapping[str, object] | None = None,
    ) -> None:
        """`oriented` is x and y of a rotated box's four corners, and `keypoints` x, y and v of each point."""
        if name is None or not str(name).strip():
            raise InputError(f"{self.place}: it has no class name. Give it one, or remove it.")
        if len(box) != 4:
            raise InputError(f"{self.place}: its box has {len(box)} numbers, not 4. Fix or remove it.")
        values = self._classes[name], math.nan if score is None else score, crowd, difficult
        for column, value in zip(self._columns.values(), values, strict=True):
            column.append(value)
        if class_id is not None:
            self._class_ids.add((self._classes[name], class_id))
        if oriented:
            self._oriented[len(self._shapes)] = oriented
            self.geometries.add(ORIENTED)
        elif shape is not None:
            self._other_shapes += 1
        if keypoints:
            self.geometries.add(KEYPOINTS)
            if self._request.keypoints:
                self._keypoints.extend([keypoints], len(self._shapes))
        self._numbers += box
        self._fields.add(fields)
        self._shapes.append(shape if self._request.masks else None)
        if shape is not None:
            self.geometries.add(MASKS)

    def side(self, lists_images: bool = False, **more: Any) -> Side:
        """`lists_images`: the format names its background images too. `more` are other fields of `Side`."""
        image = np.repeat(np.arange(len(self._images)), np.diff([*self._first_rows, len(self._shapes)]))
        with np.errstate(all="ignore"):  # an infinite number is refused with its row
            boxes = Boxes(to_xywh(np.array(self._numbers, np.float64).reshape(-1, 4), self._layout))
            corners = box_polygon(boxes.box) if self._oriented else None
        if corners is not None:  # the other rows are upright ones
            corners[list(self._oriented)] = np.reshape(list(self._oriented.values()), (-1, 4, 2))
            if self._other_shapes and not self._request.masks:
                others = words.count(self._other_shapes, "other shape")
                more["decisions"] = (
                    *more.get("decisions", ()),
                    f"{others} beside the rotated boxes taken as upright boxes",
                )
        names = list(self._classes.seen)
        columns: dict[str, Any] = self._columns
        rows = Instances.of(boxes, self._fields.attributes(), image=image, **columns)
        return Side(
            self._format,
            self._path,
            self._place_of,
            self._images,
            [ANY_CLASS] if names == [UNNAMED] else class_refs(names, self._class_ids),
            rows,
            scored=is_scored(rows.score, self._request.results),
            geometries=frozenset(self.geometries),
            shapes=self._shapes if any(shape is not None for shape in self._shapes) else None,
            poses=self._keypoints.poses(len(rows)),
            corners=corners,
            image_fields=self._image_fields.attributes(),
            listed_images=len(self._images) if lists_images else 0,
            listed_classes=self._listed_classes,
            left_out=self.omissions.entries(),
            **more,
        )
