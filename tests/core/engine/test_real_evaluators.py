"""Against the recorded numbers of real evaluators, and against pycocotools as it runs."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pycocotools.cocoeval import Params

import aplens
from aplens.adapters.crosscheck import agreement, run_pycocotools
from tests.simulate import awkward_pair, load, one_image, with_masks

MADE = Path(__file__).parents[2] / "made"
EXPECTED = json.loads((MADE / "expected.json").read_text())


@pytest.mark.parametrize("case", EXPECTED)
def test_recorded_numbers(case):
    data = aplens.load(MADE / case / "gt.json", MADE / case / "results.json")
    for row in EXPECTED[case]:
        if "sweep" in row:
            got, wanted = {"score": aplens.sweep(data, **row["sweep"]).score}, {"score": row["score"]}
        else:
            result = aplens.evaluate(data, row["protocol"], row.get("iou"))
            got = (
                {"map": result.map}
                | result.per_class["ap"].to_dict()
                | (result.summary if "summary" in row else {})
            )
            wanted = (
                {key: row[key] for key in row.keys() & {"map"}}
                | row.get("per_class", {})
                | row.get("summary", {})
            )
        assert wanted
        for key, value in wanted.items():
            assert got[key] == pytest.approx(
                np.nan if value is None else value, abs=row["tolerance"], nan_ok=True
            ), (row, key)


def assert_same_as_pycocotools(truth, results, protocol, masks=False):
    stats = run_pycocotools(*copy.deepcopy((truth, results)), "segm" if masks else "bbox").stats
    ours = aplens.evaluate(load(truth, results, masks=masks), protocol).summary
    np.testing.assert_allclose(list(ours.values()), np.where(stats < 0, np.nan, stats), rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_boxes(seed):
    assert_same_as_pycocotools(*awkward_pair(seed), "coco")


@pytest.mark.parametrize("seed", range(10))
def test_annotation_id_zero(seed):
    truth, results = awkward_pair(seed)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    assert_same_as_pycocotools(truth, results, "pycocotools")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("keep_boxes", "protocol"), [(False, "coco"), (True, "pycocotools")])
def test_masks(seed, keep_boxes, protocol):
    assert_same_as_pycocotools(*with_masks(*awkward_pair(seed), keep_boxes), protocol, masks=True)


def test_boxes_taken_from_masks():
    assert_same_as_pycocotools(*with_masks(*awkward_pair(3)), "coco")


@pytest.mark.parametrize("seed", range(4))
def test_dense_images(seed):
    truth, results = awkward_pair(seed, images=70)
    for row in truth["annotations"] + results:
        row["image_id"] = truth["images"][row["image_id"] % 2]["id"]
    assert_same_as_pycocotools(truth, results, "coco")


@pytest.mark.parametrize("cap", [12, 300])
def test_any_cap_has_figures_where_pycocotools_prints_minus_one(cap):
    truth, results = awkward_pair(5)
    results += [row | {"score": row["score"] / 2} for row in results * 3]
    precision = run_pycocotools(*copy.deepcopy((truth, results)), "bbox", cap).eval["precision"][
        :, :, :, 0, -1
    ]
    summary = aplens.evaluate(load(truth, results), replace(aplens.PROTOCOLS["coco"], cap=cap)).summary
    assert summary["AP"] == pytest.approx(precision[precision > -1].mean(), abs=1e-12)
    assert 0 < summary[f"AR{cap}"] <= 1


@pytest.mark.parametrize("masks", [False, True])
def test_cross_check_agrees(masks):
    assert aplens.cross_check(load(*with_masks(*awkward_pair(1), not masks), masks=masks))["agree"].all()


def test_cross_check_shows_what_repeated_ids_do_to_pycocotools():
    truth, results = awkward_pair(1)
    for annotation in truth["annotations"]:
        annotation["id"] = annotation["id"] % 7 + 1
    data = load(truth, results)
    table = aplens.cross_check(data)
    message = next(f.message for f in aplens.check(data) if f.code == "annotation_ids")
    assert not table["agree"].all()
    assert f"prints an mAP50 of {100 * table.loc['AP50', 'pycocotools']:.1f}" in message


@pytest.mark.parametrize("seed", range(6))
def test_any_size_ranges_and_caps(monkeypatch, seed):
    truth, results = awkward_pair(seed)
    sizes, defaults = {"s": (0, 512), "m": (512, 2560), "l": (2560, 1e10)}, Params.setDetParams

    def with_our_ranges(params):
        defaults(params)
        params.areaRng[1:] = map(list, sizes.values())

    monkeypatch.setattr(Params, "setDetParams", with_our_ranges)
    stats = run_pycocotools(*copy.deepcopy((truth, results)), "bbox").stats
    result = aplens.evaluate(load(truth, results))
    ours = result.summarize(sizes, caps=(1, 10))
    np.testing.assert_allclose(list(ours.values()), np.where(stats < 0, np.nan, stats), rtol=0, atol=1e-12)
    three = run_pycocotools(*copy.deepcopy((truth, results)), "bbox", 3).eval["recall"][:, :, 0, 1]
    assert result.summarize({}, [3])["AR3"] == pytest.approx(three[three > -1].mean(), abs=1e-12)


def test_cross_check_tells_a_figure_of_zero_from_one_that_is_undefined():
    table = aplens.cross_check(load(*one_image([[0, 0, 10, 10]], [[0, 0, 10, 6]])))
    np.testing.assert_allclose(table.loc[["AP50", "AP75", "APl"], "pycocotools"], [1, 0, np.nan])
    assert agreement(table).startswith("pycocotools agrees on all twelve")


def test_the_cross_checks_sentence_names_just_the_figures_that_differ():
    table = pd.DataFrame({"agree": {"AP": False, "AP50": True, "AR1": False}})
    assert agreement(table).startswith("pycocotools differs on AP, AR1.")
