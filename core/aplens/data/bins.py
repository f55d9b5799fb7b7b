"""Ranges of numbers with round edges. A range's name states its edges, so it means the same on any data."""

import math
import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from aplens._util.arrays import Flags, Floats
from aplens._util.words import exact

_BINS = 5
_SLACK = 0.06  # how far from an equal share an edge may move, to be round
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?inf)"
_FORMS: dict[str, Callable[..., Flags]] = {
    "{}": lambda x, a: x == a,
    "under {}": lambda x, a: x < a,
    "up to {}": lambda x, a: x <= a,
    "over {}": lambda x, a: x > a,
    "{} or more": lambda x, a: x >= a,
    "{} to {}": lambda x, a, b: (x >= a) & (x <= b),
    "{} to under {}": lambda x, a, b: (x >= a) & (x < b),
}


def respelled(name: str) -> str:
    """A range's name as `range_names` would write it."""
    plain = " ".join(name.lower().replace("−", "-").split())
    return re.sub(_NUMBER, lambda found: exact(float(found[0])), plain)


def in_range(numbers: Floats, name: str) -> Flags | None:
    """Which numbers lie in the range of this name, or None if it names none."""
    name = respelled(name)
    for form, test in _FORMS.items():
        if found := re.fullmatch(form.replace("{}", _NUMBER), name):
            ends = list(map(float, found.groups()))
            return np.asarray(test(numbers, *ends)) if ends == sorted(ends) else None
    return None


def range_names(numbers: Floats) -> list[str]:
    """Ranges that hold about equally many of these finite numbers, and together hold any number."""
    ordered = np.sort(numbers)
    distinct, is_whole = np.unique(ordered), bool((ordered == np.round(ordered)).all())
    edges = set()
    for share in np.arange(1, _BINS) / _BINS:
        low, high = np.quantile(ordered, [share - _SLACK, share + _SLACK], method="lower")
        if low == high:  # one value fills the stretch, so its range ends after it
            high = distinct[min(np.searchsorted(distinct, low) + 1, len(distinct) - 1)]
        if low < high:
            edges.add(_roundest(float(low), float(high)))
    cuts = sorted(edges) or [float(distinct[-1])]
    if is_whole:
        inner = [_both(low, high - 1) for low, high in pairwise(cuts)]
        return [f"up to {exact(cuts[0] - 1)}", *inner, f"{exact(cuts[-1])} or more"]
    inner = [f"{exact(low)} to under {exact(high)}" for low, high in pairwise(cuts)]
    return [f"under {exact(cuts[0])}", *inner, f"{exact(cuts[-1])} or more"]


def _both(first: float, last: float) -> str:
    return " to ".join(dict.fromkeys(map(exact, (first, last))))


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 17, -300), -1):
        for step in (5, 1):
            edge = float(f"{math.floor(high / 10.0**power / step + 1e-9) * step}e{power}")
            if low < edge <= high:
                return edge
    return high
