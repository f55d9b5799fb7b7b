"""The one test behind every error that rests on overlaps: a sign test in which each image has one vote."""

import math
from typing import NamedTuple, Self

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats

FALSE_ALARM_RATE = 0.001
# A sample of a few crowded images has objects enough, but too few votes.
IMAGES_TO_TEST = 64


class SignTest(NamedTuple):
    """In sound files an image is no more likely to speak for a mistake than against it."""

    wins: int  # images that speak for the mistake
    losses: int  # images that speak against it
    alternatives: int  # how many mistakes this one was picked from

    @classmethod
    def of(cls, mistaken: Floats, sound: Floats, alternatives: int) -> Self:
        """From how well each account does on each image. An image on which they tie has no vote."""
        return cls(int((mistaken > sound).sum()), int((mistaken < sound).sum()), alternatives)

    @property
    def p_value(self) -> float:
        """One-sided and exact, with Bonferroni's correction for the alternatives."""
        return min(1.0, self.alternatives * binomial_tail(self.wins, self.wins + self.losses, 0.5))

    @property
    def passes(self) -> bool:
        return self.p_value <= FALSE_ALARM_RATE

    @property
    def is_lopsided(self) -> bool:
        """Whether more than two thirds of the votes are for the mistake, however few they are."""
        return self.wins > 2 * self.losses

    def __str__(self) -> str:
        doubt = "" if self.passes else ", which is too little to be sure"
        return f"The evidence is {words.count(self.wins, 'image')} for and {self.losses:,} against{doubt}."


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The probability of at least this many successes. `chance` is above 0 and below 1."""
    k = np.arange(trials + 1)
    log_ways = np.concatenate([[0.0], np.cumsum(np.log((trials - k[:-1]) / k[1:]))])
    log_terms = log_ways + k * math.log(chance) + (trials - k) * math.log1p(-chance)
    return float(np.exp(log_terms[successes:]).sum())
