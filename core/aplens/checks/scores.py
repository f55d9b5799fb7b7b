"""Scores that run the wrong way, as when a distance, a loss or the background's probability was saved."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, Ints, present
from aplens.checks.finding import Suspicion, map50
from aplens.checks.repairs import InvertScores
from aplens.checks.scored import as_scored, findable_objects
from aplens.checks.sign_test import IMAGES_TO_TEST, SignTest
from aplens.data import Dataset, Instances
from aplens.data.sample import places

_DETECTIONS = 20_000


def inverted_scores(data: Dataset) -> Iterator[Suspicion]:
    if not data.origin.scored:
        return
    (detections, other_image), images = _sampled(data), len(data.images)
    objects = as_scored(findable_objects(data))

    # Matching would give each object to its best-scoring detection. Overlap alone does not look at scores.
    def on_objects(rows: Instances) -> Flags:
        return present(rows.overlaps(objects, images, 0.5).detection, len(rows))

    on_object = on_objects(detections)
    hits, misses = int(on_object.sum()), int((~on_object).sum())
    if not hits or not misses:
        return
    rank = np.asarray(pd.Series(detections.score).rank(), np.float64)
    # Mann and Whitney's statistic, with its standard error where scores say nothing.
    outranks = (rank[on_object].mean() - (hits + 1) / 2) / misses
    error = np.sqrt((hits + misses + 1) / (12 * hits * misses))
    repair = InvertScores()
    if outranks > min(0.4, 0.5 - 3 * error) or not map50(repair(data)) > map50(data):
        return
    on, off = (np.median(detections.score[rows]) for rows in (on_object, ~on_object))
    message = (
        f"Lower scores seem to mean more confidence: the median is {on:.3g} for detections that lie on an "
        f"object of their class, and {off:.3g} for the others. AP ranks the highest score first."
    )
    # Among crowded objects, weak guesses can be the ones that hit by chance.
    by_chance = on_objects(detections.with_columns(image=other_image[detections.image]))
    lead, chance = (
        _lead_of_misses(detections.image, rank, flags, images) for flags in (on_object, by_chance)
    )
    test = SignTest.of(lead, np.maximum(chance, 0), 1)
    yield Suspicion("inverted_scores", "Scores are inverted", message, repair, test)


def _sampled(data: Dataset) -> tuple[Instances, Ints]:
    """All detections of some images with objects, in a random order; and another image for each."""
    images, rng = len(data.images), np.random.default_rng(0)
    count = np.bincount(data.detections.image, minlength=images)
    shared = rng.permutation(np.flatnonzero((count > 0) & present(data.objects.image, images)))
    shared = shared[: max(IMAGES_TO_TEST, int(np.searchsorted(np.cumsum(count[shared]), _DETECTIONS)))]
    rows = np.flatnonzero(present(shared, images)[data.detections.image])
    other_image = np.arange(images)
    other_image[shared] = np.roll(shared, 1)
    return as_scored(data.detections).take(rng.permutation(rows)), other_image


def _lead_of_misses(image: Ints, rank: Floats, on_object: Flags, images: int) -> Floats:
    """How far each image's misses outrank its hits. Equally many of each count, so luck favours neither."""
    hits, misses = (np.bincount(image[rows], minlength=images) for rows in (on_object, ~on_object))
    paired = places(2 * image + on_object) < np.minimum(hits, misses)[image]
    lead = np.bincount(image[paired], np.where(on_object, -rank, rank)[paired], images)
    return np.asarray(lead / np.minimum(hits, misses).clip(1))
