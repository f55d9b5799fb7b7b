"""COCO's compressed run lengths: read into flat runs, written from them, and made from other shapes.

Runs go down each column and then across, and start with background. pycocotools rasterises polygons and
arrays. Its C code trusts its input, so everything is validated here first.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from aplens._util import limits
from aplens._util.arrays import Ints, offsets, ranges, read_only
from aplens._util.compiled import compiled

Size = tuple[int, int]  # height, width: the order that COCO writes
Runs: TypeAlias = NDArray[np.int32]

_BATCH = 5000  # strings that are joined at a time, so that their text is not held three times over


class MaskError(ValueError):
    """A mask that cannot be used. Whoever catches it knows the file and the row."""


def decompress(strings: Sequence[str]) -> tuple[Runs, Ints]:
    """All runs end to end, and (n, 2) where each mask's begin and end. A malformed string gets no runs."""
    runs, start = np.empty(sum(map(len, strings)), np.int32), np.zeros(len(strings) + 1, np.int64)
    for first in range(0, len(strings), _BATCH):
        batch = strings[first : first + _BATCH]
        if not (text := "".join(batch)).isascii():
            text = "".join(batch := [string if string.isascii() else "" for string in batch])
        text_start = offsets(np.fromiter(map(len, batch), np.int64, len(batch)))
        _decompress(np.frombuffer(text.encode(), np.uint8), text_start, runs, start[first:])
    return runs[: start[-1]], np.column_stack([start[:-1], start[1:]])


@compiled
def _decompress(text: NDArray[np.uint8], text_start: Ints, runs: Runs, start: Ints) -> None:
    """A character holds five bits of a signed number and a "more follows" bit. From the fourth run on,
    the number is the difference from the run two places back.
    """
    end = start[0]
    for row in range(len(text_start) - 1):
        read, two_back, one_back, value, shift, pixels, is_sound = 0, 0, 0, 0, 0, 0, True
        for character in text[text_start[row] : text_start[row + 1]]:
            bits = int(np.int64(character)) - 48
            is_sound &= (bits >= 0) & (bits < 64) & (shift <= 30)
            value |= (bits & 31) << (shift & 63)
            shift += 5
            if bits & 32:
                continue
            value -= (bits & 16) << ((shift - 4) & 63)
            value += two_back if read > 2 else 0
            pixels += value
            is_sound &= (value >= 0) & (pixels <= limits.MASK_PIXELS)
            # An empty run joins its neighbours: pycocotools stops intersecting where it meets two.
            if read and (end - start[row]) % 2 != read % 2:
                runs[end - 1] += value
            elif value or not read:
                runs[end] = value
                end += 1
            read, two_back, one_back, value, shift = read + 1, one_back, value, 0, 0
        end = start[row + 1] = end if is_sound and not shift else start[row]


def compress(runs: Runs, span: Ints) -> list[str]:
    """The reverse of `decompress`."""
    strings = []
    for first in range(0, len(span), _BATCH):
        batch = span[first : first + _BATCH]
        characters, start = _compress(runs, batch, 7 * int(np.diff(batch).sum()))  # 7 hold any run
        text = characters.tobytes().decode()
        strings += [text[begin:end] for begin, end in pairwise(start.tolist())]
    return strings


@compiled
def _compress(runs: Runs, span: Ints, room: int) -> tuple[NDArray[np.uint8], Ints]:
    text, text_start, end = np.empty(room, np.uint8), np.zeros(len(span) + 1, np.int64), 0
    for row in range(len(span)):
        for k in range(span[row, 0], span[row, 1]):
            value = np.int64(runs[k]) - (runs[k - 2] if k - span[row, 0] > 2 else 0)
            more = True
            while more:
                bits, value = value & 31, value >> 5
                more = value != (-1 if bits & 16 else 0)
                text[end] = 48 + bits + 32 * more
                end += 1
        text_start[row + 1] = end
    return text[:end], text_start


def _check_size(size: Size) -> None:
    height, width = size
    if min(size) < 1 or height * width > limits.MASK_PIXELS:
        raise MaskError(
            f"a mask of {width}x{height} is outside the limits of 1 to {limits.MASK_PIXELS:,} pixels"
        )


def _text(rle: Any) -> str:
    return str(rle["counts"], "ascii")


