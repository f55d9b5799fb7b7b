"""What the other analyses make of a slice."""

import numpy as np
import pytest

import aplens
import aplens_samples as samples
from aplens import Slice
from aplens.analysis.cases import detection_case
from tests.simulate import load, one_image

WIDE = Slice("shape", "wide")


def test_what_cannot_ignore_an_object_refuses_a_slice_of_objects(scenes):
    for analysis in (aplens.sweep, aplens.cross_check):
        with pytest.raises(aplens.InputError, match="slices of the"):
            analysis(WIDE(scenes))
    assert aplens.cross_check(Slice("timeofday", "night")(scenes))["agree"].all()


def test_two_runs_are_compared_only_on_one_slice(scenes):
    other = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    with pytest.raises(aplens.InputError, match="not narrowed to the same slice"):
        aplens.compare(WIDE(scenes), other)
    board = aplens.rank_runs({"a": WIDE(scenes), "b": WIDE(other)}, samples=20)
    np.testing.assert_array_equal(
        board.table.loc["a", ["low", "high"]], aplens.slices(scenes, "shape").loc["wide", ["low", "high"]]
    )


def test_a_card_says_that_an_object_is_outside_the_slice():
    data = WIDE(load(*one_image([[10, 10, 60, 20], [100, 10, 20, 60]], [[90, 20, 60, 20]])))
    case = detection_case(aplens.evaluate(data).matches_at(0.5), 0, partner=-1)
    assert case.why.startswith("overlaps “dog”, which is outside the slice")
