"""Open Images' verified labels: which classes people looked for in each image, whether found or not."""

import numpy as np

from aplens._util.errors import InputError
from aplens._util.files import Node, read_start, read_text
from aplens.data import Key, as_key
from aplens.data.account import LeftOut
from aplens.formats.columns import RUNS, has_boxes
from aplens.formats.sheet import find_header, first_of, read_sheet
from aplens.formats.table_rows import TABLE_SUFFIXES

PROTOCOL = "open-images"


def has_open_images_columns(names: list[str]) -> bool:
    return "imageid" in names and "labelname" in names


def is_labels_header(names: list[str]) -> bool:
    has_shapes = has_boxes(names) or first_of(("xmin", "xmax", "ymin", "ymax", *RUNS), names)
    return has_open_images_columns(names) and "confidence" in names and not has_shapes


def holds_image_labels(file: Node) -> bool:
    """Whether this is a table of Open Images' verified labels, which `load` takes as `image_labels=`."""
    try:
        return file.suffix.lower() in TABLE_SUFFIXES and bool(find_header(read_start(file), is_labels_header))
    except InputError:  # a file that cannot be read
        return False


def read_image_labels(file: Node) -> tuple[dict[str, list[Key]], tuple[LeftOut, ...]]:
    """The classes that were checked in each image, by its name, and the lines that were left out."""
    sheet = read_sheet(read_text(file), str(file), is_labels_header, "ImageID, LabelName, Confidence")
    confidence = sheet.numbers("confidence")[:, 0]
    for row in np.flatnonzero((confidence != 0) & (confidence != 1))[:1]:
        raise InputError(
            f"{sheet.place(row)}: confidence is {confidence[row]:g}, and a verified label has 1 or 0. Give "
            "the labels that people verified, not the machine's."
        )
    names = sheet.text("labelname")
    keys = {name: as_key(name) for name in set(names)}
    checked: dict[str, list[Key]] = {}
    for image, name in zip(sheet.text("imageid"), names, strict=True):
        checked.setdefault(image, []).append(keys[name])
    return checked, sheet.left_out
