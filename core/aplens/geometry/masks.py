"""Instance masks, run-length encoded from start to end.

pycocotools rasterises, encodes and intersects them. Its C code trusts its input, so everything is
validated here first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_mask

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, offsets
from aplens._util.columns import Columns
from aplens._util.compiled import compiled
from aplens._util.errors import InputError

Size = tuple[int, int]  # height, width: the order that COCO writes


class MaskError(ValueError):
    """A mask that cannot be used. Whoever catches it knows the file and the row."""


@dataclass(frozen=True, eq=False)
class Masks(Columns):
    counts: NDArray[np.object_]  # COCO's compressed run lengths, a string for each mask
    size: Ints  # (n, 2) height and width
    area: Floats
    box: Floats  # (n, 4) the tight x, y, w, h

    @classmethod
    def checked(cls, counts: Sequence[str], sizes: ArrayLike, place: Callable[[int], str]) -> "Masks":
        """Validate and measure compressed masks. `place` names a row in an error."""
        size = np.array(sizes, np.int64).reshape(-1, 2)
        text = np.frombuffer("".join(counts).encode("ascii", "replace").replace(b"\0", b" "), np.uint8)
        start = offsets(np.fromiter(map(len, counts), np.int64, len(counts)))
        has_empty_run = np.zeros(len(size), bool)
        area, box, corrupt = _measure(text, start, size, has_empty_run)
        if corrupt < 0 and not all(map(str.isascii, counts)):
            corrupt = next(row for row, string in enumerate(counts) if not string.isascii())
        if corrupt >= 0:
            height, width = size[corrupt]
            raise InputError(
                f"{place(corrupt)}: the run lengths are corrupt, since they do not add up to a mask of "
                f"{width}x{height} pixels. Encode the mask again."
            )
        strings = np.array(counts, object)
        masks = cls(strings, size, area, box)
        for row in np.flatnonzero(has_empty_run).tolist():
            strings[row] = encode_runs(masks.runs(row).tolist(), tuple(size[row].tolist()))
        return masks

    def __getitem__(self, rows: Ints) -> "Masks":
        return Masks(self.counts[rows], self.size[rows], self.area[rows], self.box[rows])

    def rles(self, rows: Ints) -> list[Any]:
        """These rows as pycocotools takes them."""
        columns = zip(*self.size[rows].T.tolist(), self.counts[rows], strict=True)
        return [{"size": (height, width), "counts": counts} for height, width, counts in columns]

    def runs(self, row: int) -> Ints:
        """One mask's run lengths, down each column and then across, starting with background."""
        text = np.frombuffer(self.counts[row].encode(), np.uint8)
        runs = np.empty(len(text), np.int64)
        return runs[: _unpack(text, runs)]


@compiled
def _unpack(text: NDArray[np.uint8], runs: Ints) -> int:
    """Decode COCO's string into `runs`, and return how many there are, or -1 if it is malformed.

    A character holds five bits of a signed number and a "more follows" bit. From the fourth run on,
    the number is the difference from the run two places back.
    """
    count, value, shift = 0, 0, 0
    for character in text:
        bits = np.int64(character) - 48
        if bits < 0 or bits > 63 or shift > 30:
            return -1
        value |= int(bits & 31) << shift
        shift += 5
        if not bits & 32:
            if bits & 16:
                value -= 1 << shift
            if count > 2:
                value += runs[count - 2]
            if value < 0:
                return -1
            runs[count] = value
            count, value, shift = count + 1, 0, 0
    return -1 if shift else count


@compiled
def _measure(
    text: NDArray[np.uint8], start: Ints, size: Ints, has_empty_run: Flags
) -> tuple[Floats, Floats, int]:
    """Each mask's area and tight box, and the first corrupt row, or -1."""
    area, box = np.zeros(len(size)), np.zeros((len(size), 4))
    longest = 0
    for row in range(len(size)):
        longest = max(longest, start[row + 1] - start[row])
    runs = np.empty(longest, np.int64)
    for row in range(len(size)):
        height, width = size[row, 0], size[row, 1]
        count = _unpack(text[start[row] : start[row + 1]], runs)
        if count < 0 or min(height, width) < 1 or float(height) * width > limits.MASK_PIXELS:
            return area, box, row
        x, y, filled = 0, 0, 0
        left, top, right, bottom = width, height, 0, 0
        for index in range(count):
            run = runs[index]
            has_empty_run[row] |= index > 0 and run == 0
            if index % 2 and run:
                filled += run
                left, right = min(left, x), x + 1
                if y + run <= height:
                    top, bottom = min(top, y), max(bottom, y + run)
                else:
                    top, bottom, right = 0, height, x + 1 + (y + run - 1) // height
            y += run
            if y >= 2 * height:
                x, y = x + y // height, y % height
            elif y >= height:
                x, y = x + 1, y - height
        if x != width or y != 0:
            return area, box, row
        if filled:
            area[row] = filled
            box[row, 0], box[row, 1], box[row, 2], box[row, 3] = left, top, right - left, bottom - top
    return area, box, -1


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
    reach = min(4 * max(size) + 1000, 10**6)  # rasterising takes memory for every pixel of the outline
    for polygon in polygons:
        if len(polygon) < 6 or len(polygon) % 2:
            raise MaskError(f"a polygon needs three or more x, y points, and this has {len(polygon)} numbers")
        if not -reach <= min(polygon) <= max(polygon) <= reach:
            raise MaskError(f"a polygon reaches far outside its {size[1]}x{size[0]} image")
    rasterise: Any = coco_mask.frPyObjects
    parts = rasterise(list(polygons), *size)
    return _text(parts[0] if len(parts) == 1 else coco_mask.merge(parts))


