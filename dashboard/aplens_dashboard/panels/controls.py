"""The pieces of a panel's layout. `data-name` ties an input to one of the panel's values."""

import json
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from aplens_dashboard.markup import tag


def slider(
    name: str,
    label: str,
    low: float,
    high: float,
    step: float = 1,
    hint: str | None = None,
    typed: bool = False,
) -> Markup:
    """With `typed`, its value stands in a box, which takes any number in its range."""
    box = tag("input.ap-typed", type="text", data_typed=name, aria_label=label, autocomplete="off")
    heading = tag("span.ap-label", tag("span", label), box if typed else tag("b", data_spoken=name))
    control = tag("input", type="range", min=low, max=high, step=step, data_name=name, aria_label=label)
    return tag("div.ap-slider", heading, control, title=hint)


def search(name: str, options: Sequence[str]) -> Markup:
    """A list to type into, which sets `name` to the position of the option chosen."""
    choices = tag("datalist", *(tag("option", value=option) for option in options), id=f"ap-{name}-options")
    box = tag(
        "input", type="search", list=f"ap-{name}-options", data_search=name, placeholder="Find a class…"
    )
    return tag("label.ap-search", tag("span.ap-label", "Search by name"), box, choices)


def checkbox(name: str, label: str) -> Markup:
    return tag("label.ap-check", tag("input", type="checkbox", data_name=name), label)


def button(label: object, sets: Mapping[str, object], kind: str = "plain", **attributes: object) -> Markup:
    return tag(f"button.ap-button.{kind}", label, type="button", data_set=json.dumps(sets), **attributes)


def play(name: str) -> Markup:
    return tag("button.ap-button", "Play", type="button", data_play=name)


def figure(name: str, height: int | None = None, **attributes: object) -> Markup:
    """`data_drag="x y"` names the values that a drag on the chart sets; `data_pick` reports clicks."""
    return tag("div.ap-figure", data_figure=name, style=height and f"height:{height}px", **attributes)


def slot(name: str, kind: str = "") -> Markup:
    return tag(f"div.{kind}" if kind else "div", data_slot=name)


def row(*controls: Markup) -> Markup:
    return tag("div.ap-controls", *controls)


def beside(main: Markup, side: Markup, kind: str = "narrow") -> Markup:
    return tag(f"div.ap-beside.{kind}", main, side)
