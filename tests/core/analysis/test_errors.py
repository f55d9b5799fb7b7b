"""Error types against the tidecv package; the operating point and the sweep against counting."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest

import aplens
from aplens.analysis.operating import confusion
from tests.simulate import awkward_pair, load, one_image

BOX = [0, 0, 10, 10]


@pytest.mark.parametrize("seed", range(25))
def test_error_types_equal_tidecv(monkeypatch, seed):
    for only_for_drawing in ("cv2", "tidecv.plotting"):
        monkeypatch.setitem(sys.modules, only_for_drawing, MagicMock())
    import tidecv

    (truth, results), iou = awkward_pair(seed, tied=False, images=10), [0.5, 0.7][seed % 2]
    known, found = tidecv.Data("truth"), tidecv.Data("results")
    for category in truth["categories"]:
        known.add_class(category["id"], category["name"])
    for image in truth["images"]:
        known.add_image(image["id"], image["file_name"])
    for a in truth["annotations"]:
        (known.add_ignore_region if a["iscrowd"] else known.add_ground_truth)(
            a["image_id"], a["category_id"], a["bbox"]
        )
    for row in results:
        found.add_detection(row["image_id"], row["category_id"], row["score"], row["bbox"])
    run = tidecv.TIDE().evaluate(known, found, pos_threshold=iou)

    ours = aplens.error_types(load(truth, results), iou)
    assert ours.counts() == list(run.count_errors().values())
    assert 100 * ours.map == pytest.approx(run.ap, abs=1e-9)
    assert (100 * ours.overall).tolist() == pytest.approx(list(run.fix_main_errors().values()), abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("protocol", ["coco", "voc2012"])
def test_the_confusion_matrix_agrees_with_the_counts(seed, protocol):
    data = load(*awkward_pair(seed))
    result, classes = aplens.evaluate(data, protocol), len(data.classes)
    for score in (0, 0.5, 0.51, 2):
        counts = confusion(result.matches_at(0.5), score).counts(np.arange(classes), classes)
        for k, name in enumerate(data.classes.labels):
            point = aplens.OperatingPoints(result.curve(name, 0.5)).at(score)
            assert (counts[k, k], counts[:, k].sum(), counts[k].sum()) == (
                point.tp,
                point.tp + point.fp,
                point.tp + point.fn,
            )


def test_a_wrong_class_lands_off_the_diagonal():
    data = load(*one_image([BOX], [(BOX, {"category_id": 2})]))
    rows = confusion(aplens.evaluate(data).matches_at(0.5), 0)
    assert (rows.actual.tolist(), rows.predicted.tolist()) == ([0], [1])


def test_a_threshold_never_splits_equal_scores():
    data = aplens.from_ranking([True, True, False, False, False, True], 3, [0.9, 0.5, 0.5, 0.5, 0.5, 0.1])
    points = aplens.OperatingPoints(aplens.evaluate(data).curve("object"))
    assert points.at(0.5) == (0.5, 2, 3, 1)
    assert points.for_precision(0.95) == (0.9, 1, 0, 2)
    assert points.best_f1() == (0.1, 3, 3, 0)


def test_the_notebook_sweep_forgives_a_duplicate():
    mask = np.ones((1, 4, 4))
    twice = np.concatenate([mask, mask])
    assert aplens.sweep_masks(twice, mask).score == 0.5
    assert aplens.sweep_masks(twice, mask, one_to_one=False).score == 1


def test_the_sweep_with_empty_sides():
    mask = np.ones((1, 4, 4))
    assert aplens.sweep_masks([], mask).score == aplens.sweep_masks(mask, []).score == 0
    assert aplens.sweep_masks(mask, np.concatenate([mask, mask]), one_to_one=False).score == 0
    assert np.isnan(aplens.sweep_masks([], []).score)
    with pytest.raises(aplens.InputError, match="different sizes"):
        aplens.sweep_masks(mask, np.ones((1, 5, 5)))


def two_errors():
    """Two dogs and a cat. By score: a dog on nothing, a dog found, a dog called a cat, and the cat found."""
    second, cat = [50, 0, 10, 10], ([100, 0, 10, 10], {"category_id": 2})
    detections = [[0, 100, 10, 10], BOX, (second, {"category_id": 2}), cat]
    return aplens.error_types(load(*one_image([BOX, second, cat], detections)))


def test_each_kind_costs_a_class_what_fixing_it_would_gain():
    costs, half = two_errors().per_class, 51 / 101  # the recall points up to 1/2
    assert costs.loc["dog"].tolist() == pytest.approx([2 / 3 - half / 2, 0, 0, 0, half - half / 2, 0])
    assert costs.loc["cat"].tolist() == pytest.approx([1 - 1 / 2, 0, 0, 0, 0, 0])


def test_a_wrong_class_is_counted_for_both_of_its_classes():
    errors = two_errors()
    assert (errors.counts(0), errors.counts(1)) == ([1, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, 0])
