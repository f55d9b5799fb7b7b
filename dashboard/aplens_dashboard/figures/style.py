"""Colours, axes, and the wrapper that every figure shares."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, Protocol, cast

import plotly.graph_objects as go

from aplens_dashboard.markup import chart_text

Arguments = ParamSpec("Arguments")
Spec = dict[str, Any]

# The page's script swaps these two for its theme's text and background colours.
INK, PAPER = "#1f2431", "#fffffe"
# Mid-tones, which hold on white and on near-black.
BLUE, GREEN, RED, PURPLE = "#3584e4", "#1fa463", "#e5484d", "#9b5de5"
AMBER, TEAL, GREY = "#dd8a0b", "#12a4b4", "#8a909e"
SERIES = (BLUE, AMBER, GREEN, PURPLE, RED, TEAL, GREY, "#d6589f")
VERDICT_COLOURS = {"TP": GREEN, "FP": RED, "ignored": AMBER, "left out": GREY}
# What a legend's entry can hold on a phone, and its height in pixels.
LEGEND_LETTERS, LEGEND_ROW = 34, 21


class Figure(Protocol[Arguments]):
    """A chart builder. A call gives a Plotly figure; `spec` gives a plain dict, fast enough for a drag."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> go.Figure: ...

    def spec(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Spec: ...


def figure(spec: Callable[Arguments, Spec]) -> Figure[Arguments]:
    """Make a `Figure` that is a plain function, since `help` shows the signature of nothing else."""

    @wraps(spec)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> go.Figure:
        return go.Figure(spec(*args, **kwargs)).update_layout(template="none")

    vars(draw).update(spec=spec, __signature__=signature(spec).replace(return_annotation=go.Figure))
    return cast(Figure[Arguments], draw)


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str = "", **more: Any) -> Spec:
    look = {"gridcolor": faded(GREY, 0.16), "zeroline": False, "automargin": True, "ticks": ""}
    return {"title": {"text": title, "standoff": 8, "font": {"size": 14}}} | look | more


def share_axis(title: str, **more: Any) -> Spec:
    return axis(title, range=[-0.015, 1.025], **more)


def named_axis(names: list[str], title: str = "", **more: Any) -> Spec:
    """Positions with labels, since a category axis would merge names that read alike."""
    ticks = {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": names}
    return axis(title, showgrid=False, fixedrange=True, ticklabelstandoff=6) | ticks | more


def rows_axis(names: list[str], **more: Any) -> Spec:
    return named_axis(names, range=[len(names) - 0.5, -0.5], **more)


def line(name: str, x: Any, y: Any, colour: str, width: float = 2, dash: str = "solid", **more: Any) -> Spec:
    stroke = {"color": colour, "width": width, "dash": dash}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": x,
        "y": y,
        "line": stroke,
        "hoverinfo": "skip",
    } | more


def dots(name: str, x: Any, y: Any, colour: Any, size: Any, symbol: str = "circle", **more: Any) -> Spec:
    marker = {"color": colour, "size": size, "symbol": symbol, "opacity": 1}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": x,
        "y": y,
        "marker": marker,
        "hoverinfo": "skip",
    } | more


def hover(template: str, customdata: Any = None) -> Spec:
    """The first item of a point's `customdata` is what a click on it reports."""
    return {"hoverinfo": "all", "hovertemplate": template + "<extra></extra>", "customdata": customdata}


def note(text: str, x: float, y: float, colour: str = INK, **more: Any) -> Spec:
    return {"text": text, "x": x, "y": y, "showarrow": False, "font": {"color": colour, "size": 13}} | more


def chart(
    traces: list[Spec], x: Spec, y: Spec, height: int | None = None, legend: bool = False, **more: Any
) -> Spec:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1.005, "yanchor": "bottom", "itemdoubleclick": False},
        "margin": {"l": 8, "r": 12, "t": 30, "b": 8},
        "font": {
            "color": INK,
            "size": 14,
            "family": '"Source Sans", "Source Sans Pro", system-ui, sans-serif',
        },
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": GREY, "font": {"color": INK}, "align": "left"},
        "modebar": {"bgcolor": PAPER, "color": GREY, "activecolor": BLUE},
    }
    return {"data": traces, "layout": layout | ({"height": height} if height else {}) | more}


def when_narrow(changes: Spec, below: int = 500) -> Spec:
    """What the page's script changes in a chart that is less than `below` pixels wide.

    `changes` is shaped like the chart's own spec. A dict changes only the keys, or a list's positions, in it.
    """
    return {"narrow": changes | {"below": below}}


def when_saved(changes: Spec) -> Spec:
    """What it changes in a saved picture, in the same way."""
    return {"saved": changes}


def captioned(spec: Spec, title: str, below: str = "") -> Spec:
    """With the words that a saved picture carries, since it leaves the page's headings behind."""
    return spec | {
        "layout": spec["layout"]
        | {"meta": {"title": chart_text(title, 200), "below": chart_text(below, 400)}}
    }
