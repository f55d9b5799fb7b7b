"""Every evaluator on one axis, and the waterfall between two of them."""

import streamlit as st
from markupsafe import Markup

from aplens import PRESETS, RULES, Bridge, evaluate, explain, words
from aplens.analysis.explain import Step
from aplens.analysis.tables import tie_note
from aplens.protocols import COCO_THRESHOLDS, IoU
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.figures.style import AMBER, BLUE
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import cards, snippets

DEFAULT_START = "ultralytics-8.4.36"
_MOST_FLIPS = 500


def choose_iou(session: Session) -> IoU | None:
    choices: dict[str, IoU | None] = {"one": session.iou, "ten": COCO_THRESHOLDS, "own": None}
    spelled = {"one": "One threshold", "ten": "0.50:0.95", "own": "Each one's own"}
    hint = "With each evaluator's own thresholds, their difference is one more step."
    at = common.noted(
        session, "at", list(choices), st.selectbox, "IoU", format_func=spelled.get, width=170, help=hint
    )
    if at == "one":
        common.iou_box(session)
    return choices[at]


def show(session: Session) -> None:
    data, protocols = session.data, session.protocols
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start = common.noted(
            session, "from", list(protocols), st.selectbox, "From", first=DEFAULT_START, width=220
        )
        common.protocol_box(session, "To", 220)
        iou = choose_iou(session)
    end = session.protocol
    bridge = explain(data, protocols[start], protocols[end], iou)
    st.html(
        tag("div.ap-headline", bridge.headline)
        + (tag("div", bridge.largest.evidence) if bridge.largest else "")
    )

    left, right = st.columns([3, 2], gap="large")
    with left:
        step = show_waterfall(session, bridge, start, end)
    with right:
        maps = {name: evaluate(data, rules, iou).map for name, rules in protocols.items()}
        if picked := show_chart("evaluators", figures.evaluators.spec(maps, (start, end)), clickable=True):
            session.notes["from"] = picked
            st.rerun()
        st.html(snippets.muted("Every evaluator on this data. Click one to start from it."))
    if step:
        show_step(session, bridge, step)
    for name in dict.fromkeys((start, end)):
        if preset := PRESETS.get(name):
            missing = f" Not reproduced: {preset.not_reproduced}." if preset.not_reproduced else ""
            ties = tie_note(data, name, protocols[name].at(iou)) or ""
            st.html(snippets.muted(tag("b", name), f" follows {preset.checked_against}.{missing} {ties}"))


def show_waterfall(session: Session, bridge: Bridge, start: str, end: str) -> Step | None:
    """Returns the step that the visitor chose; at first, the largest."""
    if bridge.undefined:
        return None
    steps = {step.rule: step for step in bridge.active if step.matters}
    step = steps.get(session.notes.get("rule", ""), bridge.largest)
    figure = figures.waterfall.spec(bridge, start, end, step.rule if step else None)
    if picked := show_chart("waterfall", figure, clickable=True):
        session.notes["rule"] = picked
        st.rerun()
    st.html(snippets.muted(bridge.idle_line))
    return step


def show_step(session: Session, bridge: Bridge, step: Step) -> None:
    titles = {
        other.rule: f"{other.title} {words.signed(other.delta, 2)}"
        for other in bridge.active
        if other.matters
    }
    common.noted(
        session,
        "rule",
        list(titles),
        st.pills,
        "Step",
        first=step.rule,
        required=True,
        format_func=titles.get,
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        _overlay(step)
    with right:
        alone = (
            f"Here it is worth {words.signed(step.delta, 2)} points; changed alone, "
            f"{words.signed(step.alone, 2)}."
        )
        common.show_heading(f"{step.title}: {' → '.join(step.values)}")
        st.html(
            tag("div.ap-text", tag("p", RULES[step.rule].sentence), tag("p", alone), tag("p", step.evidence))
        )
        config = common.in_points("before", "after", "delta")
        common.show_table(
            "moved-classes",
            100 * step.classes,
            height=min(213, 38 + 35 * len(step.classes)),
            column_config=config,
        )
    if len(step.flipped):
        _flips(step)


def _overlay(step: Step) -> None:
    moved = step.classes["delta"].dropna()
    if moved.empty:
        common.show_heading(
            "No curve moves", "Each class keeps its AP. What changes is which classes are averaged."
        )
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
    common.show_heading(
        f"{name} moves most: {words.signed(moved.iloc[0])} points",
        f"What is summed before and after, at IoU {at}.",
    )
    show_chart("difference", figures.difference.spec(step.values, curves, sides))


def _flips(step: Step) -> None:
    common.show_heading("Detections whose verdict flips", "Click a row to see it on its picture.")
    config = common.in_points("score", digits=3)
    clicked = common.show_table(
        "flipped",
        step.flips(_MOST_FLIPS),
        step.flips,
        True,
        column_order=["class", "score", "before", "after", "image"],
        column_config=config,
    )
    if clicked is not None:
        rows, (before, after) = step.flipped[clicked:].tolist(), step.matches

        def card(k: int) -> Markup:
            was = cards.verdict_line(before, rows[k], "Before: ")
            return cards.detection_card(
                after, rows[k], int(max(after.object[rows[k]], before.object[rows[k]])), was
            )

        gallery.open_gallery(f"{step.title}: {' → '.join(step.values)}", len(rows), card)
