"""What tables with a row for each object share: the image, its size, the class, the score and the flags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Instances
from aplens.data.attributes import Attributes
from aplens.formats.columns import (
    CROWD,
    KNOWN,
    SCORE,
    SIZES,
    class_column,
    class_id_column,
    field_columns,
    image_column,
)
from aplens.formats.fields import text_fields
from aplens.formats.format import FileStart, Request
from aplens.formats.sheet import Sheet, find_header, first_of
from aplens.formats.side import (
    ANY_CLASS,
    ClassRef,
    ImageRef,
    Numbering,
    Side,
    class_key,
    class_numbering,
    class_refs,
    counts_from_zero,
)
from aplens.geometry import Boxes

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def holds_results(start: FileStart, is_header: Callable[[list[str]], bool]) -> bool:
    """Judged by the header, or else by the file's name."""
    names = header.names if (header := find_header(start.text, is_header)) else []
    # Open Images' ground truth has a Confidence column too.
    is_scored = bool(first_of(SCORE, names)) and "isgroupof" not in names
    return (
        is_scored
        or "predicted" in names
        or any(word in start.file.stem.lower() for word in ("pred", "result", "submi", "detect"))
    )


@dataclass(frozen=True, eq=False)
class TableRows:
    path: Node
    sheet: Sheet  # only the rows that hold an object
    images: list[ImageRef]
    classes: list[ClassRef]
    columns: dict[str, Any]  # of `Instances`
    image_fields: Attributes

    @classmethod
    def of(
        cls,
        path: Node,
        sheet: Sheet,
        request: Request,
        geometry: list[str],
        has_object: Flags,
        needs_class: bool,
    ) -> "TableRows":
        """A row without an object stands for a background image."""
        numbering = Numbering(str)
        image = numbering.of(sheet.text(image_column(sheet.cells.columns) or ""))
        names, size = list(map(str, numbering.seen)), _sizes(sheet, image, len(numbering.seen), geometry)
        # A spreadsheet drops the leading zeros of a number.
        lost_zeros = not any(name.isdecimal() and len(name) > 1 and name[0] == "0" for name in names)
        images = [
            ImageRef(None, name, size[k, 0], size[k, 1], lost_zeros=lost_zeros)
            for k, name in enumerate(names)
        ]
        image_fields, fields = ({}, {}) if request.results else _fields(sheet, image, geometry, has_object)
        sheet = sheet.only(has_object)
        label, classes = _classes(sheet, needs_class)
        # In Open Images' ground truth, Confidence is not a score.
        score = sheet.column(SCORE if request.results else SCORE[:1])
        if score and not request.results and (sheet.cells[score] == "").any():
            score = None
        crowd, difficult = sheet.column(CROWD), sheet.column(("difficult",))
        columns = {
            "image": image[has_object],
            "label": label,
            "score": sheet.numbers(score)[:, 0] if score else None,
            "crowd": sheet.flags(crowd) if crowd else None,
            "difficult": sheet.flags(difficult) if difficult else None,
            "attributes": fields,
        }
        return cls(path, sheet, images, classes, columns, image_fields)

    def side(self, format: str, box: Floats, **more: Any) -> Side:
        return Side(
            format,
            self.path,
            self.sheet.place,
            self.images,
            self.classes,
            Instances.of(Boxes(box), **self.columns),
            scored=self.columns["score"] is not None,
            # A number alone may be a name; beside a name it is not.
            indexed=counts_from_zero(self.classes) and all(ref.name for ref in self.classes),
            image_fields=self.image_fields,
            left_out=self.sheet.left_out,
            **more,
        )


def _fields(
    sheet: Sheet, image: Ints, geometry: list[str], has_object: Flags
) -> tuple[Attributes, Attributes]:
    """Those of the images, which are the columns that are constant within each, and those of the objects."""
    of_images, of_objects = {}, {}
    names = [name for name in field_columns(sheet.cells.columns, geometry) if name in sheet.titles]
    first = np.unique(image, return_index=True)[1] if names else image
    for name in names:
        cells = sheet.cells[name].to_numpy(object)
        if (cells == cells[first[image]]).all():
            of_images[sheet.titles[name]] = cells[first]
        else:
            of_objects[sheet.titles[name]] = cells[has_object]
    return text_fields(of_images), text_fields(of_objects)


def _sizes(sheet: Sheet, image: Ints, images: int, geometry: list[str]) -> Floats:
    size = np.full((images, 2), np.nan)
    for columns in SIZES:
        if all(name in sheet.cells and name not in geometry for name in columns):
            stated = sheet.numbers(*columns, blank="0")
            given = (stated > 0).all(axis=1)
            size[image[given]] = stated[given]
    return size


def _classes(sheet: Sheet, needed: bool) -> tuple[Ints, list[ClassRef]]:
    if column := class_column(sheet.cells.columns):
        classes = class_numbering(
            all(isinstance(class_key(cell), int) for cell in sheet.cells[column].unique())
        )
        label = classes.of(sheet.text(column))
        id_column = class_id_column(sheet.cells.columns)
        pairs = set(zip(sheet.cells[column], sheet.cells[id_column], strict=True)) if id_column else set()
        return label, class_refs(classes.seen, {(classes[name], class_key(key)) for name, key in pairs})
    if needed and (others := [name for name in sheet.cells.columns if name not in KNOWN]):
        raise InputError(
            f"{sheet.source}: no class column was found among {words.some(others)}. Name it 'class' or, if "
            "there is only one class, remove those columns."
        )
    return np.zeros(len(sheet.cells), np.int32), [ANY_CLASS]
