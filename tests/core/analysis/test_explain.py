import itertools
import random
import re
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import aplens
import aplens_samples
from aplens import PROTOCOLS, InputError
from aplens.analysis.gap import Step
from aplens.analysis.gap.change import rule_change
from aplens.analysis.rounding import apportion
from aplens_dashboard.cli.arguments import app
from tests.simulate import awkward_pair, load, one_image

BOX = [0, 0, 10, 10]


@pytest.mark.parametrize(
    ("start", "end"), list(itertools.permutations(["voc2007", "coco", "yolov5", "darknet", "tide"], 2))
)
def test_steps_are_real_protocols_that_add_up(start, end):
    pair = awkward_pair(1)
    bridge, fresh = aplens.explain(load(*pair), start, end), load(*pair)
    assert sum(step.delta for step in bridge.steps) == pytest.approx(bridge.end - bridge.start, abs=1e-14)
    assert bridge.steps[-1].protocol == PROTOCOLS[end]
    for step in bridge.steps:
        alone = replace(PROTOCOLS[start], **{step.rule: getattr(step.protocol, step.rule)})
        assert step.map == aplens.evaluate(fresh, step.protocol).map
        assert step.alone == aplens.evaluate(fresh, alone).map - bridge.start


def test_the_ramp():
    bridge = aplens.explain(aplens.from_ranking([True], 10), "ultralytics-8.4.36", "coco", iou=0.5)
    assert bridge.headline == "All 44.1 points come from crediting recall that was never reached."
    assert [step.rule for step in bridge.active] == ["integration"]
    assert "matching" in bridge.idle_line


def test_evidence_names_the_flipped_detection():
    bridge = aplens.explain(load(*one_image([BOX], [[3.5, 0, 10, 10]])), "voc2012", "mmdet")
    assert bridge.largest.flips()[["before", "after"]].to_numpy().tolist() == [
        ["TP: matched with IoU 0.52", "FP: IoU 0.48, below 0.50"]
    ]


def test_evidence_names_the_class_that_enters_the_mean():
    bridge = aplens.explain(load(*one_image([BOX], [BOX])), "coco", "darknet", iou=0.5)
    assert (bridge.largest.entered, bridge.largest.delta) == (["cat"], -0.5)


@pytest.mark.parametrize("typed", ["55.0", "0.550", "55.0%", "0,550", " 55,0 % ", "5.50e-01", 0.55])
def test_identify_reads_a_number_as_it_was_printed(typed):
    matches = aplens.identify(aplens.from_ranking([True], 10), typed)
    assert matches.groups[0].presets == ["ultralytics-8.4.36", "yolov5"]


def test_identify_tries_a_score_cut_after_the_presets(scenes):
    cut = aplens.evaluate(scenes, replace(PROTOCOLS["voc2012"], score_floor=0.25)).map
    assert "voc2012 with scores above 0.25" in [match.name for match in aplens.identify(scenes, f"{cut:.6f}")]
    changed = [bool(match.change) for match in aplens.identify(scenes, f"{cut:.2f}")]
    assert changed == sorted(changed)


def test_identify_knows_chance_the_nearest_and_the_sweep(scenes):
    coco = aplens.evaluate(scenes, "coco", 0.5).map
    assert "could be chance" in aplens.identify(scenes, f"{100 * coco:.0f}").verdict
    assert "chance" not in aplens.identify(scenes, f"{100 * coco:.4f}").verdict
    nothing = aplens.identify(scenes, "99.9")
    assert (list(nothing), len(nothing.nearest)) == ([], 3)
    assert aplens.identify(scenes, f"{aplens.sweep(scenes, False).score:.6f}")[0].name == "kaggle-notebook"


def test_identify_tries_the_repairs(scenes):
    planted = aplens.load(aplens_samples.SCENES_TRUTH, aplens_samples.PLANTED_MISTAKES)
    names = [
        match.name for match in aplens.identify(planted, f"{aplens.evaluate(scenes, 'voc2007').map:.5f}")
    ]
    assert "voc2007 after repairing box_layout and class_mapping" in names


@pytest.mark.parametrize("typed", ["", "abc", "-3", "485", "4.8.5"])
def test_identify_refuses_what_is_no_map(scenes, typed):
    with pytest.raises(InputError, match="not an mAP"):
        aplens.identify(scenes, typed)


