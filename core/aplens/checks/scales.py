"""The coordinate systems in which detectors leave their boxes, and the way back to the image's own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats

INPUT_SIZES = sorted({*range(128, 1601, 32), 100, 300, 500, 600, 720, 1000, 1080, 1333, 1920, 2048})
_LONGEST_SIDE = 1333  # where resizing by the shorter side stops, in Detectron2 and torchvision
_STRIDE = 32

_WORDS = {
    "stretch": "an image stretched to {0:g}x{1:g}",
    "longer": "an image resized to {0:g} on its longer side",
    "letterbox": "an image letterboxed to {0:g}x{0:g}",
    "padded": "an image resized to {0:g} and padded to a multiple of 32",
    "shorter": "an image resized to {0:g} on its shorter side",
    "swapped": "an image whose width and height were swapped",
    "factor": "an image scaled by {0:.4g} across and {1:.4g} down",
}


class Scale(NamedTuple):
    mode: str
    width: float
    height: float

    def __str__(self) -> str:
        if self == UNIT:
            return "0-1 units"
        return "the pixels of " + _WORDS[self.mode].format(self.width, self.height)

    def undo(self, box: Floats, size: Floats) -> Floats:
        """(..., n, 4) boxes in pixels. `size` is that of each box's image; where unknown, the box stays."""
        target, padding = np.array([self.width, self.height]), np.zeros(2)
        longer, shorter = np.maximum(size[:, :1], size[:, 1:]), np.minimum(size[:, :1], size[:, 1:])
        if self.mode == "factor":
            gain = target
        elif self.mode == "swapped":
            gain = size[:, ::-1] / size
        elif self.mode == "stretch":
            gain = target / size
        elif self.mode == "shorter":
            gain = np.minimum(self.width / shorter, max(_LONGEST_SIDE, self.width) / longer)
        else:
            gain = self.width / longer
            spare = np.round(self.width - size * gain)
            padding = {"letterbox": spare / 2, "padded": spare % _STRIDE / 2, "longer": padding}[self.mode]
        shift, divisor = np.zeros((len(size), 4)), np.empty((len(size), 4))
        shift[:, :2], divisor[:, :2], divisor[:, 2:] = padding, gain, gain
        restored = (box - shift) / divisor
        return np.where(np.isnan(restored), box, restored)


UNIT = Scale("stretch", 1, 1)


class Flip(NamedTuple):
    """A y axis that runs upwards from the bottom edge."""

    height: float | None = None  # of every image; None for each image's own

    def __str__(self) -> str:
        edge = "the bottom edge" if self.height is None else f"a bottom edge at {self.height:g}"
        return f"y counted upwards from {edge}"

    def undo(self, box: Floats, size: Floats) -> Floats:
        """Flipped corners leave a negative height, and a flipped box a positive one. Both are undone."""
        x, y, w, h = box.T
        top = (size[:, 1] if self.height is None else self.height) - np.maximum(y, y + h)
        return np.column_stack([x, np.where(np.isnan(top), y, top), w, np.abs(h)])


def in_unit_range(box: Floats) -> Flags:
    """The boxes that can be in 0-1 units. Detectors overshoot the edge a little."""
    return np.asarray((box[:, 2] < 1.5) & (box[:, 3] < 1.5) & (box[:, 0] < 1.5) & (box[:, 1] < 1.5))


def usual_scales() -> Iterator[Scale]:
    """Besides 0-1 units."""
    yield Scale("swapped", 1, 1)
    yield from (Scale("factor", factor, factor) for factor in (0.25, 0.5, 2, 4))
    for mode in ("stretch", "longer", "letterbox", "padded", "shorter"):
        yield from (Scale(mode, size, size) for size in INPUT_SIZES)
