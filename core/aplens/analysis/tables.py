"""Tables over several evaluations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import present
from aplens._util.caching import cached
from aplens._util.words import VISIBLE
from aplens.analysis.operating import OperatingPoints
from aplens.data import Dataset
from aplens.engine import evaluate
from aplens.protocols.presets import PRESETS
from aplens.protocols.protocol import Protocol


def class_table(data: Dataset, rules: Protocol, iou: float) -> pd.DataFrame:
    """Each class's objects and AP, and at `iou` its curve's detections and best F1, with its threshold."""
    result = evaluate(data, rules)
    detections, best_f1, threshold = _along_curves(data, rules.at(iou)).T
    columns = {"objects": result.objects, "detections": detections.astype(int), "AP": result.ap}
    return pd.DataFrame(columns | {"best F1": best_f1, "from confidence": threshold}, result.per_class.index)


@cached(keep=8)
def _along_curves(data: Dataset, rules: Protocol) -> np.ndarray:
    rows = np.tile([0, np.nan, np.nan], (len(data.classes), 1))
    result = evaluate(data, rules)
    for label, curve in enumerate(() if result.inapplicable else result.matches_at().curves):
        points, rows[label, 0] = OperatingPoints(curve), len(curve)
        if point := points.best_f1():
            rows[label, 1:] = point.f1, points.threshold(point)
    return rows


def map_by_score_cut(data: Dataset, protocols: Mapping[str, Protocol], cuts: Sequence[float]) -> pd.DataFrame:
    """mAP had the results been cut at each score. A protocol's own floor holds where it is higher."""

    def cut_at(rules: Protocol, cut: float) -> float:
        floor = cut if rules.score_floor is None else max(cut, rules.score_floor)
        return evaluate(data, replace(rules, score_floor=floor) if cut else rules).map

    rows = [{name: cut_at(rules, cut) for name, rules in protocols.items()} for cut in cuts]
    return pd.DataFrame(rows, index=pd.Index(cuts, name="Score cut"))


def map_by_iou(data: Dataset, protocols: Mapping[str, Protocol], thresholds: Sequence[float]) -> pd.DataFrame:
    columns = {name: evaluate(data, rules, thresholds).map_by_threshold for name, rules in protocols.items()}
    return pd.DataFrame(columns, index=pd.Index(sorted(thresholds), name="IoU threshold"))


def tie_note(data: Dataset, name: str, rules: Protocol) -> str | None:
    """Where a tool that sorts unstably can land, if that spans more than its last printed digit."""
    if name not in PRESETS or not PRESETS[name].sorts_unstably:
        return None
    worst, best = evaluate(data, rules).tie_range
    span = f"{words.percent(worst, 2)} to {words.percent(best, 2)}"
    return (
        f"{name} sorts equal scores unstably, so the tool itself may print {span}."
        if best - worst >= VISIBLE
        else None
    )


@cached(keep=1)
def first_class_with_curve(data: Dataset) -> int:
    """The position of the first class with objects and detections; failing that, with objects."""
    objects, detections = (
        present(rows.label, len(data.classes) or 1) for rows in (data.objects, data.detections)
    )
    return int(np.argmax(2 * objects + detections))
