"""Classes: which ones are weak? The table, the small curves and the heat map show one list."""

from typing import Any

import pandas as pd
import streamlit as st

from aplens import Protocol, evaluate, words
from aplens.analysis.tables import class_table
from aplens.data import Ints
from aplens.protocols import COCO_THRESHOLDS
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, tables, widgets
from aplens_dashboard.app.pages.messages import show_heading, show_notice
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.tables import Columns, row_order

_KEY = "classes"
_CHARTS_A_PAGE = 24
_COLUMNS = Columns(shares=("AP", "best F1"), bar="AP")


def show() -> None:
    session = current()
    header.show_header(session, "Which classes are weak?", "Click a class for its diagnosis.")
    header.require_curves(session)
    if not session.data.origin.ranking:
        st.html(snippets.summary_figures(session.data, session.protocol, session.rules))

    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        form = widgets.tabs("view", ["Table", "Curves", "Heat map"])
        widgets.ap_box(session)
        rules, least = session.ap_rules, _least_objects()
    if undefined := evaluate(session.data, rules).undefined:
        show_notice(undefined)
        return
    table = class_table(session.data, rules, rules.thresholds[0])
    order = view.one_of(
        f"{_KEY}.order", [sign + name for name in ("AP", "class", *table) for sign in ("", "-")]
    )
    listed = row_order(table, order)
    listed = listed[table["objects"].to_numpy()[listed] >= least]
    with bar:
        shown = listed[
            tables.page_box(_KEY, "Classes", len(listed), tables.ROWS if form == "Table" else _CHARTS_A_PAGE)
        ]

    title, about = (
        f"AP at {session.similarity} {words.thresholds(rules.thresholds)}",
        session.about(rules.thresholds),
    )
    first = f"{session.similarity} {words.threshold(rules.thresholds[0])}"
    remarks = {
        "Table": f"Best F1 and detections are at {first}.",
        "Curves": "The shaded area is the AP.",
        "Heat map": "That is the first column. In brackets: the objects.",
    }
    show_heading(title, f"{_what_is_listed(table, listed, order, least, rules)} {remarks[form]}")
    if not len(shown):
        return
    picked: tuple[int, float | None] | None
    if form == "Table":
        row = tables.show_rows(_KEY, table.iloc[shown], _COLUMNS, 2000, clickable=True, order=order)
        picked = None if row is None else (row, None)
    else:
        picked = (_small_curves if form == "Curves" else _heat_map)(session, rules, shown, title, about)
    tables.download_csv(_KEY, lambda: table.iloc[listed], _COLUMNS, about)
    if picked:
        row, iou = picked
        at = {"ap": "one", "iou": f"{iou:.2f}"} if iou else {}
        view.go_to(session.pages["diagnosis"], session.link | {"class": str(table.index[shown[row]])} | at)


def _least_objects() -> int:
    hint = "Leave out rarer classes, whose AP is mostly luck. 0 also lists those without objects."
    least = max(view.like("least", 1), 0)
    return int(widgets.in_view(st.number_input, "least", least, "Minimum objects", 0, width=150, help=hint))


def _what_is_listed(table: pd.DataFrame, listed: Ints, order: str, least: int, rules: Protocol) -> str:
    noun = "object" if rules.size == "all" else f"{rules.size} object"
    first = (
        "weakest first"
        if order == "AP"
        else f"by {order.removeprefix('-')}" + (", falling" if order[0] == "-" else "")
    )
    classes, verb = words.count(len(table), "class"), "has" if 1 in (len(listed), len(table)) else "have"
    if len(listed) == len(table):
        which = "The only class" if len(table) == 1 else f"All {classes}"
    else:
        which = f"{len(listed):,} of {classes} {verb} at least {words.count(least, noun)}"
    return f"{which}; {first}." if len(listed) > 1 else f"{which}."


def _small_curves(
    session: Session, rules: Protocol, shown: Ints, title: str, about: dict[str, Any]
) -> tuple[int, None] | None:
    data, result = session.data, evaluate(session.data, rules)
    by_iou = [result.matches_at(iou).curves for iou in rules.thresholds]
    curves = {data.classes.labels[k]: [own[k] for own in by_iou] for k in shown}
    figure = figures.small_multiples.spec(
        curves, result.ap[shown].tolist(), rules, result.objects[shown].tolist()
    )
    picked = show_chart("classes-curves", figure, title, about, clickable=True)
    return None if picked is None else (picked, None)


def _heat_map(
    session: Session, rules: Protocol, shown: Ints, title: str, about: dict[str, Any]
) -> tuple[int, float | None] | None:
    data, result = session.data, evaluate(session.data, rules)
    figure = figures.heat_map.spec(
        evaluate(data, rules, COCO_THRESHOLDS).ap_by_threshold.T[shown],
        [f"{data.classes.labels[k]} ({result.objects[k]:,})" for k in shown],
        list(map(words.threshold, COCO_THRESHOLDS)),
        (words.thresholds(rules.thresholds), result.ap[shown]),
        session.similarity,
    )
    if (picked := show_chart("classes-heat-map", figure, title, about, clickable=True)) is None:
        return None
    row, column = picked
    return row, (None, *COCO_THRESHOLDS)[column]
