"""Explain the gap: between two evaluators, or between two whole pipelines."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from aplens import PRESETS, Bridge, Dataset, Protocol, check, evaluate
from aplens.analysis.figure import MAP, Figure, figure_names
from aplens.analysis.tables import tie_note
from aplens.protocols.protocol import SIZE_RANGES
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, widgets
from aplens_dashboard.app.pages.gap.steps import show_step, show_waterfall
from aplens_dashboard.app.pages.messages import progress_bar
from aplens_dashboard.app.panel import show_chart, show_markup
from aplens_dashboard.app.session import ALL_CLASSES, SAME_FILES, Session
from aplens_dashboard.exports.pipelines import Gap, Pipeline
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets


def _controls(session: Session, start: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.preset_box("from", start, "From", session.protocols)
        widgets.protocol_box(session, "To", {"from": view.text("from", start)} if session.other else None)
        _other_box(session)
        if not session.figure.fixes_threshold:
            hint = "With each evaluator's own thresholds, their difference is one more step."
            widgets.thresholds_box(session, "at", ["one", "ten", "own"], hint, _usual_thresholds(session))


def _usual_thresholds(session: Session) -> str:
    """Two people quote what their tools print. Between two evaluators, one threshold shows the rules best."""
    return "own" if session.other else "one"


def _other_box(session: Session) -> None:
    if others := [name for name in session.source.all_runs if name != session.run_name]:
        hint = (
            "The files behind the second number. With another run, the gap is split into ground truth, "
            "export, detections and evaluator. The Data page takes a second ground truth."
        )
        value = session.other or SAME_FILES
        widgets.name_box("other", value, "On", others, hint, first={SAME_FILES: "the same files"})


def figure_boxes(session: Session) -> None:
    figure, data = session.figure, session.data

    def choose(name: str) -> None:
        size = next((size for size in SIZE_RANGES if name[2:] == size[0]), None)
        # COCO's other figures are over its ten thresholds.
        at = {} if name == MAP.name or view.text("at") else {"at": "ten"}
        view.choose({"figure": name[:2] if size else name, "size": size} | at)

    hint = "One of COCO's figures. s, m and l are small, medium and large objects; AR is average recall."
    names = list(dict.fromkeys([*figure_names(data), figure.name]))
    widgets.bound(st.selectbox, "view figure", figure.name, choose, "Figure", names, width=110, help=hint)
    value = figure.class_name or ALL_CLASSES
    widgets.name_box("of", value, "Of", data.classes.labels, first={ALL_CLASSES: "all classes"})


def start_of(session: Session) -> str:
    """Between two pipelines, no second evaluator is assumed."""
    return session.protocol if session.other and not view.text("from") else session.gap_start


def _protocols(session: Session) -> dict[str, Protocol]:
    iou = session.thresholds("at", _usual_thresholds(session))
    return {
        name: session.figure.rules(replace(rules, size="all").at(iou))
        for name, rules in session.protocols.items()
    }


def asked_gap(session: Session) -> Gap:
    """Raises InputError if a run cannot be loaded."""
    protocols = _protocols(session)
    sides = (session.run_name, start_of(session)), (session.other or session.run_name, session.protocol)
    first, second = (
        Pipeline(run, session.data_of(run), name, protocols[name], widgets.preset_behind(session, name))
        for run, name in sides
    )
    return Gap(first, second, session.figure)


def show(session: Session) -> None:
    data, figure, other = session.data, session.figure, session.other
    start, end, protocols = start_of(session), session.protocol, _protocols(session)
    _controls(session, start)
    with progress_bar():
        gap = asked_gap(session)
        bridge = gap.explained()
    shared = protocols[end].thresholds if protocols[start].thresholds == protocols[end].thresholds else None
    about = session.about(shared, protocol=None, size=protocols[end].size, figure=str(figure), against=other)
    headline = st.container()
    for name, own in dict.fromkeys([(start, data), (end, gap.second.data)]):
        if mismatch := evaluate(own, protocols[name]).mismatch:
            st.html(snippets.notice(f"{name}: {mismatch}", "warning"))
    if other and (line := snippets.findings_line(gap.second.data, check(gap.second.data), f"{other}: ")):
        st.html(line)

    if other:
        step = show_waterfall(bridge, gap.first.title, gap.second.title, about)
    else:
        left, right = st.columns(2, gap="large")
        with left:
            step = show_waterfall(bridge, *bridge.evaluators, about)
        with right:
            _evaluators(data, protocols, figure, (start, end), about)
    with headline, progress_bar():  # last, since it may wait for the bootstrap
        _headline(bridge)
        if any(evaluate(data, protocols[name]).inapplicable for name in (start, end)):
            header.link_to(session, "data", "Options are under Details, on the Data page")
    if step:
        show_step(bridge, step, about)
    for name in dict.fromkeys((start, end)):
        if preset := PRESETS.get(name):
            missing = f" Not reproduced: {preset.not_reproduced}." if preset.not_reproduced else ""
            read = "" if preset.was_run else ", which was not run"
            ties = tie_note(data, name, protocols[name]) or ""
            st.html(
                snippets.muted(tag("b", name), f" follows {preset.checked_against}{read}.{missing} {ties}")
            )


def _headline(bridge: Bridge) -> None:
    if bridge.names and not bridge.undefined:
        copy = tag("button.ap-button", "Copy", type="button", data_copy=bridge.headline)
        buttons = tag("div.ap-buttons.ap-copy", copy, tag("span", role="status"))
        show_markup("paragraph", tag("div.ap-paragraph", tag("div.ap-headline", bridge.headline), buttons))
        return
    largest = bridge.largest
    st.html(
        tag("div.ap-headline", bridge.headline)
        + (tag("div", largest.sentence, " ", largest.evidence) if largest else "")
    )


def _evaluators(
    data: Dataset,
    protocols: Mapping[str, Protocol],
    figure: Figure,
    ends: tuple[str, str],
    about: Mapping[str, Any],
) -> None:
    values = {name: figure.of(evaluate(data, rules)) for name, rules in protocols.items()}
    spec = figures.evaluators.spec(values, ends, str(figure))
    show_chart(
        "evaluators", spec, f"{figure} by evaluator", about, on_pick=lambda name: view.choose({"from": name})
    )
    st.html(
        snippets.muted(
            "Every evaluator on this data; + counts more with that number. Click one to start there."
        )
    )
