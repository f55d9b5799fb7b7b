"""Any mix of rules, against the slow and obvious version."""

import random
from dataclasses import fields, replace
from typing import get_args, get_type_hints

import numpy as np
import pytest

import aplens
from aplens import PROTOCOLS, RULES, Cap, InputError, Protocol
from aplens.analysis.readings import outline
from aplens.data.ranking import by_score
from tests import slow_reference
from tests.simulate import awkward_pair, load


def any_protocol(seed):
    rng = random.Random(seed)
    varied = (
        "zero_area",
        "crowd",
        "difficult",
        "pixels",
        "iou_test",
        "matcher",
        "equal_iou",
        "equal_scores",
        "integration",
        "classes",
    )
    return Protocol(
        score_floor=rng.choice([None, 0.2, 0.5]),
        cap=rng.choice([None, Cap(2), Cap(6, "image")]),
        thresholds=rng.choice([(0.5,), (0.25, 0.5), (0.5, 0.75, 1.0)]),
        **{name: rng.choice(list(RULES[name].choices)) for name in varied},
    )


@pytest.mark.parametrize("seed", range(150))
def test_any_mix_of_rules(seed):
    (truth, results), rules = awkward_pair(seed), any_protocol(seed)
    expected = [
        [slow_reference.class_ap(truth, results, rules, c["id"], t) for c in truth["categories"]]
        for t in rules.thresholds
    ]
    np.testing.assert_allclose(
        aplens.evaluate(load(truth, results), rules).ap_by_threshold, expected, rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("seed", range(40))
def test_curve_matches_and_outline_all_give_the_ap(seed):
    rules = replace(any_protocol(seed), size=["all", "medium"][seed % 2]).at(0.5)
    result = aplens.evaluate(load(*awkward_pair(seed)), rules)
    for name, row in result.per_class[result.per_class["objects"] > 0].iterrows():
        curve, counted = result.curve(name), result.matches(name).dropna(subset="rank")
        x, y = outline(curve, rules)
        assert aplens.compute_ap(curve.recall, curve.precision, rules) == pytest.approx(row["ap"], abs=1e-12)
        assert np.trapezoid(y, x) == pytest.approx(row["ap"], abs=1e-12)
        assert (counted["verdict"] == "TP").cumsum().tolist() == curve.tp.tolist()
        assert counted["precision"].tolist() == curve.precision.tolist()


def test_ranking_tells_apart_scores_that_differ_in_their_last_bit():
    rng = np.random.default_rng(0)
    scores = np.concatenate(
        [1 - rng.integers(0, 50, 300) * 2.0**-53, rng.normal(0, 5, 300), [0.0, -0.0, 0.0]]
    )
    data = aplens.from_ranking([False] * len(scores), 1, scores)
    assert by_score(data, False).tolist() == np.argsort(-scores, kind="stable").tolist()


def test_threads_give_the_same_numbers(monkeypatch):
    alone = aplens.evaluate(load(*awkward_pair(2))).summary
    monkeypatch.setattr("aplens._util.threads.WORTH_THREADS", 0)
    np.testing.assert_equal(aplens.evaluate(load(*awkward_pair(2))).summary, alone)


def test_every_rule_is_explained_in_pipeline_order():
    assert [field.name for field in fields(Protocol)] == list(RULES)
    assert len(PROTOCOLS) == 21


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
