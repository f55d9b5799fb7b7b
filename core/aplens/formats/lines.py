"""Text files whose rows are a name or an index, and then numbers."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, offsets, ranges
from aplens._util.errors import InputError
from aplens._util.files import Node, read_text
from aplens._util.progress import tracked
from aplens.data.account import LeftOut, Omissions

NO_ROWS = "no line in it is a class and a box"
NOTE_NAMES = re.compile(r"(readme.*|licen[cs]e|classes|requirements|_darknet)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Lines:
    files: list[Node]
    file: Ints
    line: Ints
    head: list[str]  # what stands before the numbers
    start: Ints  # row k's numbers are numbers[start[k] : start[k + 1]]
    numbers: Floats
    flagged: list[int]  # rows that end in the word "difficult"
    left_out: tuple[LeftOut, ...]

    @property
    def lengths(self) -> Ints:
        """How many numbers each row has."""
        return np.diff(self.start)

    def require(self, sound: Flags, expected: str) -> None:
        if not sound.all():
            row = int(np.argmin(sound))
            raise InputError(
                f"{self.place(row)}: it has {self.lengths[row]} numbers, and should be {expected}. Fix or "
                "remove it."
            )

    def names(self, numbers: int) -> list[str]:
        """What stands before the last `numbers` numbers. A name may itself end in some, as "class 2" does."""
        heads = list(self.head)
        for row in np.flatnonzero(self.lengths > numbers):
            extra = self.numbers[self.start[row] : self.start[row + 1] - numbers]
            if not (np.isfinite(extra).all() and (extra == np.round(extra)).all()):
                self.require(np.arange(len(heads)) != row, f"a name and {numbers} numbers")
            heads[row] += "".join(f" {int(value)}" for value in extra)
        return heads

    def place(self, row: int) -> str:
        return f"{self.files[self.file[row]]}, line {self.line[row]}"

    def without(self, first: Ints, count: Ints) -> "Lines":
        """Less each row's `count` numbers from its position `first`."""
        numbers = np.delete(self.numbers, ranges(self.start[:-1] + first, count))
        return replace(self, numbers=numbers, start=self.start - offsets(count))

    def last(self, count: int) -> Floats:
        """The last `count` numbers of each row."""
        return np.asarray(self.numbers[self.start[1:, None] - np.arange(count, 0, -1)])


def read_lines(files: Sequence[Node], what: str) -> Lines:
    kept: list[Node] = []
    heads: list[str] = []
    flagged: list[int] = []
    numbers, lengths, line_numbers, per_file = array("d"), array("q"), array("q"), []
    spellings: dict[str, str] = {}  # so that a million rows share a few strings
    omissions = Omissions()
    for file in tracked(files, f"Reading {what}"):
        text = read_text(file)
        if _is_note(file, text):
            omissions.add("file", NO_ROWS, [file.name])
            continue
        before, titles = len(heads), []
        for line_number, line in enumerate(text.splitlines(), 1):
            if not (tokens := line.split()):
                continue
            try:
                head, values = tokens[0], list(map(float, tokens[1:]))
            except ValueError:
                values = []
            if len(values) < 4 or head[0] == "#" or head[-1] in ",;":
                head, values, is_flagged = _untidy(line)
                if not values and (len(heads) == before or not head or head[0] == "#"):
                    if head:
                        titles.append(f"{file.name}, line {line_number}")
                    continue
                if len(values) < 4:
                    raise InputError(
                        f"{file}, line {line_number}: {line.strip()!r:.80} is not a class and a box. "
                        "Fix or remove the line."
                    )
                if is_flagged:
                    flagged.append(len(heads))
            heads.append(spellings.setdefault(head, head))
            numbers.fromlist(values)
            lengths.append(len(values))
            line_numbers.append(line_number)
        limits.enforce(len(heads), limits.ROWS, "or more rows", what)
        limits.enforce(len(numbers), 6 * limits.ROWS, "or more numbers", what)
        if len(heads) > before or not titles:
            kept.append(file)
            per_file.append(len(heads) - before)
            if titles:
                omissions.add("line", "a title or a comment", titles)
        else:
            omissions.add("file", NO_ROWS, [file.name])
    file_of_row = np.repeat(np.arange(len(kept), dtype=np.int32), per_file)
    start = offsets(np.asarray(lengths))
    return Lines(
        kept,
        file_of_row,
        np.asarray(line_numbers),
        heads,
        start,
        np.asarray(numbers),
        flagged,
        omissions.entries(),
    )


def _is_note(file: Node, text: str) -> bool:
    """A README may hold a few numbers, and a picture may be called license.jpg."""
    if not NOTE_NAMES.fullmatch(file.stem):
        return False
    return not all(len(_untidy(line)[1]) >= 4 for line in text.splitlines() if line.strip())


def holds_rows(file: Node, text: str) -> bool:
    return bool(numbers_in_first_row(text)) and not _is_note(file, text.rpartition("\n")[0] or text)


def numbers_in_first_row(text: str) -> int:
    return next((len(values) for line in text.splitlines() if len(values := _untidy(line)[1]) >= 4), 0)


def _untidy(line: str) -> tuple[str, list[float], bool]:
    """A row with spaces in its name, other separators or decimal commas. A title gives no numbers."""
    if line.lstrip().startswith("#"):
        return "#", [], False
    tokens = re.sub(r"[;\"]|,(?=\s|$)", " ", line).split()
    if len(tokens) < 5 and ";" not in line:
        tokens = " ".join(tokens).replace(",", " ").split()
    is_flagged = len(tokens) > 1 and tokens[-1].lower() == "difficult"
    del tokens[len(tokens) - is_flagged :]
    values: list[float] = []
    while len(tokens) > 1 and (value := _number(tokens[-1])) is not None:
        values.append(value)
        tokens.pop()
    looks_like_a_row = (
        len(values) > 1 or sum(_number(token) is not None for token in tokens) + len(values) > 2
    )
    if tokens and not values and (looks_like_a_row or (_number(tokens[0]) is not None and len(tokens) == 1)):
        values = [np.nan]  # a damaged row, which must not pass for a title
    elif not looks_like_a_row and tokens and _number(tokens[0]) is None:
        values = []
    return " ".join(tokens), values[::-1], is_flagged


def _number(token: str) -> float | None:
    try:
        return float(token.replace(",", "."))
    except ValueError:
        return None
