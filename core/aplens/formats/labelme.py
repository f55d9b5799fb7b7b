"""LabelMe, and the tools that write its layout: a JSON file for each image."""

import base64
import io
import math
import warnings
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from aplens._util.errors import InputError
from aplens.formats.builder import SideBuilder
from aplens.formats.drawings import Drawing, objects_of, omit_without_area
from aplens.formats.fields import json_dict, without
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.image_files import own_files
from aplens.formats.json_text import AN_OBJECT, decode_json
from aplens.formats.shapes import Patch, ellipse
from aplens.formats.side import LOOSE_POINTS, ImageRef, Side

NAME = "LabelMe"
_ROTATED = ("oriented_rectangle", "rotation")  # the second is X-AnyLabeling's
_WITH_AREA = ("rectangle", "polygon", "circle", "mask", *_ROTATED)
_NOT_CLASSES = ("__ignore__", "_background_")
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning)


class _Shape(msgspec.Struct):
    label: str | int | None
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    mask: str | None = None
    score: float | None = None
    difficult: bool | None = None
    attributes: msgspec.Raw = msgspec.Raw()  # X-AnyLabeling's

    @property
    def kind(self) -> str:
        return self.shape_type or "polygon"  # all that the first versions could draw


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    flags: msgspec.Raw = msgspec.Raw()


def _recognises(start: FileStart) -> bool:
    """The embedded picture may come first, and fill all of the start."""
    return start.has(AN_OBJECT) and (
        start.has(r'"shapes"\s*:\s*\[', r'"(points|imagePath|imageData)"\s*:')
        or start.has(r'"imageData"\s*:\s*"[^"]*+\Z')
    )


def _holds_results(start: FileStart) -> bool | None:
    if start.has(r'"shapes"\s*:\s*\[\s*\]'):
        return None
    return start.has(r'"score"\s*:\s*\d') and not start.has(r'"score"\s*:\s*null')


def _read(source: Source, request: Request) -> list[Side]:
    builder = SideBuilder(NAME, source.path, request)
    for file, name, text in own_files(source, NAME, _recognises, builder.omissions):
        content = decode_json(text, _File, NAME, str(file))
        size = content.image_width or math.nan, content.image_height or math.nan
        # LabelMe finds a picture's labels by the file's own name, and imagePath outlives a renaming.
        builder.add_image(
            ImageRef(None, name, *size, alias=content.image_path), file, json_dict(content.flags)
        )
        for shapes in _objects(content.shapes, name, builder):
            drawing = Drawing.union([_drawing(shape, builder.place) for shape in shapes])
            first, flags = shapes[0], shapes[0].flags or {}
            builder.add(
                first.label,
                drawing.corners,
                score=first.score,
                crowd=bool(flags.get("iscrowd")),
                difficult=bool(first.difficult or flags.get("difficult")),
                shape=drawing.shape,
                oriented=drawing.oriented,
                fields=without(flags, ("iscrowd", "difficult")) | json_dict(first.attributes),
            )
    return [builder.side()]


def _objects(shapes: list[_Shape], image: str, builder: SideBuilder) -> list[list[_Shape]]:
    groups: dict[object, list[_Shape]] = {}
    for position, shape in enumerate(shapes):
        if shape.label in _NOT_CLASSES:
            reason = f"{shape.label} is not a class, and detections on it count like any others"
            builder.omissions.add("region", reason, [image], "warning")
        elif shape.kind not in _WITH_AREA:
            omit_without_area(shape.kind, builder.omissions, image)
            if shape.kind in ("point", "points"):
                builder.geometries.add(LOOSE_POINTS)
        else:
            key = position if shape.group_id is None else (shape.group_id, shape.label)
            groups.setdefault(key, []).append(shape)
    return objects_of(groups.values(), lambda shape: shape.kind == "rectangle", builder.omissions, image)


def _drawing(shape: _Shape, place: str) -> Drawing:
    points = [value for point in shape.points for value in point]
    if shape.kind == "rectangle":  # from the corner where the drag began
        return Drawing.box_around(points)
    if shape.kind in _ROTATED:
        return Drawing.rotated(points)
    if shape.kind not in ("circle", "mask"):
        return Drawing.polygon(points)
    if len(shape.points) != 2:
        raise InputError(f"{place}: a {shape.kind} has 2 points, not {len(shape.points)}. Fix or remove it.")
    if shape.kind == "mask":
        return _mask(shape.mask or "", *shape.points[0], place)
    radius = math.dist(*shape.points)
    return Drawing.polygon(ellipse(*shape.points[0], radius, radius))


def _mask(png: str, left: float, top: float, place: str) -> Drawing:
    """A picture in base64, of the part of the image that starts at this corner."""
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            pixels = (
                np.asarray(Image.open(io.BytesIO(base64.b64decode(png)), formats=["PNG"]).convert("L")) > 0
            )
    except _UNREADABLE:
        raise InputError(f"{place}: its mask is not a PNG in base64. Save the file again.") from None
    if not (pixels.any() and all(0 <= value < 2**31 for value in (left, top))):
        raise InputError(f"{place}: its mask is empty, or starts outside the image. Fix or remove it.")
    x, y = np.flatnonzero(pixels.any(axis=0)) + int(left), np.flatnonzero(pixels.any(axis=1)) + int(top)
    edges = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
    runs = np.diff(edges, prepend=0, append=pixels.size)
    return Drawing([x[0], y[0], x[-1] + 1, y[-1] + 1], Patch(int(left), int(top), pixels.shape[1], runs))


FORMAT = Format(NAME, (".json",), _recognises, _holds_results, _read, many_files=True)
