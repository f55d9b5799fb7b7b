"""One confidence threshold for the whole detector, and one for each class."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, mean_of_defined
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens.analysis.operating import OperatingPoints, Point
from aplens.analysis.shipping.suppression import best_nms
from aplens.data import Dataset, Key
from aplens.data.ranking import by_score
from aplens.engine import Matches, Verdict, evaluate
from aplens.metrics import Curve
from aplens.protocols.protocol import Protocol

FEW_OBJECTS = 30
ONE, EACH = "one threshold", "one for each class"
_UNTUNED = 0.5  # for a detector without a true positive
_COUNTS = {"TP": "tp", "FP": "fp", "FN": "fn"}
_SHARES = {"precision": "precision", "recall": "recall", "F1": "f1"}


@dataclass(frozen=True, eq=False, repr=False)
class Thresholds:
    """The confidence thresholds to ship, and what they give. Get them from `thresholds`.

    A detection is kept if its score is the threshold or more. Each is exact as it is printed.

    Attributes:
        matches: the verdicts that they are tuned on.
        precision: the precision that they aim at, or None for the best F1.
        overall: the one threshold for all classes.
        overall_chosen_by: its aim, such as "best F1", or "hand".
        by_class: each class's own, in the order of `data.classes`.
        chosen_by: for each class, its aim; "hand"; or "one threshold" if none meets the aim.

    Example:
        >>> chosen = aplens.thresholds(data, overall=0.5, by_class={"dog": 0.3})
        >>> chosen.table[["threshold", "chosen by", "objects"]].to_numpy().tolist()[0]
        [0.3, 'hand', 48]
    """

    matches: Matches
    precision: float | None
    overall: float
    overall_chosen_by: str
    by_class: tuple[float, ...]
    chosen_by: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Thresholds {words.exact(self.overall)} for all, and {len(self.by_class):,} by class>"

    @property
    def pooled(self) -> Curve:
        """The curve of all classes' detections in one ranking, on which `overall` is chosen."""
        return _pooled(self.matches.data, self.matches.protocol)

    @property
    def table(self) -> pd.DataFrame:
        """Each class's `threshold` with the `objects` that it rests on, and what it gives.

        `F1 at one threshold` is what the class gets from `overall`.
        """
        own = self._points[EACH]
        columns = {
            "threshold": self.by_class,
            "chosen by": self.chosen_by,
            "objects": [point.tp + point.fn for point in own],
            **{name: [getattr(point, field) for point in own] for name, field in (_COUNTS | _SHARES).items()},
            "F1 at one threshold": [point.f1 for point in self._points[ONE]],
        }
        return pd.DataFrame(columns, pd.Index(self.matches.data.classes.labels, name="class"))

    @property
    def totals(self) -> pd.DataFrame:
        """One threshold against one for each class: over all detections, and as the classes' `mean F1`."""
        return _totals(self._points)

    @property
    def held_out(self) -> pd.DataFrame:
        """As `totals`, but each half of the images is cut at thresholds that were tuned on the other half.

        The halves are the odd and the even images. Thresholds that were set by hand play no part.
        """
        return _totals(_held_out(self.matches.data, self.matches.protocol, self.precision))

    def summary(self) -> str:
        """What a threshold for each class gains over one, and how far to trust that."""
        objects = np.array([curve.objects for curve in self.matches.curves])
        if not objects.any():
            return "There are no objects to tune a threshold on."

        def change(totals: pd.DataFrame) -> str:
            figures = {"mean F1": "the classes' mean F1"}
            if self.precision is not None:
                figures = {"recall": "recall", "precision": "precision"}
            shown = {name: list(map(words.percent, totals[column])) for column, name in figures.items()}
            return ", and ".join(
                f"leaves {name} at {one}" if one == each else f"takes {name} from {one} to {each}"
                for name, (one, each) in shown.items()
            )

        text = f"A threshold for each class, in place of one, {change(self.totals)}. "
        text += "Tuned ones look too good on the very data that they are tuned on"
        is_all_tuned = "hand" not in (self.overall_chosen_by, *self.chosen_by)  # or the two would not compare
        if is_all_tuned and len(self.matches.data.images) > 1:
            text += f": tuned on half of the images and tried on the others, it {change(self.held_out)}"
        if len(few := objects[(objects > 0) & (objects < FEW_OBJECTS)]):
            of_all = f"{len(few):,} of {words.count(len(objects[objects > 0]), 'class')}"
            text += (
                f". For {of_all} it rests on fewer than {FEW_OBJECTS} objects, and on as few as {few.min()}"
            )
        return f"{text}."

    def to_json(self, about: Mapping[str, object] | None = None, nms: pd.DataFrame | None = None) -> str:
        """The thresholds as a file for a detector's settings, with what they were computed on.

        Args:
            about: further facts to write under "computed_on", such as the run's name.
            nms: a table of `map_by_nms`. Its best row is written as "stricter_nms", or null if none gains.

        Returns:
            JSON text. Shares run from 0 to 1, and an undefined one is null.
        """
        data, rules = self.matches.data, self.matches.protocol
        preset = next(
            (name for name, own in data.protocols.items() if own.at(rules.thresholds) == rules), None
        )
        facts = {"read": data.describe(), "protocol": preset or repr(rules)}
        classes = self.table.reset_index(drop=True).assign(id=list(data.classes.ids), name=data.classes.names)
        totals = _records(self.totals)
        content = {
            "keep": "score >= threshold",
            "threshold": self.overall,
            "threshold_chosen_by": self.overall_chosen_by,
            "class_thresholds": dict(zip(data.classes.labels, self.by_class, strict=True)),
            "computed_on": facts | {self.matches.similarity: self.matches.threshold} | dict(about or {}),
            "note": self.summary(),
            "with_threshold": totals[0],
            "with_class_thresholds": totals[1],
            "classes": _records(classes[["id", "name", *classes.columns[:-2]]]),
        }
        if nms is not None:
            best = best_nms(nms)
            content["stricter_nms"] = None if best is None else _records(nms.loc[[best.name]])[0]
        return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False, default=str) + "\n"

    @cached_property
    def _points(self) -> dict[str, list[Point]]:
        return _points(self.matches.curves, self.overall, self.by_class)


