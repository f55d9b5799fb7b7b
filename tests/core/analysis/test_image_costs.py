"""What each image costs: by hand, against slow re-evaluations, and as shares that add up."""

import numpy as np
import pytest

import aplens
from tests.simulate import awkward_pair, load, with_checked_classes
from tests.tasks import TASKS

HERE, THERE = [10, 10, 40, 40], [100, 100, 40, 40]


def by_hand(objects, detections, names="abc"):
    """Objects as (image, box), and detections as (image, box, score)."""
    truth = {
        "images": [{"id": k, "file_name": name} for k, name in enumerate(names)],
        "categories": [{"id": 1, "name": "dog"}],
        "annotations": [
            {"id": k + 1, "image_id": image, "category_id": 1, "bbox": box}
            for k, (image, box) in enumerate(objects)
        ],
    }
    return load(
        truth, [{"image_id": i, "category_id": 1, "bbox": box, "score": s} for i, box, s in detections]
    )


def test_a_miss_costs_its_recall_and_a_false_positive_the_precision_after_it():
    # FP, TP, FP of two objects: AP is 1/2 * 1/2. The last false positive lowers no hit.
    data = by_hand([(0, HERE), (1, HERE)], [(2, HERE, 0.9), (0, HERE, 0.8), (0, THERE, 0.1)])
    table = aplens.image_costs(data, "voc2012").table(score=0.5)
    assert table["cost"].to_dict() == pytest.approx({"b": 0.5, "c": 0.25, "a": 0})
    assert list(table.index) == ["b", "c", "a"]
    assert table[["objects", "hits", "false positives", "misses"]].to_numpy().tolist() == [
        [1, 0, 0, 1],
        [0, 0, 1, 0],
        [1, 1, 0, 0],
    ]


@pytest.mark.parametrize("protocol", ["coco", "voc2007", "voc2012", "pycocotools", "lvis", "tide"])
@pytest.mark.parametrize("seed", range(6))
def test_the_costs_add_up_to_what_is_lacking(seed, protocol):
    data = load(*with_checked_classes(*awkward_pair(seed, images=10)))
    costs = aplens.image_costs(data, protocol)
    table = costs.table()
    assert table["cost"].sum() == pytest.approx(1 - costs.result.map)
    assert (table[["by false positives", "by misses"]] >= -1e-15).all(axis=None)
    for name, ap in costs.result.per_class["ap"].dropna().items():
        assert costs.table(name)["cost"].sum() == pytest.approx(1 - ap)


@pytest.mark.parametrize(("convert", "options"), TASKS)
def test_every_geometry(convert, options):
    costs = aplens.image_costs(load(*convert(*awkward_pair(1, images=12)), **options))
    assert costs.table()["cost"].sum() == pytest.approx(1 - costs.result.map)


def test_the_order_follows_what_making_an_image_perfect_gains(scenes_json):
    truth, results = scenes_json
    table = aplens.image_costs(load(truth, results), "coco", 0.5).table()

    def if_perfect(name):
        [image] = [image["id"] for image in truth["images"] if image["file_name"] == name]
        own = [
            row | {"score": 1.0}
            for row in truth["annotations"]
            if row["image_id"] == image and not row["iscrowd"]
        ]
        others = [row for row in results if row["image_id"] != image]
        return aplens.evaluate(load(truth, others + own), "coco", 0.5).map

    assert np.corrcoef(table["cost"], list(map(if_perfect, table.index)))[0, 1] > 0.9


def test_images_of_one_name_stay_apart():
    data = by_hand([(0, HERE), (1, HERE)], [(0, HERE, 0.9)], names=["a.jpg", "a.jpg"])
    assert list(aplens.image_costs(data).table().index) == ["a.jpg (1)", "a.jpg (0)"]
