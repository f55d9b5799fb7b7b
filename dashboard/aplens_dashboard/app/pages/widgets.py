"""Widgets that hold nothing: each shows the view or the workspace, and hands a change back to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from aplens import InputError
from aplens.protocols import preset_name, preset_title
from aplens_dashboard.app import view
from aplens_dashboard.app.custom import CUSTOM
from aplens_dashboard.app.session import IOU_STEPS, Session, current
from aplens_dashboard.names import distinct_names

Choice = TypeVar("Choice")

_MOST_LETTERS = 34
_OWN_CHANGE = object()


def bound(
    widget: Callable[..., Any],
    key: str,
    value: Choice,
    store: Callable[[Choice], object],
    /,
    *args: Any,
    **kwargs: Any,
) -> Choice:
    """A widget that shows `value` and hands a change to `store`.

    When anything else changes the value, the widget is made anew. A browser can miss the new value of one
    that has also moved on the page, and would then send its old value back as the visitor's choice.
    """
    shown = st.session_state.setdefault("widgets", {})
    generation, before = shown.get(key, (0, value))
    if before is not _OWN_CHANGE and before != value:
        generation += 1
    shown[key], own_key = (generation, value), f"{key} {generation}"

    def on_change() -> None:
        shown[key] = generation, _OWN_CHANGE
        store(st.session_state[own_key])

    st.session_state[own_key] = value
    widget(*args, key=own_key, on_change=on_change, **kwargs)
    return value


def in_view(widget: Callable[..., Any], name: str, value: Choice, /, *args: Any, **kwargs: Any) -> Choice:
    """A widget for the choice that the view holds under this name."""
    return bound(widget, f"view {name}", value, lambda new: view.choose({name: new}), *args, **kwargs)


def tabs(name: str, options: Sequence[str], label: str = "View", **kwargs: Any) -> str:
    look = {"required": True, "wrap": True, "label_visibility": "collapsed"} | kwargs
    return in_view(st.segmented_control, name, view.one_of(name, options), label, options, **look)


def name_box(
    name: str,
    value: str,
    label: str,
    options: Sequence[str],
    hint: str | None = None,
    first: Mapping[str, str] | None = None,
    also_clears: Iterable[str] = (),
) -> str:
    """For the user's own names, which can be long and differ only at their ends. `first` adds our own."""
    shown = {**(first or {}), **dict(zip(options, distinct_names(options, _MOST_LETTERS), strict=True))}
    width = max(150, 60 + 7 * max(map(len, shown.values())))

    def store(new: str) -> None:
        view.choose(dict.fromkeys(also_clears) | {name: new})

    look = {"format_func": shown.get, "width": width, "help": hint}
    return bound(st.selectbox, f"view {name}", value, store, label, list(shown), **look)


def preset_behind(session: Session, protocol: str) -> str:
    return session.base if protocol == CUSTOM else protocol


def preset_box(
    name: str,
    value: str,
    label: str,
    options: Iterable[str],
    hint: str | None = None,
    keeps: Mapping[str, str] | None = None,
) -> None:
    """`keeps` has choices that would otherwise follow this one."""
    options = sorted(options, key=lambda own: own != CUSTOM)  # or it would hide at the end of a long list
    refused = f"refused {name}"

    def store(typed: str) -> None:
        """The view keeps a name as it was typed, so the page says what that is taken for, as for a link."""
        try:
            if typed not in options:
                preset_name(typed)
        except InputError as error:
            st.session_state[refused] = str(error)
        else:
            view.choose({**(keeps or {}), name: typed})

    if refusal := st.session_state.pop(refused, None):
        current().notices[refused] = f"{refusal} “{label}” is still {preset_title(value)}."
    hint = f"{hint or ''} You can also type a framework or a version, such as yolo11 or mmdet==3.3.".strip()
    look = {"format_func": preset_title, "accept_new_options": True, "width": 290, "help": hint}
    bound(st.selectbox, f"view {name}", value, store, label, options, **look)


def protocol_box(session: Session, label: str = "Protocol", keeps: Mapping[str, str] | None = None) -> None:
    hint = "The evaluator whose rules decide which detections are true positives. All pages share it."
    preset_box("protocol", session.protocol, label, session.protocols, hint, keeps)


def class_box(session: Session) -> None:
    name_box("class", session.class_name, "Class", session.data.classes.labels, "Type to search.")


def choose_iou(iou: float) -> None:
    view.choose({"iou": f"{iou:.2f}"})


def iou_box(session: Session) -> None:
    limits = {"min_value": IOU_STEPS[0], "max_value": IOU_STEPS[-1], "step": 0.05}
    hint = "How alike a detection and an object must be for a true positive."
    bound(
        st.number_input,
        "iou",
        session.iou,
        choose_iou,
        f"{session.similarity} threshold",
        width=150,
        help=hint,
        **limits,
    )


def thresholds_box(
    session: Session, name: str, choices: Sequence[str], hint: str, default: str | None = None
) -> None:
    """One threshold, with its box, or several. `Session.thresholds` reads the choice."""
    spelled = {"one": "One threshold", "ten": "0.50:0.95", "own": "Each one's own"}
    chosen = view.one_of(name, choices, default)
    in_view(
        st.selectbox, name, chosen, session.similarity, choices, format_func=spelled.get, width=170, help=hint
    )
    if chosen == "one":
        iou_box(session)


def ap_box(session: Session) -> None:
    """`Session.ap_rules` reads the choice."""
    hint = "AP at one threshold, or its mean over COCO's ten, as in mAP50-95."
    thresholds_box(session, "ap", ["one", "ten"], hint, session.ap_choice)
