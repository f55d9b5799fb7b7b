"""The dashboard: one run of this script draws one page for one visitor."""

import logging
from collections.abc import Mapping

import streamlit as st

from aplens import Dataset, InputError
from aplens_dashboard.app.pages import classes, compare, curves, data, errors, gap, learn
from aplens_dashboard.app.pages.common import show_error, show_notice
from aplens_dashboard.app.session import Session
from aplens_dashboard.panels.frames import asset
from aplens_dashboard.sources import Source

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 32">'
    '<path d="M2 3h10v7h8v9h9v10H2z" fill="#1fa463" opacity=".35"/>'
    '<path d="M2 3h10v7h8v9h9v10" fill="none" stroke="#3584e4" stroke-width="3"/>{name}</svg>'
)
_NAME = '<text x="37" y="24" style="font:700 22px system-ui,sans-serif" fill="#3584e4">aplens</text>'


def draw(source: Source, runs: Mapping[str, Dataset]) -> None:
    """`source` and `runs` are what every visitor starts with."""
    st.set_page_config(page_icon=_ICON.format(width=32, name=""), layout="wide")
    st.logo(_ICON.format(width=124, name=_NAME))
    st.html(f"<style>{asset('panels/style.css')}</style>")
    if "session" not in st.session_state:
        session = st.session_state["session"] = Session(source, {name: [data] for name, data in runs.items()})
        session.read_url(st.query_params.to_dict())

    home = st.session_state["home"] = st.Page(curves.show, title="Curves", default=True)
    differ = st.session_state["gap page"] = st.Page(gap.show, title="Why do they differ?", url_path="differ")
    pages = [
        home,
        st.Page(classes.show, title="Classes", url_path="classes"),
        st.Page(errors.show, title="Errors", url_path="errors"),
        differ,
        st.Page(compare.show, title="Compare", url_path="compare"),
        st.Page(learn.show, title="Learn", url_path="learn"),
        st.Page(data.show, title="Data", url_path="data"),
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · aplens")
    try:
        page.run()
    except InputError as error:
        show_error(error)


def apologise(error: Exception) -> bool:
    """In place of a traceback in the page."""
    logging.getLogger("aplens").error("A page could not be drawn: %r", error)
    show_notice(
        "This page could not be drawn, which is a fault in aplens. The terminal has the details.", "error"
    )
    return True
