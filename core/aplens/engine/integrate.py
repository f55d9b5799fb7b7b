"""From a curve to one number: Average Precision.

Each rule reads the envelope. `area` sums its rectangles (VOC2012), `sample` averages it at fixed
recalls (VOC2007, COCO), and the trapezoid rules join its points with straight lines.
"""

from difflib import get_close_matches
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from aplens._util.arrays import Floats, Ints, ends_of_runs, read_only
from aplens._util.compiled import compiled
from aplens._util.errors import InputError
from aplens.engine.curve import Curve, envelope_of
from aplens.protocols.presets import PRESETS, resolve
from aplens.protocols.protocol import Protocol, sample_count
from aplens.protocols.rules import RULES

_AREA, _SAMPLE, _DROP, _RAMP, _TUTORIAL = range(5)
_METHODS = {"area": _AREA, "drop": _DROP, "ramp": _RAMP, "tutorial-trapezoid": _TUTORIAL}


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
def _integrate_each(recall: Floats, precision: Floats, start: Ints, method: int, grid: Floats) -> Floats:
    ap = np.zeros(len(start) - 1)
    for curve in range(len(ap)):
        reached = recall[start[curve] : start[curve + 1]]
        envelope = envelope_of(precision[start[curve] : start[curve + 1]])
        if method == _AREA:
            ap[curve] = area(reached, envelope)
        elif method == _SAMPLE:
            ap[curve] = sample(reached, envelope, grid).sum() / len(grid)
        elif method == _TUTORIAL:
            ap[curve] = trapezoid(reached, envelope)
        else:
            ap[curve] = trapezoid(grid, read_line(reached, envelope, grid, method == _RAMP))
    return ap


def integrate_each(recall: Floats, precision: Floats, start: Ints, rules: Protocol) -> Floats:
    """The AP of each of several curves, which lie end to end and begin at `start`."""
    return _integrate_each(recall, precision, start, _METHODS.get(rules.integration, _SAMPLE), grid_of(rules))


def integrate(recall: Floats, precision: Floats, rules: Protocol) -> float:
    return float(integrate_each(recall, precision, np.array([0, len(recall)], np.int64), rules)[0])


def grid_of(rules: Protocol) -> Floats:
    """The recalls at which a protocol reads the curve."""
    return read_only(recall_grid(sample_count(rules.integration) or 101, rules.recall_grid))


@lru_cache(maxsize=64)
def recall_grid(points: int, built: str) -> Floats:
    """0 to 1 in equal steps, as the very floats that an evaluator gets."""
    k, last = np.arange(points), points - 1
    if built == "exact":
        return k / last
    if built == "step":
        return np.linspace(0, 1, points)
    step = float(np.float32(1 / last)) if built == "float32" else 1 / last
    grid = np.where(k < points // 2, k * step, 1 - (last - k) * step)
    return grid.astype(np.float32).astype(np.float64) if built == "float32" else grid


def lost_to_rounding(found: int, objects: int, grid: Floats) -> int | None:
    """The grid point that the last recall reaches on paper but misses as a float, if there is one."""
    if not objects:
        return None
    point, remainder = divmod(found * (len(grid) - 1), objects)
    return point if remainder == 0 and grid[point] > found / objects else None


def compute_ap(recall: ArrayLike, precision: ArrayLike, method: str | Protocol = "voc2012") -> float:
    """The AP of a raw curve, given in ranked order.

    `method` is a preset's name, a `Protocol`, or an integration rule such as "tutorial-trapezoid".
    """
    if isinstance(method, str) and method not in PRESETS:
        is_rule = method in RULES["integration"].choices or sample_count(method)
        if not is_rule and (nearest := get_close_matches(method, RULES["integration"].choices)):
            raise InputError(f"There is no method {method!r}. The nearest are: {', '.join(nearest)}.")
        method = Protocol(integration=method) if is_rule else method
    try:
        x, y = np.array(recall, np.float64), np.array(precision, np.float64)
    except (TypeError, ValueError):
        raise InputError("recall and precision must be lists of numbers.") from None
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(f"recall and precision must be lists of one length, not {x.shape} and {y.shape}.")
    if not ((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)).all():
        raise InputError("recall and precision must lie between 0 and 1, with no NaN.")
    if (np.diff(x) < 0).any():
        raise InputError("recall must never fall. Give the points in ranked order, best score first.")
    return integrate(x, y, resolve(method))


def samples(curve: Curve, rules: Protocol) -> tuple[Floats, Floats]:
    """The recalls at which a sampling rule reads the curve, and the heights that it averages."""
    recall, precision = curve.corners
    return grid_of(rules), sample(recall, envelope_of(precision), grid_of(rules))


def outline(curve: Curve, rules: Protocol) -> tuple[Floats, Floats]:
    """The x and y of a line whose area is exactly the AP: what a rule really sums.

    For a sampling rule it is a row of bars of equal width, one for each point.
    """
    recall, precision = curve.corners
    envelope, grid = envelope_of(precision), grid_of(rules)
    method = _METHODS.get(rules.integration, _SAMPLE)
    if method == _SAMPLE:
        return _steps(np.arange(1, len(grid) + 1) / len(grid), sample(recall, envelope, grid))
    if method in (_DROP, _RAMP):
        return grid, read_line(recall, envelope, grid, method == _RAMP)
    if method == _AREA:
        return _steps(recall, envelope)
    bends = ends_of_runs(envelope)
    x, y = recall[bends], envelope[bends]
    return np.concatenate([x[:1], x, x[-1:]]), np.concatenate([0 * y[:1], y, 0 * y[:1]])


def _steps(right: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Rectangles that end at `right`, and then 0 up to a recall of 1."""
    ends = np.diff(height, append=-1) != 0
    right, height = np.append(right[ends], 1), np.append(height[ends], 0)
    return np.repeat(np.append(0, right), 2)[1:-1], np.repeat(height, 2)
