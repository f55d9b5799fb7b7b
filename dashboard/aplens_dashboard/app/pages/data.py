"""Data: what was loaded, what is wrong with it, and how to take it away."""

import io
import zipfile
from typing import Any

import numpy as np
import streamlit as st

from aplens import PROTOCOLS, Dataset, check, evaluate, words
from aplens.adapters.export import coco_files
from aplens.checks import repairs_up_to
from aplens_dashboard.app.pages import common, uploads
from aplens_dashboard.app.panel import show_markup
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.exports.report import report
from aplens_dashboard.figures import style
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import cards, snippets

_PREVIEWS = 3


def show() -> None:
    session = current()
    top = st.container()
    uploads.show(session)
    with top:  # filled after the uploads are read, so that it speaks of the new data
        common.header(
            session,
            "Your data",
            "Upload files or pick a sample. Your files are never changed.",
            protocol=None,
        )
    session.write_url()
    data = session.data

    st.html(tag("div.ap-apart", snippets.heading(f"Loaded: {session.source.title}", data.describe())))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(st.session_state["home"], label="See the curves", icon=":material/show_chart:")
        _downloads(session)
    _findings(session)
    _account(data)
    left, right = st.columns([5, 2], gap="large")
    with left:
        common.show_heading(
            "Do the boxes fit?", "Dashed blue: objects. Solid amber: the best-scoring detections."
        )
        _previews(data)
    with right:
        common.show_heading("Classes")
        counts = evaluate(data, "voc2012").per_class[["objects", "detections"]]
        counts["objects"] = np.bincount(data.objects.label, minlength=len(counts))
        common.show_table("class-counts", counts, height=min(283, 38 + 35 * len(counts)))


def _findings(session: Session) -> None:
    findings = check(session.data)
    if not any(finding.serious for finding in findings):
        st.html(tag("div.ap-finding", snippets.tinted("No mistakes found", style.GREEN), " in the files."))
    for number, finding in enumerate(findings):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(snippets.finding_text(finding))
            if finding.repair:
                chain = repairs_up_to(findings, finding)
                hint = (
                    "Also applies the repairs above it that it rests on."
                    if len(chain) > 1
                    else "Changes only what is loaded."
                )
                st.button("Apply repair", f"repair-{number}", hint, on_click=session.repair, args=(chain,))
    if len(session.history[session.run_name]) > 1:
        st.button("Undo the last repair", on_click=session.undo, icon=":material/undo:")


def _account(data: Dataset) -> None:
    if lines := data.origin.account.lines():
        common.show_heading(
            "What was read", "Every file and row that was met is used, or left out for a reason."
        )
        st.html(tag("div.ap-left.ap-account", table(["Side", "", "What"], lines)))


def _previews(data: Dataset) -> None:
    objects, found = (
        np.bincount(rows.image, minlength=len(data.images)) for rows in (data.objects, data.detections)
    )
    shown = (
        cards.image_card(
            data,
            image,
            lambda _: style.AMBER,
            f"{words.count(objects[image], 'object')}, {words.count(found[image], 'detection')}",
            most=min(max(objects[image], 3), 50),
        )
        for image in np.argsort(-2 * (objects > 0) - (found > 0), kind="stable")[:_PREVIEWS].tolist()
    )
    show_markup("previews", tag("div.ap-gallery", *shown))


def _downloads(session: Session) -> None:
    data, runs, name, rules = session.data, session.runs, session.protocol, session.rules
    other = session.notes.get("from", "") if session.notes.get("from") in PROTOCOLS else "voc2007"

    def archive() -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
            for file, content in coco_files(data).items():
                files.writestr(file, content)
        return packed.getvalue()

    look: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore"}
    unsized = bool(data.images.relative.any())
    hint = (
        "COCO files are in pixels: give the image sizes first."
        if unsized
        else "gt.json and results.json, with any repairs."
    )
    st.download_button(
        "COCO JSON", archive, "coco.zip", "application/zip", help=hint, disabled=unsized, **look
    )
    hint = "One HTML file that opens offline."
    st.download_button(
        "Report", lambda: report(runs, name, rules, other), "report.html", "text/html", help=hint, **look
    )
