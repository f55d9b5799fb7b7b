"""XML: Pascal VOC's file for each image, and CVAT's one file for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import Node, picture_stem, read_text
from aplens._util.progress import tracked
from aplens.data import Instances
from aplens.formats.shapes import Polygons
from aplens.formats.side import (
    ClassRef,
    ImageRef,
    Numbering,
    Request,
    Side,
    class_numbering,
    number,
    truth_value,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import to_xywh

VOC = "VOC XML"


@dataclass
class _Rows:
    images: list[ImageRef] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # for each image
    classes: Numbering = field(default_factory=class_numbering)
    image: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    corners: list[list[float]] = field(default_factory=list)
    difficult: list[bool] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    shapes: list[Polygons | None] = field(default_factory=list)

    def add(
        self, name: str | None, corners: list[float], fields: dict[str, str], shape: Polygons | None
    ) -> None:
        where = self.sources[-1]
        if not (name or "").strip():
            raise InputError(f"{where}: an object has no class name. Give it one, or remove it.")
        score = fields.get("score") or fields.get("confidence")
        self.image.append(len(self.images) - 1)
        self.names.append(str(name))
        self.corners.append(corners)
        self.difficult.append(bool(truth_value(fields.get("difficult", ""))))
        self.scores.append(number(score, "the score", where) if score else math.nan)
        self.shapes.append(shape)

    def side(
        self, name: str, path: Node, request: Request, listed: bool, skipped: Sequence[str] = ()
    ) -> Side:
        listed_classes = len(self.classes.seen)
        label, score = self.classes.of(self.names), np.array(self.scores)
        return Side(
            name,
            path,
            lambda row: (
                f"{self.sources[self.image[row]]}, object {row - self.image.index(self.image[row]) + 1}"
            ),
            self.images,
            [ClassRef.written(key) for key in self.classes.seen],
            Instances.of(
                Boxes(to_xywh(np.array(self.corners).reshape(-1, 4), "corners")),
                image=self.image,
                label=label,
                score=score,
                difficult=self.difficult,
            ),
            scored=request.results and not (len(score) and np.isnan(score).all()),
            shapes=list(self.shapes) if request.masks and any(self.shapes) else None,
            listed_images=len(self.images) if listed else 0,
            listed_classes=listed_classes,
            decisions=(f"passed over {words.some(skipped)}",) if skipped else (),
        )


def read_xml(path: Node, files: Sequence[Node], request: Request) -> Side:
    if request.only_images is not None and len(files) > 1:
        files = [file for file in files if picture_stem(file.stem) in request.only_images]
    rows, skipped = _Rows(), []
    for file in tracked(files, f"Reading {path.name}"):
        root = _parse(file)
        if root.tag == "annotation":
            _add_voc(rows, root, file)
        elif root.tag == "annotations" and len(files) == 1:
            return _read_cvat(root, file, request)
        else:
            skipped.append(file.name)
    if skipped and not rows.images:
        raise InputError(f"{path}: this XML is neither Pascal VOC nor CVAT 1.1. Export it in one of those.")
    return rows.side(VOC, path, request, listed=False, skipped=skipped)


def _parse(file: Node) -> Element:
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


def _size(text: str | None) -> float:
    try:
        return number(text, "", "") or math.nan
    except InputError:
        return math.nan


def _add_voc(rows: _Rows, root: Element, file: Node) -> None:
    # The devkit goes by the XML file's own name. <filename> is often stale, so it is only tried second.
    size = _size(root.findtext("size/width")), _size(root.findtext("size/height"))
    rows.images.append(ImageRef(None, file.stem, *size, alias=(root.findtext("filename") or "").strip()))
    rows.sources.append(where := str(file))
    for element in root.findall("object"):
        # Direct children only: a person's parts have a name and a box of their own.
        fields = {part.tag: part.text or "" for part in element}
        box = element.find("bndbox")
        if box is None:
            raise InputError(
                f"{file}: the object {fields.get('name')!r:.40} has no <bndbox>. Add one, or remove it."
            )
        corners = [number(box.findtext(tag), f"<{tag}>", where) for tag in ("xmin", "ymin", "xmax", "ymax")]
        rows.add(fields.get("name"), corners, fields, None)


def _read_cvat(root: Element, file: Node, request: Request) -> Side:
    if root.find("track") is not None:
        raise InputError(f"{file}: this is CVAT's video format. Export it as 'CVAT for images 1.1'.")
    rows, others = _Rows(), set()
    rows.classes.of([name.text for name in root.findall("meta//labels/label/name") if name.text])
    for image in root.findall("image"):
        name = image.get("name") or image.get("id") or ""
        rows.images.append(ImageRef(None, name, _size(image.get("width")), _size(image.get("height"))))
        rows.sources.append(where := f"{file}, image {name}")
        for element in image:
            fields = {str(part.get("name")).lower(): part.text or "" for part in element}
            if element.tag == "box":
                if number(element.get("rotation", "0"), "rotation", where) % 180:
                    raise InputError(f"{where}: a box is rotated, and aplens takes upright boxes only.")
                corners = [number(element.get(key), key, where) for key in ("xtl", "ytl", "xbr", "ybr")]
                rows.add(element.get("label"), corners, fields, None)
            elif element.tag == "polygon":
                points = [
                    number(v, "a point", where)
                    for v in element.get("points", "").replace(";", ",").split(",")
                ]
                x, y = points[::2], points[1::2] or [math.nan]
                rows.add(element.get("label"), [min(x), min(y), max(x), max(y)], fields, [points])
            elif element.tag != "tag":
                others.add(f"<{element.tag}> shapes")
    return rows.side("CVAT XML", file, request, listed=True, skipped=sorted(others))
