"""Tables over several evaluations, against cases worked by hand and the slow version."""

import pytest

import aplens
from aplens import PROTOCOLS
from aplens.analysis.tables import class_table, map_by_score_cut

VOC = {name: PROTOCOLS[name] for name in ("voc2007", "voc2012")}


def eight_detections():
    """Of five objects. The envelope is 1, 3/4, 3/4 and 1/2 at the four that are found."""
    return aplens.from_ranking([1, 0, 1, 1, 0, 0, 0, 1], 5, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])


def test_the_class_table_gives_the_best_f1_and_its_score():
    row = class_table(eight_detections(), VOC, VOC["voc2012"], 0.5).loc["object"]
    assert (row["best F1"], row["at score"]) == pytest.approx((6 / 9, 0.6))


def test_a_score_cut_keeps_only_the_detections_above_it():
    table = map_by_score_cut(eight_detections(), VOC, [0, 0.25, 0.6, 0.9])
    assert table["voc2012"].to_dict() == pytest.approx(
        {0: 3 / 5, 0.25: 2.5 / 5, 0.6: (1 + 2 / 3) / 5, 0.9: 0}
    )
