"""Credits and costs, against the APs that they take apart."""

from dataclasses import replace

import numpy as np
import pytest

import aplens
from aplens._util.arrays import ratio
from tests.simulate import awkward_pair, load


def test_by_hand():
    """TP, FP, TP, FP with three objects. Without the first FP, the second TP would gain 1/3."""
    counted, credit, support, cost = aplens.evaluate(
        aplens.from_ranking([True, False, True, False], objects=3)
    ).influence
    assert counted.all()
    assert sorted(credit) == pytest.approx([0, 2 / 3, 1])
    assert cost == pytest.approx([0, 1 / 3, 0, 0])
    assert sorted(support) == pytest.approx([0, 0, 2 / 3 - 1 / 2])


@pytest.mark.parametrize("seed", range(5))
def test_a_classes_credits_are_its_area(seed):
    data = load(*awkward_pair(seed, images=12))
    for rules in (*data.protocols.values(), aplens.Protocol(crowd="group", equal_scores="fp-first")):
        result = aplens.evaluate(data, replace(rules, integration="area", classes="objects"))
        sums = np.bincount(data.objects.label, result.influence.credit, len(data.classes))
        np.testing.assert_allclose(ratio(sums, result.objects), result.ap, atol=1e-12)
