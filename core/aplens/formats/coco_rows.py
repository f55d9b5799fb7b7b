"""The fields that COCO's results and annotations share, gathered into columns."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from aplens._util import limits
from aplens._util.arrays import packed
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Instances, Key, as_key
from aplens.data.account import Omissions
from aplens.formats.format import Request
from aplens.formats.shapes import Polygons, Rle, Shape, enforce_mask_limit
from aplens.formats.side import BOXES, KEYPOINTS, MASKS, ClassRef, ImageRef, Numbering, Side
from aplens.geometry import Boxes

Id = int | float | str

_COLUMN_TYPES = (np.int32, np.int32, np.float64, np.float64)  # image, class, box, score
_NO_BOX = (math.nan,) * 4
_LONGEST_NOTHING = len("[ [] ]")  # also null


class Row(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    score: float | None = None
    segmentation: msgspec.Raw = msgspec.Raw()
    keypoints: msgspec.Raw = msgspec.Raw()
    file_name: str | None = None


_segmentation = msgspec.json.Decoder(Rle | list[list[float] | float] | None, strict=False)


def _image_key(written: Any) -> Any:
    return (as_key(written[0]), written[1]) if isinstance(written, tuple) else (as_key(written), None)


class RowColumns:
    def __init__(self, path: Node, noun: str, request: Request, by_file_name: bool = False) -> None:
        """`by_file_name`: rows with one image id and two file names are on two images."""
        self.images, self.classes = Numbering(_image_key), Numbering()
        self.omissions = Omissions()
        self._path, self._noun, self._request, self._by_file_name = path, noun, request, by_file_name
        self._shapes: dict[int, Shape | None] = {}
        self._geometries: set[str] = set()
        self._count = self._mask_characters = 0
        # Buffers grow in place, where joining pieces at the end would need the memory twice.
        self._buffers = [bytearray() for _ in _COLUMN_TYPES]

    @property
    def image_keys(self) -> list[tuple[Key, str | None]]:
        """Each image's id and file name, as the rows have them."""
        keys: Any = self.images.seen
        return list(keys)

    def extend(self, pieces: Iterable[Sequence[Row]]) -> None:
        images, classes = self.images, self.classes
        for rows in filter(None, pieces):
            if self._by_file_name and rows[0].file_name:
                image = packed("i", [images[row.image_id, row.file_name] for row in rows], len(rows))
            else:
                image = packed("i", [images[row.image_id] for row in rows], len(rows))
            boxes = [row.bbox or () for row in rows]
            self._note_geometries(rows[:: len(rows) // 8 + 1])
            if self._request.masks or set(map(len, boxes)) != {4}:
                self._add_shapes(rows, boxes)
                boxes = [box or _NO_BOX for box in boxes]
            box = packed("d", chain.from_iterable(boxes), 4 * len(rows))
            score = packed("d", [math.nan if row.score is None else row.score for row in rows], len(rows))
            label = packed("i", [classes[row.category_id] for row in rows], len(rows))
            for buffer, column in zip(self._buffers, (image, label, box, score), strict=True):
                buffer += column.data
            self._count += len(rows)
            limits.enforce(self._count, limits.ROWS, "or more rows", str(self._path))

    def _note_geometries(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if row.bbox:
                self._geometries.add(BOXES)
            if len(row.segmentation) > _LONGEST_NOTHING:
                self._geometries.add(MASKS)
            if len(row.keypoints) > _LONGEST_NOTHING:
                self._geometries.add(KEYPOINTS)

    def _add_shapes(self, rows: Sequence[Row], boxes: list[tuple[float, ...]]) -> None:
        """All of them for masks; for boxes, those that stand in for a missing box."""
        for index, (row, box) in enumerate(zip(rows, boxes, strict=True), self._count):
            if box and len(box) != 4:
                raise InputError(
                    f"{self._place(index)}: bbox has {len(box)} numbers. It must be [x, y, width, height]."
                )
            if self._request.masks or not box:
                self._shapes[index] = self._shape(row.segmentation, index)
                self._mask_characters += len(row.segmentation)
        enforce_mask_limit(self._mask_characters, self._path)

    def _shape(self, written: msgspec.Raw, index: int) -> Shape | None:
        try:
            shape = _segmentation.decode(written) if len(written) else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{self._place(index)}: segmentation is neither polygons nor RLE. {error}."
            ) from None
        if isinstance(shape, Rle) or not shape:
            return shape or None
        if all(isinstance(part, float) for part in shape):
            shape = [shape]
        if not all(isinstance(part, list) for part in shape):
            raise InputError(
                f"{self._place(index)}: segmentation mixes numbers and polygons. Export it again."
            )
        parts: Polygons = [part for part in shape if part]
        with_area = [part for part in parts if len(part) not in (2, 4)] or parts
        if len(with_area) < len(parts):
            example = f"{self._noun} {index + 1}"
            self.omissions.add(
                "polygon part",
                "one or two points enclose nothing",
                [example],
                count=len(parts) - len(with_area),
            )
        return with_area or None

    def _place(self, row: int) -> str:
        return f"{self._path}, {self._noun} {row + 1}"

    def side(
        self, name: str, images: list[ImageRef], classes: list[ClassRef], columns: dict[str, Any], **more: Any
    ) -> Side:
        """`columns` are further ones of `Instances`, and `more` further fields of `Side`."""
        image, label, box, score = map(np.frombuffer, self._buffers, _COLUMN_TYPES)
        missing = np.isnan(score)
        unscored = (
            missing.all() and len(score) > 0 if self._request.results else missing.any() or not len(score)
        )
        return Side(
            name,
            self._path,
            self._place,
            images,
            classes,
            Instances.of(Boxes(box.reshape(-1, 4)), image=image, label=label, score=score, **columns),
            scored=not unscored,
            geometries=frozenset(self._geometries),
            shapes=list(map(self._shapes.get, range(self._count))) if any(self._shapes.values()) else None,
            left_out=self.omissions.entries(),
            **more,
        )
