"""One step of a gap, with its evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Ints, mean_of_defined
from aplens._util.caching import frozen_property
from aplens.analysis.compare import Comparison, paired_bootstrap
from aplens.analysis.figure import MAP, Figure
from aplens.analysis.gap.change import Change, Source, Touched
from aplens.analysis.gap.examples import Example, examples_of, found_by_one
from aplens.data import Dataset
from aplens.engine import Evaluation, Matches, Verdict
from aplens.protocols import rules
from aplens.protocols.protocol import Protocol

# Below this, a difference is the order of a floating-point sum.
NOTHING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One change of the rules or of the data, with the evaluations on either side. `Bridge.steps` holds them.

    Attributes:
        change: what changes, in words.
        before: the evaluation with the earlier steps made.
        after: the same with this one made too.
        alone: for a rule, its effect if it is the only one of the first protocol to change. Else NaN.
        figure: the number that is explained.
        samples: how many resamples `comparison` draws.

    Example:
        >>> step = aplens.explain(data, "voc2007", "voc2012").largest
        >>> step.rule, step.values, round(step.delta, 3)
        ('integration', ('11 points', 'exact area'), -0.001)
    """

    change: Change
    before: Evaluation
    after: Evaluation
    alone: float = np.nan
    figure: Figure = MAP
    samples: int = 0

    @property
    def rule(self) -> str:
        """The name of the field of `Protocol`, or of the change of data, such as "score_cut"."""
        return self.change.rule

    @property
    def source(self) -> Source:
        """Its group: "ground truth", "export", "detections" or "evaluator"."""
        return self.change.source

    @property
    def title(self) -> str:
        """Its name on a page."""
        return self.change.title

    @property
    def values(self) -> tuple[str, str]:
        """What holds before and after, in words."""
        return self.change.values

    @property
    def sentence(self) -> str:
        """What this kind of change is, for a newcomer."""
        return self.change.sentence

    @property
    def cause(self) -> str:
        """Completes "The gap comes from ..."."""
        return self.change.cause

    @property
    def data(self) -> Dataset:
        """The dataset after this step."""
        return self.after.data

    @property
    def protocol(self) -> Protocol:
        """The rules after this step."""
        return self.after.protocol

    @property
    def map(self) -> float:
        """The mAP of `data` under `protocol`."""
        return self.after.map

    @cached_property
    def value(self) -> float:
        """The figure after this step. It is `map`, unless a recall or one class is explained."""
        return self.figure.of(self.after)

    @cached_property
    def delta(self) -> float:
        """The figure after this step less the figure before it."""
        return self.value - self.figure.of(self.before)

    @property
    def matters(self) -> bool:
        """Whether the figure moves by more than floating-point error, or is undefined on either side."""
        return not abs(self.delta) <= NOTHING

    @cached_property
    def comparison(self) -> Comparison | None:
        """For the step from one model's detections to the other's, its paired bootstrap. Else None."""
        if self.source != "detections":
            return None
        return paired_bootstrap(self.before, self.after, self.figure, self.samples)

    def __repr__(self) -> str:
        return f"<Step {self.rule}: {' -> '.join(self.values)}, {self.delta:+.4f}>"

    @cached_property
    def classes(self) -> pd.DataFrame:
        """The classes whose figure moved, most first. NaN on one side: the class entered or left the mean."""
        labels = pd.Index(
            dict.fromkeys(self.after.data.classes.labels + self.before.data.classes.labels), name="class"
        )
        before, after = (
            pd.Series(self.figure.by_class(side), side.data.classes.labels).reindex(labels).to_numpy()
            for side in (self.before, self.after)
        )
        table = pd.DataFrame({"before": before, "after": after, "delta": after - before}, labels)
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
        old, new = (
            mean_of_defined(self.figure.by_threshold(side), axis=1) for side in (self.before, self.after)
        )
        shows_best = 0 if self.source == "detections" else int(np.argmax(np.nan_to_num(np.abs(new - old))))
        return (before[shows_best],) * 2

    def thresholds_of(self, name: str) -> tuple[float, float]:
        """Like `thresholds`, for one class.

        Args:
            name: a class that both sides have.

        Returns:
            Where its AP moves most in the direction in which it moves over all thresholds.
        """
        if self.before.protocol.thresholds != self.protocol.thresholds:
            return self.thresholds
        old, new = (
            side.ap_by_threshold[:, side.data.classes.find(name)] for side in (self.before, self.after)
        )
        moved = np.nan_to_num(new - old)
        return (self.protocol.thresholds[int(np.argmax(moved * np.sign(moved.sum())))],) * 2

    def at(self, thresholds: tuple[float, float] | None = None) -> str:
        """Thresholds in words.

        Args:
            thresholds: one for each side. None takes the step's own.

        Returns:
            Such as "IoU 0.50" or "ProbIoU 0.50 and IoU 0.50".
        """
        sides = zip((self.before, self.after), thresholds or self.thresholds, strict=True)
        return " and ".join(dict.fromkeys(f"{side.similarity} {words.threshold(iou)}" for side, iou in sides))

    @property
    def matches(self) -> tuple[Matches, Matches]:
        """Before and after, at `thresholds`."""
        before, after = self.thresholds
        return self.before.matches_at(before), self.after.matches_at(after)

    @frozen_property
    def flipped(self) -> Ints:
        """For a rule, the detections whose verdict changes, at `thresholds`, best score first."""
        is_rule = self.source == "evaluator"
        if not (is_rule and rules.RULES[self.rule].stage in ("select", "overlap", "match")) or np.isnan(
            self.delta
        ):
            return np.zeros(0, np.int64)
        before, after = self.matches
        rows = np.flatnonzero(before.verdict != after.verdict)
        rows = rows[self.figure.covers(self.data)[self.data.detections.label[rows]]]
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

    @cached_property
    def _touched(self) -> tuple[Touched, ...]:
        if self.source == "evaluator" or np.isnan(self.delta):
            return ()
        return (
            found_by_one(self.matches, self.values, self.figure)
            if self.source == "detections"
            else self.change.touched
        )

    def examples(self, most: int = 200) -> list[Example]:
        """For a change of data, the objects and detections that it is about; those that tell most first.

        Args:
            most: how many to give.

        Returns:
            Each with its `label`, `image` and `score`, the `change`, and its `outcome` at `thresholds`.
        """
        return examples_of(self._touched, self.matches, self.figure, most) if self._touched else []

    @property
    def evidence(self) -> str:
        """Why the change is claimed, if it is of the data, and what moved."""
        parts = []
        if len(self.flipped):
            parts.append(f"{words.count(len(self.flipped), 'verdict')} flipped")
        if self.source == "detections" and self._touched:
            first, second = (words.count(len(touched.rows), "object") for touched in self._touched)
            a, b = self.values
            parts.append(f"at {self.at()}, only {a} finds {first}, and only {b} finds {second}")
        for names, verb in ((self.entered, "entered"), (self.left, "left")):
            if names:
                parts.append(f"{words.count(len(names), 'class')} {verb} the mean ({words.some(names)})")
        moved = self.classes["delta"].dropna()
        if len(moved):
            most = (f"{words.shortened(name, 50)} ({words.signed(delta)})" for name, delta in moved.items())
            parts.append(f"{self.figure.measure} moved most for {words.some(most, 3)}")
        text = "; ".join(parts) or "nothing moved"
        return f"{self.change.evidence} {text[0].upper()}{text[1:]}.".lstrip()
