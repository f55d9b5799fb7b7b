"""The gap between two protocols, one rule at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Ints
from aplens._util.caching import frozen_property
from aplens.data import Dataset
from aplens.engine import Evaluation, Matches, Verdict, evaluate
from aplens.protocols import rules
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

# Below this, a difference is the order of a floating-point sum.
NOTHING = 1e-12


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
                "AP moved most for " + words.some((f"{n} ({words.signed(d)})" for n, d in moved.items()), 3)
            )
        text = "; ".join(parts) or "nothing moved"
        return text[0].upper() + text[1:] + "."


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
    def _by_size(self) -> list[Step]:
        moving = [] if self.undefined else [step for step in self.steps if step.matters]
        return sorted(moving, key=lambda step: -abs(step.delta))

    @property
    def largest(self) -> Step | None:
        """The step that moves mAP most, or None if none does or the gap is undefined."""
        return next(iter(self._by_size), None)

    @property
    def idle_line(self) -> str:
        """A sentence that names the `idle` rules, or ""."""
        titles = ", ".join(
            step.title[0].lower() + step.title[1:] if step.title[:3] != "IoU" else step.title
            for step in self.idle
        )
        return f"Also different, but with no effect here: {titles}." if titles else ""

    @property
    def headline(self) -> str:
        """Where the gap comes from, in a sentence and in points from 0 to 100."""
        if self.undefined:
            return self.undefined
        ranked = self._by_size
        if not ranked:
            return "The two give the same number on this data."
        digits = next((d for d in (1, 2, 3) if abs(ranked[0].delta) >= 10 ** -(d + 2)), 4)

        def points(value: float) -> str:
            return words.percent(abs(value), digits)

        first, gap = ranked[0], points(self.gap)
        if (points(first.delta) == gap and first.delta * self.gap > 0) or len(ranked) == 1:
            return f"All {gap} points come from {first.cause}."
        second, rest = ranked[1], self.gap - first.delta
        if first.delta * rest < 0:
            source = second.cause if len(ranked) == 2 else "the other rules"
            return (
                f"The gap is {gap} points: {points(first.delta)} come from {first.cause}, "
                f"and {points(rest)} go the other way, from {source}."
            )
        lead = f"{points(first.delta)} of the {gap} points come from {first.cause}"
        if first.delta * second.delta < 0 or float(points(second.delta)) == 0:
            return lead + "."
        return f"{lead}, and {points(second.delta)} from {second.cause}."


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
    origin, target = resolve(start, iou), resolve(end, iou)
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
