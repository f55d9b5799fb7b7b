"""The table of matches, against the slow version and cases worked by hand."""

from dataclasses import replace

import pytest

import aplens
from aplens import PROTOCOLS
from aplens.engine import greedy
from tests import slow_reference
from tests.simulate import awkward_pair, load, one_image

BOX = [0, 0, 10, 10]
ELSEWHERE = [100, 100, 10, 10]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("preset", ["coco", "voc2012", "fiftyone"])
def test_the_running_counts_are_those_of_the_slow_version(seed, preset):
    truth, results = awkward_pair(seed)
    judged, objects = slow_reference.judge(truth, results, PROTOCOLS[preset], 1, 0.5)
    expected, tp = [], 0
    for rank, (score, hit) in enumerate(judged, 1):
        tp += hit
        expected.append([rank, score, tp, rank - tp, tp / rank, tp / objects])
    table = aplens.evaluate(load(truth, results), preset).matches("dog", 0.5).dropna(subset="rank")
    assert expected
    assert table[["rank", "score", "tp", "fp", "precision", "recall"]].to_numpy().tolist() == expected


def test_detections_that_are_left_out_come_last_and_best_score_first():
    data = aplens.from_ranking([False] * 4, 1, [0.2, 0.4, 0.9, 0.1])
    table = aplens.evaluate(data, replace(PROTOCOLS["coco"], score_floor=0.5)).matches("object")
    assert table["score"].tolist() == [0.9, 0.4, 0.2, 0.1]
    assert table["verdict"].tolist() == ["FP", "left out", "left out", "left out"]


def test_a_duplicate_names_the_rank_of_the_detection_that_took_its_object():
    table = aplens.evaluate(load(*one_image([BOX], [ELSEWHERE, BOX, BOX]))).matches("dog")
    assert table["reason"].iloc[2] == "object already taken by rank 2"


def test_a_taken_object_outside_the_size_range_is_no_near_miss():
    data = load(*one_image([[0, 0, 33, 33]], [[0, 0, 31, 31]] * 2))
    table = aplens.evaluate(data, replace(PROTOCOLS["coco"], size="small")).matches("dog")
    assert table["reason"].tolist() == [
        "matched an object outside the size range",
        "overlaps no counted object of its class",
    ]


@pytest.mark.parametrize(("scores", "taker"), [((0.9, 0.4), 0), ((0.4, 0.9), 1)])
def test_of_two_detections_of_the_wrong_class_the_better_score_takes_the_object(scores, taker):
    cats = [(BOX, {"category_id": 2, "score": score}) for score in scores]
    pairs = aplens.evaluate(load(*one_image([BOX], cats))).matches_at(0.5).wrong_class_matches(0)
    assert (pairs.detection.tolist(), pairs.object.tolist()) == ([taker], [0])


def test_matching_across_classes_does_not_compile_the_loop_again():
    matches = aplens.evaluate(load(*one_image([BOX], [(BOX, {"category_id": 2})]))).matches_at(0.5)
    assert len(matches.wrong_class_matches(0).detection) == 1
    assert len(greedy._assign.signatures) == 1
