"""Upright boxes. Inside aplens a box is always x, y, w, h, whichever way a file writes it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints
from aplens.geometry.base import FixedRule, Geometry, Measure, Outline, Overlaps, Pairs, PairSearch
from aplens.geometry.box_index import BoxIndex, measure_boxes

LAYOUTS = {
    "xywh": "x, y, width, height",
    "corners": "corners (x1, y1, x2, y2)",
    "centre": "centre and size (cx, cy, w, h)",
    "y-corners": "corners with y first (y1, x1, y2, x2)",
    "x-corners": "both x and then both y (x1, x2, y1, y2)",
    "yxhw": "y, x, height, width",
}
_ORDERS = {"y-corners": [1, 0, 3, 2], "yxhw": [1, 0, 3, 2], "x-corners": [0, 2, 1, 3]}


def to_xywh(numbers: Floats, layout: str) -> Floats:
    """(n, 4) numbers in one of `LAYOUTS`, as (n, 4) boxes."""
    box = np.array(numbers[:, _ORDERS[layout]] if layout in _ORDERS else numbers, np.float64, order="C")
    if layout.endswith("corners"):
        box[:, 2:] -= box[:, :2]
    elif layout == "centre":
        box[:, :2] -= box[:, 2:] / 2
    return box


def box_area(box: Floats) -> Floats:
    return box[:, 2] * box[:, 3]


def box_polygon(box: Floats) -> Floats:
    """The (..., 4, 2) corners of (..., 4) boxes."""
    return np.asarray(box[..., None, :2] + box[..., None, 2:] * [(0, 0), (1, 0), (1, 1), (0, 1)])


@dataclass(frozen=True, eq=False)
class Boxes(Geometry):
    noun: ClassVar = "box"
    key: ClassVar = "boxes"
    iou_type: ClassVar = "bbox"
    fixed_rules: ClassVar[Mapping[str, FixedRule]] = {"mask_size": FixedRule("box")}
    has_layouts: ClassVar = True

    def why_unmeasurable(self, measure: Measure, in_pixels: bool) -> str | None:
        if measure.pixels == "inclusive" and not in_pixels:
            return "The +1 pixel rule needs image sizes, and these boxes are in 0-1 units. Give the sizes."
        return None

    @property
    def area(self) -> Floats:
        return box_area(self.box)

    def contradicts(self, area: Floats) -> Flags:
        """The field may be that of a mask inside the box, so it may well be smaller."""
        return (area > 1.05 * box_area(self.box + 1)) | (area < 0.001 * self.area)

    def scaled(self, factor: Floats) -> Self:
        return type(self)(self.box * np.tile(factor, 2))

    def take(self, rows: Ints) -> Self:
        return type(self)(self.box.take(rows, axis=0))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([np.zeros((0, 4)), *(part.box for part in parts)]))

    def candidate_pairs(self, objects: Self, search: PairSearch) -> Pairs:
        index = BoxIndex(objects.box, search.objects, search.images, search.regions)
        return index.pairs(self.box, search.detections, search.floor, search.measure.pixels == "inclusive")

    def similarity(self, objects: Self, pairs: Pairs, search: PairSearch) -> Overlaps:
        return measure_boxes(
            self.box, objects.box, pairs, search.regions, search.measure.pixels == "inclusive"
        )

    def outline(self, row: int) -> Outline:
        return Outline([box_polygon(self.box[row])])

    def identity(self, row: int) -> Hashable:
        return tuple(self.box[row].tolist())
