"""A table of results, as a page shows it and as its CSV holds it: in the same units."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from aplens import words
from aplens.data import Ints
from aplens_dashboard.markup import csv_text, tag


@dataclass(frozen=True)
class Columns:
    """How a table's columns are written."""

    shares: Collection[str] = ()  # from 0 to 1 in the frame, and from 0 to 100 wherever they are shown
    digits: Mapping[str, int] = field(default_factory=dict)  # 1 for a share, and otherwise all that it has
    bar: str | None = None  # a share that is also drawn
    shown: Sequence[str] | None = None  # those on the page, if the CSV has more
    numbers: Collection[str] = ()  # already text in the frame, but aligned as numbers are

    def texts(self, name: str, column: pd.Series) -> list[str]:
        def text(value: Any) -> str:
            if pd.isna(value):
                return words.DASH
            if isinstance(value, bool):
                return "yes" if value else "no"
            if name in self.shares:
                return words.percent(value, self.digits.get(name, 1)).replace("-", "−")
            if name in self.digits:
                return f"{value:.{self.digits[name]}f}"
            if isinstance(value, float):
                return words.exact(value)
            return f"{value:,}" if isinstance(value, int) else str(value)

        return [text(value) for value in column.tolist()]

    def csv(self, frame: pd.DataFrame, about: Mapping[str, Any]) -> bytes:
        """As a file. Without the byte order mark, Excel misreads UTF-8."""
        return self.csv_text(frame, about).encode("utf-8-sig")

    def csv_text(self, frame: pd.DataFrame, about: Mapping[str, Any]) -> str:
        """Every row says what it was computed on, so that the file stands alone."""
        flat = flattened(frame)
        shares = [name for name in flat.columns if name in self.shares]
        flat[shares] = 100 * flat[shares]
        flat = flat.rename(columns={name: f"{name} (0-100)" for name in shares})
        taken = {str(name).lower() for name in flat.columns}
        return csv_text(
            flat.assign(**{name: value for name, value in about.items() if name.lower() not in taken})
        )


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """With a named index as the first column."""
    return frame.reset_index(drop=frame.index.name is None, allow_duplicates=True)


def row_order(frame: pd.DataFrame, order: str) -> Ints:
    """`order` is a column's name, after a "-" for the highest first. Undefined values come last."""
    flat, name = flattened(frame), order.removeprefix("-")
    if name not in flat.columns:
        return np.arange(len(flat))
    return np.asarray(flat[name].sort_values(ascending=name == order, kind="stable").index)


def table_markup(
    frame: pd.DataFrame, columns: Columns, height: int, clickable: bool, order: str | None
) -> Markup:
    """A click on a row reports its position, and one on a heading the new `order`, unless that is None."""
    flat = flattened(frame)
    names = list(columns.shown or flat.columns)
    is_text = [flat[name].dtype.kind not in "biuf" and name not in columns.numbers for name in names]
    cells = [[escape(text) for text in columns.texts(name, flat[name])] for name in names]
    if columns.bar:
        k = names.index(columns.bar)
        shares = flat[columns.bar].fillna(0).tolist()
        cells[k] = [
            f'<span class="ap-bar" style="--share:{s:.1%}">{text}</span>'
            for s, text in zip(shares, cells[k], strict=True)
        ]
    if clickable:
        first = next(k for k, name in enumerate(names) if name not in columns.numbers)
        cells[first] = [
            f'<button type="button" tabindex="{-bool(k)}">{text}</button>'
            for k, text in enumerate(cells[first])
        ]
    openings = ['<td class="text">' if own else "<td>" for own in is_text]
    rows = "".join(
        (f'<tr data-choice="{k}">' if clickable else "<tr>")
        + "".join(f"{opening}{cell}</td>" for opening, cell in zip(openings, row, strict=True))
        + "</tr>"
        for k, row in enumerate(zip(*cells, strict=True))
    )
    headings = (_heading(name, own, order) for name, own in zip(names, is_text, strict=True))
    table = tag("table.ap-table", tag("thead", tag("tr", *headings)), tag("tbody", Markup(rows)))
    return tag("div.ap-rows", table, style=f"max-height:{height}px")


def _heading(name: str, is_text: bool, order: str | None) -> Markup:
    cell = "th.text" if is_text else "th"
    if order is None:
        return tag(cell, name)
    direction = {name: "ascending", f"-{name}": "descending"}.get(order)
    following = f"-{name}" if order == name else name
    return tag(
        cell, tag("button", name, type="button", data_choice=json.dumps(following)), aria_sort=direction
    )
