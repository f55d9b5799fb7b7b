"""Thresholds, reliability and NMS, against cutting the files and counting."""

import json
import math

import numpy as np
import pytest

import aplens
from tests import slow_reference
from tests.simulate import awkward_pair, load, one_image
from tests.tasks import TASKS


def counted(data, protocol, threshold):
    """Each class's TP, FP and FN, from matching again after the cut."""
    result = aplens.evaluate(aplens.ScoreCut(threshold)(data), protocol, 0.5)
    matches, label = result.matches_at(), result.data.detections.label
    tp, fp = (
        np.bincount(label[matches.having(verdict)], minlength=len(data.classes))
        for verdict in (aplens.Verdict.TP, aplens.Verdict.FP)
    )
    return np.column_stack([tp, fp, result.objects - tp])


def f1(tp, fp, fn):
    return 2 * tp / max(2 * tp + fp + fn, 1)


@pytest.mark.parametrize(("shapes", "options"), TASKS)
def test_the_exported_thresholds_are_the_best_and_make_the_cuts_that_they_describe(shapes, options):
    data = load(*shapes(*awkward_pair(2, images=12)), **options)
    protocol = next(iter(data.protocols))
    written = json.loads(aplens.thresholds(data).to_json({"run": "mine"}))
    every_cut = [counted(data, protocol, score) for score in set(data.detections.score.tolist())]

    total = counted(data, protocol, written["threshold"]).sum(axis=0)
    assert [written["with_threshold"][name] for name in ("tp", "fp", "fn")] == total.tolist()
    assert f1(*total) == max(f1(*cut.sum(axis=0)) for cut in every_cut)
    for label, row in enumerate(written["classes"]):
        own = counted(data, protocol, written["class_thresholds"][row["name"]])[label]
        assert [row["id"], row["tp"], row["fp"], row["fn"]] == [data.classes.ids[label], *own]
        assert f1(*own) == max(f1(*cut[label]) for cut in every_cut)
    assert {"protocol": protocol, "run": "mine", data.similarity(): 0.5}.items() <= written[
        "computed_on"
    ].items()


def test_a_precision_is_met_or_the_class_is_said_to_take_the_one_threshold():
    boxes = [[40 * k, 0, 30, 30] for k in range(5)]
    cat = {"category_id": 2}
    found = [boxes[0], (boxes[4], cat), (boxes[2], cat), boxes[3], boxes[1]]
    chosen = aplens.thresholds(load(*one_image([*boxes[:2], (boxes[2], cat)], found)), precision=0.65)
    assert chosen.overall == 0.7  # two of three
    assert (chosen.by_class, chosen.chosen_by) == ((0.5, 0.7), ("65% precision", "one threshold"))
    assert chosen.overall_chosen_by == "65% precision"
    assert "For 2 of 2 classes it rests on fewer than 30 objects, and on as few as 1." in chosen.summary()


def test_a_precision_that_no_threshold_gives_is_not_claimed():
    data = load(*one_image([[0, 0, 9, 9]], [[50, 50, 9, 9], [0, 0, 9, 9]]))
    assert json.loads(aplens.thresholds(data, precision=0.9).to_json())["threshold_chosen_by"] == "best F1"


@pytest.mark.parametrize("precision", [None, 0.8])
def test_held_out_figures_are_those_of_tuning_on_one_half_and_cutting_the_other(scenes, precision):
    halves = [aplens.Subset(images=scenes.images.ids[k::2])(scenes) for k in (0, 1)]
    one = each = 0
    for tuned_on, tried_on in (halves, halves[::-1]):
        tuned = aplens.thresholds(tuned_on, precision=precision)
        one += counted(tried_on, "coco", tuned.overall)
        each += np.array([counted(tried_on, "coco", own)[k] for k, own in enumerate(tuned.by_class)])
    held_out = aplens.thresholds(scenes, precision=precision).held_out
    assert held_out[["TP", "FP", "FN"]].to_numpy().tolist() == [one.sum(0).tolist(), each.sum(0).tolist()]
    assert held_out["mean F1"].iloc[1] == pytest.approx(
        np.mean([f1(*row) for row in each if row[0] + row[2]])
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": 95}, "from 0 to 1"),
        ({"overall": math.nan}, "finite number"),
        ({"by_class": {"dog": "high"}}, "finite number"),
        ({"by_class": {"dgo": 0.5}}, "nearest are: dog"),
    ],
)
def test_bad_options_are_named(scenes, options, message):
    with pytest.raises(aplens.InputError, match=message):
        aplens.thresholds(scenes, **options)


@pytest.mark.parametrize("objects", [[], [[0, 0, 9, 9]]])
def test_a_detector_that_finds_nothing(objects):
    data = load(*one_image(objects, []))
    chosen = aplens.thresholds(data)
    assert json.loads(chosen.to_json())["with_threshold"]["precision"] is None
    assert (
        aplens.reliability(chosen.pooled)["detections"].sum() == aplens.map_by_nms(data)["dropped"].sum() == 0
    )


@pytest.mark.parametrize("rescale", [lambda p: p, lambda p: round(p, 1), lambda p: 9 * p - 4])
def test_reliability_against_counting(rescale):
    truth, results = awkward_pair(4, images=30)
    data = load(truth, [row | {"score": rescale(row["score"])} for row in results])
    matches = aplens.evaluate(data).matches_at(0.5)
    rows = matches.table(np.arange(len(results))).query("verdict in ('TP', 'FP')")
    table = aplens.reliability(aplens.thresholds(data).pooled)
    assert table["detections"].sum() == len(rows)
    for k, own in table.iterrows():
        inside = rows[(rows["score"] >= own["from"]) & ((rows["score"] < own["to"]) | (k == 9))]
        expected = [len(inside), inside["score"].mean(), (inside["verdict"] == "TP").mean()]
        np.testing.assert_allclose(own[["detections", "mean score", "precision"]], expected, atol=1e-12)


def test_the_interval_is_wilsons():
    curve = aplens.evaluate(aplens.from_ranking([True] * 8 + [False] * 2, objects=8)).curve("object")
    np.testing.assert_allclose(
        aplens.reliability(curve, 1).loc[0, ["low", "high"]], [0.4902, 0.9433], atol=1e-4
    )


def test_map_by_nms_against_a_slow_nms():
    truth, results = awkward_pair(5, tied=False, images=15)
    table = aplens.map_by_nms(load(truth, results), "voc2012", [0.3, 0.6, 1])
    for scope, iou, dropped, value, _ in table.itertuples(index=False):
        kept = []
        for row in sorted(results, key=lambda row: -row["score"]):
            shared = ["image_id"] if scope == "across classes" else ["image_id", "category_id"]
            rivals = [other for other in kept if all(other[key] == row[key] for key in shared)]
            if all(slow_reference.overlap(row, other) <= iou for other in rivals):
                kept.append(row)
        assert dropped == len(results) - len(kept)
        expected = slow_reference.mean_ap(truth, kept, aplens.PROTOCOLS["voc2012"]) if dropped else math.nan
        assert value == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("shapes", "options"), TASKS[1:])
def test_map_by_nms_is_that_of_each_nms_alone(shapes, options):
    data = load(*shapes(*awkward_pair(2, images=12)), **options)
    for scope, iou, _, value, _ in aplens.map_by_nms(data, ious=[0.3, 0.7]).itertuples(index=False):
        suppressed = aplens.NMS(iou, scope == "across classes")(data)
        assert value == aplens.evaluate(suppressed, next(iter(data.protocols))).map
