"""Repairs of keypoints, masks and oriented boxes."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from aplens._util.arrays import Flags, Floats
from aplens.data import Dataset, Instances
from aplens.data.transforms import Transform
from aplens.geometry import Geometry, Keypoints, Masks, OrientedBoxes

# COCO's person has the nose, and then each left point before its right one.
_OTHER_SIDE = [0, *(point for left in range(1, 17, 2) for point in (left + 1, left))]


class RereadShapes(Transform):
    """Reads the results' shapes in another way."""

    code: ClassVar[str]  # of the finding
    title: ClassVar[str]
    reading: ClassVar[str]

    def __str__(self) -> str:
        return f"detections repaired by reading them {self.reading}"

    @abstractmethod
    def _reread(self, shapes: Geometry) -> Geometry: ...

    def _apply(self, data: Dataset) -> Dataset:
        return replace(
            data, detections=replace(data.detections, geometry=self._reread(data.detections.geometry))
        )


@dataclass(frozen=True)
class SwapSides(RereadShapes):
    code, title, reading = "keypoint_order", "Left and right are swapped", "with left and right swapped"

    def applies_to(self, data: Dataset) -> bool:
        poses = data.detections.geometry
        return isinstance(poses, Keypoints) and poses.count == len(_OTHER_SIDE)

    def _reread(self, shapes: Geometry) -> Geometry:
        assert isinstance(shapes, Keypoints)
        return replace(shapes, points=shapes.points.take(_OTHER_SIDE, axis=1))


@dataclass(frozen=True)
class SwapAxes(RereadShapes):
    code, title, reading = "keypoint_order", "Keypoints have y before x", "with y before x"

    def applies_to(self, data: Dataset) -> bool:
        return data.geometry is Keypoints

    def _reread(self, shapes: Geometry) -> Geometry:
        assert isinstance(shapes, Keypoints)
        # A box that was written beside the points stays, and their extent follows them.
        is_extent = (shapes.box == Keypoints.of(shapes.points).box).all(axis=1, keepdims=True)
        box = np.where(is_extent, shapes.box[:, [1, 0, 3, 2]], shapes.box)
        return replace(shapes, box=np.ascontiguousarray(box), points=shapes.points.take([1, 0, 2], axis=2))


@dataclass(frozen=True)
class ReverseAngles(RereadShapes):
    code, title, reading = (
        "angle_direction",
        "Angles turn the other way",
        "with angles that turn the other way",
    )

    def applies_to(self, data: Dataset) -> bool:
        return data.geometry is OrientedBoxes

    def _reread(self, shapes: Geometry) -> Geometry:
        assert isinstance(shapes, OrientedBoxes)
        centre = shapes.corners.mean(axis=1, keepdims=True)
        return OrientedBoxes.from_corners(centre + (shapes.corners - centre) * [1, -1])


@dataclass(frozen=True)
class DropWrittenBoxes(RereadShapes):
    code, title, reading = "stray_boxes", "Boxes miss their shapes", "without their written boxes"

    def applies_to(self, data: Dataset) -> bool:
        return data.geometry in (Keypoints, Masks)

    def _reread(self, shapes: Geometry) -> Geometry:
        box = Keypoints.of(shapes.points).box if isinstance(shapes, Keypoints) else shapes.bounds
        return replace(shapes, box=box)

    def _apply(self, data: Dataset) -> Dataset:
        rows = super()._apply(data).detections
        return replace(data, detections=rows.with_columns(stated_area=np.full(len(rows), np.nan)))


@dataclass(frozen=True)
class UncrossCorners(Transform):
    """Puts the corners of each quadrilateral whose sides cross in order around it, on both sides."""

    def __str__(self) -> str:
        return "corners put in order"

    def applies_to(self, data: Dataset) -> bool:
        return data.geometry is OrientedBoxes

    def crossed(self, rows: Instances) -> Flags:
        """Such a shape turns left at two corners, and right at two."""
        side = np.roll(_corners(rows), -1, axis=1) - _corners(rows)
        following = np.roll(side, -1, axis=1)
        turn = side[:, :, 0] * following[:, :, 1] - side[:, :, 1] * following[:, :, 0]
        return np.asarray(((turn > 0).sum(axis=1) == 2) & ((turn < 0).sum(axis=1) == 2))

    def _apply(self, data: Dataset) -> Dataset:
        return replace(data, objects=self._in_order(data.objects), detections=self._in_order(data.detections))

    def _in_order(self, rows: Instances) -> Instances:
        corners, crossed = _corners(rows).copy(), self.crossed(rows)
        outward = corners[crossed] - corners[crossed].mean(axis=1, keepdims=True)
        order = np.argsort(np.arctan2(outward[:, :, 1], outward[:, :, 0]), axis=1)
        corners[crossed] = np.take_along_axis(corners[crossed], order[:, :, None], axis=1)
        return replace(rows, geometry=OrientedBoxes.from_corners(corners))


def _corners(rows: Instances) -> Floats:
    assert isinstance(rows.geometry, OrientedBoxes)
    return rows.geometry.corners
