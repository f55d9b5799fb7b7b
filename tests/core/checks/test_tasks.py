"""`check` on keypoints, oriented boxes, LVIS and Open Images."""

from dataclasses import replace

import numpy as np
import pytest

import aplens
import aplens_samples as samples
from aplens.checks.repairs import MergeClasses
from aplens.geometry import OrientedBoxes
from tests.gathered import KINDS, dataset, gathered, partly_labelled, poses, ships


def serious(data):
    return {finding.code: finding for finding in aplens.check(data) if finding.serious}


def with_results(batches, key, change):
    return [found | {key: change(found[key])} for found in batches[0]], batches[1]


@pytest.mark.parametrize("kind", KINDS)
def test_sound_data_gets_no_alarm(kind):
    assert serious(dataset(kind)) == {}


def other_side(points):
    swapped = points.copy()
    swapped[:, 1::2], swapped[:, 2::2] = points[:, 2::2], points[:, 1::2]
    return swapped


@pytest.mark.parametrize(
    ("batches", "key", "mistake", "code", "protocol", "geometry"),
    [
        (poses(), "keypoints", other_side, "keypoint_order", "coco", "keypoints"),
        (poses(5), "keypoints", lambda xy: xy[:, :, ::-1], "keypoint_order", "ultralytics", "keypoints"),
        (ships(), "boxes", lambda boxes: boxes * (1, 1, 1, 1, -1), "angle_direction", "dota", "oriented"),
        (poses(5), "labels", lambda labels: labels + 1, "class_mapping", "ultralytics", "keypoints"),
    ],
)
def test_a_planted_mistake_is_repaired(batches, key, mistake, code, protocol, geometry):
    sound = gathered(batches, protocol, 0.5, **{geometry: True}).compute().map
    findings = serious(gathered(with_results(batches, key, mistake), **{geometry: True}).dataset())
    assert [(f.code, f.severity) for f in findings.values()] == [(code, "error")]
    assert findings[code].repaired_map == pytest.approx(sound)


@pytest.mark.parametrize(("images", "severity"), [(30, "error"), (2, "warning")])
def test_corners_in_z_order(images, severity):
    predictions, targets = ships()
    for target in targets[:images]:
        target["boxes"] = OrientedBoxes.from_centres(target["boxes"]).corners[:, [0, 1, 3, 2]]
    (finding,) = serious(gathered((predictions, targets), oriented=True).dataset()).values()
    assert (finding.code, finding.severity) == ("crossed_corners", severity)
    assert f"in {4 * images} objects" in finding.message
    assert finding.repaired_map == pytest.approx(aplens.evaluate(dataset("ships"), "dota", iou=0.5).map)


def test_a_flat_quadrilateral_is_found_and_a_dart_is_sound():
    corners = [[[0, 0], [2, 2], [4, 4], [1, 1]], [[0, 0], [9, 0], [3, 3], [0, 9]]]
    truth = {"boxes": corners, "labels": [1, 1]}
    found = {"boxes": corners[1:], "labels": [1], "scores": [1]}
    (finding,) = serious(gathered(([found], [truth]), oriented=True).dataset()).values()
    assert (finding.code, finding.repaired_map) == ("degenerate_boxes", 1)


def test_the_cap_is_that_of_the_files_own_protocol():
    points = np.arange(34.0).reshape(1, 17, 2)
    found = {"keypoints": points + np.arange(20, -1, -1)[:, None, None] * 99, "labels": [1] * 21}
    batch = [found | {"scores": np.linspace(1, 0, 21)}], [{"keypoints": points, "labels": [1]}]
    message = serious(gathered(batch, keypoints=True).dataset())["detection_cap"].message
    assert "COCO keeps 20 detections" in message
    assert "from 0.0 to 4.8" in message


def test_open_images_without_verified_labels():
    data = dataset("open-images")
    assert (
        "image_labels"
        in serious(replace(data, images=replace(data.images, checked=None)))["verified_labels"].message
    )


def test_poses_scored_as_boxes():
    saved = samples.POSES_TRUTH, samples.POSES_A
    assert "`keypoints=`" in serious(aplens.load(*saved))["poses_as_boxes"].message
    assert serious(aplens.load(*saved, keypoints=True)) == {}


def test_merged_classes_stay_verified():
    predictions, targets = partly_labelled()
    merged = MergeClasses(((1, 2), (4, 3)))(gathered((predictions, targets), "lvis").dataset())
    for fields in (*predictions, *targets):
        for key in fields.keys() & {"labels", "neg_category_ids", "not_exhaustive_category_ids"}:
            fields[key] = [{1: 2, 4: 3}.get(label, label) for label in fields[key]]
    assert aplens.evaluate(merged, "lvis").map == gathered((predictions, targets), "lvis").compute().map
