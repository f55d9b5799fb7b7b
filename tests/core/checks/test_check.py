"""Mistakes planted in the sample are named and repaired; weak detectors are left in peace."""

import random

import pytest

import aplens
from aplens.checks import apply_repairs, repairs_up_to
from tests.core.checks.planting import (
    CORNERS,
    FLIPPED,
    UNIT,
    H,
    W,
    boxes,
    classes,
    codes,
    first_images,
    map50,
    scaled,
)
from tests.simulate import load, one_image

Y_FIRST = boxes(lambda x, y, w, h: [y, x, y + h, x + w])
CENTRES = boxes(lambda x, y, w, h: [x + w / 2, y + h / 2, w, h])
LETTERBOX = scaled(640 / W, 640 / W, 0, 106.5)

PLANTED = {
    "corners": ([CORNERS], "box_layout"),
    "centres": ([CENTRES], "box_layout"),
    "y first": ([Y_FIRST], "box_layout"),
    "sizes in the place of corners": ([boxes(lambda x, y, w, h: [x, y, w - x, h - y])], "box_layout"),
    "Open Images' order": ([boxes(lambda x, y, w, h: [x, x + w, y, y + h])], "box_layout"),
    "0-1 units": ([UNIT], "box_scale"),
    "stretched": ([scaled(416 / W, 416 / H)], "box_scale"),
    "stretched to an odd size": ([scaled(896 / W, 512 / H)], "box_scale"),
    "letterboxed": ([LETTERBOX], "box_scale"),
    "width and height swapped": ([scaled(H / W, W / H)], "box_scale"),
    "shifted twice": ([boxes(lambda x, y, w, h: [x - w / 2, y - h / 2, w, h])], "box_layout"),
    "images from 0": ([lambda rows: [r | {"image_id": r["image_id"] - 1} for r in rows]], "unknown_images"),
    "halved": ([scaled(0.5, 0.5)], "box_scale"),
    "ids from 0": ([classes(lambda k: k - 1)], "class_mapping"),
    "two classes swapped": ([classes(lambda k: {3: 6, 6: 3}.get(k, k))], "class_mapping"),
    "shuffled": ([classes(lambda k: [5, 8, 1, 7, 2, 3, 4, 6][k - 1])], "class_mapping"),
    "TensorFlow's own": ([UNIT, Y_FIRST], "box_layout box_scale"),
    "YOLO's own": ([UNIT, CENTRES, classes(lambda k: k - 1)], "box_layout box_scale class_mapping"),
    "letterboxed corners": ([LETTERBOX, CORNERS], "box_layout box_scale"),
    "flipped": ([FLIPPED], "box_layout"),
    "flipped, in 0-1 units": ([FLIPPED, UNIT], "box_layout box_scale"),
    "inverted scores": ([lambda rows: [r | {"score": 1 - r["score"]} for r in rows]], "inverted_scores"),
    "corners and negated scores": (
        [CORNERS, lambda rows: [r | {"score": -r["score"]} for r in rows]],
        "box_layout inverted_scores",
    ),
    "corners and ids": ([CORNERS, classes(lambda k: k + 1)], "box_layout class_mapping"),
}


@pytest.mark.parametrize("mistake", PLANTED)
def test_named_and_repaired(scenes, scenes_json, mistake):
    (truth, results), (changes, expected) = scenes_json, PLANTED[mistake]
    for change in changes:
        results = change(results)
    data = load(truth, results)
    assert codes(data, "error") == expected.split()
    for finding in aplens.check(data)[: len(expected.split())]:
        data = finding.repair(data)
    assert map50(data) == finding.repaired_map == pytest.approx(map50(scenes), abs=2e-3)
    assert not codes(data, "error", "warning")


@pytest.mark.parametrize("change", [CORNERS, CENTRES, UNIT])
def test_a_mistake_in_the_ground_truth(scenes, scenes_json, change):
    truth, results = scenes_json
    finding = aplens.check(load(truth | {"annotations": change(truth["annotations"])}, results))[0]
    assert "ground truth's" in finding.message
    assert finding.repaired_map == pytest.approx(map50(scenes), abs=2e-3)


def test_a_scale_is_found_without_image_sizes(scenes, scenes_json):
    truth, results = scenes_json
    finding = aplens.check(
        load(truth | {"images": [{"id": i["id"]} for i in truth["images"]]}, scaled(2, 2)(results))
    )[0]
    assert (finding.code, finding.repaired_map) == ("box_scale", map50(scenes))


