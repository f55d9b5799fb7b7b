"""Suspected label errors: planted ones, hand-worked ones, and their correction against pycocotools."""

import copy
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aplens
import aplens_samples as samples
from aplens.adapters.crosscheck import run_pycocotools
from tests.simulate import awkward_pair, load, one_image
from tests.tasks import TASKS
from tests.wrong_labels import found_among, planted_pair

A, B, C = [10, 10, 40, 40], [100, 10, 40, 40], [10, 100, 40, 40]
CAT = {"category_id": 2}


def listed(pair, *arguments):
    table = aplens.suspects(load(*pair), *arguments).table
    return sorted(zip(table["kind"], table["annotation id"], strict=True), key=str)


@pytest.fixture(scope="module")
def planted():
    return planted_pair(0)


@pytest.mark.parametrize("seed", range(3))
def test_of_50_planted_errors_40_are_among_the_first_60(seed):
    truth, results, errors = planted_pair(seed)
    assert found_among(aplens.suspects(load(truth, results)).table.head(60), errors) >= 40


@pytest.mark.parametrize("rescale", [lambda p: 0.3 * p, lambda p: math.log(p / (1 - p))])
def test_the_scale_of_the_scores_does_not_matter(planted, rescale):
    truth, results, _ = planted
    rescaled = [row | {"score": rescale(row["score"])} for row in results]
    tables = [aplens.suspects(load(truth, own)).table.drop(columns="score") for own in (results, rescaled)]
    pd.testing.assert_frame_equal(*tables)


def test_each_kind_has_what_it_takes_to_mend_it():
    shifted, alone = [30, 100, 40, 40], [100, 100, 30, 20]
    truth, results = one_image([A, B, C, (A, {"id": "again"})], [(B, CAT), shifted, (alone, CAT), A])
    found = aplens.suspects(load(truth, results))
    rows = found.table.set_index("kind")
    names = ["image", "annotation id", "class", "suggested class"]
    assert rows[names].fillna("").T.to_dict("list") == {
        "other class": ["a.jpg", 2, "dog", "cat"],
        "bad fit": ["a.jpg", 3, "dog", "dog"],
        "missing label": ["a.jpg", "", "", "cat"],
        "written twice": ["a.jpg", "again", "dog", ""],
    }
    assert rows.loc["bad fit", "x":"units"].tolist() == [*C, *shifted, "pixels"]
    assert rows.loc["written twice", "repeats annotation id"] == 1
    assert [case.why for case in found] == rows["reason"].tolist()
    assert "IoU 0.33" in found.of_kind("bad fit")[0].why
    assert list(found.of_class("cat").table["kind"]) == ["other class", "missing label"]
    with pytest.raises(aplens.InputError, match="They are: missing label, other class"):
        found.of_kind("odd")


def test_one_mistake_is_one_suspect():
    pile = [([100 + 3 * k, 10 + k, 40, 40], CAT if k == 3 else {}) for k in range(5)]
    assert listed(one_image([A], [*pile, A])) == [("missing label", None)]
    assert listed(one_image([A, ([102, 12, 40, 40], CAT)], [*pile[:3], A])) == [("other class", 2)]
    assert listed(one_image([A, [82, 10, 40, 40]], [*pile, A])) == [("bad fit", 2)]
    assert listed(one_image([A, A, A], [A])) == [("written twice", 2), ("written twice", 3)]


def test_the_detectors_own_mistakes_are_no_suspects():
    assert listed(one_image([A, B], [A, [12, 10, 40, 40], (A, CAT)])) == []
    close = [15, 10, 40, 40]  # IoU 0.78
    assert listed(one_image([A, close], [A, close])) == []
    assert listed(one_image([A, close], [A])) == [("written twice", 2)]


def test_a_bad_fit_depends_on_the_threshold():
    pair = one_image([A, B], [[18, 10, 40, 40], B])  # IoU 0.67
    assert (listed(pair, "coco", 0.5), listed(pair, "coco", 0.75)) == ([], [("bad fit", 1)])


@pytest.mark.parametrize("protocol", ["coco", "voc2012", "ultralytics", aplens.Protocol(crowd="normal")])
def test_crowds_and_difficult_objects_give_none(protocol):
    crowd = ([90, 0, 100, 150], {"iscrowd": 1})
    objects = [A, crowd, crowd, (C, {"difficult": 1})]
    assert listed(one_image(objects, [B, ([150, 90, 20, 20], CAT), (C, CAT), A]), protocol) == []


@pytest.mark.parametrize("protocol", ["lvis", "coco"])
@pytest.mark.parametrize(("absent", "partly", "count"), [([], [1], 0), ([2], [1], 1), ([2], [], 2)])
def test_only_a_class_that_was_checked_can_lack_a_label(protocol, absent, partly, count):
    truth, results = one_image([A], [(B, CAT), C, A])
    truth["images"][0] |= {"neg_category_ids": absent, "not_exhaustive_category_ids": partly}
    assert len(listed((truth, results), protocol)) == count


