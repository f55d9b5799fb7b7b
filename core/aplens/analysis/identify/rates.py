"""Precision, recall and F1 as tools print them: at a confidence threshold, or where F1 is best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aplens import metrics
from aplens._util.arrays import Floats, mean_of_defined, ratio
from aplens.analysis.operating import OperatingPoints, Point
from aplens.metrics import Curve

RATES = ("precision", "recall", "F1")
# Those at which they are commonly read, the most usual first.
CONFIDENCES = (0.25, 0.5, 0.3, 0.4, 0.2, 0.1, 0.05, 0.0, 0.6, 0.7, 0.75, 0.8, 0.9)

# Ultralytics reads each curve at these confidences, and smooths the mean F1 over this many of them.
_GRID = np.linspace(0, 1, 1000)
_SMOOTHED_OVER = 101


class Values(NamedTuple):
    """Of one figure."""

    overall: float
    by_class: Floats


def at_confidence(curves: Sequence[Curve], confidence: float) -> dict[bool, dict[str, Values]]:
    """By whether the counts of all classes are pooled. If not, the classes with objects are averaged."""
    counts = np.array([OperatingPoints(curve).at(confidence)[1:] for curve in curves], float).reshape(-1, 3)
    tp, fp, fn = counts.T
    means = _averaged(np.nan_to_num(metrics.precision(tp, fp)), metrics.recall(tp, tp + fn))
    total = Point(confidence, *(int(column.sum()) for column in counts.T))
    pooled = zip(RATES, (total.precision, total.recall, total.f1), strict=True)
    return {False: means, True: {name: Values(value, means[name].by_class) for name, value in pooled}}


def at_best_mean_f1(curves: Sequence[Curve]) -> dict[str, Values]:
    """Ultralytics' P and R: all classes are read at one confidence, between the points of their curves."""
    precision, recall = np.zeros((2, len(curves), len(_GRID)))
    for label, curve in enumerate(curves):
        if not curve.objects:
            recall[label] = np.nan
        elif len(curve):
            rising = -curve.scores
            precision[label] = np.interp(-_GRID, rising, curve.precision, left=1)
            recall[label] = np.interp(-_GRID, rising, curve.recall, left=0)
    padded = np.pad(mean_of_defined(_f1(precision, recall), axis=0), _SMOOTHED_OVER // 2, "edge")
    best = np.argmax(np.convolve(padded, np.full(_SMOOTHED_OVER, 1 / _SMOOTHED_OVER), "valid"))
    return _averaged(precision[:, best], recall[:, best])


def _f1(precision: Floats, recall: Floats) -> Floats:
    return np.where(precision + recall == 0, 0, ratio(2 * precision * recall, precision + recall))


def _averaged(precision: Floats, recall: Floats) -> dict[str, Values]:
    """Over the classes with objects, which are those that have a recall."""
    columns = np.where(np.isnan(recall), np.nan, [precision, recall, _f1(precision, recall)])
    return {
        name: Values(float(mean_of_defined(own, axis=0)), own)
        for name, own in zip(RATES, columns, strict=True)
    }
