"""OKS and the ten keypoint figures, against pycocotools as it runs."""

import copy

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import aplens
from tests.simulate import awkward_pair, load, with_keypoints


def run_pycocotools(truth, results, sigmas=None):
    known = COCO()
    known.dataset = copy.deepcopy(truth)
    known.createIndex()
    evaluation = COCOeval(known, known.loadRes(copy.deepcopy(results)), "keypoints")
    if sigmas is not None:
        evaluation.params.kpt_oks_sigmas = np.array(sigmas)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def any_poses(seed):
    """One case in three has sigmas of its own, and one in four has results without boxes."""
    count = [17, 17, 5, 17, 17, 17, 17, 17, 1][seed % 9]
    sigmas = np.random.default_rng(seed).uniform(0.03, 0.2, count).tolist() if seed % 3 == 2 else None
    return *with_keypoints(*awkward_pair(seed), count, keep_boxes=seed % 4 > 0), sigmas


def assert_same_figures(truth, results, sigmas):
    stats = run_pycocotools(truth, results, sigmas).stats
    ours = aplens.evaluate(load(truth, results, keypoints=True, sigmas=sigmas), "coco").summary
    assert " ".join(ours) == "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl"
    np.testing.assert_allclose(list(ours.values()), np.where(stats < 0, np.nan, stats), rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(45))
def test_the_ten_figures(seed):
    assert_same_figures(*any_poses(seed))


@pytest.mark.parametrize("seed", range(4))
def test_images_with_more_than_twenty_detections(seed):
    truth, results = with_keypoints(*awkward_pair(seed, images=40))
    for row in truth["annotations"] + results:
        row["image_id"] = truth["images"][row["image_id"] % 2]["id"]
    assert_same_figures(truth, results, None)


@pytest.mark.parametrize("seed", range(12))
def test_the_oks_of_every_pair(seed):
    truth, results, sigmas = any_poses(seed)
    theirs, expected = (
        run_pycocotools(truth, results, sigmas),
        np.zeros((len(results), len(truth["annotations"]))),
    )
    for key, table in theirs.ious.items():
        if len(table):
            ranked = sorted(theirs._dts[key], key=lambda row: -row["score"])
            expected[np.ix_(*([row["id"] - 1 for row in rows] for rows in (ranked, theirs._gts[key])))] = (
                table
            )
    data = load(truth, results, keypoints=True, sigmas=sigmas)
    pairs, found = data.detections.overlaps(data.objects, len(data.images), 0), np.zeros_like(expected)
    found[pairs.detection, pairs.object] = pairs.iou
    assert expected.any()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