@pytest.mark.parametrize(("objects", "detections", "count"), [([], [], 0), ([A], [], 0), ([A, A], [], 1)])
def test_next_to_no_data(objects, detections, count):
    found = aplens.suspects(data := load(*one_image(objects, detections)))
    assert len(found.table) == len(found.keys) == len(list(found)) == count
    assert len(found.correction(data).objects) == len(objects) - count


def corrected_by_hand(truth, table):
    truth = copy.deepcopy(truth)
    by_id = {label["id"]: label for label in truth["annotations"]}
    class_ids = {category["name"]: category["id"] for category in truth["categories"]}
    for rank, row in table.iterrows():
        box = [row[f"suggested {side}"] for side in ("x", "y", "width", "height")]
        shape, category = {"bbox": box, "area": box[2] * box[3]}, class_ids.get(row["suggested class"])
        if row["kind"] == "missing label":
            new = {"id": 10**6 + rank, "image_id": int(row["image"][:-4]), "category_id": category}
            truth["annotations"].append(new | shape | {"iscrowd": 0})
        elif row["kind"] == "written twice":
            truth["annotations"].remove(by_id[row["annotation id"]])
        else:
            by_id[row["annotation id"]] |= shape if row["kind"] == "bad fit" else {"category_id": category}
    return truth


def test_the_corrected_map_is_that_of_files_corrected_by_hand(planted):
    truth, results, _ = planted
    data = load(truth, results)
    chosen = aplens.suspects(data).take(slice(0, 70, 2))
    assert all(chosen.counts.values())
    expected = run_pycocotools(corrected_by_hand(truth, chosen.table), copy.deepcopy(results), "bbox").stats
    np.testing.assert_allclose(list(aplens.evaluate(chosen.correction(data)).summary.values()), expected)
    with pytest.raises(aplens.InputError, match="found in other data"):
        chosen.correction(aplens.ScoreCut(0.5)(data))


@pytest.mark.parametrize(("shapes", "options"), TASKS)
def test_in_every_task_a_corrected_label_is_found_by_its_detection(shapes, options):
    data = load(*shapes(*awkward_pair(1, tied=False, images=40)), **options)
    for protocol in data.protocols:
        found = aplens.suspects(data, protocol)
        assert len(set(found.keys)) == len(found.table) > 0
    found = aplens.suspects(data)
    for kind in ("missing label", "other class", "bad fit"):
        first = found.of_kind(kind).take([0])
        after = aplens.evaluate(first.correction(data), found.matches.protocol).matches_at()
        assert after.verdict[first[0].detection] == aplens.Verdict.TP


def test_a_correction_holds_for_the_same_run_by_its_masks_and_keeps_the_fields_types(scenes):
    correction = aplens.suspects(scenes).correction
    assert len(correction(scenes).scored_as("masks").objects) == len(correction(scenes).objects)
    fields = {"depth": np.ones(len(scenes.objects)), "occluded": np.ones(len(scenes.objects), bool)}
    added = correction(replace(scenes, objects=replace(scenes.objects, attributes=fields))).objects.attributes
    assert np.isnan(added["depth"][-1])
    assert added["occluded"].dtype == bool


def test_a_key_stands_for_one_suspect_under_any_rules_and_for_no_other(scenes):
    def by_key(*arguments):
        found = aplens.suspects(*arguments)
        rows = found.table[["kind", "image", "annotation id", "suggested class", "suggested x"]]
        rows = rows.astype(object).fillna("")
        rows.loc[rows["kind"] == "other class", "suggested x"] = ""
        return dict(zip(found.keys.tolist(), rows.to_numpy().tolist(), strict=True))

    first = by_key(scenes, "coco", 0.5)
    narrowed = aplens.Subset(images=scenes.images.ids[20:])(scenes)
    for arguments in [(scenes, "voc2007", 0.6), (narrowed,)]:
        again = by_key(*arguments)
        assert {key for key in first if key in again} == {
            key for key in first if first[key] in again.values()
        }
        assert len(first.keys() & again.keys()) > len(first) / 2
    other_run = by_key(aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B))
    assert all(first[key] == other_run[key] for key in first.keys() & other_run.keys())


def test_one_image_does_not_fill_the_top_of_the_list(planted):
    truth, results, errors = planted
    image = truth["images"][0]["id"]
    flood = [
        {"image_id": image, "category_id": 1, "bbox": [2000 + 60 * k, 0, 50, 50], "score": 0.999}
        for k in range(25)
    ]
    top = aplens.suspects(load(truth, results + flood)).table.head(20)
    assert found_among(top, errors) >= 15