def test_headlines_claim_nothing_that_is_not_there():
    perfect = aplens.explain(aplens.from_ranking([True], 1), "yolov5", "coco")
    assert perfect.headline == "All 0.5 points come from how the curve is summed."
    only_difficult = load(*one_image([(BOX, {"difficult": 1})], [BOX]))
    assert "no objects" in aplens.explain(only_difficult, "coco", "darknet").headline


def test_flipped_detections_come_best_score_first():
    objects = [[x, 0, 10, 10] for x in (0, 50, 100)]
    detections = [([x + 3.5, 0, 10, 10], {"score": s}) for x, s in [(0, 0.5), (50, 0.9), (100, 0.2)]]
    step = aplens.explain(load(*one_image(objects, detections)), "voc2012", "mmdet").largest
    assert step.flips()["score"].to_dict() == {1: 0.9, 0: 0.5, 2: 0.2}
    assert (step.flipped.tolist(), step.flips(1).index.tolist()) == ([1, 0, 2], [1])


def test_evidence_is_taken_at_the_threshold_where_the_rule_matters():
    strict = replace(PROTOCOLS["coco"], iou_test=">")
    (step,) = aplens.explain(load(*one_image([BOX], [[0, 0, 10, 7.5]])), "coco", strict).steps
    assert (step.thresholds, step.flipped.tolist()) == ((0.75, 0.75), [0])


def test_identify_matches_only_what_rounds_to_the_digits_typed():
    def fitting(typed):
        return {match.name for match in aplens.identify(aplens.from_ranking([True], 3), typed)}

    assert "voc2012" in fitting("0.333")
    assert "voc2012" not in fitting("0.334")


@pytest.mark.parametrize(("typed", "nearest"), [("0.600", 0.55), ("0.200", 2 / 11), ("0.170", 2 / 11)])
def test_identify_offers_the_nearest_from_above_or_below(typed, nearest):
    # One object found of ten: 0.55 with the ramp, 2/11 at eleven points, and about 0.1 by every other rule.
    nothing = aplens.identify(aplens.from_ranking([True], 10), typed)
    assert (list(nothing), nothing.nearest[0].map) == ([], pytest.approx(nearest))


def number(text):
    return Decimal(text.replace("−", "-"))


RULES = ["crowd", "difficult", "matcher", "cap", "score_floor"]


def bridge_of(start, *deltas):
    """Steps that are worth these many points each."""
    levels = np.cumsum([start, *deltas]) / 100
    stops = [
        SimpleNamespace(
            map=level,
            ap_by_threshold=np.array([[level]]),
            recall_by_threshold=np.zeros((1, 1)),
            protocol=PROTOCOLS["coco"],
            data=aplens.from_ranking([True], 1),
        )
        for level in levels.tolist()
    ]
    steps = [
        Step(rule_change(rule, before, after), before, after, delta / 100)
        for rule, (before, after), delta in zip(RULES, itertools.pairwise(stops), deltas, strict=False)
    ]
    return aplens.Bridge(stops[0].map, stops[-1].map, steps)


def assert_adds_up(bridge):
    headline = re.sub(r"^The two numbers are at .*?\. | Taken in the other order.*", "", bridge.headline)
    said = [number(text) for text in re.findall(r"(\d+\.\d+) (?:points|come|go|from|of the)", headline)]
    assert 0 not in said, headline
    if headline.startswith("The gap is"):
        gap, along, against = said
        assert gap == along - against, headline
    elif headline.startswith("All"):
        (gap,) = said
    elif headline[0].isdigit():
        first, gap, *others = said
        assert gap == first + sum(others), headline
    else:
        gap = Decimal("0.0000")
    last_digit = 10.0 ** gap.as_tuple().exponent
    assert float(gap) == pytest.approx(100 * abs(bridge.gap), abs=1.0001 * last_digit), headline

    level, end = map(number, bridge.printed_ends)
    for step in bridge.shown:
        delta, _, after = map(number, bridge.printed[step.rule])
        level += delta
        assert (delta != 0, after) == (True, level)
        assert float(delta) == pytest.approx(100 * step.delta, abs=0.010001)
    assert level == end
    for step in bridge.steps:
        assert (step in bridge.shown) != bool(re.search(f"[:,] {step.title}[,.]", bridge.idle_line, re.I))
        assert step in bridge.shown or abs(step.delta) < 0.0001


