"""Ultralytics' `Results.to_json()`: a list of detections for each image, in a file named after it."""

import math

import msgspec
import numpy as np

from aplens._util.errors import InputError
from aplens.formats import coco
from aplens.formats.builder import SideBuilder
from aplens.formats.drawings import Drawing
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.image_files import own_files, require_image_name
from aplens.formats.json_text import A_LIST, decode_json
from aplens.formats.layouts import with_units
from aplens.formats.shapes import Patch, Shape
from aplens.formats.side import ImageRef, Side

NAME = "Ultralytics JSON"


class _Box(msgspec.Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float
    x3: float | None = None  # an oriented box has four corners
    y3: float = math.nan
    x4: float = math.nan
    y4: float = math.nan


class _Points(msgspec.Struct, gc=False):
    x: list[float]
    y: list[float]
    visible: list[float] | None = None


class _Detection(msgspec.Struct, gc=False):
    box: _Box
    confidence: float
    index: int = msgspec.field(name="class")
    name: str | int | None = None
    segments: _Points | None = None
    keypoints: _Points | None = None


def _has_detections(start: FileStart) -> bool:
    return start.has(A_LIST, r'"box"\s*:\s*\{\s*"[xy]\d"', r'"confidence"\s*:', r'"class"\s*:')


def _is_empty(start: FileStart) -> bool:
    return start.has(r"\A\s*\[\s*\]\s*\Z")


def _read(source: Source, request: Request) -> list[Side]:
    require_image_name(source, request)
    builder = SideBuilder(NAME, source.path, request)
    files = own_files(
        source, NAME, lambda start: _is_empty(start) or _has_detections(start), builder.omissions
    )
    for file, name, text in files:
        builder.add_image(ImageRef(None, name), file)
        for each in decode_json(text, list[_Detection], NAME, str(file)):
            box, drawing = each.box, Drawing([each.box.x1, each.box.y1, each.box.x2, each.box.y2])
            if box.x3 is not None:
                drawing = Drawing.rotated([*drawing.corners, box.x3, box.y3, box.x4, box.y4])
            builder.add(
                each.name or each.index,
                drawing.corners,
                each.confidence,
                shape=_mask(each.segments, builder.place) if each.segments else None,
                class_id=each.index,
                oriented=drawing.oriented,
                keypoints=_keypoints(each.keypoints, builder.place) if each.keypoints else (),
            )
    return [with_units(builder.side(indexed=True))]


def _keypoints(points: _Points, place: str) -> list[float]:
    visible = points.visible or [1.0] * len(points.x)
    if not len(points.x) == len(points.y) == len(visible):
        raise InputError(f"{place}: the x and y of its keypoints do not pair up. Fix or remove it.")
    return [value for point in zip(points.x, points.y, visible, strict=True) for value in point]


def _mask(outline: _Points, place: str) -> Shape:
    if len(outline.x) != len(outline.y):
        raise InputError(f"{place}: the x and y of its segments do not pair up. Fix or remove it.")
    if len(outline.x) < 3:  # a mask that came out empty is still a detection
        return Patch(0, 0, 1, np.zeros(1, np.int64))
    return [[value for point in zip(outline.x, outline.y, strict=True) for value in point]]


FORMAT = Format(NAME, (".json",), _has_detections, lambda _: True, _read, many_files=True)
# One such file is COCO's results with no detections. A folder of them is a run that found nothing.
EMPTY_LISTS = Format(
    NAME,
    (".json",),
    _is_empty,
    holds_results=lambda _: None,
    read=lambda source, request: (_read if source.path.is_dir() else coco.FORMAT.read)(source, request),
)
