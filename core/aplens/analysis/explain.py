"""The gap between two protocols, one rule at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Ints
from aplens._util.caching import frozen_property
from aplens.analysis.rounding import apportion
from aplens.data import Dataset
from aplens.engine import Evaluation, Matches, Verdict, evaluate
from aplens.protocols import rules
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

# Below this, a difference is the order of a floating-point sum.
NOTHING = 1e-12
# The decimals of a point in a table of steps, and the most that a headline goes to.
STEP_DIGITS, _MOST_DIGITS = 2, 4
# A headline need not mention the other rules if together they make less of the gap than this.
_NEGLIGIBLE_SHARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One rule changed, with the evaluations on either side of the change. `Bridge.steps` holds them.

    Attributes:
        rule: the name of the field of `Protocol`.
        before: the evaluation with the earlier steps made.
        after: the same with this rule changed too.
        alone: the change in mAP if only this rule of the starting protocol is changed.

    Example:
        >>> step = aplens.explain(data, "voc2007", "voc2012").largest
        >>> step.rule, step.values, round(step.delta, 3)
        ('integration', ('11 points', 'exact area'), -0.001)
    """

    rule: str
    before: Evaluation
    after: Evaluation
    alone: float

    @property
    def protocol(self) -> Protocol:
        """The rules after this step."""
        return self.after.protocol

    @property
    def map(self) -> float:
        """The mAP after this step."""
        return self.after.map

    @property
    def delta(self) -> float:
        """The mAP after this step less the mAP before it."""
        return self.after.map - self.before.map

    @property
    def matters(self) -> bool:
        """Whether mAP moves by more than floating-point error, or is undefined on either side."""
        return not abs(self.delta) <= NOTHING

    @property
    def title(self) -> str:
        """The rule's name on a page."""
        return rules.RULES[self.rule].title

    @property
    def values(self) -> tuple[str, str]:
        """The rule's value before and after, in words."""
        before, after = self._values
        return rules.describe(self.rule, before), rules.describe(self.rule, after)

    @property
    def cause(self) -> str:
        """Completes "The gap comes from ..."."""
        if "ramp" in self._values and not (self.before.recall_by_threshold < 1).any():
            return rules.RULES[self.rule].cause  # every object is found, so there is no ramp
        return rules.cause(self.rule, *self._values)

    @property
    def _values(self) -> tuple[Any, Any]:
        return getattr(self.before.protocol, self.rule), getattr(self.after.protocol, self.rule)

    def __repr__(self) -> str:
        return f"<Step {self.rule}: {' -> '.join(self.values)}, {self.delta:+.4f}>"

    @cached_property
    def classes(self) -> pd.DataFrame:
        """The classes whose AP moved, most first. NaN on one side: the class entered or left the mean."""
        before, after = self.before.ap, self.after.ap
        table = pd.DataFrame(
            {"before": before, "after": after, "delta": after - before}, self.after.per_class.index
        )
        moved: pd.DataFrame = table[
            (np.abs(after - before) > NOTHING) | (np.isnan(before) != np.isnan(after))
        ]
        return moved.sort_values("delta", key=lambda delta: -delta.abs(), kind="stable")

    @property
    def entered(self) -> list[str]:
        """The names of the classes that are in the mean only after this step."""
        return list(self.classes.index[self.classes["before"].isna()])

    @property
    def left(self) -> list[str]:
        """The names of the classes that are in the mean only before it."""
        return list(self.classes.index[self.classes["after"].isna()])

    @frozen_property
    def thresholds(self) -> tuple[float, float]:
        """An IoU threshold for each side at which the change shows best."""
        before, after = self.before.protocol.thresholds, self.after.protocol.thresholds
        if before != after:
            return before[len(before) // 2], after[len(after) // 2]
        moved = np.nan_to_num(np.abs(self.after.map_by_threshold - self.before.map_by_threshold))
        return (before[int(np.argmax(moved))],) * 2

    @property
    def matches(self) -> tuple[Matches, Matches]:
        """Before and after, at `thresholds`."""
        before, after = self.thresholds
        return self.before.matches_at(before), self.after.matches_at(after)

    @frozen_property
    def flipped(self) -> Ints:
        """The detections whose verdict changes, at `thresholds`, best score first."""
        if rules.RULES[self.rule].stage not in ("select", "overlap", "match") or np.isnan(self.delta):
            return np.zeros(0, np.int64)
        before, after = self.matches
        rows = np.flatnonzero(before.verdict != after.verdict)
        return rows[np.argsort(-self.before.data.detections.score[rows], kind="stable")]

    def flips(self, most: int | None = None) -> pd.DataFrame:
        """The detections of `flipped`, as a table.

        Args:
            most: how many to list. None lists all.

        Returns:
            Their `class`, `image` and `score` and, if there are any, the verdict and its reason `before` and
            `after`. The index is their row in the results.
        """
        data, rows = self.before.data, self.flipped[:most]
        columns: dict[str, Any] = {
            "class": [data.classes.labels[label] for label in data.detections.label[rows]],
            "image": [data.images.names[image] for image in data.detections.image[rows]],
            "score": data.detections.score[rows],
        }
        columns |= {"before": [], "after": []}
        for name, side in zip(("before", "after"), self.matches if len(rows) else (), strict=False):
            columns[name] = [
                f"{Verdict(code).text}: {why}"
                for code, why in zip(side.verdict[rows].tolist(), side.reasons(rows), strict=True)
            ]
        return pd.DataFrame(columns, index=pd.Index(rows, name="detection"))

    @property
    def evidence(self) -> str:
        """What moved, in a sentence."""
        parts = []
        if len(self.flipped):
            parts.append(f"{words.count(len(self.flipped), 'verdict')} flipped")
        for names, verb in ((self.entered, "entered"), (self.left, "left")):
            if names:
                parts.append(f"{words.count(len(names), 'class')} {verb} the mean ({words.some(names)})")
        moved = self.classes["delta"].dropna()
        if len(moved):
            parts.append(
                "AP moved most for "
                + words.some((f"{words.shortened(n, 50)} ({words.signed(d)})" for n, d in moved.items()), 3)
            )
        text = "; ".join(parts) or "nothing moved"
        return text[0].upper() + text[1:] + "."


class PrintedStep(NamedTuple):
    """A step's `delta`, `alone` and `map` as text, in points."""

    delta: str
    alone: str
    map: str


@dataclass(frozen=True)
class Bridge:
    """The way from one protocol's mAP to another's, a rule at a time. Get one from `explain`.

    Attributes:
        start: the mAP under the first protocol.
        end: the mAP under the second.
        steps: one for each rule that differs, in pipeline order. Their deltas add up to `gap`.
        undefined: why an mAP on the way is NaN, or None.

    Example:
        >>> bridge = aplens.explain(data, "ultralytics-8.4.36", "coco", iou=0.5)
        >>> {step.rule: round(step.delta, 3) for step in bridge.active}
        {'crowd': 0.015, 'difficult': 0.012, 'matcher': 0.001, 'integration': -0.075}
    """

    start: float
    end: float
    steps: list[Step]
    undefined: str | None = None

    @property
    def gap(self) -> float:
        """`end` less `start`."""
        return self.end - self.start

    @property
    def idle(self) -> list[Step]:
        """The rules that differ and change nothing here, in either order."""
        return [step for step in self.steps if not step.matters and abs(step.alone) <= NOTHING]

    @property
    def active(self) -> list[Step]:
        """The steps that are not `idle`."""
        return [step for step in self.steps if step not in self.idle]

    @property
    def shown(self) -> list[Step]:
        """The steps that are worth more than 0.00 as `printed`. `idle_line` names the others."""
        printed = self.printed
        return [step for step in self.steps if step.rule in printed]

    @property
    def printed(self) -> dict[str, PrintedStep]:
        """The `shown` steps' numbers by rule, rounded so that they add up from `printed_ends[0]` to `[1]`."""
        deltas = {step: delta for step, delta in self._rounded_deltas(STEP_DIGITS).items() if delta}
        unit = _unit(STEP_DIGITS)
        printed = {}
        for (step, delta), so_far in zip(deltas.items(), accumulate(deltas.values()), strict=True):
            alone = delta * unit if abs(step.alone - step.delta) <= NOTHING else step.alone
            printed[step.rule] = PrintedStep(
                words.signed(delta * unit, STEP_DIGITS),
                words.signed(alone, STEP_DIGITS),
                words.percent((_in_units(self.start, STEP_DIGITS) + so_far) * unit, STEP_DIGITS),
            )
        return printed

    @property
    def printed_ends(self) -> tuple[str, str]:
        """`start` and `end` as text, in points."""
        return words.percent(self.start, STEP_DIGITS), words.percent(self.end, STEP_DIGITS)

    def _rounded_deltas(self, digits: int) -> dict[Step, int]:
        """In units of the last digit. They add up to the difference of the rounded ends."""
        if not (moving := self._moving):
            return {}
        gap = _in_units(self.end, digits) - _in_units(self.start, digits)
        return dict(zip(moving, apportion([step.delta / _unit(digits) for step in moving], gap), strict=True))

    @property
    def _moving(self) -> list[Step]:
        return [] if self.undefined else [step for step in self.steps if step.matters]

    @property
    def _by_size(self) -> list[Step]:
        return sorted(self._moving, key=lambda step: -abs(step.delta))

    @property
    def largest(self) -> Step | None:
        """The step that moves mAP most, or None if none does or the gap is undefined."""
        return next(iter(self._by_size), None)

    @property
    def idle_line(self) -> str:
        """A sentence or two to name the rules that differ and are not `shown`, or ""."""
        idle, shown = self.idle, self.shown
        slight = [] if self.undefined else [step for step in self.active if step not in shown]
        sentences = {
            "Also different, but with no effect here": idle,
            "Worth less than 0.01 points here": slight,
        }
        return " ".join(f"{opening}: {_titles(steps)}." for opening, steps in sentences.items() if steps)

    @property
    def headline(self) -> str:
        """Where the gap comes from, in a sentence and in points from 0 to 100. Its numbers add up."""
        if self.undefined:
            return self.undefined
        ranked = self._by_size
        if not ranked:
            return "The two give the same number on this data."
        digits = _digits_for(self.gap, ranked[0].delta)
        gap, first, second, others = self._headline_parts(digits)
        rest, cause = second + others, ranked[0].cause
        rest_cause = ranked[1].cause if second and not others else "the other rules"

        def points(units: int) -> str:
            return words.percent(abs(units) * _unit(digits), digits)

        if not first:
            return "The two give all but the same number on this data."
        if not rest:
            return f"All {points(gap)} points come from {cause}."
        if not gap:
            return (
                f"The rules cancel out: {points(first)} points come from {cause}, "
                f"and as many go the other way, from {rest_cause}."
            )
        if first * rest < 0:
            (against, against_cause), (along, along_cause) = sorted([(first, cause), (rest, rest_cause)])
            return (
                f"The gap is {points(gap)} points: {points(along)} come from {along_cause}, "
                f"and {points(against)} go the other way, from {against_cause}."
            )
        lead = f"{points(first)} of the {points(gap)} points come from {cause}"
        if second > 0 and others > 0:
            return (
                f"{lead}, {points(second)} from {ranked[1].cause}, and {points(others)} from the other rules."
            )
        return f"{lead}, and {points(rest)} from {rest_cause}."

    def _headline_parts(self, digits: int) -> list[int]:
        """The gap, its largest step, its second, and all others: in last digits, positive along the gap.

        They are rounded from the table's numbers, so that the two agree.
        """
        finer = max(digits, STEP_DIGITS)
        deltas, scale = self._rounded_deltas(finer), 10 ** (finer - digits)
        sign = -1 if self.gap < 0 else 1
        ranked = [sign * deltas[step] for step in self._by_size]
        gap = round(sum(ranked) / scale)
        return [gap, *apportion([sum(part) / scale for part in (ranked[:1], ranked[1:2], ranked[2:])], gap)]


def _unit(digits: int) -> float:
    """What the last of so many decimals of a point is worth."""
    return 10.0 ** -(digits + 2)


def _in_units(value: float, digits: int) -> int:
    return int(words.percent(value, digits).replace(".", ""))


def _digits_for(gap: float, largest: float) -> int:
    """The fewest decimals that show the gap, its largest step, and what the others make of it."""
    sizes = [abs(largest), abs(gap)]
    if abs(gap - largest) > _NEGLIGIBLE_SHARE * abs(gap):
        sizes.append(abs(gap - largest))
    smallest = min((size for size in sizes if size >= _unit(_MOST_DIGITS)), default=0)
    return next((digits for digits in range(1, _MOST_DIGITS) if smallest >= _unit(digits)), _MOST_DIGITS)


def _titles(steps: list[Step]) -> str:
    return ", ".join(
        step.title if step.title.startswith("IoU") else step.title[0].lower() + step.title[1:]
        for step in steps
    )


def explain(data: Dataset, start: str | Protocol, end: str | Protocol, iou: IoU | None = None) -> Bridge:
    """Account for the gap between two evaluators, by changing one rule at a time.

    Args:
        data: the ground truth and the detections.
        start: a preset's name or a `Protocol`.
        end: another.
        iou: one IoU threshold or several, for both. With None, each keeps its own.

    Returns:
        A step for each rule that differs, with what it is worth.

    Example:
        >>> print(aplens.explain(data, "ultralytics-8.4.36", "ultralytics-8.4.175").headline)
        All 5.9 points come from crediting recall that was never reached.
    """
    origin, target = resolve(start, iou, data.geometry.key), resolve(end, iou, data.geometry.key)
    first = current = evaluate(data, origin)
    steps = []
    for rule in origin.differences(target):
        change = {rule: getattr(target, rule)}
        following = evaluate(data, replace(current.protocol, **change))
        steps.append(
            Step(rule, current, following, evaluate(data, replace(origin, **change)).map - first.map)
        )
        current = following
    on_the_way = [first, current, *(step.after for step in steps)]
    return Bridge(first.map, current.map, steps, next(filter(None, (r.undefined for r in on_the_way)), None))
