"""Images: which pictures cost most, and what happens on each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from aplens import ImageCosts, Matches, image_costs, thresholds, words
from aplens.analysis.image_costs import COSTS, image_labels
from aplens_dashboard.app import image_view, view
from aplens_dashboard.app.image_view import AT_MOST, CLASS, IMAGE, ON_ONE_IMAGE, PREFIX, SEARCH, VERDICT
from aplens_dashboard.app.pages import header, slices, tables, widgets
from aplens_dashboard.app.pages.messages import show_notice
from aplens_dashboard.app.panel import panel
from aplens_dashboard.app.session import ALL_CLASSES, Session, current
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.frames import Values
from aplens_dashboard.panels.tables import Columns
from aplens_dashboard.panels.viewer import LAYERS, Spot, Viewer

# By the choice of errors: the cost that ranks the images, and what it is the cost of.
_ERRORS = {
    "all": ("cost", "All errors"),
    "false": ("by false positives", "False positives"),
    "misses": ("by misses", "Misses"),
}


def show() -> None:
    session = current()
    header.show_header(session, "Which images cost most?", "Arrow keys step; the wheel zooms.")
    header.require_curves(session)
    if session.data.origin.ranking:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        search, class_name, cost = _filters(session)
        slices.slice_box(session, ON_ONE_IMAGE)
        widgets.ap_box(session)
        iou = _drawn_iou(session)
    costs = image_costs(session.data, session.ap_rules)
    if costs.result.undefined:
        show_notice(costs.result.undefined)
        return
    whole = costs.table(class_name, iou=iou)
    is_listed = whole.index.str.contains(search.strip(), case=False, regex=False)
    if cost != "cost":
        is_listed &= whole[cost] > 0
    listed = whole[is_listed].sort_values(cost, ascending=False, kind="stable").index
    if not len(listed):
        show_notice("No image fits these filters.")
        return
    st.html(snippets.muted(_what_is_listed(costs, class_name, whole.loc[listed, cost], cost, iou)))
    _viewer(
        session,
        costs.result.matches_at(iou),
        class_name,
        cost,
        lambda score: costs.table(class_name, score, iou).loc[listed],
    )


def _drawn_iou(session: Session) -> float:
    """A picture shows the verdicts of one threshold. Among ten, that is this page's own choice."""
    ious = session.ap_rules.thresholds
    if len(ious) == 1:
        return ious[0]
    wanted = view.like(image_view.IOU, session.iou)
    nearest = min(ious, key=lambda own: abs(own - wanted))
    look = {
        "format_func": words.threshold,
        "width": 110,
        "help": "The threshold of the verdicts that are drawn.",
    }
    return widgets.in_view(st.selectbox, image_view.IOU, nearest, "Drawn at", ious, **look)


def _filters(session: Session) -> tuple[str, str | None, str]:
    def box(widget: Callable[..., Any], name: str, value: str, *args: Any, **look: Any) -> str:
        def store(new: str) -> None:  # a new list opens on its worst image
            view.choose(dict.fromkeys(ON_ONE_IMAGE) | {name: new or None})

        return widgets.bound(widget, f"view {name}", value, store, *args, **look)

    search = box(
        st.text_input,
        SEARCH,
        view.text(SEARCH),
        "Search by name",
        width=170,
        help="Any part of an image's name.",
    )
    labels = session.data.classes.labels
    class_name = session.known(CLASS, "class", [ALL_CLASSES, *labels], ALL_CLASSES, "of all classes")
    hint = "Rank by the cost in this class's AP, and draw only this class."
    widgets.name_box(
        CLASS, class_name, "Class", labels, hint, {ALL_CLASSES: "All classes"}, also_clears=ON_ONE_IMAGE
    )
    look = {
        "format_func": lambda key: _ERRORS[key][1],
        "width": 160,
        "help": "Rank by the cost of one kind of verdict.",
    }
    errors = box(st.selectbox, VERDICT, view.one_of(VERDICT, _ERRORS), "Errors", list(_ERRORS), **look)
    return search, None if class_name == ALL_CLASSES else class_name, _ERRORS[errors][0]


def _what_is_listed(
    costs: ImageCosts, class_name: str | None, listed: pd.Series, cost: str, iou: float
) -> str:
    result = costs.result
    name, value = "mAP", result.map
    if class_name is not None:
        label = result.data.classes.find(class_name)
        name, value = (
            f"The AP of {class_name}, on {words.count(result.objects[label], 'object')},",
            result.ap[label],
        )
    if np.isnan(value):
        return f"{class_name} has no objects to find and is not in the mAP, so its errors cost nothing."
    ious, by = result.protocol.thresholds, "" if cost == "cost" else f" {cost}"
    drawn = f" Verdicts are drawn and counted at {iou:.2f}." if len(ious) > 1 else ""
    which = "this image costs" if len(listed) == 1 else f"these {len(listed):,} images cost"
    return (
        f"{name} is {words.percent(value, 2)} at {result.similarity} {words.thresholds(ious)}. Of the "
        f"{words.percent(1 - value, 2)} points that it lacks, {which} {words.percent(listed.sum(), 2)}{by}, "
        f"at any confidence.{drawn}"
    )


def _viewer(
    session: Session,
    matches: Matches,
    class_name: str | None,
    cost: str,
    table_at: Callable[[float], pd.DataFrame],
) -> None:
    data, rules = session.data, session.ap_rules
    names = image_labels(data)
    name, box = view.text(IMAGE), image_view.pointed_box()
    spot = Spot(int(np.argmax(names == name)), box) if name in names and box is not None else None
    viewer = Viewer(
        matches, None if class_name is None else data.classes.find(class_name), table_at, cost, spot
    )
    if name and name not in viewer.names:
        session.notices[IMAGE] = f"“{name:.80}” is not among these images, so this is the first of them."
    usual = thresholds(data, rules, session.iou).overall
    defaults = {"score": min(usual, view.like(AT_MOST, usual)), **dict.fromkeys(LAYERS, True)}
    values = {key: view.like(PREFIX + key, default) for key, default in defaults.items()}
    values["rank"] = viewer.names.get_loc(name) if name in viewer.names else 0

    def remember(moved: Values) -> None:
        changes = {PREFIX + key: value for key, value in moved.items() if key != "rank"}
        if "rank" in moved:
            changes |= {IMAGE: viewer.names[int(moved["rank"])], image_view.BOX: None}
        view.choose(changes)

    panel("viewer", viewer.layout(), viewer.draw, values, remember)
    facts = {
        "class": class_name,
        "counted from confidence": values["score"],
        f"counted at {session.similarity}": matches.threshold,
    }
    csv = partial(_without_positions, table_at, values["score"])
    tables.download_csv("images", csv, Columns(COSTS), session.about(rules.thresholds, **facts))


def _without_positions(table_at: Callable[[float], pd.DataFrame], score: float) -> pd.DataFrame:
    return table_at(score).drop(columns="position")
