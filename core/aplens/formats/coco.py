"""COCO JSON: a dataset, or a list of results."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from aplens._util import limits, progress
from aplens._util.arrays import Floats, packed
from aplens._util.errors import InputError
from aplens._util.files import Node, open_binary, read_start, read_text, size_of
from aplens.data import NO_ID, Key, as_key
from aplens.data.account import Omissions
from aplens.data.attributes import Attributes, merge_attributes
from aplens.data.instances import FIRST_STAND_IN, WRITTEN_ID
from aplens.formats.coco_fields import Rows, decode_with_fields, fields_of
from aplens.formats.coco_rows import Id, Row, RowColumns
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.json_text import read_json
from aplens.formats.keypoint_rows import Poses, Sigmas
from aplens.formats.side import ClassRef, ImageRef, Side
from aplens.geometry.keypoints import Skeleton

DATASET, LIST = "COCO dataset", "COCO results"
_STATED_PROTOCOLS = ("lvis", "open-images", "dota")
_PIECE = 2**17
_BETWEEN_ROWS = re.compile(rb"\}\s*,\s*\{")


class _Annotation(Row, gc=False):
    id: Id | None = None
    area: float | None = None
    iscrowd: bool | float | None = None
    difficult: bool | float | None = None
    num_keypoints: Any = None


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | int | None = None
    width: float | None = None
    height: float | None = None
    coco_url: Any = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None
    # What only some tasks use must not stop the others, whatever it holds.
    frequency: Any = None
    sigmas: Any = None
    skeleton: Any = None


class _Dataset(msgspec.Struct):
    annotations: list[_Annotation] | None = None
    images: list[_Image] = []
    categories: list[_Category] = []
    info: Any = None


class _Score(msgspec.Struct, gc=False):
    score: Any = None


class _Scores(msgspec.Struct):
    annotations: list[_Score] = []


def _is_list(text: str) -> bool:
    return text.lstrip().startswith("[")


def _recognises(start: FileStart) -> bool:
    if _is_list(start.text):
        return '"image_id"' in start.text or bool(re.fullmatch(r"\s*\[\s*\]\s*", start.text))
    return bool(re.search(r'"(images|annotations|licenses|categories)"\s*:\s*\[', start.text))


def _holds_results(start: FileStart) -> bool | None:
    if _is_list(start.text):
        return True if '"image_id"' in start.text else None
    try:
        rows = read_json(start.file, _Scores, "COCO").annotations
    except InputError:  # if it is chosen, its reader says what is wrong
        return False
    return bool(rows) and all(row.score is not None for row in rows)


def _read(source: Source, request: Request) -> list[Side]:
    path = source.path
    if not _is_list(read_start(path)):
        return _dataset(path, _decoded(path, request), request)
    if not request.results:
        raise InputError(
            f"{path}: this is a list of results, not ground truth. Give the ground truth first, and then "
            "the results."
        )
    columns = RowColumns(path, "row", request, by_file_name=True)
    try:
        columns.extend(_pieces(path))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # Only the whole text can tell a cut in the wrong place from a fault, and place a fault.
        columns = RowColumns(path, "row", request, by_file_name=True)
        columns.extend(_in_pieces(read_json(path, list[Row], "COCO")))
    # Ultralytics writes a stem that is all digits as a number.
    images = [
        ImageRef(key, name, lost_zeros=not name and isinstance(key, int)) for key, name in columns.image_keys
    ]
    classes = [ClassRef(key, None) for key in columns.classes.seen]
    return columns.sides(LIST, images, classes, {}, columns.poses())


def _decoded(path: Node, request: Request) -> _Dataset:
    if request.results:
        return read_json(path, _Dataset, "COCO")
    rows: Rows = {"images": _Image, "annotations": _Annotation}
    return decode_with_fields(read_text(path, limits.JSON_BYTES), _Dataset, rows, str(path))


def _pieces(path: Node) -> Iterator[list[Row]]:
    """A long list, a few rows at a time: twice as fast as all at once, in a fraction of the memory.

    A cut that falls inside a row or a string leaves a piece that is not JSON, so it cannot go unnoticed.
    """
    decoder = msgspec.json.Decoder(list[Row], strict=False)
    with open_binary(path, limits.FILE_BYTES) as stream:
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


def _in_pieces(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (rows[begin : begin + 2000] for begin in range(0, len(rows), 2000))


def _dataset(path: Node, file: _Dataset, request: Request) -> list[Side]:
    if (rows := file.annotations) is None:
        raise InputError(
            f"{path}: COCO JSON is one list of results, [{{...}}, {{...}}], or an object with "
            '"annotations", and this is neither, nor any other JSON that aplens reads.'
        )
    columns = RowColumns(path, "annotation", request)
    listed = {columns.images[image.id]: image for image in file.images}
    names = {columns.classes[category.id]: category.name for category in file.categories}
    columns.omissions.add(
        "image",
        "a later image has the same image id, so the objects and detections of both count as one image's. "
        "Give each image an id of its own",
        (i.file_name for i in file.images if i.file_name != listed[columns.images[i.id]].file_name),
        "error",
    )
    columns.omissions.add(
        "class",
        "a later category has the same id, so the two count as one class. Give each an id of its own",
        (c.name for c in file.categories if c.name != names[columns.classes[c.id]]),
        "error",
    )
    columns.extend(_in_pieces(rows))
    images = [_image(key, listed.get(code)) for code, (key, _) in enumerate(columns.image_keys)]
    classes = [
        ClassRef(key, None if names.get(code) is None else str(names[code]))
        for key, code in columns.classes.seen.items()
    ]
    lists: dict[str, Any] = {"listed_images": len(listed), "listed_classes": len(names)}
    if request.results:
        return columns.sides(DATASET, images, classes, {}, columns.poses(), **lists)

    if poses := columns.poses():
        poses = _labelled_poses(path, poses.points, rows, file.categories, columns.omissions)
    federated = _federated(file, listed, classes)
    area, crowd, ids = [r.area for r in rows], [r.iscrowd for r in rows], [r.id for r in rows]
    assumed: list[tuple[str, list[Any], str]] = [
        ("area", area, "taken from the mask" if request.masks else "taken from the box"),
        ("iscrowd", crowd, "taken as 0"),
        ("id", ids, "not needed here"),
    ]
    filled = tuple(
        f"{name} is missing from {values.count(None):,} of {len(rows):,} annotations, and is {what}"
        for name, values, what in assumed
        if None in values
        and not (name == "iscrowd" and federated["protocol"] == "lvis")  # LVIS has no crowds
    )
    more = {
        "stated_area": np.array(area, np.float64),
        "crowd": np.array(crowd, bool),
        "difficult": np.array([r.difficult for r in rows], bool),
    }
    more |= _id_columns(ids, fields_of(rows))
    lists["image_fields"] = fields_of(list(listed.values()), unwanted=["flickr_url"])
    return columns.sides(DATASET, images, classes, more, poses, filled=filled, **lists, **federated)


def _labelled_poses(
    path: Node,
    points: Floats,
    rows: Sequence[_Annotation],
    categories: Sequence[_Category],
    omissions: Omissions,
) -> Poses:
    uncounted = np.array([row.num_keypoints == 0 for row in rows]) & (points[:, :, 2] > 0).any(axis=1)
    if uncounted.any():
        points = np.where(uncounted[:, None, None], 0.0, points)
        reason = "its num_keypoints is 0, so its labelled points do not count, as in pycocotools"
        omissions.add("pose", reason, (f"annotation {k + 1}" for k in np.flatnonzero(uncounted)), "warning")
    sigmas = tuple(Sigmas(each.sigmas, f"{path}: `sigmas`") for each in categories if each.sigmas)
    skeleton: Any = next((each.skeleton for each in categories if each.skeleton), [])
    return Poses(points, sigmas, _skeleton(skeleton, points.shape[1], omissions))


def _skeleton(written: Any, count: int, omissions: Omissions) -> Skeleton:
    """COCO counts the points from 1. A 0 shows that a file does not."""
    with suppress(msgspec.ValidationError):
        pairs = msgspec.convert(written, list[tuple[int, int]], strict=False)
        first = 0 if any(0 in pair for pair in pairs) else 1
        if all(0 <= point - first < count for pair in pairs for point in pair):
            return tuple((a - first, b - first) for a, b in pairs)
    omissions.add("skeleton", f"it is not pairs of the points 1 to {count}, so it is not drawn", [written])
    return ()


def _federated(file: _Dataset, listed: Mapping[int, _Image], classes: Sequence[ClassRef]) -> dict[str, Any]:
    """LVIS' fields, as those of `Side`. `save_coco` writes Open Images' labels in them too, and says so."""

    def by_image(field: str) -> dict[int, list[Key]] | None:
        written = {code: getattr(image, field) for code, image in listed.items()}
        return {code: list(map(as_key, ids)) for code, ids in written.items() if ids is not None} or None

    checked, incomplete = by_image("neg_category_ids"), by_image("not_exhaustive_category_ids")
    stated = file.info.get("protocol") if isinstance(file.info, dict) else None
    frequency: dict[Key | None, str] = {
        as_key(each.id): each.frequency for each in file.categories if each.frequency in ("r", "c", "f")
    }
    return {
        "protocol": stated if stated in _STATED_PROTOCOLS else "lvis" if checked or incomplete else "",
        "checked": checked,
        "incomplete": incomplete,
        "frequency": [frequency.get(ref.id, "") for ref in classes] if frequency else None,
    }


def _image(key: Key, image: _Image | None) -> ImageRef:
    if image is None:
        return ImageRef(key, None)
    name = None if image.file_name is None else str(image.file_name)
    if name is None and isinstance(image.coco_url, str):  # LVIS has no file_name
        name = image.coco_url.rpartition("/")[2] or None
    return ImageRef(key, name, image.width or math.nan, image.height or math.nan)


def _id_columns(ids: list[Id | None], fields: Attributes) -> dict[str, Any]:
    """An id that is no plain number gets a stand-in, and is kept as an attribute for `save_coco`."""
    stand_ins: dict[Id, int] = {}

    def as_number(written: Id | None) -> int:
        if written is None:
            return NO_ID
        if isinstance(written, float) and written.is_integer() and abs(written) < 2**53:
            return int(written)
        return stand_ins.setdefault(written, FIRST_STAND_IN + len(stand_ins))

    numbers = packed(
        "q", [k if type(k) is int and abs(k) < FIRST_STAND_IN else as_number(k) for k in ids], len(ids)
    )
    written = {WRITTEN_ID: np.array(ids, object)} if stand_ins else {}
    return {"id": numbers, "attributes": merge_attributes(fields, written)}


FORMAT = Format("COCO JSON", (".json",), _recognises, _holds_results, _read)
