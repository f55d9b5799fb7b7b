"""Compare: is one run really better than another?"""

import streamlit as st

from aplens import Comparison, Dataset, check, compare, evaluate, words
from aplens.analysis.compare import lead_by_preset, who_wins
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session, current
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets


def show() -> None:
    session = current()
    common.header(
        session,
        "Which run is better?",
        "Two runs on one ground truth, and whether their difference is more than noise.",
    )
    common.require_curves(session)
    runs, name_a = session.runs, session.run_name
    if len(runs) < 2:
        session.write_url()
        common.show_notice(
            "There is one run. Upload several results on the Data page, or start with: aplens show GT "
            "RESULTS RESULTS"
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name_b = common.noted(
            session, "against", [name for name in runs if name != name_a], st.selectbox, "Against", width=220
        )
        common.class_box(session)
        common.iou_box(session)
    session.write_url("against")
    a, b = runs[name_a], runs[name_b]
    if line := snippets.findings_line(b, check(b)):
        st.html(snippets.muted(name_b) + line)

    # The charts that are quick come first; the verdict fills its place when the resampling ends.
    plain = compare(a, b, session.rules, samples=0)
    verdict = st.container()
    left, right = st.columns(2, gap="large")
    with left:
        name = a.classes.labels[session.label]
        common.show_heading(f"{name} at IoU {session.iou:.2f}")
        order = {name_a: a, name_b: b} | runs
        curves = {
            run: evaluate(data, session.rules).curve(name, session.iou)
            for run, data in order.items()
            if name in data.classes.labels
        }
        show_chart("runs", figures.curves_together.spec(curves))
    with right:
        common.show_heading(f"Difference in AP by class, at IoU {words.thresholds(session.rules.thresholds)}")
        show_chart(
            "class-differences", figures.class_differences.spec(plain.per_class["delta"], name_a, name_b)
        )
        common.download_csv(
            "class-differences", lambda: plain.per_class.set_axis([name_a, name_b, "delta"], axis=1)
        )
    left, right = st.columns(2, gap="large")
    with verdict:
        headline, remark = st.empty(), st.empty()
        headline.html(tag("div.ap-headline", plain.verdict(name_a, name_b)))
    with right:
        lead = lead_by_preset(a, b)
        common.show_heading("Difference in mAP under each preset", "Each at its own IoU thresholds.")
        show_chart("preset-differences", figures.class_differences.spec(lead, name_a, name_b))
    maps = (
        f"mAP under {session.protocol}: {name_a} {words.percent(plain.a.map)}, {name_b} "
        f"{words.percent(plain.b.map)}. "
    )
    remark.html(tag("div", maps, who_wins(lead, name_a, name_b)))
    with verdict, common.progress_bar():
        resampled = _resampled(session, a, b)
    headline.html(tag("div.ap-headline", resampled.verdict(name_a, name_b)))
    if len(resampled.deltas):
        with left:
            common.show_heading(
                "Had other images been drawn",
                f"{len(resampled.deltas):,} resamples, the same for both runs. Shaded: the middle 95%.",
            )
            show_chart("resamples", figures.resamples.spec(resampled, name_a, name_b))


def _resampled(session: Session, a: Dataset, b: Dataset) -> Comparison:
    last: Comparison | None = session.kept.get("comparison")
    if last is None or (last.a.data, last.b.data, last.a.protocol) != (a, b, session.rules):
        last = session.kept["comparison"] = compare(a, b, session.rules)
    return last
