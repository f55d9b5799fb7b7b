"""One run's figure on resamples of the images.

How often a resample draws an image depends on the ground truth and the seed, and never on the run. So each
run is resampled once, by itself, and any two are paired.
"""

import math
from hashlib import blake2b

import numpy as np

from aplens._util.arrays import Floats, Ints, present
from aplens._util.caching import cached
from aplens._util.progress import tracked
from aplens._util.threads import in_parallel
from aplens.analysis.figure import MAP, Figure
from aplens.data import Dataset
from aplens.engine import Evaluation, evaluate
from aplens.protocols.protocol import Protocol

SAMPLES = 1000
_BATCH = 20
# With fewer images, even one run winning on every one happens by chance more than 1 time in 20.
LEAST_IMAGES = 6
_POISSON_CDF = np.cumsum([1 / (math.e * math.factorial(k)) for k in range(16)])


class Draws:
    """The images with objects are drawn with replacement, as many as there are.

    Where the ground truth lists no images, each run can bring background images of its own. So the count of
    such an image follows from its id alone: Poisson with a mean of 1, as the others' counts are in the limit.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        self._seed = seed
        self._has_objects = present(data.objects.image, len(data.images))
        ids = (repr(data.images.ids[k]).encode() for k in np.flatnonzero(~self._has_objects))
        self._background = np.frombuffer(b"".join(blake2b(key, digest_size=8).digest() for key in ids), "<u8")

    def copies(self, sample: int) -> Ints:
        """For each image, how many times this resample draws it."""
        rng, count = np.random.default_rng([self._seed, sample]), int(self._has_objects.sum())
        copies = np.empty(len(self._has_objects), np.int64)
        copies[self._has_objects] = np.bincount(rng.integers(count, size=count), minlength=count)
        # Times a random odd number, and wrapped around, a hash is uniform again.
        uniform = self._background * (rng.integers(2**64, dtype=np.uint64) | np.uint64(1)) / 2.0**64
        copies[~self._has_objects] = np.searchsorted(_POISSON_CDF, uniform)
        return copies


def resampled(result: Evaluation, figure: Figure, samples: int, seed: int) -> Floats:
    """The figure on each resample; NaN on those where it is undefined."""
    if samples < 1 or figure.why_undefined(result):
        return np.full(max(samples, 0), np.nan)
    batches, begins = _batches(result.data, result.protocol, figure, samples, seed), range(0, samples, _BATCH)
    if len(batches) < len(begins):
        # An evaluation of its own, so that what it prepares for resampling is freed afterwards.
        own, draws = evaluate(result.data, result.protocol), Draws(result.data, seed)

        def score(sample: int) -> float:
            return figure.of(own, draws.copies(sample))

        for begin in tracked(begins, "Resampling images"):
            if begin not in batches:
                batch = range(begin, min(begin + _BATCH, samples))
                batches[begin] = np.array(in_parallel(score, batch, len(own.data.detections)))
    return np.concatenate([batches[begin] for begin in begins])


def is_resampled(result: Evaluation) -> bool:
    """Whether the usual interval of its mAP is at hand."""
    done = len(_batches(result.data, result.protocol, MAP, SAMPLES, 0))
    return bool(result.undefined) or done * _BATCH >= SAMPLES


@cached(keep=16)
def _batches(data: Dataset, rules: Protocol, figure: Figure, samples: int, seed: int) -> dict[int, Floats]:
    """Those done so far, by their first sample, so that an interrupted job goes on where it stopped."""
    return {}


def centred(values: Floats, value: float) -> Floats:
    """The resamples that are defined, moved so that their median is the number that they are of.

    A resample has fewer distinct objects, which raises the AP of a rare class. With many such classes,
    nearly all resamples lie above a run's figure, and a good run gains more by that than a poor one.
    """
    defined = values[~np.isnan(values)]
    return defined + (value - np.median(defined)) if len(defined) else defined


def interval_95(values: Floats, least: float) -> tuple[float, float]:
    """Around their median, as far both ways as their middle 95% reach either way; from `least` to 1 at most.

    To follow the resamples' skew would call equal models different more often.
    """
    if not len(values):
        return math.nan, math.nan
    median = np.median(values)
    reach = np.abs(np.percentile(values, [2.5, 97.5]) - median).max()
    low, high = np.clip([median - reach, median + reach], least, 1).round(12) + 0.0  # so that 0 is 0
    return float(low), float(high)


@cached(keep=1)
def has_enough_images(data: Dataset) -> bool:
    """Whether any difference on these images could be told from noise."""
    return int(present(data.objects.image[~data.objects.outside], len(data.images)).sum()) >= LEAST_IMAGES
