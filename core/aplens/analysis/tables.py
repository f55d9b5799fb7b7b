"""Tables over several evaluations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Ints, present
from aplens._util.caching import cached
from aplens._util.words import VISIBLE
from aplens.analysis.operating import OperatingPoints
from aplens.data import Dataset
from aplens.engine import Evaluation, evaluate
from aplens.protocols.presets import CLASSICS, PRESETS
from aplens.protocols.protocol import Protocol

# By the geometry, or else by the files' own protocol: the presets that it is usually held against.
_RIVALS = {
    "keypoints": ("coco", "ultralytics"),
    "oriented": ("dota", "ultralytics", "coco"),
    "lvis": ("lvis", "lvis-fixed", "coco"),
    "open-images": ("open-images", "voc2012", "coco"),
}
_GAPS = {"keypoints": ("ultralytics", "coco"), "oriented": ("ultralytics", "dota")}


def usual_protocols(data: Dataset) -> list[str]:
    """The presets to show unasked: the three classics, or the files' own and then its usual rivals."""
    own = next(iter(data.protocols))
    rivals = _RIVALS.get(data.geometry.key) or _RIVALS.get(own)
    return list(dict.fromkeys([own, *rivals]) if rivals else CLASSICS)


def usual_gap(data: Dataset) -> tuple[str, str]:
    """The two presets whose difference is explained unasked, from the first to the second."""
    own = next(iter(data.protocols))
    return _GAPS.get(data.geometry.key) or (
        ("coco", own) if own in _RIVALS else ("ultralytics-8.4.36", "coco")
    )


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


def classes_to_list(data: Dataset, results: Iterable[Evaluation]) -> Ints:
    """Those with objects, and those that a protocol scores without any."""
    is_scored = np.isfinite([result.ap for result in results]).any(axis=0)
    return np.flatnonzero(is_scored | present(data.objects.label, len(data.classes)))


def map_by_score_cut(data: Dataset, protocols: Mapping[str, Protocol], cuts: Sequence[float]) -> pd.DataFrame:
    """mAP had the results been cut at each score. A protocol's own floor holds where it is higher."""

    def cut_at(rules: Protocol, cut: float) -> float:
        floor = cut if rules.score_floor is None else max(cut, rules.score_floor)
        return evaluate(data, replace(rules, score_floor=floor) if cut else rules).map

    rows = [{name: cut_at(rules, cut) for name, rules in protocols.items()} for cut in cuts]
    return pd.DataFrame(rows, index=pd.Index(cuts, name="Score cut"))


def map_by_iou(data: Dataset, protocols: Mapping[str, Protocol], thresholds: Sequence[float]) -> pd.DataFrame:
    results = {name: evaluate(data, rules, thresholds) for name, rules in protocols.items()}
    index = pd.Index(sorted(thresholds), name=f"{similarity_of(results.values())} threshold")
    return pd.DataFrame({name: result.map_by_threshold for name, result in results.items()}, index=index)


def similarity_of(results: Iterable[Evaluation]) -> str:
    """What the thresholds of several evaluations measure, as in "IoU or ProbIoU"."""
    return " or ".join(sorted({result.similarity for result in results})) or "IoU"


def mismatch_lines(results: Mapping[str, Evaluation]) -> list[str]:
    """What these protocols get wrong about the files, said once for those that share it."""
    sharing: dict[str, list[str]] = {}
    for name, result in results.items():
        if result.mismatch:
            sharing.setdefault(result.mismatch, []).append(name)
    return [f"{', '.join(names)}: {mismatch}" for mismatch, names in sharing.items()]


def geometry_note(data: Dataset, name: str) -> str | None:
    """For a preset whose tool cannot score this geometry."""
    if name not in PRESETS or data.geometry.key in PRESETS[name].geometries:
        return None
    shapes = words.plural(data.geometry.noun)
    return f"The tool behind {name} does not evaluate {shapes}. This is what its rules would give."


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
