"""The dashboard: one run of this script draws one page for one visitor."""

import logging

import streamlit as st

from aplens import InputError
from aplens_dashboard.app import view
from aplens_dashboard.app.access import browser_of
from aplens_dashboard.app.pages import classes, compare, curves, data, errors, gap, learn, slices
from aplens_dashboard.app.pages.messages import show_error, show_notice
from aplens_dashboard.app.panel import only_drawn_panels_kept
from aplens_dashboard.app.session import Session
from aplens_dashboard.panels.frames import asset
from aplens_dashboard.workspace.workspace import Workspaces

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 32">'
    '<path d="M2 3h10v7h8v9h9v10H2z" fill="#1fa463" opacity=".35"/>'
    '<path d="M2 3h10v7h8v9h9v10" fill="none" stroke="#3584e4" stroke-width="3"/>{name}</svg>'
)
_NAME = '<text x="37" y="24" style="font:700 22px system-ui,sans-serif" fill="#3584e4">aplens</text>'


def draw(workspaces: Workspaces) -> None:
    st.set_page_config(page_icon=_ICON.format(width=32, name=""), layout="wide")
    st.logo(_ICON.format(width=124, name=_NAME))
    st.html(f"<style>{asset('panels/style.css')}{asset('app/style.css')}</style>")
    st.html(f"<script>{asset('app/page.js')}</script>", unsafe_allow_javascript=True)
    pages = [
        st.Page(curves.show, title="Curves", default=True),
        st.Page(classes.show, title="Classes", url_path="classes"),
        st.Page(slices.show, title="Slices", url_path="slices"),
        st.Page(errors.show, title="Errors", url_path="errors"),
        st.Page(gap.show, title="Why do they differ?", url_path="differ"),
        st.Page(compare.show, title="Compare", url_path="compare"),
        st.Page(learn.show, title="Learn", url_path="learn"),
        st.Page(data.show, title="Data", url_path="data"),
    ]
    view.catch_up()
    session = Session.open(
        workspaces.of(browser_of(st.context.cookies)), {page.url_path: page for page in pages}
    )
    st.session_state["session"] = session

    # Streamlit's own menu would drop the view at each change of page.
    page = st.navigation(pages, position="hidden")
    st.set_page_config(page_title=f"{page.title} · aplens")
    with st.container(key="menu", horizontal=True, gap=None):
        link = session.link
        for target in pages:
            st.page_link(target, query_params=link)

    notices = st.container(key="notices")
    with only_drawn_panels_kept():
        try:
            page.run()
        except InputError as error:
            show_error(error)
    with notices:
        for notice in session.notices.values():
            show_notice(notice, "warning")


def apologise(error: Exception) -> bool:
    """In place of a traceback in the page."""
    logging.getLogger("aplens").error("A page could not be drawn: %r", error)
    show_notice(
        "This page could not be drawn, which is a fault in aplens. The terminal has the details.", "error"
    )
    return True
