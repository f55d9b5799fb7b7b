"""Instance masks. They stay run-length encoded from start to end, so no picture is ever held as pixels."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from aplens._util.arrays import Flags, Floats, Ints, as_array, offsets
from aplens._util.compiled import compiled
from aplens._util.errors import InputError
from aplens.geometry import rle
from aplens.geometry.base import FixedRule, Geometry, Outline, Overlaps, Pairs, PairSearch
from aplens.geometry.box_index import BoxIndex
from aplens.geometry.boxes import box_polygon

_MOST_RUNS_TO_DRAW = 20_000


@dataclass(frozen=True, eq=False)
class Masks(Geometry):
    runs: rle.Runs  # of all masks, end to end; a selection of rows shares them
    span: Ints  # (n, 2) the offsets at which each mask's runs begin and end
    size: Ints  # (n, 2) height and width
    pixels: Floats  # how many each mask has
    tight_box: Floats

    noun: ClassVar = "mask"
    key: ClassVar = "masks"
    iou_type: ClassVar = "segm"
    fixed_rules: ClassVar[Mapping[str, FixedRule]] = {
        "pixels": FixedRule(
            "continuous", "The +1 pixel convention means nothing for masks, so it is not applied."
        )
    }
    misreadings: ClassVar = "Masks that were encoded row by row, or inverted, look the same."

    @classmethod
    def from_compressed(cls, strings: Sequence[str], sizes: ArrayLike, place: Callable[[int], str]) -> Self:
        """From COCO's strings, with each mask's height and width. `place` names a row in an error."""
        size = np.array(sizes, np.int64).reshape(-1, 2)
        runs, span = rle.decompress(strings)
        pixels, bounds, corrupt = _measure(runs, span, size)
        if corrupt >= 0:
            height, width = size[corrupt]
            raise InputError(
                f"{place(corrupt)}: the run lengths are corrupt, since they do not add up to a mask of "
                f"{width}x{height} pixels. Encode the mask again."
            )
        return cls(bounds, runs, span, size, pixels, bounds)

    @classmethod
    def from_arrays(cls, stack: Any, name: str) -> Self:
        """From (N, H, W) or (N, 1, H, W) binary masks or probabilities, or a list of (H, W) ones."""
        try:
            planes = [as_array(plane) for plane in stack]
        except (TypeError, ValueError):
            planes = [np.zeros(0)]  # refused below
        planes = [plane[0] if plane.ndim == 3 and len(plane) == 1 else plane for plane in planes]
        strings = []
        for row, plane in enumerate(planes):
            if plane.ndim != 2 or plane.dtype.kind not in "biuf":
                raise InputError(
                    f"{name}: masks must be numbers with the shape (N, H, W). Stack them that way."
                )
            if plane.dtype.kind == "f" and np.isnan(plane).any():
                raise InputError(f"{name}, mask {row}: it holds NaN.")
            try:
                strings.append(rle.encode_array(plane))
            except rle.MaskError as error:
                raise InputError(f"{name}, mask {row}: {error}.") from None
        return cls.from_compressed(
            strings, [plane.shape for plane in planes], lambda row: f"{name}, mask {row}"
        )

    @property
    def area(self) -> Floats:
        return self.pixels

    @property
    def bounds(self) -> Floats:
        return self.tight_box

    @property
    def image_size(self) -> Floats:
        return self.size[:, ::-1].astype(np.float64)

    def contradicts(self, area: Floats) -> Flags:
        return np.asarray(np.abs(area - self.area) > 0.3 * self.area + 20)

    def scaled(self, factor: Floats) -> Self:
        if (factor != 1).any():
            raise InputError(
                "The masks are drawn for images of different sizes, so they cannot be compared. "
                "Give files for one size, or score their boxes."
            )
        return self

    def take(self, rows: Ints) -> Self:
        return type(self)(
            self.box[rows],
            self.runs,
            self.span[rows],
            self.size[rows],
            self.pixels[rows],
            self.tight_box[rows],
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        parts = parts or [cls.from_compressed([], [], str)]
        columns: dict[str, Any] = {
            name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])
        }
        shifts = offsets(np.array([len(part.runs) for part in parts]))[:-1]
        columns["span"] += np.repeat(shifts, list(map(len, parts)))[:, None]
        return cls(**columns)

    def candidate_pairs(self, objects: Self, search: PairSearch) -> Pairs:
        """Those whose bounds meet, and whose areas leave them a chance."""
        index = BoxIndex(objects.bounds, search.objects, search.images, search.regions)
        detection, object_row = index.pairs(self.bounds, search.detections, 0.0)
        own, other = self.area[detection], objects.area[object_row]
        possible = search.regions[object_row] | (
            np.minimum(own, other) / np.maximum(own, other) >= search.floor
        )
        return Pairs(detection[possible], object_row[possible])

    def similarity(self, objects: Self, pairs: Pairs, search: PairSearch) -> Overlaps:
        shared = _intersections(*pairs, self.runs, self.span, objects.runs, objects.span)
        own, other = self.area[pairs.detection], objects.area[pairs.object]
        return Overlaps(*pairs, shared / (own + other - shared), shared / own * search.regions[pairs.object])

    def outline(self, row: int) -> Outline:
        """Filled with a strip for each run, or three where the run goes on into later columns."""
        height, edges = self.size[row, 0], np.cumsum(self._runs_of(row)[:_MOST_RUNS_TO_DRAW])
        (left, top), (right, bottom) = np.divmod(edges[:-1:2], height), np.divmod(edges[1::2], height)
        wraps, ones = left < right, np.ones(len(left))
        strips = np.hstack(
            [
                [left, top, ones, np.where(wraps, height, bottom) - top],
                [left + 1, 0 * ones, right - left - 1, height * wraps],
                [right, 0 * ones, ones, bottom * wraps],
            ]
        ).T
        return Outline(
            [box_polygon(self.bounds[row])], list(box_polygon(strips[strips[:, 2:].min(axis=1) > 0]))
        )

    def identity(self, row: int) -> Hashable:
        return self._runs_of(row).tobytes()

    def to_coco(self) -> dict[str, list[Any]]:
        masks = zip(self.size.tolist(), rle.compress(self.runs, self.span), strict=True)
        return super().to_coco() | {"segmentation": [{"size": size, "counts": text} for size, text in masks]}

    def _runs_of(self, row: int) -> rle.Runs:
        return self.runs[slice(*self.span[row])]


@compiled
def _measure(runs: rle.Runs, span: Ints, size: Ints) -> tuple[Floats, Floats, int]:
    """Each mask's area and bounds, and the first row whose runs do not fill its image, or -1."""
    area, bounds = np.zeros(len(size)), np.zeros((len(size), 4))
    for row in range(len(size)):
        height, width = size[row, 0], size[row, 1]
        if min(height, width) < 1:
            return area, bounds, row
        x, y, filled = 0, 0, 0
        left, top, right, bottom = width, height, 0, 0
        for index, run in enumerate(runs[span[row, 0] : span[row, 1]]):
            if index % 2:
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
            return area, bounds, row
        if filled:
            area[row] = filled
            bounds[row, 0], bounds[row, 1], bounds[row, 2], bounds[row, 3] = (
                left,
                top,
                right - left,
                bottom - top,
            )
    return area, bounds, -1


@compiled
def _intersections(
    detection: Ints, object_row: Ints, runs: rle.Runs, span: Ints, object_runs: rle.Runs, object_span: Ints
) -> Floats:
    """The pixels that each pair shares, by walking both masks' filled runs side by side."""
    shared = np.empty(len(detection))
    for pair in range(len(detection)):
        own = runs[span[detection[pair], 0] : span[detection[pair], 1]]
        other = object_runs[object_span[object_row[pair], 0] : object_span[object_row[pair], 1]]
        total, next_run, begin, end, other_end = 0, 1, 0, 0, 0
        for k in range(1, len(other), 2):
            other_begin = other_end + other[k - 1]
            other_end = other_begin + other[k]
            while True:
                total += max(min(end, other_end) - max(begin, other_begin), 0)
                if end >= other_end or next_run >= len(own):
                    break
                begin = end + own[next_run - 1]
                end, next_run = begin + own[next_run], next_run + 2
        shared[pair] = total
    return shared
