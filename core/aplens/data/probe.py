"""Quick evidence on how well two sides fit, with classes ignored. It settles readings and finds mistakes."""

from copy import copy
from dataclasses import replace

import numpy as np

from aplens._util.arrays import Floats, Ints, best_rows, pick, present
from aplens.data.dataset import Detections, Objects
from aplens.engine.overlap import Overlaps, PairFinder
from aplens.engine.select import group_starts


class Probe:
    """A seeded sample of the images that both sides have, with their best-scoring detections."""

    def __init__(self, objects: Objects, detections: Detections, images: int, most_objects: int) -> None:
        per_image = np.bincount(objects.image[~objects.crowd], minlength=images)
        shared = np.flatnonzero((per_image > 0) & present(detections.image, images))
        shared = np.random.default_rng(0).permutation(shared)
        self.image = shared[: max(2, np.searchsorted(np.cumsum(per_image[shared]), most_objects) + 1)]
        chosen = np.zeros(images, bool)
        chosen[self.image] = True

        rows = np.flatnonzero(chosen[detections.image])
        rows = rows[np.lexsort((-detections.score[rows], detections.image[rows]))]
        home = detections.image[rows]
        place = np.arange(len(rows)) - group_starts(home, images)[home]
        # A long tail of weak guesses covers anything by chance.
        self.detections = detections.take(rows[place < 3 * per_image[home] + 3])
        kept = np.flatnonzero(chosen[objects.image] & ~objects.crowd)
        self.objects = objects.take(np.sort(np.random.default_rng(0).permutation(kept)[: 2 * most_objects]))
        self._images = images
        self._finder = PairFinder(self.objects, self.objects.box, images, any_class=True)

    def pairs(
        self, box: Floats | None = None, object_box: Floats | None = None, floor: float = 0.5
    ) -> Overlaps:
        box = self.detections.box if box is None else box
        finder = (
            self._finder if object_box is None else PairFinder(self.objects, object_box, self._images, True)
        )
        return finder.pairs(self.detections, box, floor)

    def elsewhere(self, shift: int = 1) -> "Probe":
        """The same detections, each on another image of the sample: how well they fit by chance."""
        other = np.arange(self._images)
        other[self.image] = np.roll(self.image, shift)
        moved = copy(self)
        moved.detections = replace(self.detections, image=other[self.detections.image])
        return moved

    def fit(self, box: Floats | None = None, object_box: Floats | None = None) -> float:
        """Each object adds 0 at a best IoU of 0.5 or less, rising to 1 for an exact box."""
        return float(np.maximum(2 * self.best_iou(self.pairs(box, object_box)) - 1, 0).sum())

    def best_iou(self, pairs: Overlaps) -> Floats:
        best = np.zeros(len(self.objects))
        np.maximum.at(best, pairs.object, pairs.iou)
        return best

    def votes(self) -> tuple[Ints, Ints]:
        """For each object that is found: the class of its best-scoring detection, and its own class."""
        pairs = self.pairs()
        strength = self.detections.score[pairs.detection]
        finder = pick(pairs.detection, best_rows(pairs.object, strength, len(self.objects)), -1)
        return self.detections.label[finder[finder >= 0]], self.objects.label[finder >= 0]
