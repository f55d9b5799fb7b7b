"""Errors: what kind of mistake costs the AP?"""

import streamlit as st

from aplens import ErrorTypes, error_types, words
from aplens.analysis.error_types import KINDS
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import gallery, header, ship, suspects, widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import download_csv, show_table
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.frames import Values
from aplens_dashboard.panels.operating import OperatingPanel
from aplens_dashboard.panels.tables import Columns

_FORMS = {
    "Error types": "Click a bar to see the pictures.",
    "Label suspects": "Tick the labels that are wrong.",
    "Operating point": "Click a cell to see the pictures.",
    "What to ship": "Choose the detector's thresholds.",
}
_METHOD = (
    "The six kinds of TIDE (Bolya et al., 2020), from this protocol's false positives and false negatives at "
    "any confidence. A detection that it ignores, as inside a crowd, is no error. Each kind is fixed alone, "
    "so the six need not add up to the lost AP. A wrong class counts for both of its classes. Missed objects "
    "are fixed by leaving them out or, in a class with no true positive, by finding them."
)


def show() -> None:
    session = current()
    header.show_header(session, "What goes wrong?", _FORMS[view.one_of("errors", _FORMS)])
    header.require_curves(session)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form = widgets.tabs("errors", ["Operating point"] if session.data.origin.ranking else list(_FORMS))
        if form == "Label suspects":
            suspects.show_filters(session)
        elif form == "What to ship":
            ship.aim_box()
        else:
            widgets.class_box(session)
        widgets.iou_box(session)
    if form == "Error types":
        _error_types(session)
    elif form == "Label suspects":
        suspects.show(session)
    elif form == "Operating point":
        _operating_point(session)
    else:
        ship.show(session)


def _error_types(session: Session) -> None:
    errors = error_types(session.data, session.iou, session.rules)
    left, right = st.columns(2, gap="large")
    with left:
        _bars("class-errors", session, errors, session.label)
    with right:
        _bars("all-errors", session, errors, None)
    st.html(snippets.muted(_METHOD))
    show_heading("AP that each kind costs each class")
    columns = Columns(shares=["AP", *KINDS])
    show_table("error-types", errors.table, columns, session.about(session.iou))


def _bars(key: str, session: Session, errors: ErrorTypes, label: int | None) -> None:
    if label is None:
        name, measure, ap, cost = "All classes", "mAP", errors.map, errors.overall
    else:
        name, measure, ap, cost = session.class_name, "AP", errors.ap[label], errors.per_class.iloc[label]
    setting = f"{session.protocol}, {session.similarity} {session.iou:.2f}"
    title = f"{name}: {measure} {words.percent(ap, 2)} ({setting})"
    show_heading(title)
    bars = figures.error_bars.spec(cost, errors.counts(label), measure, errors.meanings)
    if (kind := show_chart(key, bars, title, session.about(protocol=None), clickable=True)) is not None:
        gallery.open_cases(errors.cases(kind, label))
    st.html(tag("div", errors.summary(label)))


def _operating_point(session: Session) -> None:
    point = OperatingPanel(session.matches, session.label, session.about(session.iou))
    values = {
        "score": ship.chosen_thresholds(session).by_class[session.label],
        "target": view.like("target", 0.95),
    }

    def remember(new: Values) -> None:
        own = ship.by_hand_with(session, new.pop("score")) if "score" in new else {}
        view.choose(own | new)

    picked = panel("operating", point.layout(), point.draw, values, remember)
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv("confusion-matrix", lambda: point.confusion(values).table(), Columns(), point.about)
        if not session.data.origin.ranking:
            st.html(
                snippets.muted("This is the class's own threshold, which “What to ship” lists and exports.")
            )
    if picked is not None:
        gallery.open_cases(point.confusion(values).cases(point.shown, *picked))
