"""COCO JSON: a dataset, or a list of results."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np

from aplens._util import limits, progress
from aplens._util.arrays import packed
from aplens._util.errors import InputError
from aplens._util.files import Node, open_binary, read_text, size_of
from aplens.data import NO_ID, Instances, as_key
from aplens.formats.shapes import Polygons, Rle, Shape
from aplens.formats.side import ClassRef, ImageRef, Numbering, Request, Side
from aplens.geometry import Boxes

Decoded = TypeVar("Decoded")
Id = int | float | str

DATASET, LIST = "COCO dataset", "COCO results"
_COLUMN_TYPES = (np.int32, np.int32, np.float64, np.float64)  # image, class, box, score
_NO_BOX = (math.nan,) * 4
_PIECE = 2**17
_BETWEEN_ROWS = re.compile(rb"\}\s*,\s*\{")


class _Row(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    score: float | None = None
    segmentation: msgspec.Raw = msgspec.Raw()
    file_name: str | None = None


class _Annotation(_Row, gc=False):
    id: Id | None = None
    area: float | None = None
    iscrowd: bool | float | None = None
    difficult: bool | float | None = None


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | int | None = None
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None


class _Dataset(msgspec.Struct):
    annotations: list[_Annotation]
    images: list[_Image] = []
    categories: list[_Category] = []


_segmentation = msgspec.json.Decoder(Rle | list[list[float] | float] | None, strict=False)


def read_coco(path: Node, request: Request) -> Side:
    if not read_text(path, _PIECE).lstrip().startswith("["):
        return _dataset(path, _decode(read_text(path), _Dataset, path), request)
    try:
        columns = _Columns(path, "row", request).filled(_pieces(path))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # Only the whole text can tell a cut in the wrong place from a fault, and place a fault.
        columns = _Columns(path, "row", request).filled([_decode(read_text(path), list[_Row], path)])
    if not request.results:
        raise InputError(
            f"{path}: this is a list of results, not ground truth. Give the ground truth first, and then "
            "the results."
        )
    images = [ImageRef(key, columns.file_names.get(code)) for key, code in columns.images.seen.items()]
    classes = [ClassRef.written(key) for key in columns.classes.seen]
    return columns.side(LIST, images, classes, {})


def _pieces(path: Node) -> Iterator[list[_Row]]:
    """A long list, a few rows at a time: twice as fast as all at once, in a fraction of the memory.

    A cut that falls inside a row or a string leaves a piece that is not JSON, so it cannot go unnoticed.
    """
    decoder = msgspec.json.Decoder(list[_Row], strict=False)
    with open_binary(path) as stream:
        size, pending = size_of(path), bytearray(stream.read(_PIECE))
        while block := stream.read(_PIECE):
            if cut := _BETWEEN_ROWS.search(block):
                pending += block[: cut.start() + 1] + b"]"
                yield decoder.decode(pending)
                pending = bytearray(b"[" + block[cut.end() - 1 :])
                progress.report(f"Reading {path.name}", stream.tell() / size)
            else:
                pending += block
    yield decoder.decode(pending)
    progress.report(f"Reading {path.name}", 1)


def _decode(text: str, kind: type[Decoded], path: Node) -> Decoded:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except RecursionError:
        raise InputError(
            f"{path}: the JSON is nested far deeper than any COCO file. Check the file."
        ) from None
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        if not place:
            raise InputError(
                f"{path}: COCO JSON is one list of results, [{{...}}, {{...}}], or an object with "
                '"annotations", and this is neither. Save it as one of those.'
            ) from None
        place = re.sub(r"\[(\d+)\]", lambda row: f" row {int(row[1]) + 1}", place.rstrip("`"), count=1)
        where = ", ".join(filter(None, [str(path), *(part.strip() for part in place.split("."))]))
        raise InputError(
            f"{where}: this is not COCO's layout. {cause}. Fix it, or export it again."
        ) from None
    except msgspec.DecodeError as error:
        raise InputError(_malformed(text, str(error), path)) from None


def _malformed(text: str, error: str, path: Node) -> str:
    if not text.strip():
        return f"{path}: the file is empty. Results with no detections are written as []."
    if not (at := re.search(r"\(byte (\d+)\)", error)):
        return (
            f"{path}: the JSON ends early, after {len(text):,} characters. The file is truncated: copy or "
            "write it again."
        )
    index = len(text.encode()[: int(at[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    where = f"{path}, line {line}, column {column}"
    if re.search("NaN|Infinity", text[max(index - 1, 0) : index + 9]):
        return f"{where}: a number is NaN or infinite. Remove that row, and check the code that wrote it."
    return f"{where}: this is not valid JSON, at {text[index : index + 20]!r}. Fix it, or export it again."


def _dataset(path: Node, file: _Dataset, request: Request) -> Side:
    columns, rows = _Columns(path, "annotation", request), file.annotations
    listed = {columns.images[image.id]: image for image in file.images}
    names = {columns.classes[category.id]: category.name for category in file.categories}
    columns.filled(rows[begin : begin + 2000] for begin in range(0, len(rows) + 1, 2000))
    images = [
        _image(listed[code]) if code in listed else ImageRef(key, None)
        for key, code in columns.images.seen.items()
    ]
    classes = [
        ClassRef(key, None if names.get(code) is None else str(names[code]))
        for key, code in columns.classes.seen.items()
    ]
    lists = {"listed_images": len(listed), "listed_classes": len(names)}
    if request.results:
        return columns.side(DATASET, images, classes, {}, **lists)

    area, crowd, ids = [r.area for r in rows], [r.iscrowd for r in rows], [r.id for r in rows]
    assumed: list[tuple[str, list[Any], str]] = [
        ("area", area, "taken from the mask" if request.masks else "taken from the box"),
        ("iscrowd", crowd, "taken as 0"),
        ("id", ids, "not needed here"),
    ]
    return columns.side(
        DATASET,
        images,
        classes,
        {
            "stated_area": np.array(area, np.float64),
            "crowd": np.array(crowd, bool),
            "difficult": np.array([r.difficult for r in rows], bool),
            "id": packed(
                "q", [k if type(k) is int and 0 <= k < 2**62 else _odd_id(k) for k in ids], len(ids)
            ),
        },
        filled=tuple(
            f"{name} is missing from {values.count(None):,} of {len(rows):,} annotations, and is {what}"
            for name, values, what in assumed
            if None in values
        ),
        **lists,
    )


def _image(image: _Image) -> ImageRef:
    name = None if image.file_name is None else str(image.file_name)
    return ImageRef(as_key(image.id), name, image.width or math.nan, image.height or math.nan)


def _odd_id(written: Id | None) -> int:
    """All that matters of an id is whether it is 0 and whether it repeats."""
    if written is None:
        return NO_ID
    return hash(str(written)) | 1 << 62


class _Columns:
    """Gathers the fields that results and annotations share."""

    def __init__(self, path: Node, noun: str, request: Request) -> None:
        self.path, self.noun, self.masks, self.results = path, noun, request.masks, request.results
        self.images, self.classes = Numbering(), Numbering()
        self.file_names: dict[int, str | None] = {}
        self.shapes: dict[int, Shape | None] = {}
        self.count = 0
        # Buffers grow in place, where joining pieces at the end would need the memory twice.
        self.buffers = [bytearray() for _ in _COLUMN_TYPES]

    def filled(self, pieces: Iterable[list[Any]]) -> "_Columns":
        for rows in pieces:
            image = self.images.of([row.image_id for row in rows])
            if rows and rows[0].file_name:
                self.file_names.update(zip(image.tolist(), [row.file_name for row in rows], strict=True))
            boxes = [row.bbox or () for row in rows]
            if self.masks or set(map(len, boxes)) != {4}:
                self._add_shapes(rows, boxes)
                boxes = [box or _NO_BOX for box in boxes]
            box = packed("d", chain.from_iterable(boxes), 4 * len(rows))
            scores = [math.nan if row.score is None else row.score for row in rows]
            label = self.classes.of([row.category_id for row in rows])
            for buffer, column in zip(
                self.buffers, (image, label, box, packed("d", scores, len(rows))), strict=True
            ):
                buffer += column.data
            self.count += len(rows)
            limits.enforce(self.count, limits.ROWS, "or more rows", str(self.path))
        return self

    def _add_shapes(self, rows: list[_Row], boxes: list[tuple[float, ...]]) -> None:
        """All of them for masks; for boxes, those that stand in for a missing box."""
        for index, (row, box) in enumerate(zip(rows, boxes, strict=True), self.count):
            if box and len(box) != 4:
                raise InputError(
                    f"{self._place(index)}: bbox has {len(box)} numbers. It must be [x, y, width, height]."
                )
            if self.masks or not box:
                self.shapes[index] = self._shape(row.segmentation, index)

    def _shape(self, written: msgspec.Raw, index: int) -> Shape | None:
        try:
            shape = _segmentation.decode(written) if len(written) else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{self._place(index)}: segmentation is neither polygons nor RLE. {error}."
            ) from None
        if isinstance(shape, Rle):
            return shape
        if shape and all(isinstance(part, float) for part in shape):
            shape = [shape]
        if shape and not all(isinstance(part, list) for part in shape):
            raise InputError(
                f"{self._place(index)}: segmentation mixes numbers and polygons. Export it again."
            )
        polygons: Polygons = [part for part in shape or [] if part]
        return polygons or None

    def _place(self, row: int) -> str:
        return f"{self.path}, {self.noun} {row + 1}"

    def side(
        self, name: str, images: list[ImageRef], classes: list[ClassRef], columns: dict[str, Any], **more: Any
    ) -> Side:
        image, label, box, score = map(np.frombuffer, self.buffers, _COLUMN_TYPES)
        missing = np.isnan(score)
        unscored = missing.all() and len(score) > 0 if self.results else missing.any() or not len(score)
        return Side(
            name,
            self.path,
            self._place,
            images,
            classes,
            Instances.of(Boxes(box.reshape(-1, 4)), image=image, label=label, score=score, **columns),
            scored=not unscored,
            shapes=list(map(self.shapes.get, range(self.count))) if any(self.shapes.values()) else None,
            **more,
        )
