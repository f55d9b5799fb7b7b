"""VGG Image Annotator 1 and 2: its export as JSON, or a saved project."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from aplens._util import limits, words
from aplens._util.errors import InputError
from aplens._util.files import Node, read_text
from aplens.data import as_key
from aplens.formats.builder import UNNAMED, SideBuilder
from aplens.formats.drawings import Drawing, omit_without_area, one_label
from aplens.formats.fields import json_dict, without
from aplens.formats.format import Format, Request, Source
from aplens.formats.json_text import decode_json
from aplens.formats.shapes import ellipse
from aplens.formats.side import KEYPOINTS, ImageRef, Side, number, truth_value

NAME = "VIA"
_NUMBERS = {
    "rect": ("x", "y", "width", "height"),
    "circle": ("cx", "cy", "r", "r"),
    "ellipse": ("cx", "cy", "rx", "ry"),
}
# People name the attributes. Those of the first row say that they hold the class; the second may.
_CLASS_ATTRIBUTES = (
    {"class", "classes", "class_name", "label", "labels", "category"},
    {"name", "names", "type", "object", "objects", "object_name"},
)
_NO_FIELDS = {"score", "confidence", "difficult", "iscrowd"}
_OTHER_ATTRIBUTES = {*_NO_FIELDS, "occluded", "truncated", "image_quality"}


class _Region(msgspec.Struct):
    shape_attributes: dict[str, Any]
    region_attributes: dict[str, Any] = {}


class _Image(msgspec.Struct):
    filename: str
    regions: list[_Region] | dict[str, _Region]  # numbered by a dict in version 1
    file_attributes: msgspec.Raw = msgspec.Raw()

    @property
    def listed_regions(self) -> list[_Region]:
        return list(self.regions.values()) if isinstance(self.regions, dict) else self.regions


class _Attribute(msgspec.Struct):
    options: dict[str, Any] = {}


class _Attributes(msgspec.Struct):
    region: dict[str, _Attribute] = {}


class _Project(msgspec.Struct):
    images: dict[str, _Image] = msgspec.field(name="_via_img_metadata")
    attributes: _Attributes = msgspec.field(name="_via_attributes", default_factory=_Attributes)


def _read(source: Source, request: Request) -> list[Side]:
    path, text = source.path, read_text(source.path, limits.JSON_BYTES)
    if '"_via_img_metadata"' in text:
        project = decode_json(text, _Project, NAME, str(path))
    else:
        project = _Project(decode_json(text, dict[str, _Image], NAME, str(path)))
    attribute = _class_attribute([r for image in project.images.values() for r in image.listed_regions], path)
    options = project.attributes.region.get(attribute or "", _Attribute()).options
    builder = SideBuilder(NAME, path, request)
    for image in project.images.values():
        fields = _as_fields(json_dict(image.file_attributes))
        builder.add_image(ImageRef(None, image.filename), f"{path}, image {image.filename}", fields)
        for region in image.listed_regions:
            _add_region(builder, region, attribute, options, image.filename)
    decisions = (f"classes from the attribute {attribute!r:.40}",) if attribute else ()
    return [builder.side(lists_images=True, decisions=decisions)]


def _chosen(value: object) -> list[str]:
    """Checkboxes are a dict of those that are ticked."""
    values = [key for key, ticked in value.items() if ticked] if isinstance(value, dict) else [value]
    return [text for each in values if each is not None and (text := str(each).strip())]


def _as_fields(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: ", ".join(sorted(_chosen(value))) if isinstance(value, dict) else value
        for name, value in attributes.items()
    }


def _class_attribute(regions: Sequence[_Region], path: Node) -> str | None:
    filled = {key for region in regions for key, value in region.region_attributes.items() if _chosen(value)}
    candidates = sorted(key for key in filled if key.lower() not in _OTHER_ATTRIBUTES)
    named = ([key for key in candidates if key.lower() in names] for names in _CLASS_ATTRIBUTES)
    candidates = next(filter(None, named), candidates)
    if len(candidates) > 1:
        raise InputError(
            f"{path}: several attributes could hold the class ({words.some(candidates)}). Name only the "
            "right one 'class'."
        )
    return next(iter(candidates), None)


def _add_region(
    builder: SideBuilder, region: _Region, attribute: str | None, options: Mapping[str, Any], image: str
) -> None:
    kind = str(region.shape_attributes.get("name"))
    if kind not in (*_NUMBERS, "polygon"):
        omit_without_area(kind, builder.omissions, image)
        if kind == "point":
            builder.geometries.add(KEYPOINTS)
        return
    labels = _chosen(region.region_attributes.get(attribute)) if attribute else [UNNAMED]
    if not (label := one_label(labels, builder.omissions, image)):
        return
    # A region holds the id of an option. Where that is a number, the name is the option's description.
    described = _chosen(options.get(label)) if label.isdecimal() else []
    fields = {key.lower(): "".join(_chosen(value)) for key, value in region.region_attributes.items()}
    score = fields.get("score") or fields.get("confidence", "")  # an annotator's may be a word
    drawing = _drawing(kind, region.shape_attributes, builder.place)
    builder.add(
        described[0] if described else label,
        drawing.corners,
        score=number(score, "the score", builder.place) if score[:1].isdigit() else None,
        crowd=bool(truth_value(fields.get("iscrowd", ""))),
        difficult=bool(truth_value(fields.get("difficult", ""))),
        shape=drawing.shape,
        class_id=as_key(label) if described else None,
        fields=_as_fields(without(region.region_attributes, {*_NO_FIELDS, (attribute or "").lower()})),
    )


def _drawing(kind: str, shape: Mapping[str, Any], place: str) -> Drawing:
    if kind == "polygon":
        xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
        if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
            raise InputError(f"{place}: all_points_x and all_points_y do not pair up. Fix or remove it.")
        return Drawing.polygon(
            [number(str(v), "a point", place) for xy in zip(xs, ys, strict=True) for v in xy]
        )
    x, y, width, height = (number(str(shape.get(key, "")), key, place) for key in _NUMBERS[kind])
    if kind == "rect":
        return Drawing.box_around([x, y, x + width, y + height])
    return Drawing.polygon(ellipse(x, y, width, height, number(str(shape.get("theta", 0)), "theta", place)))


FORMAT = Format(
    NAME,
    (".json",),
    # Version 1 may embed the first picture before its regions.
    recognises=lambda start: (
        start.has(r'"(_via_settings|_via_img_metadata|shape_attributes|base64_img_data)"\s*:')
        or start.has(r'"file_attributes"\s*:', r'"regions"\s*:')
    ),
    holds_results=lambda start: start.has(r'"(score|confidence)"\s*:\s*"?\d'),
    read=_read,
)
