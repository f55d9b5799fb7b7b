import pytest

from aplens import InputError
from tests.uploads import detections, load

DOG = (
    '{"class_id":0, "name":"dog", "relative_coordinates":{"center_x":0.200000, "center_y":0.250000, '
    '"width":0.200000, "height":0.300000}, "confidence":0.912}'
)


def frames(*fields):
    return {"result.json": "[\n" + ", \n".join(f'{{\n "frame_id":1, \n {own} \n}}' for own in fields) + "\n]"}


@pytest.mark.parametrize("path", ["data/test/a.jpg", r"C:\new\users\a.jpg", r"caf\u00e9\\test\/a.jpg"])
def test_paths_are_written_as_they_were_given(path):
    results = frames('"filename":"b.jpg", "objects": [ \n\n ]', f'"filename":"{path}", "objects": [ {DOG} ]')
    assert detections(load(results=results)) == [("a.jpg", "dog", [20, 10, 60, 40])]


def test_a_run_that_found_nothing():
    assert not detections(load(results=frames('"filename":"a.jpg", "objects": [ \n\n ]')))


def test_a_video_names_no_images():
    with pytest.raises(InputError, match="row 1: it has no filename"):
        load(results=frames(f'"objects": [ {DOG} ]'))
