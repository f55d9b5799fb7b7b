import pytest

from aplens import InputError
from tests.uploads import HEADER, left_out, load, map50, objects


def with_cell(*cells):
    return {"train.csv": "image_id,bbox,class\n" + "".join(f'a,"{cell}",dog\n' for cell in cells)}


@pytest.mark.parametrize(
    "cell",
    [
        "[20.0, 10.0, 40.0, 30.0]",
        "(20,10,60,40)",
        "20 10 40 30",
        "[ 20.  10.  4e1  30.]",
        "[[20, 10], [60, 40]]",
        "['20', '10', '40', '30']",
        "[np.float32(20.0), np.float32(10.0), np.float32(40.0), np.float32(30.0)]",
        "tensor([20., 10., 60., 40.], device='cuda:0', dtype=torch.float16)",
        "{'y1': 10, 'x1': 20, 'x2': 60, 'y2': 40}",
        "[{'x': 20, 'y': 10, 'width': 40, 'height': 30}]",
    ],
)
def test_a_box_in_one_cell(cell):
    assert objects(load(with_cell(cell))) == [("a", "dog", [20, 10, 60, 40])]


@pytest.mark.parametrize(
    "cell", ["[1, 2, 3]", "[[1,2], [3,4], [5,6], [7,8]]", "{'a': 1, 'b': 2, 'c': 3, 'd': 4}", "[1, 2, x, 4]"]
)
def test_a_cell_that_is_no_box(cell):
    with pytest.raises(InputError, match=r"train\.csv, line 3: "):
        load(with_cell("[1, 2, 3, 4]", cell))


def test_a_class_with_no_box_is_a_warning():
    assert left_out(load(with_cell("[20, 10, 40, 30]", "[]"))) == {("row", 1, "warning")}


def test_titles_and_comments_are_accounted_for():
    data = load(results={"found.csv": f"Run 7,,\n\n{HEADER}# first half\n{HEADER}a.jpg,dog,1,20,10,60,40"})
    assert left_out(data) == {("line", 2, "note"), ("line", 1, "note")}


@pytest.mark.parametrize("written", ["dog", "1"])
def test_a_class_goes_by_its_name_or_the_id_beside_it(written):
    truth = "image_id,class_name,class_id,x_min,y_min,x_max,y_max\na,dog,1,20,10,60,40\na,cat,0,90,10,99,40"
    data = load({"train.csv": truth}, {"found.csv": HEADER + f"a,{written},1,20,10,60,40"})
    assert (data.classes.names, data.detections.label.tolist()) == (("cat", "dog"), [1])


@pytest.mark.parametrize("box", [",,,", "NaN,NaN,NaN,NaN", "0,0,1,1"])
def test_no_finding_is_a_background_image(box):
    data = load(
        {"train.csv": f"image_id,class_name,x_min,y_min,x_max,y_max\na,dog,20,10,60,40\nb,No finding,{box}"}
    )
    assert (data.images.names, map50(data), left_out(data)) == (("a", "b"), 1, {("row", 1, "note")})
