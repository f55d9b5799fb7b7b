"""The sign test keeps its stated rate, and a quick part of benchmarks/false_alarms.py."""

import math

import numpy as np
import pytest

from aplens.checks.sign_test import FALSE_ALARM_RATE, SignTest, binomial_tail
from benchmarks.false_alarms import PLANTED, outcome, sound_run
from tests.core.checks.planting import codes


@pytest.mark.parametrize("images", [0, 3, 10, 17, 200])
@pytest.mark.parametrize("alternatives", [1, 50])
def test_coin_flips_pass_no_more_often_than_stated(images, alternatives):
    passing = [wins for wins in range(images + 1) if SignTest(wins, images - wins, alternatives).passes]
    assert alternatives * sum(math.comb(images, wins) for wins in passing) / 2**images <= FALSE_ALARM_RATE


def test_the_tail_is_exact_and_does_not_overflow():
    assert binomial_tail(6, 7, 0.5) == pytest.approx(8 / 128)
    assert binomial_tail(25_001, 50_001, 0.5) == pytest.approx(0.5)


def test_an_image_has_one_vote_however_large_its_lead():
    assert SignTest.of(np.array([900.0, 1, 0]), np.array([0.0, 1, 2]), 1) == (1, 1, 1)


@pytest.mark.parametrize("seed", range(48))
def test_a_sound_run_has_no_error(seed):
    assert not codes(sound_run(seed)[1], "error")


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_mistake_is_found(kind):
    severity = outcome(kind, 100, seed=2)
    # Another split is hard to tell from a useless detector.
    assert severity == "error" or (severity == "warning" and kind.startswith("another split"))
