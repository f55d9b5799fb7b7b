"""The table of slices, its intervals, and the search for weak ones. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest

import aplens
from aplens import Cap, Slice
from aplens.analysis.slices import about_search, notes, remarks
from tests import simulate
from tests.sliced import given, with_fields


def found(data, **options):
    return [weak.slice.name for weak in aplens.weak_slices(data, **options)]


@pytest.mark.parametrize("rules", ["coco", "voc2007", aplens.Protocol(cap=Cap(20, "dataset"))])
def test_a_row_is_its_slice_and_the_rest_is_the_other(rules):
    data = given(with_fields(0, 60), images={"half": np.arange(60) < 30})
    for field in ("half", "occluded", "touching the border"):
        table = aplens.slices(data, field, rules)
        results = [aplens.evaluate(Slice(field, value)(data), rules) for value in ("no", "yes")]
        assert table["map"].tolist() == [result.map for result in results]
        assert table["objects"].tolist() == [result.objects.sum() for result in results]
        assert table["rest"].tolist() == pytest.approx(table["map"].tolist()[::-1], abs=1e-12)


def test_slices_by_size_are_cocos_figures(scenes):
    summary = aplens.evaluate(scenes).summary
    assert aplens.slices(scenes, "SIZE")["map"].tolist() == [summary[name] for name in ("APs", "APm", "APl")]


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (simulate.with_masks, {"masks": True}),
        (simulate.with_keypoints, {"keypoints": True}),
        (simulate.with_angles, {}),
        (simulate.with_checked_classes, {}),
    ],
)
def test_every_geometry_and_protocol(convert, options):
    data = simulate.load(*convert(*simulate.awkward_pair(2, images=30)), **options)
    for rules in data.protocols.values():
        for field in ("shape", "objects in the image"):
            table = aplens.slices(data, field, rules)
            assert table["objects"].sum() == aplens.evaluate(data, rules).objects.sum()
            bounded = table.dropna(subset="low")
            assert len(bounded)
            assert bounded["map"].between(bounded["low"], bounded["high"]).all()


def test_intervals_hold_the_figure_of_far_more_images():
    """Each of 100 slices is a fresh sample of 100 images from one detector."""
    data = given(with_fields(1, 10_000, 4), images={"part": [f"p{k % 100}" for k in range(10_000)]})
    table, truth = aplens.slices(data, "part"), aplens.evaluate(data).map
    assert ((table["low"] <= truth) & (truth <= table["high"])).sum() >= 90
    assert (table["high"] - table["low"]).mean() == pytest.approx(2 * 1.96 * table["map"].std(), rel=0.25)


@pytest.mark.parametrize(
    ("weak", "name"), [("night", "light: night"), ("ghosts", "light: night"), ("occluded", "occluded: yes")]
)
def test_a_planted_weak_slice_is_found(weak, name):
    assert sum(found(with_fields(seed, 400, weak=weak))[:1] == [name] for seed in range(10)) >= 9


@pytest.mark.parametrize(
    ("images", "classes", "skill"), [(30, 4, 1), (80, 8, -1.5), (80, 8, 3.5), (300, 40, 1), (1500, 8, 1)]
)
def test_none_is_claimed_where_there_is_none(images, classes, skill):
    assert sum(bool(found(with_fields(seed, images, classes, skill))) for seed in range(60)) <= 3


def test_the_search_and_the_table_agree():
    data = with_fields(0, weak="night")
    (weak,), table = aplens.weak_slices(data), aplens.slices(data, "light")
    assert (weak.map, weak.rest, weak.objects) == tuple(table.loc["night", ["map", "rest", "objects"]])
    assert remarks(table) == ["", "", "weak"]
    assert "1 is weaker than the rest" in about_search(data, aplens.PROTOCOLS["coco"])


def test_the_search_for_one_class():
    data = with_fields(3, 600, 3)
    at_night = data.images.attributes["light"][data.detections.image] == "night"
    lost = at_night & (data.detections.label == 1) & (np.arange(len(at_night)) % 4 > 0)
    data = replace(data, detections=data.detections.take(~lost))
    weak = aplens.weak_slices(data, iou=0.5, class_name="class 1")[0]
    narrowed = aplens.evaluate(Slice("light", "night")(data), iou=0.5)
    assert (weak.slice, weak.map, weak.objects) == (
        Slice("light", "night"),
        narrowed.ap[1],
        narrowed.objects[1],
    )
    assert found(data, iou=0.5, class_name="class 0") == []


def test_a_slice_that_has_a_hard_class_to_itself_is_not_weak():
    data = with_fields(0, 1500, 3)
    data = replace(data, detections=data.detections.take(data.detections.label != 2))
    has_it = np.bincount(data.objects.image[data.objects.label == 2], minlength=1500) > 0
    table = aplens.slices(given(data, images={"farm": has_it}), "farm")
    assert table.loc["yes", "map"] < table.loc["no", "low"]
    assert remarks(table) == ["only its class mix differs"] * 2


def test_a_field_with_many_values():
    data = with_fields(0, 600, weak="night")
    is_dark = (data.images.attributes["light"] == "night") & (np.arange(600) < 240)
    cameras = np.where(is_dark, "dark", np.arange(600) % 9)
    data = given(data, images={"url": [f"{k}.jpg" for k in range(600)], "unit": cameras.tolist()})
    table = aplens.slices(data, "unit", most=2)
    assert (len(table), table.index[-1]) == (3, "dark")
    assert notes(data, table) == ["Not listed: 7 smaller slices, of which none is weak."]
    with pytest.raises(aplens.InputError, match="Nearly every image has its own value of “url”"):
        aplens.slices(data, "url")
    with pytest.raises(aplens.InputError, match="The fields are") as error:
        aplens.slices(data, "link")
    assert "url" not in str(error.value)


def test_too_little_data():
    data = with_fields(0, 5)
    assert set(remarks(aplens.slices(data, "light"))) <= {"too few images", "no objects"}
    assert about_search(data, aplens.PROTOCOLS["coco"]).startswith("There are too few images")
    for side in ("objects", "detections"):
        empty = replace(data := with_fields(0), **{side: getattr(data, side).take(np.zeros(0, int))})
        assert found(empty) == []
        assert not (aplens.slices(empty, "light")["map"] > 0).any()
        assert not (aplens.slices(empty, "shape")["map"] > 0).any()
    assert found(aplens.from_ranking([True, False], objects=2)) == []