def encode_polygons(polygons: Sequence[Sequence[float]], size: Size) -> str:
    """Flat x, y lists in pixels, as one mask."""
    _check_size(size)
    reach = min(4 * max(size) + 1000, 10**6)
    for polygon in polygons:
        if len(polygon) < 6 or len(polygon) % 2:
            raise MaskError(f"a polygon needs three or more x, y points, and this has {len(polygon)} numbers")
        if not -reach <= min(polygon) <= max(polygon) <= reach or math.isnan(sum(polygon)):
            raise MaskError(f"a polygon reaches far outside its {size[1]}x{size[0]} image")
        # No side is longer than twice the reach, which settles it for all but the longest polygons.
        if len(polygon) * reach > limits.OUTLINE_PIXELS and _outline_length(polygon) > limits.OUTLINE_PIXELS:
            raise MaskError(
                f"a polygon's outline is longer than the limit of {limits.OUTLINE_PIXELS:,} pixels"
            )
    rasterise: Any = coco_mask.frPyObjects
    # pycocotools' own merge would take memory for every pixel of the image.
    return union([_text(part) for part in rasterise(list(polygons), *size)], size)


def _outline_length(polygon: Sequence[float]) -> float:
    points = np.reshape(polygon, (-1, 2))
    return float(np.abs(points - np.roll(points, 1, axis=0)).max(axis=1).sum())


def encode_runs(runs: Sequence[int], size: Size) -> str:
    """Uncompressed run lengths, down each column and then across, starting with background."""
    _check_size(size)
    if min(runs, default=0) < 0 or sum(runs) != size[0] * size[1]:
        raise MaskError(f"the run lengths do not add up to a mask of {size[1]}x{size[0]} pixels")
    return compress(read_only(np.array(runs, np.int32)), read_only(np.array([[0, len(runs)]])))[0]


def encode_spans(spans: Ints, size: Size, rows: tuple[int, int, int] | None = None) -> str:
    """(n, 2) `start, length` pairs that count pixels from 0, down each column and then across.

    With `rows`, the left, top and width of a rectangle, they count along its rows instead.
    """
    _check_size(size)
    height, width = size
    spans = spans[np.argsort(spans[:, 0])]
    edges = np.stack([spans[:, 0], spans.sum(axis=1)], axis=1).ravel()
    if (np.diff(edges, prepend=0, append=height * width) < 0).any():
        raise MaskError(f"the runs overlap, or do not fit an image of {width}x{height} pixels")
    if rows:
        if (filled := spans[:, 1].sum()) > limits.ROW_ORDER_PIXELS:
            raise MaskError(
                f"{filled:,} pixels is over the limit of {limits.ROW_ORDER_PIXELS:,} for a mask "
                "that is written row by row; if its runs go down the columns, set `run_order=` to column"
            )
        y, x = np.divmod(ranges(spans[:, 0], spans[:, 1]), max(rows[2], 1))
        pixels = ((x + rows[0]) * height + y + rows[1])[(x < width - rows[0]) & (y < height - rows[1])]
        pixels.sort()
        first, last = np.diff(pixels, prepend=-2) > 1, np.diff(pixels, append=2**62) > 1
        edges = np.stack([pixels[first], pixels[last] + 1], axis=1).ravel()
    return encode_runs(
        np.diff(edges[edges < height * width], prepend=0, append=height * width).tolist(), size
    )


def union(strings: Sequence[str], size: Size) -> str:
    """The pixels that are in any of these masks."""
    if len(strings) == 1:
        return strings[0]
    runs, span = decompress(strings)
    edges = [np.cumsum(runs[begin:end]) for begin, end in span.tolist()]
    begins, ends = (
        np.sort(np.concatenate([own[side : len(own) // 2 * 2 : 2] for own in edges])) for side in (0, 1)
    )
    apart = np.flatnonzero(begins[1:] > ends[:-1])
    begins, ends = np.append(begins[:1], begins[apart + 1]), np.append(ends[apart], ends[-1:])
    return encode_spans(np.column_stack([begins, ends - begins]), size)


def encode_array(mask: NDArray[Any]) -> str:
    """An (H, W) array of any dtype and memory order. A pixel over 0.5 is part of the mask."""
    _check_size((mask.shape[0], mask.shape[1]))
    return _text(coco_mask.encode(np.asfortranarray(mask > 0.5).view(np.uint8)))
