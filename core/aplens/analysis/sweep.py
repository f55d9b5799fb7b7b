"""Kaggle's TP / (TP + FP + FN) over IoU thresholds. It is often called mAP, but has no ranking or curve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, Ints, mean_of_defined, ratio
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens.data import Classes, Dataset, Instances
from aplens.data.instances import require_one_size
from aplens.engine import evaluate
from aplens.geometry import Masks
from aplens.protocols.protocol import COCO_THRESHOLDS, Protocol

MATCHING = Protocol(
    crowd="drop",
    difficult="normal",
    unlabelled="drop",
    thresholds=COCO_THRESHOLDS,
    iou_test=">",
    matcher="free",
)

WHY_THEY_DIFFER = (
    "The sweep ignores classes and ranking, weighs every image equally, and charges in full for every "
    "extra detection, however low its score. AP ranks the detections of each class, so a weak extra one "
    "costs almost nothing. The notebook version does no matching, so two detections of one object both "
    "count as right."
)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Kaggle's counts for each image, at IoU 0.50 to 0.95. Get one from `sweep` or `sweep_masks`.

    Attributes:
        names: those of the images that have an object or a detection.
        image: their positions in the dataset.
        tp: (thresholds, images) true positives.
        fp: likewise, false positives.
        fn: likewise, missed objects.

    Example:
        >>> worst = aplens.sweep(data).per_image.iloc[0]
        >>> worst["image"], round(float(worst["score"]), 3)
        ('scene-60.png', 0.097)
    """

    names: tuple[str, ...]
    image: Ints
    tp: Ints
    fp: Ints
    fn: Ints

    @property
    def _scores(self) -> Floats:
        return np.nan_to_num(ratio(self.tp, self.tp + self.fp + self.fn))

    @property
    def score(self) -> float:
        """The mean over thresholds and then over images; NaN if every image is empty on both sides."""
        return float(mean_of_defined(self._scores.mean(axis=0), axis=0))

    @property
    def per_threshold(self) -> pd.DataFrame:
        """A row for each threshold: `tp`, `fp` and `fn` summed over the images, and their mean `score`."""
        counts = {"tp": self.tp.sum(axis=1), "fp": self.fp.sum(axis=1), "fn": self.fn.sum(axis=1)}
        index = pd.Index(COCO_THRESHOLDS, name="iou")
        return pd.DataFrame(counts | {"score": mean_of_defined(self._scores, axis=1)}, index=index)

    @property
    def per_image(self) -> pd.DataFrame:
        """The worst first, with the counts at IoU 0.5."""
        columns = {"score": self._scores.mean(axis=0), "tp": self.tp[0], "fp": self.fp[0], "fn": self.fn[0]}
        table = pd.DataFrame({"image": self.names} | columns, index=self.image)
        return table.sort_values("score", kind="stable")

    def __repr__(self) -> str:
        return f"<Sweep score {self.score:.4f}>"


@cached(keep=1)
def without_classes(data: Dataset) -> Dataset:
    counted = data.objects.take(data.classes.declared[data.objects.label])
    return replace(
        data,
        images=replace(data.images, checked=None, incomplete=None),
        classes=Classes.single(),
        objects=counted.with_columns(label=np.zeros(len(counted), np.int32)),
        detections=data.detections.with_columns(label=np.zeros(len(data.detections), np.int32)),
        origin=replace(data.origin, scored=True, protocol=""),
    )


def sweep(data: Dataset, one_to_one: bool = True) -> Sweep:
    """Kaggle's TP / (TP + FP + FN), averaged over IoU thresholds and then images. It ignores classes.

    Args:
        data: the ground truth and the detections, which need no scores.
        one_to_one: False gives the widely copied notebook version, which does no matching.

    Returns:
        The score, with the counts for each image and threshold.

    Example:
        >>> round(aplens.sweep(data).score, 3), round(aplens.sweep(data, one_to_one=False).score, 3)
        (0.261, 0.29)
    """
    if data.has_outside:
        raise InputError(
            "Kaggle's score has no way to ignore an object, so it takes only slices of the images."
        )
    return _sweep(without_classes(data), one_to_one)


@cached(keep=2)
def _sweep(data: Dataset, one_to_one: bool) -> Sweep:
    result = evaluate(data, MATCHING)
    loosest = result.matches_at()

    def per_image(rows: Instances, chosen: Ints | Flags) -> Ints:
        return np.bincount(rows.image[chosen], minlength=len(data.images))

    objects = per_image(data.objects, loosest.counted_objects)
    detections = per_image(data.detections, data.images.known[data.detections.image])
    pairs = None if one_to_one else loosest.overlaps
    counts = []
    for threshold, matched in zip(MATCHING.thresholds, result.true_positives, strict=True):
        if pairs is None:
            tp = not_fp = recalled = per_image(data.detections, matched)
        else:
            pairs = pairs.take((pairs.iou > threshold) & loosest.counted_objects[pairs.object])
            passing, overlap_count = np.unique(pairs.detection, return_counts=True)
            tp = per_image(data.detections, passing[overlap_count == 1])
            not_fp = per_image(data.detections, passing)
            recalled = per_image(data.objects, np.unique(pairs.object))
        counts.append((tp, detections - not_fp, objects - recalled))
    image = np.flatnonzero(objects + detections)
    return Sweep(
        tuple(data.images.names[k] for k in image), image, *np.array(counts).swapaxes(0, 1)[:, :, image]
    )


def beside_ap(data: Dataset) -> pd.DataFrame:
    """At each threshold: the sweep's counts and score, the notebook version's score, and COCO's AP."""
    table = sweep(data).per_threshold.set_axis(["TP", "FP", "FN", "Sweep"], axis=1)
    table["Notebook"] = sweep(data, one_to_one=False).per_threshold["score"]
    table["COCO AP"] = evaluate(data, "coco").map_by_threshold
    return table


def sweep_masks(pred_masks: Any, true_masks: Any, one_to_one: bool = True) -> Sweep:
    """`sweep` for the masks of one image.

    Args:
        pred_masks: (N, H, W) binary arrays. They are matched in the order given.
        true_masks: (M, H, W) binary arrays.
        one_to_one: False gives the widely copied notebook version, which does no matching.

    Returns:
        The score, with the counts at each threshold.

    Example:
        >>> twice, once = np.ones((2, 8, 8)), np.ones((1, 8, 8))
        >>> aplens.sweep_masks(twice, once).score, aplens.sweep_masks(twice, once, one_to_one=False).score
        (0.5, 1.0)
    """
    detections = Instances.of(Masks.from_arrays(pred_masks, "pred_masks"))
    objects = Instances.of(Masks.from_arrays(true_masks, "true_masks"))
    require_one_size([objects, detections], lambda _: "The image")
    return _sweep(
        Dataset.of_one_image(objects, detections.with_columns(score=np.zeros(len(detections)))), one_to_one
    )
