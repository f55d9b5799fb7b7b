"""Classes: which ones are weak?"""

from dataclasses import replace
from typing import cast

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from aplens import Protocol, evaluate, words
from aplens.analysis.tables import class_table
from aplens.data import Ints
from aplens.protocols import CLASSICS, COCO_THRESHOLDS, RULES, SizeRange
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.panels import snippets

_PAGE = 24


def show() -> None:
    session = current()
    common.header(session, "Which classes are weak?", "Click a class to open its curve.")
    common.require_curves(session)
    st.html(snippets.twelve_figures(session.data, session.protocol, session.rules))

    bar = st.container(horizontal=True, vertical_alignment="bottom", gap="medium")
    with bar:
        view = common.view_switch(session, "view", ["Table", "Curves", "Heat map"])
        sizes = RULES["size"].choices
        hint = "Small is up to 32² pixels, and large from 96²."
        size = common.noted(
            session,
            "size",
            list(sizes),
            st.segmented_control,
            "Object size",
            required=True,
            format_func=str.capitalize,
            help=hint,
        )
        if view != "Heat map":
            common.iou_box(session)
    session.write_url("view", "size")
    rules = replace(session.rules, size=cast(SizeRange, size))
    if undefined := evaluate(session.data, rules).undefined:
        common.show_notice(undefined)
        return
    label = _table(session, rules, bar) if view == "Table" else _charts(session, rules, view, bar)
    if label is not None:
        session.choose_class(label)
        st.switch_page(st.session_state["home"])


def _table(session: Session, rules: Protocol, bar: DeltaGenerator) -> int | None:
    default = list(dict.fromkeys((*CLASSICS, session.protocol)))
    hint = "Each at its own IoU thresholds. The spread is the highest AP less the lowest."
    names = bar.multiselect("AP under", list(session.protocols), default, help=hint) or default
    protocols = {name: replace(session.protocols[name], size=rules.size) for name in names}
    table = class_table(session.data, protocols, rules, session.iou)
    table[[*names, "spread", "best F1"]] *= 100
    order = np.argsort(
        table[session.protocol if session.protocol in names else names[0]].to_numpy(), kind="stable"
    )
    bars = {
        name: st.column_config.ProgressColumn(
            f"{name} @ {words.thresholds(rules.thresholds)}",
            format="%.1f",
            min_value=0,
            max_value=100,
            color="blue",
        )
        for name, rules in protocols.items()
    }
    columns = bars | common.in_points("spread", "best F1") | common.in_points("at score", digits=3)
    clicked = common.show_table("classes", table.iloc[order], clickable=True, column_config=columns)
    return None if clicked is None else int(order[clicked])


def _weakest_first(session: Session, rules: Protocol, bar: DeltaGenerator) -> Ints:
    """One page of the classes that have objects."""
    result = evaluate(session.data, rules, session.iou)
    order = np.argsort(result.ap, kind="stable")
    order = order[result.objects[order] > 0]
    with bar:
        return order[common.page_box("Classes, weakest first", len(order), _PAGE)]


def _charts(session: Session, rules: Protocol, view: str, bar: DeltaGenerator) -> int | None:
    data, shown = session.data, _weakest_first(session, rules, bar)
    names = [data.classes.labels[k] for k in shown]
    if view == "Curves":
        curves = evaluate(data, rules, session.iou).matches_at().curves
        ap = evaluate(data, rules, session.iou).ap[shown].tolist()
        figure = figures.small_multiples.spec(dict(zip(names, (curves[k] for k in shown), strict=True)), ap)
    else:
        by_iou = evaluate(data, rules, COCO_THRESHOLDS).ap_by_threshold.T[shown]
        figure = figures.heat_map.spec(by_iou, names, list(map(words.threshold, COCO_THRESHOLDS)))
    picked = show_chart("classes-" + view.lower().replace(" ", "-"), figure, clickable=True)
    return None if picked is None else int(shown[picked])
