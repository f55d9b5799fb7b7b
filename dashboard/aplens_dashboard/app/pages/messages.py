"""Words on a page.

Streamlit reads Markdown in most labels, so users' text goes only through `st.html` after escaping,
or into select boxes, which show it as it is.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from aplens import InputError, progress
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.option_names import in_page_words

_PATIENCE = 0.3


def show_notice(text: object, severity: str = "note") -> None:
    st.html(snippets.notice(text, severity))


def show_error(error: InputError) -> None:
    show_notice(in_page_words(error), "error")


def show_heading(text: object, below: object = None) -> None:
    st.html(snippets.heading(text, below))


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar for the jobs inside, if they take long enough to need one."""
    place, due = st.empty(), time.monotonic() + _PATIENCE

    def watch(what: str, fraction: float) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 0.1
            with place.container():
                st.text(what)
                st.progress(min(fraction, 1.0))

    try:
        with progress.watching(watch):
            yield
    finally:
        place.empty()
