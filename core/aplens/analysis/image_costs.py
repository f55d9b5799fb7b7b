"""The mAP that a run lacks, shared out among its errors, and so among its images."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aplens._util.arrays import Floats, Ints, ratio
from aplens._util.caching import cached
from aplens.data import Dataset, Key
from aplens.engine import Evaluation, Verdict, evaluate
from aplens.protocols.protocol import IoU, Protocol

COSTS = ("cost", "by false positives", "by misses")


@dataclass(frozen=True, eq=False)
class ImageCosts:
    """What each error, and so each image, costs. Get one from `image_costs`.

    Attributes:
        result: the evaluation whose lost AP is shared out.
        of_detections: for each detection, the share of its class's AP that it loses as a false positive.
        of_objects: for each object, the share of its class's AP that is lost by missing it.

    Example:
        >>> costs = aplens.image_costs(data, "coco", iou=0.5)
        >>> round(float(costs.table()["cost"].sum()) + costs.result.map, 9)
        1.0
    """

    result: Evaluation
    of_detections: Floats
    of_objects: Floats

    def table(
        self, class_name: Key | None = None, score: float = -np.inf, iou: float | None = None
    ) -> pd.DataFrame:
        """The images, worst first.

        Args:
            class_name: a class's name or id, for the cost in its AP and only the images that have it on
                either side. None gives the cost in mAP.
            score: a confidence threshold for the counts. AP has none, so the costs do not depend on it.
            iou: the threshold for the counts. None takes the protocol's first.

        Returns:
            By the image's name: its `cost` from 0 to 1, which is `by false positives` plus `by misses`; its
            `objects`, `hits`, `false positives` and `misses`; and its `position` in `data.images`.
        """
        data, matches = self.result.data, self.result.matches_at(iou)
        label = None if class_name is None else data.classes.find(class_name)
        detections, objects = (
            slice(None) if label is None else np.flatnonzero(rows.label == label)
            for rows in (data.detections, data.objects)
        )
        of_detection, of_object = data.detections.image[detections], data.objects.image[objects]
        classes = 1 if label is not None else max(int(np.isfinite(self.result.ap).sum()), 1)
        images = len(data.images)

        by_false = np.bincount(of_detection, self.of_detections[detections], images) / classes
        by_misses = np.bincount(of_object, self.of_objects[objects], images) / classes
        verdict = np.where(data.detections.score[detections] >= score, matches.verdict[detections], 0)
        hits, false = (
            np.bincount(of_detection[verdict == own], minlength=images)
            for own in (Verdict.TP.value, Verdict.FP.value)
        )
        counted = np.bincount(of_object[matches.counted_objects[objects]], minlength=images)
        columns = dict(zip(COSTS, (by_false + by_misses, by_false, by_misses), strict=True))
        counts = {"objects": counted, "hits": hits, "false positives": false, "misses": counted - hits}
        table = pd.DataFrame(columns | counts | {"position": np.arange(images)}, image_labels(data))
        if label is not None:
            table = table.iloc[np.union1d(of_detection, of_object)]
        return table.sort_values("cost", ascending=False, kind="stable")


def image_costs(data: Dataset, protocol: str | Protocol = "coco", iou: IoU | None = None) -> ImageCosts:
    """Find the images that cost most mAP.

    A class loses AP in two ways. Each missed object takes an equal share of its recall. What false positives
    take from its precision is shared by how much removing each would gain, so a confident one costs most, and
    one below the last hit costs nothing. The costs add up to what mAP lacks of 1.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own. Costs are the mean over them.

    Returns:
        The cost of each error, with a `table` of the images.

    Example:
        >>> aplens.image_costs(data).table("dog").index[0]
        'scene-42.png'
    """
    result = evaluate(data, protocol, iou)
    return ImageCosts(result, *_shares(data, result.protocol))


@cached(keep=2)
def _shares(data: Dataset, rules: Protocol) -> tuple[Floats, Floats]:
    result = evaluate(data, rules)
    influence, objects, detections = result.influence, data.objects.label, data.detections.label

    def by_class(label: Ints, values: Floats) -> Floats:
        return np.bincount(label, values, len(data.classes)).astype(float)

    missing = influence.counted - influence.found
    imprecision = by_class(objects, influence.found - influence.credit)
    harm = influence.cost
    if (is_spurious := np.isfinite(result.ap) & (result.objects == 0)).any():
        # A class without objects is in the mean for its false positives alone, which share its AP of 0.
        is_false = result.matches_at().having(Verdict.FP)
        harm, imprecision = np.where(is_spurious[detections], is_false, harm), imprecision + is_spurious
    # The parts are those of the exact area. Other integrations differ a little, which scales them all.
    unit = np.nan_to_num(ratio(1 - result.ap, by_class(objects, missing) + imprecision))
    per_harm = np.nan_to_num(ratio(unit * imprecision, by_class(detections, harm)))
    return harm * per_harm[detections], missing * unit[objects]


@cached(keep=1)
def image_labels(data: Dataset) -> pd.Index:
    """The images' names, made unique: one that repeats gets its id."""
    uses = Counter(data.images.names)
    pairs = zip(data.images.names, data.images.ids, strict=True)
    return pd.Index(
        [name if uses[name] == 1 else f"{name} ({key})" for name, key in pairs], dtype=object, name="image"
    )
