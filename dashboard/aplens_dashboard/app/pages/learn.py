"""Learn: AP in seven short steps, each a picture to touch. The engine computes every number."""

import streamlit as st

from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, widgets
from aplens_dashboard.app.panel import panel_in_view
from aplens_dashboard.panels.lessons import matching, mean, own, surprises, textbook

_LESSONS = [
    matching.LESSON,
    textbook.RANKING,
    textbook.ENVELOPE,
    textbook.RULERS,
    mean.LESSON,
    own.LESSON,
    surprises.LESSON,
]
_STEPS = [str(number) for number in range(1, len(_LESSONS) + 1)]


def show() -> None:
    step = widgets.tabs(
        "step",
        _STEPS,
        "Step",
        format_func=lambda step: f"{step} · {_LESSONS[int(step) - 1].name}",
        width="stretch",
    )
    lesson = _LESSONS[int(step) - 1]
    with st.container(horizontal=True, vertical_alignment="center"):
        header.show_title(lesson.title, lesson.task)
        for label, offset in (("Back", -1), ("Next", 1)):
            target = str(int(step) + offset)
            st.button(
                label,
                type="primary" if offset > 0 else "secondary",
                disabled=target not in _STEPS,
                on_click=view.choose,
                args=({"step": target},),
            )
    # A student's own example is what gets shared, so its link has the plainest names.
    prefix = "" if lesson is own.LESSON else f"step{step}."
    panel_in_view(f"lesson-{step}", lesson.layout, lesson.draw, lesson.values, prefix)
