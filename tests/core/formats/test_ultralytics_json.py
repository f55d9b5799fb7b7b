import pytest

from aplens import InputError
from tests.uploads import detections, load, map50

DOG = {"name": "dog", "class": 16, "confidence": 0.9, "box": {"x1": 20, "y1": 10, "x2": 60, "y2": 40}}
NORMALIZED = DOG | {"box": {"x1": 0.1, "y1": 0.1, "x2": 0.3, "y2": 0.4}}


def run(*found):
    return {"run/a.json": found, "run/b.json": "[\n\n]"}


@pytest.mark.parametrize("found", [DOG, NORMALIZED, DOG | {"track_id": 3}])
def test_boxes(found):
    assert detections(load(results=run(found))) == [("a.jpg", "dog", [20, 10, 60, 40])]


def test_keypoints_are_mentioned():
    assert "keypoints" in load(results=run(DOG | {"keypoints": {"x": [1], "y": [1]}})).describe()


def test_segments_are_masks_and_may_be_empty():
    whole = NORMALIZED | {"segments": {"x": [0.1, 0.3, 0.3, 0.1], "y": [0.1, 0.1, 0.4, 0.4]}}
    data = load(results=run(whole, NORMALIZED | {"segments": {"x": [], "y": []}}), masks=True)
    assert data.detections.geometry.area.tolist() == [1200, 0]


def test_a_model_without_names_joins_by_index():
    assert (
        map50(load({"labels/a.txt": "0 0.2 0.25 0.2 0.3"}, run(NORMALIZED | {"name": "0", "class": 0}))) == 1
    )


def test_a_run_that_found_nothing():
    assert map50(load(results=run())) == 0


def test_one_file_must_be_named_after_an_image():
    assert map50(load(results={"a.jpg.json": [DOG]})) == 1
    with pytest.raises(InputError, match=r"all\.json: its rows name no image"):
        load(results={"all.json": [DOG]})
