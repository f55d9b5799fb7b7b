"""Why do they differ? The gap between evaluators, from several sides."""

from contextlib import suppress

import streamlit as st

from aplens import Dataset, InputError
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, widgets
from aplens_dashboard.app.pages.gap import bridge, editor, identify, kaggle, tools
from aplens_dashboard.app.session import Session, current

_TOOLS = {
    "Explain the gap": bridge.show,
    "Identify a number": identify.show,
    "Edit the rules": editor.show,
    "Score cut and IoU": tools.sensitivity,
    "Kaggle sweep": kaggle.show,
    "Cross-check": tools.cross_check,
}
_RARE = ["Kaggle sweep", "Cross-check"]


def _offered(data: Dataset) -> tuple[list[str], list[str]]:
    """The tools in the tabs, and those in the menu."""
    if not data.origin.scored:
        return ["Kaggle sweep", "Identify a number"], []
    return [name for name in _TOOLS if name not in _RARE], _RARE


def _why_not_narrowed(session: Session, tool: object) -> str:
    if tool is identify.show:
        return "A tool prints its number for all the data, so that is what is tried here."
    if tool is tools.cross_check:
        return "pycocotools is run on all the data."
    with suppress(InputError):  # the header says why the files cannot be scored
        if tool is kaggle.show and session.slice and session.data.has_outside:
            return "Kaggle's score has no way to ignore an object, so it is of all the data."
        if tool is bridge.show and session.has_two_truths:
            return "Two ground truths need not agree on what is in a slice, so this gap is of all the data."
    return ""


def show() -> None:
    sentence = "Two numbers, and what lies between them."
    asked = _TOOLS[view.one_of("tool", _TOOLS)]
    boxes = bridge.figure_boxes if asked is bridge.show else None
    whole = _why_not_narrowed(current(), asked)
    session = current().unnarrowed if whole else current()
    header.show_header(
        session,
        "Why do they differ?",
        sentence,
        protocol=False,
        size=asked in (tools.sensitivity, editor.show),
        more=boxes,
        whole=whole,
    )
    usual, rare = _offered(session.data)
    tool = view.one_of("tool", usual + rare)

    def choose(new: str | None) -> None:
        view.choose({"tool": new or tool})

    with st.container(horizontal=True, vertical_alignment="center"):
        hidden = {"label_visibility": "collapsed"}
        widgets.bound(
            st.segmented_control,
            "usual tools",
            tool if tool in usual else None,
            choose,
            "Tool",
            usual,
            wrap=True,
            **hidden,
        )
        if rare:
            look = {"index": None, "placeholder": "More", "width": 170} | hidden
            widgets.bound(
                st.selectbox, "rare tools", tool if tool in rare else None, choose, "More tools", rare, **look
            )
    with st.container(key=f"gap-{list(_TOOLS).index(tool)}"):
        _TOOLS[tool](session)
