"""Smaller tools: identify a number, vary the score cut and the IoU, and cross-check with pycocotools."""

import pandas as pd
import streamlit as st

import aplens
from aplens.adapters import crosscheck
from aplens.analysis.tables import map_by_iou, map_by_score_cut
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.markup import tag

_CUTS = (0, 0.05, 0.1, 0.25, 0.4, 0.5, 0.7, 0.9)
_THRESHOLDS = tuple(k / 100 for k in range(5, 100, 5))


def identify(session: Session) -> None:
    below = (
        "Type it as it was printed. Every preset is tried at IoU 0.50, 0.75 and 0.50:0.95, then with one "
        "common change."
    )
    common.show_heading("Which evaluator printed this number?", below)
    if typed := st.text_input("The number", placeholder="48.5, 0.485 or 48.5%", width=260):
        with common.progress_bar():
            matches = aplens.identify(session.data, typed)
        st.html(tag("div.ap-headline", matches.verdict))
        common.show_table("matches", pd.DataFrame(matches.rows(), columns=list(matches.HEADER)))


def sensitivity(session: Session) -> None:
    default = list(dict.fromkeys(("voc2007", session.protocol, "ultralytics-8.4.36")))
    names = (
        st.multiselect("A line for each of", list(session.protocols), default, help="Add any preset.")
        or default
    )
    left, right = st.columns(2, gap="large")
    with left:
        common.show_heading(
            "mAP against the score cut", f"Had the results been cut before scoring, at IoU {session.iou:.2f}."
        )
        by_cut = map_by_score_cut(
            session.data, {name: session.protocols[name].at(session.iou) for name in names}, _CUTS
        )
        show_chart("map-by-score-cut", figures.lines.spec(by_cut))
        common.download_csv("map-by-score-cut", lambda: by_cut)
    with right:
        common.show_heading(
            "mAP against the IoU threshold", "COCO's headline figure is the mean from 0.50 to 0.95."
        )
        by_iou = map_by_iou(session.data, {name: session.protocols[name] for name in names}, _THRESHOLDS)
        show_chart("map-by-iou", figures.lines.spec(by_iou))
        common.download_csv("map-by-iou", lambda: by_iou)


def cross_check(session: Session) -> None:
    below = (
        "Runs the installed pycocotools on the loaded data. It takes about a minute for 500,000 detections."
    )
    common.show_heading("Don't take our word for it", below)
    if st.button("Run pycocotools", type="primary"):
        with st.spinner("pycocotools is running"):
            table = aplens.cross_check(session.data)
        st.html(tag("div.ap-headline", crosscheck.agreement(table)))
        config = common.in_points("aplens", "pycocotools", digits=12)
        common.show_table("cross-check", table.rename_axis("figure"), height="content", column_config=config)
