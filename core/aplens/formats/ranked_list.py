"""A textbook's ranked list: whether each detection is right, and perhaps its rank and its score.

It is a table with a header, rows without one ("0.9,TP", "1. TP"), or verdicts alone ("TP FP TP").
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np

from aplens._util import limits, words
from aplens._util.arrays import Flags, Floats
from aplens._util.errors import InputError
from aplens.data.account import LeftOut, Omissions
from aplens.formats.columns import CORRECT, KNOWN, RUNS, SCORE, has_boxes
from aplens.formats.sheet import Header, find_header, first_of, plain_name, read_sheet
from aplens.formats.side import truth_value

Cells = Sequence[str]  # of one line or row
Place = Callable[[int], str]  # where a row is, for a message

_RANK = ("rank", "ranking", "position", "order")
_VERDICT = (*CORRECT, "tporfp")
_VAGUE_VERDICT = ("result", "outcome", "status", "label")  # only beside a score or a rank
# Names of a column that are also verdicts, each with the words of a list that uses it as one.
_ALSO_VERDICTS = {
    "tp": {"tp", "fp"},
    "correct": {"correct", "incorrect", "wrong"},
    "right": {"right", "wrong"},
    "hit": {"hit", "miss"},
}
_OTHER_COLUMNS = {*KNOWN, *_RANK, "detection"} - set(_ALSO_VERDICTS)
# The form of a list is judged by its start.
_FIRST_LINES, _FIRST_CHARACTERS = 30, 1000
# A label file of 0 and 1 alone has a box, or a polygon through the image's corners, on each line.
_NUMBERS_OF_A_LABEL = range(4, 13)

_SEPARATORS = r"\s,;|:=>→\"'()\[\]{}\ufeff"
_CELL = re.compile(rf"(?:[^{_SEPARATORS}.]++|\.(?=\d))++")
_CELL_WITH_DECIMAL_COMMA = re.compile(rf"(?<!\d,)-?\d+,\d+%?(?![\d.]|,\S)|{_CELL.pattern}")
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
# A bullet, the sign in "#1", and the dash in "1 - TP".
_ORNAMENT = re.compile(r"^ *(?:[-*•] +(?=\S)|#(?=\d))|(?<=\d) ?[-–] ?(?=[^\W\d])", re.MULTILINE)
# The rule under a Markdown table's header, and a code fence.
_MARKDOWN = re.compile(r"^([ |:+]*---[-|:+ ]*|```\w*)$", re.MULTILINE)
_ORNAMENT_MARK = re.compile("[-–*•#]")  # far quicker to look for
_NUMBERED = re.compile(r"\s*(#\d|\(?\d+[.)](?!\d|\s*\d\.(?!\d)))")

_HOW_TO_WRITE = "Write TP and FP, or 1 and 0, with spaces or commas between."
_ADD_A_HEADER = "Name the columns in a first line, such as score,correct or rank,correct."


class Ranking(NamedTuple):
    correct: Flags
    scores: Floats | None  # without them, `correct` is in ranked order
    order: str  # what decides the order, in words
    left_out: tuple[LeftOut, ...] = ()

    @property
    def best_first(self) -> Flags:
        return self.correct if self.scores is None else self.correct[np.argsort(-self.scores, kind="stable")]


def read_ranking(text: str, source: str) -> Ranking:
    """Every line is used, listed as left out, or named in an error."""
    lines = _lines(text)
    limits.enforce(len(lines) - 1, limits.ROWS, "rows", source)
    if header := _header(lines):
        return _read_table(lines, header, source)
    titles, body = _without_titles(lines)
    ranking = _read_rows(body, source) if _has_columns(body) else _read_verdicts(body, source)
    omissions = Omissions()
    omissions.add("line", "a title or a comment", (f"{source}, line {number}" for number in titles))
    return ranking._replace(left_out=omissions.entries())


def is_ranking(text: str) -> bool:
    """Whether a file that starts so is a ranked list, and cannot be labels, class names or image names."""
    lines = _lines(text[:20_000])
    if _header(lines):
        return True
    body = list(_without_titles(lines)[1].values())
    rows = [_cells(line) for line in body]
    written = [cell.lower() for cell in chain(*rows) if not _is_number(cell)]
    has_scores = any(map(_is_fraction, chain(*rows)))
    if not written:
        digits = [_CELL.findall(line) for line in body]
        if all(map(_is_verdict, chain(*digits))):
            is_label = all(len(line.split()) in _NUMBERS_OF_A_LABEL and "," not in line for line in body)
            return sum(map(len, digits)) > 2 and not is_label
        # VOC's image lists have an id, a space and a flag.
        is_image_list = not has_scores and all(re.fullmatch(r"[\d\s]+", line) for line in body)
        return not is_image_list and _mostly([len(row) in (2, 3) and _has_verdict(row) for row in rows])
    has_box = any(len(row) > 4 and all(map(_is_number, row[1:])) for row in rows)
    is_name_list = len(set(written)) == len(written) and not has_scores
    return _mostly(list(map(_is_verdict, written))) and not (has_box or is_name_list)


def _mostly(flags: Sequence[bool]) -> bool:
    """Not all, so that a list with a typo is still taken for one, and the typo is named."""
    return 3 * sum(flags) >= 2 * len(flags)


def _lines(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
    return (_MARKDOWN.sub("", text) if "---" in text or "```" in text else text).split("\n")


def _start(lines: Iterable[str]) -> list[str]:
    return [line[:_FIRST_CHARACTERS] for line in islice(lines, _FIRST_LINES)]


def _without_ornaments(text: str) -> str:
    return _ORNAMENT.sub(" ", text) if _ORNAMENT_MARK.search(text) else text


def _cells(line: str) -> list[str]:
    """A comma between digits is a decimal comma only where something else separates the cells."""
    cells = _CELL_WITH_DECIMAL_COMMA.findall(_without_ornaments(line))
    return cells[0].split(",") if len(cells) == 1 else cells


def _is_verdict(cell: str) -> bool:
    return truth_value(cell) is not None


def _has_verdict(cells: Cells) -> bool:
    return any(map(_is_verdict, cells))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_fraction(cell: str) -> bool:
    return _is_number(cell) and not cell.lstrip("+-").isdecimal()


def _shape(cells: Cells) -> tuple[str, ...]:
    return tuple("fraction" if _is_fraction(c) else "whole" if _is_number(c) else "word" for c in cells)


# A table with a header


def _verdict_column(names: Sequence[str]) -> str | None:
    if has_boxes(names) or first_of(RUNS, names):
        return None
    return first_of(_VERDICT + _VAGUE_VERDICT if first_of(SCORE + _RANK, names) else _VERDICT, names)


def _header(lines: Sequence[str]) -> Header | None:
    """The line that names the columns, if one comes before the first detection."""
    start = _start(lines)
    rows = [_cells(line) for line in start]
    spaced = None
    for number, (line, cells) in enumerate(zip(start, rows, strict=True)):
        header = find_header(lines[number], lambda names: bool(_verdict_column(names)))
        below = {cell.lower() for cell in chain(*rows[number + 1 :])}
        if header and not _could_be_detections(cells, header.names, below):
            return header._replace(line=number)
        names = [plain_name(name) for name in line.split()]
        if not spaced and _verdict_column(names) and first_of(SCORE + _RANK, names):
            spaced = Header(number, " ", names)
        if _has_verdict(cells) and all(_is_verdict(cell) or _is_number(cell) for cell in cells):
            break
    return spaced


def _could_be_detections(cells: Cells, names: Sequence[str], below: set[str]) -> bool:
    """A line "TP" heads a column of 1 and 0, but above "FP" it is the first detection."""
    own = [_ALSO_VERDICTS[word] for word in map(plain_name, cells) if word in _ALSO_VERDICTS]
    if not own or first_of(_OTHER_COLUMNS, names):
        return False
    if any(map(_is_number, cells)) or not _has_verdict(list(below)) or len(set(names)) < len(names):
        return True
    spells_it_otherwise = "right" in below and not below & set(names)
    return bool(below & set().union(*own)) and not spells_it_otherwise


def _read_table(lines: list[str], header: Header, source: str) -> Ranking:
    if header.separator == " ":
        lines = ["\t".join(line.split()) if not line.startswith("# ") else line for line in lines]
    sheet = read_sheet("\n".join(lines), source, lambda names: names == header.names, "score, correct")
    verdict, score, rank = _verdict_column(header.names) or "", sheet.column(SCORE), sheet.column(_RANK)
    correct = sheet.flags(verdict, blank=None)
    scores, ranks = (_numbers(sheet.text(name), sheet.place) if name else None for name in (score, rank))
    return _in_order(correct, scores, ranks, sheet.place)._replace(left_out=sheet.left_out)


# Lines without a header


def _without_titles(lines: Sequence[str]) -> tuple[list[int], dict[int, str]]:
    """The numbers of the titles and comments, and the other lines that hold anything, by number."""
    body = {number: line for number, line in enumerate(lines, 1) if _CELL.search(line)}
    comments = [number for number, line in body.items() if line[0] == "#" and _is_comment(line)]
    for number in comments:
        del body[number]
    start = dict(zip(body, _start(body.values()), strict=False))
    above = list(takewhile(lambda number: _is_prose(start[number]), start))
    first = next((_cells(line) for number, line in start.items() if number not in above), None)

    def is_title(number: int) -> bool:
        """A line that is built like the first detection's could be a detection with a typo."""
        line = start[number]
        return first is not None and (line.rstrip().endswith(":") or _shape(_cells(line)) != _shape(first))

    titles = list(takewhile(is_title, above))
    for number in titles:
        del body[number]
    return sorted(titles + comments), body


