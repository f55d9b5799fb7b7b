"""The boxes of a table: in four columns that say what they are, or as four numbers that do not."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Flags
from aplens._util.files import Node
from aplens.data.account import Omissions
from aplens.formats.box_cells import unpack_boxes
from aplens.formats.columns import BOX_CELL, BOX_NUMBERS, box_columns, class_column
from aplens.formats.fields import NOTHING
from aplens.formats.format import Request
from aplens.formats.layouts import in_each_layout
from aplens.formats.sheet import Sheet
from aplens.formats.side import Side, is_relative
from aplens.formats.table_rows import TableRows
from aplens.geometry.boxes import LAYOUTS, to_xywh

NO_FINDING_CLASS = "no finding"
_NO_FINDING = (
    "it says that its image has no objects. Kaggle scores that as one more class, and aplens does not"
)


def read_boxes(format: str, path: Node, sheet: Sheet, request: Request) -> list[Side]:
    layout, columns = box_columns(sheet.cells.columns) or (None, BOX_NUMBERS)
    if not layout and (cell := sheet.column(BOX_CELL)):
        sheet, layout = unpack_boxes(sheet, cell)
    omissions = Omissions()
    has_object = _has_object(sheet, columns, omissions)
    sheet = replace(sheet, left_out=sheet.left_out + omissions.entries())
    rows = TableRows.of(path, sheet, request, columns, has_object, needs_class=True)
    numbers = rows.sheet.numbers(*columns)
    if not layout:
        return in_each_layout(rows.side(format, numbers), request)
    with np.errstate(all="ignore"):  # an infinite number is refused with its row
        box = to_xywh(numbers, request.layout if request.layout in LAYOUTS else layout)
    return [rows.side(format, box, relative=is_relative(np.abs(numbers).max(axis=1), rows.sheet.place))]


def _has_object(sheet: Sheet, columns: list[str], omissions: Omissions) -> Flags:
    has_box: Flags = (~sheet.cells[columns].isin(NOTHING)).any(axis=1).to_numpy()
    if not (column := class_column(sheet.cells.columns)):
        return has_box
    names = sheet.cells[column]
    # VinBigData's rows, which people often fill with a box of one pixel.
    no_finding = names.isin([name for name in names.unique() if name.lower() == NO_FINDING_CLASS]).to_numpy()
    has_object: Flags = has_box & ~no_finding
    lost_box = ~has_box & names.isin(names[has_object].unique()).to_numpy()
    omissions.add("row", _NO_FINDING, map(sheet.place, np.flatnonzero(no_finding).tolist()))
    omissions.add(
        "row", "it has a class but no box", map(sheet.place, np.flatnonzero(lost_box).tolist()), "warning"
    )
    return has_object
