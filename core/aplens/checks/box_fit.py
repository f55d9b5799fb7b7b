"""How well boxes fit under another reading, against the stated reading and against chance."""

from typing import NamedTuple, Self

import numpy as np

from aplens._util.arrays import Floats
from aplens.checks.repairs import RereadBoxes
from aplens.checks.sign_test import SignTest
from aplens.data.sample import OverlapSample

# A detector's own slight bias in size or place is no mistake in the files.
CLEARLY_BETTER = 1.25


def fit_by_image(guess: RereadBoxes, sample: OverlapSample, size: Floats) -> Floats:
    if guess.in_truth:
        return sample.fit_by_image(object_box=guess.boxes(sample.objects, size))
    return sample.fit_by_image(guess.boxes(sample.detections, size))


def total_fit(guess: RereadBoxes, sample: OverlapSample, size: Floats) -> float:
    return float(fit_by_image(guess, sample, size).sum())


def perfect_fit(sample: OverlapSample) -> int:
    return min(len(sample.objects), len(sample.detections))


class Fits(NamedTuple):
    """Each image's fit under a guess, as stated, and under the guess with another image's detections."""

    repaired: Floats
    stated: Floats
    chance: Floats
    perfect: int

    @classmethod
    def of(cls, guess: RereadBoxes, sample: OverlapSample, size: Floats) -> Self:
        repaired = fit_by_image(guess, sample, size)
        has_other_image = len(sample.image) > 1
        chance = fit_by_image(guess, sample.elsewhere(), size) if has_other_image else 0 * repaired
        return cls(repaired, sample.fit_by_image(), chance, perfect_fit(sample))

    @property
    def is_clear(self) -> bool:
        """Whether the guess is worth a finding at all."""
        repaired, stated, chance = self.repaired.sum(), self.stated.sum(), self.chance.sum()
        beyond_noise = repaired - max(1.5, 0.5 * np.sqrt(self.perfect))
        if beyond_noise >= max(CLEARLY_BETTER * stated, 1.5 * chance):
            return bool(repaired >= 0.05 * self.perfect)
        # Under a fixed camera the right reading fits other images as well.
        return bool(beyond_noise >= 3 * stated and repaired >= 0.25 * self.perfect)

    def test(self, alternatives: int) -> SignTest:
        return SignTest.of(self.repaired, np.maximum(CLEARLY_BETTER * self.stated, self.chance), alternatives)
