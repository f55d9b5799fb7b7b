import math

import numpy as np
import pytest

import aplens
from aplens import InputError
from tests.uploads import left_out, load

# On a picture of 200x100.
POINTS = [30, 20, 2, 0, 0, 0, 50, 35, 1]
FOUND = [32, 20, 0.9, 40, 15, 0.1, 50, 35, 0.8]
BOX = [20, 10, 40, 30]
YAML = "val: images/val\nnames: [dog]\nkpt_shape: [3, 3]\n"
LABEL = "0 0.2 0.25 0.2 0.3 0.15 0.2 2 0 0 0 0.25 0.35 1"
ROW = "0 0.2 0.25 0.2 0.3 0.16 0.2 0.9 0.2 0.15 0.1 0.25 0.35 0.8 0.7"


def truth(*changes, **category):
    row = {"image_id": 1, "category_id": 1, "bbox": BOX, "area": 1000, "keypoints": POINTS}
    return {
        "gt.json": {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
            "categories": [{"id": 1, "name": "dog"} | category],
            "annotations": [row | change for change in changes or [{}]],
        }
    }


def results(*changes):
    row = {"image_id": 1, "category_id": 1, "bbox": BOX, "keypoints": FOUND, "score": 0.7}
    return {"found.json": [row | change for change in changes or [{}]]}


def yolo(yaml=YAML, label=LABEL):
    return {"ds/data.yaml": yaml, "ds/labels/val/a.txt": label}


def flat(rows):
    return rows.geometry.points.round(6).reshape(len(rows), -1).tolist()


TO_JSON = {
    "name": "dog",
    "class": 0,
    "confidence": 0.7,
    "box": {"x1": 20, "y1": 10, "x2": 60, "y2": 40},
    "keypoints": {"x": FOUND[::3], "y": FOUND[1::3], "visible": FOUND[2::3]},
}


@pytest.mark.parametrize("gt", [truth(), yolo(), {"labels/a.txt": LABEL}])
@pytest.mark.parametrize(
    "run", [results({"image_id": "a", "file_name": "a.jpg"}), {"run/a.txt": ROW}, {"run/a.json": [TO_JSON]}]
)
def test_every_pair_of_formats_gives_the_same_points(gt, run):
    more = {"class_offset": 1} if "found.json" in run and "gt.json" not in gt else {}
    if "run/a.json" in run and "labels/a.txt" in gt:
        run = {"run/a.json": [TO_JSON | {"name": "0"}]}
    data = load(gt, run, keypoints=True, sizes="200x100", **more)
    assert (flat(data.objects), flat(data.detections)) == ([POINTS], [FOUND])
    assert data.detections.geometry.box.round(6).tolist() == [BOX]
    assert data.origin.geometries == {"boxes", "keypoints"}


def test_the_sigmas_decide_at_the_oks_worked_by_hand():
    oks = (math.exp(-(2**2) / (8 * 0.02**2 * 1000)) + 1) / 2
    data = load(truth(), results(), keypoints=True, sigmas=0.02)
    assert [round(aplens.evaluate(data, "coco", iou=oks + step).map, 9) for step in (-1e-6, 1e-6)] == [1, 0]


def test_boxes_are_the_default_unless_the_results_have_none():
    boxes = load(truth(), results(), sigmas=0.1)
    assert "scored as boxes (the files also hold keypoints)" in boxes.describe()
    assert "the sigmas are not used" in boxes.describe()
    points = load(truth(), results({"bbox": None}))
    assert points.geometry.key == "keypoints"
    assert points.detections.geometry.box.tolist() == [[32, 15, 18, 20]]


@pytest.mark.parametrize("sigmas", [[0.1, 0.2, 0.3], np.array([0.1, 0.2, 0.3]), "0.1,0.2,0.3", "[.1, .2 .3]"])
def test_the_option_outranks_the_files(sigmas):
    data = load(truth(sigmas=[1, 1]), results(), keypoints=True, sigmas=sigmas)
    assert data.objects.geometry.sigmas == (0.1, 0.2, 0.3)


