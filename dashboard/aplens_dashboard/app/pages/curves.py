"""Curves: one class's curve, read by all three protocols."""

from collections.abc import Mapping

import numpy as np
import streamlit as st
from markupsafe import Markup

from aplens import Dataset, Protocol, evaluate
from aplens._util import words
from aplens.analysis.readings import ap_by_reading
from aplens.engine.evaluation import class_ap_by_iou, class_curve, verdicts_of
from aplens.protocols.presets import CLASSICS
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import IOU_STEPS, Session, current
from aplens_dashboard.figures.curves import pr_chart
from aplens_dashboard.figures.style import note
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values

_TABLE_ROWS = 1000


def show() -> None:
    session = current()
    sentence = f"{session.source.title}. Drag a slider, or click a point of the curve to see its picture."
    common.header(session, "Precision and recall", sentence, protocol="Matching of")
    session.write_url()
    common.require_curves(session)
    picked = _live_chart(session)
    if evaluate(session.data, session.rules).table.objects[session.label]:
        left, right = st.columns([2, 3], gap="medium")
        with left:
            common.show_heading(
                "AP against IoU", f"{session.data.classes.labels[session.label]}, under {session.protocol}."
            )
            ap = class_ap_by_iou(session.data, session.rules, session.label, IOU_STEPS)
            show_chart("ap-by-iou", figures.ap_by_iou.spec(IOU_STEPS, ap, session.iou))
    else:
        right = st.container()
    with right:
        _ranked_table(session, picked)


def _live_chart(session: Session) -> int | None:
    data, rules, protocol = session.data, session.rules, session.protocol
    whole = {name: session.protocols[name] for name in (*CLASSICS, protocol)}

    def draw(values: Values) -> Frame:
        return _frame(
            data, protocol, whole, range(len(data.classes))[int(values["label"])], rules.at(values["iou"])
        )

    def remember(values: Values) -> None:
        session.choose_class(int(values["label"]))
        session.choose_iou(values["iou"])

    sliders = controls.row(
        controls.slider(
            "iou",
            "IoU threshold",
            IOU_STEPS[0],
            IOU_STEPS[-1],
            0.01,
            "How much overlap makes a detection right",
        ),
        controls.slider("label", "Class", 0, len(data.classes) - 1),
        controls.search("label", data.classes.labels),
    )
    chart = tag(
        "div.ap-main-chart" + ".lower" * common.has_findings(session),
        controls.figure("curve", data_pick=True),
    )
    layout = sliders + controls.beside(chart, controls.slot("numbers"))
    picked: int | None = panel("curves", layout, draw, {"iou": session.iou, "label": session.label}, remember)
    return picked


def _frame(data: Dataset, protocol: str, whole: Mapping[str, Protocol], label: int, rules: Protocol) -> Frame:
    iou, name = rules.thresholds[0], data.classes.labels[label]
    curve = class_curve(data, rules, label, iou)
    if curve.objects:
        figure = figures.pr_curve.spec(curve, rules)
    else:
        figure = pr_chart(
            [],
            annotations=[
                note("This class has no objects to find, so it has no recall and no curve.", 0.5, 0.5)
            ],
        )
    counts = f"{words.count(curve.objects, 'object')}, {words.count(len(curve), 'detection')}"
    numbers = snippets.heading("AP of this curve", f"{counts}, matched as {protocol} does at IoU {iou:.2f}")
    numbers += snippets.curve_readings(ap_by_reading(curve, rules))
    return Frame(
        {"curve": figure},
        {"numbers": numbers + _whole_protocols(data, whole, label)},
        {"iou": f"{iou:.2f}", "label": name},
    )


def _whole_protocols(data: Dataset, whole: Mapping[str, Protocol], label: int) -> Markup:
    results = {name: evaluate(data, rules) for name, rules in whole.items()}
    rows = (
        [
            name,
            words.thresholds(r.protocol.thresholds),
            words.percent(r.ap[label], 2),
            words.percent(r.map, 2),
        ]
        for name, r in results.items()
    )
    title = snippets.heading("Whole protocols", "What each prints, with its own matching and IoU")
    notes = dict.fromkeys(text for result in results.values() for text in result.notes)
    return tag(
        "div.ap-apart", title, table(["", "IoU", "This class", "mAP"], rows), *map(snippets.muted, notes)
    )


def _ranked_table(session: Session, picked: int | None) -> None:
    data, name = session.data, session.data.classes.labels[session.label]
    verdicts = verdicts_of(data, session.rules, session.iou)
    rows = verdicts.of_class(data, session.label)
    with st.container(horizontal=True):
        common.show_heading("Ranked detections", "Click a row to see it on its picture.")
        page = common.page_box("Rows", len(rows), _TABLE_ROWS, label_visibility="collapsed")
    clicked = common.show_table(
        "ranked-detections",
        verdicts.table(data, rows[page]),
        lambda: verdicts.table(data, rows),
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
            f"{name}, from the chosen detection down the ranking", data, verdicts, rows[first + clicked :]
        )
