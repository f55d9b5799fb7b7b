"""Keypoints, oriented boxes, LVIS and Open Images, in cases small enough to work out on paper."""

import math
from dataclasses import replace

import pytest

import aplens
from aplens import PROTOCOLS, Cap, Reason
from tests.simulate import load, one_image

BOX, ELSEWHERE = [0, 0, 10, 10], [150, 120, 10, 10]
CAT = {"category_id": 2}


def reasons(data, protocol):
    return list(map(Reason, aplens.evaluate(data, protocol).matches_at(0.5).reason))


def test_boxes_crossed_at_a_right_angle_do_not_match_although_their_upright_boxes_are_one():
    upright = [0, 0, 50, 50]
    rising, falling = [10, 0, 50, 40, 40, 50, 0, 10], [40, 0, 50, 10, 10, 50, 0, 40]
    pair = one_image([(upright, {"poly": rising})], [(upright, {"poly": falling})])
    data = load(*pair)
    assert aplens.evaluate(load(*pair, oriented=False), "coco").map == 1
    assert [aplens.evaluate(data, name).map for name in ("coco", "dota", "ultralytics")] == [0, 0, 0]
    # Each is four squares long, and they share one. The Gaussians' coefficient is 2 × 4 × 1 / (4² + 1²).
    for name, similarity in (("dota", 1 / 7), ("ultralytics", 1 - math.sqrt(1 - 8 / 17))):
        assert aplens.evaluate(data, name, similarity - 1e-6).map > 0.99
        assert aplens.evaluate(data, name, similarity + 1e-6).map == 0


def test_points_match_although_the_boxes_do_not_meet():
    labelled, found = {"keypoints": [5, 5, 2, 0, 0, 0], "area": 100}, {"keypoints": [8, 9, 1, 90, 90, 1]}
    data = load(*one_image([(BOX, labelled)], [(ELSEWHERE, found)]), keypoints=True, sigmas=[0.25, 0.25])
    for name, area in (("coco", 100), ("ultralytics", 53)):
        oks = math.exp(-(5**2) / (8 * 0.25**2 * area))
        assert aplens.evaluate(data, name, oks - 1e-6).map > 0.99
        assert aplens.evaluate(data, name, oks + 1e-6).map == 0


def test_an_object_without_points_excuses_one_detection_for_coco_and_none_for_ultralytics():
    near = (BOX, {"keypoints": [-10, 20, 1]})
    objects = [(BOX, {"keypoints": [0, 0, 0]}), (ELSEWHERE, {"keypoints": [155, 125, 2]})]
    data = load(*one_image(objects, [near, near]), keypoints=True, sigmas=[0.1])
    assert reasons(data, "coco") == [Reason.ON_UNLABELLED, Reason.LOW_IOU]
    assert reasons(data, "ultralytics") == [Reason.LOW_IOU] * 2


def test_a_group_is_one_object_that_its_best_detection_finds():
    group, half_in, mostly_out = ([0, 0, 100, 100], {"iscrowd": 1}), [95, 50, 10, 10], [96, 50, 10, 10]
    data = load(*one_image([group, BOX, ELSEWHERE], [BOX, mostly_out, half_in, BOX]))
    assert reasons(data, "open-images") == [
        Reason.MATCHED,
        Reason.LOW_IOU,
        Reason.MATCHED,
        Reason.INSIDE_REGION,
    ]
    assert aplens.evaluate(data, "open-images").map == pytest.approx((1 + 2 / 3) / 3)


def federated(detections, absent=(), partly=()):
    truth, results = one_image([BOX], detections)
    truth["images"][0] |= {"neg_category_ids": absent, "not_exhaustive_category_ids": partly}
    return load(truth, results)


def test_lvis_counts_an_unmatched_detection_only_where_its_class_is_fully_checked():
    detections = [(BOX, CAT), ELSEWHERE, BOX]
    assert reasons(federated(detections), "lvis") == [Reason.UNVERIFIED, Reason.LOW_IOU, Reason.MATCHED]
    listed = federated(detections, absent=[2], partly=[1])
    assert reasons(listed, "lvis") == [Reason.LOW_IOU, Reason.NOT_EXHAUSTIVE, Reason.MATCHED]


def test_an_unchecked_detection_uses_up_its_images_cap_but_not_that_of_another_class():
    data = federated([(BOX, CAT), BOX])
    per_image, per_class = (replace(PROTOCOLS["lvis"], cap=Cap(1, per)) for per in ("image", "dataset"))
    assert reasons(data, per_image) == [Reason.UNVERIFIED, Reason.OVER_CAP]
    assert reasons(data, per_class) == [Reason.UNVERIFIED, Reason.MATCHED]


def test_rare_common_and_frequent_classes_have_their_own_means():
    truth, results = one_image([BOX, (BOX, CAT)], [ELSEWHERE, BOX, (BOX, CAT)])
    truth["images"][0] |= {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    for category, frequency in zip(truth["categories"], "rf", strict=True):
        category["frequency"] = frequency
    summary = aplens.evaluate(load(truth, results), "lvis").summary
    assert [summary[f"AP{group}"] for group in "rcf"] == pytest.approx([0.5, math.nan, 1], nan_ok=True)
