import itertools
from dataclasses import replace

import pytest

import aplens
import aplens_samples
from aplens import PROTOCOLS, InputError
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
    assert "matcher" in bridge.idle_line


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
