import json
import pickle

import numpy as np
import pytest

import aplens
from aplens.data import Instances
from tests.uploads import DOG, HEADER, RESULTS, TRUTH, fields, load

CORNERS = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox>"


def coco(objects=({},), images=({}, {})):
    truth = TRUTH["gt.json"]
    listed = [image | more for image, more in zip(truth["images"], images, strict=True)]
    return {"gt.json": truth | {"images": listed, "annotations": [DOG | more for more in objects]}}


def test_coco_keys_and_the_dicts_of_cvat_and_roboflow():
    data = load(
        coco(
            [
                {"ignore": 0, "attributes": {"occluded": True}},
                {"ignore": 1, "attributes": {"occluded": False}},
            ],
            [{"license": 3, "flickr_url": "x", "extra": {"name": "A.png", "license": "cc"}}, {"license": 1}],
        )
    )
    assert fields(data.objects) == {"ignore": [0, 1], "occluded": [True, False]}
    assert fields(data.images) == {"license": [3, 1], "name": ["A.png", None], "extra.license": ["cc", None]}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([1, 2.5, None], [1, 2.5, None]),
        (["1", " -2e1", "NA"], [1, -20, None]),
        (["1,5", "2", ""], [1.5, 2, None]),
        (["1,200", "950"], ["1,200", "950"]),
        (["1,200.5", "−3", "#DIV/0!"], [1200.5, -3, None]),
        (["1.200,5", "1 300"], [1200.5, 1300]),
        (["1.200", "950"], [1.2, 950]),
        (["007", "12"], ["007", "12"]),
        ([2**63 + 1, 2**63], [str(2**63 + 1), str(2**63)]),
        (["TRUE", False], [True, False]),
        ([True, None], ["true", None]),
        (["Night", "night ", "NA"], ["Night", "Night", "NA"]),
        (["a", 1, 2.0, True], ["a", "1", "2", "true"]),
        ([[1], {"a": {"b": 1}}, "x" * 300, "x" * 30_000, "a"], [None, None, None, None, "a"]),
        ([float("nan"), float("inf"), 1], [None, None, 1]),
    ],
)
def test_a_column_has_one_type(written, read):
    assert fields(load(coco([{"f": value} for value in written])).objects) == {"f": read}


def test_a_key_that_only_a_later_row_has():
    assert fields(load(coco([{}] * 4000 + [{"late": 1}])).objects) == {"late": [None] * 4000 + [1]}


@pytest.mark.parametrize(
    "written",
    [
        '"f": 1e999',
        '"f": ' + "9" * 5000,
        '"f": ' + "[" * 400 + "]" * 400,
        '"f": {"a": 1e999, "b": "' + "x" * 5000 + '"}',
        r'"a\"b\n": 1',
        '"": 1',
        '"further_0": [], "written id": 1',
    ],
    ids=lambda written: written[:12],
)
def test_what_is_no_field_does_no_harm(written):
    text = json.dumps(coco([{"odd": 0, "kept": 1}])["gt.json"]).replace('"odd": 0', written)
    assert fields(load({"gt.json": text}).objects) == {"kept": [1]}


def test_a_large_dict_keeps_its_single_values():
    data = load(coco([{"attributes": {"trace": list(range(2000)), "pose": "left"}}]))
    assert fields(data.objects) == {"pose": ["left"]}


def test_of_very_many_keys_the_commonest_are_kept():
    data = load(coco([{f"key {k}": 1} | ({"common": 1} if k > 200 else {}) for k in range(300)]))
    assert len(data.objects.attributes) == 100
    assert "common" in data.objects.attributes


def test_voc():
    cvat = "<attributes><attribute><name>Coat</name><value>brown</value></attribute></attributes>"
    objects = (
        f"<object><name>dog</name><pose>Left</pose><truncated>1</truncated>{CORNERS}{cvat}</object>"
        f"<object><name>dog</name><occluded>0</occluded><difficult>1</difficult>{CORNERS}</object>"
    )
    assert fields(load({"a.xml": f"<annotation>{objects}</annotation>"}).objects) == {
        "pose": ["Left", None],
        "truncated": [1, None],
        "Coat": ["brown", None],
        "occluded": [None, 0],
    }


def test_cvat():
    text = """<annotations><image name="b.jpg" subset="val"/><image name="a.jpg" subset="test">
        <tag label="outdoor"><attribute name="weather">rain</attribute></tag>
        <box label="dog" occluded="1" xtl="20" ytl="10" xbr="60" ybr="40">
        <attribute name="Leashed">true</attribute><attribute name="difficult">false</attribute></box>
        </image></annotations>"""
    data = load({"cvat.xml": text})
    assert fields(data.objects) == {"occluded": [1], "Leashed": [True]}
    assert fields(data.images) == {
        "subset": ["test", "val"],
        "tag": ["outdoor", None],
        "weather": ["rain", None],
    }


