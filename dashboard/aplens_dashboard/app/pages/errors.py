"""Errors: what kind of mistake costs the AP?"""

import numpy as np
import pandas as pd
import streamlit as st

from aplens import error_types, evaluate, words
from aplens.analysis.error_types import KINDS, MISSED, TIDE, ErrorTypes
from aplens_dashboard import figures
from aplens_dashboard.app.pages import gallery, header, operating, widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import show_table
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.tables import Columns


def show() -> None:
    session = current()
    header.show_header(
        session, "What goes wrong?", "Click a bar or a cell to see those detections on their pictures."
    )
    header.require_curves(session)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        view = widgets.tabs("errors", ["Error types", "Operating point"])
        widgets.class_box(session)
        widgets.iou_box(session)
    if view == "Error types":
        _error_types(session)
    else:
        operating.show(session)


def _error_types(session: Session) -> None:
    errors, label = error_types(session.data, session.iou), session.label
    name = session.data.classes.labels[label]
    left, right = st.columns(2, gap="large")
    with left:
        show_heading(
            f"{name}: AP under tide {words.percent(errors.ap[label])}", _worst(errors.per_class.iloc[label])
        )
        figure = figures.error_bars.spec(errors.per_class.iloc[label], errors.counts(label))
        if (
            kind := show_chart("class-errors", figure, "Errors", session.about(session.iou), clickable=True)
        ) is not None:
            _open(session, errors, kind, label)
    with right:
        show_heading(f"All classes: mAP under tide {words.percent(errors.map)}", _worst(errors.overall))
        figure = figures.error_bars.spec(errors.overall, errors.counts(), "mAP")
        if (
            kind := show_chart("all-errors", figure, "Errors", session.about(session.iou), clickable=True)
        ) is not None:
            _open(session, errors, kind, None)
    method = "As TIDE defines them (Bolya et al., 2020), so always under the tide preset. "
    st.html(snippets.muted(method + "Each kind is fixed alone, so the six need not add up to the lost AP."))
    show_heading("Points lost by each class")
    show_table("error-types", errors.per_class, Columns(KINDS), session.about(session.iou))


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
