"""Oriented boxes, each held as its four corners, and their two similarities: polygon IoU and ProbIoU."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, read_only
from aplens._util.caching import frozen_property
from aplens._util.compiled import compiled
from aplens.geometry import quadrilaterals
from aplens.geometry.base import FixedRule, Geometry, Measure, Outline, Overlaps, Pairs, PairSearch
from aplens.geometry.box_index import BoxIndex
from aplens.geometry.boxes import Boxes

# A rectangle reaches no further from its centre, along x or y, than this many standard deviations.
_REACH = 6**0.5
_LEAST_PROBIOU = 1e-9


@dataclass(frozen=True, eq=False)
class OrientedBoxes(Geometry):
    corners: Floats  # (n, 4, 2) in order around the shape, either way. Files seldom hold an exact rectangle

    noun: ClassVar = "oriented box"
    key: ClassVar = "oriented"
    iou_type: ClassVar = None
    suppressed_as_box: ClassVar = False
    fixed_rules: ClassVar[Mapping[str, FixedRule]] = {
        "mask_size": FixedRule("box"),
        "pixels": FixedRule(
            "continuous", "The +1 pixel convention means nothing for oriented boxes, so it is not applied."
        ),
    }
    misreadings: ClassVar = "Angles in the wrong unit, or that turn the other way, look the same."

    @classmethod
    def from_corners(cls, corners: Floats) -> Self:
        """From (n, 4, 2) or (n, 8) numbers."""
        corners = np.asarray(corners, np.float64).reshape(-1, 4, 2)
        a, b, c, d = corners.swapaxes(0, 1)
        low, high = (
            np.minimum(np.minimum(a, b), np.minimum(c, d)),
            np.maximum(np.maximum(a, b), np.maximum(c, d)),
        )
        return cls(np.hstack([low, high - low]), corners)

    @classmethod
    def from_centres(cls, numbers: Floats) -> Self:
        """From (n, 5) cx, cy, w, h and an angle in radians, which turns the x axis towards the y axis."""
        x, y, w, h, angle = np.asarray(numbers, np.float64).reshape(-1, 5).T
        cos, sin = np.cos(angle), np.sin(angle)
        centre, along, across = (
            np.column_stack(xy) for xy in ((x, y), (w * cos, w * sin), (-h * sin, h * cos))
        )
        signs = ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))
        return cls.from_corners(np.stack([centre + a * along + b * across for a, b in signs], axis=1))

    @classmethod
    def similarity_name(cls, measure: Measure) -> str:
        return "ProbIoU" if measure.rotated_iou == "probiou" else "IoU"

    def why_unmeasurable(self, measure: Measure, in_pixels: bool) -> str | None:
        if measure.rotated_iou == "probiou" and not in_pixels:
            return "ProbIoU needs image sizes, and these oriented boxes are in 0-1 units. Give the sizes."
        return None

    @property
    def area(self) -> Floats:
        return self._area

    @frozen_property
    def _area(self) -> Floats:
        return quadrilaterals.areas(self.corners)

    @frozen_property
    def gaussians(self) -> Floats:
        """(n, 5) the centre, the variances along x and y, and the covariance."""
        return _gaussians(self.corners)

    @property
    def empty(self) -> Flags:
        return self.area <= 0

    def contradicts(self, area: Floats) -> Flags:
        return Boxes(self.box).contradicts(area)

    def scaled(self, factor: Floats) -> Self:
        return self.from_corners(self.corners * factor[:, None])

    def take(self, rows: Ints) -> Self:
        return type(self)(self.box[rows], self.corners[rows])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls.from_corners(np.concatenate([np.zeros((0, 4, 2)), *(part.corners for part in parts)]))

    def candidate_pairs(self, objects: Self, search: PairSearch) -> Pairs:
        own, other = (shapes._reach(search) for shapes in (self, objects))
        detection, object_row = BoxIndex(other, search.objects, search.images, search.regions).pairs(
            own, search.detections, 0.0
        )
        if search.measure.rotated_iou == "probiou":
            return Pairs(detection, object_row)
        own, other = self.area[detection], objects.area[object_row]
        possible = search.regions[object_row] | (
            np.minimum(own, other) >= search.floor * np.maximum(own, other)
        )
        return Pairs(detection[possible], object_row[possible])

    def _reach(self, search: PairSearch) -> Floats:
        """Upright boxes that must meet for a pair to reach the floor. Gaussians reach past their boxes."""
        if search.measure.rotated_iou != "probiou":
            return self.box
        distance = -np.log1p(-((1 - max(search.floor, _LEAST_PROBIOU)) ** 2))
        half = max(2 * np.sqrt(distance), _REACH) * np.sqrt(self.gaussians[:, 2:4])
        return np.hstack([self.gaussians[:, :2] - half, 2 * half])

    def similarity(self, objects: Self, pairs: Pairs, search: PairSearch) -> Overlaps:
        detection, object_row = map(read_only, pairs)
        on_region, is_probiou = search.regions[object_row], search.measure.rotated_iou == "probiou"
        clipped = np.flatnonzero(on_region) if is_probiou else np.arange(len(detection))
        shared = np.zeros(len(detection))
        shared[clipped] = quadrilaterals.shared_areas(
            self.corners, detection[clipped], objects.corners, object_row[clipped]
        )
        own, other = self.area[detection], objects.area[object_row]
        shared = np.minimum(shared, np.minimum(own, other))  # against rounding
        touch = shared > 0
        if is_probiou:
            iou = _probiou(self.gaussians, detection, objects.gaussians, object_row)
        else:
            iou = np.divide(shared, own + other - shared, out=np.zeros(len(shared)), where=touch)
        return Overlaps(
            *pairs, iou, np.divide(shared, own, out=np.zeros(len(shared)), where=touch & on_region)
        )

    def outline(self, row: int) -> Outline:
        return Outline([self.corners[row]])

    def identity(self, row: int) -> Hashable:
        return bytes(self.corners[row].tobytes())

    def to_coco(self) -> dict[str, list[Any]]:
        """`poly` is Ultralytics' name for the corners."""
        return super().to_coco() | {"poly": self.corners.reshape(len(self), 8).tolist()}


