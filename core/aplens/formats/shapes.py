"""Masks as files write them, and their way into `Masks`."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from aplens._util import limits
from aplens._util.arrays import Floats, Ints, packed
from aplens._util.errors import InputError
from aplens._util.progress import tracked
from aplens.formats.side import Side
from aplens.geometry import Masks, rle
from aplens.geometry.rle import MaskError, Size

Length = Annotated[int, msgspec.Meta(ge=0, le=limits.MASK_PIXELS)]
Polygons = list[list[float]]  # flat x, y lists


class Rle(msgspec.Struct, gc=False):
    """COCO's run lengths, compressed or not."""

    counts: str | list[int]
    size: tuple[Length, Length]


class Spans(NamedTuple):
    """Kaggle's (n, 2) `start, length` pairs, which count pixels from 1."""

    pairs: Ints
    by_row: bool


class Patch(NamedTuple):
    """Run lengths that go row by row through a rectangle of the image, starting with background."""

    left: int
    top: int
    width: int
    runs: Ints


class Joined(NamedTuple):
    """The union of several shapes."""

    parts: Sequence["Shape"]


Shape = Rle | Spans | Patch | Joined | Polygons


def ellipse(cx: float, cy: float, rx: float, ry: float, radians: float = 0) -> list[float]:
    """As a polygon, fine enough to differ from the curve by a thousandth of its radius."""
    angle = np.arange(72) * (math.pi / 36)
    with np.errstate(all="ignore"):  # an infinite number is refused with its row
        points = (rx * np.cos(angle) + 1j * ry * np.sin(angle)) * np.exp(1j * radians) + complex(cx, cy)
        return list(points.view(np.float64).round(9).tolist())


def needs_size(shape: Shape | None) -> bool:
    return shape is not None and not isinstance(shape, Rle)


def masks_of(side: Side, size: Floats) -> Masks:
    """`size` is the width and height of each of the side's images."""
    if side.shapes is None and len(side.rows):
        raise InputError(
            f"{side.path}: {side.format} holds no masks. Evaluate boxes, or give files with masks."
        )
    shapes, images = side.shapes or [], side.rows.image.tolist()
    image_size = [(0, 0) if math.isnan(w + h) else (round(h), round(w)) for w, h in size.tolist()]
    sizes = [
        s.size if isinstance(s, Rle) else image_size[image] for s, image in zip(shapes, images, strict=True)
    ]
    counts = [s.counts if isinstance(s, Rle) and isinstance(s.counts, str) else "" for s in shapes]
    characters = sum(map(len, counts))
    try:
        for row in tracked(
            [row for row, compressed in enumerate(counts) if not compressed], "Encoding masks"
        ):
            counts[row] = _encode(shapes[row], sizes[row], side.relative)
            if (characters := characters + len(counts[row])) > limits.MASK_CHARACTERS:
                break
    except MaskError as error:
        raise InputError(f"{side.place(row)}: {error}. Fix or remove the row.") from None
    enforce_mask_limit(characters, side.path)
    return Masks.from_compressed(counts, packed("q", chain.from_iterable(sizes), 2 * len(sizes)), side.place)


def enforce_mask_limit(characters: int, path: object) -> None:
    limits.enforce(characters, limits.MASK_CHARACTERS, "or more characters of compressed masks", str(path))


def _encode(shape: Shape | None, size: Size, relative: bool) -> str:
    match shape:
        case None:
            raise MaskError("it has no mask, so only boxes can be evaluated")
        case Rle():
            return rle.encode_runs([] if isinstance(shape.counts, str) else shape.counts, size)
        case Spans(pairs, by_row):
            return rle.encode_spans(pairs - np.array([1, 0]), size, (0, 0, size[1]) if by_row else None)
        case Patch(left, top, width, runs):
            return rle.encode_spans(
                np.column_stack([np.cumsum(runs)[:-1:2], runs[1::2]]), size, (left, top, width)
            )
        case Joined(parts):
            return rle.union([_encode(part, size, relative) for part in parts], size)
    if relative:
        shape = [[value * size[1 - k % 2] for k, value in enumerate(polygon)] for polygon in shape]
    return rle.encode_polygons(shape, size)
