"""A ranked list as rows such as "0.9,TP" and "1. TP", or as verdicts alone."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, takewhile

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens.formats.ranked_list.cells import (
    CELL,
    NUMBERED,
    Cells,
    cells_of,
    first_lines,
    has_verdict,
    is_number,
    is_verdict,
    shape_of,
    without_ornaments,
)
from aplens.formats.ranked_list.columns import Ranking, as_numbers, as_verdicts, in_order

_ADD_A_HEADER = "Name the columns in a first line, such as score,correct or rank,correct."


def without_titles(lines: Sequence[str]) -> tuple[list[int], dict[int, str]]:
    """The numbers of the titles and comments, and the other lines that hold anything, by number."""
    body = {number: line for number, line in enumerate(lines, 1) if CELL.search(line)}
    comments = [number for number, line in body.items() if line[0] == "#" and _is_comment(line)]
    for number in comments:
        del body[number]
    start = dict(zip(body, first_lines(body.values()), strict=False))
    above = list(takewhile(lambda number: _is_prose(start[number]), start))
    first = next((cells_of(line) for number, line in start.items() if number not in above), None)

    def is_title(number: int) -> bool:
        """A line that is built like the first detection's could be a detection with a typo."""
        line = start[number]
        return first is not None and (
            line.rstrip().endswith(":") or shape_of(cells_of(line)) != shape_of(first)
        )

    titles = list(takewhile(is_title, above))
    for number in titles:
        del body[number]
    return sorted(titles + comments), body


def _is_comment(line: str) -> bool:
    """As "# checked" is. "#1 TP" and a spreadsheet's "#N/A,TP" are not."""
    return not line[1:2].isalnum() or not (line[1].isdecimal() or has_verdict(cells_of(line)))


def _is_prose(line: str) -> bool:
    """As "Exercise 1" is. "TO FP", "0.9 not sure" and "List: 1 0 1" are not."""
    cells = cells_of(line)
    verdicts = [cell for cell in cells if is_verdict(cell)]
    has_word = any(len(cell) > 2 and cell.isalpha() and not is_verdict(cell) for cell in cells)
    return has_word and (line.rstrip().endswith(":") or (verdicts in ([], ["1"]) and not is_number(cells[0])))


def _split_rows(cells: Cells) -> list[Cells]:
    """A line such as "0.9 TP, 0.8 FP" holds several rows."""
    if len(cells) > 3:
        count = shape_of(cells).count("word")
        if count and (width := len(cells) / count) in (2, 3):
            return [cells[start : start + int(width)] for start in range(0, len(cells), int(width))]
    return [cells]


def has_columns(body: dict[int, str]) -> bool:
    """Whether ranks or scores stand beside the verdicts. Since 1 and 0 can be either, the shape decides."""
    start = first_lines(body.values())
    if start and all(map(NUMBERED.match, start)) and all(len(cells_of(line)) > 1 for line in start):
        return True
    if all(map(is_verdict, chain.from_iterable(map(CELL.findall, start)))):
        shapes = {shape_of(CELL.findall(line)[:5]) for line in start}
        shape = shapes.pop() if len(shapes) == 1 else ()
        return len(set(shape)) > 1 and shape.count("word") < 2 and (len(start) > 1 or len(shape) == 2)

    def is_row(cells: Cells) -> bool:
        shape = shape_of(cells)
        if len(shape) not in (2, 3) or shape.count("word") > 1:
            return False
        return set(shape) != {"whole"} or len(start) > 1

    rows = [row for line in start for row in _split_rows(cells_of(line))]
    return 2 * sum(map(is_row, rows)) >= len(rows)


def read_verdicts(body: dict[int, str], source: str) -> Ranking:
    def items(text: str) -> list[str]:
        return CELL.findall(without_ornaments(text))

    def place(item: int) -> str:
        for number, row in zip(body, map(items, body.values()), strict=True):
            if item < len(row):
                return f"{source}, line {number}" + (f", item {item + 1}" if len(row) > 1 else "")
            item -= len(row)
        raise IndexError(item)

    return in_order(as_verdicts(items("\n".join(body.values())), place), None, None, place)


def read_rows(body: dict[int, str], source: str) -> Ranking:
    line_of, rows = [], []
    for number, line in body.items():
        for row in _split_rows(cells_of(line)):
            line_of.append(number)
            rows.append(row)

    def place(row: int) -> str:
        return f"{source}, line {line_of[row]}"

    width = Counter(map(len, rows)).most_common(1)[0][0]
    for k, row in enumerate(rows):
        if len(row) != width or width > 3:
            raise InputError(
                f"{place(k)}: {body[line_of[k]].strip()!r:.40} does not fit the list. Give each detection "
                "a line with its verdict and, in all lines or in none, its rank and its score."
            )
    columns: list[Cells] = list(zip(*rows, strict=True))

    def verdict_likeness(k: int) -> tuple[int, int, int, int]:
        start = columns[k][:1000]
        shape = shape_of(start)
        return shape.count("word") * 2 > len(start), sum(map(is_verdict, start)), shape.count("whole"), k

    is_numbered = all(map(NUMBERED.match, body.values()))
    verdict = max(range(is_numbered, width), key=verdict_likeness)
    if verdict == 0 and all(re.fullmatch(r"\s*0,\d+\s*", line) for line in body.values()):
        raise InputError(f"{place(0)}: {','.join(rows[0])!r:.40} is a score without a verdict. Add TP or FP.")
    correct = as_verdicts(columns.pop(verdict), place)
    numbers = [as_numbers(column, place) for column in columns]
    return in_order(correct, *_scores_and_ranks(numbers, is_numbered, source), place)


def _scores_and_ranks(
    columns: list[Floats], is_numbered: bool, source: str
) -> tuple[Floats | None, Floats | None]:
    """Which of one or two columns of numbers is which."""
    for k, column in enumerate(columns):
        counting = np.arange(len(column))
        is_shuffled = len(columns) == 2 and np.array_equal(np.sort(column), counting + 1)
        if is_numbered or is_shuffled or any(np.array_equal(column, counting + first) for first in (0, 1)):
            return columns[1 - k] if len(columns) == 2 else None, column
    if len(columns) == 2:
        raise InputError(
            f"{source}: each row has two numbers, and neither counts 1, 2, 3. {_ADD_A_HEADER} With decimal "
            "commas, separate the cells by semicolons."
        )
    [column] = columns
    could_be_ranks = (column % 1 == 0).all() and (1 in column or np.ptp(column) < 2 * len(column))
    if could_be_ranks and (np.diff(column) > 0).any():
        raise InputError(
            f"{source}: the numbers {words.some(f'{number:g}' for number in column)} could be ranks, lowest "
            f"first, or scores, highest first. {_ADD_A_HEADER}"
        )
    return column, None
