"""A table as people save it: any separator, a title above the header, blank rows, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from aplens._util import limits
from aplens._util.arrays import Flags, Floats
from aplens._util.errors import InputError
from aplens.data.account import LeftOut, Omissions
from aplens.formats.side import loosely, truth_value

_LINES_TO_SEARCH = 30
_TITLE = "a title or a comment"


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    # Text, indexed by line number. Columns are named in lower case, letters and digits only.
    cells: pd.DataFrame
    line_place: Callable[[int], str]
    left_out: tuple[LeftOut, ...]
    titles: Mapping[str, str]  # of the file's own columns: in lower case, with _ for a space

    def place(self, row: int) -> str:
        return self.line_place(self.cells.index[row])

    def column(self, names: Iterable[str]) -> str | None:
        return first_of(names, self.cells.columns)

    def only(self, rows: Flags) -> "Sheet":
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def text(self, column: str) -> list[str]:
        self._refuse(column, (self.cells[column] == "").to_numpy(), "is empty. Fill it in, or remove the row")
        return list(self.cells[column].to_numpy(object))

    def numbers(self, *columns: str, blank: str = "") -> Floats:
        """(rows, columns). The columns are read together, since they share a decimal mark."""
        cells = self.cells[list(columns)].replace("", blank)
        commas = [name for name in columns if cells[name].str.contains(",", regex=False).any()]
        if commas:
            points = any(cells[name].str.contains(".", regex=False).any() for name in columns)
            grouped = all(
                cells[name].str.fullmatch(r"[^,]*|-?[1-9]\d{0,2}(,\d{3})+").all() for name in commas
            )
            sparse = np.mean([cells[name].str.contains(",", regex=False).mean() for name in columns]) < 0.9
            if points or (grouped and sparse):
                why = (
                    "could hold a decimal comma or a thousands separator. Save it without thousands "
                    "separators"
                )
                self._refuse(commas[0], cells[commas[0]].str.contains(",", regex=False).to_numpy(), why)
        values = np.empty(cells.shape)
        for k, name in enumerate(columns):
            text = cells[name].str.replace(",", ".", regex=False) if name in commas else cells[name]
            try:
                values[:, k] = text.to_numpy(object)
            except ValueError:
                bad = pd.to_numeric(text, errors="coerce").isna().to_numpy()
                self._refuse(name, bad | (~bad.any()), "is not a number. Fix or remove the row")
        return values

    def flags(self, column: str, blank: bool | None = False) -> Flags:
        cells = self.cells[column]
        # Open Images writes -1 for "not known".
        meaning = {word: blank if word in ("", "-1") else truth_value(word) for word in cells.unique()}
        values = cells.map(meaning)
        self._refuse(column, values.isna().to_numpy(), "is neither yes nor no. Write 1 or 0")
        return values.to_numpy(bool)

    def _refuse(self, column: str, bad: Flags, why: str) -> None:
        if bad.any():
            row = int(np.argmax(bad))
            cell = self.cells[column].iloc[row]
            raise InputError(f"{self.place(row)}: {column} {f'{cell!r:.40} ' if cell else ''}{why}.")


def first_of(names: Iterable[str], present: Collection[str]) -> str | None:
    return next((name for name in names if name in present), None)


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> Header | None:
    for line_number, line in enumerate(islice(io.StringIO(text[:200_000], newline=None), _LINES_TO_SEARCH)):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            names = [plain_name(cell) for cell in cells]
            if is_header(names):
                return Header(line_number, separator, names)
    return None


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def omit_titles(lines: Iterable[str], file: str, omissions: Omissions) -> None:
    """`lines` are those above the header."""
    titles = (f"{file}, line {k}" for k, line in enumerate(lines, 1) if re.search(r"\w", line))
    omissions.add("line", _TITLE, titles)


def read_sheet(
    text: str,
    source: str,
    is_header: Callable[[list[str]], bool],
    expected: str,
    line_place: Callable[[int], str] | None = None,
) -> Sheet:
    """`line_place` is for a text that was put together from several files."""
    if not (header := find_header(text, is_header)):
        raise InputError(f"{source}: no header row with the needed columns was found. Name them {expected}.")
    skipped, separator, names = header
    limits.enforce(text.count("\n"), limits.ROWS, "rows", source)
    if "\0" in text:
        raise InputError(f"{source}: it holds binary data. Save it again as CSV.")
    body = io.StringIO(text, newline=None)
    place, omissions = line_place or (lambda line: f"{source}, line {line}"), Omissions()
    omit_titles([body.readline() for _ in range(skipped)], source, omissions)
    try:
        # One spare column takes a trailing separator; anything in it is a row that is too long.
        pieces = pd.read_csv(
            body, sep=separator, header=None, names=list(range(len(names) + 1)), dtype=str, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, chunksize=200_000,
        )  # fmt: skip
        cells = pd.concat(pieces).fillna("").apply(lambda column: column.str.strip())
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(?<=line )\d+", lambda n: str(int(n[0]) + skipped), str(error).rpartition("error: ")[2]
        )
        raise InputError(
            f"{source}: the table is broken ({cause.strip()}). Check its quotes and separators."
        ) from None
    cells.index += skipped + 1
    filled = cells != ""
    if filled[len(names)].any():
        line = filled[len(names)].idxmax()
        raise InputError(
            f"{place(int(line))}: it has more cells than the header. Put cells with {separator!r} in quotes."
        )
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{source}: two columns are named {repeated[0]!r}. Rename or remove one.")
    # Files joined end to end repeat their header.
    is_header_row, is_comment = (cells == cells.iloc[0]).all(axis=1), cells[0].str.startswith("# ")
    omissions.add("line", "the header again", map(place, cells.index[is_header_row][1:]))
    omissions.add("line", _TITLE, map(place, cells.index[is_comment & ~is_header_row]))
    rows = cells[filled.any(axis=1) & ~is_header_row & ~is_comment].rename(columns=dict(enumerate(names)))
    titles = {
        name: loosely(title).replace(" ", "_")
        for name, title in zip(names, cells.iloc[0], strict=False)
        if name
    }
    return Sheet(source, rows[list(titles)], place, omissions.entries(), titles)
