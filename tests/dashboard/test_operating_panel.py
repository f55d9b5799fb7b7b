"""The operating point's panel, at any values that a link can bring."""

import sys

import numpy as np
import pytest

import aplens
from aplens_dashboard import figures
from aplens_dashboard.panels.frames import to_json
from aplens_dashboard.panels.operating import OperatingPanel
from tests.gathered import gathered


@pytest.mark.parametrize("value", [-sys.float_info.max, -3, 5e-324, 0.78069123, 0.955, 7, sys.float_info.max])
def test_the_label_is_the_threshold_that_is_used(scenes, value):
    panel = OperatingPanel(aplens.evaluate(scenes).matches_at(0.5), 0, {})
    frame = panel.draw({"score": value, "target": value})
    assert float(frame.spoken["score"]) == value
    assert float(frame.spoken["target"][:-1]) == pytest.approx(100 * min(max(value, 0), 1), abs=0.005)
    assert f"dog, from confidence {frame.spoken['score']}" in to_json(frame)


def test_only_the_true_positives_of_a_class_are_green():
    figure = figures.confusion_matrix(np.ones((3, 3), int), ["dog", "other classes", "background"], True)
    assert np.argwhere(np.array(figure.data[0].z) > 0).tolist() == [[0, 0]]


@pytest.mark.parametrize(("classes", "shown"), [(20, [0, 3, 2]), (5, [0, 3, 1, 2, 4])])
def test_of_many_classes_only_those_that_are_confused_at_some_threshold_are_drawn(classes, shown):
    actual = [0, 0, 0, *range(1, classes)]
    boxes = [[20 * k, 0, 20 * k + 10, 10] for k in range(len(actual))]
    found = {"boxes": boxes[:3], "labels": [0, 3, 2], "scores": [0.8, 0.9, 0.1]}
    data = gathered(([found], [{"boxes": boxes, "labels": actual}])).dataset()
    assert OperatingPanel(aplens.evaluate(data).matches_at(0.5), 0, {}).shown.tolist() == shown