def thresholds(
    data: Dataset,
    protocol: str | Protocol | None = None,
    iou: float = 0.5,
    precision: float | None = None,
    overall: float | None = None,
    by_class: Mapping[Key, float] | None = None,
) -> Thresholds:
    """Choose one confidence threshold for the whole detector, and one for each class.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name or a `Protocol`. None is the files' own.
        iou: the IoU that a true positive needs.
        precision: aim at the most recall with this precision, from 0 to 1. None aims at the best F1, and so
            does the one threshold if none gives that precision.
        overall: the one threshold, in place of a tuned one.
        by_class: some classes' thresholds by name or id, in place of tuned ones.

    Returns:
        The thresholds. A class for which none meets the aim gets the one for all classes.

    Example:
        >>> chosen = aplens.thresholds(data, "coco")
        >>> chosen.by_class[0], chosen.totals.index.tolist()
        (0.4, ['one threshold', 'one for each class'])
    """
    if precision is not None and not (isinstance(precision, Real) and 0 <= precision <= 1):
        raise InputError(f"The precision must be from 0 to 1, not {precision!r:.40}.")
    matches = evaluate(data, next(iter(data.protocols)) if protocol is None else protocol, iou).matches_at()
    tuned = _tuned_on_all(data, matches.protocol, precision)
    one, how = (tuned.overall, tuned.aim) if overall is None else (_checked(overall), "hand")
    own, chosen_by = tuned.filled(one), np.where(np.isnan(tuned.by_class), ONE, _aim(precision)).tolist()
    for name, threshold in (by_class or {}).items():
        label = data.classes.find(name)
        own[label], chosen_by[label] = _checked(threshold), "hand"
    return Thresholds(matches, precision, one, how, tuple(own), tuple(chosen_by))


def _checked(threshold: float) -> float:
    if not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"A confidence threshold must be a finite number, not {threshold!r:.40}.")
    return float(threshold)


