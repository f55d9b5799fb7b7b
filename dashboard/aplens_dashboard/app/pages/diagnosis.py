"""Diagnosis: why one class is weak, and what to try."""

import numpy as np
import streamlit as st

from aplens import Diagnosis, diagnose, words
from aplens.analysis.error_types import meanings_of
from aplens.analysis.shipping import FEW_OBJECTS
from aplens_dashboard import figures
from aplens_dashboard.app import image_view
from aplens_dashboard.app.pages import gallery, header, widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.panel import show_chart, show_markup
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.figures import style
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import cards, snippets

_EXAMPLES, _MOST_CONFUSED = 3, 5


def show() -> None:
    session = current()
    header.show_header(session, "Why is this class weak?", "Each gain is measured on this data.")
    header.require_curves(session)
    found = diagnose(session.data, session.class_name, session.ap_rules)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.class_box(session)
        widgets.ap_box(session)
        _links(session, found)
    st.html(tag("div.ap-headline", found.standing))
    for number, advice in enumerate(found.advice):
        look = cards.image_link(advice.image, "Open it") if advice.image else None
        text = tag("b", "Try: "), advice.text, " ", look
        show_markup(f"advice-{number}", tag("div.ap-notice", *text, style=snippets.tint(style.GREEN)))
    left, right = st.columns([3, 2], gap="large")
    with left:
        _lost(session, found)
    with right:
        _confusions(found)
        _weak_parts(found)
    _examples(found)


def _links(session: Session, found: Diagnosis) -> None:
    header.link_to(session, "", "Its curve")
    header.link_to(session, "images", "Its worst images", **image_view.list_of(found.name, found.iou))
    of_class = {
        "errors": "Label suspects",
        "suspects.class": found.name,
        "suspects.kind": None,
        "suspects.page": None,
    }
    header.link_to(session, "errors", "Its label suspects", **of_class)


def _lost(session: Session, found: Diagnosis) -> None:
    thresholds, meanings = found.result.protocol.thresholds, meanings_of(found.result.matches_at())
    at = f"{session.similarity} {words.thresholds(thresholds)}"
    below = "At any confidence. Each is fixed alone, so they need not add up. Click a bar for its pictures."
    if len(thresholds) > 1:
        others = "".join(
            f", but “{kind}” at {iou:.2f}" for kind, iou in found.counted_at.items() if iou != found.iou
        )
        below += f" Gains are the mean over {at}. Counts are at {found.iou:.2f}{others}."
    show_heading("Where the rest is lost", below)
    bars = figures.error_bars.spec(found.lost, found.counts, "AP", meanings)
    title = f"{found.name}: AP {words.percent(found.ap, 2)} at {at}"
    if (kind := show_chart("lost", bars, title, session.about(), clickable=True)) is not None:
        gallery.open_cases(found.cases(kind))


def _confusions(found: Diagnosis) -> None:
    matches, rows = found.result.matches_at(), found.confused_with
    at = f"from confidence {words.exact(found.score)}, at {matches.similarity} {matches.threshold:.2f}"
    show_heading("Confused with", f"Objects {at}." if len(rows) else f"No other class, {at}.")
    if len(rows):
        headings = ["class", "this one taken for it", "it taken for this one"]
        st.html(table(headings, rows.head(_MOST_CONFUSED).itertuples()))
    if len(rows) > _MOST_CONFUSED:
        st.html(snippets.muted(f"And {len(rows) - _MOST_CONFUSED:,} more."))


def _weak_parts(found: Diagnosis) -> None:
    if not found.objects:
        return
    show_heading(
        "Sizes and slices", "As in COCO, a size ignores false positives of other sizes, and shares its edges."
    )
    rows = [
        (size, f"only {objects}" if objects < FEW_OBJECTS else f"{objects:,}", words.percent(ap))
        for size, objects, ap in found.sizes.itertuples()
    ]
    if rows:
        st.html(table(["size", "objects", "AP"], rows))
    for weak in found.weak_slices:
        st.html(tag("div.ap-finding", tag("b", weak.slice.name), f" {weak.figures}"))
    if not found.weak_slices:
        few = " So few objects can hide one." if found.objects < FEW_OBJECTS else ""
        st.html(snippets.muted(f"No size or other slice is weaker than the rest by more than noise.{few}"))


def _examples(found: Diagnosis) -> None:
    """Of the two costliest kinds that have any."""
    costliest = np.argsort(-found.lost.fillna(0).to_numpy(), kind="stable").tolist()
    for number, kind in enumerate([kind for kind in costliest if found.counts[kind]][:2]):
        cases = found.cases(kind)
        show_heading(cases.title, "Click a picture to see all of it.")
        shown = (cards.case_card(found.result.data, cases[k]) for k in range(min(len(cases), _EXAMPLES)))
        show_markup(f"examples-{number}", tag("div.ap-gallery", *shown))
