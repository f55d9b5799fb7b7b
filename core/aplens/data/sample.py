"""Quick evidence on how well two sides fit, with classes ignored. It settles readings and finds mistakes."""

from copy import copy

import numpy as np

from aplens._util.arrays import Floats, Ints, best_rows, group_starts, pick, present
from aplens.data.instances import Instances
from aplens.geometry import Overlaps
from aplens.geometry.base import Groups
from aplens.geometry.box_index import BoxIndex, measure_boxes


class OverlapSample:
    """A seeded sample of the images that both sides have, with their best-scoring detections, as boxes."""

    def __init__(
        self, objects: Instances, detections: Instances, images: int, most_objects: int, least_images: int = 2
    ) -> None:
        per_image = np.bincount(objects.image[~objects.crowd], minlength=images)
        shared = np.flatnonzero((per_image > 0) & present(detections.image, images))
        shared = np.random.default_rng(0).permutation(shared)
        enough = int(np.searchsorted(np.cumsum(per_image[shared]), most_objects)) + 1
        self.image = shared[: max(least_images, enough)]
        chosen = np.zeros(images, bool)
        chosen[self.image] = True

        rows = np.flatnonzero(chosen[detections.image])
        rows = rows[np.lexsort((-detections.score[rows], detections.image[rows]))]
        image = detections.image[rows]
        place = np.arange(len(rows)) - group_starts(image, images)[image]
        # A long tail of weak guesses covers anything by chance.
        self.detection_rows = rows[place < 3 * per_image[image] + 3]
        self.detections = detections.as_bounds().take(self.detection_rows)
        kept = np.flatnonzero(chosen[objects.image] & ~objects.crowd)
        self.object_rows = np.sort(np.random.default_rng(0).permutation(kept)[: 2 * most_objects])
        self.objects = objects.as_bounds().take(self.object_rows)
        self._images = images
        self._index = self._indexed(self.objects.geometry.box)

    def _indexed(self, box: Floats) -> BoxIndex:
        return BoxIndex(box, self.objects.groups(any_class=True), self._images, self.objects.difficult)

    def pairs(
        self, box: Floats | None = None, object_box: Floats | None = None, floor: float = 0.5
    ) -> Overlaps:
        """`box` and `object_box` stand in for either side's own boxes."""
        index = self._index if object_box is None else self._indexed(object_box)
        box = self.detections.geometry.box if box is None else box
        object_box = self.objects.geometry.box if object_box is None else object_box
        pairs = index.pairs(box, self.detections.groups(any_class=True), floor)
        return measure_boxes(box, object_box, pairs, self.objects.difficult, inclusive=False)

    def elsewhere(self, shift: int = 1) -> "OverlapSample":
        """The same detections, each on another image of the sample: how well they fit by chance."""
        other = np.arange(self._images)
        other[self.image] = np.roll(self.image, shift)
        moved = copy(self)
        moved.detections = self.detections.with_columns(image=other[self.detections.image])
        return moved

    def thinned(self, most: int) -> "OverlapSample":
        """The same sample with only its best-scoring detections, for trying many readings quickly."""
        thin = copy(self)
        best = np.argsort(-self.detections.score, kind="stable")[:most]
        thin.detections, thin.detection_rows = self.detections.take(best), self.detection_rows[best]
        return thin

    def fit(self, box: Floats | None = None, object_box: Floats | None = None) -> float:
        """Each object adds 0 at a best IoU of 0.5 or less, rising to 1 for an exact box."""
        return float(_credit(self.best_iou(self.pairs(box, object_box))).sum())

    def fit_by_image(self, box: Floats | None = None, object_box: Floats | None = None) -> Floats:
        """Each image's part of `fit`, which is 0 outside the sample."""
        return self.fit_of_pairs(self.pairs(box, object_box))

    def fit_of_pairs(self, pairs: Overlaps) -> Floats:
        """`fit_by_image`, from the sample's pairs as measured in any way."""
        return self.by_image(_credit(self.best_iou(pairs)))

    def fits(self, boxes: Floats) -> Floats:
        """The `fit` of each of (n, detections, 4) sets of boxes, in one search."""
        box, objects = boxes.reshape(-1, 4), len(self.objects)
        groups = Groups(np.tile(self.detections.image, len(boxes)), np.zeros(len(box), np.int32))
        pairs = self._index.pairs(box, groups, 0.5)
        iou = measure_boxes(box, self.objects.geometry.box, pairs, self.objects.difficult, False).iou
        slot = pairs.detection // max(len(self.detections), 1) * objects + pairs.object
        best = pick(iou, best_rows(slot, iou, len(boxes) * objects), 0.0)
        return np.asarray(_credit(best).reshape(len(boxes), objects).sum(axis=1))

    def by_image(self, of_object: Floats) -> Floats:
        """The sum over each image's objects."""
        return np.bincount(self.objects.image, of_object, self._images).astype(np.float64)

    def best_iou(self, pairs: Overlaps) -> Floats:
        return pick(pairs.iou, best_rows(pairs.object, pairs.iou, len(self.objects)), 0.0)

    def predicted_classes(self) -> Ints:
        """For each object, the class of the best-scoring detection on it, or -1."""
        pairs = self.pairs()
        best = best_rows(pairs.object, self.detections.score[pairs.detection], len(self.objects))
        return pick(self.detections.label[pairs.detection], best, -1)

    def votes(self) -> tuple[Ints, Ints]:
        """For each object that is found: the class of its best-scoring detection, and its own class."""
        predicted = self.predicted_classes()
        return predicted[predicted >= 0], self.objects.label[predicted >= 0]


def places(group: Ints) -> Ints:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(group, kind="stable")
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - group_starts(group, 0)[group[order]]
    return place


def _credit(iou: Floats) -> Floats:
    return np.maximum(2 * iou - 1, 0)
