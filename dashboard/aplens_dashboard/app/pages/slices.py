"""Slices: where is the detector weak? The page is of all the data; a click on a slice narrows the others."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

import aplens
from aplens import Evaluation, Slice, WeakSlice, words
from aplens.analysis.slices import MOST_SHOWN, about_search, notes, remarks
from aplens.data.fields import useful_fields
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, tables, widgets
from aplens_dashboard.app.pages.messages import progress_bar, show_heading, show_notice
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.frames import Frame
from aplens_dashboard.panels.tables import Columns, table_markup

_MOST_SENTENCES = 6
_HEADINGS = {
    "map": "mAP",
    "rest": "the rest",
    "by_class": "class by class",
    "only_class_mix": "only class mix",
}
_COLUMNS = Columns(
    shares=("mAP", "low", "high", "the rest", "class by class"),
    shown=["value", "mAP", "low", "high", "objects", "images", "the rest", "class by class", "remark"],
)
_LEGEND = (
    "Low to high is the 95% interval. Class by class is the slice's AP less that of the rest, over the "
    "classes that both have. AP runs high on few objects."
)
_MORE_FIELDS = "For more fields, such as weather or camera, add a CSV with a row for each image."


def show() -> None:
    session = current().unnarrowed
    header.show_header(
        session,
        "Where is it weak?",
        "Click a slice to narrow every page to it.",
        whole="This one shows all the slices.",
    )
    header.require_curves(session)
    result = aplens.evaluate(session.data, session.rules)
    fields = [field.name for field in useful_fields(session.data)]
    if problem := result.undefined or (None if fields else "This data has no field with several values."):
        show_notice(problem)
        return
    with progress_bar():
        weak = aplens.weak_slices(session.data, session.rules)
    st.html(tag("div.ap-headline", about_search(session.data, session.rules)))
    _weak_slices(weak)

    likely = [part.field for part in filter(None, [session.slice, *(own.slice for own in weak)])]
    field = session.field or [*likely, *fields][0]
    hint = f"A field of the images or the objects. Numbers are put in ranges. {_MORE_FIELDS}"
    widgets.name_box("by", field, "Slice by", list(dict.fromkeys([*fields, field])), hint)
    _one_field(session, result, field)


def _narrow(part: Slice) -> None:
    view.choose({"by": part.field, "slice": part.field, "slice.value": part.value})


def _weak_slices(weak: Sequence[WeakSlice]) -> None:
    if not weak:
        return

    def sentences(first: int, last: int) -> list[object]:
        return [
            tag("p", tag("button", own.slice.name, type="button", data_choice=str(k)), " ", own.figures)
            for k, own in enumerate(weak[first:last], first)
        ]

    more = sentences(_MOST_SENTENCES, len(weak))
    folded = tag("details", tag("summary", f"{len(more):,} more"), *more) if more else None
    layout = tag("div.ap-weak", *sentences(0, _MOST_SENTENCES), folded)
    panel("weak-slices", layout, lambda _: Frame(), on_pick=lambda k: _narrow(weak[k].slice))


def _one_field(session: Session, result: Evaluation, field: str) -> None:
    with progress_bar():
        table = aplens.slices(session.data, field, session.rules, most=MOST_SHOWN)
    thresholds = session.rules.thresholds
    title = f"mAP by {field}, at {result.similarity} {words.thresholds(thresholds)}"
    about = session.about(thresholds, field=field)
    chosen = session.slice.value if session.slice and session.slice.field == field else None

    def on_pick(row: int) -> None:
        _narrow(Slice(field, str(table.index[row])))

    show_heading(title, "With 95% intervals. In brackets: the objects. A red diamond is a weak slice.")
    show_chart(
        "slices-chart", figures.slice_intervals.spec(table, result.map, chosen), title, about, on_pick=on_pick
    )
    frame = _as_shown(table)
    panel("slices", table_markup(frame, _COLUMNS, 2000, True, None), lambda _: Frame(), on_pick=on_pick)
    st.html(joined(map(snippets.muted, [_LEGEND, *notes(session.data, table)])))
    tables.download_csv(
        "slices", lambda: _as_shown(aplens.slices(result.data, field, result.protocol)), _COLUMNS, about
    )


def _as_shown(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(remark=remarks(table)).rename(columns=_HEADINGS).rename_axis("value")
