"""Fewer points for the same picture. No number is ever computed from them."""

import numpy as np

from aplens import Curve
from aplens.analysis.readings import outline
from aplens.data import Floats, Ints
from aplens.protocols import Protocol

_COLUMNS = 300


def visible_points(curve: Curve, columns: int = _COLUMNS) -> Ints:
    """All points of a short curve. Of a long one, each column's first, last, lowest and highest.

    Both ends of any drop that can be seen are kept too, so that it ends on a false positive that made it.
    """
    if len(curve) <= 4 * columns:
        return np.arange(len(curve))
    recall, precision = curve.corners
    first = np.unique(np.searchsorted(recall, np.linspace(0, recall[-1], columns)))
    drops = np.flatnonzero(np.diff(precision) < -1 / columns)
    kept: list[int] = [*drops.tolist(), *(drops + 1).tolist()]
    for begin, end in zip(first.tolist(), [*first[1:].tolist(), len(recall)], strict=True):
        column = precision[begin:end]
        kept += [begin, end - 1, begin + column.argmin(), begin + column.argmax()]
    return curve.corner_rows[np.unique(kept)]


def visible_outline(curve: Curve, rules: Protocol) -> tuple[Floats, Floats]:
    return thinned_outline(*outline(curve, rules))


def thinned_outline(x: Floats, y: Floats, columns: int = _COLUMNS) -> tuple[Floats, Floats]:
    """Where a column holds several steps, they become one of their mean height, so the area stays exact."""
    if len(x) <= 4 * columns:
        return x, y
    area = np.append(0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2))
    after = np.searchsorted(x, np.linspace(0, 1, columns + 1))
    rows = np.concatenate([[0], after - 1, after, [len(x) - 1]]).clip(0, len(x) - 1)
    edges, first = np.unique(x[rows], return_index=True)
    height = np.diff(area[rows[first]]) / np.diff(edges)
    return np.repeat(edges, 2)[1:-1], np.repeat(height, 2)
