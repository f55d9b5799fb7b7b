import pytest

from aplens import InputError
from tests.uploads import detections, left_out, load, map50

THE_DOG = ("a.jpg", "dog", [20, 10, 60, 40])


def submission(first, second=""):
    return {"submission.csv": f"image_id,PredictionString\na,{first}\nb,{second}\n"}


@pytest.mark.parametrize("group", ["1 0.9 20 10 60 40", "1.0 0.9 20 10 40 30", "dog 9e-1 0.1 0.1 0.3 0.4"])
def test_groups_of_six_even_thirty_numbers_of_them(group):
    assert detections(load(results=submission(f"{group} " * 5))) == [THE_DOG] * 5


@pytest.mark.parametrize("group", ["1 20 10 40 30", "0.9 20 10 60 40"])
def test_groups_of_five_even_thirty_numbers_of_them(group):
    truth = {"train.csv": "patientId,x,y,width,height,Target\na.jpg,20,10,40,30,1\nb.jpg,,,,,0"}
    assert [row[2] for row in detections(load(truth, submission(f"{group} " * 6, "nan")))] == [THE_DOG[2]] * 6


def test_the_answer_for_no_finding_is_no_detection():
    data = load(results=submission("1 0.9 20 10 60 40 14 0.2 0 0 1 1", "14 1 0 0 1 1"))
    assert (detections(data), left_out(data)) == ([THE_DOG], {("row", 2, "note")})


def test_in_0_1_units_it_is_the_whole_image():
    data = load(results=submission("dog 0.9 0.1 0.1 0.3 0.4", "cat 1 0 0 1 1"))
    assert detections(data) == [THE_DOG, ("b.jpg", "cat", [0, 0, 200, 100])]


@pytest.mark.parametrize("string", ["", "14 1 0 0 1 1"])
def test_a_sample_submission(string):
    assert map50(load(results=submission(string, string))) == 0


@pytest.mark.parametrize(
    "second", ["dog 0.9 20 10 60", "0.9 20 10 60 40", "1 20 10 60 40 0.9", "1 0.9 20 x 60 40"]
)
def test_faults(second):
    with pytest.raises(InputError, match=r"submission\.csv, line 3: "):
        load(results=submission("dog 0.9 20 10 60 40", second))
