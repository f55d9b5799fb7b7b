"""Every geometry against counting pixels, or against the slow version where it has none."""

import pickle

import numpy as np
import pytest

from aplens.data import Instances
from aplens.geometry import Boxes, Keypoints, Masks, Measure, OrientedBoxes
from tests import slow_reference

SIDE = 12


def random_boxes(rng, count):
    corners = np.sort(rng.integers(0, SIDE + 1, (count, 2, 2)), axis=1)
    pixels = np.zeros((count, SIDE, SIDE), bool)
    for plane, ((left, top), (right, bottom)) in zip(pixels, corners, strict=True):
        plane[top:bottom, left:right] = True
    return Boxes(np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]]).astype(float)), pixels


def random_masks(rng, count):
    pixels = random_boxes(rng, count)[1] & (rng.random((count, SIDE, SIDE)) < rng.choice([0.6, 1]))
    return Masks.from_arrays(pixels, "masks"), pixels


def random_keypoints(rng, count):
    """Boxes and points are placed apart from each other. One row in five has no labelled point."""
    points = rng.normal(rng.uniform(0, 30, (count, 1, 3)), 2, (count, 4, 3))
    points[:, :, 2] = (rng.random((count, 4)) < 0.7) & (rng.random((count, 1)) < 0.8)
    box = np.hstack([rng.uniform(0, 30, (count, 2)), rng.uniform(3, 15, (count, 2))])
    rows = [
        {"keypoints": own.ravel().tolist(), "bbox": xywh.tolist(), "area": xywh[2] * xywh[3]}
        for own, xywh in zip(points, box, strict=True)
    ]
    return Keypoints.of(points, box), rows


def random_oriented_boxes(rng, count):
    centre, size = rng.uniform(0, 14, (count, 2)), np.exp(rng.uniform(0.5, 3, (count, 2)))
    shapes = OrientedBoxes.from_centres(np.column_stack([centre, size, rng.uniform(-4, 4, count)]))
    return shapes, [{"poly": corners.ravel().tolist()} for corners in shapes.corners]


def random_rows(make, rng, count):
    geometry, pixels = make(rng, count)
    image, label, crowd = rng.integers(0, 2, (3, count))
    return Instances.of(geometry, {"tag": np.arange(count)}, image=image, label=label, crowd=crowd), pixels


@pytest.mark.parametrize("make", [random_boxes, random_masks])
@pytest.mark.parametrize("seed", range(12))
def test_overlaps_are_those_of_the_pixels(make, seed):
    rng, floor, any_class = np.random.default_rng(seed), [0, 0.25, 0.5][seed % 3], seed % 2
    (detections, own), (objects, other) = (
        random_rows(make, rng, 30),
        random_rows(make, rng, [20, 160][seed // 6]),
    )
    expected = []
    for d, o in np.ndindex(len(own), len(other)):
        together = detections.image[d] == objects.image[o] and (
            any_class or detections.label[d] == objects.label[o]
        )
        if together and (shared := (own[d] & other[o]).sum()):
            iou, cover = shared / (own[d] | other[o]).sum(), shared / own[d].sum() * objects.crowd[o]
            if max(iou, cover) >= floor:
                expected.append((d, o, iou, cover))
    assert expected
    assert list(zip(*detections.overlaps(objects, 2, floor, any_class), strict=True)) == expected
    assert detections.geometry.area.tolist() == own.sum(axis=(1, 2)).tolist()
    assert detections.geometry.empty.tolist() == (~own.any(axis=(1, 2))).tolist()


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        (random_keypoints, {"oks_area": "field"}),
        (random_keypoints, {"oks_area": "box"}),
        (random_oriented_boxes, {"rotated_iou": "polygon"}),
        (random_oriented_boxes, {"rotated_iou": "probiou"}),
    ],
)
@pytest.mark.parametrize(("any_class", "count"), [(False, 30), (True, 90)])
def test_no_pair_is_missed_at_any_floor(make, rule, any_class, count):
    rng, measure = np.random.default_rng(count), Measure(**rule)
    (detections, own), (objects, other) = random_rows(make, rng, 40), random_rows(make, rng, count)
    expected = np.zeros((len(own), len(other), 2))
    for d, o in np.ndindex(len(own), len(other)):
        if detections.image[d] == objects.image[o] and (any_class or detections.label[d] == objects.label[o]):
            iou, cover = (
                slow_reference.similarity(own[d], other[o], measure, flag) for flag in (False, True)
            )
            expected[d, o] = iou, cover * objects.crowd[o]
    for floor in (0, 1e-4, 0.02, 0.1, 0.3, 0.5, 0.7):
        pairs, found = detections.overlaps(objects, 2, floor, any_class, measure), np.zeros_like(expected)
        found[pairs.detection, pairs.object] = np.column_stack([pairs.iou, pairs.cover])
        wanted = expected.max(axis=2, keepdims=True) >= floor
        assert wanted.any()
        np.testing.assert_allclose(found, expected * wanted, rtol=0, atol=1e-9)
        assert (np.diff(pairs.detection * len(other) + pairs.object) > 0).all()


@pytest.mark.parametrize("make", [random_boxes, random_masks, random_keypoints, random_oriented_boxes])
def test_rows_keep_their_shapes_and_attributes_when_split_joined_and_pickled(make):
    rows = random_rows(make, np.random.default_rng(0), 9)[0]
    parts = [rows.take(np.array(chosen, int)) for chosen in ([8, 0, 1], [], [5, 5])]
    untagged = Instances.of(rows.geometry.take(np.array([2])))
    joined = pickle.loads(pickle.dumps(Instances.concatenate([*parts, untagged], type(rows.geometry))))
    assert joined.attributes["tag"].tolist() == [8, 0, 1, 5, 5, None]
    assert [joined.geometry.identity(k) for k in range(6)] == [
        rows.geometry.identity(k) for k in (8, 0, 1, 5, 5, 2)
    ]
    assert joined.area.tolist() == rows.area[[8, 0, 1, 5, 5, 2]].tolist()
