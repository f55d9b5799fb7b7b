"""Pascal VOC: an XML file for each image."""

import re
from xml.etree.ElementTree import Element

from aplens._util.errors import InputError
from aplens._util.progress import tracked
from aplens.formats.builder import SideBuilder
from aplens.formats.fields import without
from aplens.formats.format import Format, Request, Source
from aplens.formats.side import ImageRef, Side, number, truth_value
from aplens.formats.xml_text import parse_xml, stated_length

NAME = "VOC XML"
_NO_FIELDS = {"name", "bndbox", "part", "attributes", "score", "confidence", "difficult"}


def _read(source: Source, request: Request) -> list[Side]:
    builder = SideBuilder(NAME, source.path, request)
    for file, name in tracked(list(source.files.items()), f"Reading {source.path.name}"):
        root = parse_xml(file)
        if root.tag != "annotation":
            if len(source.files) == 1:
                raise InputError(
                    f"{file}: this XML is neither Pascal VOC nor CVAT 1.1. Export it in one of those."
                )
            builder.omissions.add("file", "XML, but not Pascal VOC", [file.name], "warning")
            continue
        # The devkit goes by the XML file's own name. <filename> is often stale, so it is only tried second.
        size = stated_length(root.findtext("size/width")), stated_length(root.findtext("size/height"))
        builder.add_image(ImageRef(None, name, *size, alias=(root.findtext("filename") or "").strip()), file)
        for element in root.findall("object") + root.findall("objects/object"):
            _add_object(builder, element)
    return [builder.side()]


def _add_object(builder: SideBuilder, element: Element) -> None:
    # Direct children only: a person's parts have a name and a box of their own.
    fields, box, place = (
        {part.tag: part.text or "" for part in element},
        element.find("bndbox"),
        builder.place,
    )
    if box is None:
        raise InputError(f"{place}: {fields.get('name')!r:.40} has no <bndbox>. Add one, or remove it.")
    if "part" in fields:
        parts = [part.findtext("name") for part in element.findall("part")]
        builder.omissions.add("part", "the parts of an object are not objects", parts)
    score = fields.get("score") or fields.get("confidence")
    further = without(fields, _NO_FIELDS)
    if "attributes" in fields:  # as CVAT writes them
        for attribute in element.findall("attributes/attribute"):
            further[attribute.findtext("name", "").strip()] = attribute.findtext("value")
    builder.add(
        fields.get("name"),
        [number(box.findtext(tag), f"<{tag}>", place) for tag in ("xmin", "ymin", "xmax", "ymax")],
        score=number(score, "the score", place) if score else None,
        difficult=bool(truth_value(fields.get("difficult", ""))),
        fields=further,
    )


FORMAT = Format(
    NAME,
    (".xml",),
    recognises=lambda start: bool(re.search(r"<(\w+:)?annotation\b", start.text, re.IGNORECASE)),
    holds_results=lambda start: (
        bool(re.search("<(score|confidence)>", start.text)) if "<object" in start.text else None
    ),
    read=_read,
    many_files=True,
)
