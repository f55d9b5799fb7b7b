"""The steps of a gap, rounded so that they add up, and its headline."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from aplens._util import words
from aplens.analysis.figure import MAP, Figure
from aplens.analysis.gap.change import Names
from aplens.analysis.gap.paragraph import Part, paragraph, parts_of
from aplens.analysis.gap.step import NOTHING, Step
from aplens.analysis.rounding import apportion
from aplens.engine import evaluate
from aplens.protocols.rules import in_a_sentence

# The decimals of a point in a table of steps, and the most that a headline goes to.
STEP_DIGITS, _MOST_DIGITS = 2, 4
# A headline need not mention the other rules if together they make less of the gap than this.
_NEGLIGIBLE_SHARE = 0.05


class PrintedStep(NamedTuple):
    """A step's `delta`, `alone` and `value` as text, in points."""

    delta: str
    alone: str
    value: str


@dataclass(frozen=True)
class Bridge:
    """The way from one number to another, a change at a time. Get one from `explain`.

    Attributes:
        start: the first number.
        end: the second.
        steps: one for each thing that differs. Their deltas add up to `gap`.
        undefined: why a number on the way is NaN, or None.
        figure: what the numbers are: mAP, unless another figure was asked for.
        names: what the two pipelines are called, or None if there is one dataset.
        at: the thresholds of both numbers, such as "IoU 0.50:0.95"; or "" if they differ.
        evaluators: that of each number, with any changed rule, such as "COCO with scores above 0.25".

    Example:
        >>> bridge = aplens.explain(data, "ultralytics-8.4.36", "coco", iou=0.5)
        >>> {step.rule: round(step.delta, 3) for step in bridge.active}
        {'crowd': 0.015, 'difficult': 0.012, 'matcher': 0.001, 'integration': -0.075}
    """

    start: float
    end: float
    steps: list[Step]
    undefined: str | None = None
    figure: Figure = MAP
    names: Names | None = None
    at: str = ""
    evaluators: Names = ("the first evaluator", "the second")

    @property
    def gap(self) -> float:
        """`end` less `start`."""
        return self.end - self.start

    @property
    def idle(self) -> list[Step]:
        """The steps that change nothing here; for a rule, in either order."""
        return [
            step
            for step in self.steps
            if not step.matters and (step.source != "evaluator" or abs(step.alone) <= NOTHING)
        ]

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
        """The step that moves the figure most, or None if none does or the gap is undefined."""
        return next(iter(self._by_size), None)

    @property
    def idle_line(self) -> str:
        """A sentence or two to name the steps that are not `shown`, or ""."""
        idle, shown = self.idle, self.shown
        slight = [] if self.undefined else [step for step in self.active if step not in shown]
        # Between two pipelines, a rule can move one of the numbers and still be no part of the gap.
        where, listed = ("on this gap", _titles_by_source) if self.names else ("here", _titles)
        sentences = {
            f"Also different, but with no effect {where}": idle,
            "Worth less than 0.01 points here": slight,
        }
        return " ".join(f"{opening}: {listed(steps)}." for opening, steps in sentences.items() if steps)

    @property
    def ends_line(self) -> str:
        """A sentence with the two numbers, each with its evaluator and any pipeline."""
        figure = f"{self.figure} at {self.at}" if self.at else self.figure
        (first, second), (one, other) = self.printed_ends, self.evaluators
        if self.names:
            first, second = f"{first} for {self.names[0]}", f"{second} for {self.names[1]}"
        if one == other:
            return f"Under {one}, {figure} is {first} and {second}."
        return f"{figure} is {first} under {one}, and {second} under {other}."

    @property
    def headline(self) -> str:
        """Where the gap comes from, in points from 0 to 100. Its numbers add up.

        For two pipelines it is a paragraph, and the first reading runs the bootstrap.
        """
        if self.undefined:
            return self.undefined
        causes = self._paragraph(self.names) if self.names else self._sentence + self._order_line
        return self._thresholds_line + causes

    @property
    def _order_line(self) -> str:
        """Where the two largest rules interact so much that a bridge the other way would rank them anew."""
        two = self._by_size[:2]
        if len(two) < 2 or all(
            abs(step.alone - step.delta) <= _NEGLIGIBLE_SHARE * abs(self.gap) for step in two
        ):
            return ""
        worth = [self._from_the_other_end(step) for step in two]
        if not abs(worth[1]) > abs(worth[0]):
            return ""
        digits = _digits_for([self.gap, worth[1]])
        first, second = (words.percent(abs(delta), digits) for delta in worth)
        one, other = (_titles([step]) for step in two)
        return f" Taken in the other order, {one} is worth {first} and {other} {second}."

    def _from_the_other_end(self, step: Step) -> float:
        later = {
            own.rule: getattr(own.protocol, own.rule) for own in self.steps[self.steps.index(step) + 1 :]
        }
        without = replace(self.steps[0].before.protocol, **later)
        sides = without, replace(without, **{step.rule: getattr(step.protocol, step.rule)})
        before, after = (self.figure.of(evaluate(step.data, rules)) for rules in sides)
        return after - before

    @property
    def _thresholds_line(self) -> str:
        for step in self.steps:
            if step.rule == "thresholds":
                at = " and ".join(
                    words.thresholds(side.protocol.thresholds) for side in (step.before, step.after)
                )
                return f"The two numbers are at different {step.before.data.similarity()} thresholds, {at}. "
        return ""

    def _paragraph(self, names: Names) -> str:
        parts = parts_of(self._moving)
        largest = max((abs(sum(step.delta for step in part)) for part in parts), default=0)
        digits = _digits_for([self.gap, largest])
        digits, (gap, *sizes) = self._in_last_digits(parts, digits)
        models = next((step for step in self.steps if step.source == "detections"), None)
        causes = paragraph(gap, list(map(Part, parts, sizes)), digits, models, names)
        return f"{self.ends_line} {causes}"

    @property
    def _sentence(self) -> str:
        ranked = self._by_size
        if not ranked:
            return "The two give the same number on this data."
        remainder = self.gap - ranked[0].delta
        is_negligible = abs(remainder) <= _NEGLIGIBLE_SHARE * abs(self.gap)
        digits = _digits_for([self.gap, ranked[0].delta, 0 if is_negligible else remainder])
        digits, (gap, first, second, others) = self._in_last_digits(
            [ranked[:1], ranked[1:2], ranked[2:]], digits
        )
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

    def _in_last_digits(self, parts: list[list[Step]], digits: int) -> tuple[int, list[int]]:
        """The decimals used; and the gap and then each part of it, positive along the gap.

        They are rounded from the table's numbers. If they then do not add up, they keep its decimals.
        """
        finer = max(digits, STEP_DIGITS)
        deltas, scale = self._rounded_deltas(finer), 10 ** (finer - digits)
        sign = -1 if self.gap < 0 else 1
        sizes = [sign * sum(deltas[step] for step in part) for part in parts]
        gap, *rounded = (round(size / scale) for size in (sum(sizes), *sizes))
        return (digits, [gap, *rounded]) if gap == sum(rounded) else (finer, [sum(sizes), *sizes])


def _unit(digits: int) -> float:
    """What the last of so many decimals of a point is worth."""
    return 10.0 ** -(digits + 2)


def _in_units(value: float, digits: int) -> int:
    return int(words.percent(value, digits).replace(".", ""))


def _digits_for(sizes: list[float]) -> int:
    """The fewest decimals that show each of them."""
    smallest = min((abs(size) for size in sizes if abs(size) >= _unit(_MOST_DIGITS)), default=0)
    return next((digits for digits in range(1, _MOST_DIGITS) if smallest >= _unit(digits)), _MOST_DIGITS)


def _titles(steps: list[Step]) -> str:
    return ", ".join(in_a_sentence(step.title) for step in steps)


def _titles_by_source(steps: list[Step]) -> str:
    return "; ".join(
        f"in the {source}, {_titles([step for step in steps if step.source == source])}"
        for source in dict.fromkeys(step.source for step in steps)
    )
