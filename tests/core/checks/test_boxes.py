"""Mistakes in some boxes, flipped axes and 0-1 units, on either side; and what a repair does to `area`."""

import numpy as np
import pytest

import aplens
from aplens.checks import apply_repairs
from tests.core.checks.planting import CORNERS, FLIPPED, UNIT, H, W, boxes, codes, corners, map50, scaled
from tests.simulate import load


def odd_image(row):
    return row["image_id"] % 2


NEGATIVE_HEIGHTS = boxes(lambda x, y, w, h: [x, y + h, w, -h])
ON_EITHER_SIDE = {
    "corners in every other image": boxes(corners, odd_image),
    "corners in most images": boxes(corners, lambda row: row["image_id"] > 5),
    "corners in three images": boxes(corners, lambda row: row["image_id"] <= 3),
    "0-1 units in every other image": boxes(lambda x, y, w, h: [x / W, y / H, w / W, h / H], odd_image),
    "negative heights": NEGATIVE_HEIGHTS,
    "some drawn backwards": boxes(lambda x, y, w, h: [x + w, y + h, -w, -h], lambda row: row["bbox"][0] < 60),
    "y of the bottom edge": boxes(lambda x, y, w, h: [x, y + h, w, h]),
    "flipped": FLIPPED,
    "flipped, with negative heights": boxes(lambda x, y, w, h: [x, H - y, w, -h]),
    "only y flipped": boxes(lambda x, y, w, h: [x, H - y, w, h]),
    "flipped corners": boxes(lambda x, y, w, h: [x, H - y, x + w, H - y - h]),
}


def mended(data):
    return apply_repairs(data, [f for f in aplens.check(data) if f.code in ("box_layout", "box_scale")])


@pytest.mark.parametrize("in_truth", [False, True])
@pytest.mark.parametrize("mistake", ON_EITHER_SIDE)
def test_one_finding_restores_the_number(scenes, scenes_json, mistake, in_truth):
    (truth, results), change = scenes_json, ON_EITHER_SIDE[mistake]
    if in_truth:
        data = load(truth | {"annotations": change(truth["annotations"])}, results)
    else:
        data = load(truth, change(results))
    (finding,) = aplens.check(data)
    assert finding.code == ("box_scale" if "units" in mistake else "box_layout")
    assert finding.severity == ("warning" if "three" in mistake else "error")
    assert map50(finding.repair(data)) == finding.repaired_map == pytest.approx(map50(scenes), abs=2e-3)


def test_a_flip_is_found_without_image_sizes(scenes, scenes_json):
    truth, results = scenes_json
    data = load(truth | {"images": [{"id": image["id"]} for image in truth["images"]]}, FLIPPED(results))
    assert f"bottom edge at {H}" in aplens.check(data)[0].message
    assert map50(mended(data)) == pytest.approx(map50(scenes))


MISTAKES_IN_TRUTH = {
    "corners": CORNERS,
    "negative heights": NEGATIVE_HEIGHTS,
    "0-1 units": UNIT,
    "corners in 0-1 units": lambda rows: CORNERS(UNIT(rows)),
    "corners in some images": boxes(corners, odd_image),
}


@pytest.mark.parametrize("mistake", MISTAKES_IN_TRUTH)
def test_a_right_area_is_kept(scenes_json, mistake):
    truth, results = scenes_json
    rows = [row | {"area": 0.7 * row["bbox"][2] * row["bbox"][3]} for row in truth["annotations"]]
    data = mended(load(truth | {"annotations": MISTAKES_IN_TRUTH[mistake](rows)}, results))
    assert data.objects.area.tolist() == [row["area"] for row in rows]


@pytest.mark.parametrize("mistake", MISTAKES_IN_TRUTH)
def test_an_area_from_the_wrong_numbers_is_measured_anew(scenes, scenes_json, mistake):
    truth, results = scenes_json
    rows = MISTAKES_IN_TRUTH[mistake](truth["annotations"])
    rows = [row | {"area": row["bbox"][2] * row["bbox"][3]} for row in rows]
    data = mended(load(truth | {"annotations": rows}, results))
    np.testing.assert_allclose(data.objects.area, scenes.objects.geometry.area, rtol=0.005)


def test_both_sides_in_units(scenes, scenes_json):
    truth, results = scenes_json
    data = load(truth | {"annotations": UNIT(truth["annotations"])}, UNIT(results))
    finding = aplens.check(data)[0]
    right = aplens.evaluate(scenes, "voc2012").map
    assert (finding.code, finding.severity) == ("unit_boxes", "warning")
    assert f"{100 * right:.1f} in pixels" in finding.message
    assert aplens.evaluate(finding.repair(data), "voc2012").map == pytest.approx(right)
    assert aplens.check(finding.repair(data)) == []


@pytest.mark.parametrize("change, expected", [(UNIT, ["unit_boxes"]), (scaled(1, 1), [])])
def test_units_in_an_evaluator(scenes_json, change, expected):
    def batch(rows):
        by_image = [[row for row in CORNERS(change(rows)) if row["image_id"] == k] for k in range(1, 81)]
        fields = {"boxes": "bbox", "labels": "category_id", "scores": "score"}
        return [{name: [row.get(key, 1) for row in own] for name, key in fields.items()} for own in by_image]

    evaluator = aplens.Evaluator("voc2012")
    evaluator.update(batch(scenes_json[1]), batch(scenes_json[0]["annotations"]))
    assert codes(evaluator.dataset(), "error", "warning") == expected
