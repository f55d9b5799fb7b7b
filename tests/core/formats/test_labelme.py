import base64
import io

import numpy as np
import pytest
from PIL import Image

from aplens import InputError
from tests.uploads import MASK_RESULTS, left_out, load, map50, objects


def shape(kind, *points, label="dog", **more):
    return {"label": label, "points": points, "shape_type": kind} | more


def drawn(*shapes, **first):
    return {
        "gt/a.json": first | {"shapes": shapes, "imagePath": "old.jpg", "imageWidth": 200, "imageHeight": 100}
    }


BOX = shape("rectangle", (20, 10), (60, 40))


@pytest.mark.parametrize(
    ("one", "corners"),
    [
        (shape("rectangle", (60, 10), (20, 40)), [20, 10, 60, 40]),
        (shape("rectangle", (20, 10), (60, 10), (60, 40), (20, 40)), [20, 10, 60, 40]),
        (shape(None, (20, 10), (60, 20), (30, 40)), [20, 10, 60, 40]),
        (shape("circle", (50, 50), (53, 54)), [45, 45, 55, 55]),
    ],
)
def test_shapes(one, corners):
    assert objects(load(drawn(one))) == [("a", "dog", corners)]


def test_a_mask_is_its_pixels_and_not_its_frame():
    pixels, png = np.zeros((35, 45), np.uint8), io.BytesIO()
    pixels[2:32, 5:] = 1
    Image.fromarray(pixels).save(png, "PNG")
    truth = drawn(shape("mask", (15, 8), (59, 42), mask=base64.b64encode(png.getvalue()).decode()))
    data = load(truth, MASK_RESULTS, masks=True)
    assert objects(data) == [("a", "dog", [20, 10, 60, 40])]
    assert (data.objects.geometry.area[0], map50(data)) == (1200, 1)


def test_polygons_of_one_group_and_label_are_one_object():
    left, right = [(20, 10), (30, 10), (20, 40)], [(50, 10), (60, 10), (60, 40)]
    parts = [shape("polygon", *points, group_id=0) for points in (left, right)]
    data = load(drawn(*parts, shape("polygon", *left, label="cat", group_id=0)))
    assert objects(data) == [("a", "dog", [20, 10, 60, 40]), ("a", "cat", [20, 10, 30, 40])]


def test_what_is_not_read_as_drawn_is_a_warning():
    others = [
        shape("point", (1, 1), group_id=1),
        shape("polygon", (0, 0), (5, 0), (5, 5), label="__ignore__"),
        shape("oriented_rectangle", (5, 0), (10, 5), (5, 10), (0, 5)),
    ]
    data = load(drawn(*[BOX | {"group_id": 1}] * 2, *others))
    assert len(data.objects) == 3
    assert left_out(data) == {(noun, 1, "warning") for noun in ("object", "region", "rotation", "group")}
    assert "keypoints" in data.describe()


def test_a_large_picture_before_the_shapes_and_strays_beside_it():
    strays = {"gt/b.json": {"shapes": [], "imageData": None}, "gt/todo.json": [], "gt/config.json": {"lr": 1}}
    data = load(drawn(BOX, imageData="QUJD" * 10_000) | strays)
    assert (data.images.names, map50(data)) == (("a", "b"), 1)


def test_results_with_scores():
    assert map50(load(results=drawn(BOX | {"score": 0.8}))) == 1


@pytest.mark.parametrize(
    ("one", "message"),
    [
        (shape("rectangle", (1, 1)), "the box is missing"),
        (shape("circle", (1, 1)), "a circle has 2 points"),
        (shape("mask", (1, 1), (2, 2), mask="QUJD"), "its mask is not a PNG"),
    ],
)
def test_faults(one, message):
    with pytest.raises(InputError, match=rf"a\.json, object 2: {message}"):
        load(drawn(BOX, one))
