"""Which evaluator printed this number?"""

from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st

import aplens
from aplens import RULES, Candidate, Dataset, Identification, InputError, Protocol, words
from aplens.analysis.figure import figure_names
from aplens.analysis.identify import RATES, essential_lines, waterfall_of
from aplens.protocols import COCO_THRESHOLDS, resolve
from aplens_dashboard.app import custom, view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.gap.bridge import start_of
from aplens_dashboard.app.pages.header import link_to
from aplens_dashboard.app.pages.messages import progress_bar, show_heading
from aplens_dashboard.app.pages.tables import show_table
from aplens_dashboard.app.session import SAME_FILES, Session
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.option_names import in_page_words
from aplens_dashboard.panels.tables import Columns

# A server refuses a very long URL, so a log is stored without its other lines, and then cut off.
_LONG_TEXT, _MOST_TEXT = 4000, 8000


def show(session: Session) -> None:
    below = (
        "Type it as it was printed, or paste the output of pycocotools, Ultralytics, MMDetection or "
        "Detectron2. Every preset and figure is tried, and then common changes. More numbers leave fewer "
        "chance matches. "
        f"Of a long log, only the last results are kept, up to {_MOST_TEXT:,} characters."
    )
    show_heading("Which evaluator printed this number?", below)
    other = _other_run(session)
    typed, figure, class_name = _controls(session, other)
    if not typed.strip():
        return
    with progress_bar():
        problem = session.problem_with(other) if other else None
        second = session.data_of(other) if other and not problem else None
        names = session.run_name, other or ""
        matches = aplens.identify(session.data, typed, figure, class_name, other=second, names=names)
    st.html(tag("div.ap-headline", matches.verdict))
    for note in [*matches.notes, *([f"{other} was not tried. {problem}"] if problem else [])]:
        st.html(snippets.muted(in_page_words(InputError(note))))
    if not matches.shown:
        return
    about = session.about(protocol=None, size=None, geometry=None, against=other if second else None)
    _show_rows("matches", matches.HEADER, matches.rows(), about)
    if matches.advice:
        st.html(tag("div", matches.advice))
        if second is None:
            link_to(session, "data", "Add their files on the Data page")
    chosen = _show_way_on(session, matches)
    if rows := matches.fit_rows(chosen):
        _show_rows(
            "fits",
            matches.FIT_HEADER,
            rows,
            about | {"protocol": chosen.name, "run": chosen.pipeline or session.run_name},
        )


def _other_run(session: Session) -> str | None:
    """Someone else's number is likely of their files, even while the gap is on the same files."""
    return session.other or next(iter(session.source.second_runs), session.against)


def _controls(session: Session, other: str | None) -> tuple[str, str | None, str | None]:
    data = session.data

    def store(text: str) -> None:
        view.choose({"number": _short_enough(text, data) or None, "match": None})

    typed = view.text("number")
    look = {
        "placeholder": "48.5, or 0.291 0.539 0.270, or the tool's whole output",
        "height": 200 if "\n" in typed.strip() else 68,
    }
    widgets.bound(
        st.text_area, "view number", typed, store, "The number, several, or a tool's output", **look
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        figure = _any_or_one("number.figure", "Figure", [*figure_names(data), *RATES])
        class_name = _any_or_one("number.class", "Class", list(data.classes.labels))
        others = [name for name in session.source.all_runs if name != session.run_name]
        if other and len(others) > 1:
            widgets.name_box("other", other, "Also try", others, "The other files that the number may be of.")
        # Enter only starts a new line in a text area. It reports when it loses the focus, as to this button.
        st.button("Identify", type="primary")
    return typed, figure, class_name


def _any_or_one(name: str, label: str, options: list[str]) -> str | None:
    chosen = view.text(name) if view.text(name) in options else None
    hint = f"If you know which {label.lower()} the number is of, fewer things match by chance."
    look = {"index": None, "placeholder": "Any", "width": 150, "help": hint}
    return widgets.in_view(st.selectbox, name, chosen, label, options, **look)


def _short_enough(text: str, data: Dataset) -> str:
    if len(text) > _LONG_TEXT:
        with suppress(InputError):  # the page then shows it
            text = essential_lines(text, data)
    return text if len(text) <= _MOST_TEXT else text[:_MOST_TEXT].rsplit("\n", 1)[0]


def _show_rows(key: str, header: tuple[str, ...], rows: list[list[str]], about: dict[str, Any]) -> None:
    table = pd.DataFrame(rows, columns=list(header)).rename(columns={"Value": "Value (0-100)"})
    show_table(key, table, Columns(), about)


def _show_way_on(session: Session, matches: Identification) -> Candidate:
    """Returns the candidate that the visitor chose; at first, the best."""
    candidates = {matches.title(group.first): group.first for group in matches.shown}
    title = view.one_of("match", candidates)
    chosen = candidates[title]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(candidates) > 1:
            widgets.in_view(st.selectbox, "match", title, "Look at", list(candidates), width=420)
        try:
            choices = _waterfall(session, chosen)
        except InputError as error:
            st.html(snippets.muted(in_page_words(error)))
        else:
            hint = "The gap between this number and that of another evaluator, or of the other files."
            st.button("See its waterfall", on_click=view.choose, args=[choices], help=hint)
    return chosen


def _waterfall(session: Session, match: Candidate) -> dict[str, Any]:
    """The choices that put the match's number at one end of the waterfall."""
    other = session.other if match.pipeline in ("", session.run_name) else match.pipeline
    runs = {name: session.data_of(name) for name in (session.run_name, other) if name}
    way = waterfall_of(
        match, runs, start_of(session) if session.other else session.protocol, session.protocol
    )
    rules, preset = match.protocol or Protocol(), resolve(match.preset, None, match.geometry)
    thresholds: dict[str, str | None]
    if match.figure in ("AP50", "AP75"):  # the figure states its own, and the next one chosen has its usual
        thresholds = {"at": None}
    elif len(match.iou) == 1:
        thresholds = {"at": "one", "iou": words.threshold(match.iou[0])}
    else:
        thresholds = {"at": "ten" if match.iou == COCO_THRESHOLDS else "own"}
    edits = preset.at(None if thresholds["at"] == "own" else match.iou).differences(rules)
    choices: dict[str, Any] = {
        "tool": "Explain the gap",
        "from": way.start,
        "protocol": way.end,
        "geometry": match.geometry,
        "figure": match.figure,
        "of": way.class_name,
        "other": SAME_FILES if way.is_on_one_run else other,
        "size": None,
        "rule": None,
        **thresholds,
    }
    if edits:
        choices |= {custom.PREFIX + rule: None for rule in RULES}
        choices |= {custom.PREFIX + rule: custom.written(rule, getattr(rules, rule)) for rule in edits}
        choices |= {"protocol" if way.ends_at_match else "from": custom.CUSTOM, "base": match.preset}
    return choices
