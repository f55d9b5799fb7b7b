"""Kaggle's run lengths: a CSV with `start length ...` in each row."""

import re

import numpy as np

from aplens._util.arrays import Ints
from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens.formats.columns import RUNS, has_boxes, image_column
from aplens.formats.format import Format, Request, Source
from aplens.formats.shapes import Spans
from aplens.formats.sheet import Sheet, find_header, first_of, read_sheet
from aplens.formats.side import MASKS, Side
from aplens.formats.table_rows import TABLE_SUFFIXES, TableRows, holds_results

NAME = "Run-length CSV"


def has_runs(names: list[str]) -> bool:
    return bool(image_column(names) and first_of(RUNS, names))


def _read(source: Source, request: Request) -> list[Side]:
    sheet = read_sheet(read_text(source.path), str(source.path), has_runs, "ImageId, EncodedPixels")
    column = sheet.column(RUNS) or ""
    has_object = ~sheet.cells[column].isin(["", "-1"]).to_numpy()
    rows = TableRows.of(source.path, sheet, request, [column], has_object, needs_class=False)
    pairs = [_spans(cell, rows.sheet, row) for row, cell in enumerate(rows.sheet.text(column))]
    return [
        rows.side(
            NAME,
            np.full((len(pairs), 4), np.nan),
            geometries=frozenset({MASKS}),
            shapes=[Spans(spans, order == "row") for spans in pairs],
            reading={"run_order": order},
        )
        for order in ([request.run_order] if request.run_order else ["column", "row"])
    ]


def _spans(cell: str, sheet: Sheet, row: int) -> Ints:
    tokens = cell.split()
    if len(tokens) % 2 or not re.fullmatch(r"[0-9\s]*", cell) or max(map(len, tokens)) > 12:
        raise InputError(
            f"{sheet.place(row)}: {cell!r:.40} is not pairs of start and length. Fix or remove the row."
        )
    return np.array(tokens, np.int64).reshape(-1, 2)


FORMAT = Format(
    NAME,
    TABLE_SUFFIXES,
    recognises=lambda start: bool(find_header(start.text, lambda n: has_runs(n) and not has_boxes(n))),
    holds_results=lambda start: holds_results(start, has_runs),
    read=_read,
)
