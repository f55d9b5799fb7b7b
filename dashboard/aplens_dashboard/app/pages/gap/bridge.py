"""Every evaluator on one axis, and the waterfall between two of them."""

from collections.abc import Mapping
from typing import Any

import streamlit as st
from markupsafe import Markup

from aplens import PRESETS, RULES, Bridge, evaluate, explain, words
from aplens.analysis.gap import Step
from aplens.analysis.tables import tie_note
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import gallery, widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import download_csv, show_rows, show_table
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.figures.style import AMBER, BLUE
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import cards, snippets
from aplens_dashboard.panels.tables import Columns

_MOST_FLIPS = 200


def _controls(session: Session) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.in_view(st.selectbox, "from", session.gap_start, "From", list(session.protocols), width=200)
        widgets.protocol_box(session, "To")
        hint = "With each evaluator's own thresholds, their difference is one more step."
        widgets.thresholds_box(session, "at", ["one", "ten", "own"], hint)


def show(session: Session) -> None:
    _controls(session)
    data, protocols, start, end, iou = (
        session.data,
        session.protocols,
        session.gap_start,
        session.protocol,
        session.thresholds("at"),
    )
    bridge, about = explain(data, protocols[start], protocols[end], iou), session.about(iou, protocol=None)
    st.html(
        tag("div.ap-headline", bridge.headline)
        + (
            tag("div", RULES[largest.rule].sentence, " ", largest.evidence)
            if (largest := bridge.largest)
            else ""
        )
    )
    for name in dict.fromkeys((start, end)):
        if mismatch := evaluate(data, protocols[name], iou).mismatch:
            st.html(snippets.notice(f"{name}: {mismatch}", "warning"))

    left, right = st.columns([3, 2], gap="large")
    with left:
        step = show_waterfall(bridge, start, end, about)
    with right:
        maps = {name: evaluate(data, rules, iou).map for name, rules in protocols.items()}
        figure = figures.evaluators.spec(maps, (start, end))
        show_chart(
            "evaluators", figure, "mAP by evaluator", about, on_pick=lambda name: view.choose({"from": name})
        )
        st.html(snippets.muted("Every evaluator on this data. Click one to start from it."))
    if step:
        show_step(bridge, step, about)
    for name in dict.fromkeys((start, end)):
        if preset := PRESETS.get(name):
            missing = f" Not reproduced: {preset.not_reproduced}." if preset.not_reproduced else ""
            ties = tie_note(data, name, protocols[name].at(iou)) or ""
            st.html(snippets.muted(tag("b", name), f" follows {preset.checked_against}.{missing} {ties}"))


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
        alone = (
            f"Here it is worth {printed[step.rule].delta} points; changed alone, {printed[step.rule].alone}."
        )
        show_heading(f"{step.title}: {' → '.join(step.values)}")
        st.html(
            tag("div.ap-text", tag("p", RULES[step.rule].sentence), tag("p", alone), tag("p", step.evidence))
        )
        show_table("moved-classes", step.classes, Columns(shares=("before", "after", "delta")), about, 213)
    if len(step.flipped):
        _flips(step, about)


def _overlay(step: Step, about: Mapping[str, Any]) -> None:
    moved = step.classes["delta"].dropna()
    if moved.empty:
        show_heading("No curve moves", "Each class keeps its AP. What changes is which classes are averaged.")
        rows = [
            snippets.reading(
                f"{side}: {value}",
                f"the mean of {words.count(result.per_class['ap'].count(), 'class')}",
                words.percent(result.map),
                colour,
            )
            for side, value, result, colour in zip(
                ("Before", "After"), step.values, (step.before, step.after), (AMBER, BLUE), strict=True
            )
        ]
        st.html(Markup().join(rows))
        return
    data, name = step.before.data, moved.index[0]
    sides = (step.before.protocol, step.after.protocol)
    curves = [
        evaluate(data, rules).curve(name, iou) for rules, iou in zip(sides, step.thresholds, strict=True)
    ]
    at = " and ".join(dict.fromkeys(map(words.threshold, step.thresholds)))
    title = f"{name} moves most: {words.signed(moved.iloc[0])} points"
    show_heading(title, f"What is summed before and after, at {data.similarity()} {at}.")
    show_chart(
        "difference",
        figures.difference.spec(step.values, curves, sides),
        title,
        {**about, data.similarity(): at},
    )


def _flips(step: Step, about: Mapping[str, Any]) -> None:
    count, at = len(step.flipped), " and ".join(dict.fromkeys(map(words.threshold, step.thresholds)))
    similarity = step.before.data.similarity()
    which = f"The {_MOST_FLIPS} best-scoring of {count:,}. " if count > _MOST_FLIPS else ""
    show_heading(
        f"Detections whose verdict flips, at {similarity} {at}",
        f"{which}Click a row to see it on its picture.",
    )
    columns = Columns(digits={"score": 3}, shown=["class", "score", "before", "after", "image"])
    clicked = show_rows("flipped", step.flips(_MOST_FLIPS), columns, clickable=True)
    download_csv("flipped", step.flips, columns, {**about, similarity: at})
    if clicked is not None:
        rows, (before, after) = step.flipped[clicked:].tolist(), step.matches

        def card(k: int) -> Markup:
            was = cards.verdict_line(before, rows[k], "Before: ")
            return cards.detection_card(after, rows[k], int(before.object[rows[k]]), was)

        gallery.open_gallery(f"{step.title}: {' → '.join(step.values)}", len(rows), card)
