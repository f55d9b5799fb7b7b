"""Curves: one class's curve, read by all three protocols."""

from functools import partial

import numpy as np
import streamlit as st

from aplens import evaluate
from aplens.analysis.tables import usual_protocols
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import gallery, header, tables
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import IOU_STEPS, Session, current
from aplens_dashboard.panels import curve as curve_panel
from aplens_dashboard.panels.frames import Values
from aplens_dashboard.panels.tables import Columns

_COLUMNS = Columns(
    shares=("precision", "recall"),
    digits={"score": 3},
    shown=["rank", "score", "verdict", "reason", "precision", "recall", "image"],
)


def show() -> None:
    session = current()
    header.show_header(session, "Precision and recall", "Drag a slider, or click the curve.")
    header.require_curves(session)
    picked = _live_chart(session)
    result, name = evaluate(session.data, session.rules), session.class_name
    if result.objects[session.label]:
        left, right = st.columns([2, 3], gap="medium")
        with left:
            show_heading(f"AP against {session.similarity}", f"{name}, under {session.protocol}.")
            figure = figures.ap_by_iou.spec(
                IOU_STEPS, result.class_ap_at(name, IOU_STEPS), session.iou, session.similarity
            )
            show_chart("ap-by-iou", figure, f"{name}: AP against {session.similarity}", session.about())
    else:
        right = st.container()
    with right:
        _ranked_table(session, picked)


def _live_chart(session: Session) -> int | None:
    whole = {name: session.protocols[name] for name in (*usual_protocols(session.data), session.protocol)}
    draw = partial(curve_panel.draw, session.data, session.protocol, whole, session.about())
    labels = session.data.classes.labels

    def remember(moved: Values) -> None:
        iou = {"iou": f"{moved['iou']:.2f}"} if "iou" in moved else {}
        view.choose(iou | ({"class": labels[int(moved["label"])]} if "label" in moved else {}))

    layout = curve_panel.layout(
        session.data, session.similarity, IOU_STEPS, below_findings=header.has_findings(session)
    )
    picked: int | None = panel("curves", layout, draw, {"iou": session.iou, "label": session.label}, remember)
    return picked


def _ranked_table(session: Session, picked: int | None) -> None:
    name, matches, key = session.class_name, session.matches, "ranked-detections"
    rows = matches.of_class(session.label)
    with st.container(horizontal=True):
        show_heading("Ranked detections", "Click a row to see it on its picture.")
        page = tables.page_box(key, "Rows", len(rows), label_visibility="collapsed")
    clicked = tables.show_rows(
        key, matches.table(rows[page]).rename_axis(None), _COLUMNS, 318, clickable=True
    )
    about = session.about(session.iou, **{"class": name})
    tables.download_csv(key, lambda: matches.table(rows).rename(columns={"iou": "overlap"}), _COLUMNS, about)
    first = page.start
    if picked is not None and picked in rows:
        first, clicked = int(np.argmax(rows == picked)), 0
    if clicked is not None:
        gallery.open_detections(
            f"{name}, from the chosen detection down the ranking", matches, rows[first + clicked :]
        )
