"""A dialog of cards, a page at a time."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from aplens import Matches, words
from aplens.analysis.cases import Cases
from aplens.data import Ints
from aplens_dashboard.app.panel import show_markup
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import cards, snippets

_PAGE = 6


def open_gallery(title: str, count: int, card: Callable[[int], Markup]) -> None:
    """`card(k)` draws the k-th of `count` cards, only once its page is open."""
    st.session_state["gallery page"] = 1
    _dialog(title, count, card)


@st.dialog("On the pictures", width="large")
def _dialog(title: str, count: int, card: Callable[[int], Markup]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        legend = (
            "Solid: the detection, in the colour of its verdict. Dashed blue: the object. Dotted: the "
            "other objects."
        )
        st.html(snippets.heading(title, legend if count else "There are none."))
        pages, page = -(-count // _PAGE), 1
        if pages > 1:
            page = st.number_input(
                "Page", 1, pages, key="gallery page", width=130, label_visibility="collapsed"
            )
            st.html(snippets.muted(f"of {words.count(pages, 'page')}"), width="content")
    shown = range((page - 1) * _PAGE, min(page * _PAGE, count))
    show_markup("gallery", tag("div.ap-gallery", *map(card, shown)))


def open_detections(title: str, matches: Matches, rows: Ints) -> None:
    open_gallery(title, len(rows), lambda k: cards.detection_card(matches, int(rows[k])))


def open_cases(cases: Cases) -> None:
    open_gallery(cases.title, len(cases), lambda k: cards.case_card(cases.matches.data, cases[k]))