def _is_comment(line: str) -> bool:
    """As "# checked" is. "#1 TP" and a spreadsheet's "#N/A,TP" are not."""
    return not line[1:2].isalnum() or not (line[1].isdecimal() or _has_verdict(_cells(line)))


def _is_prose(line: str) -> bool:
    """As "Exercise 1" is. "TO FP", "0.9 not sure" and "List: 1 0 1" are not."""
    cells = _cells(line)
    verdicts = [cell for cell in cells if _is_verdict(cell)]
    has_word = any(len(cell) > 2 and cell.isalpha() and not _is_verdict(cell) for cell in cells)
    return has_word and (
        line.rstrip().endswith(":") or (verdicts in ([], ["1"]) and not _is_number(cells[0]))
    )


def _split_rows(cells: Cells) -> list[Cells]:
    """A line such as "0.9 TP, 0.8 FP" holds several rows."""
    if len(cells) > 3:
        count = _shape(cells).count("word")
        if count and (width := len(cells) / count) in (2, 3):
            return [cells[start : start + int(width)] for start in range(0, len(cells), int(width))]
    return [cells]


def _has_columns(body: dict[int, str]) -> bool:
    """Whether ranks or scores stand beside the verdicts. Since 1 and 0 can be either, the shape decides."""
    start = _start(body.values())
    if start and all(map(_NUMBERED.match, start)) and all(len(_cells(line)) > 1 for line in start):
        return True
    if all(map(_is_verdict, chain.from_iterable(map(_CELL.findall, start)))):
        shapes = {_shape(_CELL.findall(line)[:5]) for line in start}
        shape = shapes.pop() if len(shapes) == 1 else ()
        return len(set(shape)) > 1 and shape.count("word") < 2 and (len(start) > 1 or len(shape) == 2)

    def is_row(cells: Cells) -> bool:
        shape = _shape(cells)
        if len(shape) not in (2, 3) or shape.count("word") > 1:
            return False
        return set(shape) != {"whole"} or len(start) > 1

    rows = [row for line in start for row in _split_rows(_cells(line))]
    return 2 * sum(map(is_row, rows)) >= len(rows)


