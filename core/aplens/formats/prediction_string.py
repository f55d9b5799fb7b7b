"""Kaggle's submissions: a row for each image, with all its detections in one PredictionString."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens.formats.columns import BOX_NUMBERS, image_column
from aplens.formats.fields import NOTHING
from aplens.formats.format import Format, Request, Source
from aplens.formats.sheet import Sheet, find_header, read_sheet
from aplens.formats.side import NUMBER, RELATIVE_BELOW, Side
from aplens.formats.table_boxes import NO_FINDING_CLASS, read_boxes
from aplens.formats.table_rows import TABLE_SUFFIXES

NAME = "PredictionString CSV"
_COLUMN = "predictionstring"
_GROUPS = (["class", "score", *BOX_NUMBERS], ["score", *BOX_NUMBERS])


def _is_header(names: list[str]) -> bool:
    return _COLUMN in names and bool(image_column(names))


def _read(source: Source, request: Request) -> list[Side]:
    path = source.path
    sheet = read_sheet(read_text(path), str(path), _is_header, "image_id, PredictionString")
    cells: list[list[str]] = [[] if cell in NOTHING else cell.split() for cell in sheet.cells[_COLUMN]]
    fields = _fields(cells, sheet)
    size = len(fields)
    limits.enforce(sum(map(len, cells)) // size, limits.ROWS, "rows", str(path))
    # An image with no detections keeps one row, which is empty.
    groups = [[cell[k : k + size] for k in range(0, len(cell), size)] or [[""] * size] for cell in cells]
    images = sheet.cells[image_column(sheet.cells.columns) or ""].repeat(list(map(len, groups)))
    table = pd.DataFrame([group for own in groups for group in own], images.index, fields, dtype=str)
    table["filename"] = images.to_numpy()
    if "class" in fields:
        _mark_no_finding(table)
    return read_boxes(NAME, path, replace(sheet, cells=table), request)


def _value(token: str) -> float:
    token = token.replace(",", ".")
    return float(token) if re.fullmatch(NUMBER, token) else float("nan")


def _fits(cell: Sequence[str], fields: list[str]) -> bool:
    size = len(fields)
    if len(cell) % size or not all(0 <= _value(token) <= 1 for token in cell[fields.index("score") :: size]):
        return False
    return "class" not in fields or not any(_value(token) % 1 > 0 for token in cell[::size])


def _fields(cells: Sequence[Sequence[str]], sheet: Sheet) -> list[str]:
    """What the numbers of a group are. Where neither fits, the one that fits more rows finds the fault."""
    fits = [[_fits(cell, fields) for cell in cells] for fields in _GROUPS]
    best = max(fits, key=sum)
    if not all(best):
        row = best.index(False)
        raise InputError(
            f"{sheet.place(row)}: {' '.join(cells[row])!r:.60} is not groups of a score from 0 to 1 and a "
            "box, with a class before the score in every row or in none. Fix or remove the row."
        )
    return _GROUPS[fits.index(best)]


def _mark_no_finding(table: pd.DataFrame) -> None:
    """`14 1 0 0 1 1` is the answer for an image with nothing on it. In 0-1 units it is the whole image."""
    numbers = np.column_stack([pd.to_numeric(table[name], errors="coerce") for name in BOX_NUMBERS])
    is_one_pixel = (numbers == [0, 0, 1, 1]).all(axis=1)
    if not 0 < np.nanmax(numbers[~is_one_pixel], initial=0) < RELATIVE_BELOW:
        table.loc[is_one_pixel, "class"] = NO_FINDING_CLASS


FORMAT = Format(
    NAME,
    TABLE_SUFFIXES,
    recognises=lambda start: bool(find_header(start.text, _is_header)),
    holds_results=lambda _: True,
    read=_read,
)
