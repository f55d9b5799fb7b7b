"""Compare: which run is best, and is one really better than another?"""

from collections.abc import Mapping
from dataclasses import replace

import streamlit as st

from aplens import Comparison, Dataset, InputError, Leaderboard, compare, evaluate, words
from aplens.analysis.bootstrap import SAMPLES
from aplens.analysis.compare import why_geometries_differ
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, leaderboard, tables, widgets
from aplens_dashboard.app.pages.messages import progress_bar, show_error, show_heading, show_notice
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels.leaderboard import about_pair, pair_verdict
from aplens_dashboard.panels.tables import Columns

_FEW_CLASSES, _MANY_CLASSES = 24, 400
_MOST_CURVES = 8  # as many as have colours; of more runs, only the two are drawn


def show() -> None:
    session = current()
    header.show_header(session, "Which run is better?", "Is the difference more than noise?")
    header.require_curves(session)
    name_a, name_b = session.run_name, session.against
    if name_b is None:
        show_notice("There is one run. Add another's results on the Data page.")
        return
    top, progress = st.container(), st.container()
    with top:
        board = leaderboard.ranked(session)
        if view.text("against") != name_b:
            name_b = board.rival_of(name_a) or name_b
        leaderboard.show_leaderboard(session, board, (name_a, name_b))
    try:
        _pair(session, board, name_b)
    except InputError as error:
        show_error(error)
    with progress:
        leaderboard.add_intervals(board, session)


def _pair(session: Session, board: Leaderboard, name_b: str) -> None:
    name_a, a, b = session.run_name, session.data, session.data_of(name_b)
    verdict = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        others = [name for name in session.source.runs if name != name_a]
        widgets.name_box("against", name_b, "Against", others)
        widgets.class_box(session)
        widgets.iou_box(session)
    if problem := why_geometries_differ(a, b, (f"“{name_a}”", f"“{name_b}”")):
        raise InputError(problem)

    # The charts that are quick come first; the verdict fills its place when the resampling ends.
    first = compare(a, b, session.rules, samples=board.samples)
    with verdict:
        show_heading(f"{name_a} against {name_b}")
        headline = st.empty()
        with progress_bar():
            headline.html(tag("div.ap-headline", pair_verdict(board, name_a, name_b)))
            paragraphs = about_pair(board, name_a, name_b)
        if paragraphs:
            st.html(joined(tag("div", text) for text in paragraphs))
    left, right = st.columns(2, gap="large")
    with left:
        _curves(session, {name_a: a, name_b: b} | (board.runs if len(board.runs) <= _MOST_CURVES else {}))
    with right:
        _classes(session, first, name_b)
    with verdict, progress_bar():
        resampled = compare(a, b, session.rules)
        if not board.samples:  # these two need not wait for the other runs' intervals
            final = pair_verdict(replace(board, samples=SAMPLES), name_a, name_b)
            headline.html(tag("div.ap-headline", final))
    with left:
        _resamples(session, resampled, name_b)


def _curves(session: Session, runs: Mapping[str, Dataset]) -> None:
    name, title = session.class_name, f"{session.class_name} at {session.similarity} {session.iou:.2f}"
    curves = {
        run: evaluate(data, session.rules).curve(name, session.iou)
        for run, data in runs.items()
        if name in data.classes.labels and data.origin.scored
    }
    show_heading(title)
    show_chart("runs", figures.curves_together.spec(curves), title, session.about(run=None))


def _classes(session: Session, comparison: Comparison, name_b: str) -> None:
    name_a, table = session.run_name, comparison.per_class
    title, count = (
        f"Difference in AP by class, at {session.similarity} {words.thresholds(session.rules.thresholds)}",
        table["delta"].count(),
    )
    wants_all = view.like("all-classes", False)
    with st.container(horizontal=True):
        show_heading(title)
        if count > _FEW_CLASSES:
            label = f"Show all {count}" if count <= _MANY_CLASSES else f"Show {_MANY_CLASSES}"
            widgets.in_view(st.toggle, "all-classes", wants_all, label)
    most = _MANY_CLASSES if wants_all else _FEW_CLASSES
    about = session.about(session.rules.thresholds, **_against(session, name_b))
    show_chart(
        "class-differences",
        figures.class_differences.spec(table["delta"], name_a, name_b, most, comparison.direction),
        title,
        about,
    )
    behind, ahead = [name_a, name_b][:: comparison.direction]
    columns = [f"AP of {name_a}", f"AP of {name_b}", f"lead of {ahead} over {behind}"]
    named = table.assign(delta=comparison.direction * table["delta"]).set_axis(columns, axis=1)
    tables.download_csv("class-differences", lambda: named, Columns(columns), about)


def _resamples(session: Session, comparison: Comparison, name_b: str) -> None:
    if len(comparison.deltas):
        title = "Had other images been drawn"
        show_heading(
            title, f"{len(comparison.deltas):,} resamples, the same for both runs. Shaded: the 95% interval."
        )
        figure = figures.resamples.spec(comparison, session.run_name, name_b)
        caption = f"{comparison.verdict(session.run_name, name_b)} The shading is that interval."
        show_chart(
            "resamples", figure, caption, session.about(session.rules.thresholds, **_against(session, name_b))
        )


def _against(session: Session, name: str) -> dict[str, str | None]:
    return {
        "against": name,
        "its repairs": "; ".join(map(str, session.data_of(name).whole.origin.transforms)) or None,
    }
