"""One curve, read by several integration rules: the numbers, and the shapes that they are the area of."""

from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from aplens import metrics
from aplens._util.arrays import Floats, Ints, ends_of_runs, read_only
from aplens._util.errors import InputError
from aplens.metrics import Curve, Method
from aplens.protocols.presets import PRESETS, resolve
from aplens.protocols.protocol import Integration, NPoints, Protocol, sample_count
from aplens.protocols.rules import RULES

ELEVEN: Final = "11-point"
AREA: Final = "area"
HUNDRED_AND_ONE: Final = "101-point"
TRAPEZOID: Final = "tutorial-trapezoid"


def readings_of(rules: Protocol, integrations: Collection[Integration] | None = None) -> list[Protocol]:
    """By default the three classic rules, and the protocol's own. Its own keeps its recall grid."""
    wanted = dict.fromkeys(
        (ELEVEN, AREA, HUNDRED_AND_ONE, rules.integration) if integrations is None else integrations
    )
    return [rules if name == rules.integration else Protocol(integration=name) for name in wanted]


def ap_by_reading(
    curve: Curve, rules: Protocol, integrations: Collection[Integration] | None = None
) -> dict[str, float]:
    """NaN for a class without objects."""
    return {
        reading.integration: _integrate(*curve.corners, reading) if curve.objects else float("nan")
        for reading in readings_of(rules, integrations)
    }


def _integrate(recall: Floats, precision: Floats, rules: Protocol) -> float:
    return metrics.integrate(recall, precision, Method.of(rules).value, rules.recall_points)


def lost_to_rounding(tp: int, objects: int, grid: Floats) -> int | None:
    """The grid point that the last recall reaches on paper but misses as a float, if there is one."""
    if not objects:
        return None
    point, remainder = divmod(tp * (len(grid) - 1), objects)
    return point if remainder == 0 and grid[point] > tp / objects else None


def compute_ap(recall: ArrayLike, precision: ArrayLike, method: str | Protocol = "voc2012") -> float:
    """The AP of a raw curve.

    Args:
        recall: at each detection, best score first.
        precision: at the same detections.
        method: a preset's name, a `Protocol`, or an integration rule such as "tutorial-trapezoid".

    Returns:
        The AP, from 0 to 1.

    Example:
        >>> recall, precision = [0.25, 0.25, 0.5], [1, 1 / 2, 2 / 3]
        >>> [round(aplens.compute_ap(recall, precision, name), 3) for name in ("voc2007", "voc2012", "coco")]
        [0.455, 0.417, 0.422]
    """
    if isinstance(method, str) and method not in PRESETS:
        is_rule = method in RULES["integration"].choices or sample_count(method)
        if not is_rule and (nearest := get_close_matches(method, RULES["integration"].choices)):
            raise InputError(f"There is no method {method!r}. The nearest are: {', '.join(nearest)}.")
        method = Protocol(integration=NPoints(method)) if is_rule else method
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
    return _integrate(read_only(x), read_only(y), resolve(method))


def samples(curve: Curve, rules: Protocol) -> tuple[Floats, Floats]:
    """The recalls at which a sampling rule reads the curve, and the heights that it averages."""
    return rules.recall_points, metrics.sample(curve.corners[0], curve.corner_envelope, rules.recall_points)


def misread_points(curve: Curve, rules: Protocol) -> Ints:
    """The points of a sampling rule whose floats lie just past a drop in the envelope, and so read lower."""
    _, on_paper = samples(curve, replace(rules, recall_grid="exact"))
    return np.flatnonzero(samples(curve, rules)[1] != on_paper)


def outline(curve: Curve, rules: Protocol) -> tuple[Floats, Floats]:
    """The x and y of a line whose area is exactly the AP: what a rule really sums.

    For a sampling rule it is a row of bars of equal width, one for each point.
    """
    recall, _ = curve.corners
    envelope, grid = curve.corner_envelope, rules.recall_points
    method = Method.of(rules)
    if method == Method.SAMPLE:
        return _steps(np.arange(1, len(grid) + 1) / len(grid), metrics.sample(recall, envelope, grid))
    if method in (Method.LINE_WITH_DROP, Method.LINE_WITH_RAMP):
        return grid, metrics.read_line(recall, envelope, grid, method == Method.LINE_WITH_RAMP)
    if method == Method.AREA:
        return _steps(recall, envelope)
    bends = ends_of_runs(envelope)
    x, y = recall[bends], envelope[bends]
    return np.concatenate([x[:1], x, x[-1:]]), np.concatenate([0 * y[:1], y, 0 * y[:1]])


def _steps(right: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Rectangles that end at `right`, and then 0 up to a recall of 1."""
    ends = np.flatnonzero(np.diff(height, append=-1) != 0)
    right, height = np.append(right[ends], 1), np.append(height[ends], 0)
    return np.repeat(np.append(0, right), 2)[1:-1], np.repeat(height, 2)
