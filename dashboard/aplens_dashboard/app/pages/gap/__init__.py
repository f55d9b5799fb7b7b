"""Why do they differ? The gap between evaluators, from several sides."""

import streamlit as st

from aplens_dashboard.app.pages import common
from aplens_dashboard.app.pages.gap import bridge, editor, kaggle, tools
from aplens_dashboard.app.session import current

_VIEWS = {
    "Explain the gap": bridge.show,
    "Identify a number": tools.identify,
    "Edit the rules": editor.show,
    "Score cut and IoU": tools.sensitivity,
    "Kaggle sweep": kaggle.show,
    "Cross-check": tools.cross_check,
}
_WITHOUT_SCORES = ["Kaggle sweep", "Identify a number"]


def show() -> None:
    session = current()
    common.header(
        session,
        "Why do they differ?",
        "The same detections, scored by each evaluator's own rules.",
        protocol=None,
    )
    view = common.view_switch(
        session, "tool", list(_VIEWS) if session.data.origin.scored else _WITHOUT_SCORES
    )
    session.write_url("tool", "from", "at")
    with st.container(key=f"gap-{list(_VIEWS).index(view)}"):
        _VIEWS[view](session)
