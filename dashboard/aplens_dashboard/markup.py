"""Users' text on its way into a page, a chart, a terminal or a spreadsheet. In each it stays text."""

import html
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import count, groupby

import pandas as pd
from markupsafe import Markup

_VOID_TAGS = ("input", "br")


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element, as in `tag("div.note", text, data_slot="x")`. Whatever is not `Markup` is escaped."""
    name, *classes = name.split(".")
    written = Markup().join(
        Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), "" if value is True else value)
        for key, value in ({"class": " ".join(classes) or None} | attributes).items()
        if value is not None and value is not False
    )
    opening = Markup("<{}{}>").format(name, written)
    return opening if name in _VOID_TAGS else opening + joined(children) + Markup("</{}>").format(name)


def joined(parts: Iterable[object]) -> Markup:
    return Markup().join(part for part in parts if part is not None)  # type: ignore[misc]


def table(header: Sequence[object], rows: Iterable[Sequence[object]], lit: int | None = None) -> Markup:
    body = (
        tag("tr.lit" if k == lit else "tr", *(tag("td", cell) for cell in row)) for k, row in enumerate(rows)
    )
    return tag(
        "table.ap-table", tag("thead", tag("tr", *(tag("th", cell) for cell in header))), tag("tbody", *body)
    )


def chart_text(text: object, most: int = 60) -> str:
    """Escaped, and shortened in the middle, since names tend to differ at either end."""
    return _inert_in_chart(_shortened(_one_line(text), most))


def distinct_labels(names: Iterable[object], most: int = 60) -> list[str]:
    """As `chart_text`, but keeping the parts that differ. Names that still read alike get a number."""
    whole = [_one_line(name) for name in names]
    forks = _forks(whole)
    labels = [_shortened(name, most, forks[name]) for name in whole]
    uses = Counter(labels)
    taken = {label for label in labels if uses[label] == 1}
    numbers = {label: count(1) for label in uses}
    for k, label in enumerate(labels):
        if uses[label] > 1:
            suffixes = (f" ({number})" for number in numbers[label])
            numbered = (_shortened(whole[k], most - len(end), forks[whole[k]]) + end for end in suffixes)
            labels[k] = next(candidate for candidate in numbered if candidate not in taken)
            taken.add(labels[k])
    return [_inert_in_chart(label) for label in labels]


def _one_line(text: object) -> str:
    """A chart shows any run of spaces as one, and an SVG file cannot hold control characters."""
    return re.sub(r"[\s\x00-\x1f\ufffe\uffff]+", " ", str(text)).strip()


def _inert_in_chart(text: str) -> str:
    """Plotly reads tags such as <a> and <b> in any label, and fills in %{...}."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def _forks(names: Iterable[str]) -> dict[str, list[int]]:
    """For each name, the positions at which it parts from others that begin like it."""
    forks: dict[str, list[int]] = {name: [] for name in sorted(names)}
    groups = [list(forks)]
    while groups:
        if len(group := groups.pop()) > 1:
            first, last = group[0], group[-1]  # being sorted, these two part soonest
            position = next(k for k in count() if first[k : k + 1] != last[k : k + 1])
            for name in group:
                forks[name].append(position)
            letters = {name: name[position : position + 1] for name in group}
            groups += (list(alike) for _, alike in groupby(group, letters.get))
    return forks


def _shortened(text: str, most: int, forks: Collection[int] = ()) -> str:
    """Keeps the letters at `forks` first, then the words around them, then as much of both ends as fits."""
    if len(text) <= most:
        return text
    around_forks = sorted(
        (abs(position - fork), position)
        for word in re.finditer(r"(?:[^\W_]|(?<=\d)\.(?=\d))+|.", text)
        for fork in forks
        if word.start() <= fork < word.end()
        for position in range(*word.span())
    )
    ends = (position for k in range(most) for position in (k, len(text) - 1 - k))
    by_worth = list(dict.fromkeys([*(position for _, position in around_forks), *ends]))

    def keeping(letters: int) -> str:
        kept, shown, after = sorted(by_worth[:letters]), "", 0
        for position in kept:
            shown += text[position] if position == after else "…" + text[position]
            after = position + 1
        return shown if after == len(text) else shown + "…"

    return keeping(bisect_right(range(1, most + 1), most, key=lambda letters: len(keeping(letters))))


def terminal_text(text: object) -> str:
    """Control characters could move the cursor or retitle the window."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe stands before it."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    flat = frame.reset_index(drop=frame.index.name is None, allow_duplicates=True)
    safe = flat.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(inert))
    return str(safe.rename(columns=inert).to_csv(index=False)).encode("utf-8-sig")


def distinct_names(names: Sequence[str], most: int) -> list[str]:
    return list(names)
