"""Any mix of rules, against the slow and obvious version."""

import random
from dataclasses import fields, replace
from itertools import combinations
from typing import get_args, get_type_hints

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
from aplens import PROTOCOLS, RULES, Cap, InputError, Protocol
from aplens.analysis.readings import outline
from aplens.data.ranking import by_score
from tests import slow_reference
from tests.simulate import (
    HEIGHT,
    WIDTH,
    awkward_pair,
    load,
    with_angles,
    with_checked_classes,
    with_keypoints,
    with_masks,
)

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning:pycocotools")

VALUES = {name: list(rule.choices) for name, rule in RULES.items() if rule.choices} | {
    "score_floor": [None, 0.2, 0.5],
    "cap": [None, Cap(2), Cap(6, "image"), Cap(8, "dataset")],
    "size": [*RULES["size"].choices, (200, 2560)],
    "thresholds": [(0.5,), (0.25, 0.5), (0.5, 0.75, 1.0), (0.6, 0.8, 0.9)],
    "integration": [*RULES["integration"].choices, "21-point"],
}
SEEDS = range(400)


def any_protocol(seed):
    rng = random.Random(seed)
    rules = Protocol(**{name: rng.choice(values) for name, values in VALUES.items()})
    return replace(rules, size="all") if rng.random() < 0.4 else rules  # a range hides most objects


def with_ladder(truth, results):
    """One more class, of ten objects found at IoU 0.50, 0.55, ... 0.95, so that floats decide."""
    for k in range(10):
        row = {"image_id": 1000 + k, "category_id": 20, "bbox": [0, 0, 20, 10]}
        flags = {"id": 1000 + k, "area": 200, "iscrowd": 0, "difficult": 0}
        truth["images"].append({"id": 1000 + k, "file_name": f"{k}.jpg", "width": WIDTH, "height": HEIGHT})
        truth["annotations"].append(row | flags)
        results.append(row | {"bbox": [0, 0, 10 + k, 10], "score": 0.6 + k / 100})
    truth["categories"].append({"id": 20, "name": "ladder"})
    return truth, results


def with_pixels(row):
    shape = row["segmentation"]
    if isinstance(shape, list):
        shape = coco_mask.merge(coco_mask.frPyObjects(shape, HEIGHT, WIDTH))
    elif isinstance(shape["counts"], list):
        shape = coco_mask.frPyObjects(shape, HEIGHT, WIDTH)
    return row | {"pixels": coco_mask.decode(shape).astype(bool)}


def any_case(seed):
    """The dataset, and the same rows for the slow version. Ids start at 0, and the geometries take turns."""
    truth, results = awkward_pair(seed)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    geometry = ["masks", "boxes", "keypoints", "boxes", "oriented", "boxes", "boxes"][seed % 7]
    if geometry == "boxes":
        truth, results = with_ladder(truth, results)
    if seed % 2:
        truth, results = with_checked_classes(truth, results)
    if geometry == "masks":
        truth, results = with_masks(truth, results, keep_boxes=seed % 3 > 0)
        as_pixels = truth | {"annotations": [with_pixels(a) for a in truth["annotations"]]}
        return load(truth, results, masks=True), as_pixels, [with_pixels(row) for row in results]
    if geometry == "keypoints":
        truth, results = with_keypoints(truth, results, 17 if seed % 3 else 7)
    elif geometry == "oriented":
        truth, results = with_angles(truth, results)
    data = load(truth, results, keypoints=geometry == "keypoints")
    assert data.geometry.key == geometry
    if seed % 4 < 2:
        data = replace(data, origin=replace(data.origin, yolo_labels=True))
        truth["annotations"] = [row | {"in_yolo_labels": True} for row in truth["annotations"]]
    return data, truth, results


def agreed_ap(data, truth, results, rules):
    expected = slow_reference.ap_by_threshold(truth, results, rules)
    np.testing.assert_allclose(
        aplens.evaluate(data, rules).ap_by_threshold, expected, rtol=0, atol=1e-12, err_msg=str(rules)
    )
    return expected


@pytest.mark.parametrize("seed", SEEDS)
def test_any_mix_of_rules(seed):
    agreed_ap(*any_case(seed), any_protocol(seed))


@pytest.mark.parametrize("name", [field.name for field in fields(Protocol)])
def test_every_field_is_varied_and_each_value_changes_the_slow_answer(name):
    assert len(VALUES[name]) > 1
    assert {getattr(any_protocol(seed), name) for seed in SEEDS} == set(VALUES[name])
    alike = list(combinations(VALUES[name], 2))
    for seed in SEEDS:
        case, rules = any_case(seed), any_protocol(seed)
        ap = {value: agreed_ap(*case, replace(rules, **{name: value})) for value in VALUES[name]}
        alike = [(a, b) for a, b in alike if np.allclose(ap[a].mean(0), ap[b].mean(0), 0, 1e-9, True)]
        if not alike:
            break
    assert not alike


