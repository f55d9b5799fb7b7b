import pytest

from aplens import InputError
from tests.uploads import detections, load, map50, objects

HEADER = ",xmin,ymin,xmax,ymax,confidence,class,name\n"
DOG = HEADER + "0,20,10,60,40,0.9,16,dog\n"


@pytest.mark.parametrize(
    "table",
    [
        DOG,
        "xcenter,ycenter,width,height,confidence,class,name\n0.2,0.25,0.2,0.3,0.9,16,dog",
        "name,class,confidence,box\ndog,16,0.9,\"{'x1': 20.0, 'y1': 10.0, 'x2': 60.0, 'y2': 40.0}\"",
        "label,score,x1,y1,x2,y2\ndog,0.9,20,10,60,40",
    ],
)
@pytest.mark.parametrize("nothing", [HEADER, "", '""\n'])
def test_tables_beside_one_with_no_rows(table, nothing):
    data = load(results={"run/0.csv": nothing, "run/a.csv": table, "run/b.csv": nothing})
    assert detections(data) == [("a.jpg", "dog", [20, 10, 60, 40])]


def test_a_run_that_found_nothing():
    assert map50(load(results={"run/a.csv": HEADER, "run/b.csv": HEADER})) == 0


def test_ground_truth():
    data = load({"gt/a.csv": "class,x,y,w,h\ndog,20,10,40,30", "gt/b.csv": "class,x,y,w,h"})
    assert (data.images.names, objects(data)) == (("a", "b"), [("a", "dog", [20, 10, 60, 40])])


def test_other_tables_in_a_folder_of_text_are_passed_over():
    strays = {"run/results.csv": "epoch,train/box_loss\n1,0.5", "run/empty.csv": "", "run/errors.json": []}
    assert map50(load(results={"run/a.txt": "dog 0.9 20 10 60 40"} | strays)) == 1


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"run/a.csv": DOG, "run/b.csv": "\n" + DOG.replace("0.9", "x")}, r"b\.csv, line 3: confidence 'x'"),
        (
            {"run/a.csv": DOG, "run/b.csv": DOG.replace("xmin,ymin", "ymin,xmin")},
            r"b\.csv: its columns differ",
        ),
        ({"run/a.csv": DOG.replace("dog", '"dog'), "run/b.csv": DOG.replace("dog", 'dog"')}, "quote"),
        ({"all.csv": DOG}, r"all\.csv: its rows name no image"),
        ({"a.csv": "photo,class,score,x1,y1,x2,y2\nb.jpg,dog,1,2,3,4,5"}, "Name them filename"),
        ({"a.csv": ""}, "no header row"),
    ],
)
def test_faults(results, message):
    with pytest.raises(InputError, match=message):
        load(results=results)
