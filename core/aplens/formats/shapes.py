"""Masks as files write them, and their way into `Masks`."""

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from aplens import limits, masks
from aplens.arrays import Floats, Ints
from aplens.errors import InputError
from aplens.formats.side import Side
from aplens.masks import MaskError, Masks, Size
from aplens.progress import tracked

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
    if side.shapes is None and len(side.image):
        raise InputError(
            f"{side.path}: {side.format} holds no masks. Evaluate boxes, or give files with masks."
        )
    counts: list[str] = []
    sizes: list[Size] = []
    image_size = [(0, 0) if math.isnan(w + h) else (round(h), round(w)) for w, h in size.tolist()]
    homes = side.image.tolist()
    try:
        for shape, home in zip(tracked(side.shapes or [], "Encoding masks"), homes, strict=True):
            own_size = shape.size if isinstance(shape, Rle) else image_size[home]
            counts.append(_encode(shape, own_size, side.relative))
            sizes.append(own_size)
    except MaskError as error:
        raise InputError(f"{side.place(len(counts))}: {error}. Fix or remove the row.") from None
    return Masks.checked(counts, sizes, side.place)


def _encode(shape: Shape | None, size: Size, relative: bool) -> str:
    if isinstance(shape, Rle):
        return shape.counts if isinstance(shape.counts, str) else masks.encode_runs(shape.counts, size)
    if isinstance(shape, Spans):
        return masks.encode_spans(shape.pairs, size, shape.by_row)
    if shape is None:
        raise MaskError("it has no mask, so only boxes can be evaluated")
    if relative:
        shape = [(np.reshape(polygon, (-1, 2)) * size[::-1]).ravel().tolist() for polygon in shape]
    return masks.encode_polygons(shape, size)
