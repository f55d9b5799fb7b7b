"""The class that each object is detected as, which tells what the results' classes mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.caching import cached
from aplens.checks.scored import ScoredSample, findable_objects
from aplens.checks.sign_test import IMAGES_TO_TEST
from aplens.data import Dataset
from aplens.data.sample import OverlapSample

_OBJECTS = 40_000


@dataclass(frozen=True, eq=False)
class Votes:
    """One vote for each object of the sample that has a detection on it."""

    predicted: Ints  # the class of the best-scoring detection
    actual: Ints
    image: Ints
    sample: OverlapSample
    images: int

    @classmethod
    def of(cls, sample: OverlapSample, images: int) -> "Votes":
        predicted, objects = sample.predicted_classes(), sample.objects
        voted = predicted >= 0
        return cls(predicted[voted], objects.label[voted], objects.image[voted], sample, images)

    @cached_property
    def by_chance(self) -> "Votes":
        """Those that another image's detections cast."""
        return Votes.of(self.sample.elsewhere(), self.images)

    def by_image(self, counted: Flags) -> Floats:
        return np.bincount(self.image[counted], minlength=self.images).astype(np.float64)


@cached(keep=1)
def votes_of(data: Dataset) -> Votes:
    sample = ScoredSample(findable_objects(data), data.detections, len(data.images), _OBJECTS, IMAGES_TO_TEST)
    return Votes.of(sample, len(data.images))
