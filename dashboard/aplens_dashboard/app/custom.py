"""The protocol "custom": a preset with the rules that the view changes, as in `rule.score_floor=0.5`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aplens import PROTOCOLS, RULES, Cap, Dataset, InputError, Protocol
from aplens.data import as_key
from aplens.loading import number
from aplens.protocols import describe, parse_thresholds

CUSTOM = "custom"
PREFIX = "rule."
_OF_FEDERATED_DATA = ("unverified", "not_exhaustive")


def editable(data: Dataset) -> list[str]:
    """The rules that mean something for this data, but for the size, which has a box on every page."""
    idle = {"size", *(() if data.images.checked is not None else _OF_FEDERATED_DATA)}
    return [
        name for name, rule in RULES.items() if name not in idle and rule.geometry in ("", data.geometry.key)
    ]


def is_particular(rule: str) -> bool:
    """Whether only some tasks have it, and their evaluators differ in it."""
    return bool(RULES[rule].geometry) or rule in _OF_FEDERATED_DATA


def edits_in(view: Mapping[str, str], data: Dataset) -> dict[str, str]:
    return {rule: view[PREFIX + rule] for rule in editable(data) if PREFIX + rule in view}


def edited(base: Protocol, edits: Mapping[str, str]) -> Protocol:
    """Raises InputError for a value that the rule cannot have."""
    return replace(base, **{rule: _parsed(rule, text.strip()) for rule, text in edits.items()})


def written(rule: str, value: Any) -> str:
    """As a link holds it."""
    if value is None:
        return ""
    if rule == "cap":
        return f"{value.most} {value.per}" + (" grows" if value.grows else "")
    return describe(rule, value) if rule == "thresholds" else str(value)


def _parsed(rule: str, text: str) -> Any:
    if rule == "score_floor":
        return number(text, "the value", RULES[rule].title) if text else None
    if rule == "cap":
        if not text:
            return None
        most, *scope = text.split()
        if not isinstance(count := as_key(most), int) or count < 1:
            raise InputError(f"The detection cap must be a whole number from 1, or empty, not {most!r:.40}.")
        return Cap(
            count,
            "image" if "image" in scope else "dataset" if "dataset" in scope else "class",
            "grows" in scope,
        )
    return parse_thresholds(text) if rule == "thresholds" else text


def as_code(data: Dataset, base: str, rules: Protocol) -> str:
    def literal(value: Any) -> str:
        return f"aplens.{value!r}" if isinstance(value, Cap) else repr(value)

    start = data.protocols[base]
    changes = "".join(f"    {rule}={literal(getattr(rules, rule))},\n" for rule in start.differences(rules))
    presets = "aplens.PROTOCOLS" if start == PROTOCOLS[base] else "data.protocols"  # they differ by geometry
    imports = "from dataclasses import replace\n\nimport aplens\n"
    return f"{imports}\nprotocol = replace(\n    {presets}[{base!r}],\n{changes})\n"
