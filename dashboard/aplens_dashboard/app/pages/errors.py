"""Errors: what kind of mistake costs the AP?"""

import streamlit as st

from aplens import ErrorTypes, error_types, words
from aplens.analysis.error_types import KINDS
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery, operating
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.figures import style
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets

_METHOD = (
    "The six kinds of TIDE (Bolya et al., 2020), from this protocol's false positives and false negatives at "
    "any confidence. A detection that it ignores, as inside a crowd, is no error. Each kind is fixed alone, "
    "so the six need not add up to the lost AP. A wrong class counts for both of its classes. Missed objects "
    "are fixed by leaving them out or, in a class with no true positive, by finding them."
)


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
    errors = error_types(session.data, session.iou, session.rules)
    setting = f"{session.protocol}, IoU {words.threshold(session.iou)}"
    left, right = st.columns(2, gap="large")
    with left:
        _bars("class-errors", errors, session.label, setting)
    with right:
        _bars("all-errors", errors, None, setting)
    st.html(snippets.muted(_METHOD))
    common.show_heading("AP that each kind costs each class", "In points, from 0 to 100.")
    table, in_points = errors.table, ["AP", *KINDS]
    with_units = table.rename(columns={name: f"{name} (points, 0-100)" for name in in_points})
    common.show_table(
        "error-types",
        table,
        lambda: with_units.assign(**{"confidence threshold": "none"}),
        column_config=common.in_points(*in_points),
    )


def _bars(key: str, errors: ErrorTypes, label: int | None, setting: str) -> None:
    if label is None:
        name, measure, ap, cost = "All classes", "mAP", errors.map, errors.overall
    else:
        name, measure, ap, cost = (
            errors.per_class.index[label],
            "AP",
            errors.ap[label],
            errors.per_class.iloc[label],
        )
    title, summary = f"{name}: {measure} {words.percent(ap, 2)} ({setting})", errors.summary(label)
    common.show_heading(title)
    bars = figures.error_bars.spec(cost, errors.counts(label), measure, errors.meanings)
    if (kind := show_chart(key, style.captioned(bars, title, summary), clickable=True)) is not None:
        gallery.open_cases(errors.cases(kind, label))
    st.html(tag("div", summary))
