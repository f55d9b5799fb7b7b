"""A gap's waterfall, and the evidence for the step that is chosen in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup

from aplens import Bridge, words
from aplens.analysis.gap import Example, Step
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import gallery, widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import download_csv, show_rows, show_table
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.figures.style import AMBER, BLUE
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import cards, snippets
from aplens_dashboard.panels.tables import Columns

_MOST_ROWS = 200


def show_waterfall(bridge: Bridge, start: str, end: str, about: Mapping[str, Any]) -> Step | None:
    """Returns the step that the visitor chose; at first, the largest."""
    if bridge.undefined:
        return None
    steps = {step.rule: step for step in bridge.shown}
    step = steps.get(view.text("rule")) or max(bridge.shown, key=lambda step: abs(step.delta), default=None)
    figure = figures.waterfall.spec(bridge, start, end, step.rule if step else None)
    show_chart(
        "waterfall", figure, f"From {start} to {end}", about, on_pick=lambda rule: view.choose({"rule": rule})
    )
    st.html(snippets.muted(bridge.idle_line))
    return step


def show_step(bridge: Bridge, step: Step, about: Mapping[str, Any]) -> None:
    printed = bridge.printed
    titles = {other.rule: f"{other.title} {printed[other.rule].delta}" for other in bridge.shown}
    widgets.in_view(st.pills, "rule", step.rule, "Step", list(titles), required=True, format_func=titles.get)
    about = {**about, "step": f"{step.title}: {' → '.join(step.values)}"}
    left, right = st.columns([3, 2], gap="large")
    with left:
        _overlay(step, about)
    with right:
        show_heading(f"{step.title}: {' → '.join(step.values)}")
        worth = f"Here it is worth {printed[step.rule].delta} points"
        if step.source == "evaluator":
            worth += f"; changed alone, {printed[step.rule].alone}"
        elif step.comparison and len(step.comparison.deltas):
            ends = words.interval(*step.comparison.interval, 2)
            worth += f", with a 95% interval of {ends} over resamples of the images"
        st.html(tag("div.ap-text", *(tag("p", line) for line in (step.sentence, f"{worth}.", step.evidence))))
        show_table("moved-classes", step.classes, Columns(shares=("before", "after", "delta")), about, 213)
    if len(step.flipped):
        _flips(step, about)
    elif examples := step.examples(_MOST_ROWS):
        _examples(step, examples, about)


def _overlay(step: Step, about: Mapping[str, Any]) -> None:
    moved = step.classes["delta"].dropna()
    if moved.empty:
        show_heading("No curve moves", "Each class keeps its AP. What changes is which classes are averaged.")
        rows = [
            snippets.reading(
                f"{side}: {value}",
                f"the mean of {words.count(np.isfinite(step.figure.by_class(result)).sum(), 'class')}",
                words.percent(step.figure.of(result)),
                colour,
            )
            for side, value, result, colour in zip(
                ("Before", "After"), step.values, (step.before, step.after), (AMBER, BLUE), strict=True
            )
        ]
        st.html(Markup().join(rows))
        return
    name = moved.index[0]
    shown_at = step.thresholds_of(name)
    sides = (step.before.protocol, step.after.protocol)
    curves = [side.curve(name, iou) for side, iou in zip((step.before, step.after), shown_at, strict=True)]
    thresholds = dict.fromkeys(words.thresholds(rules.thresholds) for rules in sides)
    size = f"{words.signed(moved.iloc[0])} points of {step.figure.name}"
    title = f"{name} moves most: {size} at {' and '.join(thresholds)}"
    before, after = (
        words.percent(side.class_ap_at(name, [iou])[0])
        for side, iou in zip((step.before, step.after), shown_at, strict=True)
    )
    show_heading(
        title, f"What is summed at {step.at(shown_at)}, where its AP is {before} before and {after} after."
    )
    show_chart(
        "difference",
        figures.difference.spec(step.values, curves, sides),
        title,
        {**about, "shown at": step.at(shown_at), "AP there": f"{before} and {after}"},
    )


def _flips(step: Step, about: Mapping[str, Any]) -> None:
    count = len(step.flipped)
    which = f"The {_MOST_ROWS} best-scoring of {count:,}. " if count > _MOST_ROWS else ""
    show_heading(
        f"Detections whose verdict flips, at {step.at()}",
        f"{which}Click a row to see it on its picture.",
    )
    columns = Columns(digits={"score": 3}, shown=["class", "score", "before", "after", "image"])
    clicked = show_rows("flipped", step.flips(_MOST_ROWS), columns, clickable=True)
    download_csv("flipped", step.flips, columns, {**about, "shown at": step.at()})
    if clicked is not None:
        rows, (before, after) = step.flipped[clicked:].tolist(), step.matches

        def card(k: int) -> Markup:
            was = cards.verdict_line(before, rows[k], "Before: ")
            return cards.detection_card(after, rows[k], int(before.object[rows[k]]), was)

        gallery.open_gallery(f"{step.title}: {' → '.join(step.values)}", len(rows), card)


def _examples(step: Step, examples: list[Example], about: Mapping[str, Any]) -> None:
    which = f"The {_MOST_ROWS} that tell most. " if len(examples) == _MOST_ROWS else ""
    show_heading(
        f"What this step is about, at {step.at()}",
        f"{which}Click a row to see it on its picture.",
    )
    table = pd.DataFrame(
        [(own.label, own.change, own.outcome, own.score, own.image) for own in examples],
        columns=["class", "change", "outcome", "score", "image"],
    )
    columns = Columns(digits={"score": 3}, shown=list(table.columns))
    clicked = show_table(
        "examples", table.rename_axis("example"), columns, {**about, "shown at": step.at()}, clickable=True
    )
    if clicked is not None:
        title = f"{step.title}: {' → '.join(step.values)}"
        gallery.open_gallery(
            title, len(examples) - clicked, lambda k: cards.example_card(examples[clicked + k])
        )
