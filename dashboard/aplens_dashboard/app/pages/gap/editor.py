"""Change any rule of a preset, and see what it does."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from aplens import RULES, InputError, Protocol, explain
from aplens.protocols import describe, preset_title
from aplens_dashboard.app import custom, view
from aplens_dashboard.app.custom import CUSTOM, PREFIX
from aplens_dashboard.app.pages import widgets
from aplens_dashboard.app.pages.gap.steps import show_step, show_waterfall
from aplens_dashboard.app.pages.messages import show_error
from aplens_dashboard.app.session import Session
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets

_USUAL = (
    "score_floor",
    "thresholds",
    "cap",
    "crowd",
    "difficult",
    "pixels",
    "matcher",
    "integration",
    "classes",
)
_SCOPES = {
    "class": "image and class",
    "image": "image",
    "image grows": "image, or more if crowded",
    "dataset": "class, over all images",
}


def _edited(session: Session) -> tuple[str, Protocol]:
    """The preset to start from, and its rules as edited. At first that is the one that all pages share."""
    has_begun = view.text("base") or custom.edits_in(view.whole(), session.data)
    if has_begun or session.protocol == CUSTOM:
        return session.base, session.custom
    return session.protocol, session.presets[session.protocol]


def show(session: Session) -> None:
    base, rules = _edited(session)
    left, right = st.columns(2, gap="large")
    with left:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            hint = "Your changes become the protocol “custom”, which every page can use."
            widgets.preset_box("base", base, "Start from", session.presets, hint)
            unedited = dict.fromkeys(PREFIX + rule for rule in RULES)
            st.button(
                "Undo my changes",
                disabled=rules == session.presets[base],
                on_click=view.choose,
                args=(unedited,),
            )
        if refusal := st.session_state.pop("refused rule", None):
            show_error(refusal)
        editable = custom.editable(session.data)
        usual = [*filter(custom.is_particular, editable), *_USUAL]
        _fields(session, usual)
        rare = [rule for rule in editable if rule not in usual]
        with st.expander(
            "Advanced", expanded=bool(custom.edits_in(view.whole(), session.data).keys() & rare)
        ):
            _fields(session, rare)
        with st.expander("As code"):
            st.code(custom.as_code(session.data, base, rules))
    # The size that all pages share holds here too.
    start, end = (
        own if session.size == "all" else replace(own, size=session.rules.size)
        for own in (session.presets[base], rules)
    )
    bridge = explain(session.data, start, end)
    about = session.about(rules.thresholds, protocol=None)
    with right:
        st.html(
            tag(
                "div.ap-headline",
                bridge.headline if bridge.steps else "Change a rule, and its effect shows here.",
            )
        )
        step = show_waterfall(bridge, preset_title(base), CUSTOM, about) if bridge.steps else None
        if bridge.steps:
            st.html(
                snippets.muted("To use these rules on the other pages, choose the protocol “custom” there.")
            )
    if step:
        show_step(bridge, step, about)


def _change(base: str, preset: Protocol, rule: str, text: str) -> None:
    try:
        value = getattr(custom.edited(preset, {rule: text}), rule)
    except InputError as error:
        st.session_state["refused rule"] = error
        return
    edit = None if value == getattr(preset, rule) else custom.written(rule, value)
    view.choose({"base": base, PREFIX + rule: edit})


def _fields(session: Session, names: Iterable[str]) -> None:
    base, rules = _edited(session)
    cells = (column for _ in RULES for column in st.columns(2))

    def field(
        widget: Any, rule: str, label: str, value: str, spell: Callable[[str], str] = str, **look: Any
    ) -> None:
        fixed = session.data.geometry.fixed_rules.get(rule)
        idle = fixed.note if fixed else ""
        look = {"help": idle or RULES[rule].sentence, "disabled": bool(idle)} | look
        with next(cells):
            widgets.bound(
                widget,
                f"rule {label}",
                value,
                lambda new: _change(base, session.presets[base], rule, spell(new)),
                label,
                **look,
            )

    for rule in names:
        title, text = RULES[rule].title, custom.written(rule, getattr(rules, rule))
        if rule == "cap":
            most, _, scope = text.partition(" ")
            scope = scope or "class"
            field(st.text_input, rule, title, most, partial(_cap, scope=scope), placeholder="none")
            scopes = {scope: scope} | _SCOPES if scope not in _SCOPES else _SCOPES
            look = {"options": list(scopes), "format_func": scopes.get, "disabled": not most}
            field(st.selectbox, rule, "Cap for each", scope, partial(_cap, most), **look)
        elif RULES[rule].choices:
            options = list(dict.fromkeys([*RULES[rule].choices, text]))
            field(st.selectbox, rule, title, text, options=options, format_func=partial(describe, rule))
        else:
            field(st.text_input, rule, title, text, placeholder="none")


def _cap(most: str, scope: str) -> str:
    return f"{''.join(most.split())} {scope}" if most.strip() else ""
