"""What to ship: the confidence thresholds, which Operating point shares, and a stricter NMS."""

import json
import math
from typing import Any

import msgspec
import streamlit as st

from aplens import Thresholds, evaluate, map_by_nms, thresholds, words
from aplens.analysis.shipping import best_nms
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.tables import download_csv, page_box
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.shipping import ShippingPanel
from aplens_dashboard.panels.tables import Columns, table_markup

_AIMS = {"best F1": None} | {f"{share}% precision": share / 100 for share in (80, 90, 95, 99)}
_SHARES = ["precision", "recall", "F1", "F1 at one threshold"]


def aim_box() -> None:
    hint = (
        "The aim of every threshold that you have not set by hand. A precision is met with the most recall."
    )
    widgets.in_view(
        st.selectbox, "aim", view.one_of("aim", _AIMS), "Tune for", list(_AIMS), width=160, help=hint
    )


def chosen_thresholds(session: Session) -> Thresholds:
    return thresholds(session.data, session.rules, session.iou, **_choices(session))


def _choices(session: Session) -> dict[str, Any]:
    labels = set(session.data.classes.labels)
    by_class = {name: threshold for name, threshold in _by_hand(session).items() if name in labels}
    return {
        "precision": _AIMS[view.one_of("aim", _AIMS)],
        "overall": _number(session.own("ship.score")),
        "by_class": by_class,
    }


def by_hand_with(session: Session, threshold: float | None = None) -> dict[str, str | None]:
    """The change of view that sets the chosen class's threshold, and keeps the others."""
    own = _by_hand(session) | ({} if threshold is None else {session.class_name: threshold})
    return {"score": None, session.own("scores"): json.dumps(own, separators=(",", ":")) if own else None}


def _by_hand(session: Session) -> dict[str, float]:
    """`scores` has them by class, and `score` is that of the chosen class."""
    try:
        own = msgspec.json.decode(view.text(session.own("scores"), "{}"), type=dict[str, float])
    except msgspec.DecodeError:
        session.notices["scores"] = (
            "The classes' thresholds in this link cannot be read, so they are left out."
        )
        own = {}
    if (score := _number("score")) is not None:
        own[session.class_name] = score
    return own


def _number(name: str) -> float | None:
    number = view.like(name, math.nan)
    return None if math.isnan(number) else float(number)


def show(session: Session) -> None:
    chosen, about = chosen_thresholds(session), session.about(session.iou)
    one, data, rules = ShippingPanel(chosen, about), session.data, chosen.matches.protocol
    whole_rules = session.rules
    latest = _choices(session)  # a click on JSON can come before the page has heard of the last move

    def draw(values: Values) -> Frame:
        score = float(values["score"])
        latest["overall"] = None if score == chosen.overall and chosen.overall_chosen_by != "hand" else score
        return one.draw(values)

    def exported() -> str:
        return thresholds(data, rules, rules.thresholds[0], **latest).to_json(
            about, map_by_nms(data, whole_rules)
        )

    def remember(new: Values) -> None:
        view.choose({session.own(f"ship.{name}"): value for name, value in new.items()})

    panel("shipping", one.layout(), draw, {"score": chosen.overall}, remember)
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "All the thresholds and any stricter NMS that gains, with what they were computed on."
        look: dict[str, Any] = {"icon": ":material/download:", "on_click": "ignore", "help": hint}
        st.download_button("Thresholds as JSON", exported, "thresholds.json", "application/json", **look)
        by_hand = session.own("ship.score"), session.own("scores"), "score"
        if any(map(view.text, by_hand)):
            hint = "Forget the thresholds that you have set by hand."
            st.button("Tune all again", on_click=view.choose, args=(dict.fromkeys(by_hand),), help=hint)
    _by_class(session, chosen)
    _nms(session)


def _by_class(session: Session, chosen: Thresholds) -> None:
    table = chosen.table.sort_values("objects", key=lambda objects: objects == 0, kind="stable")
    aimed_at = ["F1", "F1 at one threshold"] if chosen.precision is None else ["precision", "recall"]
    columns = Columns(_SHARES, shown=["class", "threshold", "objects", *aimed_at, "chosen by"])
    st.html(snippets.heading("One threshold for each class") + tag("div", chosen.summary()))
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        about = session.about(session.iou) | {"one threshold": chosen.overall}
        download_csv("thresholds", lambda: table, columns, about)
        page = page_box("thresholds", "Rows", len(table), label_visibility="collapsed")
        st.html(snippets.muted("Click a class to type or drag its threshold."))

    def open_class(row: int) -> None:
        name = table.index[page][row]
        view.choose(by_hand_with(session) | {"errors": "Operating point", "class": name})

    with place:
        rows = table_markup(table.iloc[page], columns, height=330, clickable=True, order=None)
        panel("thresholds", rows, lambda _: Frame(), on_pick=open_class)


def _nms(session: Session) -> None:
    now, table = evaluate(session.data, session.rules), map_by_nms(session.data, session.rules)
    setting = f"{session.protocol}, {session.similarity} {words.thresholds(session.rules.thresholds)}"
    title = f"A stricter NMS: mAP is now {words.percent(now.map, 2)} ({setting})"
    shapes = words.plural(session.data.geometry.noun)
    note = (
        f"A further NMS on these {shapes}. Only one that is stricter than the file's own can be known, so "
        "one that drops nothing is not drawn. The confidence thresholds above are tuned without it."
    )
    st.html(snippets.heading(title, note))
    if table["gain"].isna().all():
        st.html(tag("div", f"No NMS down to {table['NMS threshold'].min()} drops any detection."))
        return
    best, similarity = best_nms(table), session.data.similarity()
    verdict = "None gains a tenth of a point."
    if best is not None:
        verdict = (
            f"The mildest with the best gain is {similarity} {best['NMS threshold']} {best['scope']}. "
            f"It drops {words.count(best['dropped'], 'detection')}, "
            f"and gives mAP {words.percent(best['mAP'], 2)}. "
            "The JSON has it."
        )
    st.html(tag("div", verdict))
    about = session.about(session.rules.thresholds)
    show_chart("nms", figures.nms_gains.spec(table, similarity), title, about)
    download_csv("nms", lambda: table, Columns(["mAP", "gain"]), about)
