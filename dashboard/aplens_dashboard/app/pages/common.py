"""What the pages have in common: the header, messages, tables, and widgets tied to the session.

Streamlit reads Markdown in most labels, so users' text goes only through `st.html` after escaping,
or into select boxes and data frames, which show it as it is.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

import aplens
from aplens import InputError, progress
from aplens_dashboard.app.session import IOU_STEPS, Session
from aplens_dashboard.markup import csv_bytes, tag
from aplens_dashboard.panels import snippets

Choice = TypeVar("Choice")

OPTION_LABELS = {
    "images": "pictures uploaded with the ground truth",
    "sizes": "Image sizes",
    "names": "Class names",
    "result_names": "The results' class names",
    "image_list": "Image list",
    "split": "Split",
    "gt_layout": "Ground-truth boxes",
    "result_layout": "Result boxes",
    "score_column": "Score column",
    "class_offset": "Class offset",
    "run_order": "Run-length order",
    "objects": "Number of objects",
}
_PATIENCE = 0.3


def show_notice(text: object, severity: str = "note") -> None:
    st.html(snippets.notice(text, severity))


def show_error(error: InputError) -> None:
    show_notice(error.spelled(lambda option: f"“{OPTION_LABELS.get(option, option)}”"), "error")


def show_heading(text: object, below: object = None) -> None:
    st.html(snippets.heading(text, below))


def bound(
    widget: Callable[..., Any],
    key: str,
    value: Choice,
    store: Callable[[Choice], object],
    /,
    *args: Any,
    **kwargs: Any,
) -> Choice:
    """A widget that shows `value` and hands a change to `store`, so that the session stays the one truth."""
    st.session_state[key] = value
    widget(*args, key=key, on_change=lambda: store(st.session_state[key]), **kwargs)
    return value


def noted(
    session: Session, name: str, options: Sequence[str], widget: Callable[..., Any], label: str, **kwargs: Any
) -> str:
    """A choice that outlasts a change of page. The first option is the default, unless `first` names one."""
    default = kwargs.pop("first", options[0])
    value = session.notes[name] if session.notes.get(name) in options else default
    return bound(
        widget, f"note-{name}", value, lambda new: session.notes.update({name: new}), label, options, **kwargs
    )


def view_switch(session: Session, name: str, views: Sequence[str]) -> str:
    return noted(
        session, name, views, st.segmented_control, "View", required=True, label_visibility="collapsed"
    )


def title(text: str, sentence: str) -> None:
    st.html(tag("div.ap-title", tag("h1", text), tag("p", sentence)))


def header(session: Session, text: str, sentence: str, protocol: str | None = "Protocol") -> None:
    """The page's title, the choices that all pages share, and any errors and warnings."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            title(text, sentence)
        if len(session.history) > 1:
            hint = "The results file to look at."
            store = partial(setattr, session, "run")
            bound(
                st.selectbox,
                "run",
                session.run_name,
                store,
                "Run",
                list(session.history),
                width=160,
                help=hint,
            )
        if protocol:
            protocol_box(session, protocol, 190)
        hint = "Measure overlap between instance masks, not boxes."
        wanted = bound(st.toggle, "masks", session.shows_masks, _ask_for_masks, "Masks", help=hint)
    if (wanted := st.session_state.pop("masks wanted", wanted)) != session.shows_masks:
        try:
            with progress_bar():
                session.open(session.source.with_options(masks=wanted))
            st.rerun()
        except InputError as error:
            show_error(error)
    with st.container():  # always there, so that what follows keeps its place and its zoom
        if line := snippets.findings_line(session.data, aplens.check(session.data)):
            st.html(line)


def _ask_for_masks(wanted: bool) -> None:
    st.session_state["masks wanted"] = wanted


def has_findings(session: Session) -> bool:
    return any(finding.serious for finding in aplens.check(session.data))


def require_curves(session: Session) -> None:
    """Raises where the data cannot be ranked under the chosen protocol; the app shows the reason."""
    if not len(session.data.classes):
        raise InputError("There are no classes in these files, so there is nothing to draw.")
    if not session.data.origin.scored:
        st.page_link(
            st.session_state["gap page"], label="See the Kaggle sweep", icon=":material/arrow_forward:"
        )
    if problem := aplens.evaluate(session.data, session.rules).inapplicable:
        raise InputError(problem)


def protocol_box(session: Session, label: str, width: int) -> None:
    hint = "The evaluator whose rules decide which detections are right. All pages share it."
    store = partial(setattr, session, "protocol")
    bound(
        st.selectbox,
        "protocol",
        session.protocol,
        store,
        label,
        list(session.protocols),
        width=width,
        help=hint,
    )


def page_box(label: str, rows: int, page: int, **kwargs: Any) -> slice:
    """Which rows to show. It appears only if they fill more than a page."""

    def spelled(start: int) -> str:
        return f"{start + 1:,} to {min(start + page, rows):,} of {rows:,}"

    first = (
        st.selectbox(label, range(0, rows, page), format_func=spelled, width=240, **kwargs)
        if rows > page
        else 0
    )
    return slice(first, first + page)


def class_box(session: Session) -> None:
    labels = session.data.classes.labels
    store = partial(setattr, session, "class_name")
    bound(
        st.selectbox,
        "class",
        labels[session.label],
        store,
        "Class",
        labels,
        width=220,
        help="Type to search.",
    )


def iou_box(session: Session) -> None:
    limits = {"min_value": IOU_STEPS[0], "max_value": IOU_STEPS[-1], "step": 0.05}
    hint = "How much a detection must overlap an object to be right."
    bound(
        st.number_input,
        "iou",
        session.iou,
        session.choose_iou,
        "IoU threshold",
        width=150,
        help=hint,
        **limits,
    )


def show_table(
    key: str,
    frame: pd.DataFrame,
    whole: Callable[[], pd.DataFrame] | None = None,
    clickable: bool = False,
    **kwargs: Any,
) -> int | None:
    """A table with its CSV download, which is `whole()` if given. Returns the row that was just clicked."""

    def on_click() -> None:
        for row, _ in st.session_state[key]["selection"]["cells"]:
            st.session_state[f"{key} clicked"] = row
        st.session_state[key] = {"selection": {"cells": []}}  # so that the same cell can be clicked again

    selection: dict[str, Any] = {"on_select": on_click, "selection_mode": "single-cell"} if clickable else {}
    # As a column, since a click on an index cell is not reported.
    flat = frame.reset_index(drop=frame.index.name is None)
    st.dataframe(flat, key=key, hide_index=True, placeholder="–", **selection, **kwargs)
    download_csv(key, whole or (lambda: frame))
    clicked: int | None = st.session_state.pop(f"{key} clicked", None)
    return clicked


def download_csv(name: str, table: Callable[[], pd.DataFrame]) -> None:
    look: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(
        "CSV", lambda: csv_bytes(table()), f"{name}.csv", "text/csv", key=f"{name} csv", **look
    )


def in_points(*columns: str, digits: int = 1) -> dict[str, Any]:
    return {name: st.column_config.NumberColumn(format=f"%.{digits}f") for name in columns}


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
