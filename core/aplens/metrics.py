"""The definition of Average Precision. Every AP in aplens is computed here.

Rank a class's detections by score, and count the true and the false positives after each. Those counts
give the raw curve of precision against recall. AP is the mean height of that curve's envelope.
"""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any

import numpy as np

from aplens._util.arrays import Floats, Ints, ends_of_runs
from aplens._util.caching import frozen_property
from aplens._util.compiled import compiled
from aplens.protocols.protocol import Protocol


class Method(IntEnum):
    """How the envelope becomes one number."""

    AREA = auto()  # VOC2012
    SAMPLE = auto()  # VOC2007 and COCO
    LINE_WITH_DROP = auto()  # Ultralytics
    LINE_WITH_RAMP = auto()  # older Ultralytics
    TRAPEZOID = auto()  # many tutorials

    @classmethod
    def of(cls, rules: Protocol) -> "Method":
        named = {
            "area": cls.AREA,
            "drop": cls.LINE_WITH_DROP,
            "ramp": cls.LINE_WITH_RAMP,
            "tutorial-trapezoid": cls.TRAPEZOID,
        }
        return named.get(rules.integration, cls.SAMPLE)


@compiled
def precision(tp: Any, fp: Any) -> Any:
    """The share of the detections that are right, or NaN if there are none. For counts or arrays of them."""
    return tp / (tp + fp)


@compiled
def recall(tp: Any, objects: Any) -> Any:
    """The share of the objects that are found, or NaN if there are none. For counts or arrays of them."""
    return tp / objects


@compiled
def envelope(precision: Floats) -> Floats:
    """Look to the right: each precision becomes the highest one from there on."""
    heights = np.empty(len(precision))
    highest = 0.0
    for k in range(len(precision) - 1, -1, -1):
        highest = max(highest, precision[k])
        heights[k] = highest
    return heights


@compiled
def area(recall: Floats, envelope: Floats) -> float:
    """The exact area: a rectangle for each gain in recall."""
    total, reached = 0.0, 0.0
    for k in range(len(recall)):
        total += (recall[k] - reached) * envelope[k]
        reached = recall[k]
    return total


@compiled
def sample(recall: Floats, envelope: Floats, grid: Floats) -> Floats:
    """The envelope at each recall of the grid, and 0 past the last recall reached."""
    heights = np.zeros(len(grid))
    k = 0
    for point in range(len(grid)):
        while k < len(recall) and recall[k] < grid[point]:
            k += 1
        if k < len(recall):
            heights[point] = envelope[k]
    return heights


@compiled
def read_line(recall: Floats, envelope: Floats, grid: Floats, ramp: bool) -> Floats:
    """Ultralytics' line from (0, 1) through the envelope's points, read at each recall of the grid.

    Past the last point it is 0 or, with `ramp`, runs straight on to (1, 0).
    """
    heights = np.zeros(len(grid))
    k, x, y = 0, 0.0, 1.0
    for point in range(len(grid) if len(recall) else 0):
        while k < len(recall) and recall[k] <= grid[point]:
            k, x, y = k + 1, recall[k], envelope[k]
        if k < len(recall):
            heights[point] = y + (envelope[k] - y) * (grid[point] - x) / (recall[k] - x)
        elif ramp and x < 1:
            heights[point] = y * (1 - grid[point]) / (1 - x)
    return heights


@compiled
def trapezoid(x: Floats, y: Floats) -> float:
    total = 0.0
    for k in range(1, len(x)):
        total += (x[k] - x[k - 1]) * (y[k] + y[k - 1]) / 2
    return total


@compiled
def integrate(recall: Floats, precision: Floats, method: int, grid: Floats) -> float:
    """The AP of one raw curve. `method` is a `Method`'s value, and `grid` the recalls at which it reads."""
    heights = envelope(precision)
    if method == Method.AREA:
        return area(recall, heights)
    if method == Method.SAMPLE:
        return float(sample(recall, heights, grid).sum() / len(grid))
    if method == Method.TRAPEZOID:
        return trapezoid(recall, heights)
    return trapezoid(grid, read_line(recall, heights, grid, method == Method.LINE_WITH_RAMP))


@compiled
def average_precision(tp: Ints, fp: Ints, start: Ints, objects: Ints, method: int, grid: Floats) -> Floats:
    """Each class's AP, from its running counts. These lie end to end, and class k's begin at `start[k]`."""
    ap = np.zeros(len(objects))
    for k in range(len(objects)):
        own = slice(start[k], start[k + 1])
        ap[k] = integrate(recall(tp[own], objects[k]), precision(tp[own], fp[own]), method, grid)
    return ap


@dataclass(frozen=True, eq=False)
class Curve:
    """One class at one IoU threshold, with a point for each counted detection, best score first.

    Attributes:
        detection: each point's row in the results.
        all_scores: the score of every row in the results.
        tp: the true positives so far, at each point.
        objects: how many count towards recall.

    Example:
        >>> curve = aplens.evaluate(aplens.from_ranking([True, False, True], objects=4)).curve("object")
        >>> curve.recall.tolist(), curve.precision.round(2).tolist()
        ([0.25, 0.25, 0.5], [1.0, 0.5, 0.67])
    """

    detection: Ints
    all_scores: Floats
    tp: Ints
    objects: int

    def __len__(self) -> int:
        return len(self.tp)

    @frozen_property
    def scores(self) -> Floats:
        """Each point's confidence score."""
        return self.all_scores.take(self.detection)

    @frozen_property
    def fp(self) -> Ints:
        """False positives so far."""
        return np.arange(1, len(self) + 1) - self.tp

    @frozen_property
    def precision(self) -> Floats:
        """At each point."""
        return np.asarray(precision(self.tp, self.fp))

    @frozen_property
    def recall(self) -> Floats:
        """At each point; NaN for a class without objects."""
        return np.asarray(recall(self.tp, self.objects))

    @frozen_property
    def envelope(self) -> Floats:
        """The highest precision at each point or any later one."""
        return envelope(self.precision)

    @frozen_property
    def corner_rows(self) -> Ints:
        """All points but those inside a run of false positives, which lie on one vertical line."""
        return np.flatnonzero(ends_of_runs(self.tp))

    @frozen_property
    def corners(self) -> tuple[Floats, Floats]:
        """Recall and precision at `corner_rows`."""
        return self.at(self.corner_rows)

    @frozen_property
    def corner_envelope(self) -> Floats:
        """The envelope at `corner_rows`."""
        return envelope(self.corners[1])

    def at(self, rows: Ints) -> tuple[Floats, Floats]:
        """Recall and precision at some of the points.

        Args:
            rows: their positions, from 0.

        Returns:
            The recalls, and the precisions.
        """
        tp = self.tp[rows]
        return recall(tp, self.objects), precision(tp, rows + 1 - tp)