def _aim(precision: float | None) -> str:
    return "best F1" if precision is None else f"{100 * precision:g}% precision"


class _Tuned(NamedTuple):
    overall: float
    aim: str  # the one that it meets
    by_class: Floats  # NaN where none meets the aim

    def filled(self, one: float) -> list[float]:
        return list(np.where(np.isnan(self.by_class), one, self.by_class).tolist())


def _tuned(pooled: Curve, curves: Sequence[Curve], precision: float | None) -> _Tuned:
    def on(curve: Curve, precision: float | None) -> float:
        points = OperatingPoints(curve)
        point = points.best_f1() if precision is None else points.for_precision(precision)
        return points.threshold(point) if point else math.nan

    by_class = np.array([on(curve, precision) for curve in curves])
    for aim in (precision, None):
        if not math.isnan(overall := on(pooled, aim)):
            return _Tuned(overall, _aim(aim), by_class)
    return _Tuned(_UNTUNED, "default", by_class)


@cached(keep=8)
def _tuned_on_all(data: Dataset, rules: Protocol, precision: float | None) -> _Tuned:
    return _tuned(_pooled(data, rules), Matches(data, rules).curves, precision)


@cached(keep=2)
def _pooled(data: Dataset, rules: Protocol) -> Curve:
    matches, order = Matches(data, rules), by_score(data, True)
    order = order[matches.having(Verdict.TP, Verdict.FP)[order]]
    tp = np.cumsum(matches.having(Verdict.TP)[order])
    return Curve(order, data.detections.score, tp, int(matches.counted_objects.sum()))


def _points(curves: Sequence[Curve], overall: float, by_class: Sequence[float]) -> dict[str, list[Point]]:
    classes = list(map(OperatingPoints, curves))
    return {
        ONE: [points.at(overall) for points in classes],
        EACH: [points.at(own) for points, own in zip(classes, by_class, strict=True)],
    }


@cached(keep=8)
def _held_out(data: Dataset, rules: Protocol, precision: float | None) -> dict[str, list[Point]]:
    matches = Matches(data, rules)
    is_tp = matches.having(Verdict.TP)

    def within(curve: Curve, chosen: Flags, objects: int) -> Curve:
        rows: Ints = curve.detection[chosen[curve.detection]]
        return Curve(rows, curve.all_scores, np.cumsum(is_tp[rows]), objects)

    halves, tuned = [], []
    for parity in (0, 1):
        chosen = data.detections.image % 2 == parity
        labels = data.objects.label[matches.counted_objects & (data.objects.image % 2 == parity)]
        objects = np.bincount(labels, minlength=len(data.classes)).tolist()
        halves.append(
            [within(curve, chosen, own) for curve, own in zip(matches.curves, objects, strict=True)]
        )
        tuned.append(_tuned(within(_pooled(data, rules), chosen, len(labels)), halves[-1], precision))
    even, odd = (
        _points(half, other.overall, other.filled(other.overall))
        for half, other in zip(halves, reversed(tuned), strict=True)
    )
    return {way: [_added(pair) for pair in zip(even[way], odd[way], strict=True)] for way in even}


def _added(points: Sequence[Point]) -> Point:
    tp, fp, fn = (sum(getattr(point, field) for point in points) for field in _COUNTS.values())
    return Point(math.nan, tp, fp, fn)


def _totals(points: Mapping[str, Sequence[Point]]) -> pd.DataFrame:
    def row(classes: Sequence[Point]) -> dict[str, float]:
        total, f1 = _added(classes), np.array([point.f1 for point in classes if point.tp + point.fn])
        figures = {name: getattr(total, field) for name, field in (_COUNTS | _SHARES).items()}
        return figures | {"mean F1": float(mean_of_defined(f1, axis=0))}

    return pd.DataFrame(list(map(row, points.values())), pd.Index(list(points), name="thresholds"))


def _records(table: pd.DataFrame) -> list[dict[str, object]]:
    return [
        {
            str(name).lower().replace(" ", "_"): None if pd.isna(value) else value
            for name, value in row.items()
        }
        for row in table.to_dict("records")
    ]
