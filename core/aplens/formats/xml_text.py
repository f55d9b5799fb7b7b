"""XML, for the formats that are written in it."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from aplens._util.errors import InputError
from aplens._util.files import Node, read_text
from aplens.formats.side import number


def parse_xml(file: Node) -> Element:
    text = read_text(file).lstrip()
    if "<!ENTITY" in text:
        raise InputError(f"{file}: the XML defines entities, which annotation files never need. Remove them.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(
            f"{file}: this is not valid XML ({error}). It may be truncated: export it again."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def stated_length(text: str | None) -> float:
    """An image's width or height; NaN where it is missing, 0 or no number."""
    try:
        return number(text, "", "") or math.nan
    except InputError:
        return math.nan
