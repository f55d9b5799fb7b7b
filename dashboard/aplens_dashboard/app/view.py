"""The view: every choice that a visitor has made. The URL holds it, and nothing else does.

Only choices come from a URL, never a path.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st
from streamlit.navigation.page import Page
from streamlit.runtime.scriptrunner import get_script_run_ctx

# These mean something only for the data on which they were made.
ABOUT_DATA = (
    "run",
    "against",
    "class",
    "geometry",
    "score",
    "number",
    "rule",
    "least",
    "lines",
    "other",
    "of",
    "match",
    "number.figure",
    "number.class",
    "by",
    "slice",
    "slice.value",
    "image",
    "image.search",
    "image.class",
    "image.score",
    "image.least",
    "image.box",
    "scores",
    "ticked",
    "ship.score",
    "suspects.class",
    "suspects.page",
)
_SECONDS_IN_FLIGHT = 10
FIRST_ROW = ".from"  # ends the name of the choice of a table's page


_tried: ContextVar[dict[str, str] | None] = ContextVar("tried view", default=None)


def whole() -> dict[str, str]:
    tried = _tried.get()
    return st.query_params.to_dict() if tried is None else tried


@contextmanager
def trying(changes: Mapping[str, Any]) -> Iterator[None]:
    """Within it the view reads as after these changes, but the URL and its history stay as they are."""
    token = _tried.set(changed(changes))
    try:
        yield
    finally:
        _tried.reset(token)


def text(name: str, default: str = "") -> str:
    return whole().get(name, default)


def one_of(name: str, options: Collection[str], default: str | None = None) -> str:
    """Failing that, the default or the first option."""
    if text(name) in options:
        return text(name)
    return next(iter(options)) if default is None else default


def like(name: str, default: Any) -> Any:
    """A text, a switch or a finite number, as the default is."""
    if name not in whole():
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
    catch_up()
    if changes and (new := changed(changes)) != whole():
        st.session_state["replaced views"] = [*_just_replaced(), (time.monotonic(), whole())]
        st.session_state["latest view"] = new
        st.query_params.from_dict(new)


def catch_up() -> None:
    """After two quick choices, the browser can send the second with the URL from before the first."""
    context = get_script_run_ctx()
    if context and context.is_history_navigation:
        st.session_state["replaced views"] = []
    latest = st.session_state.get("latest view", {})
    if whole() != latest and any(whole() == replaced for _, replaced in _just_replaced()):
        st.query_params.from_dict(latest)


def _just_replaced() -> list[tuple[float, dict[str, str]]]:
    recent = time.monotonic() - _SECONDS_IN_FLIGHT
    return [(when, view) for when, view in st.session_state.get("replaced views", []) if when > recent]


def go_to(page: Page, view: Mapping[str, str]) -> None:
    st.session_state["replaced views"] = []
    st.switch_page(page, query_params=dict(view))
