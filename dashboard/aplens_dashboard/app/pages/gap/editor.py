"""Change any rule of a preset, and see what it does."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from aplens import PROTOCOLS, RULES, Cap, InputError, Protocol, explain
from aplens.data import as_key
from aplens.loading import number
from aplens.protocols import describe, parse_thresholds
from aplens_dashboard.app.pages import common
from aplens_dashboard.app.pages.gap.bridge import show_step, show_waterfall
from aplens_dashboard.app.session import CUSTOM, Session
from aplens_dashboard.markup import tag

_COLUMNS = 3


def show(session: Session) -> None:
    left, right = st.columns([1, 1], gap="large")
    with left:
        base = session.notes.get("base") if session.notes.get("base") in PROTOCOLS else "coco"

        def restart(name: str) -> None:
            session.notes["base"] = name
            session.custom = session.custom and PROTOCOLS[name]

        hint = "Your changes become the protocol “custom”, which every page can use."
        base = common.bound(
            st.selectbox, "base", str(base), restart, "Start from", list(PROTOCOLS), width=220, help=hint
        )
        rules = session.custom or PROTOCOLS[base]
        _controls(session, rules)
    with right:
        if problem := session.kept.pop("refused rule", None):
            common.show_error(problem)
        bridge = explain(session.data, base, rules)
        st.html(
            tag(
                "div.ap-headline",
                bridge.headline if bridge.steps else "Change a rule, and its effect shows here.",
            )
        )
        step = show_waterfall(session, bridge, base, CUSTOM)
    if step:
        show_step(session, bridge, step)


def _controls(session: Session, rules: Protocol) -> None:
    def change(name: str, convert: Any, value: Any) -> None:
        try:
            session.custom = replace(rules, **{name: convert(value)})
        except InputError as error:
            session.kept["refused rule"] = error

    def control(
        widget: Any,
        name: str,
        value: Any,
        *args: Any,
        convert: Any = lambda v: v,
        label: str = "",
        **kwargs: Any,
    ) -> None:
        fixed = session.data.geometry.fixed_rules.get(name)
        idle = fixed is not None and bool(fixed.note)
        hint = fixed.note if fixed and idle else RULES[name].sentence
        label = label or RULES[name].title
        with next(cells):
            common.bound(
                widget,
                f"rule-{label}",
                value,
                partial(change, name, convert),
                label,
                *args,
                help=hint,
                disabled=idle,
                **kwargs,
            )

    cells = (column for _ in RULES for column in st.columns(_COLUMNS))
    most, per, _ = rules.cap or (None, "class", False)
    control(
        st.text_input,
        "score_floor",
        "" if rules.score_floor is None else f"{rules.score_floor:g}",
        convert=_floor,
        placeholder="none",
    )
    control(st.text_input, "cap", str(most or ""), convert=lambda text: _cap(text, per), placeholder="none")
    scopes = {"class": "image and class", "image": "image"}
    control(
        st.selectbox,
        "cap",
        per,
        list(scopes),
        convert=lambda new: most and Cap(most, new),
        label="Cap for each",
        format_func=scopes.get,
    )
    for name, rule in RULES.items():
        value = getattr(rules, name)
        if name == "thresholds":
            control(st.text_input, name, describe(name, value), convert=parse_thresholds)
        elif rule.choices:
            control(st.selectbox, name, value, list(rule.choices), format_func=partial(describe, name))


def _floor(text: str) -> float | None:
    return number(text, "the value", "Score floor") if text.strip() else None


def _cap(text: str, per: str) -> tuple[int | str, str] | None:
    return (as_key(text), per) if text.strip() else None
