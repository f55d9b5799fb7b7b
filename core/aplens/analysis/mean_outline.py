"""The shape whose area is an AP averaged over several IoU thresholds."""

from collections.abc import Sequence

import numpy as np

from aplens._util.arrays import Floats
from aplens.analysis.readings import outline
from aplens.metrics import Curve
from aplens.protocols.protocol import Protocol


def mean_outline(curves: Sequence[Curve], rules: Protocol) -> tuple[Floats, Floats]:
    """The x and y of the mean height of the curves' outlines, so its area is the mean of their APs."""
    outlines = [outline(curve, rules) for curve in curves if curve.objects]
    edges = np.unique(np.concatenate([[0.0, 1.0], *(x for x, _ in outlines)]))
    heights = np.zeros((len(edges) - 1, 2))
    for x, y in outlines:
        # No outline bends between two edges, so each such span lies under one of its segments, or under none.
        start = np.searchsorted(x, edges[:-1], "right") - 1
        spans = np.flatnonzero((start >= 0) & (start < len(x) - 1))
        start = start[spans]
        slope = (y[start + 1] - y[start]) / (x[start + 1] - x[start])
        for side in (0, 1):
            heights[spans, side] += y[start] + slope * (edges[spans + side] - x[start])
    return np.repeat(edges, 2)[1:-1], heights.ravel() / len(curves)
