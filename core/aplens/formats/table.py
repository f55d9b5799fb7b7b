"""A CSV with a box in each row: TensorFlow style, Open Images, Kaggle's, and the like."""

from dataclasses import replace

from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens.formats import image_labels, run_lengths
from aplens.formats.columns import has_boxes, image_column
from aplens.formats.format import Format, Request, Source
from aplens.formats.ranked_list import is_ranking
from aplens.formats.sheet import find_header, read_sheet
from aplens.formats.side import Side
from aplens.formats.table_boxes import read_boxes
from aplens.formats.table_rows import TABLE_SUFFIXES, holds_results

NAME = "CSV"


def _is_header(names: list[str]) -> bool:
    return bool(image_column(names) and has_boxes(names))


def _read(source: Source, request: Request) -> list[Side]:
    path, text = source.path, read_text(source.path)
    if request.masks and find_header(text, run_lengths.has_runs):
        return run_lengths.FORMAT.read(source, request)
    if not find_header(text, _is_header) and find_header(text, image_labels.is_labels_header):
        raise InputError(
            f"{path}: these are Open Images' verified labels, which hold no boxes. Give the boxes' CSV in "
            "its place, and this file as `image_labels=`."
        )
    if not find_header(text, _is_header) and is_ranking(text):
        raise InputError(
            f"{path}: this is a ranked list. Give it alone, with the number of objects as `objects=`."
        )
    sheet = read_sheet(
        text, str(path), _is_header, "filename, class, xmin, ymin, xmax, ymax (and score for results)"
    )
    sides = read_boxes(NAME, path, sheet, request)
    if request.results or not image_labels.has_open_images_columns(list(sheet.cells.columns)):
        return sides
    return [replace(side, protocol=image_labels.PROTOCOL) for side in sides]


FORMAT = Format(
    NAME,
    TABLE_SUFFIXES,
    recognises=lambda start: bool(find_header(start.text, _is_header)),
    holds_results=lambda start: holds_results(start, _is_header),
    read=_read,
)
