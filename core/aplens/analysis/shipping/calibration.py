"""Whether a score can be read as the chance that a detection is right."""

from itertools import pairwise
from numbers import Integral

import numpy as np
import pandas as pd

from aplens._util.arrays import ratio
from aplens._util.errors import InputError
from aplens.metrics import Curve

_Z = 1.959964  # for 95%


def reliability(curve: Curve, bins: int = 10) -> pd.DataFrame:
    """The precision of the detections in each range of scores. A calibrated score equals it.

    Args:
        curve: one class's from `Evaluation.curve`, or that of all classes from `Thresholds.pooled`.
        bins: how many ranges of equal width: from 0 to 1, or over all scores if some lie outside that.

    Returns:
        A row for each range, `from` its lower end and up `to` its upper, which only the last includes. It has
        the `detections`, the `true positives`, their `mean score`, and the `precision` with the `low` and
        `high` end of Wilson's 95% interval.

    Example:
        >>> table = aplens.reliability(aplens.evaluate(data).curve("dog"), bins=2)
        >>> table["detections"].tolist()[1], table["precision"].tolist()[1]
        (25, 0.68)
    """
    if not (isinstance(bins, Integral) and 1 <= int(bins) <= 1000):
        raise InputError(f"bins must be a whole number from 1 to 1,000, not {bins!r:.40}.")
    scores = curve.scores
    low, high = np.floor(scores.min(initial=0)), np.ceil(scores.max(initial=1))
    edges = (low * bins + (high - low) * np.arange(bins + 1)) / bins
    # The curve is in falling order, so a range is a run of it.
    reaching = np.append(np.searchsorted(-scores, -edges[:-1], "right"), 0)
    count, tp = -np.diff(reaching), -np.diff(np.append(0, curve.tp)[reaching])
    total = [scores[end:start].sum() for start, end in pairwise(reaching)]
    precision = ratio(tp, count)
    centre = (tp + _Z**2 / 2) / (count + _Z**2)
    half = _Z * np.sqrt(tp * (1 - precision) + _Z**2 / 4) / (count + _Z**2)
    columns = {
        "from": edges[:-1],
        "to": edges[1:],
        "detections": count,
        "true positives": tp,
        "mean score": ratio(total, count),
        "precision": precision,
        "low": np.clip(centre - half, 0, precision),
        "high": np.clip(centre + half, precision, 1),
    }
    return pd.DataFrame(columns)
