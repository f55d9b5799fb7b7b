"""Data: what was loaded, what is wrong with it, and how to take it away."""

import io
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from aplens import Dataset, InputError, check, words
from aplens.adapters.export import coco_files
from aplens.analysis.tables import usual_protocols
from aplens.checks import repairs_up_to
from aplens_dashboard.app.pages import header, widgets
from aplens_dashboard.app.pages.data import file_list
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import show_table
from aplens_dashboard.app.panel import show_markup
from aplens_dashboard.app.session import UPLOADS, Session, current
from aplens_dashboard.app.switching import switch_to
from aplens_dashboard.exports.report import Choices, report
from aplens_dashboard.figures import style
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import cards, snippets
from aplens_dashboard.panels.tables import Columns
from aplens_dashboard.sources import SAMPLES
from aplens_dashboard.workspace.workspace import Repair

_PREVIEWS = 3
_OWN = "own"


def show() -> None:
    session = current()
    header.show_title("Your data", "Add files or pick a sample. Your files are never changed.")
    file_list.show(session)
    _samples(session)
    try:
        data = session.data
    except InputError:  # the list of files says why
        return

    st.html(tag("div.ap-apart"))
    with st.container(horizontal=True, vertical_alignment="bottom", key="header"):
        with st.container(key="title"):
            st.html(
                tag("div.ap-heading", "Loaded: ", header.data_label(session))
                + snippets.muted(data.describe())
            )
        header.run_box(session)
        header.geometry_box(session)
    with st.container(horizontal=True, vertical_alignment="center"):
        header.link_to(session, "", "See the curves")
        _downloads(session)
    _findings(session)
    _account(data)
    if data.origin.ranking:
        return
    left, right = st.columns([5, 2], gap="large")
    with left:
        show_heading("Do the boxes fit?", "Dashed blue: objects. Solid amber: the best-scoring detections.")
        _previews(data)
    with right:
        show_heading("Classes", "As the files hold them, crowds and difficult objects too.")
        counts = {
            name: np.bincount(rows.label, minlength=len(data.classes))
            for name, rows in (("objects", data.objects), ("detections", data.detections))
        }
        frame = pd.DataFrame(counts, pd.Index(data.classes.labels, name="class"))
        show_table("class-counts", frame, Columns(), session.about(protocol=None, size=None), 283)


def _samples(session: Session) -> None:
    files = session.workspace.files
    titles = {name: source.title for name, source in SAMPLES.items()}
    titles = ({_OWN: "Your files"} if files.has_data else {}) | titles

    def choose(name: str) -> None:
        switch_to(session, name if name != _OWN else UPLOADS if files.has_uploads else None)

    hint = "The scenes and their detectors are simulated. Your files stay while you look at a sample."
    look = {"required": True, "format_func": titles.get, "help": hint}
    label = "Show" if files.has_data else "Or a sample"
    widgets.bound(st.pills, "sample", session.sample or _OWN, choose, label, list(titles), **look)


def _findings(session: Session) -> None:
    findings, run, made = check(session.data), session.run, session.workspace.repairs(session.run)
    if made:
        with st.container(horizontal=True, vertical_alignment="center"):
            done = "; ".join(str(transform) for repair in made for transform in repair.transforms)
            st.html(tag("div.ap-finding", snippets.tinted("Done:", style.AMBER), f" {done}."))
            st.button(
                "Undo the last repair",
                f"undo {len(made)}",
                on_click=session.workspace.undo,
                args=(run, made[-1]),
                icon=":material/undo:",
            )
    if not any(finding.serious for finding in findings):
        st.html(
            tag(
                "div.ap-finding",
                snippets.tinted("No mistakes found", style.GREEN),
                f" in {session.run_name} and its ground truth.",
            )
        )
    for number, finding in enumerate(findings):
        with st.container(horizontal=True, vertical_alignment="center", key=f"finding-{number}"):
            st.html(snippets.finding_text(finding))
            if finding.repair:
                chain = tuple(f.repair for f in repairs_up_to(findings, finding) if f.repair)
                hint = (
                    "Also applies the repairs above it that it rests on."
                    if len(chain) > 1
                    else "Changes only what is loaded."
                )
                repair = Repair(chain, session.geometry_of(session.run_name))
                st.button(
                    "Apply repair",
                    f"repair {len(made)} {number}",
                    hint,
                    on_click=session.workspace.repair,
                    args=(run, repair),
                )


def _account(data: Dataset) -> None:
    if lines := data.origin.account.lines():
        below = "Every file and row that was met is used, or left out for a reason. Names are as on disk."
        show_heading("What was read", below)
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
    data, runs, title = session.data, session.runs, str(session.about()["data"])
    protocols, name, start = session.protocols, session.protocol, session.gap_start
    choices = Choices(name, start, usual_protocols(data), protocols, session.iou, session.thresholds("at"))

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
    hint = "One HTML file that opens offline, with the runs, protocol, IoU and size that you chose."
    st.download_button(
        "Report", lambda: report(title, runs, choices), "report.html", "text/html", help=hint, **look
    )
