"""Smaller tools: vary the score cut and the IoU, and cross-check with pycocotools."""

from weakref import WeakKeyDictionary

import pandas as pd
import streamlit as st

import aplens
from aplens import Dataset, evaluate
from aplens.adapters import crosscheck
from aplens.analysis.tables import map_by_iou, map_by_score_cut, similarity_of, usual_protocols
from aplens.protocols import preset_title
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import download_csv, show_table
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.markup import tag
from aplens_dashboard.panels.tables import Columns

_CUTS = (0, 0.05, 0.1, 0.25, 0.4, 0.5, 0.7, 0.9)
_THRESHOLDS = tuple(k / 100 for k in range(5, 100, 5))

# It can take a minute, so it starts only on a click, and a reload finds it again.
_cross_checks: WeakKeyDictionary[Dataset, pd.DataFrame] = WeakKeyDictionary()


def sensitivity(session: Session) -> None:
    default = dict.fromkeys((usual_protocols(session.data)[0], session.protocol, session.gap_start))
    names = [
        name
        for name in dict.fromkeys(view.text("lines", ",".join(default)).split(","))
        if name in session.protocols
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.bound(
            st.multiselect,
            "lines",
            names,
            lambda new: view.choose({"lines": ",".join(new)}),
            "A line for each of",
            list(session.protocols),
            format_func=preset_title,
            placeholder="Add a preset",
        )
        widgets.iou_box(session)
    if not names:
        return
    left, right = st.columns(2, gap="large")
    with left:
        by_cut = map_by_score_cut(
            session.data, {name: session.protocols[name].at(session.iou) for name in names}, _CUTS
        )
        results = [evaluate(session.data, session.protocols[name], session.iou) for name in names]
        at = f"{similarity_of(results)} {session.iou:.2f}"
        below = f"Had detections up to this confidence been dropped before scoring, at {at}."
        _lines(
            "map-by-score-cut",
            by_cut,
            "mAP against the score cut",
            below,
            session.about(session.iou, protocol=None),
        )
    with right:
        by_iou = map_by_iou(session.data, {name: session.protocols[name] for name in names}, _THRESHOLDS)
        below = "mAP50-95, COCO's headline figure, is the mean from 0.50 to 0.95."
        _lines(
            "map-by-iou", by_iou, f"mAP against the {by_iou.index.name}", below, session.about(protocol=None)
        )


def _lines(key: str, table: pd.DataFrame, title: str, below: str, about: dict[str, object]) -> None:
    show_heading(title, below)
    show_chart(key, figures.lines.spec(table), title, about)
    named = table.add_prefix("mAP under ")
    download_csv(key, lambda: named, Columns(list(named.columns)), about)


def cross_check(session: Session) -> None:
    below = (
        "Runs the installed pycocotools on the loaded data. It takes about a minute for 500,000 detections."
    )
    show_heading("Don't take our word for it", below)
    data = session.data
    if st.button("Run pycocotools", type="primary") and data not in _cross_checks:
        with st.spinner("pycocotools is running"):
            _cross_checks[data] = aplens.cross_check(data)
    if (table := _cross_checks.get(data)) is not None:
        st.html(
            tag("div.ap-headline", crosscheck.agreement(table)) + tag("div", crosscheck.preset_note(data))
        )
        both = ("aplens", "pycocotools")
        about = session.about(protocol="pycocotools", size=None)
        show_table(
            "cross-check", table.rename_axis("figure"), Columns(both, dict.fromkeys(both, 10)), about, 500
        )
