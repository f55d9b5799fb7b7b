"""A class's diagnosis, against the whole dataset's own numbers and against planted causes."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

import aplens
import aplens_samples as samples
from aplens.adapters.crosscheck import run_pycocotools
from tests.simulate import awkward_pair, load


def planted(change):
    """A good detector on 60 images with a dog, a cat and a bird each. `change` gives a dog's detections."""
    rng, objects, results = random.Random(0), [], []
    for image in range(60):
        for label in (1, 2, 3):
            row = {"image_id": image, "category_id": label, "bbox": [200 * label, 10, 100, 100]}
            objects.append(row | {"id": len(objects) + 1, "area": 10_000, "iscrowd": 0})
            found = row | {"score": rng.uniform(0.5, 0.9)}
            results += change(found) if label == 1 else [found]
    images = [{"id": k, "file_name": f"{k}.jpg", "width": 900, "height": 900} for k in range(60)]
    classes = [{"id": k + 1, "name": name} for k, name in enumerate(["dog", "cat", "bird"])]
    return {"images": images, "categories": classes, "annotations": objects}, results


def pycocotools_ap_of_dog(truth, results):
    dogs = truth | {"annotations": [row for row in truth["annotations"] if row["category_id"] == 1]}
    return run_pycocotools(dogs, [dict(row) for row in results], "bbox").stats[0]


@pytest.mark.parametrize(
    "protocol", ["coco", "voc2012", replace(aplens.PROTOCOLS["coco"], cap=aplens.Cap(4, "image"))]
)
@pytest.mark.parametrize("seed", range(5))
def test_what_is_lost_is_the_mean_of_the_error_types_of_the_whole(seed, protocol):
    data, thresholds = load(*awkward_pair(seed, images=12)), (0.3, 0.5, 0.75)
    by_iou = [aplens.error_types(data, iou, protocol).per_class for iou in thresholds]
    for name in data.classes.labels:
        expected = sum(table.loc[name] for table in by_iou) / 3
        lost = aplens.diagnose(data, name, protocol, thresholds).lost
        assert lost[expected.notna()].tolist() == pytest.approx(expected.dropna().tolist())


def test_a_class_that_is_weak_only_at_high_thresholds_is_diagnosed_there():
    found = aplens.diagnose(load(*planted(lambda row: [row | {"bbox": [220, 10, 100, 100]}])), "dog")
    assert found.result.ap_by_threshold[0, 0] == 1  # an IoU of 2/3 passes four of the ten thresholds
    assert (found.ap, found.iou, found.lost["poor localisation"]) == pytest.approx((0.4, 0.7, 0.6))
    assert [advice.cause for advice in found.advice] == ["poor localisation"]
    assert "furthest behind at 0.70, with 0.0 against the other classes' 100.0" in found.standing


def test_the_class_that_it_is_taken_for_is_named():
    truth, results = planted(lambda row: [row | {"category_id": 2} if row["image_id"] % 3 == 0 else row])
    found = aplens.diagnose(load(truth, results), "dog")
    assert found.confused_with.reset_index().to_numpy().tolist() == [["cat", 20, 0]]
    assert "between it and “cat”" in found.advice[0].text
    assert found.advice[0].gain == pytest.approx(1 - pycocotools_ap_of_dog(truth, results))


def test_the_gain_of_a_stricter_nms_is_that_of_the_file_without_its_duplicates():
    truth, results = planted(
        lambda row: [row, row | {"bbox": [225, 10, 100, 100], "score": row["score"] - 0.02}]
    )
    [nms] = [
        advice for advice in aplens.diagnose(load(truth, results), "dog").advice if advice.cause == "NMS"
    ]
    assert "at IoU 0.50" in nms.text  # their IoU is 0.6
    assert nms.gain == pytest.approx(1 - pycocotools_ap_of_dog(truth, results))


