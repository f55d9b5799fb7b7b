"""Tables over several evaluations, against cases worked by hand and the slow version."""

from dataclasses import replace

import pytest

import aplens
from aplens import PROTOCOLS
from aplens.analysis.tables import (
    class_table,
    first_class_with_curve,
    map_by_iou,
    map_by_score_cut,
    mismatch_lines,
    tie_note,
)
from tests import slow_reference
from tests.gathered import dataset
from tests.simulate import awkward_pair, load, one_image

VOC = {name: PROTOCOLS[name] for name in ("voc2007", "voc2012")}


def eight_detections():
    """Of five objects. The envelope is 1, 3/4, 3/4 and 1/2 at the four that are found."""
    return aplens.from_ranking([1, 0, 1, 1, 0, 0, 0, 1], 5, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])


def test_the_class_table_gives_the_best_f1_and_its_score():
    row = class_table(eight_detections(), VOC["voc2012"], 0.5).loc["object"]
    assert row.tolist() == pytest.approx([5, 8, 3 / 5, 6 / 9, 0.6])


def test_a_score_cut_keeps_only_the_detections_above_it():
    table = map_by_score_cut(eight_detections(), VOC, [0, 0.25, 0.6, 0.9])
    assert table["voc2012"].to_dict() == pytest.approx(
        {0: 3 / 5, 0.25: 2.5 / 5, 0.6: (1 + 2 / 3) / 5, 0.9: 0}
    )


def test_the_higher_of_the_cut_and_the_protocols_own_floor_holds():
    floored = {"floored": replace(VOC["voc2012"], score_floor=0.5)}
    table = map_by_score_cut(eight_detections(), floored, [0, 0.1, 0.85])
    assert table["floored"].tolist() == pytest.approx([2.5 / 5, 2.5 / 5, 1 / 5])


def test_each_map_stands_beside_its_own_threshold_in_whatever_order_they_are_given():
    (truth, results), thresholds = awkward_pair(1), [0.75, 0.3, 0.5]
    table = map_by_iou(load(truth, results), VOC, thresholds)
    for name, rules in VOC.items():
        assert table[name].to_dict() == pytest.approx(
            {t: slow_reference.mean_ap(truth, results, rules.at(t)) for t in thresholds}
        )


def test_the_tie_note_gives_the_range_only_for_ties_in_a_tool_that_sorts_unstably():
    tied, apart = (aplens.from_ranking([True, False], 1, scores) for scores in ([0.5, 0.5], [0.6, 0.5]))
    assert tie_note(tied, "mmdet", PROTOCOLS["mmdet"]).endswith("may print 50.00 to 100.00.")
    assert tie_note(apart, "mmdet", PROTOCOLS["mmdet"]) is None
    assert tie_note(tied, "coco", PROTOCOLS["coco"]) is None


@pytest.mark.parametrize(("objects", "detections", "first"), [([1, 2], [2], 1), ([2], [1], 1), ([1], [2], 0)])
def test_the_first_class_shown_has_objects_and_if_possible_detections(objects, detections, first):
    rows = ([([0, 0, 10, 10], {"category_id": k}) for k in side] for side in (objects, detections))
    assert first_class_with_curve(load(*one_image(*rows))) == first


def test_a_caveat_is_said_once_for_the_protocols_that_share_it():
    results = {name: aplens.evaluate(dataset("lvis"), name) for name in ("coco", "lvis", "voc2012")}
    (line,) = mismatch_lines(results)
    assert line.startswith("coco, voc2012: These files are made for lvis.")
