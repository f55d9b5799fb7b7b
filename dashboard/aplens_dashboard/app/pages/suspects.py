"""Label suspects: cards to tick. The view holds the ticks by the suspects' keys, which no other one has."""

import base64
import re
from collections.abc import Set
from typing import Any

import pandas as pd
import streamlit as st

from aplens import Suspects, suspects, words
from aplens.analysis.suspects import KINDS
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.messages import show_notice
from aplens_dashboard.app.pages.tables import download_csv
from aplens_dashboard.app.panel import panel
from aplens_dashboard.app.session import ALL_CLASSES, Session
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.suspects import SuspectsPanel, after, are_ticked, maps
from aplens_dashboard.panels.tables import Columns

_PAGE = 6
_ALL, _TICKED = "all kinds", "ticked"
_PAGE_NUMBER = "suspects.page"
_KEY_BYTES = 6  # which are 8 letters
_MOST_TICKS = 3000  # the server refuses a request of 64 kB, and a browser sends its URL twice


def show_filters(session: Session) -> None:
    hint = "  \n".join(f"{kind.capitalize()}: {meaning}." for kind, meaning in KINDS.items())

    def choose_kind(kind: str) -> None:
        view.choose({"suspects.kind": kind, _PAGE_NUMBER: None})

    kinds = [_ALL, *KINDS, _TICKED]
    widgets.bound(
        st.selectbox, "view suspects.kind", _kind(), choose_kind, "Show", kinds, width=150, help=hint
    )
    hint = "The suspects whose label has this class, or would have it."
    labels = session.data.classes.labels
    widgets.name_box(
        "suspects.class", _class(session), "Class", labels, hint, {ALL_CLASSES: "all classes"}, [_PAGE_NUMBER]
    )


def show(session: Session) -> None:
    found, ticks = suspects(session.data, session.rules, session.iou), _ticks(session)
    listed = _filtered(session, found, ticks)
    pages = max(-(-len(listed) // _PAGE), 1)
    page = min(max(view.like(_PAGE_NUMBER, 1) - 1, 0), pages - 1)
    setting = f"{session.protocol}, {session.similarity} {session.iou:.2f}"
    cards = SuspectsPanel(found, listed.take(slice(page * _PAGE, (page + 1) * _PAGE)), ticks, setting)
    latest = dict(cards.values)  # a click on CSV can come before the page has heard of the last tick

    def draw(values: Values) -> Frame:
        latest.update(values)
        return cards.draw(values)

    def table() -> pd.DataFrame:
        now, rows = after(ticks, latest), listed.table
        rows.insert(0, "ticked", are_ticked(listed, now))
        return rows.assign(**maps(found, now))

    def remember(new: Values) -> None:
        if len(now := after(_ticks(session), new)) <= _MOST_TICKS:
            view.choose({session.own("ticked"): _written(now)})

    with st.container(horizontal=True, vertical_alignment="bottom"):
        counts = ", ".join(f"{count:,} {kind}" for kind, count in listed.counts.items() if count)
        st.html(
            snippets.heading(
                f"{words.count(len(listed), 'suspect')}, the strongest first"
                if counts
                else "No suspects here",
                counts,
            )
        )
        look: dict[str, Any] = {
            "type": "tertiary",
            "disabled": not ticks,
            "help": "All of this dataset's. Back undoes it.",
        }
        st.button("Untick all", on_click=view.choose, args=({session.own("ticked"): None},), **look)
        of_class = "all classes" if _class(session) == ALL_CLASSES else _class(session)
        about = session.about(session.iou, shown=f"{_kind()}, {of_class}")
        download_csv("label-suspects", table, Columns(shares=["mAP now", "mAP if ticked"]), about)
        if pages > 1:
            widgets.in_view(
                st.number_input, _PAGE_NUMBER, page + 1, f"Page, of {pages:,}", 1, pages, width=150
            )
    with st.container():  # always there, so that the cards keep their place
        if len(ticks) >= _MOST_TICKS:
            show_notice(
                f"A link holds at most {_MOST_TICKS:,} ticks. Save the CSV, and untick all to go on.",
                "warning",
            )
    panel("suspects", cards.layout(), draw, cards.values, remember)


def _kind() -> str:
    return view.one_of("suspects.kind", [_ALL, *KINDS, _TICKED])


def _class(session: Session) -> str:
    labels = [ALL_CLASSES, *session.data.classes.labels]
    return session.known("suspects.class", "class", labels, ALL_CLASSES, "of all classes")


def _filtered(session: Session, found: Suspects, ticks: Set[int]) -> Suspects:
    if _class(session) != ALL_CLASSES:
        found = found.of_class(_class(session))
    if _kind() == _TICKED:
        return found.take(are_ticked(found, ticks))
    return found if _kind() == _ALL else found.of_kind(_kind())


def _ticks(session: Session) -> frozenset[int]:
    written = re.findall(r"[A-Za-z0-9_-]{8}", view.text(session.own("ticked")))
    return frozenset(int.from_bytes(base64.urlsafe_b64decode(key)) for key in written)


def _written(ticks: Set[int]) -> str | None:
    return (
        base64.urlsafe_b64encode(b"".join(key.to_bytes(_KEY_BYTES) for key in sorted(ticks))).decode() or None
    )