WARNINGS = {
    "score_cut": lambda t, r: (t, [row for row in r if row["score"] > 0.25]),
    "score_ties": lambda t, r: (t, [row | {"score": round(row["score"], 1)} for row in r]),
    "partial_results": lambda t, r: (t, [row for row in r if row["image_id"] <= 50]),
    "partial_results for classes": lambda t, r: (t, [row for row in r if row["category_id"] > 3]),
    "partial_results cut off": lambda t, r: (t, [row for row in r if row["image_id"] <= 74]),
    "duplicate_rows": lambda t, r: (t, r + r[:3]),
    "degenerate_boxes": lambda t, r: (t, [*r, r[0] | {"bbox": [5, 5, -3, 4], "score": 0.001}]),
    "unknown_images": lambda t, r: (t, [*r, r[0] | {"image_id": 999}]),
    "unknown_classes": lambda t, r: (t, [*r, r[0] | {"category_id": 99}]),
    "annotation_ids": lambda t, r: (
        t | {"annotations": [a | {"id": a["id"] - 1} for a in t["annotations"]]},
        r,
    ),
    "area_field": lambda t, r: (t | {"annotations": [a | {"area": W * H} for a in t["annotations"]]}, r),
}


@pytest.mark.parametrize("mistake", WARNINGS)
def test_warnings(scenes_json, mistake):
    data = load(*WARNINGS[mistake](*scenes_json))
    assert mistake.split()[0] in codes(data, "warning")
    assert not codes(data, "error")


def test_the_cap_is_reported_with_its_cost():
    grid = [[12 * (k % 15), 12 * (k // 15), 10, 10] for k in range(150)]
    finding = next(f for f in aplens.check(load(*one_image(grid, grid))) if f.code == "detection_cap")
    assert "50 detections" in finding.message
    assert "from 66.3 to 100.0" in finding.message


def test_another_split_is_an_error_unless_there_is_too_little_to_tell(scenes_json):
    truth, results = scenes_json
    moved = [row | {"image_id": 81 - row["image_id"]} for row in results]
    assert codes(load(truth, moved), "error") == ["unrelated_files"]
    assert "unrelated_files" in codes(load(truth, moved[:40]), "warning")


def test_a_shorter_split_is_an_error_only_if_the_detector_is_confident(scenes_json):
    truth, results = scenes_json
    others = [row | {"image_id": row["image_id"] - 45} for row in results if row["image_id"] > 45]
    truth, _ = first_images(truth, results, 45)
    others += [row | {"score": row["score"] / 10} for row in others]
    assert codes(load(truth, others), "error") == ["unrelated_files"]
    unsure = load(truth, [row | {"score": row["score"] / 3} for row in others])
    assert not codes(unsure, "error")
    assert "unrelated_files" in codes(unsure, "warning")


def test_with_few_images_the_same_mistakes_are_warnings_with_repairs(scenes_json):
    truth, results = first_images(*scenes_json, 6)
    data = load(truth, classes(lambda k: k % 8 + 1)(CORNERS(results)))
    findings = aplens.check(data)
    assert [(f.severity, f.code) for f in findings[:2]] == [
        ("warning", "box_layout"),
        ("warning", "class_mapping"),
    ]
    assert "too little to be sure" in findings[0].message
    mended = apply_repairs(data, repairs_up_to(findings, findings[1]))
    assert map50(mended) == findings[1].repaired_map == map50(load(truth, results))


def test_results_for_unknown_images_are_an_error(scenes_json):
    truth, results = scenes_json
    assert codes(load(truth, [row | {"image_id": row["image_id"] + 1000} for row in results]), "error") == [
        "unknown_images"
    ]


@pytest.mark.parametrize("seed", range(24))
def test_a_weak_detector_raises_no_error(scenes_json, seed):
    rng, (truth, results) = random.Random(seed), scenes_json
    blur, kept, confused = [(0.3, 1, 0), (0.05, 0.15, 0), (0.05, 1, 0.9), (0.25, 0.5, 0.5)][seed % 4]
    images = rng.choice([2, 5, 80])
    weak = boxes(
        lambda x, y, w, h: [
            x + rng.gauss(0, blur * w),
            y + rng.gauss(0, blur * h),
            w * rng.lognormvariate(0, blur),
            h * rng.lognormvariate(0, blur),
        ]
    )
    rows = classes(lambda k: rng.randint(1, 8) if rng.random() < confused else k)(weak(results))
    truth["annotations"] = [a for a in truth["annotations"] if a["image_id"] <= images]
    assert not codes(
        load(truth, [row for row in rows if row["image_id"] <= images and rng.random() < kept]), "error"
    )


def test_a_sound_pair_has_no_findings(scenes):
    assert aplens.check(scenes) == []
