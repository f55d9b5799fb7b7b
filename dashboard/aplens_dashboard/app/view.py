"""The view: every choice that a visitor has made. The URL holds it, and nothing else does.

Only choices come from a URL, never a path.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any

import streamlit as st

# These mean something only for the data on which they were made.
ABOUT_DATA = ("run", "against", "class", "geometry", "score", "number", "rule", "least")
FIRST_ROW = ".from"  # ends the name of the choice of a table's page


def whole() -> dict[str, str]:
    return st.query_params.to_dict()


def text(name: str, default: str = "") -> str:
    return st.query_params.get(name, default)


def one_of(name: str, options: Collection[str], default: str | None = None) -> str:
    """Failing that, the default or the first option."""
    if text(name) in options:
        return text(name)
    return next(iter(options)) if default is None else default


def like(name: str, default: Any) -> Any:
    """A text, a switch or a finite number, as the default is."""
    if name not in st.query_params:
        return default
    if isinstance(default, str):
        return text(name)
    if isinstance(default, bool):
        return text(name) == "1"
    try:
        number = float(text(name))
    except ValueError:
        return default
    if not abs(number) < 1e15:  # so NaN neither
        return default
    return math.floor(number + 0.5) if isinstance(default, int) else number


def changed(changes: Mapping[str, Any]) -> dict[str, str]:
    """The view after these changes, in which None removes a choice. Tables go back to their first page."""
    kept = {name: value for name, value in whole().items() if not name.endswith(FIRST_ROW)}
    return {
        name: str(int(value) if isinstance(value, bool) else value)
        for name, value in {**kept, **changes}.items()
        if value is not None
    }


def choose(changes: Mapping[str, Any]) -> None:
    """One step of the browser's history."""
    if changes and (new := changed(changes)) != whole():
        st.query_params.from_dict(new)


def choose_data(data: str | None) -> None:
    choose(dict.fromkeys(ABOUT_DATA) | {"data": data})
