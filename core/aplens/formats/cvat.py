"""CVAT for images 1.1: one XML file, with boxes, polygons, ellipses and masks."""

import cmath
import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from aplens._util.errors import InputError
from aplens.formats.builder import SideBuilder
from aplens.formats.drawings import Drawing, objects_of, omit_without_area
from aplens.formats.fields import without
from aplens.formats.format import Format, Request, Source
from aplens.formats.shapes import Patch, ellipse
from aplens.formats.side import LOOSE_POINTS, ImageRef, Side, number, truth_value
from aplens.formats.xml_text import parse_xml, stated_length

NAME = "CVAT XML"
_WITH_AREA = ("box", "polygon", "ellipse", "mask")
_NO_FIELDS = {"score", "confidence", "is_crowd", "iscrowd", "difficult"}


def _read(source: Source, request: Request) -> list[Side]:
    root = parse_xml(source.path)
    if root.find("track") is not None:
        raise InputError(f"{source.path}: this is CVAT's video format. Export it as 'CVAT for images 1.1'.")
    builder = SideBuilder(NAME, source.path, request)
    builder.declare_classes(name.text for name in root.findall("meta//labels/label/name") if name.text)
    for image in root.findall("image"):
        name = image.get("name") or image.get("id") or ""
        size = stated_length(image.get("width")), stated_length(image.get("height"))
        builder.add_image(ImageRef(None, name, *size), f"{source.path}, image {name}", _image_fields(image))
        for elements in _objects(image, name, builder):
            _add_object(builder, elements)
    return [builder.side(lists_images=True)]


def _attributes(element: Element) -> dict[str, str]:
    return {field.get("name", ""): field.text or "" for field in element}


def _image_fields(image: Element) -> dict[str, str]:
    tags = image.findall("tag")
    fields = {"subset": image.get("subset", ""), "tag": ", ".join(sorted(t.get("label", "") for t in tags))}
    return fields | {name: value for tag in tags for name, value in _attributes(tag).items()}


def _objects(image: Element, name: str, builder: SideBuilder) -> list[list[Element]]:
    groups: dict[object, list[Element]] = {}
    for element in image:
        if element.tag in _WITH_AREA:
            group = element.get("group_id", "0")
            groups.setdefault(element if group == "0" else (group, element.get("label")), []).append(element)
        elif element.tag == "tag":
            builder.omissions.add("tag", "they label a whole image", [name])
        else:
            omit_without_area(element.tag, builder.omissions, name)
            if element.tag in ("skeleton", "points"):
                builder.geometries.add(LOOSE_POINTS)
    return objects_of(groups.values(), lambda element: element.tag == "box", builder.omissions, name)


def _add_object(builder: SideBuilder, elements: Sequence[Element]) -> None:
    drawing = Drawing.union([_drawing(element, builder.place) for element in elements])
    attributes = _attributes(elements[0])
    fields = {name.lower(): value for name, value in attributes.items()}
    score = fields.get("score") or fields.get("confidence")
    builder.add(
        elements[0].get("label"),
        drawing.corners,
        score=number(score, "the score", builder.place) if score else None,
        crowd=bool(truth_value(fields.get("is_crowd") or fields.get("iscrowd", ""))),
        difficult=bool(truth_value(fields.get("difficult", ""))),
        shape=drawing.shape,
        oriented=drawing.oriented,
        fields={"occluded": elements[0].get("occluded")} | without(attributes, _NO_FIELDS),
    )


def _drawing(element: Element, place: str) -> Drawing:
    def values(*keys: str) -> list[float]:
        return [number(element.get(key), key, place) for key in keys]

    def listed(key: str) -> list[float]:
        return [number(value, key, place) for value in element.get(key, "").replace(";", ",").split(",")]

    degrees = number(element.get("rotation", "0"), "rotation", place)
    if element.tag == "box":
        upright = Drawing.box_around(values("xtl", "ytl", "xbr", "ybr"))
        return _rotated(upright, degrees) if degrees % 180 else upright
    if element.tag == "mask":
        left, top, width, height = box = values("left", "top", "width", "height")
        runs = np.array(listed("rle"))
        if not (all(0 <= value < 2**31 for value in [*box, *runs]) and 0 < runs.sum() <= width * height):
            raise InputError(f"{place}: the mask's run lengths do not fit its box. Export it again.")
        return Drawing(
            [left, top, left + width, top + height],
            Patch(int(left), int(top), int(width), runs.astype(np.int64)),
        )
    if element.tag == "ellipse":
        cx, cy, rx, ry = values("cx", "cy", "rx", "ry")
        outline = ellipse(cx, cy, rx, ry, math.radians(degrees))
    else:
        outline = listed("points")
    return Drawing.polygon(outline)


def _rotated(box: Drawing, degrees: float) -> Drawing:
    """CVAT turns a box clockwise about its centre."""
    left, top, right, bottom = box.corners
    centre = complex(left + right, top + bottom) / 2
    turn = cmath.rect(1, math.radians(degrees % 360))
    upright = (complex(x, y) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)))
    corners = [centre + (corner - centre) * turn for corner in upright]
    return Drawing.rotated([value for corner in corners for value in (corner.real, corner.imag)])


FORMAT = Format(
    NAME,
    (".xml",),
    recognises=lambda start: "<annotations" in start.text,
    holds_results=lambda _: False,
    read=_read,
)
