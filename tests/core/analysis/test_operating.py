"""Operating points, against counting."""

import numpy as np
import pytest

import aplens
from aplens import words


def eight_detections():
    data = aplens.from_ranking([1, 0, 1, 1, 0, 0, 0, 1], 5, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])
    return aplens.OperatingPoints(aplens.evaluate(data).curve("object"))


def test_the_best_f1_is_at_neither_the_best_precision_nor_the_best_recall():
    # F1 after each detection: 2/6, 2/7, 4/8, 6/9, 6/10, 6/11, 6/12, 8/13.
    best = eight_detections().best_f1()
    assert best == (0.6, 3, 1, 2)
    assert (best.precision, best.recall, best.f1) == pytest.approx((3 / 4, 3 / 5, 6 / 9))


@pytest.mark.parametrize(
    ("precision", "point"), [(1, (0.9, 1, 0, 4)), (0.75, (0.6, 3, 1, 2)), (0.5, (0.2, 4, 4, 1))]
)
def test_a_precision_that_is_met_exactly_is_met(precision, point):
    assert eight_detections().for_precision(precision) == point


def points_of(hits, scores):
    data = aplens.from_ranking(hits, len(hits), scores)
    return aplens.OperatingPoints(aplens.evaluate(data, "voc2012").curve("object"))


@pytest.mark.parametrize(
    ("kept", "dropped", "printed"),
    [
        (0.78069, 0.7, "0.78"),
        (0.78069, 0.7803, "0.7806"),
        (0.92, 0.3, "0.9"),
        (0.75, float(np.float32(0.7)), "0.75"),
        (-1.234, -1.3, "-1.24"),
        (12.5, 11.5, "12"),
        (-0.0, -1, "0"),
        (3.3e-9, 1e-9, "3e-09"),
        (0.1 + 0.2, 0.3, "0.30000000000000004"),
    ],
)
def test_a_threshold_has_no_more_digits_than_its_cut_needs(kept, dropped, printed):
    points = points_of([True, False], [kept, dropped])
    assert points.best_f1().score == kept
    assert words.exact(points.threshold(points.best_f1())) == printed


SCORES = {
    "probabilities": lambda rng: rng.random(80),
    "ties": lambda rng: rng.random(80).round(1),
    "logits": lambda rng: rng.normal(0, 8, 80),
    "float32": lambda rng: rng.random(80).round(2).astype(np.float32),
    "saturated float32": lambda rng: (1 - 1e-6 * rng.random(80)).astype(np.float32),
    "any magnitude": lambda rng: rng.normal(size=80) * 10.0 ** rng.integers(-300, 300, 80),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", SCORES)
def test_a_printed_threshold_makes_the_cut_that_it_describes(seed, kind):
    rng = np.random.default_rng(seed)
    scores = np.sort(SCORES[kind](rng))[::-1]
    hits = rng.random(80) < np.linspace(1, 0.2, 80)
    points = points_of(hits, scores)
    advised = [points.best_f1(), points.for_precision(0.5), points.for_precision(0.7)]
    for point in [*advised, *map(points.at, scores.tolist())]:
        typed = float(words.exact(points.threshold(point)))
        for kept in (scores.astype(float) >= typed, scores >= scores.dtype.type(typed)):
            assert (hits[kept].sum(), (~hits[kept]).sum()) == (point.tp, point.fp)


def test_a_threshold_that_keeps_all_stays_by_the_lowest_score():
    """Rounded down to 0.2, it would ship detections that a file cut at 0.25 never showed."""
    points = aplens.OperatingPoints(aplens.Curve(np.arange(2), np.array([0.9, 0.2513]), np.array([1, 2]), 2))
    assert points.threshold(points.best_f1()) == 0.25