def _read_verdicts(body: dict[int, str], source: str) -> Ranking:
    def items(text: str) -> list[str]:
        return _CELL.findall(_without_ornaments(text))

    def place(item: int) -> str:
        for number, row in zip(body, map(items, body.values()), strict=True):
            if item < len(row):
                return f"{source}, line {number}" + (f", item {item + 1}" if len(row) > 1 else "")
            item -= len(row)
        raise IndexError(item)

    return _in_order(_verdicts(items("\n".join(body.values())), place), None, None, place)


def _read_rows(body: dict[int, str], source: str) -> Ranking:
    line_of, rows = [], []
    for number, line in body.items():
        for row in _split_rows(_cells(line)):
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
        shape = _shape(start)
        return shape.count("word") * 2 > len(start), sum(map(_is_verdict, start)), shape.count("whole"), k

    is_numbered = all(map(_NUMBERED.match, body.values()))
    verdict = max(range(is_numbered, width), key=verdict_likeness)
    if verdict == 0 and all(re.fullmatch(r"\s*0,\d+\s*", line) for line in body.values()):
        raise InputError(f"{place(0)}: {','.join(rows[0])!r:.40} is a score without a verdict. Add TP or FP.")
    correct = _verdicts(columns.pop(verdict), place)
    numbers = [_numbers(column, place) for column in columns]
    return _in_order(correct, *_scores_and_ranks(numbers, is_numbered, source), place)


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


