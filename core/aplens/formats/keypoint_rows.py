"""Keypoints as files write them, and the sigmas that go with them."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens.geometry.keypoints import Skeleton


class Sigmas(NamedTuple):
    """As they were written. They are checked only where they are used."""

    written: Any
    source: str  # for a message

    def values(self) -> tuple[float, ...]:
        written = self.written
        if isinstance(written, str):
            written = re.findall(r"[^\s,;\[\]()]+", written)
        try:
            numbers = np.array(written, np.float64, ndmin=1)
        except (TypeError, ValueError, OverflowError):
            numbers = np.zeros(0)
        if numbers.ndim > 1 or not len(numbers) or not all(0 < value < math.inf for value in numbers):
            raise InputError(
                f"{self.source} must be numbers above 0, one for each keypoint or one for all, as in "
                f"0.05,0.1. It is {self.written!r:.60}."
            )
        return tuple(numbers.tolist())


class Poses(NamedTuple):
    points: Floats  # (n, k, 3), or (n, k, 2) where no visibility is written
    sigmas: tuple[Sigmas, ...] = ()  # of each class that states them
    skeleton: Skeleton = ()


def with_visibility(points: Floats, are_objects: bool) -> Floats:
    """Where none is written, a point is labelled unless it is negative, as Ultralytics has it."""
    if points.shape[2] == 3:
        return points
    full = np.dstack([points, np.ones(points.shape[:2])])
    if are_objects:
        full[(points < 0).any(axis=2)] = 0
    return full
