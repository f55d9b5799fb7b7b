"""`Slice`, against pycocotools, and the fields that it takes."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import aplens
from aplens import Slice
from aplens.data.bins import in_range, range_names
from aplens.data.fields import find_field, useful_fields
from tests import simulate
from tests.simulate import awkward_pair, load, one_image
from tests.sliced import given


def pycocotools_map(truth, results, **params):
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = truth
        labels.createIndex()
        scorer = COCOeval(labels, labels.loadRes([dict(row) for row in results]), "bbox")
        vars(scorer.params).update(params)
        scorer.evaluate()
        scorer.accumulate()
    precision = scorer.eval["precision"][..., 0, -1]
    return precision[precision > -1].mean()


@pytest.mark.parametrize("seed", range(4))
def test_a_slice_of_images_is_pycocotools_on_those_images(seed):
    truth, results = awkward_pair(seed, images=16)
    data = given(load(truth, results), images={"light": ["day", "night"] * 8})
    expected = pycocotools_map(truth, results, imgIds=list(data.images.ids[1::2]))
    assert aplens.evaluate(Slice("light", "night")(data), "pycocotools").map == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_slice_of_objects_is_what_pycocotools_does_for_a_size(seed):
    """Each other object is given an area beyond the range, within which all detections lie."""
    truth, results = awkward_pair(seed, images=16)
    hidden = np.random.default_rng(seed).random(len(truth["annotations"])) < 0.5
    data = given(load(truth, results), objects={"hidden": hidden})
    marked = [a if own else a | {"area": 1e11} for a, own in zip(truth["annotations"], hidden, strict=True)]
    expected = pycocotools_map(truth | {"annotations": marked}, results)
    assert aplens.evaluate(Slice("hidden", True)(data), "pycocotools").map == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (lambda *pair: pair, {}),
        (lambda *pair: simulate.with_masks(*pair, keep_boxes=True), {"masks": True}),
        (simulate.with_keypoints, {"keypoints": True}),
        (simulate.with_angles, {}),
        (simulate.with_checked_classes, {}),
    ],
    ids=["boxes", "masks", "keypoints", "oriented", "lvis"],
)
def test_a_slice_by_size_is_each_protocols_own_figure_for_that_size(convert, options):
    data = load(*convert(*awkward_pair(1, images=12)), **options)
    for rules in data.protocols.values():
        for size in ("small", "medium", "large"):
            sliced, sized = aplens.evaluate(Slice("size", size)(data), rules), replace(rules, size=size)
            np.testing.assert_array_equal(
                sliced.ap_by_threshold, aplens.evaluate(data, sized).ap_by_threshold
            )


def test_an_unmatched_detection_is_ignored_only_where_it_can_be_measured():
    wide, tall = [10, 10, 60, 20], [100, 10, 20, 60]
    data = load(*one_image([wide, tall], [tall, [100, 90, 20, 60], [10, 90, 60, 20], wide]))
    data = given(data, objects={"kind": ["a", "b"]})

    def reasons(part, rules="coco"):
        return aplens.evaluate(part(data), rules).matches_at(0.5).reasons(np.arange(4))

    false, true = "overlaps no counted object of its class", "matched with IoU 1.00"
    on_other = "matched an object outside the slice"
    assert reasons(Slice("shape", "wide")) == [on_other, "unmatched, and outside the slice", false, true]
    assert reasons(Slice("kind", "a")) == [on_other, false, false, true]
    assert reasons(Slice("kind", "a"), aplens.Protocol(size="medium"))[0] == f"{on_other} or the size range"
    assert (
        aplens.evaluate(Slice("size", "large")(data)).undefined
        == "There are no objects to find in this slice."
    )


def test_the_built_in_fields():
    truth, results = one_image([[0, 50, 30, 30], [50, 50, 31, 20], [170, 100, 29, 50]], [[5, 5, 9, 9]])
    truth["images"] = [
        truth["images"][0] | {"file_name": "trip/day 1/a.jpg"},
        {"id": 2, "file_name": "b.jpg"},
    ]
    truth["annotations"].append(truth["annotations"][0] | {"id": 9, "image_id": 2})
    data = load(truth, results)

    def members(name):
        field = find_field(data, name)
        return {value: np.flatnonzero(field.holds(value)).tolist() for value in field.values}

    assert members("shape") == {"tall": [2], "about square": [0, 3], "wide": [1]}
    assert members("touching the border") == {"no": [1], "yes": [0, 2], "(missing)": [3]}
    assert members("objects in the image") == {"1": [1], "3": [0]}
    assert members("subfolder") == {"trip/day 1": [0], "(missing)": [1]}


def test_names_and_values_as_people_type_them(scenes):
    data = given(
        scenes, images={"Time of day": ["Night", None] * 40, "wet": np.arange(80) < 9, "km": np.arange(80.0)}
    )
    for typed, meant, images in [
        (Slice(" time_of_DAY", "night "), Slice("Time of day", "Night"), 40),
        (Slice("time-of-day", None), Slice("Time of day", "(missing)"), 40),
        (Slice("wet", "TRUE"), Slice("wet", "yes"), 9),
        (Slice("km", "10.0  To under 2e1"), Slice("km", "10 to under 20"), 10),
        (Slice("km", 7), Slice("km", "7"), 1),
    ]:
        assert (typed(data).origin.slices, len(typed(data).images)) == ((meant,), images)
    with pytest.raises(aplens.InputError, match=r"no field “tod”.*“Time of day”, “wet”, “km”.*“size”"):
        Slice("tod", "night")(data)
    with pytest.raises(aplens.InputError, match=r"no value “noon”. It has “Night”, “\(missing\)”"):
        Slice("time of day", "noon")(data)


def test_a_users_field_keeps_its_name_and_the_built_in_one_stays(scenes):
    data = given(scenes, images={"Size": ["S", "L"] * 40}, objects={"size": np.arange(529) % 2 == 0})
    names = [field.name for field in useful_fields(data) if "size" in field.name.lower()]
    assert names == ["Size", "size (objects)", "size (built-in)"]
    assert find_field(data, "size").of_images
    assert (
        aplens.evaluate(Slice("size (built-in)", "small")(data)).map == aplens.evaluate(data).summary["APs"]
    )


@pytest.mark.parametrize("seed", range(20))
def test_ranges_hold_each_number_once(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(rng.choice([0, 3, 1.7e9]), 10.0 ** rng.integers(-4, 4), 200)
    numbers = [numbers, numbers.round(), np.maximum(numbers, np.quantile(numbers, 0.9))][seed % 3]
    assert (sum(in_range(numbers, name).astype(int) for name in range_names(numbers)) == 1).all()


def test_ranges_have_round_edges():
    assert range_names(np.linspace(0.003, 0.997, 500)) == [
        "under 0.2",
        "0.2 to under 0.4",
        "0.4 to under 0.6",
        "0.6 to under 0.8",
        "0.8 or more",
    ]
    assert range_names(np.arange(1.0, 51)) == ["up to 9", "10 to 19", "20 to 29", "30 to 39", "40 or more"]


def test_ranges_do_not_move_with_a_runs_own_background_images():
    truth, results = awkward_pair(0, images=60)
    data = given(load(truth, results), images={"km": np.arange(60.0) ** 2})
    labelled = aplens.Subset(images=[data.images.ids[k] for k in data.objects.image])(data)
    assert len(labelled.images) < len(data.images)
    assert find_field(labelled, "km").values == find_field(data, "km").values


def test_a_slice_stays_through_other_changes_and_geometries(scenes):
    part, cut = Slice("shape", "wide"), aplens.ScoreCut(0.5)
    assert aplens.evaluate(cut(part(scenes))).map == aplens.evaluate(part(cut(scenes))).map
    masks = aplens.evaluate(part(scenes).scored_as("masks"))
    assert masks.map == aplens.evaluate(part(scenes.scored_as("masks"))).map
    assert part(scenes).describe().endswith("narrowed to shape: wide.")
    assert Slice("size", "small")(part(scenes)).whole is scenes
