"""The ways in which a box's four numbers get misread."""

import numpy as np

from aplens._util.arrays import Floats
from aplens.geometry.boxes import LAYOUTS, to_xywh

AS_STATED = "xywh"
MISREADINGS = LAYOUTS | {
    "bottom": "x, the bottom edge's y, width, height",
    "signed": "running up or left from x, y where a size is negative",
    # The reverse mistakes: a conversion applied to boxes that did not need it.
    "sizes": "x, y, width, height, in the place of corners",
    "shifted": "shifted up and left by half their size",
}


def read_as(numbers: Floats, layout: str) -> Floats:
    """(n, 4) numbers in one of `MISREADINGS`, as (n, 4) boxes."""
    start, size = numbers[:, :2], numbers[:, 2:]
    match layout:
        case "bottom":
            return np.hstack([start - size * [0, 1], size])
        case "signed":
            return np.hstack([start + np.minimum(size, 0), np.abs(size)])
        case "sizes":
            return np.hstack([start, start + size])
        case "shifted":
            return np.hstack([start + size / 2, size])
    return to_xywh(numbers, layout)
