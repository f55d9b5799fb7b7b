"""Operating points, against counting."""

import pytest

import aplens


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