@compiled
def _gaussians(corners: Floats) -> Floats:
    """Of the smallest rectangle around each shape, one side of which runs along two of its corners."""
    gaussians = np.zeros((len(corners), 5))
    for row in range(len(corners)):
        points, least = corners[row], np.inf
        gaussians[row, 0], gaussians[row, 1] = points[0, 0], points[0, 1]
        for first, second in ((0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3)):
            dx, dy = points[second, 0] - points[first, 0], points[second, 1] - points[first, 1]
            if dx == dy == 0:
                continue
            length = np.sqrt(dx * dx + dy * dy)
            cos, sin = dx / length, dy / length
            u_low, u_high, v_low, v_high = np.inf, -np.inf, np.inf, -np.inf
            for k in range(4):
                # From the first corner, so that large coordinates lose no digits.
                x, y = points[k, 0] - points[0, 0], points[k, 1] - points[0, 1]
                u, v = x * cos + y * sin, y * cos - x * sin
                u_low, u_high, v_low, v_high = min(u_low, u), max(u_high, u), min(v_low, v), max(v_high, v)
            w, h = u_high - u_low, v_high - v_low
            if w * h < least:
                least, u, v, along, across = w * h, u_low + w / 2, v_low + h / 2, w * w / 12, h * h / 12
                gaussians[row, 0] = points[0, 0] + (u * cos - v * sin)
                gaussians[row, 1] = points[0, 1] + (u * sin + v * cos)
                gaussians[row, 2] = along * cos * cos + across * sin * sin
                gaussians[row, 3] = along * sin * sin + across * cos * cos
                gaussians[row, 4] = (along - across) * cos * sin
    return gaussians


@compiled
def _probiou(gaussians: Floats, rows: Ints, others: Floats, other_rows: Ints) -> Floats:
    """1 less the Hellinger distance of each pair, from the Bhattacharyya coefficient. 0 without area."""
    similarity = np.zeros(len(rows))
    for pair in range(len(rows)):
        own, other = gaussians[rows[pair]], others[other_rows[pair]]
        own_spread, other_spread = own[2] * own[3] - own[4] ** 2, other[2] * other[3] - other[4] ** 2
        xx, yy, xy = own[2] + other[2], own[3] + other[3], own[4] + other[4]
        spread, dx, dy = xx * yy - xy * xy, own[0] - other[0], own[1] - other[1]
        if min(own_spread, other_spread, spread) > 0:
            apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * spread)
            coefficient = np.exp(-apart) * np.sqrt(4 * np.sqrt(own_spread * other_spread) / spread)
            similarity[pair] = 1 - np.sqrt(max(1 - coefficient, 0.0))
    return similarity
