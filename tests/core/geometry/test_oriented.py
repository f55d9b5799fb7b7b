"""Polygon IoU against shapely, and ProbIoU against its formula."""

import numpy as np
import pytest

from aplens.data import Instances
from aplens.geometry import Measure, OrientedBoxes
from tests import slow_reference

COUNT = 300


def measured(first, second, rule="polygon"):
    """Row against row."""
    own, other = (
        Instances.of(OrientedBoxes.from_corners(corners), image=np.arange(len(corners)))
        for corners in (first, second)
    )
    pairs, iou = own.overlaps(other, len(own), 0, measure=Measure(rotated_iou=rule)), np.zeros(len(own))
    iou[pairs.detection] = pairs.iou
    return iou


def by_shapely(first, second):
    pairs = zip(map(slow_reference.polygon, first), map(slow_reference.polygon, second), strict=True)
    return [a.intersection(b).area / a.union(b).area if a.area and b.area else 0 for a, b in pairs]


def rectangles(rng):
    numbers = rng.uniform([0, 0, 1, 1, -4], [12, 12, 30, 30, 4], (COUNT, 5))
    return OrientedBoxes.from_centres(numbers).corners


def any_four_points(rng):
    """About a quarter are convex, a third darts, and the rest bow ties."""
    return rng.uniform(0, 20, (COUNT, 4, 2))


def on_a_small_grid(rng):
    """Corners repeat and line up, sides overlap, and many shapes only touch or have no area."""
    return rng.integers(0, 4, (COUNT, 4, 2)).astype(float)


KINDS = [rectangles, any_four_points, on_a_small_grid]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_polygon_iou_and_area_are_shapelys(kind, seed):
    rng = np.random.default_rng(seed)
    first, second = kind(rng), kind(rng)
    np.testing.assert_allclose(measured(first, second), by_shapely(first, second), rtol=0, atol=1e-12)
    areas = [slow_reference.polygon(corners).area for corners in first]
    np.testing.assert_allclose(OrientedBoxes.from_corners(first).area, areas, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 2, 3, 0], [3, 2, 1, 0]])
def test_a_shape_matches_itself_from_any_corner_and_either_way_round(kind, order):
    corners = kind(np.random.default_rng(0))
    has_area = [slow_reference.polygon(own).area > 0 for own in corners]
    iou = measured(corners, corners[:, order])
    np.testing.assert_allclose(iou, has_area, rtol=0, atol=1e-12)
    assert iou.max() <= 1


@pytest.mark.parametrize("rule", ["polygon", "probiou"])
def test_an_exact_copy_passes_a_threshold_of_one(rule):
    corners = rectangles(np.random.default_rng(0))
    assert (measured(corners, corners, rule) == 1).all()


def test_rectangles_that_share_a_side_share_no_area():
    corners = rectangles(np.random.default_rng(0))
    beside = corners + (corners[:, 1] - corners[:, 0])[:, None]
    np.testing.assert_allclose(measured(corners, beside), 0, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("kind", "rule"), [*((kind, "polygon") for kind in KINDS), (rectangles, "probiou")])
def test_map_coordinates_in_the_millions_change_nothing(kind, rule):
    rng = np.random.default_rng(0)
    first, second = (np.round(kind(rng) * 1024) / 1024 for _ in range(2))  # so that the shift is exact
    far = measured(first + 2**23, second + 2**23, rule)
    np.testing.assert_allclose(far, measured(first, second, rule), rtol=0, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_probiou_is_that_of_the_gaussians(seed):
    def gaussian(x, y, w, h, angle):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return np.array([x, y]), turn @ np.diag([w * w / 12, h * h / 12]) @ turn.T

    first, second = np.random.default_rng(seed).uniform([0, 0, 1, 1, -4], [25, 25, 30, 30, 4], (2, COUNT, 5))
    expected = [
        slow_reference.probiou(gaussian(*a), gaussian(*b)) for a, b in zip(first, second, strict=True)
    ]
    corners = (OrientedBoxes.from_centres(numbers).corners for numbers in (first, second))
    np.testing.assert_allclose(measured(*corners, "probiou"), expected, rtol=0, atol=1e-9)


def test_probiou_takes_the_smallest_rectangle_around_other_shapes():
    rectangle, trapezium = [0, 0, 20, 0, 20, 4, 0, 4], [0, 0, 20, 0, 17, 4, 2, 4]
    assert measured([rectangle], [trapezium], "probiou") == pytest.approx([1], abs=1e-7)


@pytest.mark.parametrize("rule", ["polygon", "probiou"])
def test_a_point_or_a_line_matches_nothing(rule):
    flat = [[1, 1] * 4, [0, 0, 3, 3, 3, 3, 0, 0], [0, 1, 1, 1, 2, 1, 3, 1], [0, 0, 1, 3, 2, 6, 3, 9]]
    assert not measured(flat, [[0, 0, 4, 0, 4, 4, 0, 4]] * 4, rule).any()
    assert not measured(flat, flat, rule).any()
