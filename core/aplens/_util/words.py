"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

DASH = "–"
# Half of the last digit of mAP that people print.
VISIBLE = 0.0005


def percent(value: float, digits: int = 1) -> str:
    """0.485 as "48.5", and an undefined number as a dash."""
    return DASH if math.isnan(value) else f"{100 * value:.{digits}f}"


def signed(value: float, digits: int = 1) -> str:
    """A difference in points, such as "+1.2"."""
    size = percent(abs(value), digits)
    if math.isnan(value) or float(size) == 0:
        return size
    return ("+" if value > 0 else "−") + size


def interval(low: float, high: float, digits: int = 1) -> str:
    """Of a difference in points, with enough digits to show on which side of 0 each end lies."""
    nearest = min((abs(end) for end in (low, high) if abs(end) > 1e-12), default=1)
    digits = next((own for own in range(digits, 4) if float(percent(nearest, own))), 4)
    return f"{signed(low, digits)} to {signed(high, digits)}"


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith(("s", "x")) else "s")


def count(number: int | float, noun: str) -> str:
    return f"{int(number):,} {noun if number == 1 else plural(noun)}"


def shortened(text: object, most: int) -> str:
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[len(whole) - (most - 1) // 2 :]}"


def some(items: Iterable[object], most: int = 4) -> str:
    """The first few items, and a word to say if there are more."""
    shown = [shortened(item, 80) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (" and others" if len(shown) > most else "")


def exact(value: float) -> str:
    """The shortest text that reads back as this very number, as a confidence threshold must be printed."""
    return repr(float(value) + 0.0).removesuffix(".0")


def score(value: float, cut: float = -math.inf, least: int = 3) -> str:
    """The `least` digits, or as many as it takes to stay on the same side of a threshold."""
    rounded = (f"{value:.{digits}g}" for digits in range(least, 18))
    return next(text for text in rounded if (float(text) >= cut) == (value >= cut))


def threshold(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def thresholds(values: Sequence[float]) -> str:
    """ "0.50" for one threshold, "0.50:0.95" for a run in steps of 0.05, and a list otherwise."""
    steps = {round(values[k + 1] - values[k], 9) for k in range(len(values) - 1)}
    if len(values) > 2 and steps == {0.05}:
        return f"{threshold(values[0])}:{threshold(values[-1])}"
    return ", ".join(map(threshold, values))
