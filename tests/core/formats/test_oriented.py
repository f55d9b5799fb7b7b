import math

import pytest

import aplens
from aplens import InputError
from tests.uploads import left_out, load

# 50 by 10 about (100, 50), turned clockwise by the angle of a 3-4-5 triangle, on a picture of 200x100.
CORNERS = [83, 31, 123, 61, 117, 69, 77, 39]
RADIANS = math.atan2(3, 4)
DEGREES = math.degrees(RADIANS)
BOUNDS = [77, 31, 46, 38]
PIXELS = " ".join(map(str, CORNERS))
UNITS = " ".join(str(value / (200, 100)[k % 2]) for k, value in enumerate(CORNERS))
DOTA = {"labelTxt/a.txt": f"imagesource:GoogleEarth\ngsd:0.1\n{PIXELS} ship 0\n"}
TASK1 = {"run/Task1_ship.txt": f"a 0.9 {PIXELS}\n"}


def truth(**shape):
    return {
        "gt.json": {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
            "categories": [{"id": 1, "name": "ship"}],
            "annotations": [{"image_id": 1, "category_id": 1} | shape],
        }
    }


def results(**shape):
    return {"found.json": [{"image_id": 1, "category_id": 1, "score": 0.9} | shape]}


def cvat(*shapes):
    box = f'<box label="ship" xtl="75" ytl="45" xbr="125" ybr="55" rotation="{DEGREES}"/>'
    image = f'<image name="a.jpg" width="200" height="100">{box}{"".join(shapes)}</image>'
    return {"annotations.xml": f"<annotations>{image}</annotations>"}


def corners(rows):
    return [sorted(map(tuple, shape)) for shape in rows.geometry.corners.round(6).tolist()]


PAIRS = list(zip(CORNERS[::2], CORNERS[1::2], strict=True))
THE_SHIP = [sorted(PAIRS)]
STUDIO = {"x": 41.5, "y": 31, "width": 25, "height": 10, "rotation": DEGREES, "rectanglelabels": ["ship"]}
REGION = {"original_width": 200, "original_height": 100, "from_name": "label", "value": STUDIO}
TRUTHS = [
    DOTA,
    {"labelTxt/a.txt": f"{PIXELS.replace(' ', ',')},ship"},
    {"ds/classes.txt": "ship", "ds/labels/a.txt": f"0 {UNITS}"},
    truth(bbox=BOUNDS, poly=CORNERS),
    truth(bbox=[100, 50, 50, 10, -DEGREES]),
    truth(bbox=[100, 50, 50, 10, DEGREES]),
    truth(bbox=[100, 50, 50, 10, RADIANS]),
    truth(bbox=[100, 50, 50, 10, -RADIANS]),
    cvat(),
    {"ds/a.json": {"shapes": [{"label": "ship", "points": PAIRS, "shape_type": "rotation"}]}},
    {"export.json": [{"data": {"image": "a.jpg"}, "annotations": [{"result": [REGION]}]}]},
]
TO_JSON = dict(zip(["x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"], CORNERS, strict=True))


@pytest.mark.parametrize("gt", TRUTHS)
def test_ground_truths(gt):
    data = load(gt, TASK1, sizes="200x100")
    assert corners(data.objects) == corners(data.detections) == THE_SHIP
    assert (data.origin.protocol, data.origin.geometries) == ("dota", {"boxes", "oriented boxes"})


@pytest.mark.parametrize(
    "run",
    [
        results(poly=CORNERS),
        results(rbox=[100, 50, 50, 10, RADIANS]),
        results(bbox=[100, 50, 50, 10, RADIANS]),
        {"run/a.txt": f"0 {UNITS} 0.9"},
        {"run/a.json": [{"name": "ship", "class": 0, "confidence": 0.9, "box": TO_JSON}]},
    ],
)
def test_results(run):
    data = load(truth(poly=CORNERS), run)
    assert (corners(data.detections), data.origin.protocol) == (THE_SHIP, "")


def test_dota_in_one_folder_with_flags_spaces_and_empty_files():
    files = {
        "ds/labelTxt/a.txt": f"{PIXELS} storage tank 1\n{PIXELS} ship 0\n{PIXELS} ship 2",
        "ds/labelTxt/b.txt": "imagesource:GoogleEarth\ngsd:null",
        "ds/labelTxt/c.txt": "",
        "ds/run/Task1_ship.txt": f"a 0.9 {PIXELS}",
        "ds/run/Task1_plane.txt": "",
    }
    data = load(files, files)
    assert data.images.names == ("a", "b", "c")
    assert [data.classes.names[k] for k in data.objects.label] == ["storage tank", "ship", "ship"]
    assert data.objects.difficult.tolist() == [True, False, True]


