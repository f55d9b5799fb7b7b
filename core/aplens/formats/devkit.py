"""The VOC devkit's results: a text file for each class, with rows `image score xmin ymin xmax ymax`."""

import re
from collections import Counter
from typing import Any

from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens._util.files import Node, picture_stem
from aplens.data import Instances
from aplens.formats.format import Request
from aplens.formats.lines import Lines
from aplens.formats.side import ClassRef, ImageRef, Numbering, Side, loosely
from aplens.geometry import Boxes
from aplens.geometry.boxes import to_xywh

NAME = "VOC devkit results"
FILE_NAME = re.compile(
    r"(?:comp\d.*?_|(?=det_(?:train|val|test)))det_(?P<split>[a-z]+\d*)_(?:\d{4}_)?(?P<name>.+)",
    re.IGNORECASE,
)


def is_by_class(lines: Lines, request: Request) -> bool:
    """Named as the devkit does, or with the images in the rows, and not in the files' names."""
    if not (request.results and lines.files):
        return False
    images = {loosely(picture_stem(name)) for name in request.truth_images()}
    if any(loosely(file.stem) in images for file in lines.files):
        return False
    if all(FILE_NAME.fullmatch(file.stem) for file in lines.files):
        return True
    heads = set(lines.head)
    are_indices = all(head.isdigit() and len(head) < 4 for head in heads)
    return not are_indices and any(loosely(picture_stem(head)) in images for head in heads)


def read_by_class(path: Node, lines: Lines) -> Side:
    lines.require(lines.lengths >= 5, "`image score xmin ymin xmax ymax`")
    return side_by_class(NAME, path, lines, FILE_NAME, to_xywh(lines.last(4), "corners"), numbers=5)


def side_by_class(
    format: str, path: Node, lines: Lines, file_name: re.Pattern[str], box: Floats, numbers: int, **more: Any
) -> Side:
    """Each row is an image's name and that many `numbers`, the first of which is the score."""
    images, classes = Numbering(str), Numbering()
    names = [found["name"] if (found := file_name.fullmatch(f.stem)) else f.stem for f in lines.files]
    if repeated := [name for name, files in Counter(names).items() if files > 1]:
        raise InputError(
            f"{path}: several files hold results for {repeated[0]!r}. Keep one run in the folder."
        )
    image, label = images.of(lines.names(numbers)), classes.of(names)[lines.file]
    return Side(
        format,
        path,
        lines.place,
        [ImageRef(None, str(name)) for name in images.seen],
        [ClassRef.written(key) for key in classes.seen],
        Instances.of(Boxes(box), image=image, label=label, score=lines.numbers[lines.start[1:] - numbers]),
        scored=True,
        left_out=lines.left_out,
        **more,
    )
