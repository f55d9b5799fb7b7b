"""Oriented boxes written as a centre, a size and an angle, whose unit and direction no file states."""

import math
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Floats
from aplens.geometry import OrientedBoxes


class Angle(NamedTuple):
    clockwise_radians: float  # of one unit, as seen in the picture
    in_words: str


# Detectron2 writes the first; Ultralytics and MMRotate write the third.
ANGLES = {
    "degrees": Angle(-math.pi / 180, "centre, size and an anticlockwise angle in degrees"),
    "degrees-clockwise": Angle(math.pi / 180, "centre, size and a clockwise angle in degrees"),
    "radians": Angle(1, "centre, size and a clockwise angle in radians"),
    "radians-anticlockwise": Angle(-1, "centre, size and an anticlockwise angle in radians"),
}
# Each gives the same upright boxes as the layout above it.
MIRRORED = ("degrees-clockwise", "radians-anticlockwise")
_FULL_TURN = 6.3  # in radians, however it is rounded


def possible_angles(angle: Floats) -> list[str]:
    """The layouts that the values allow, the likeliest first. No two give the same shapes."""
    if not angle.any():
        return ["degrees"]
    is_large = np.abs(angle).max() > _FULL_TURN
    layouts = (
        ["degrees", "degrees-clockwise"] if is_large else ["radians", "radians-anticlockwise", "degrees"]
    )
    with np.errstate(all="ignore"):  # an infinite number is refused with its row
        return [
            layout
            for layout in layouts
            if layout not in MIRRORED
            or np.abs(np.sin(2 * angle * ANGLES[layout].clockwise_radians)).max() > 0.01
        ]


def corners_of(numbers: Floats, layout: str) -> Floats:
    """(n, 4, 2) from (n, 5) cx, cy, w, h and an angle."""
    with np.errstate(all="ignore"):
        return OrientedBoxes.from_centres(numbers * [1, 1, 1, 1, ANGLES[layout].clockwise_radians]).corners


def bounds_of(corners: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return OrientedBoxes.from_corners(corners).box
