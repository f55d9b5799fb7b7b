"""The Kaggle sweep beside COCO's AP."""

import streamlit as st
from markupsafe import Markup

from aplens import Verdict, evaluate, sweep, words
from aplens.analysis.sweep import MATCHING, WHY_THEY_DIFFER, beside_ap, without_classes
from aplens_dashboard import figures
from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.figures import style
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import cards, snippets

_WORST = 100


def show(session: Session) -> None:
    data, table = session.data, beside_ap(session.data)
    scores = [
        ("Kaggle sweep", "TP / (TP + FP + FN), matched one to one", sweep(data).score),
        ("Notebook version", "the same, without matching", sweep(data, one_to_one=False).score),
        ("COCO AP", "the area under each class's curve", evaluate(data, "coco").map),
    ]
    left, right = st.columns([3, 2], gap="large")
    with left:
        show_chart("sweep", figures.lines.spec(table.iloc[:, 3:].rename_axis("IoU threshold"), "Score"))
    with right:
        readings = (
            snippets.reading(name, how, words.percent(v), c)
            for (name, how, v), c in zip(scores, style.SERIES, strict=False)
        )
        st.html(joined(readings) + tag("div.ap-text.ap-apart", tag("p", WHY_THEY_DIFFER)))

    left, right = st.columns([3, 2], gap="large")
    with left:
        common.show_heading("At each threshold", "The counts are the sweep's, over all images.")
        shares = list(table.columns[3:])
        config = common.in_points(*shares) | common.in_points("iou", digits=2)
        common.show_table(
            "sweep-by-iou", table.assign(**{name: 100 * table[name] for name in shares}), column_config=config
        )
    with right:
        common.show_heading("The worst images", "Counts at IoU 0.50. Click a row to see it.")
        images = sweep(data).per_image
        config = common.in_points("score", digits=3)
        clicked = common.show_table(
            "sweep-by-image",
            images[:_WORST],
            lambda: images,
            True,
            height=388,
            column_config=config,
        )
    if clicked is not None:
        rows, matches = (
            list(images[clicked:].itertuples()),
            evaluate(without_classes(data), MATCHING).matches_at(0.5),
        )

        def card(k: int) -> Markup:
            image, _, score, tp, fp, fn = rows[k]
            caption = f"Score {score:.3f}: TP {tp}, FP {fp}, FN {fn}"
            return cards.image_card(
                data,
                image,
                lambda row: style.VERDICT_COLOURS[Verdict(matches.verdict[row]).text],
                caption,
            )

        gallery.open_gallery("The worst images of the sweep, at IoU 0.50", len(rows), card)
