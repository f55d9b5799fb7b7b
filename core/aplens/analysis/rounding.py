"""Rounding that keeps a sum, so that printed parts add up to their printed whole."""

import math
from collections.abc import Sequence


def apportion(parts: Sequence[float], total: int) -> list[int]:
    """Whole numbers near `parts` that add up to `total`. Those with the largest remainders are rounded up."""
    floors = [math.floor(part) for part in parts]
    each, extra = divmod(total - sum(floors), max(len(parts), 1))
    rounded_up = sorted(range(len(parts)), key=lambda k: floors[k] - parts[k])[:extra]
    return [floor + each + (k in rounded_up) for k, floor in enumerate(floors)]
