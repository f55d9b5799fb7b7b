"""Masks as files write them, and their way into `Masks`."""

import math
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


class Rle(msgspec.Struct, gc=False):
    counts: str | list[int]
    size: tuple[Length, Length]


class Spans(NamedTuple):
    pairs: Ints
    by_row: bool


Polygons = list[list[float]]
Shape = Rle | Spans | Polygons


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
    try:
        for row in tracked(
            [row for row, compressed in enumerate(counts) if not compressed], "Encoding masks"
        ):
            counts[row] = _encode(shapes[row], sizes[row], side.relative)
    except MaskError as error:
        raise InputError(f"{side.place(row)}: {error}. Fix or remove the row.") from None
    return Masks.from_compressed(counts, packed("q", chain.from_iterable(sizes), 2 * len(sizes)), side.place)


def _encode(shape: Shape | None, size: Size, relative: bool) -> str:
    if isinstance(shape, Rle):
        return rle.encode_runs([] if isinstance(shape.counts, str) else shape.counts, size)
    if isinstance(shape, Spans):
        return rle.encode_spans(shape.pairs, size, shape.by_row)
    if shape is None:
        raise MaskError("it has no mask, so only boxes can be evaluated")
    if relative:
        shape = [(np.reshape(polygon, (-1, 2)) * size[::-1]).ravel().tolist() for polygon in shape]
    return rle.encode_polygons(shape, size)
