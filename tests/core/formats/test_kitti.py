import pytest

from aplens import InputError
from tests.uploads import detections, left_out, load, objects

DOG = "dog 0.00 0 -1.58 20.00 10.00 60.00 40.00 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"
DONT_CARE = "DontCare -1 -1 -10 100.5 10.7 150.1 30.2 -1 -1 -1 -1000 -1000 -1000 -10"


def test_dont_care_is_no_class_and_kittis_rules_are_not_applied():
    data = load({"label_2/a.txt": f"{DONT_CARE}\n{DOG}\n", "label_2/b.txt": DONT_CARE, "label_2/c.txt": ""})
    assert objects(data) == [("a", "dog", [20, 10, 60, 40])]
    assert (data.images.names, left_out(data)) == (("a", "b", "c"), {("DontCare region", 2, "warning")})
    assert "difficulty levels" in data.describe()


def test_scores_may_be_any_number():
    data = load(results={"data/a.txt": f"{DOG} -3.5\n{DOG} 120"})
    assert detections(data) == [("a.jpg", "dog", [20, 10, 60, 40])] * 2
    assert data.detections.score.tolist() == [-3.5, 120]


def test_a_yolo_polygon_of_seven_points_is_not_kitti():
    assert (
        "YOLO"
        in load(
            results={"found/a.txt": "0 0.1 0 0.3 0.1 0.3 0.2 0.3 0.4 0.2 0.4 0.1 0.4 0.1 0.2 0.9"}
        ).describe()
    )


@pytest.mark.parametrize(
    ("second", "message"),
    [(DOG[:-12], r"b\.txt, line 1: it has 12 numbers"), (DOG, r"b\.txt, line 1: the score is missing")],
)
def test_faults(second, message):
    with pytest.raises(InputError, match=message):
        load(results={"data/a.txt": f"{DOG} 0.5", "data/b.txt": second})
