"""CSV: boxes (TensorFlow style, Open Images), Kaggle's run lengths, and a textbook's ranked list."""

import re
from functools import partial
from typing import Any

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.errors import InputError
from aplens._util.files import Node, read_text
from aplens.data import Instances
from aplens.formats.columns import CORRECT, KNOWN, RUNS, SCORE, box_columns, class_column, image_column
from aplens.formats.shapes import Spans
from aplens.formats.sheet import Sheet, find_header, first_of, read_sheet
from aplens.formats.side import (
    ClassRef,
    ImageRef,
    Numbering,
    Request,
    Side,
    class_numbering,
    is_relative,
    truth_value,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import to_xywh

RUN_LENGTHS = "Run-length CSV"
ANY_CLASS = ClassRef(None, None)


def _is_header(names: list[str]) -> bool:
    return bool(image_column(names) and (box_columns(names) or first_of(RUNS, names)))


def _is_ranking_header(names: list[str]) -> bool:
    return bool(first_of(CORRECT, names)) and not _is_header(names)


def is_ranking(text: str) -> bool:
    return not find_header(text, _is_header) and bool(find_header(text, _is_ranking_header))


def holds_results(text: str) -> bool | None:
    """Judged by a table's header; None if it is no table of boxes or masks."""
    if not (header := find_header(text, _is_header)):
        return None
    names = header[2]
    return "predicted" in names or (bool(first_of(SCORE, names)) and "isgroupof" not in names)


def read_table(path: Node, request: Request) -> list[Side]:
    text = read_text(path)
    if is_ranking(text):
        raise InputError(
            f"{path}: this is a ranked list. Give it alone, with the number of objects as `objects=`."
        )
    sheet = read_sheet(
        text, str(path), _is_header, "filename, class, xmin, ymin, xmax, ymax (and score for results)"
    )
    boxes = box_columns(sheet.cells.columns)
    runs = sheet.column(RUNS) if request.masks or not boxes else None
    geometry = [runs] if runs else boxes[1] if boxes else []

    images = Numbering(str)
    image = images.of(sheet.text(image_column(sheet.cells.columns) or ""))
    size = _sizes(sheet, image, len(images.seen), geometry)
    # A row with nothing but an image's name stands for a background image.
    has_object = (~sheet.cells[geometry].isin(["", "-1"] if runs else [""])).any(axis=1).to_numpy()
    sheet, image = sheet.only(has_object), image[has_object]
    label, classes = _classes(sheet, needed=not runs)
    # Open Images' ground truth has a Confidence column too, and there it is not a score.
    score = sheet.column(SCORE if request.results else SCORE[:1])
    if score and not request.results and (sheet.cells[score] == "").any():
        score = None
    crowd, difficult = sheet.column(("isgroupof", "iscrowd", "crowd")), sheet.column(("difficult",))
    side = partial(
        Side,
        path=path,
        place=sheet.place,
        images=[ImageRef(None, str(name), *size[code]) for name, code in images.seen.items()],
        classes=classes,
        scored=bool(score),
    )
    columns: dict[str, Any] = {
        "image": image,
        "label": label,
        "score": sheet.numbers(score)[:, 0] if score else None,
        "crowd": sheet.flags(crowd) if crowd else None,
        "difficult": sheet.flags(difficult) if difficult else None,
    }
    if runs or not boxes:
        pairs = [_spans(cell, sheet, row) for row, cell in enumerate(sheet.text(geometry[0]))]
        return [
            side(
                RUN_LENGTHS,
                rows=Instances.of(Boxes(np.full((len(pairs), 4), np.nan)), **columns),
                shapes=[Spans(spans, order == "row") for spans in pairs],
                reading={"run_order": order},
            )
            for order in ([request.run_order] if request.run_order else ["column", "row"])
        ]
    numbers = sheet.numbers(*geometry)
    return [
        side(
            "CSV",
            rows=Instances.of(Boxes(to_xywh(numbers, request.layout or boxes[0])), **columns),
            relative=is_relative(np.abs(numbers).max(axis=1), sheet.place),
        )
    ]


def _sizes(sheet: Sheet, image: Ints, images: int, geometry: list[str]) -> Floats:
    size = np.full((images, 2), np.nan)
    for prefix in ("", "img", "image"):
        columns = [f"{prefix}width", f"{prefix}height"]
        if all(name in sheet.cells and name not in geometry for name in columns):
            stated = sheet.numbers(*columns, blank="0")
            given = (stated > 0).all(axis=1)
            size[image[given]] = stated[given]
    return size


def _classes(sheet: Sheet, needed: bool) -> tuple[Ints, list[ClassRef]]:
    if column := class_column(sheet.cells.columns):
        classes = class_numbering()
        return classes.of(sheet.text(column)), [ClassRef.written(key) for key in classes.seen]
    if needed and (others := [name for name in sheet.cells.columns if name not in KNOWN]):
        raise InputError(
            f"{sheet.source}: no class column was found among {words.some(others)}. Name it 'class'."
        )
    return np.zeros(len(sheet.cells), np.int32), [ANY_CLASS]


def _spans(cell: str, sheet: Sheet, row: int) -> Ints:
    tokens = cell.split()
    if len(tokens) % 2 or not re.fullmatch(r"[0-9\s]*", cell) or max(map(len, tokens)) > 12:
        raise InputError(
            f"{sheet.place(row)}: {cell!r:.40} is not pairs of start and length. Fix or remove the row."
        )
    return np.array(tokens, np.int64).reshape(-1, 2)


def read_ranking(text: str, source: str) -> tuple[Flags, Floats | None]:
    """Each verdict and its score, from `score,correct` rows or from words such as "TP FP TP"."""
    if find_header(text, _is_ranking_header) and None in map(truth_value, re.split(r"[\s,;]+", text.strip())):
        sheet = read_sheet(text, source, _is_ranking_header, "score, correct")
        score = sheet.column(SCORE)
        correct = sheet.flags(sheet.column(CORRECT) or "", blank=None)
        return correct, sheet.numbers(score)[:, 0] if score else None
    tokens = re.findall(r"[^\s,;]+", text)
    if None not in map(truth_value, tokens):
        return np.array([truth_value(token) for token in tokens], bool), None
    first = text.strip().partition("\n")[0]
    separator = next((mark for mark in ";\t," if mark in first), None)
    if not re.match(r"\s*[-.\d]", first) or not (separator or len(first.split()) == 2):
        unknown = next(token for token in tokens if truth_value(token) is None)
        raise InputError(
            f"{source}: {unknown!r:.40} is neither right nor wrong. Write TP and FP, or 1 and 0."
        )
    rows = text.strip() if separator else re.sub(r"[ ]+", ";", text.strip())
    return read_ranking(f"score{separator or ';'}correct\n{rows}", source)
