"""One class under two names is merged; two classes with like names are not."""

import pytest

import aplens
from aplens.checks.names import is_slip, plain_name
from tests.core.checks.planting import codes, first_images, map50
from tests.simulate import load

DOG, CAT, PERSON = 1, 2, 3


def renamed(truth, names):
    return truth | {"categories": [c | {"name": names.get(c["id"], c["name"])} for c in truth["categories"]]}


def as_dataset(truth, results):
    """Results in a whole COCO file are joined by class name."""
    return truth | {"annotations": [row | {"id": k + 1} for k, row in enumerate(results)]}


def with_class(truth, name):
    return truth | {"categories": [*truth["categories"], {"id": 99, "name": name}]}


def some_moved(rows, label):
    return [
        row | {"category_id": 99} if row["category_id"] == label and k % 2 else row
        for k, row in enumerate(rows)
    ]


def assert_merged(data, sound, *names):
    finding = aplens.check(data)[0]
    assert finding.code == "class_spelling"
    assert all(f'"{name}"' in finding.message for name in names)
    assert map50(finding.repair(data)) == finding.repaired_map == pytest.approx(map50(sound))
    assert "class_mapping" not in codes(data, "error", "warning")
    return finding


@pytest.mark.parametrize("images, severity", [(80, "error"), (5, "warning")])
def test_another_name_in_the_results(scenes_json, images, severity):
    truth, results = first_images(*scenes_json, images)
    data = load(truth, as_dataset(renamed(truth, {PERSON: "pedestrian"}), results))
    assert assert_merged(data, load(truth, results), "person", "pedestrian").severity == severity


def test_every_name_differs(scenes, scenes_json):
    truth, results = scenes_json
    french = dict(
        enumerate(["chien", "chat", "personne", "voiture", "autobus", "arbre", "maison", "cerf"], 1)
    )
    assert_merged(load(truth, as_dataset(renamed(truth, french), results)), scenes)


@pytest.mark.parametrize("name", ["person.", "Person", "persons", "persno", "\ufeffperson"])
@pytest.mark.parametrize("in_truth", [False, True])
def test_two_spellings_within_a_side(scenes, scenes_json, name, in_truth):
    truth, results = scenes_json
    if in_truth:
        truth["annotations"] = some_moved(truth["annotations"], PERSON)
    else:
        results = some_moved(results, PERSON)
    assert_merged(load(with_class(truth, name), results), scenes, "person", name)


def test_two_spellings_on_both_sides(scenes, scenes_json):
    truth, results = scenes_json
    truth["annotations"] = some_moved(truth["annotations"], PERSON)
    assert_merged(load(with_class(truth, "person."), some_moved(results, PERSON)), scenes)


def test_like_names_that_the_detector_tells_apart(scenes_json):
    truth, results = scenes_json
    assert aplens.check(load(renamed(truth, {PERSON: "Car"}), results)) == []


def test_a_class_that_is_always_taken_for_another_is_no_spelling(scenes_json):
    truth, results = scenes_json
    confused = [row | {"category_id": DOG} if row["category_id"] == CAT else row for row in results]
    assert not codes(load(truth, confused), "error", "warning")


@pytest.mark.parametrize(
    "one, other", [("A", "a"), ("AB+", "AB-"), ("size 1.5", "size 15"), ("cat", "car"), ("type_a", "type_b"),
                   ("cls1", "cls2"), ("helmet", "no helmet"), ("male", "female")]
)  # fmt: skip
def test_names_that_differ_in_meaning(one, other):
    assert plain_name(one) != plain_name(other)
    assert not is_slip(one, other)
