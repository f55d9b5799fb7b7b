"""Does a slice fall short of the rest by more than noise?

The test does not compare two mAPs. AP is biased upward on few objects, and it moves with the mix of classes
and with the number of objects that stand against the false positives. So it works on the one ranking of all
the data: each object's credit is set against its class's mean, and each image's false positives against
those of images with such objects. Images are the independent units.
"""

import math

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, present
from aplens.analysis.bootstrap import LEAST_IMAGES
from aplens.engine import Evaluation

# The commonest classes get a rate of false positives of their own, as many as the images can tell apart.
_MOST_RATES, _IMAGES_FOR_A_RATE = 100, 10
_SHARE_FOR_COST = 0.2  # of the false alarms that are allowed


class Shortfall:
    """The test for slices of one evaluation, or of one class of it."""

    def __init__(self, result: Evaluation, label: int | None) -> None:
        data, (counted, credit, _, cost) = result.data, result.influence
        if label is not None:
            counted, cost = counted & (data.objects.label == label), cost * (data.detections.label == label)
        self.rows = np.flatnonzero(counted)
        self.image = data.objects.image[self.rows]
        self._label = np.unique(data.objects.label[self.rows], return_inverse=True)[1]
        self._known, self._objects = data.images.known, np.bincount(self._label)

        credit = credit[self.rows]
        self._residual = credit - self._class_means(credit)
        freedom = np.maximum(self._objects - 1, 1)
        self._spread = np.sqrt(np.bincount(self._label, self._residual**2) / freedom)[self._label]
        self._correlation = self._correlation_in_images()
        by_image = np.bincount(data.detections.image, cost, len(data.images))
        self._excess_cost = self._beyond_expected(by_image.astype(float))

    def chance(self, inside: Flags, of_images: bool) -> float | None:
        """Of a shortfall as large, were the slice like the rest. None if there is too little to tell.

        `inside` flags the slice's images, or its objects.
        """
        objects = inside[self.image if of_images else self.rows]
        weight = objects - self._class_means(objects)  # 0 for a class that is all inside, or all outside
        images = min(
            int(present(self.image[side], len(self._known)).sum()) for side in (weight > 0, weight < 0)
        )
        if images < LEAST_IMAGES:
            return None

        credit, scaled, own = (
            self._sums(weight * self._residual),
            weight * self._spread,
            1 - self._correlation,
        )
        variance = own * np.sum(scaled**2) + self._correlation * np.sum(self._sums(scaled) ** 2)
        leverage = self._sums(weight**2)
        if not of_images:
            return _chance_of_sum(credit, variance, leverage, images)

        # False positives are tested alone too, or the noise of the objects would drown them.
        image_weight = (inside - inside[self._known].mean()) * self._known
        cost = image_weight * self._excess_cost
        cost_variance = np.sum(image_weight**2) * np.mean(self._excess_cost[self._known] ** 2)
        of_both = _chance_of_sum(credit - cost, variance + cost_variance, leverage, images)
        of_cost = _chance_of_sum(-cost, cost_variance, image_weight**2, images)
        return min(of_both / (1 - _SHARE_FOR_COST), of_cost / _SHARE_FOR_COST)

    def _class_means(self, values: Floats | Flags) -> Floats:
        return np.asarray((np.bincount(self._label, values) / self._objects)[self._label])

    def _sums(self, values: Floats | None, rows: Ints | slice = slice(None)) -> Floats:
        return np.bincount(self.image[rows], values, len(self._known)).astype(float)

    def _correlation_in_images(self) -> float:
        """Of the credits of two objects in one image."""
        products, most = (
            np.sum(self._sums(values) ** 2) - np.sum(values**2) for values in (self._residual, self._spread)
        )
        return float(np.clip(products / most, 0, 1)) if most > 1e-12 else 0.0

    def _beyond_expected(self, cost: Floats) -> Floats:
        """What is left of each image's cost after a least-squares fit to its counts of objects."""
        rates = min(_MOST_RATES, int(self._known.sum()) // _IMAGES_FOR_A_RATE)
        commonest = np.argsort(-self._objects, kind="stable")[:rates]
        counts = [self._sums(None, np.flatnonzero(self._label == label)) for label in commonest]
        design = np.array([self._known, self._sums(None), *counts])
        fit = np.linalg.lstsq(design @ design.T, design @ cost, rcond=1e-10)[0]
        return np.asarray(cost - fit @ design)


def _chance_of_sum(terms: Floats, expected: float, leverage: Floats, images: int) -> float:
    """Of so low a sum of the images' terms, if each has a mean of 0.

    Its variance is the larger of the `expected` one and the one observed. The first is too small where a few
    images are far worse than all others, and the second where most objects are missed anyway.
    """
    if (total := terms.sum()) > -1e-9:
        return 1.0
    observed = np.sum((terms - total * leverage / leverage.sum()) ** 2) * images / (images - 1)
    z = min(-total / math.sqrt(expected), _as_normal(-total / math.sqrt(observed + 1e-18), images - 1))
    return 0.5 * math.erfc(z / math.sqrt(2))


def _as_normal(t: float, freedom: int) -> float:
    """The normal deviate with the tail of Student's t, by Wallace's approximation."""
    return (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t * t / freedom))
