"""Curves: one class's curve, read by all three protocols."""

from functools import partial

import numpy as np
import streamlit as st

from aplens import evaluate
from aplens.protocols import CLASSICS
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import IOU_STEPS, Session, current
from aplens_dashboard.panels import curve as curve_panel
from aplens_dashboard.panels.frames import Values

_TABLE_ROWS = 1000


def show() -> None:
    session = current()
    sentence = f"{session.source.title}. Drag a slider, or click a point of the curve to see its picture."
    common.header(session, "Precision and recall", sentence, protocol="Matching of")
    session.write_url()
    common.require_curves(session)
    picked = _live_chart(session)
    result, name = evaluate(session.data, session.rules), session.data.classes.labels[session.label]
    if result.objects[session.label]:
        left, right = st.columns([2, 3], gap="medium")
        with left:
            common.show_heading("AP against IoU", f"{name}, under {session.protocol}.")
            ap = result.class_ap_at(name, IOU_STEPS)
            show_chart("ap-by-iou", figures.ap_by_iou.spec(IOU_STEPS, ap, session.iou))
    else:
        right = st.container()
    with right:
        _ranked_table(session, picked)


def _live_chart(session: Session) -> int | None:
    whole = {name: session.protocols[name] for name in (*CLASSICS, session.protocol)}
    draw = partial(curve_panel.draw, session.data, session.protocol, whole)

    def remember(values: Values) -> None:
        session.choose_class(int(values["label"]))
        session.choose_iou(values["iou"])

    layout = curve_panel.layout(session.data, IOU_STEPS, below_findings=common.has_findings(session))
    picked: int | None = panel("curves", layout, draw, {"iou": session.iou, "label": session.label}, remember)
    return picked


def _ranked_table(session: Session, picked: int | None) -> None:
    name = session.data.classes.labels[session.label]
    matches = session.matches
    rows = matches.of_class(session.label)
    with st.container(horizontal=True):
        common.show_heading("Ranked detections", "Click a row to see it on its picture.")
        page = common.page_box("Rows", len(rows), _TABLE_ROWS, label_visibility="collapsed")
    clicked = common.show_table(
        "ranked-detections",
        matches.table(rows[page]),
        lambda: matches.table(rows),
        clickable=True,
        height=318,
        column_order=["rank", "score", "verdict", "reason", "precision", "recall", "image"],
        column_config=common.in_points("score", "precision", "recall", digits=3),
    )
    first = page.start
    if picked is not None and picked in rows:
        first, clicked = int(np.argmax(rows == picked)), 0
    if clicked is not None:
        gallery.open_detections(
            f"{name}, from the chosen detection down the ranking", matches, rows[first + clicked :]
        )
