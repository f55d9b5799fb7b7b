"""The lines of a typed list, and the cells of a line."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from aplens.formats.side import truth_value

Cells = Sequence[str]  # of one line or row

# The form of a list is judged by its start.
_FIRST_LINES, _FIRST_CHARACTERS = 30, 1000

_SEPARATORS = r"\s,;|:=>→\"'()\[\]{}\ufeff"
CELL = re.compile(rf"(?:[^{_SEPARATORS}.]++|\.(?=\d))++")
_CELL_WITH_DECIMAL_COMMA = re.compile(rf"(?<!\d,)-?\d+,\d+%?(?![\d.]|,\S)|{CELL.pattern}")
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
# A bullet, the sign in "#1", and the dash in "1 - TP".
_ORNAMENT = re.compile(r"^ *(?:[-*•] +(?=\S)|#(?=\d))|(?<=\d) ?[-–] ?(?=[^\W\d])", re.MULTILINE)
# The rule under a Markdown table's header, and a code fence.
_MARKDOWN = re.compile(r"^([ |:+]*---[-|:+ ]*|```\w*)$", re.MULTILINE)
_ORNAMENT_MARK = re.compile("[-–*•#]")  # far quicker to look for
NUMBERED = re.compile(r"\s*(#\d|\(?\d+[.)](?!\d|\s*\d\.(?!\d)))")


def lines_of(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("−", "-")
    return (_MARKDOWN.sub("", text) if "---" in text or "```" in text else text).split("\n")


def first_lines(lines: Iterable[str]) -> list[str]:
    return [line[:_FIRST_CHARACTERS] for line in islice(lines, _FIRST_LINES)]


def without_ornaments(text: str) -> str:
    return _ORNAMENT.sub(" ", text) if _ORNAMENT_MARK.search(text) else text


def cells_of(line: str) -> list[str]:
    """A comma between digits is a decimal comma only where something else separates the cells."""
    cells = _CELL_WITH_DECIMAL_COMMA.findall(without_ornaments(line))
    return cells[0].split(",") if len(cells) == 1 else cells


def is_verdict(cell: str) -> bool:
    return truth_value(cell) is not None


def has_verdict(cells: Cells) -> bool:
    return any(map(is_verdict, cells))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_fraction(cell: str) -> bool:
    return is_number(cell) and not cell.lstrip("+-").isdecimal()


def shape_of(cells: Cells) -> tuple[str, ...]:
    return tuple("fraction" if is_fraction(c) else "whole" if is_number(c) else "word" for c in cells)
