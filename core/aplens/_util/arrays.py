"""Array types, and the few array operations that several stages need."""

import struct
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from aplens._util.compiled import compiled

Array = TypeVar("Array", bound=NDArray[Any])
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def packed(kind: str, values: Iterable[float], count: int) -> NDArray[Any]:
    """Python numbers as a read-only array, at half the cost of `np.fromiter`. `kind` is a struct code."""
    return np.frombuffer(struct.Struct(f"{count}{kind}").pack(*values), kind)


def read_only(values: Array) -> Array:
    if not values.flags.writeable:
        return values
    view = values.view()
    view.flags.writeable = False
    return view


def present(values: Ints, count: int) -> Flags:
    """For each number below `count`, whether it occurs."""
    return np.bincount(values, minlength=count) > 0


def inverse(positions: Ints, count: int) -> Ints:
    """For each number below `count`, where it stands in `positions`, or -1. A position of -1 is none."""
    found = np.full(count, -1, np.int32)
    found[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
    return found


def offsets(counts: Ints | Flags) -> Ints:
    """Where each group starts, and where the last one ends: [2, 3] gives [0, 2, 5]."""
    start = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=start[1:])
    return start


def group_starts(group: Ints, groups: int) -> Ints:
    """The `offsets` that the rows would have, were they sorted by group."""
    return offsets(np.bincount(group, minlength=groups))


def ranges(first: Ints, lengths: Ints) -> Ints:
    """`arange(first[k], first[k] + lengths[k])` for every k, end to end."""
    start = offsets(lengths)
    joined: Ints = np.repeat(first - start[:-1], lengths) + np.arange(start[-1])
    return joined


def ends_of_runs(values: NDArray[Any]) -> Flags:
    """The first and the last of each run of equal values."""
    changes = np.ones(len(values) + 1, bool)
    changes[1:-1] = values[1:] != values[:-1]
    return changes[1:] | changes[:-1]


def best_rows(group: Ints, value: Floats, groups: int) -> Ints:
    """For each group, the first row that holds its highest value, or -1 if it has no row."""
    return _best_rows(read_only(np.asarray(group, np.int64)), read_only(value), groups)


@compiled
def _best_rows(group: Ints, value: Floats, groups: int) -> Ints:
    best = np.full(groups, -1)
    for row in range(len(group)):
        if best[group[row]] < 0 or value[row] > value[best[group[row]]]:
            best[group[row]] = row
    return best


def pick(values: NDArray[Any], rows: Ints, missing: float) -> NDArray[Any]:
    """`values[rows]`, with `missing` wherever a row is -1."""
    picked = np.full(len(rows), missing, values.dtype)
    picked[rows >= 0] = values[rows[rows >= 0]]
    return picked


def ratio(above: Any, below: Any) -> Floats:
    """`above / below`, and NaN where that divides by zero."""
    out = np.full(np.broadcast(above, below).shape, np.nan)
    np.divide(above, below, out=out, where=np.asarray(below) != 0)
    return out


def mean_of_defined(values: Floats, axis: int) -> Floats:
    """The mean that leaves NaN out, and is NaN itself where nothing is left."""
    return ratio(np.nansum(values, axis), np.sum(~np.isnan(values), axis))


def as_array(values: Any) -> NDArray[Any]:
    """A NumPy array from an array, a list, or a tensor that may still track gradients."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:  # NumPy has no bfloat16
            values = values.float()
        return np.asarray(values.numpy())
    return np.asarray(values)
