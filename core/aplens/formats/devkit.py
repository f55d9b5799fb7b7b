"""The VOC devkit's results: a text file for each class, with rows `image score xmin ymin xmax ymax`."""

import re
from collections import Counter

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
    images, classes = Numbering(str), Numbering()
    names = [found["name"] if (found := FILE_NAME.fullmatch(f.stem)) else f.stem for f in lines.files]
    if repeated := [name for name, files in Counter(names).items() if files > 1]:
        raise InputError(
            f"{path}: several files hold results for {repeated[0]!r}. Keep one run in the folder."
        )
    image, label, numbers = images.of(lines.names(5)), classes.of(names)[lines.file], lines.last(5)
    return Side(
        NAME,
        path,
        lines.place,
        [ImageRef(None, str(name)) for name in images.seen],
        [ClassRef.written(key) for key in classes.seen],
        Instances.of(
            Boxes(to_xywh(numbers[:, 1:], "corners")), image=image, label=label, score=numbers[:, 0]
        ),
        scored=True,
        left_out=lines.left_out,
    )
