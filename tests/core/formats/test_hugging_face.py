import json

import pytest

from aplens import InputError
from tests.uploads import HEADER, load, map50, objects

BOX = [20, 10, 40, 30]


def metadata(*lines):
    rows = (
        {"file_name": f"{name}.jpg", "width": 200, "height": 100, "objects": own}
        for name, own in zip("abc", lines, strict=False)
    )
    return {"metadata.jsonl": "\n".join(map(json.dumps, rows))}


@pytest.mark.parametrize(
    "written",
    [
        *({"id": [1], "bbox": [BOX], key: ["dog"]} for key in ("category", "categories", "label")),
        [{"bbox": BOX, "category": "dog", "area": 1200}],
        *({"bbox": [box], "label": ["dog"]} for box in ([20, 10, 60, 40], [40, 25, 40, 30])),
        *({"bbox": [box], "label": ["dog"]} for box in ([0.1, 0.1, 0.2, 0.3], [0.1, 0.1, 0.3, 0.4])),
    ],
)
def test_keys_and_layouts(written):
    data = load(metadata(written, {"bbox": [], "category": []}, None))
    assert objects(data) == [("a.jpg", "dog", [20, 10, 60, 40])]
    assert "labels read as" in data.describe()


def test_a_layout_that_the_overlaps_leave_open():
    truth = metadata({"bbox": [[1, 1, 90, 90]], "label": ["dog"]})
    results = {"found.csv": HEADER + "a.jpg,dog,1,1,1,91,91"}
    with pytest.raises(InputError, match="`gt_layout=` to corners or xywh"):
        load(truth, results)
    assert objects(load(truth, results, gt_layout="xywh"))[0][2] == [1, 1, 91, 91]


def test_results_with_scores():
    assert map50(load(results=metadata({"boxes": [BOX], "labels": ["dog"], "scores": [0.5]}))) == 1


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"bbox": [BOX, BOX], "label": [1]}, "line 2: .*2 in bbox, 1 in label"),
        ({"bbox": [BOX], "species": [1]}, "line 2, object 1: no class was found among species"),
        ({"bbox": [BOX[:3]], "label": [1]}, "line 2, object 1: its box has 3 numbers"),
        ({"label": [1]}, "line 2, object 1: .*bbox"),
    ],
)
def test_faults(second, message):
    with pytest.raises(InputError, match=message):
        load(metadata([], second))
