import pytest

from aplens import InputError
from tests.uploads import TRUTH, load, map50, objects

DOG = {"label": "dog", "coordinates": {"x": 40, "y": 25, "width": 40, "height": 30}}


@pytest.mark.parametrize("image", ["image", "imagefilename"])
@pytest.mark.parametrize("annotations", ["annotations", "annotation"])
def test_boxes_are_centres_under_either_key(image, annotations):
    data = load({"gt.json": [{image: "b.jpg", annotations: []}, {image: "a.jpg", annotations: [DOG]}]})
    assert objects(data) == [("a.jpg", "dog", [20, 10, 60, 40])]


def test_a_file_for_each_image_even_a_crowded_or_renamed_one():
    files = {"a": ("old.jpg", 1), "b": ("b.jpg", 400), "c": ("c.jpg", 0)}
    data = load(
        {f"gt/{k}.json": [{"image": name, "annotations": [DOG] * n}] for k, (name, n) in files.items()}
    )
    assert (data.images.names, len(data.objects)) == (("a", "b", "c"), 401)


def test_a_long_list_is_not_taken_for_one_image():
    images = [{"image": "a.jpg", "annotations": [DOG] * 400}, {"image": "b.jpg", "annotations": []}]
    with pytest.raises(InputError, match="several could be"):
        load({"gt/first.json": images, "gt/second.json": images})


def test_results_in_0_1_units():
    found = {
        "label": "dog",
        "confidence": 0.5,
        "coordinates": {"x": 0.2, "y": 0.25, "width": 0.2, "height": 0.3},
    }
    assert map50(load(results={"found.json": [{"image": "a.jpg", "annotations": [found]}]})) == 1


def test_coco_with_the_same_fields_is_coco():
    truth = TRUTH["gt.json"]
    assert "COCO" in load({"gt.json": truth | {"annotations": [truth["annotations"][0] | DOG]}}).describe()