def test_a_picture_may_be_named_as_dota_names_its_results():
    data = load({"labels/task1_a.txt": f"0 {UNITS}"}, {"run/task1_a.txt": f"0 {UNITS} 0.9"})
    assert aplens.evaluate(data, "dota").map == 1


def test_upright_boxes_where_one_side_has_no_others_or_on_request():
    one_side = load(truth(bbox=[100, 50, 50, 10, DEGREES]), results(bbox=BOUNDS))
    asked = load(DOTA, TASK1, oriented=False)
    for data in (one_side, asked):
        assert (data.geometry.key, data.objects.geometry.box.round(6).tolist()) == ("boxes", [BOUNDS])
    assert "upright boxes around them, since the results have none" in one_side.describe()
    assert left_out(one_side) == {("rotation", 1, "warning")}
    assert "the files also hold oriented boxes" in asked.describe()
    assert {severity for *_, severity in left_out(asked)} == {"note"}


def test_other_shapes_beside_rotated_boxes_are_upright():
    data = load(cvat('<polygon label="ship" points="0,0;4,0;0,2"/>'), TASK1)
    assert corners(data.objects)[1] == [(0, 0), (0, 2), (4, 0), (4, 2)]
    assert "1 other shape beside the rotated boxes" in data.describe()


def test_two_sides_with_angles_turn_the_usual_way():
    data = load(truth(bbox=[100, 50, 50, 10, -DEGREES]), results(bbox=[100, 50, 50, 10, -DEGREES]))
    assert corners(data.objects) == corners(data.detections) == THE_SHIP
    assert "labels read as centre, size and an anticlockwise angle in degrees" in data.describe()


def test_angles_that_fit_better_mirrored_on_both_sides_need_the_options():
    gt, run = truth(bbox=[100, 50, 50, 10, DEGREES]), results(bbox=[104, 53, 50, 10, DEGREES])
    with pytest.raises(InputError, match="`gt_layout=` to degrees-clockwise"):
        load(gt, run)
    data = load(gt, run, gt_layout="degrees-clockwise", result_layout="degrees-clockwise")
    assert corners(data.objects) == THE_SHIP


def test_quarter_turns_need_no_direction():
    data = load(truth(bbox=[100, 50, 50, 10, 90]), results(bbox=[100, 50, 10, 50, 0]))
    assert aplens.evaluate(data, "dota").map == 1


@pytest.mark.parametrize(
    ("gt", "run", "options", "message"),
    [
        (truth(bbox=BOUNDS), TASK1, {"oriented": True}, r"gt\.json: it holds no oriented boxes"),
        (truth(poly=CORNERS), results(bbox=BOUNDS), {"oriented": True}, r"found\.json: it holds no oriented"),
        (DOTA, TASK1, {"oriented": True, "masks": True}, r"`masks=` and `oriented=`"),
        (
            truth(poly=[100, 15, 135, 50, 100, 85, 65, 50]),
            results(bbox=[100, 50, 50, 48, 44]),
            {},
            r"`result_layout=` to degrees or degrees-cl",
        ),
        (
            truth(bbox=BOUNDS),
            results(bbox=[*BOUNDS, 0.9]),
            {},
            r"row 1: bbox has 5 numbers, the last of which is",
        ),
        (truth(poly=CORNERS), results(bbox=BOUNDS, poly=["NaN"] * 8), {}, r"row 1: a corner is missing, NaN"),
        (
            {"gt/a.txt": f"{PIXELS} ship\n1 2 3 4 5 6 7 ship 0"},
            TASK1,
            {},
            r"a\.txt, line 2: .* is not `x1 y1",
        ),
        ({"gt/a.txt": f"{PIXELS} ship\n{PIXELS} 9 ship 0"}, TASK1, {}, r"a\.txt, line 2: .* is not `x1 y1"),
        (DOTA, {"run/Task1_ship.txt": f"a 0.9 {PIXELS}\na {PIXELS}"}, {}, r"line 2: it has 8 numbers"),
        (TASK1, DOTA, {}, r"Give the ground truth first"),
    ],
)
def test_refusals(gt, run, options, message):
    with pytest.raises(InputError, match=message):
        load(gt, run, **options)
