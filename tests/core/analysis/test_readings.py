"""One curve read by several rules, against cases worked by hand."""

import pytest

import aplens
from aplens import PROTOCOLS
from aplens.analysis.readings import ap_by_reading


@pytest.mark.parametrize(("preset", "points_reached"), [("voc2007", 6), ("voc2007-matlab", 7)])
def test_a_protocols_own_reading_keeps_its_recall_grid(preset, points_reached):
    # Recall stops at 0.6. Six steps of 0.1 land just above it, and four steps down from 1 do not.
    curve = aplens.evaluate(aplens.from_ranking([True] * 6, 10)).curve("object")
    assert ap_by_reading(curve, PROTOCOLS[preset]) == pytest.approx(
        {"11-point": points_reached / 11, "area": 0.6, "101-point": 61 / 101}
    )
