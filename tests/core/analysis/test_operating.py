"""Operating points, against counting."""

import pytest

import aplens


def points_of(correct, objects, scores):
    return aplens.OperatingPoints(
        aplens.evaluate(aplens.from_ranking(correct, objects, scores)).curve("object")
    )


def test_the_best_f1_is_at_neither_the_best_precision_nor_the_best_recall():
    # F1 after each detection: 2/6, 2/7, 4/8, 6/9, 6/10, 6/11, 6/12, 8/13.
    best = points_of([1, 0, 1, 1, 0, 0, 0, 1], 5, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]).best_f1()
    assert best == (0.6, 3, 1, 2)
    assert (best.precision, best.recall, best.f1) == pytest.approx((3 / 4, 3 / 5, 6 / 9))
