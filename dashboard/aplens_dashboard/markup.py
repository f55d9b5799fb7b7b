"""Users' text on its way into a page, a chart, a document, a terminal or a spreadsheet. It stays text."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from aplens_dashboard.names import distinct_names, one_line

_VOID_TAGS = ("input", "br")
# An underscore inside a word means nothing, and a colon only in a link or an emoji's name.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
_LATEX = {character: "\\" + character for character in "{}$&#%_"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    "−": "$-$",
    "–": "--",
    "…": r"\ldots{}",
    "²": "$^2$",
}


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element, as in `tag("div.note", text, data_slot="x")`. Whatever is not `Markup` is escaped."""
    name, *classes = name.split(".")
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(value)}"'
        for key, value in ({"class": " ".join(classes) or None} | attributes).items()
        if value is not None and value is not False
    )
    opening = f"<{name}{written}>"
    return Markup(opening if name in _VOID_TAGS else f"{opening}{joined(children)}</{name}>")


def joined(parts: Iterable[object]) -> Markup:
    return Markup("".join(escape(part) for part in parts if part is not None))


def table(header: Sequence[object], rows: Iterable[Sequence[object]], lit: int | None = None) -> Markup:
    body = (
        tag("tr.lit" if k == lit else "tr", *(tag("td", cell) for cell in row)) for k, row in enumerate(rows)
    )
    return tag(
        "table.ap-table", tag("thead", tag("tr", *(tag("th", cell) for cell in header))), tag("tbody", *body)
    )


def chart_text(text: object, most: int = 60) -> str:
    """Escaped, and shortened in the middle, since names tend to differ at either end."""
    return distinct_labels([text], most)[0]


def distinct_labels(names: Iterable[object], most: int = 60) -> list[str]:
    """As `chart_text`, but keeping the parts that differ."""
    return [_inert_in_chart(name) for name in distinct_names(names, most)]


def _inert_in_chart(text: str) -> str:
    """Plotly reads tags such as <a> and <b> in any label, and fills in %{...}."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def markdown_text(text: object) -> str:
    """For a table's cell, or the middle of a paragraph."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def latex_text(text: object) -> str:
    """Hyphens and commas are kept apart, since two of them would be set as one dash or quotation mark."""
    return "".join(
        _LATEX.get(character, character) + ("{}" if character == following and character in "-,'" else "")
        for character, following in pairwise(one_line(text) + " ")
    )


def terminal_text(text: object) -> str:
    """Control characters could move the cursor or retitle the window."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))


def csv_text(frame: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe stands before it."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    def as_objects(cells: Iterable[object]) -> "pd.Series[Any]":  # or ids with gaps would become floats
        return pd.Series(list(cells), dtype=object)

    flat = frame.reset_index(drop=frame.index.name is None, allow_duplicates=True)
    safe = flat.apply(
        lambda column: column if column.dtype.kind in "biuf" else as_objects(map(inert, column))
    )
    return str(safe.rename(columns=inert).to_csv(index=False, lineterminator="\n"))
