"""mAP against a stricter NMS."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens._util.threads import in_parallel
from aplens.data import Dataset
from aplens.data.transforms import NMS, dropped_by_each
from aplens.engine import evaluate
from aplens.protocols.protocol import Protocol

_SCOPES = {"within each class": False, "across classes": True}
_BATCHES = 8


def map_by_nms(
    data: Dataset, protocol: str | Protocol | None = None, ious: Sequence[float] = (0.3, 0.4, 0.5, 0.6, 0.7)
) -> pd.DataFrame:
    """mAP after a further NMS, within each class and across classes.

    Only an NMS that is stricter than the file's own can be known, since what that one dropped is not there.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name or a `Protocol`, at its own thresholds. None is the files' own.
        ious: the NMS thresholds to try.

    Returns:
        A row for each scope and threshold, with the detections that `NMS` has `dropped`, the `mAP` that is
        left, and its `gain`. Those two are NaN where nothing is dropped.

    Example:
        >>> table = aplens.map_by_nms(data, "coco").set_index(["scope", "NMS threshold"])
        >>> suppressed = aplens.NMS(0.5, across_classes=True)(data)
        >>> float(table.loc[("across classes", 0.5), "mAP"]) == aplens.evaluate(suppressed).map
        True
    """
    as_it_is = evaluate(data, next(iter(data.protocols)) if protocol is None else protocol)
    if as_it_is.inapplicable:
        raise InputError(as_it_is.inapplicable)
    if not len(ious):
        raise InputError("Give at least one NMS threshold.")
    scopes = {NMS(iou, across): scope for scope, across in _SCOPES.items() for iou in ious}
    dropped, maps = _after_each(data, as_it_is.protocol, tuple(scopes)).T
    columns = {"scope": list(scopes.values()), "NMS threshold": [nms.iou for nms in scopes]}
    return pd.DataFrame(columns).assign(dropped=dropped.astype(int), mAP=maps, gain=maps - as_it_is.map)


def best_nms(table: pd.DataFrame) -> "pd.Series[Any] | None":
    """Of `map_by_nms`: the mildest of the rows that gain most. None unless that is a tenth of a point."""
    if not (most := table["gain"].max()) >= 2 * words.VISIBLE:
        return None
    tied = table[table["gain"] > most - words.VISIBLE]
    return pd.Series(tied.sort_values(["dropped", "NMS threshold"], ascending=[True, False]).iloc[0])


@cached(keep=8)
def _after_each(data: Dataset, rules: Protocol, settings: tuple[NMS, ...]) -> Floats:
    def after(dropped: Flags) -> tuple[int, float]:
        if not dropped.any():
            return 0, np.nan
        return int(dropped.sum()), evaluate(
            replace(data, detections=data.detections.take(~dropped)), rules
        ).map

    # Often several settings drop the same detections.
    keys = [dropped.tobytes() for dropped in _dropped(data, settings)]
    distinct = dict(zip(keys, _dropped(data, settings), strict=True))
    results = dict(
        zip(distinct, in_parallel(after, list(distinct.values()), len(data.detections)), strict=True)
    )
    return np.array([results[key] for key in keys])


@cached(keep=1)
def _dropped(data: Dataset, settings: tuple[NMS, ...]) -> Flags:
    """(settings, detections). NMS stays within an image, so images go in batches, which hold fewer pairs."""
    dropped = np.zeros((len(settings), len(data.detections)), bool)

    def suppress(batch: int) -> None:
        rows = np.flatnonzero(data.detections.image % _BATCHES == batch)
        part = replace(data, detections=data.detections.take(rows))
        dropped[:, rows] = list(dropped_by_each(part, settings))

    in_parallel(suppress, range(_BATCHES), len(data.detections))
    return dropped
