"""Hugging Face's metadata.jsonl: a line for each image. Nothing in it says what a bbox's numbers are."""

import math
import re
from dataclasses import replace
from typing import Any

import msgspec

from aplens._util import limits, words
from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens.formats.builder import UNNAMED, SideBuilder
from aplens.formats.format import Format, Request, Source
from aplens.formats.json_text import decode_json
from aplens.formats.layouts import in_each_layout
from aplens.formats.sheet import first_of
from aplens.formats.side import ImageRef, Side, counts_from_zero

NAME = "Hugging Face metadata"
_KEYS = {
    "bbox": ("bbox", "bboxes", "boxes"),
    "label": ("category", "categories", "label", "labels", "category_id", "class", "category_name"),
    "score": ("score", "scores", "confidence"),
    "iscrowd": ("iscrowd", "is_crowd"),
}
_UNUSED_KEYS = {"id", "bbox_id", "area", "segmentation"}


class _Line(msgspec.Struct):
    file_name: str
    objects: (
        dict[str, list[Any]] | list[dict[str, Any]] | None
    )  # a list for each field, or a dict for each object
    width: float | None = None
    height: float | None = None


class _Object(msgspec.Struct):
    bbox: list[float]
    label: str | int | float | None = UNNAMED
    score: float | None = None
    iscrowd: bool | int | None = None


def _read(source: Source, request: Request) -> list[Side]:
    path = source.path
    builder = SideBuilder(NAME, path, request, "xywh")
    for number, text in enumerate(re.split(r"\r\n?|\n", read_text(path, limits.JSON_BYTES)), 1):
        if text.strip():
            place = f"{path}, line {number}"
            line = decode_json(text, _Line, NAME, place)
            builder.add_image(
                ImageRef(None, line.file_name, line.width or math.nan, line.height or math.nan), place
            )
            for fields in _objects(line, place):
                each = _object(fields, builder.place)
                builder.add(each.label, each.bbox, each.score, bool(each.iscrowd))
                if fields.get("segmentation"):
                    builder.omissions.add("mask", "only the boxes of this format are read", [line.file_name])
    side = builder.side(lists_images=True)
    return in_each_layout(replace(side, indexed=counts_from_zero(side.classes)), request)


def _objects(line: _Line, place: str) -> list[dict[str, Any]]:
    if not isinstance(line.objects, dict):
        return line.objects or []
    columns = {key: values for key, values in line.objects.items() if values or key not in _UNUSED_KEYS}
    if len(set(map(len, columns.values()))) > 1:
        lengths = words.some(f"{len(values)} in {key}" for key, values in columns.items())
        raise InputError(f"{place}: the lists of its objects differ in length ({lengths}). Fix or remove it.")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _object(fields: dict[str, Any], place: str) -> _Object:
    keys = {own: key for own, spellings in _KEYS.items() if (key := first_of(spellings, fields))}
    if "label" not in keys and (others := sorted(fields.keys() - keys.values() - _UNUSED_KEYS)):
        raise InputError(f"{place}: no class was found among {words.some(others)}. Name it 'category'.")
    try:
        return msgspec.convert({own: fields[key] for own, key in keys.items()}, _Object, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: this is not a bbox with its class. {error}. Fix or remove it.") from None


FORMAT = Format(
    NAME,
    (".jsonl",),
    recognises=lambda start: start.has(r'"file_name"\s*:', r'"objects"\s*:'),
    holds_results=lambda start: start.has(r'"(scores?|confidence)"\s*:'),
    read=_read,
)
