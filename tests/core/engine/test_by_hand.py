"""Cases small enough to work out on paper."""

import math

import pytest

import aplens
from aplens import InputError
from aplens.analysis.readings import lost_to_rounding
from aplens.protocols.protocol import recall_grid
from aplens_samples import TEXTBOOK_RANKING
from tests.simulate import load, one_image

BOX = [0, 0, 10, 10]


@pytest.mark.parametrize(
    ("method", "ap"),
    [
        ("voc2012", (1 + 1 + 3 / 4 + 3 * 6 / 13 + 7 / 17) / 25),
        ("voc2007", (1 + 3 / 4 + 6 / 13) / 11),
        ("coco", (9 + 4 * 3 / 4 + 12 * 6 / 13 + 4 * 7 / 17) / 101),
        ("tutorial-trapezoid", (1 + 3 / 4 + 3 * 6 / 13 + 7 / 17) / 25),
    ],
)
def test_textbook(method, ap):
    curve = aplens.evaluate(aplens.from_ranking(TEXTBOOK_RANKING, objects=25)).curve("object")
    assert aplens.compute_ap(curve.recall, curve.precision, method) == pytest.approx(ap, abs=1e-15)
    assert (curve.precision[8], curve.envelope[8]) == (4 / 9, 6 / 13)


def test_a_long_ranked_list_is_not_capped():
    assert aplens.evaluate(aplens.from_ranking([True] * 500, 500), "coco").map == 1
    assert aplens.evaluate(aplens.from_ranking([True] * 500, 500), "darknet").map == pytest.approx(1)


@pytest.mark.parametrize(
    ("correct", "objects"), [([True, True], 1), ([True], 0), (["yes"], 3), ([True], 10**9)]
)
def test_senseless_ranked_lists(correct, objects):
    with pytest.raises(InputError):
        aplens.from_ranking(correct, objects)


@pytest.mark.parametrize(
    ("recall", "precision"), [([0.5, 0.2], [1, 1]), ([0.5], [1, 1]), ([math.nan], [1]), ([50], [90])]
)
def test_senseless_curves(recall, precision):
    with pytest.raises(InputError):
        aplens.compute_ap(recall, precision)


def test_each_detection_has_a_reason():
    objects = [BOX, [50, 0, 10, 10], ([100, 0, 50, 50], {"iscrowd": 1})]
    detections = [BOX, BOX, [50, 0, 10, 4.7], [110, 10, 5, 5], [0, 100, 5, 5], (BOX, {"image_id": 2})]
    table = aplens.evaluate(load(*one_image(objects, detections))).matches("dog", iou=0.5)
    assert table[["verdict", "reason"]].to_numpy().tolist() == [
        ["TP", "matched with IoU 1.00"],
        ["FP", "object already taken by rank 1"],
        ["FP", "IoU 0.47, below 0.50"],
        ["ignored", "100% inside a crowd"],
        ["FP", "overlaps no counted object of its class"],
        ["left out", "its image is not in the ground truth"],
    ]
    assert table["object"].tolist()[:4] == [0, 0, 1, 2]


def test_a_near_miss_shows_enough_digits():
    table = aplens.evaluate(load(*one_image([BOX], [[0, 0, 10, 4.996]]))).matches("dog")
    assert table["reason"].item() == "IoU 0.4996, below 0.50"


@pytest.mark.parametrize("protocol", aplens.PROTOCOLS)
def test_no_detections_score_zero(protocol):
    assert aplens.evaluate(load(*one_image([BOX], [])), protocol).map == 0


def test_no_objects_is_undefined_with_its_reason():
    result = aplens.evaluate(load(*one_image([], [BOX])))
    assert math.isnan(result.map)
    assert "no objects" in result.undefined
    assert all(map(math.isnan, result.summary.values()))


def test_classes_that_share_a_name_stay_apart():
    truth, results = one_image([BOX, (BOX, {"category_id": 2})], [BOX])
    truth["categories"][1]["name"] = "dog"
    assert aplens.evaluate(load(truth, results)).per_class["ap"].to_dict() == {"dog (1)": 1, "dog (2)": 0}


@pytest.mark.parametrize(
    ("points", "built", "lost"),
    [(11, "step", 3), (11, "two-ended", 1), (101, "step", 10), (101, "exact", 0), (101, "float32", 36)],
)
def test_grid_points_lost_to_rounding(points, built, lost):
    grid = recall_grid(points, built)
    assert sum(lost_to_rounding(found, points - 1, grid) is not None for found in range(points)) == lost


def test_too_many_overlaps_are_refused(monkeypatch):
    data = load(*one_image([BOX] * 3, [BOX] * 3))
    aplens.evaluate(load(*one_image([BOX], [BOX])))  # compiled first, with the real limit
    monkeypatch.setattr("aplens._util.limits.OVERLAPS", 5)
    with pytest.raises(InputError, match="overlapping pairs"):
        aplens.evaluate(data)


@pytest.mark.parametrize(
    ("preset", "kept"), [("ultralytics", 400), ("ultralytics-8.4.175", 400), ("yolov5", 300)]
)
def test_ultralytics_raises_its_cap_to_the_fullest_image(preset, kept):
    grid = [[12 * (k % 30), 12 * (k // 30), 10, 10] for k in range(450)]
    objects = [*grid[:400], *((box, {"iscrowd": 1}) for box in grid[400:])]
    result = aplens.evaluate(load(*one_image(objects, [(box, {"score": 0.5}) for box in grid])), preset, 0.5)
    assert result.summary[f"AR{kept}"] == kept / 400
    assert result.matches("dog")["reason"].iloc[-1] == f"beyond the cap of {kept} per image"


def test_a_pile_is_scored_under_a_cap_that_leaves_few_enough_pairs(monkeypatch):
    aplens.evaluate(load(*one_image([BOX], [BOX])))  # compiled first, with the real limit
    monkeypatch.setattr("aplens.limits.OVERLAPS", 100)
    data = load(*one_image([BOX] * 20, [[100, 100, 5, 5]] * 2 + [BOX] * 60))
    assert aplens.evaluate(data, aplens.Protocol(cap=5, matcher="free")).map == pytest.approx(3 / 5 * 3 / 20)
