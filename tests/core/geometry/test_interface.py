"""Every geometry against counting pixels."""

import pickle

import numpy as np
import pytest

from aplens.data import Instances
from aplens.geometry import Boxes, Masks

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


@pytest.mark.parametrize("make", [random_boxes, random_masks])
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
