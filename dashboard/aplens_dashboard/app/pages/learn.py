"""Learn: AP in seven short steps, each a picture to touch. The engine computes every number."""

import streamlit as st

from aplens_dashboard.app.pages import common
from aplens_dashboard.app.panel import panel
from aplens_dashboard.app.session import current
from aplens_dashboard.panels.frames import Values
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
    session = current()
    step = common.noted(
        session,
        "step",
        _STEPS,
        st.segmented_control,
        "Step",
        required=True,
        format_func=lambda step: f"{step} · {_LESSONS[int(step) - 1].name}",
        label_visibility="collapsed",
        width="stretch",
    )
    lesson = _LESSONS[int(step) - 1]
    with st.container(horizontal=True, vertical_alignment="center"):
        common.title(lesson.title, lesson.task)
        for label, offset in (("Back", -1), ("Next", 1)):
            target = str(int(step) + offset)
            st.button(
                label,
                type="primary" if offset > 0 else "secondary",
                disabled=target not in _STEPS,
                on_click=session.notes.update,
                args=({"step": target},),
            )

    if lesson is own.LESSON:
        values = lesson.values | {
            name: session.notes[name] for name in lesson.values if name in session.notes
        }
        session.write_url("step", *lesson.values)
    else:
        values = lesson.values | session.kept.get(lesson.name, {})
        session.write_url("step")

    def remember(new: Values) -> None:
        if lesson is own.LESSON:
            session.notes.update({name: str(new[name])[: own.LONGEST_TEXT] for name in lesson.values})
        else:
            session.kept[lesson.name] = new

    panel(f"lesson-{step}", lesson.layout, lesson.draw, values, remember)
