"""CreateML: a list of images whose boxes are a centre and a size. labelImg writes a list for each image."""

import re
from functools import partial
from typing import Any

import msgspec

from aplens._util.errors import InputError
from aplens.formats.builder import SideBuilder
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.image_files import own_files
from aplens.formats.json_text import decode_json
from aplens.formats.layouts import with_units
from aplens.formats.side import ImageRef, Side
from aplens.geometry.boxes import LAYOUTS

NAME = "CreateML"
_IMAGE_KEY = r'"(?:image|image[fF]ilename)"\s*:\s*"'


class _Box(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float


class _Object(msgspec.Struct):
    label: str | int
    coordinates: _Box
    confidence: float | None = None
    score: float | None = None


class _Image(msgspec.Struct, rename="camel"):
    image: str | None = None
    imagefilename: str | None = None
    image_filename: str | None = None
    annotations: list[_Object] | None = None
    annotation: list[_Object] | None = None


_Content: Any = list[_Image] | _Image


def _recognises(start: FileStart) -> bool:
    if start.has(r'"(images|category_id)"\s*:'):  # COCO has "annotations" too, and fields of its users' own
        return False
    if start.has(r'"coordinates"\s*:\s*\{'):
        return start.has(r'"annotations?"\s*:\s*\[', r'"label"\s*:')
    return start.has(_IMAGE_KEY, r'"annotations?"\s*:\s*\[\s*\]')


def _is_of_one_image(start: FileStart) -> bool:
    """A crowded first image can fill the start of a longer list, and the file is then not named after it."""
    if not _recognises(start) or len(re.findall(r'"annotations?"\s*:', start.text)) > 1:
        return False
    is_whole = start.has(r"\A\s*\{|\]\s*\Z")
    return is_whole or start.has(rf'["/\\]{re.escape(start.file.stem)}[."]')


def _holds_results(start: FileStart) -> bool:
    return start.has(r'"(confidence|score)"\s*:\s*\d')


def _read(source: Source, request: Request, lists_images: bool) -> list[Side]:
    layout = request.layout if request.layout in LAYOUTS else "centre"
    builder = SideBuilder(NAME, source.path, request, layout)
    for file, own_name, text in own_files(source, NAME, _recognises, builder.omissions):
        content: list[_Image] | _Image = decode_json(text, _Content, NAME, str(file))
        images = content if isinstance(content, list) else [content]
        for row, image in enumerate(images, 1):
            name = image.image or image.imagefilename or image.image_filename
            objects = image.annotation if image.annotations is None else image.annotations
            if not name or objects is None:
                raise InputError(f'{file}, row {row}: it needs "image" and "annotations". Fix or remove it.')
            # As in VOC, a file for one image goes by its own name, which keeps its folders.
            goes_by_file = len(images) == 1 < len(source.files)
            ref = ImageRef(None, own_name, alias=name) if goes_by_file else ImageRef(None, name)
            builder.add_image(ref, f"{file}, image {name}")
            for each in objects:
                score = each.score if each.confidence is None else each.confidence
                builder.add(each.label, msgspec.structs.astuple(each.coordinates), score)
    return [with_units(builder.side(lists_images))]


FORMAT = Format(NAME, (".json",), _recognises, _holds_results, partial(_read, lists_images=True))
FILE_FOR_EACH_IMAGE = Format(
    NAME,
    (".json",),
    _is_of_one_image,
    holds_results=lambda start: _holds_results(start) if start.has('"coordinates"') else None,
    read=partial(_read, lists_images=False),
    many_files=True,
)
