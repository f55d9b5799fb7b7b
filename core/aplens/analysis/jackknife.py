"""An interval of mAP from what leaving out each image would do to it, worked out in one pass."""

import math

import numpy as np

from aplens._util.arrays import Floats, present
from aplens.analysis.bootstrap import LEAST_IMAGES
from aplens.engine import Evaluation


def is_of_a_part(result: Evaluation) -> bool:
    """Whether it is of a slice or of one size. Such an mAP has the jackknife's interval everywhere.

    A page shows dozens of them at once, and the bootstrap takes seconds for each.
    """
    return bool(result.data.origin.slices) or result.protocol.size != "all"


def jackknife_interval(result: Evaluation) -> tuple[float, float]:
    """95%, as a t interval. NaN with objects in fewer than six images."""
    if result.undefined:
        return math.nan, math.nan
    data = result.data
    images = int(present(data.objects.image[result.influence.counted], len(data.images)).sum())
    if images < LEAST_IMAGES:
        return math.nan, math.nan
    changes, freedom = _changes_without_each(result)[data.images.known], images - 1
    error = math.sqrt((len(changes) - 1) * changes.var())
    reach = error * (1.96 + 2.37 / freedom + 3.4 / freedom**2)  # Student's quantile, to 0.01
    # Where every image fails, or none does, the images vary too little. Then the rule of three holds.
    low, high = min(result.map - reach, 1 - 3 / images), max(result.map + reach, 3 / images)
    return max(low, 0.0), min(high, 1.0)


def _changes_without_each(result: Evaluation) -> Floats:
    """For each image, about how mAP would change without it."""
    data, (counted, _, credit, support, cost) = result.data, result.influence
    images, classes, in_mean = len(data.images), len(data.classes), int((~np.isnan(result.ap)).sum())
    label, total = data.objects.label[counted], np.maximum(result.objects, 1)
    mean_credit = np.bincount(label, credit[counted], classes) / total

    # A cell is the objects of one class in one image.
    cells, cell = np.unique(
        data.objects.image[counted].astype(np.int64) * classes + label, return_inverse=True
    )
    cell_image, cell_label = np.divmod(cells, classes)
    left = total[cell_label] - np.bincount(cell)
    above_mean = np.bincount(cell, (credit + support)[counted] - mean_credit[label])
    ap = result.ap[cell_label]
    # A class that loses its last object leaves the mean, or else stays in it with an AP of 0.
    emptied = (
        (result.map - ap) * in_mean / max(in_mean - 1, 1) if result.protocol.classes == "objects" else -ap
    )
    change = np.where(left > 0, -above_mean / np.maximum(left, 1), emptied)

    relief = np.bincount(data.detections.image, cost / total[data.detections.label], images)
    return np.asarray((np.bincount(cell_image, change, images) + relief) / in_mean)
