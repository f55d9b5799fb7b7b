import math

import pytest

from aplens import InputError
from tests.uploads import left_out, load, map50, objects

RECT = {"name": "rect", "x": 20, "y": 10, "width": 40, "height": 30}
THE_DOG = [("a.jpg", "dog", [20, 10, 60, 40])]


def region(shape=RECT, **attributes):
    return {"shape_attributes": shape, "region_attributes": attributes}


def images(regions, **first):
    return {"a.jpg77": first | {"filename": "a.jpg", "size": 77, "regions": regions, "file_attributes": {}}}


@pytest.mark.parametrize(
    ("shape", "corners"),
    [
        ({"name": "polygon", "all_points_x": [20, 60, 30], "all_points_y": [10, 20, 40]}, [20, 10, 60, 40]),
        ({"name": "circle", "cx": 50, "cy": 40, "r": 5}, [45, 35, 55, 45]),
        ({"name": "ellipse", "cx": 50, "cy": 40, "rx": 9, "ry": 5, "theta": math.pi / 2}, [45, 31, 55, 49]),
    ],
)
def test_shapes(shape, corners):
    assert objects(load({"via.json": images([region(shape, kind="dog")])})) == [("a.jpg", "dog", corners)]


def test_version_1_with_an_embedded_picture():
    assert (
        objects(load({"via.json": images({"0": region(name="dog")}, base64_img_data="QUJD" * 9000)}))
        == THE_DOG
    )


def test_a_project_names_its_numbered_options():
    project = {
        "_via_settings": {},
        "_via_img_metadata": images([region(animal="2")]),
        "_via_attributes": {"region": {"animal": {"type": "dropdown", "options": {"1": "cat", "2": "dog"}}}},
    }
    assert objects(load({"via.json": project})) == THE_DOG


@pytest.mark.parametrize(
    "attributes",
    [
        {"Class": "dog", "name": "Rex"},
        {"type": "dog", "colour": "brown"},
        {"animal": {"dog": True, "cat": False}, "occluded": "no", "note": ""},
    ],
)
def test_the_attribute_that_holds_the_class(attributes):
    data = load({"via.json": images([region(**attributes)])})
    assert objects(data) == THE_DOG
    assert f"attribute '{next(iter(attributes))}'" in data.describe()


def test_two_attributes_that_could_hold_it():
    with pytest.raises(InputError, match=r"could hold the class \(name, type\)"):
        load({"via.json": images([region(name="Rex", type="dog")])})


def test_no_attributes_is_one_class():
    assert map50(load({"via.json": images([region()])})) == 1


@pytest.mark.parametrize("other", [region(), region({"name": "point", "cx": 1, "cy": 1}, label="dog")])
def test_a_region_with_no_label_or_area_is_a_warning(other):
    data = load({"via.json": images([region(label="dog"), other])})
    assert (objects(data), left_out(data)) == (THE_DOG, {("object", 1, "warning")})
