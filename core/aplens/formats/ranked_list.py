"""A textbook's ranked list: whether each detection is right, and perhaps its score."""

import re

import numpy as np

from aplens._util.arrays import Flags, Floats
from aplens._util.errors import InputError
from aplens.formats.columns import CORRECT, RUNS, SCORE, has_boxes
from aplens.formats.sheet import find_header, first_of, read_sheet
from aplens.formats.side import truth_value


def _is_ranking_header(names: list[str]) -> bool:
    return bool(first_of(CORRECT, names)) and not (has_boxes(names) or first_of(RUNS, names))


def is_ranking(text: str) -> bool:
    return bool(find_header(text, _is_ranking_header))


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
