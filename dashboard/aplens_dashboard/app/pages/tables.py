"""Tables on a page, each with its CSV."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.panel import panel
from aplens_dashboard.panels.frames import Frame
from aplens_dashboard.panels.tables import Columns, table_markup

ROWS = 200


def page_box(key: str, label: str, rows: int, page: int = ROWS, **kwargs: Any) -> slice:
    """Which rows to show. It appears only if they fill more than a page."""
    name, starts = key + view.FIRST_ROW, range(0, rows, page)
    first = view.like(name, 0) if view.like(name, 0) in starts else 0

    def spelled(start: int) -> str:
        return f"{start + 1:,} to {min(start + page, rows):,} of {rows:,}"

    if rows > page:
        widgets.in_view(st.selectbox, name, first, label, starts, format_func=spelled, width=220, **kwargs)
    return slice(first, first + page)


def show_rows(
    key: str,
    frame: pd.DataFrame,
    columns: Columns,
    height: int = 400,
    clickable: bool = False,
    order: str | None = None,
) -> int | None:
    """Returns the row that was just clicked. With an `order`, a click on a heading chooses `key.order`."""

    def on_pick(picked: int | str) -> None:
        if isinstance(picked, str):
            view.choose({f"{key}.order": picked})

    picked = panel(
        key, table_markup(frame, columns, height, clickable, order), lambda _: Frame(), on_pick=on_pick
    )
    return picked if isinstance(picked, int) else None


def show_table(
    key: str,
    frame: pd.DataFrame,
    columns: Columns,
    about: Mapping[str, Any],
    height: int = 400,
    clickable: bool = False,
) -> int | None:
    """A whole table, a page at a time. Returns the row that was just clicked."""
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv(key, lambda: frame, columns, about)
        page = page_box(key, "Rows", len(frame), label_visibility="collapsed")
    with place:
        clicked = show_rows(key, frame.iloc[page], columns, height, clickable)
    return None if clicked is None else int(page.start + clicked)


def download_csv(
    name: str, table: Callable[[], pd.DataFrame], columns: Columns, about: Mapping[str, Any]
) -> None:
    look: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(
        "CSV", lambda: columns.csv(table(), about), f"{name}.csv", "text/csv", key=f"{name} csv", **look
    )
