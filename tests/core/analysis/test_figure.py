from dataclasses import replace

import numpy as np
import pytest

import aplens
from aplens.analysis.figure import Figure, figure_names


def value(data, name, protocol="coco", class_name=None):
    figure = Figure.named(name, data, class_name)
    return figure.of(aplens.evaluate(data, figure.rules(data.protocols[protocol])))


def test_every_figure_is_that_of_pycocotools(scenes):
    theirs = aplens.cross_check(scenes)["pycocotools"]
    assert list(theirs.index) == figure_names(scenes)
    assert [value(scenes, name) for name in theirs.index] == pytest.approx(list(theirs), abs=1e-12)


@pytest.mark.parametrize("name", ["AP", "AP75", "APm", "AR1", "ARs"])
def test_one_class_is_that_class_alone(scenes, name):
    alone = aplens.evaluate(aplens.Subset(classes=["car"])(scenes)).summary[name]
    assert value(scenes, name, class_name="car") == pytest.approx(alone, abs=1e-12)


@pytest.mark.parametrize("name", ["AP", "APs", "AR1", "AR10", "ARm"])
def test_a_resample_of_some_images_is_their_subset(scenes, name):
    figure, copies = Figure.named(name, scenes), np.arange(len(scenes.images)) % 2
    result = aplens.evaluate(scenes, figure.rules(aplens.PROTOCOLS["coco"]))
    subset = aplens.Subset(images=scenes.images.ids[1::2])(scenes)
    assert figure.of(result, copies) == pytest.approx(value(subset, name), abs=1e-12)


def test_spellings_and_a_refusal(scenes):
    typed = ["mAP50-95", "map50", "AP_small", "mar_100", "AR@10", " apL "]
    assert [Figure.named(name, scenes).name for name in typed] == [
        "AP",
        "AP50",
        "APs",
        "AR100",
        "AR10",
        "APl",
    ]
    for name in ("APr", "AP100", "AR0", "F1"):
        with pytest.raises(aplens.InputError, match="They are: AP, AP50, AP75, APs"):
            Figure.named(name, scenes)


def test_sizing_by_the_box_is_losing_the_area_field(scenes):
    by_box = replace(aplens.PROTOCOLS["coco"], object_size="box")
    without = replace(scenes, objects=scenes.objects.with_columns(stated_area=np.full(529, np.nan)))
    assert aplens.evaluate(scenes, by_box).summary == aplens.evaluate(without).summary
    assert aplens.evaluate(scenes, by_box).summary["APs"] != aplens.evaluate(scenes).summary["APs"]
