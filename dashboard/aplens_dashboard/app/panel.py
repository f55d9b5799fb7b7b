"""Panels on a Streamlit page."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import streamlit as st
from markupsafe import Markup

from aplens_dashboard.app import view
from aplens_dashboard.app.image_view import open_image
from aplens_dashboard.app.routes import Painter
from aplens_dashboard.app.session import current
from aplens_dashboard.figures.style import Spec, captioned
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values, asset, chart_script, to_json


@dataclass
class _Memory:
    painter: Painter
    seen: int = 0  # the number of the browser's last report
    picked: Any = None
    is_drawn: bool = True


@cache
def _component() -> Any:
    script = chart_script() + asset("panels/viewer.js") + asset("panels/panel.js")
    return st.components.v2.component(
        "aplens_panel", html="<div class='ap-panel'></div>", js=script, isolate_styles=False
    )


@contextmanager
def only_drawn_panels_kept() -> Iterator[None]:
    """The painters of an earlier page would keep data alive that the visitor has removed."""
    panels: dict[str, _Memory] = st.session_state.setdefault("panels", {})
    for memory in list(panels.values()):  # an interrupted run may still be adding to them
        memory.is_drawn = False
    yield
    st.session_state["panels"] = {key: memory for key, memory in list(panels.items()) if memory.is_drawn}


def panel(
    key: str,
    layout: Markup,
    draw: Callable[[Values], Frame],
    values: Values | None = None,
    remember: Callable[[Values], None] | None = None,
    on_pick: Callable[[Any], None] | None = None,
) -> Any:
    """Show `draw(values)` in the layout, and return what was just clicked in it, or None.

    `draw` runs outside Streamlit at each move of a control. `remember` gets the changed values, once they
    rest. `on_pick` gets a click before the page is drawn again, so it can change the view.
    """
    memory = st.session_state["panels"].setdefault(key, _Memory(Painter(draw)))
    memory.painter.draw, memory.is_drawn = draw, True
    shown = values or {}

    def on_report() -> None:
        if report := st.session_state[key].get("report"):
            memory.seen, memory.picked = report["number"], report.get("picked")
            if remember:
                remember({name: new for name, new in report["values"].items() if new != shown.get(name)})
            if on_pick and memory.picked is not None:
                on_pick(memory.picked)

    content = {
        "layout": str(layout),
        "values": shown,
        "frame": to_json(draw(shown)),
        "token": memory.painter.token,
        "seen": memory.seen,
    }
    _component()(key=key, data=content, on_report_change=on_report)
    picked, memory.picked = memory.picked, None
    if isinstance(picked, dict) and "image" in picked:  # a card, in whichever panel
        open_image(current(), picked["image"], *map(picked.get, ("box", "score", "iou")))
    return picked


def panel_in_view(
    key: str, layout: Markup, draw: Callable[[Values], Frame], defaults: Values, prefix: str = ""
) -> tuple[Values, Any]:
    """A panel whose values the view holds, each under the prefix and its name. Returns them too."""
    values = {name: view.like(prefix + name, default) for name, default in defaults.items()}
    return values, panel(
        key, layout, draw, values, lambda new: view.choose({prefix + name: new[name] for name in new})
    )


def show_chart(
    key: str,
    spec: Spec,
    title: str,
    about: Mapping[str, Any],
    clickable: bool = False,
    on_pick: Callable[[Any], None] | None = None,
) -> Any:
    """A figure without controls. A saved picture of it carries the title, and what it was computed on."""
    layout = controls.figure(key, spec["layout"].get("height", 380), data_pick=clickable or bool(on_pick))
    frame = Frame({key: captioned(spec, title, snippets.facts(about))})
    return panel(key, layout, lambda _: frame, on_pick=on_pick)


def show_markup(key: str, markup: Markup) -> None:
    """For SVG, which `st.html` strips."""
    panel(key, markup, lambda _: Frame())
