"""Keypoints, oriented boxes, LVIS and Open Images through the evaluator, COCO files and pycocotools."""

import math
import pickle

import numpy as np
import pytest

import aplens
from aplens.adapters.crosscheck import agreement
from tests.gathered import KINDS, PAW_SIGMAS, dataset, gathered, poses


def one(target, *found, **fields):
    columns = {key: [row[key] for row in found] for key in found[0]}
    scores = np.linspace(0.9, 0.5, len(found))
    truth = {key: [value] for key, value in target.items()} | {"labels": [1]} | fields
    return [{"labels": [1] * len(found), "scores": scores} | columns], [truth]


def test_oks_by_hand_under_each_tools_rules():
    target = {"keypoints": [[10, 10, 2], [0, 0, 0]], "boxes": [0, 0, 20, 20], "area": 100}
    batch = one(target, {"keypoints": [[13, 14], [90, 90]]})
    for protocol, area, sigmas in (("coco", 100, [0.5, 0.1]), ("ultralytics", 0.53 * 400, [0.5])):
        result = gathered(batch, protocol, keypoints=True, sigmas=sigmas).compute()
        assert result.matches_at().iou[0] == pytest.approx(math.exp(-25 / (8 * 0.5**2 * area)))


def test_oriented_boxes_as_centres_or_corners():
    lying, standing = [0, 0, 6, 2, 0], [[-1, -3], [1, -3], [1, 3], [-1, 3]]
    crossed = gathered(one({"boxes": lying}, {"boxes": standing}), "dota", oriented=True).compute()
    assert crossed.matches_at().iou[0] == pytest.approx(4 / 20)
    turned = one({"boxes": [0, 0, 6, 2, math.pi / 2]}, {"boxes": np.ravel(standing)})
    assert gathered(turned, "dota", oriented=True).compute().matches_at().iou[0] == pytest.approx(1)
    assert gathered(turned, "ultralytics", oriented=True).compute().similarity == "ProbIoU"


def test_lvis_lists_follow_their_images():
    box, far = [0, 0, 9, 9], [50, 50, 59, 59]
    found = {"boxes": [far, far, box], "labels": [1, 2, 1], "scores": [0.9, 0.8, 0.7]}
    truth = {"boxes": [box], "labels": [1]}
    targets = [
        truth | {"image_id": 9, "neg_category_ids": [2]},
        truth | {"image_id": 3, "not_exhaustive_category_ids": [1]},
    ]
    result = gathered(([found, found], targets), "lvis", frequency={1: "r", 2: "f"}).compute()
    verdicts = [result.matches_at().describe(row)[0] for row in range(6)]
    assert verdicts == ["FP", "FP", "TP", "ignored", "left out", "TP"]
    assert result.summary["APr"] == pytest.approx(2 / 3)


def test_workers_merge_although_some_saw_no_pose():
    predictions, targets = poses(5)
    nothing = {"keypoints": [], "labels": []}
    empty = ([nothing | {"scores": []}], [nothing])
    parts = [empty, (predictions[:9], targets[:9]), (predictions[9:], targets[9:])]
    first, *others = (gathered(part, keypoints=True, sigmas=PAW_SIGMAS) for part in parts)
    assert math.isnan(first.compute().map)
    merged = first.merge(pickle.loads(pickle.dumps(others)))
    assert merged.compute().map == aplens.evaluate(dataset("paws")).map > 0.3
    assert gathered((empty[0], targets[:1]), keypoints=True, sigmas=PAW_SIGMAS).compute().map == 0


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: aplens.Evaluator(masks=True, keypoints=True), "one geometry"),
        (lambda: aplens.Evaluator(sigmas=[0.1]), "for keypoints"),
        (lambda: aplens.Evaluator(keypoints=True, sigmas=[0.1, 0]), "above 0"),
        (lambda: aplens.Evaluator(frequency=["rare"]), "'rare'"),
        (lambda: gathered(poses(), keypoints=True, sigmas=PAW_SIGMAS), "sigmas and the poses have 5 and 17"),
        (lambda: gathered((poses(5)[0], poses()[1]), keypoints=True), "5 and 17 keypoints"),
        (lambda: gathered(poses(), keypoints=True).merge(gathered(poses(5), keypoints=True)), "5 and 17"),
        (lambda: aplens.Evaluator().merge(aplens.Evaluator(oriented=True)), "geometry"),
        (lambda: gathered(poses(), oriented=True), r"targets\[0\].*\(4, 5\) as cx"),
        (lambda: gathered(one({"keypoints": [1, 2, 2]}, {}), keypoints=True), r"\(1, K, 3\)"),
        (lambda: aplens.cross_check(dataset("ships")), "does not evaluate oriented boxes"),
        (lambda: aplens.cross_check(dataset("paws without sigmas")), "Set the sigmas"),
    ],
)
def test_refusals(act, message):
    with pytest.raises(aplens.InputError, match=message):
        act()


@pytest.mark.parametrize("kind", ["people", "paws"])
def test_pycocotools_agrees_on_keypoints(kind):
    table = aplens.cross_check(dataset(kind))
    assert agreement(table).startswith("pycocotools agrees on all ten")
    assert 0.1 < table.loc["AP", "pycocotools"] < 0.9


def assert_same_numbers(data, loaded):
    assert list(loaded.protocols) == list(data.protocols)
    for name in data.protocols:
        ours, theirs = (aplens.evaluate(each, name) for each in (data, loaded))
        np.testing.assert_equal(theirs.summary, ours.summary, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
def test_saved_files_give_the_same_numbers(kind, tmp_path):
    make, options = KINDS[kind]
    assert_same_numbers(make().dataset(), aplens.load(*make().save(tmp_path), **options))


def test_a_saved_subset_lists_only_its_own_classes(tmp_path):
    data = aplens.Subset(images=range(5, 25), classes=[1, 2])(dataset("lvis"))
    loaded = aplens.load(*aplens.save_coco(data, tmp_path))
    assert_same_numbers(data, loaded)
    assert (loaded.classes.frequency, any(loaded.images.checked)) == (("r", "c"), False)


def test_saved_masks_without_boxes_keep_their_size_range(tmp_path):
    square, diagonal = np.zeros((60, 60)), np.eye(60)
    square[:9, :9] = 1
    evaluator = gathered(one({"masks": square}, {"masks": diagonal}, {"masks": square}), masks=True)
    saved = evaluator.save(tmp_path)
    assert aplens.evaluate(aplens.load(*saved, masks=True), "pycocotools").summary["APs"] == 0.5
    assert aplens.load(*saved).detections.geometry.box.tolist() == [[0, 0, 60, 60], [0, 0, 9, 9]]
