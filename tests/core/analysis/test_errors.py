"""Error types against the tidecv package; the operating point and the sweep against counting."""

import sys
from collections import Counter
from dataclasses import replace
from unittest.mock import MagicMock

import numpy as np
import pytest

import aplens
from aplens.analysis.error_types import BACKGROUND, DUPLICATE, KINDS, MISSED
from aplens.analysis.operating import confusion
from tests import slow_reference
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
        counts = confusion(result.matches_at(0.5), score).counts(np.arange(classes))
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


@pytest.mark.parametrize("preset", aplens.PROTOCOLS)
def test_each_fix_gives_the_ap_of_the_mended_files(preset):
    (truth, results), rules = awkward_pair(3, images=30), aplens.PROTOCOLS[preset]
    errors = aplens.error_types(load(truth, results), 0.6, preset)

    def ap_of(rows):
        return slow_reference.ap_by_threshold(truth, rows, rules.at(0.6))[0]

    assert errors.ap == pytest.approx(ap_of(results), abs=1e-12, nan_ok=True)
    for kind in (DUPLICATE, BACKGROUND):
        mended = [row for row, its_kind in zip(results, errors.kind, strict=True) if its_kind != kind]
        assert len(mended) < len(results)
        assert errors.fixed[kind] == pytest.approx(ap_of(mended), abs=1e-12, nan_ok=True)


def test_a_detection_inside_a_crowd_is_an_error_only_to_tidecv():
    data = load(*one_image([BOX, ([50, 50, 90, 90], {"iscrowd": 1})], [[60, 60, 10, 10], BOX]))
    assert aplens.error_types(data).counts() == [0, 0, 0, 0, 1, 0]
    assert aplens.error_types(data, 0.5, "tide").counts() == [0] * 6
    assert aplens.error_types(data, 0.5, "tide").summary(0) == "No errors."
    assert aplens.error_types(data, 0.5, "ultralytics").counts() == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("preset", ["coco", "tide", "voc2007", "darknet"])
def test_a_class_that_is_never_detected_loses_everything_to_its_misses(preset):
    cats = [([x, 50, 10, 10], {"category_id": 2}) for x in (0, 50)]
    errors = aplens.error_types(load(*one_image([BOX, *cats], [BOX])), 0.5, preset)
    assert errors.table.loc["cat"].tolist() == pytest.approx([2, 0, 0, 0, 0, 0, 0, 0, 1])
    assert errors.overall["missed"] == pytest.approx(0.5)
    assert errors.summary(1).startswith("Never detected: 2 objects, and no detection of this class. The cost")
    assert errors.summary().endswith(
        "0 false positives and 2 false negatives. No true positive at all in 1 class."
    )


def test_a_class_with_no_true_positive_gains_the_share_that_it_misses():
    data = load(*one_image([BOX, [50, 0, 10, 10], [90, 0, 10, 10], [0, 50, 10, 10]], [[0, 0, 10, 3]]))
    errors = aplens.error_types(data, 0.5, "voc2012")
    assert errors.per_class.loc["dog"].tolist() == [0, 1 / 4, 0, 0, 0, 3 / 4]
    assert errors.summary(0).startswith("Never found: 1 detection and 4 objects, but no true positive.")
    assert errors.summary(1) == "It has no objects to find, and is not in the mAP."
    assert "1 false positive and 4 false negatives (3 missed, 1 under" in errors.summary()


def test_the_match_that_pycocotools_loses_is_told_as_such():
    errors = aplens.error_types(
        load(*one_image([(BOX, {"id": 0})], [BOX, [0, 0, 10, 3]])), 0.5, "pycocotools"
    )
    assert errors.counts() == [0, 1, 0, 1, 0, 1]
    assert errors.per_class.loc["dog", "poor localisation"] == 0
    assert "annotation id 0" in errors.cases(DUPLICATE).title
    assert "annotation id 0" in errors.cases(MISSED)[0].why


@pytest.mark.parametrize("rules", [*aplens.PROTOCOLS, replace(aplens.PROTOCOLS["coco"], size="large")])
def test_without_detections_every_object_is_missed(rules):
    truth, _ = awkward_pair(3)
    errors = aplens.error_types(load(truth, []), 0.5, rules)
    assert errors.counts() == [0] * (len(KINDS) - 1) + [errors.table["objects"].sum()]
    assert errors.cases(MISSED)[0].why == "no detection of its class overlaps it"


def test_the_other_classes_hold_their_errors_and_no_true_positive():
    truth, results = one_image(
        [BOX, ([50, 0, 10, 10], {"category_id": 2}), ([90, 0, 10, 10], {"category_id": 2})],
        [BOX, ([50, 0, 10, 10], {"category_id": 2}), ([90, 0, 10, 10], {"category_id": 3})],
    )
    truth["categories"].append({"id": 3, "name": "background"})
    rows, shown = confusion(aplens.evaluate(load(truth, results)).matches_at(0.5), 0.25), np.array([0])
    assert rows.names(shown) == ["dog", "other classes", "(background)"]
    assert rows.counts(shown).tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert [case.why for case in rows.cases(shown, 1, 1)] == ["lies on “cat”: IoU 1.00"]
    assert rows.table().to_numpy().tolist() == [
        ["dog", "dog", "true positive", 1, 0.25],
        ["cat", "cat", "true positive", 1, 0.25],
        ["cat", "background", "wrong class", 1, 0.25],
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_table_of_a_confusion_matrix_has_every_class(seed):
    truth, results = awkward_pair(seed)
    table = confusion(aplens.evaluate(load(truth, results)).matches_at(0.5), 0.5).table()
    for category in truth["categories"]:
        judged, objects = slow_reference.judge(truth, results, aplens.PROTOCOLS["coco"], category["id"], 0.5)
        kept = Counter(hit for score, hit in judged if score >= 0.5)
        actual, predicted = (table[side] == category["name"] for side in ("actual", "predicted"))
        sums = [table["count"][rows].sum() for rows in (actual & predicted, predicted, actual)]
        assert sums == [kept[True], kept.total(), objects]
