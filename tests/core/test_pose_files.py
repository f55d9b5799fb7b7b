"""YOLO's pose labels have no areas, and Ultralytics counts a row of them that has no labelled point."""

import json

import pytest

import aplens
from aplens_samples import POSES_A, POSES_TRUTH
from tests import uploads

POSE = "0 0.5 0.5 0.4 0.4 0.4 0.4 2 0.6 0.6 2"


@pytest.fixture
def poses():
    truth = {
        "set/data.yaml": "val: images\nnames: [cat]\nkpt_shape: [2, 3]",
        "set/labels/a.txt": POSE,
        "set/labels/b.txt": "0 0.5 0.5 0.4 0.4 0 0 0 0 0 0",
    }
    results = {"run/a.txt": f"{POSE} 0.8", "run/b.txt": f"{POSE} 0.9"}
    return uploads.load(truth, results, keypoints=True, sizes="100x100", sigmas=0.1)


def test_a_row_without_points_is_missed_and_its_detection_is_false(poses):
    curve = aplens.evaluate(poses, "ultralytics", 0.5).curve("cat")
    assert (curve.objects, curve.tp.tolist()) == (2, [0, 1])
    assert aplens.evaluate(poses, "coco", 0.5).map == 1
    assert "no labelled keypoint" in aplens.error_types(poses, 0.5, "ultralytics").cases(5)[0].why


def test_ultralytics_comes_first_and_coco_says_that_it_lacks_the_areas(poses):
    assert next(iter(poses.protocols)) == "ultralytics"
    assert aplens.evaluate(poses, "ultralytics").mismatch is None
    assert "whole box" in aplens.evaluate(poses, "coco").mismatch


def test_saved_keypoints_that_came_without_boxes_load_as_keypoints(tmp_path):
    rows = [{key: row[key] for key in row if key != "bbox"} for row in json.loads(POSES_A.read_text())]
    (tmp_path / "run.json").write_text(json.dumps(rows))
    data = aplens.load(POSES_TRUTH, tmp_path / "run.json")
    aplens.save_coco(data, tmp_path / "saved")
    assert aplens.evaluate(aplens.load(tmp_path / "saved")).summary == aplens.evaluate(data).summary


def test_an_evaluator_refuses_angles_in_degrees():
    boxes = {"boxes": [[50, 50, 20, 10, 45]], "labels": [1]}
    with pytest.raises(aplens.InputError, match="radians"):
        aplens.Evaluator(oriented=True).update([boxes | {"scores": [0.9]}], [boxes])
