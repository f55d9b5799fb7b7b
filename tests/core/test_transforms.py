"""Each transform against the same change made to the files."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
import aplens_samples as samples
from aplens import NMS, DetectionCap, InputError, ScoreCut, Subset
from aplens.adapters.export import to_coco
from tests.simulate import awkward_pair, load, with_masks


def greedily(results, keeps):
    kept = []
    for row in sorted(results, key=lambda row: -row["score"]):
        if keeps(row, [other for other in kept if other["image_id"] == row["image_id"]]):
            kept.append(row)
    return [row for row in results if any(row is other for other in kept)]


def of_its_class(row, others):
    return [other for other in others if other["category_id"] == row["category_id"]]


def stands_clear(row, others, iou):
    shape = "segmentation" if "segmentation" in row else "bbox"
    return all(coco_mask.iou([row[shape]], [other[shape]], [0])[0, 0] <= iou for other in others)


KEEPS = {
    ScoreCut(0.5): lambda row, _: row["score"] >= 0.5,
    DetectionCap(3): lambda _, kept: len(kept) < 3,
    DetectionCap(2, "class"): lambda row, kept: len(of_its_class(row, kept)) < 2,
    NMS(0.5): lambda row, kept: stands_clear(row, of_its_class(row, kept), 0.5),
    NMS(0, across_classes=True): lambda row, kept: stands_clear(row, kept, 0),
}


@pytest.mark.parametrize("transform", KEEPS, ids=str)
@pytest.mark.parametrize("seed", range(8))
def test_dropping_detections(transform, seed):
    masks = seed % 2 == 1
    truth, results = with_masks(*awkward_pair(seed)) if masks else awkward_pair(seed)
    kept = greedily(results, KEEPS[transform])
    assert 0 < len(kept) < len(results)
    assert to_coco(transform(load(truth, results, masks=masks))) == to_coco(load(truth, kept, masks=masks))


@pytest.mark.parametrize("seed", range(5))
def test_a_subset_scores_as_files_that_hold_only_it(seed):
    truth, results = awkward_pair(seed)
    images, classes = truth["images"][:4], truth["categories"][:2]

    def inside(rows):
        return [r for r in rows if r["image_id"] in [i["id"] for i in images] and r["category_id"] in (1, 3)]

    data = load(truth, results)
    data = replace(data, images=replace(data.images, attributes={"id": np.array(data.images.ids)}))
    subset = Subset([images[0]["file_name"], *(i["id"] for i in images[1:])], ["dog", 3])(data)
    plain = load(
        {"images": images, "categories": classes, "annotations": inside(truth["annotations"])},
        inside(results),
    )
    np.testing.assert_equal(aplens.evaluate(subset).summary, aplens.evaluate(plain).summary)
    assert subset.images.attributes["id"].tolist() == list(plain.images.ids)
    assert subset.describe().endswith("; only 4 images and 2 classes kept.")


def test_repairs_are_values_that_outlast_their_dataset():
    first, second = (aplens.load(samples.SCENES_TRUTH, samples.PLANTED_MISTAKES) for _ in range(2))
    findings = aplens.check(first)
    repairs = pickle.loads(pickle.dumps([finding.repair for finding in findings]))
    assert set(repairs) == {finding.repair for finding in aplens.check(second)}
    for repair in repairs:
        second = repair(second)
    assert aplens.evaluate(second, iou=0.5).map == findings[-1].repaired_map
    assert second.origin.transforms == tuple(repairs)


@pytest.mark.parametrize(
    "make",
    [lambda: ScoreCut(np.nan), lambda: DetectionCap(0), lambda: NMS(50), lambda: Subset(classes="dgo")],
)
def test_senseless_transforms(scenes, make):
    with pytest.raises(InputError):
        make()(scenes)
