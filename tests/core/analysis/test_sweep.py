"""The sweep's tables, against cases worked by hand."""

import pytest

import aplens
from aplens.analysis.sweep import beside_ap
from tests.simulate import load, one_image

BOX = [0, 0, 10, 10]


def two_images():
    """In a.jpg, one object found twice. In b.jpg, one of four objects found, at IoU 0.75."""
    in_b = {"image_id": 2}
    objects = [BOX, *(([x, 0, 10, 10], in_b) for x in (0, 20, 40, 60))]
    truth, results = one_image(objects, [BOX, BOX, ([0, 0, 10, 7.5], in_b)])
    truth["images"].append({"id": 2, "file_name": "b.jpg"})
    return load(truth, results)


def test_the_worst_image_comes_first_with_its_counts_at_the_loosest_threshold():
    assert aplens.sweep(two_images()).per_image.to_dict("records") == [
        {"image": "b.jpg", "score": 1 / 8, "tp": 1, "fp": 0, "fn": 3},
        {"image": "a.jpg", "score": 1 / 2, "tp": 1, "fp": 1, "fn": 0},
    ]


@pytest.mark.parametrize(
    ("iou", "row"),
    [
        (0.7, {"TP": 2, "FP": 1, "FN": 3, "Sweep": (1 / 2 + 1 / 4) / 2, "Notebook": (1 + 1 / 4) / 2}),
        (0.75, {"TP": 1, "FP": 2, "FN": 4, "Sweep": (1 / 2 + 0) / 2, "Notebook": (1 + 0) / 2}),
    ],
)
def test_both_sweeps_need_more_than_the_threshold_where_coco_needs_as_much(iou, row):
    coco = (21 + 20 * 2 / 3) / 101
    assert beside_ap(two_images()).loc[iou].to_dict() == pytest.approx(row | {"COCO AP": coco})
