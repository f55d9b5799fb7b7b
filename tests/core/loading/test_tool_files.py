"""What the tools' formats ask of finding and joining."""

import pytest

import aplens
from tests.uploads import HEADER, RESULTS, folder_of, left_out, load, map50

BOX = {"x1": 0.1, "y1": 0.1, "x2": 0.3, "y2": 0.4}
FOUND = [{"name": "dog", "class": 0, "confidence": 0.9, "box": BOX}]


@pytest.mark.parametrize(
    "stray", [{"run/b.json": FOUND}, {"run/b.csv": "class,score,x,y,w,h\ndog,1,2,3,4,5"}]
)
@pytest.mark.parametrize(
    "run", [{"run/all.csv": RESULTS["found.csv"]}, {"run/labels/a.txt": "dog 1 20 10 60 40"}]
)
def test_one_images_file_beside_a_run_is_a_stray(run, stray):
    data = load(results=run | stray)
    assert (map50(data), left_out(data)) == (1, {("file", 1, "warning")})


def test_named_results_join_nameless_labels_by_index():
    assert map50(load({"labels/a.txt": "0 0.2 0.25 0.2 0.3"}, {"run/a.json": FOUND})) == 1


def test_class_ids_beside_names_need_not_count_from_0():
    truth = {"train.csv": "image_id,class_name,class_id,x1,y1,x2,y2\na,dog,7,20,10,60,40"}
    assert map50(load(truth, {"found.csv": HEADER + "a,7,1,20,10,60,40"})) == 1


def test_a_file_cut_short_that_passes_for_results_is_a_warning():
    row = "dog 0 0 0 20 10 60 40 0 0 0 0 0 0 0"
    assert left_out(load({"gt/a.txt": row, "gt/b.txt": row[:15]})) == {("file", 1, "warning")}


def test_several_candidates_are_named_with_their_format():
    files = {f"{k}/det/det.txt": "1,-1,9,9,9,9,1" for k in "ab"}
    with pytest.raises(aplens.InputError, match="MOTChallenge"):
        aplens.load(folder_of(files))