@pytest.mark.parametrize("seed", range(40))
def test_curve_matches_and_outline_all_give_the_ap(seed):
    rules = replace(any_protocol(seed), size=["all", "medium"][seed % 2]).at(0.5)
    result = aplens.evaluate(load(*awkward_pair(seed)), rules)
    for name, row in result.per_class[result.per_class["objects"] > 0].iterrows():
        curve, counted = result.curve(name), result.matches(name).dropna(subset="rank")
        x, y = outline(curve, rules)
        assert aplens.compute_ap(curve.recall, curve.precision, rules) == pytest.approx(row["ap"], abs=1e-12)
        assert slow_reference.trapezoid(y, x) == pytest.approx(row["ap"], abs=1e-12)
        assert (counted["verdict"] == "TP").cumsum().tolist() == curve.tp.tolist()
        assert counted["precision"].tolist() == curve.precision.tolist()


@pytest.mark.parametrize("seed", range(70))
def test_a_resample_is_the_slow_answer_on_the_copies(seed):
    data, truth, results = any_case(seed)
    rules = replace(any_protocol(seed), id_zero="match", oks_sigmas="equal")
    if rules.cap and rules.cap.per == "dataset":  # it is applied before images are drawn
        rules = replace(rules, cap=None)
    copies = np.random.default_rng(seed).integers(3, size=len(data.images))
    drawn = dict(zip(data.images.ids, copies.tolist(), strict=True))

    def copied(rows, key):
        return [row | {key: 10 * row[key] + copy} for row in rows for copy in range(drawn[row[key]])]

    annotations = [a | {"id": k} for k, a in enumerate(copied(truth["annotations"], "image_id"))]
    truth = truth | {"images": copied(truth["images"], "id"), "annotations": annotations}
    ap = slow_reference.ap_by_threshold(truth, copied(results, "image_id"), rules)
    expected = (
        np.nan if np.isnan(ap).all() else np.mean([np.nanmean(row) for row in ap if not np.isnan(row).all()])
    )
    assert aplens.evaluate(data, rules).resampled_map(copies) == pytest.approx(
        expected, abs=1e-12, nan_ok=True
    )


def test_ranking_tells_apart_scores_that_differ_in_their_last_bit():
    rng = np.random.default_rng(0)
    scores = np.concatenate(
        [1 - rng.integers(0, 50, 300) * 2.0**-53, rng.normal(0, 5, 300), [0.0, -0.0, 0.0]]
    )
    data = aplens.from_ranking([False] * len(scores), 1, scores)
    assert by_score(data, False).tolist() == np.argsort(-scores, kind="stable").tolist()


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e300])
def test_ranking_is_a_stable_sort_over_any_range_of_scores(scale):
    rng = np.random.default_rng(0)
    for scores in (rng.random(3000), rng.random(3000).round(2), rng.normal(size=3000), np.ones(3)):
        data = aplens.from_ranking([False] * len(scores), 1, scale * scores)
        assert by_score(data, False).tolist() == np.argsort(-scores, kind="stable").tolist()


def test_threads_give_the_same_numbers(monkeypatch):
    alone = aplens.evaluate(load(*awkward_pair(2))).summary
    monkeypatch.setattr("aplens._util.threads.WORTH_THREADS", 0)
    np.testing.assert_equal(aplens.evaluate(load(*awkward_pair(2))).summary, alone)


def test_every_rule_is_explained_in_pipeline_order():
    assert [field.name for field in fields(Protocol)] == list(RULES)


@pytest.mark.parametrize(
    "change",
    [
        {"cap": 0},
        {"cap": (5, "file")},
        {"cap": 1.5},
        {"thresholds": 0},
        {"thresholds": (0.5, 1.2)},
        {"thresholds": ()},
        {"thresholds": float("nan")},
        {"score_floor": float("nan")},
        {"matcher": "best"},
        {"size": (9, 4)},
        {"size": (1, "x")},
        {"integration": "1-point"},
    ],
)
def test_a_value_out_of_range_is_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(PROTOCOLS["coco"], **change)


def test_unknown_names_get_the_nearest(scenes):
    with pytest.raises(InputError, match="nearest are: ultralytics"):
        aplens.evaluate(scenes, "ultralitics")
    with pytest.raises(InputError, match="nearest are: dog"):
        aplens.evaluate(scenes).curve("dgo")


def test_each_rules_type_lists_the_values_that_have_words():
    def literals(hint):
        return (
            {hint}
            if isinstance(hint, str)
            else {value for part in get_args(hint) for value in literals(part)}
        )

    for name, hint in get_type_hints(Protocol).items():
        assert literals(hint) == set(RULES[name].choices), name