# What all forms share


def _verdicts(cells: Cells, place: Place) -> Flags:
    meaning = {cell: truth_value(cell) for cell in set(cells)}
    if None in meaning.values():
        k = next(k for k, cell in enumerate(cells) if meaning[cell] is None)
        advice = " Start a title with #, and name any other columns in a header." if k == 0 else ""
        raise InputError(f"{place(k)}: {cells[k]!r:.40} is neither right nor wrong. {_HOW_TO_WRITE}{advice}")
    return np.array([meaning[cell] for cell in cells], bool)


def _numbers(cells: Cells, place: Place) -> Floats:
    def value(cell: str) -> float:
        try:
            return float(cell.replace(",", ".").replace(" %", "%").replace("%", "e-2"))
        except ValueError:
            return np.nan

    values = np.array(list(map(value, cells)), float)
    if not np.isfinite(values).all():
        k = int(np.argmin(np.isfinite(values)))
        raise InputError(f"{place(k)}: {cells[k]!r:.40} is not a number. Fix or remove the row.")
    return values


def _in_order(correct: Flags, scores: Floats | None, ranks: Floats | None, place: Place) -> Ranking:
    if scores is not None and (ranks is None or len(np.unique(ranks)) < len(ranks)):
        return Ranking(correct, scores, "ordered by score, highest first")  # ranks that repeat are per image
    if ranks is None:
        return Ranking(correct, None, "in the order written")
    order = np.argsort(ranks, kind="stable")
    if scores is None:
        expected = np.arange(len(ranks)) + ranks.min(initial=1)
        if (skipped := ranks[order] > expected).any():
            k = int(np.argmax(skipped))
            raise InputError(
                f"{place(order[k])}: it has rank {ranks[order[k]]:g}, but no line has rank {expected[k]:g}. "
                "List every detection, the wrong ones too."
            )
        return Ranking(correct[order], None, "ordered by rank")
    if (rising := np.diff(scores[order]) > 0).any():
        before, row = order[np.argmax(rising) :][:2]
        raise InputError(
            f"{place(row)}: rank {ranks[row]:g} has a higher score than rank {ranks[before]:g}, "
            f"{scores[row]:g} against {scores[before]:g}. Remove the ranks or the scores."
        )
    return Ranking(correct[order], scores[order], "ordered by rank and score, which agree")
