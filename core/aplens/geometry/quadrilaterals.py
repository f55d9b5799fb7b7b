"""The area that two quadrilaterals share, convex or not."""

import numpy as np

from aplens._util.arrays import Floats, Ints
from aplens._util.compiled import compiled

# Clipping four corners by four edges leaves at most eight; rounding may add a few.
_MOST_CORNERS = 64


@compiled
def _turn(ax: float, ay: float, bx: float, by: float, cx: float, cy: float) -> float:
    """Twice the signed area of the triangle a, b, c."""
    return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)


@compiled
def _turn_at(corners: Floats, a: int, b: int, c: int) -> float:
    a, b, c = a % 4, b % 4, c % 4
    return _turn(corners[a, 0], corners[a, 1], corners[b, 0], corners[b, 1], corners[c, 0], corners[c, 1])


@compiled
def _signed_area(polygon: Floats, count: int) -> float:
    x, y, twice = polygon[0, 0], polygon[0, 1], 0.0
    for k in range(1, count - 1):
        twice += _turn(x, y, polygon[k, 0], polygon[k, 1], polygon[k + 1, 0], polygon[k + 1, 1])
    return twice / 2


@compiled
def _convex_parts(corners: Floats, parts: Floats) -> int:
    """Write the one or two convex parts into `parts`, and count them. A triangle repeats a corner."""
    lefts, rights, left_at, right_at = 0, 0, 0, 0
    for k in range(4):
        turn = _turn_at(corners, k + 3, k, k + 1)
        if turn > 0:
            lefts, left_at = lefts + 1, k
        elif turn < 0:
            rights, right_at = rights + 1, k
    if lefts == 0 or rights == 0:
        for k in range(4):
            parts[0, k, 0], parts[0, k, 1] = corners[k, 0], corners[k, 1]
        return 1

    if lefts == rights == 2:  # two sides cross, as in a bow tie: a triangle on either side of the crossing
        first = 0 if _turn_at(corners, 3, 0, 1) * _turn_at(corners, 0, 1, 2) < 0 else 1
        before, after = (
            _turn_at(corners, first + 2, first + 3, first),
            _turn_at(corners, first + 2, first + 3, first + 1),
        )
        share = before / (before - after)
        x = corners[first, 0] + share * (corners[first + 1, 0] - corners[first, 0])
        y = corners[first, 1] + share * (corners[first + 1, 1] - corners[first, 1])
        starts = first + 1, first + 3
    else:  # a dart: a triangle on either side of the diagonal from its inner corner
        inner = left_at if lefts < rights else right_at
        x, y = corners[inner, 0], corners[inner, 1]
        starts = inner + 1, inner + 2
    for part in range(2):
        for k in range(2):
            parts[part, k, 0], parts[part, k, 1] = x, y
            corner = (starts[part] + k) % 4
            parts[part, k + 2, 0], parts[part, k + 2, 1] = corners[corner, 0], corners[corner, 1]
    return 2


@compiled
def _clipped_area(subject: Floats, window: Floats, kept: Floats, following: Floats) -> float:
    """Of two convex parts: the first is cut by each side of the second (Sutherland and Hodgman)."""
    inward = np.sign(_signed_area(window, 4))
    if inward == 0:
        return 0.0
    count = 4
    for k in range(4):
        kept[k, 0], kept[k, 1] = subject[k, 0], subject[k, 1]
    for side in range(4):
        ax, ay, bx, by = window[side - 1, 0], window[side - 1, 1], window[side, 0], window[side, 1]
        x, y, filled = kept[count - 1, 0], kept[count - 1, 1], 0
        depth = inward * _turn(ax, ay, bx, by, x, y)
        for k in range(count):
            next_x, next_y = kept[k, 0], kept[k, 1]
            next_depth = inward * _turn(ax, ay, bx, by, next_x, next_y)
            if depth * next_depth < 0:
                share = depth / (depth - next_depth)
                following[filled, 0], following[filled, 1] = (
                    x + share * (next_x - x),
                    y + share * (next_y - y),
                )
                filled += 1
            if next_depth >= 0:
                following[filled, 0], following[filled, 1] = next_x, next_y
                filled += 1
            x, y, depth = next_x, next_y, next_depth
        if filled < 3:
            return 0.0
        kept, following, count = following, kept, filled
    return abs(_signed_area(kept, count))


@compiled
def areas(corners: Floats) -> Floats:
    """Of (n, 4, 2) corners."""
    area, parts = np.zeros(len(corners)), np.empty((2, 4, 2))
    for row in range(len(corners)):
        for part in range(_convex_parts(corners[row], parts)):
            area[row] += abs(_signed_area(parts[part], 4))
    return area


@compiled
def shared_areas(corners: Floats, rows: Ints, others: Floats, other_rows: Ints) -> Floats:
    """For each pair of a row of `corners` and a row of `others`."""
    shared, own, other = np.zeros(len(rows)), np.empty((2, 4, 2)), np.empty((2, 4, 2))
    kept, following = np.empty((_MOST_CORNERS, 2)), np.empty((_MOST_CORNERS, 2))
    for pair in range(len(rows)):
        own_parts = _convex_parts(corners[rows[pair]], own)
        for b in range(_convex_parts(others[other_rows[pair]], other)):
            for a in range(own_parts):
                shared[pair] += _clipped_area(own[a], other[b], kept, following)
    return shared
