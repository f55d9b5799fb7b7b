"""Panels on a Streamlit page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import streamlit as st
from markupsafe import Markup

from aplens_dashboard.app.routes import Painter
from aplens_dashboard.figures.style import Spec
from aplens_dashboard.panels import controls
from aplens_dashboard.panels.frames import Frame, Values, asset, to_json


@dataclass
class _Memory:
    painter: Painter
    seen: int = 0  # the number of the browser's last report
    picked: Any = None


@cache
def _component() -> Any:
    script = asset("panels/draw.js") + asset("panels/panel.js")
    return st.components.v2.component(
        "aplens_panel", html="<div class='ap-panel'></div>", js=script, isolate_styles=False
    )


def forget_panels() -> None:
    """Their painters would keep data alive that the visitor has replaced."""
    for memory in st.session_state.get("panels", {}).values():
        memory.painter.draw = lambda _: Frame()


def panel(
    key: str,
    layout: Markup,
    draw: Callable[[Values], Frame],
    values: Values | None = None,
    remember: Callable[[Values], None] | None = None,
) -> Any:
    """Show `draw(values)` in the layout, and return what was just clicked in a figure, or None.

    `draw` runs outside Streamlit at each move of a control. `remember` gets the values once they rest.
    """
    memory = st.session_state.setdefault("panels", {}).setdefault(key, _Memory(Painter(draw)))
    memory.painter.draw = draw

    def on_report() -> None:
        if report := st.session_state[key].get("report"):
            memory.seen, memory.picked = report["number"], report.get("picked")
            if remember:
                remember(report["values"])

    content = {
        "layout": str(layout),
        "values": values or {},
        "frame": to_json(draw(values or {})),
        "token": memory.painter.token,
        "seen": memory.seen,
    }
    _component()(key=key, data=content, on_report_change=on_report)
    picked, memory.picked = memory.picked, None
    return picked


def show_chart(key: str, spec: Spec, clickable: bool = False) -> Any:
    """A figure without controls."""
    layout = controls.figure(key, spec["layout"].get("height", 380), data_pick=clickable)
    return panel(key, layout, lambda _: Frame({key: spec}))


def show_markup(key: str, markup: Markup) -> None:
    """For SVG, which `st.html` strips."""
    panel(key, markup, lambda _: Frame())