def encode_runs(runs: Sequence[int], size: Size) -> str:
    """Uncompressed run lengths, down each column and then across, starting with background."""
    _check_size(size)
    if min(runs, default=0) < 0 or sum(runs) != size[0] * size[1]:
        raise MaskError(f"the run lengths do not add up to a mask of {size[1]}x{size[0]} pixels")
    if 0 in runs[1:]:  # pycocotools stops intersecting where both masks have an empty run
        edges, repeats = np.unique(np.cumsum(runs), return_counts=True)
        flips = edges[(repeats % 2 == 1) & (edges < edges[-1])]
        runs = np.diff(flips, prepend=0, append=edges[-1]).tolist()
    compress: Any = coco_mask.frPyObjects
    return _text(compress({"size": list(size), "counts": runs}, *size))


def encode_spans(spans: Ints, size: Size, by_row: bool) -> str:
    """Kaggle's (n, 2) `start, length` pairs, which count pixels from 1."""
    _check_size(size)
    spans = spans[np.argsort(spans[:, 0])]
    edges = np.stack([spans[:, 0] - 1, spans[:, 0] - 1 + spans[:, 1]], axis=1).ravel()
    runs = np.diff(edges, prepend=0, append=size[0] * size[1])
    if (runs < 0).any():
        raise MaskError(f"the runs overlap, or do not fit an image of {size[1]}x{size[0]} pixels")
    if not by_row:
        return encode_runs(runs.tolist(), size)
    return encode_array(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size))


def encode_array(mask: NDArray[Any]) -> str:
    """An (H, W) array of any dtype and memory order. A pixel over 0.5 is part of the mask."""
    _check_size((mask.shape[0], mask.shape[1]))
    return _text(coco_mask.encode(np.asfortranarray(mask > 0.5).view(np.uint8)))


def as_array(values: Any) -> NDArray[Any]:
    """A NumPy array from an array, a list, or a tensor that may still track gradients."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:  # NumPy has no bfloat16
            values = values.float()
        return np.asarray(values.numpy())
    return np.asarray(values)


def encode_arrays(stack: Any, name: str) -> Masks:
    """(N, H, W) or (N, 1, H, W) binary masks or probabilities, or a list of (H, W) ones."""
    planes = [as_array(plane) for plane in stack]
    planes = [plane[0] if plane.ndim == 3 and len(plane) == 1 else plane for plane in planes]
    counts = []
    for row, plane in enumerate(planes):
        if plane.ndim != 2 or plane.dtype.kind not in "biuf":
            raise InputError(f"{name}: masks must be numbers with the shape (N, H, W). Stack them that way.")
        if plane.dtype.kind == "f" and np.isnan(plane).any():
            raise InputError(f"{name}, mask {row}: it holds NaN.")
        try:
            counts.append(encode_array(plane))
        except MaskError as error:
            raise InputError(f"{name}, mask {row}: {error}.") from None
    return Masks.checked(counts, [plane.shape for plane in planes], lambda row: f"{name}, mask {row}")


def concatenate(parts: Sequence[Masks]) -> Masks:
    parts = [Masks.checked([], [], str), *parts]
    return Masks(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def require_one_size(image: Ints, size: Ints, name_of: Callable[[int], str]) -> None:
    """pycocotools answers -1 for masks of different sizes, which would read as a silent miss."""
    _, first, group = np.unique(image, return_index=True, return_inverse=True)
    expected = size[first[group]]
    for row in np.flatnonzero((size != expected).any(axis=1))[:1]:
        raise InputError(
            f"{name_of(image[row])}: its masks have different sizes, {expected[row, 1]}x{expected[row, 0]} "
            f"and {size[row, 1]}x{size[row, 0]}. Resize the predicted masks to the original image."
        )
