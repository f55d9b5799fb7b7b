"""Errors: what kind of mistake costs the AP?"""

import numpy as np
import pandas as pd
import streamlit as st

from aplens import error_types, evaluate, words
from aplens.analysis.error_types import KINDS, MISSED, TIDE, ErrorTypes
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery, operating
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.panels import snippets


def show() -> None:
    session = current()
    common.header(
        session, "What goes wrong?", "Click a bar or a cell to see those detections on their pictures."
    )
    common.require_curves(session)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        view = common.view_switch(session, "errors", ["Error types", "Operating point"])
        common.class_box(session)
        common.iou_box(session)
    session.write_url("errors")
    if view == "Error types":
        _error_types(session)
    else:
        operating.show(session)


def _error_types(session: Session) -> None:
    errors, label = error_types(session.data, session.iou), session.label
    name = session.data.classes.labels[label]
    left, right = st.columns(2, gap="large")
    with left:
        common.show_heading(
            f"{name}: AP under tide {words.percent(errors.ap[label])}", _worst(errors.per_class.iloc[label])
        )
        figure = figures.error_bars.spec(errors.per_class.iloc[label], errors.counts(label))
        if (kind := show_chart("class-errors", figure, clickable=True)) is not None:
            _open(session, errors, kind, label)
    with right:
        common.show_heading(
            f"All classes: mAP under tide {words.percent(errors.map)}", _worst(errors.overall)
        )
        figure = figures.error_bars.spec(errors.overall, errors.counts(), "mAP")
        if (kind := show_chart("all-errors", figure, clickable=True)) is not None:
            _open(session, errors, kind, None)
    method = "As TIDE defines them (Bolya et al., 2020), so always under the tide preset. "
    st.html(snippets.muted(method + "Each kind is fixed alone, so the six need not add up to the lost AP."))
    common.show_heading("Points lost by each class")
    common.show_table("error-types", 100 * errors.per_class, column_config=common.in_points(*KINDS))


def _worst(cost: pd.Series) -> str:
    if not cost.max() > 0:
        return "No single kind of fix gains anything."
    kind = str(cost.idxmax())
    return f"The costliest is “{kind}”: {KINDS[kind]}."


def _open(session: Session, errors: ErrorTypes, kind: int, label: int | None) -> None:
    data, rows = session.data, errors.rows(kind, label)
    if kind == MISSED:
        rows, partners = np.full(len(rows), -1), rows
    else:
        rows = rows[np.argsort(-data.detections.score[rows], kind="stable")]
        partners = errors.partner[rows]
    name, meaning = list(KINDS.items())[kind]
    title = f"{name.capitalize()} ({len(rows):,}): {meaning}"
    gallery.open_detections(title, evaluate(data, TIDE, session.iou).matches_at(), rows, partners)
