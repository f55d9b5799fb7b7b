"""The top of a page: its title, the data that it shows, the choices that pages share, and any findings."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

import aplens
from aplens import RULES, InputError, words
from aplens.analysis.slices import extent
from aplens.geometry import GEOMETRIES
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.messages import progress_bar
from aplens_dashboard.app.session import Session
from aplens_dashboard.figures import style
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.option_names import OPTION_LABELS


def show_title(text: str, *below: object) -> None:
    st.html(tag("div.ap-title", tag("h1", text), tag("p", *below)))


def show_header(
    session: Session,
    text: str,
    sentence: str,
    protocol: bool = True,
    size: bool = True,
    more: Callable[[Session], None] | None = None,
    whole: str = "",
) -> None:
    """Raises InputError if the data cannot be loaded; the app shows the reason.

    `whole` is for a page that no slice narrows, and says so while one is chosen.
    """
    bar = st.container(horizontal=True, vertical_alignment="bottom", key="header")
    findings = st.container(key="findings")  # always there, so that what follows keeps its place and its zoom
    try:
        with findings, progress_bar():
            line = snippets.findings_line(session.data, aplens.check(session.data))
    except InputError:
        with bar:
            with st.container():
                show_title(text, "Your files cannot be scored yet.")
            if len(session.workspace.runs) > 1:
                run_box(session)
            link_to(session, "data", "See the list of files")
        raise
    with bar:
        with st.container(key="title"):
            show_title(text, data_label(session), " ", sentence)
        run_box(session)
        if protocol:
            widgets.protocol_box(session)
        if size:
            _size_box(session)
        if more:
            more(session)
        geometry_box(session)
    with findings:
        slice_line(session, whole)
    if line:
        findings.html(line)
    if protocol and (mismatch := aplens.evaluate(session.data, session.rules).mismatch):
        findings.html(snippets.notice(mismatch, "warning"))
    if session.data.origin.ranking:
        findings.html(
            snippets.notice("A ranked list has no boxes, so IoU thresholds and sizes mean nothing here.")
        )


def slice_line(session: Session, whole: str = "") -> None:
    """Names the chosen slice, if any, with the way out of it."""
    if not (part := session.slice):
        return
    if whole:
        said = tag("span", "Other pages are narrowed to ", tag("b", part.name), f". {whole}")
    else:
        said = tag(
            "span",
            "Narrowed to ",
            tag("b", part.name),
            f" ({extent(aplens.evaluate(session.data, session.rules))}).",
        )
    with st.container(horizontal=True, vertical_alignment="center", key="slice"):
        st.html(tag("div.ap-slice", said, role="status"), width="content")
        st.button(
            "Leave the slice",
            "leave the slice",
            "Every page shows all the data again.",
            on_click=view.choose,
            args=({"slice": None, "slice.value": None},),
            type="tertiary",
            icon=":material/close:",
        )


def link_to(session: Session, path: str, label: str, **changes: str) -> None:
    st.page_link(
        session.pages[path], label=label, icon=":material/arrow_forward:", query_params=session.link | changes
    )


def data_label(session: Session) -> Markup:
    repairs = "; ".join(map(str, session.data.whole.origin.transforms))
    badges = [
        tag("span.ap-badge", "Sample", style=snippets.tint(style.PURPLE)) if session.sample else None,
        tag("span.ap-badge", "Repaired", title=repairs, style=snippets.tint(style.AMBER))
        if repairs
        else None,
    ]
    typed = {} if session.sample else session.workspace.files.options
    badges += (
        tag(
            "span.ap-badge",
            f"{OPTION_LABELS[name]}: {words.shortened(value, 24)}"
            + (", not used" if name in session.data.origin.unused_options else ""),
            style=snippets.tint(style.GREY),
        )
        for name, value in typed.items()
    )
    names_run = repairs or (len(session.source.results) == 1 and not session.sample)
    name = f"{session.run_name} on {session.source.title}" if names_run else session.source.title
    return tag("span.ap-data", joined(badges), tag("b", name), ".")


def run_box(session: Session) -> None:
    if len(runs := list(session.source.runs)) > 1:
        widgets.name_box("run", session.run_name, "Run", runs, "The results to look at.")


def _size_box(session: Session) -> None:
    hint = "Count only objects of one size. Small is up to 32² pixels, and large from 96²."
    sizes = list(RULES["size"].choices)
    widgets.in_view(st.selectbox, "size", session.size, "Object size", sizes, width=120, help=hint)


def geometry_box(session: Session) -> None:
    """Only for a run that can be scored in several ways."""
    if len(keys := session.geometries) > 1:
        names = {key: words.plural(GEOMETRIES[key].noun) for key in keys}
        hint = "Keypoints are compared by OKS, the object keypoint similarity, and the others by IoU."
        widgets.in_view(
            st.selectbox,
            "geometry",
            view.one_of("geometry", keys, session.data.geometry.key),
            "Geometry",
            keys,
            format_func=names.get,
            width=160 if "oriented" in keys else 130,
            help=hint,
        )


def has_findings(session: Session) -> bool:
    has_notice = session.data.origin.ranking or aplens.evaluate(session.data, session.rules).mismatch
    return bool(has_notice or session.slice) or any(finding.serious for finding in aplens.check(session.data))


def require_curves(session: Session) -> None:
    """Raises where the data cannot be ranked under the chosen protocol; the app shows the reason."""
    if not len(session.data.classes):
        raise InputError("There are no classes in these files, so there is nothing to draw.")
    if not session.data.origin.scored:
        link_to(session, "differ", "See the Kaggle sweep", tool="Kaggle sweep")
    if problem := aplens.evaluate(session.data, session.rules).inapplicable:
        raise InputError(problem)