def test_one_image_with_many_of_the_false_positives_is_pointed_out():
    def with_false(row):
        count = 14 if row["image_id"] == 7 else row["image_id"] % 10 == 0
        return [row, *(row | {"bbox": [60 * k, 500, 50, 50], "score": 0.95} for k in range(count))]

    truth, results = planted(with_false)
    advice = aplens.diagnose(load(truth, results), "dog").advice[1]
    assert "Look at 7.jpg, which has 14 of its 20 false positives" in advice.text
    others = truth | {"annotations": [row for row in truth["annotations"] if row["image_id"] != 7]}
    without = pycocotools_ap_of_dog(others, [row for row in results if row["image_id"] != 7])
    assert advice.gain == pytest.approx(without - pycocotools_ap_of_dog(truth, results))


def test_a_class_that_is_never_detected_and_one_that_is_perfect():
    data = load(*planted(lambda row: []))
    assert "The results have no detection of this class" in str(aplens.diagnose(data, "dog"))
    assert aplens.diagnose(data, "cat").advice == []
    assert aplens.diagnose(data, "dog").interval == (0, 3 / 60)
    assert aplens.diagnose(data, "cat").interval == (1 - 3 / 60, 1)


def test_few_objects_are_counted_and_none_is_no_error(scenes_json):
    truth, results = scenes_json
    dogs = [row for row in truth["annotations"] if row["category_id"] == 1 and not row["iscrowd"]]
    others = [row for row in truth["annotations"] if row["category_id"] != 1]
    for kept, said in ((3, "on only 3 objects"), (0, "dog has no objects to find")):
        assert said in str(
            aplens.diagnose(load(truth | {"annotations": others + dogs[:kept]}, results), "dog")
        )


def test_sizes_are_those_of_the_whole(scenes):
    sizes = aplens.diagnose(scenes, "dog").sizes
    for size in ("small", "medium"):
        whole = aplens.evaluate(scenes).of_size(size).per_class.loc["dog"]
        assert tuple(sizes.loc[size]) == pytest.approx((whole["objects"], whole["ap"]))


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ((samples.SCENES_TRUTH, samples.DETECTOR_A), {"masks": True}),
        ((samples.POSES_TRUTH, samples.POSES_A), {"keypoints": True}),
        ((samples.ORIENTED_TRUTH, samples.ORIENTED_A), {}),
    ],
)
def test_every_geometry(files, options):
    data = aplens.load(*files, **options)
    found = aplens.diagnose(data, data.classes.labels[0])
    assert found.interval[0] < found.ap < found.interval[1]
    assert found.advice[0].gain == np.nanmax(found.lost) > 0


def test_misses_under_one_condition_are_put_down_to_it():
    truth, results = planted(lambda row: [] if row["image_id"] % 3 == 0 else [row])
    truth["images"] = [
        image | {"light": "glare" if image["id"] % 3 == 0 else "day"} for image in truth["images"]
    ]
    advice = aplens.diagnose(load(truth, results), "dog").advice[1]
    assert "Add examples of “light: glare”, where its AP is 0.0 on 20 objects" in advice.text
    assert advice.gain == pytest.approx(1 - pycocotools_ap_of_dog(truth, results))


@pytest.mark.parametrize("seed", range(4))
def test_a_kind_that_costs_anything_has_its_cases(seed):
    data = load(*awkward_pair(seed, images=12))
    for name in data.classes.labels:
        found = aplens.diagnose(data, name)
        assert found.counts == [len(found.cases(kind)) for kind in range(6)]
        assert all(count for count, gain in zip(found.counts, found.lost, strict=True) if gain > 0.0005)


def test_the_diagnosis_and_the_export_name_the_same_mildest_nms():
    truth, results = planted(
        lambda row: [row, row | {"bbox": [225, 10, 100, 100], "score": row["score"] - 0.02}]
    )
    data = load(truth, results)
    written = json.loads(aplens.thresholds(data).to_json(nms=aplens.map_by_nms(data)))["stricter_nms"]
    assert (written["nms_threshold"], written["scope"], written["dropped"]) == (0.5, "within each class", 60)
