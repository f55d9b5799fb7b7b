"""Small datasets on which one class scores as it does in the whole, so that it can be scored many times."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Flags
from aplens.data import Dataset
from aplens.data.transforms import arranged
from aplens.engine import Evaluation, Verdict, evaluate


def alone(result: Evaluation, label: int) -> Evaluation:
    """With only this class on both sides."""
    data = arranged(_taking_part(result, result.data.detections.label == label), classes=np.array([label]))
    return _uncapped(data, result)


def with_rivals(result: Evaluation, label: int) -> Evaluation:
    """With every object, and the other detections that could be an error about one of this class's objects.

    Each of those keeps the rest of its class in its image, which decide its verdict.
    """
    detections, pairs = result.data.detections, result.matches_at().overlaps_across_classes
    group = detections.image.astype(np.int64) * len(result.data.classes) + detections.label
    on_own = pairs.detection[result.data.objects.label[pairs.object] == label]
    return _uncapped(
        _taking_part(result, (detections.label == label) | np.isin(group, group[on_own])), result
    )


def _taking_part(result: Evaluation, wanted: Flags) -> Dataset:
    kept = wanted & ~result.matches_at().having(Verdict.LEFT_OUT)
    return replace(result.data, detections=result.data.detections.take(kept))


def _uncapped(data: Dataset, result: Evaluation) -> Evaluation:
    """The cap has done its work on the whole, where the other classes used their share of it."""
    return evaluate(data, replace(result.protocol, cap=None))