@pytest.mark.parametrize("iou", [0.5, None])
def test_what_is_printed_adds_up_between_presets(scenes, iou):
    for start, end in random.Random(str(iou)).sample(list(itertools.permutations(PROTOCOLS, 2)), 30):
        assert_adds_up(aplens.explain(scenes, start, end, iou))


def test_what_is_printed_adds_up_for_steps_of_any_size():
    rng = np.random.default_rng(0)
    for _ in range(1500):
        deltas = rng.normal(size=rng.integers(1, 6)) * 10.0 ** rng.integers(-5, 1)
        assert_adds_up(bridge_of(rng.uniform(30, 70), *deltas.round(rng.integers(1, 9))))


@pytest.mark.parametrize(
    ("deltas", "pattern"),
    [
        ((0.16, -0.04), "The gap is 0.12 points: 0.16 come from .*, and 0.04 go the other way"),
        ((3, -2, -2), "The gap is 1.0 points: 4.0 come from the other rules, and 3.0 go the other way"),
        ((3, 2, 1), "3.0 of the 6.0 points come from .*, 2.0 from .*, and 1.0 from the other rules"),
        ((2, -2), "The rules cancel out: 2.0 points come from .*, and as many go the other way"),
        ((2, 0.001), "All 2.0 points come from"),
    ],
)
def test_each_kind_of_headline(deltas, pattern):
    assert re.match(pattern, bridge_of(50, *deltas).headline)


def test_a_step_worth_nothing_in_print_is_named_but_not_shown():
    bridge = bridge_of(50, 2, 0.001, 0)
    assert [len(steps) for steps in (bridge.steps, bridge.active, bridge.shown)] == [3, 2, 1]
    assert bridge.idle_line == (
        "Also different, but with no effect here: matching. "
        "Worth less than 0.01 points here: difficult objects."
    )


def test_the_largest_remainders_are_rounded_up():
    assert apportion([1.4, 2.45, -0.7, 0.85], 4) == [1, 3, -1, 1]


@pytest.mark.parametrize(("start", "end"), [("ultralytics-8.4.36", "voc2007"), ("darknet", "yolov5")])
def test_the_terminals_table_adds_up(start, end):
    files = [str(aplens_samples.SCENES_TRUTH), str(aplens_samples.DETECTOR_A)]
    said = CliRunner().invoke(app, ["explain", *files, "--from", start, "--to", end], env={"COLUMNS": "200"})
    first, last = (
        number(re.search(rf"^{re.escape(aplens.PRESETS[name].title)} +(\S+)", said.stdout, re.M)[1])
        for name in (start, end)
    )
    steps = [number(text) for text in re.findall(r"→.* (\S+) +\S+ +\S+ *$", said.stdout, re.M)]
    assert (first + sum(steps), 0 in steps) == (last, False)


def test_a_headline_says_so_where_the_way_back_would_name_another_main_cause():
    told = 0
    for seed in range(12):
        data = load(*awkward_pair(seed))
        there, back = (
            aplens.explain(data, "voc2007", "coco", 0.5),
            aplens.explain(data, "coco", "voc2007", 0.5),
        )
        if found := re.search(r"Taken in the other order, .* is worth (\S+) and", there.headline):
            told += 1
            worth = next(abs(step.delta) for step in back.steps if step.rule == there.largest.rule)
            assert float(found[1]) == pytest.approx(100 * worth, abs=0.05)
            assert back.largest.rule != there.largest.rule
    assert 0 < told < 12


@pytest.mark.parametrize(
    "change", [{"integration": "11-point"}, {"score_floor": 0.4}, {"pixels": "inclusive"}]
)
def test_a_classs_picture_is_taken_where_it_moves_as_its_heading_says(scenes, change):
    (step,) = aplens.explain(scenes, "coco", replace(PROTOCOLS["coco"], **change)).steps
    for name, delta in step.classes["delta"].items():
        iou = step.thresholds_of(name)[0]
        there = step.after.class_ap_at(name, [iou])[0] - step.before.class_ap_at(name, [iou])[0]
        assert there / delta >= 1 - 1e-9
