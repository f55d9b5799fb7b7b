"""The frameworks' rows, against what the frameworks printed and against pycocotools as they call it."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import aplens
from aplens import PRESETS, PROTOCOLS
from aplens.adapters.crosscheck import run_pycocotools
from aplens.protocols import preset_title, resolve
from tests.simulate import awkward_pair, load, one_image, with_masks

DENSE = Path(__file__).parents[2] / "made" / "dense"
PRINTED = json.loads((DENSE / "printed.json").read_text())
MMDETECTION = PRINTED.pop("mmdetection==3.3.0")


@pytest.fixture(scope="module")
def dense():
    return aplens.load(DENSE / "gt.json", DENSE / "results.json")


@pytest.mark.parametrize("name", PRINTED)
def test_a_name_gives_what_its_tool_printed(dense, name):
    summary = aplens.evaluate(dense, name).summary
    assert {figure: summary[figure] for figure in PRINTED[name]} == pytest.approx(PRINTED[name], abs=1e-7)


def test_coco_metric_caps_its_map_at_100_and_its_other_figures_at_1000(dense):
    wide = aplens.evaluate(dense, replace(PROTOCOLS["mmdet-coco"], cap=1000)).summary
    ours = {figure: wide[figure] for figure in MMDETECTION} | {
        "AP": aplens.evaluate(dense, "mmdetection").map
    }
    assert ours == pytest.approx(MMDETECTION, abs=1e-12)
    assert wide["AP"] > MMDETECTION["AP"] + 1e-4


@pytest.mark.parametrize("name", ["detectron2", "mmdet-coco"])
@pytest.mark.parametrize("seed", range(4))
def test_frameworks_that_strip_the_boxes_from_masks_keep_the_quirk_of_id_zero(seed, name):
    truth, results = with_masks(*awkward_pair(seed), True)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    stripped = [{key: value for key, value in row.items() if key != "bbox"} for row in results]
    stats = run_pycocotools(*copy.deepcopy((truth, stripped)), "segm").stats
    ours = aplens.evaluate(load(truth, results, masks=True), name).summary
    np.testing.assert_allclose(list(ours.values()), np.where(stats < 0, np.nan, stats), rtol=0, atol=1e-12)


def test_the_cap_of_ultralytics_grows_only_from_8_4_135():
    boxes = [[20 * (k % 20), 20 * (k // 20), 10, 10] for k in range(400)]
    data = load(*one_image(boxes, [(box, {"score": 0.5}) for box in boxes]))
    recalls = [aplens.evaluate(data, f"ultralytics=={v}").average_recall for v in ("8.4.134", "8.4.135")]
    assert recalls == [0.75, 1]


def test_torchmetrics_sizes_a_masked_object_by_its_mask():
    assert [resolve("torchmetrics", None, kind).object_size for kind in ("boxes", "masks")] == [
        "box",
        "field",
    ]


def test_titles_are_short_and_tell_all_presets_apart():
    titles = [preset_title(name) for name in (*PRESETS, "custom")]
    assert len(set(titles)) == len(titles)
    assert all(0 < len(title) <= 34 for title in titles)


@pytest.mark.parametrize("name", [name for name in PRESETS if name.startswith(("mmdet", "tf-"))])
def test_a_tool_with_both_kinds_of_metric_is_titled_by_the_kind(name):
    assert ("COCO" if len(PROTOCOLS[name].thresholds) == 10 else "VOC") in PRESETS[name].title


def test_lists_leave_out_old_versions_that_work_by_name(dense):
    assert "rf-detr" in dense.protocols
    assert "rf-detr-1.5.2" not in dense.protocols