def test_kitti():
    rows = "DontCare -1 -1 0 1 1 9 9 0 0 0 0 0 0 0\ndog 0.25 2 0 20 10 60 40 0 0 0 0 0 0 0"
    assert fields(load({"labels/a.txt": rows}).objects) == {"truncated": [0.25], "occluded": [2]}


def test_labelme():
    shape = {"label": "dog", "points": [[20, 10], [60, 40]], "shape_type": "rectangle"}
    shape |= {"flags": {"occluded": True, "difficult": False}, "attributes": {"coat": "brown"}}
    data = load({"labels/a.json": {"shapes": [shape], "flags": {"blurred": False}}})
    assert fields(data.objects) == {"occluded": [True], "coat": ["brown"]}
    assert fields(data.images) == {"blurred": [False]}


def test_via():
    region = {
        "shape_attributes": {"name": "rect", "x": 20, "y": 10, "width": 40, "height": 30},
        "region_attributes": {
            "Class": "dog",
            "image_quality": {"good": True, "frontal": True, "blur": False},
        },
    }
    data = load(
        {"via.json": {"a": {"filename": "a.jpg", "regions": [region], "file_attributes": {"iso": "200"}}}}
    )
    assert fields(data.objects) == {"image_quality": ["frontal, good"]}
    assert fields(data.images) == {"iso": [200]}


def test_a_column_that_is_constant_within_each_image_is_the_images():
    text = (
        "filename,width,height,class,xmin,ymin,xmax,ymax,IsOccluded,Time of day,IsGroupOf\n"
        "c.jpg,200,100,,,,,,,dusk,\n"
        "a.jpg,200,100,dog,20,10,60,40,1,night,0\n"
        "a.jpg,200,100,dog,70,10,90,40,0,night,0\n"
    )
    data = load({"train.csv": text}, {"found.csv": RESULTS["found.csv"] + "b.jpg,dog,0.5,1,1,9,9"})
    assert fields(data.objects) == {"isoccluded": [1, 0]}
    assert fields(data.images) == {"time_of_day": ["night", None, "dusk"]}


def test_results_have_no_fields():
    data = load(results={"found.csv": HEADER.strip() + ",model\na.jpg,dog,0.9,20,10,60,40,v8"})
    assert fields(data.detections) == fields(data.images) == {}


@pytest.fixture
def files(tmp_path):
    objects = [
        {"id": "x", "size": 1.5, "wet": True},
        {"image_id": 2, "attributes": {"area": "park"}, "wet": False},
    ]
    truth = coco(objects, [{"light": "day"}, {"light": "night", "iso": 800}])["gt.json"]
    (tmp_path / "gt.json").write_text(json.dumps(truth | {"images": truth["images"][::-1]}))
    (tmp_path / "found.csv").write_text(RESULTS["found.csv"])
    return tmp_path / "gt.json", tmp_path / "found.csv"


def test_fields_outlast_their_file_a_subset_and_a_pickle(files):
    data = aplens.load(*files)
    files[0].unlink()
    part = pickle.loads(pickle.dumps(aplens.Subset(images=["b.jpg"])(data)))
    assert fields(part.images) == {"light": ["night"], "iso": [800]}
    assert fields(part.objects) == {"size": [None], "wet": [False], "area": ["park"], "written id": [None]}
    assert not part.images.attributes["iso"].flags.writeable


def test_fields_follow_an_image_list(files, tmp_path):
    (tmp_path / "val.txt").write_text("c\nb\n")
    data = aplens.load(*files, image_list=tmp_path / "val.txt")
    assert (data.images.names, fields(data.images)["iso"]) == (("a.jpg", "b.jpg", "c"), [None, 800, None])
    assert fields(data.objects)["area"] == ["park"]


def test_saved_fields_load_again(files, tmp_path):
    data = aplens.load(*files)
    again = aplens.load(*aplens.save_coco(data, tmp_path / "copy"))
    assert fields(again.images) == fields(data.images)
    assert fields(again.objects) == fields(data.objects) | {"written id": ["x", 1]}


def test_objects_of_two_ground_truths_keep_the_types_of_fields():
    parts = [load(coco([own])).objects for own in ({"a": 1, "b": True, "c": 2}, {"c": "x"})]
    joined = Instances.concatenate(parts, type(parts[0].geometry))
    assert fields(joined) == {"a": [1, None], "b": ["true", None], "c": ["2", "x"]}
    assert joined.attributes["a"].dtype == np.float64
