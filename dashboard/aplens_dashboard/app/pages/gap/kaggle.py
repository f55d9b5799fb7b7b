"""The Kaggle sweep beside COCO's AP."""

import streamlit as st
from markupsafe import Markup

from aplens import Verdict, evaluate, sweep, words
from aplens.analysis.sweep import MATCHING, WHY_THEY_DIFFER, beside_ap, without_classes
from aplens_dashboard import figures
from aplens_dashboard.app.pages import gallery
from aplens_dashboard.app.pages.messages import show_heading
from aplens_dashboard.app.pages.tables import show_table
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.figures import style
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import cards, snippets
from aplens_dashboard.panels.tables import Columns


def show(session: Session) -> None:
    data, table = session.data, beside_ap(session.data)
    about = session.about(protocol=None, size=None)
    scores = [
        ("Kaggle sweep", "TP / (TP + FP + FN), matched one to one", sweep(data).score),
        ("Notebook version", "the same, without matching", sweep(data, one_to_one=False).score),
        ("COCO AP", "the area under each class's curve", evaluate(data, "coco").map),
    ]
    left, right = st.columns([3, 2], gap="large")
    with left:
        show_chart(
            "sweep",
            figures.lines.spec(table.iloc[:, 3:].rename_axis("IoU threshold"), "Score"),
            "The Kaggle sweep and COCO's AP",
            about,
        )
    with right:
        readings = (
            snippets.reading(name, how, words.percent(v), c)
            for (name, how, v), c in zip(scores, style.SERIES, strict=False)
        )
        st.html(joined(readings) + tag("div.ap-text.ap-apart", tag("p", WHY_THEY_DIFFER)))

    left, right = st.columns([3, 2], gap="large")
    with left:
        show_heading("At each threshold", "The counts are the sweep's, over all images.")
        show_table("sweep-by-iou", table, Columns(list(table.columns[3:]), {"iou": 2}), about)
    with right:
        show_heading(
            "The worst images", "Scores over all thresholds, and counts at IoU 0.50. Click a row to see it."
        )
        images = sweep(data).per_image
        clicked = show_table("sweep-by-image", images, Columns(["score"]), about, 330, clickable=True)
    if clicked is not None:
        rows, matches = (
            list(images[clicked:].itertuples()),
            evaluate(without_classes(data), MATCHING).matches_at(0.5),
        )

        def card(k: int) -> Markup:
            image, _, score, tp, fp, fn = rows[k]
            caption = f"Score {words.percent(score)}: TP {tp}, FP {fp}, FN {fn}"
            return cards.image_card(
                data,
                image,
                lambda row: style.VERDICT_COLOURS[Verdict(matches.verdict[row]).text],
                caption,
            )

        gallery.open_gallery("The worst images of the sweep, at IoU 0.50", len(rows), card)
