"""A box that is written beside keypoints or a mask is checked, and hides no other mistake."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
import aplens_samples as samples
from tests.simulate import load

SIDE = 200


def with_poses():
    return [json.loads(path.read_text()) for path in (samples.POSES_TRUTH, samples.POSES_A)]


def with_masks():
    rng, objects, results = np.random.default_rng(0), [], []

    def row(image, label, box):
        x, y, w, h = box
        drawn = coco_mask.frPyObjects([[x, y, x + w, y, x + w / 2, y + h]], SIDE, SIDE)[0]
        shape = {"size": drawn["size"], "counts": drawn["counts"].decode()}
        return {"image_id": image, "category_id": label, "bbox": box, "segmentation": shape}

    for image in range(1, 41):
        for label in (1, 2):
            box = rng.uniform((20, 20, 15, 15), (110, 110, 80, 80))
            objects.append(row(image, label, box.tolist()) | {"id": len(objects) + 1, "iscrowd": 0})
            results.append(row(image, label, (box + rng.normal(0, 3, 4)).tolist()) | {"score": rng.random()})
    images = [{"id": image, "width": SIDE, "height": SIDE} for image in range(1, 41)]
    categories = [{"id": 1, "name": "kite"}, {"id": 2, "name": "sail"}]
    return {"images": images, "annotations": objects, "categories": categories}, results


FILES = {"keypoints": with_poses, "masks": with_masks}
LAYOUTS = {
    "corners": lambda x, y, w, h: [x, y, x + w, y + h],
    "centres": lambda x, y, w, h: [x + w / 2, y + h / 2, w, h],
    "y first": lambda x, y, w, h: [y, x, h, w],
}


def rewritten(rows, layout):
    return [row | {"bbox": layout(*row["bbox"])} for row in rows]


def examined(truth, results, geometry):
    """The errors' codes, and pycocotools' figures once they are repaired."""
    data = load(truth, results, **({geometry: True} if geometry else {}))
    errors = [finding for finding in aplens.check(data) if finding.severity == "error"]
    for finding in errors:
        data = finding.repair(data)
    summary = aplens.evaluate(data, "pycocotools").summary
    return [finding.code for finding in errors], pytest.approx(summary, nan_ok=True)


@pytest.mark.parametrize("geometry", FILES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_an_error_whichever_geometry_is_scored(geometry, layout):
    truth, results = FILES[geometry]()
    for scored in (geometry, None):
        none, sound = examined(truth, results, scored)
        codes, repaired = examined(truth, rewritten(results, LAYOUTS[layout]), scored)
        assert (none, codes, repaired.expected) == ([], ["box_layout"], sound)


@pytest.mark.parametrize("geometry", FILES)
def test_corners_on_both_sides(geometry):
    truth, results = FILES[geometry]()
    objects, found = (rewritten(rows, LAYOUTS["corners"]) for rows in (truth["annotations"], results))
    assert examined(truth | {"annotations": objects}, found, geometry)[0] == ["box_layout"] * 2


@pytest.mark.parametrize("geometry", FILES)
def test_boxes_that_are_placeholders_are_dropped(geometry):
    truth, results = FILES[geometry]()
    boxless = [{key: value for key, value in row.items() if key != "bbox"} for row in results]
    codes, repaired = examined(truth, rewritten(results, lambda *_: [0, 0, 1, 1]), geometry)
    assert (codes, repaired.expected) == (["stray_boxes"], examined(truth, boxless, geometry)[1])


@pytest.mark.parametrize(
    ("key", "change", "code"),
    [
        ("category_id", lambda label: label - 1, "class_mapping"),
        ("image_id", lambda image: image + 1, "unknown_images"),
    ],
)
def test_corners_hide_no_other_mistake_in_poses(key, change, code):
    truth, results = with_poses()
    mistaken = [row | {key: change(row[key])} for row in rewritten(results, LAYOUTS["corners"])]
    codes, repaired = examined(truth, mistaken, "keypoints")
    assert (set(codes), repaired.expected) == ({"box_layout", code}, examined(truth, results, "keypoints")[1])


def test_scores_are_judged_by_the_poses_where_no_box_can_be_trusted():
    truth, results = with_poses()
    truth["annotations"] = rewritten(truth["annotations"], lambda *_: [0, 0, 1, 1])
    data = load(truth, [row | {"score": 1 - row["score"]} for row in results], keypoints=True)
    assert "inverted_scores" in [finding.code for finding in aplens.check(data)]


def test_classes_are_judged_by_the_poses_where_no_box_can_be_trusted():
    truth, results = with_poses()
    truth["annotations"] = rewritten(truth["annotations"], lambda *_: [0, 0, 1, 1])
    mistaken = [row | {"category_id": row["category_id"] - 1} for row in results]
    assert examined(truth, mistaken, "keypoints")[0] == ["class_mapping"]


def test_sound_boxes_are_not_blamed_for_keypoints_in_other_units():
    truth, results = with_poses()
    shrunk = [row | {"keypoints": [value / 640 for value in row["keypoints"]]} for row in results]
    findings = aplens.check(load(truth, shrunk, keypoints=True))
    assert [finding.code for finding in findings if finding.serious] == ["unrelated_files"]


@pytest.mark.parametrize("kept", [1, 2, 5])
def test_a_few_points_in_a_large_box_are_sound(kept):
    truth, results = with_poses()
    for row in results:
        row["keypoints"][3 * kept :] = [0] * (3 * (17 - kept))
    findings = aplens.check(load(truth, results, keypoints=True))
    assert not {finding.code for finding in findings} & {"box_layout", "box_scale", "stray_boxes"}
