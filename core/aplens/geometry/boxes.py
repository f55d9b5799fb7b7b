"""The ways to write a box as four numbers. Inside aplens a box is always x, y, w, h."""

import numpy as np

from aplens._util.arrays import Floats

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
