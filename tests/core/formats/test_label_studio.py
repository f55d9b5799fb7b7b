import pytest

from aplens import InputError
from tests.uploads import HEADER, MASK_RESULTS, detections, left_out, load, map50, objects

SIZE = {"original_width": 200, "original_height": 100}
BOX = {"x": 10, "y": 10, "width": 20, "height": 30}
DOG = BOX | {"rectanglelabels": ["dog"]}
CAT = BOX | {"rectanglelabels": ["cat"]}
THE_DOG = [("a.jpg", "dog", [20, 10, 60, 40])]


def result(value, **more):
    return SIZE | {"from_name": "label", "to_name": "image", "value": value} | more


def labelling(*values, **more):
    return {"result": [result(value, score=0.5) for value in values]} | more


def task(*annotations, image="a.jpg", **more):
    return {"annotations": annotations, "data": {"image": image}} | more


def export(*tasks):
    return {"export.json": tasks}


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/12/0a1b2c3d-a.jpg", "a.jpg"),
        ("http://localhost:8080/data/upload/1/0a1b2c3d-a.jpg", "a.jpg"),
        ("/data/local-files/?d=my%20set%5Ca.jpg", "my set\\a.jpg"),
        ("https://example.com/my%20set/a.jpg?Signature=x/y", "my set/a.jpg"),
        ("s3://bucket/20240101-b/a.jpg", "20240101-b/a.jpg"),
    ],
)
def test_image_names(address, name):
    data = load(export(task(labelling(DOG), image=address)))
    assert (data.images.names, map50(data)) == ((name,), 1)


def test_the_other_side_may_have_the_upload_prefix_too():
    tasks = export(task(labelling(DOG), image="/data/upload/1/0a1b2c3d-a.jpg", predictions=[labelling(DOG)]))
    table = {"other.csv": HEADER + "0a1b2c3d-a.jpg,dog,1,20,10,60,40"}
    assert map50(load(tasks, table)) == map50(load(table, tasks)) == map50(load(tasks, tasks)) == 1


@pytest.mark.parametrize(
    ("value", "corners", "omitted"),
    [
        (DOG | {"x": 30, "width": 15, "height": 40, "rotation": 90}, [20, 10, 60, 40], set()),
        (DOG | {"rotation": 30}, [5, 10, 54.641, 55.9808], {("rotation", 1, "warning")}),
        ({"x": 20, "y": 25, "radiusX": 10, "radiusY": 15, "ellipselabels": ["dog"]}, [20, 10, 60, 40], set()),
        (BOX | {"rectanglelabels": ["dog", "cat"]}, [20, 10, 60, 40], {("label", 1, "warning")}),
    ],
)
def test_shapes(value, corners, omitted):
    data = load(export(task(labelling(value))))
    assert (objects(data), left_out(data)) == ([("a.jpg", "dog", corners)], omitted)


def test_polygons_are_masks():
    value = {"points": [[10, 10], [30, 10], [30, 40], [10, 40]], "polygonlabels": ["dog"]}
    assert load(export(task(labelling(value))), MASK_RESULTS, masks=True).objects.geometry.area[0] == 1200


def test_each_control_repeats_its_region():
    controls = {"box": BOX, "label": BOX | {"labels": ["dog"]}, "note": BOX | {"text": ["asleep"]}}
    full = task({"result": [result(value, id="r", from_name=name) for name, value in controls.items()]})
    short = {
        "ocr": "a.jpg",
        "annotation_id": 1,
        "lead_time": 1,
        "box": [BOX | SIZE],
        "label": [controls["label"] | SIZE],
    }
    assert objects(load(export(full))) == objects(load(export(short))) == THE_DOG


def test_what_has_no_box_or_label_is_accounted_for():
    others = [BOX | {"x": 50}, {"format": "rle", "rle": [0], "brushlabels": ["dog"]}, {"choices": ["day"]}]
    data = load(export(task(labelling(DOG, *others))))
    assert objects(data) == THE_DOG
    assert [entry.severity for entry in data.origin.account.left_out] == ["note", "warning", "warning"]


@pytest.mark.parametrize(
    "annotations",
    [
        [labelling(DOG, updated_at="2025-02"), labelling(CAT, updated_at="2025-01")],
        [labelling(DOG, ground_truth=True), labelling(CAT), labelling(CAT, was_cancelled=True)],
    ],
)
def test_one_annotation_of_a_task_counts(annotations):
    data = load(export(task(*annotations)))
    assert objects(data) == THE_DOG
    assert ("annotation", 1, "warning") in left_out(data)


def test_json_min_has_a_row_for_each_annotation():
    rows = [
        {"image": "a.jpg", "id": 1, "annotation_id": k, "label": [v | SIZE]} for k, v in enumerate([CAT, DOG])
    ]
    assert objects(load(export(*rows))) == THE_DOG


@pytest.mark.parametrize(
    ("annotations", "expected"), [([], 1), ([labelling(was_cancelled=True)], 1), ([labelling()], 0.5)]
)
def test_only_an_annotated_task_is_a_background_image(annotations, expected):
    results = {"found.csv": HEADER + "b.jpg,dog,0.9,20,10,60,40\na.jpg,dog,0.8,20,10,60,40"}
    assert map50(load(export(task(labelling(DOG)), task(*annotations, image="b.jpg")), results)) == expected


def test_predictions_of_two_models_are_not_mixed():
    old, new = (
        labelling(CAT, model_version="1", created_at="2024"),
        labelling(DOG, model_version="2", created_at="2025"),
    )
    data = load(results=export(task(predictions=[new, old]), task(image="b.jpg", predictions=[old])))
    assert (detections(data), left_out(data)) == (THE_DOG, {("prediction", 2, "warning")})


@pytest.mark.parametrize(
    ("one", "message"),
    [
        (task(labelling(DOG), predictions=[7]), "only the ids of its predictions"),
        (task({"result": [result(DOG), result(DOG, to_name="right")]}), "several pictures"),
        (task(data={"left": "a.jpg", "right": "b.jpg"}), "task 1: no one field"),
    ],
)
def test_faults(one, message):
    with pytest.raises(InputError, match=message):
        load(results=export(one))