def test_sigmas_and_skeleton_from_the_files():
    stated = load(truth(sigmas=[0.1, 0.2, 0.3], skeleton=[[1, 3]]), results(), keypoints=True)
    assert (stated.objects.geometry.sigmas, stated.detections.geometry.skeleton) == (
        (0.1, 0.2, 0.3),
        ((0, 2),),
    )
    gt, run = yolo(YAML + "kpt_oks_sigmas: [0.3, 0.2, 0.1]"), {"run/a.txt": ROW}
    assert load(gt, run, keypoints=True, sizes="200x100").objects.geometry.sigmas == (0.3, 0.2, 0.1)
    assert load(gt, run, keypoints=True, sizes="200x100", sigmas="0.5").objects.geometry.sigmas == (0.5,) * 3


def test_a_skeleton_of_other_points_is_left_out():
    data = load(truth(skeleton=[[1, 17]]), results(), keypoints=True)
    assert (data.objects.geometry.skeleton, left_out(data)) == ((), {("skeleton", 1, "note")})


def test_objects_without_labelled_points():
    data = load(truth({"keypoints": []}, {}, {"num_keypoints": 0}), results(), keypoints=True)
    assert data.objects.geometry.unlabelled.tolist() == [True, False, True]
    assert left_out(data) == {("pose", 1, "warning")}


@pytest.mark.parametrize(
    "run",
    [
        {"run/a.txt": "0 0.2 0.25 0.2 0.3 0.16 0.2 0.2 0.15 0.25 0.35 0.7"},
        results({"image_id": "a", "category_id": 0, "keypoints": [32, 20, 40, 15, 50, 35]}),
    ],
)
def test_points_without_visibility(run):
    gt = yolo(YAML.replace("3, 3", "3, 2"), "0 0.2 0.25 0.2 0.3 0.15 0.2 -1 -1 0.25 0.35")
    data = load(gt, run, keypoints=True, sizes="200x100")
    assert flat(data.objects) == [[30, 20, 1, 0, 0, 0, 50, 35, 1]]
    assert flat(data.detections) == [[32, 20, 1, 40, 15, 1, 50, 35, 1]]


def test_a_run_that_found_nothing():
    assert aplens.evaluate(load(truth(), {"found.json": []}, keypoints=True, sigmas=0.1), "coco").map == 0


@pytest.mark.parametrize(
    ("gt", "run", "options", "message"),
    [
        (
            truth(),
            results({"keypoints": FOUND[:6]}),
            {},
            r"found\.json: its rows have 2 keypoints.*gt\.json have 3",
        ),
        (truth(), results({}, {"keypoints": FOUND[:6]}), {}, r"found\.json, row 2: keypoints has 6 numbers"),
        (truth(), results({}, {"keypoints": None}), {}, r"found\.json, row 2: it has no keypoints"),
        (truth(), results({"keypoints": [[1, 2, 3]]}), {}, r"row 1: keypoints must be one flat list"),
        (truth(), results({"keypoints": ["NaN"] * 9}), {}, r"row 1: a keypoint is missing, NaN"),
        (truth({"keypoints": POINTS[:8]}), results(), {}, r"gt\.json, annotation 1: keypoints has 8 numbers"),
        (
            truth(),
            results({"keypoints": None}),
            {},
            r"found\.json: it holds no keypoints to score, only boxes",
        ),
        (truth({"keypoints": None}), results(), {}, r"gt\.json: it holds no keypoints"),
        (
            truth({"keypoints": None}),
            results({"bbox": None}),
            {"keypoints": False},
            r"results hold nothing else",
        ),
        (truth(), results(), {"sigmas": [0.1, 0.2]}, r"`sigmas=` has 2 numbers.*gt\.json have 3 keypoints"),
        (truth(sigmas=[0.1, 0.2]), results(), {}, r"gt\.json: `sigmas` has 2 numbers"),
        (
            yolo(YAML + "kpt_oks_sigmas: [1, 2]"),
            {"run/a.txt": ROW},
            {},
            r"data\.yaml: `kpt_oks_sigmas` has 2",
        ),
        (truth(), results(), {"sigmas": "0.1,x,3"}, r"`sigmas=` must be numbers above 0"),
        (truth(), results(), {"sigmas": 0}, r"`sigmas=` must be numbers above 0"),
        (truth(), results(), {"masks": True}, r"`masks=` and `keypoints=` ask for different geometries"),
        (
            yolo(),
            {"run/a.txt": ROW},
            {"sizes": None},
            r"size of 1 image is needed.*OKS is measured in pixels",
        ),
    ],
)
def test_refusals(gt, run, options, message):
    with pytest.raises(InputError, match=message):
        load(gt, run, **{"keypoints": True, "sizes": "200x100"} | options)
