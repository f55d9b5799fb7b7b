"""Compare: is one run really better than another?"""

import pandas as pd
import streamlit as st

from aplens import Comparison, InputError, check, compare, evaluate, words
from aplens.analysis.compare import lead_by_preset, who_wins
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import header, tables, widgets
from aplens_dashboard.app.pages.messages import progress_bar, show_heading, show_notice
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.tables import Columns

_FEW_CLASSES, _MANY_CLASSES = 24, 400


def show() -> None:
    session = current()
    header.show_header(session, "Which run is better?", "Is the difference more than noise?")
    header.require_curves(session)
    name_a, name_b = session.run_name, session.against
    if name_b is None:
        show_notice("There is one run. Add another's results on the Data page.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.name_box(
            "against", name_b, "Against", [name for name in session.source.runs if name != name_a]
        )
        widgets.class_box(session)
        widgets.iou_box(session)
    a, b = session.data, session.data_of(name_b)
    if a.geometry is not b.geometry:
        raise InputError(
            f"“{name_a}” is scored by {words.plural(a.geometry.noun)} and “{name_b}” by "
            f"{words.plural(b.geometry.noun)}. Under Geometry, choose one that both have."
        )
    if line := snippets.findings_line(b, check(b)):
        st.html(snippets.muted(name_b) + line)
    if b.origin.transforms:
        st.html(snippets.muted(f"{name_b} is repaired: {'; '.join(map(str, b.origin.transforms))}."))

    # The charts that are quick come first; the verdict fills its place when the resampling ends.
    plain, lead = compare(a, b, session.rules, samples=0), lead_by_preset(a, b, session.rules.size)
    verdict = st.container()
    with verdict:
        headline = st.empty()
        headline.html(tag("div.ap-headline", plain.verdict(name_a, name_b)))
        maps = f"{name_a} {words.percent(plain.a.map, 2)}, {name_b} {words.percent(plain.b.map, 2)}"
        at = words.thresholds(session.rules.thresholds)
        st.html(
            tag(
                "div",
                f"mAP under {session.protocol} at {session.similarity} {at}: {maps}. ",
                who_wins(lead, name_a, name_b),
            )
        )
    left, right = st.columns(2, gap="large")
    with left:
        _curves(session)
        noise = st.container()
        _presets(session, lead, name_b, plain.direction)
    with right:
        _classes(session, plain, name_b)
    with verdict, progress_bar():
        resampled = compare(a, b, session.rules)
    headline.html(tag("div.ap-headline", resampled.verdict(name_a, name_b)))
    with noise:
        _resamples(session, resampled, name_b)


def _curves(session: Session) -> None:
    name, title = session.class_name, f"{session.class_name} at {session.similarity} {session.iou:.2f}"
    curves = {
        run: evaluate(data, session.rules).curve(name, session.iou)
        for run, data in session.runs.items()
        if name in data.classes.labels and data.geometry is session.data.geometry and data.origin.scored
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


def _presets(session: Session, lead: pd.Series, name_b: str, direction: int) -> None:
    title = "Difference in mAP under each preset"
    show_heading(title, "Each at its own thresholds.")
    figure = figures.class_differences.spec(lead, session.run_name, name_b, None, direction)
    show_chart(
        "preset-differences",
        figure,
        f"{title}, at its own thresholds",
        session.about(**_against(session, name_b), protocol=None),
    )


def _resamples(session: Session, comparison: Comparison, name_b: str) -> None:
    if len(comparison.deltas):
        title = "Had other images been drawn"
        show_heading(
            title, f"{len(comparison.deltas):,} resamples, the same for both runs. Shaded: the middle 95%."
        )
        figure = figures.resamples.spec(comparison, session.run_name, name_b)
        caption = f"{comparison.verdict(session.run_name, name_b)} The shading is that interval."
        show_chart(
            "resamples", figure, caption, session.about(session.rules.thresholds, **_against(session, name_b))
        )


def _against(session: Session, name: str) -> dict[str, str | None]:
    return {
        "against": name,
        "its repairs": "; ".join(map(str, session.data_of(name).origin.transforms)) or None,
    }
