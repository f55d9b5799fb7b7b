"""Names as people type them."""

import warnings

import pytest
from packaging.specifiers import SpecifierSet

import aplens
from aplens import PRESETS, InputError
from aplens.protocols import name_note, preset_name
from aplens.protocols.names import read_name
from aplens.protocols.tools import AMBIGUOUS, TOOLS

MEANT = {
    "detectron2": [
        "Detectron 2",
        "detectron2==0.6+cu118",
        "torchvision",
        "DETR",
        "RT-DETRv2",
        "rfdetr 1.3",
        "D-FINE",
        "dfine_x",
    ],
    "rf-detr": ["RFDETR", "rf_detr", "rf\N{EN DASH}detr", "rfdetr==1.11.1", "rf-detr 2"],
    "rf-detr-1.11.0": ["rfdetr@1.6", "rfdetr==1.6.5.post2", "rfdetr 1.10.1"],
    "rf-detr-1.5.2": ["rfdetr==1.4.0.post0", "rf-detr v1.5"],
    "transformers": ["Hugging Face", "transformers==4.57.0.dev0"],
    "ultralytics": [
        "yolov8",
        "YOLO11",
        "yolov11",
        "YOLO v8",
        "yolo11n-seg.pt",
        "Ultralytics YOLO26",
        "ultralytics-8.4.176",
        "ultralytics-8.10",
        "ultralytics 9",
    ],
    "ultralytics-8.4.175": ["ultralytics-8.4.135", "yolo11==8.4.150"],
    "ultralytics-8.4.134": ["ultralytics-8.4.37", "ultralytics-8.4.100"],
    "ultralytics-8.4.36": [
        "ultralytics-8.4.4",
        "ultralytics 8.3",
        "ultralytics-8.2.x",
        "ultralytics-8.3.253",
        "Ultralytics YOLOv8.0.196",
        "yolov8 8.1.0",
        " 'ultralytics-8.3.40'\n",
        "\N{ZERO WIDTH SPACE}ultralytics\N{NO-BREAK SPACE}8.3.40",
    ],
    "yolov5": ["YOLOv5s", "yolov5 v7.0", "yolov9"],
    "mmdet": ["MMDet"],
    "mmdet-coco": ["MMDetection", "CocoMetric", "mmdet_coco 3.3.0", "mmdet-3.3.0", "mmdet==3.3", "mmdet>=2"],
    "torchmetrics": [
        "torchmetrics>=1.4",
        "torchmetrics[detection] >= 1.4, < 2  # for mAP",
        "torchmetrics (>=1.4,!=1.5.0)",
        'torchmetrics~=1.4; python_version >= "3.9"',
    ],
    "pycocotools": ["YOLOX", "faster_coco_eval", "pycocotools 2.0.7"],
    "tf-coco": ["TensorFlow Object Detection API", "tf2"],
    "voc2007": ["VOC 2007", "Pascal VOC 2007"],
    "coco": ["MS COCO", "coco2017"],
}


@pytest.mark.parametrize("preset", MEANT)
def test_what_people_type(preset):
    assert {typed: preset_name(typed) for typed in MEANT[preset]} == dict.fromkeys(MEANT[preset], preset)


@pytest.mark.parametrize(
    "between", ["-", "==", " == ", "=", "@", " ", "_", "v", " v", "-v", "_V", " version ", ""]
)
def test_any_mark_before_a_version(between):
    assert preset_name(f"Ultralytics{between}8.3.40") == "ultralytics-8.4.36"


@pytest.mark.parametrize(
    "requirement",
    [
        *(
            sign + number
            for sign in ("==", "~=", ">=", ">", "<=", "<")
            for number in ("8.3", "8.4", "8.4.36", "8.4.37", "8.4.175")
        ),
        *("==8.4.*", "==8.*", ">=8.3,<8.4.100", ">8.4.36,<=8.4.134"),
    ],
)
def test_a_requirement_stands_for_the_newest_version_that_pip_allows_and_says_if_older_ones_differ(
    requirement,
):
    versions = [f"8.{minor}.{patch}" for minor in range(6) for patch in range(200)]
    presets = [preset_name(f"ultralytics-{own}") for own in SpecifierSet(requirement).filter(versions)]
    assert preset_name(f"ultralytics{requirement}") == presets[-1]
    assert ("have other rules" in (name_note(f"ultralytics{requirement}") or "")) == (len(set(presets)) > 1)


def test_each_preset_answers_to_its_own_name():
    assert [preset_name(name) for name in PRESETS] == list(PRESETS)


def test_each_name_and_first_version_in_the_table_leads_to_its_own_line():
    for tool in TOOLS:
        for name in tool.names:
            assert read_name(name).tool is tool
            assert read_name(name).release.preset in PRESETS
        for release in tool.releases[1:]:
            assert read_name(f"{tool.names[0]}=={release.since}").release is release
            assert release.preset in PRESETS


def test_each_alias_says_how_it_was_checked():
    for tool in TOOLS:
        for release in tool.releases:
            assert release.ran or release.read or tool.names[0] == release.preset


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_name_lists_names_that_work(name):
    with pytest.raises(InputError, match="more than one evaluator") as raised:
        preset_name(name)
    offered = str(raised.value).rpartition(": ")[2].rstrip(".").split(", ")
    assert len(set(map(preset_name, offered))) > 1


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("ultralytics<8", "no version <8. Its versions start at 8[.]$"),
        ("torchmetrics>=2,<1", "no version >=2,<1[.]$"),
        ("yolov8@0.5", "no version 0.5"),
        ("coco@0.5", "nearest are: coco"),
        ("voc2010", "nearest are: voc2007, voc2012"),
        ("detectron", "nearest are: detectron2"),
        ("ultralitics==8.3.40", "nearest are: ultralytics"),
        ("ultralytics>=", "nearest are: ultralytics"),
        ("", "nearest are: coco"),
        ("ultralytics-" + "9" * 5000, "^There is no preset .{80}[.] The nearest"),
    ],
    ids=lambda value: value[:20],
)
def test_a_name_that_decides_nothing_is_refused_with_a_way_on(typed, message):
    with pytest.raises(InputError, match=message):
        preset_name(typed)


@pytest.mark.parametrize("typed", ["coco", " COCO ", "ultralytics", "Ultralytics==8.4.36", "RFDETR"])
def test_a_presets_own_name_needs_no_note(typed):
    assert name_note(typed) is None


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("mmdet", ["VOC-style", "name mmdet-coco"]),
        ("mmdet-coco", ["keeps 100 ", "keep 1000"]),
        ("YOLOv8n", ["yolov8 is taken as ultralytics,", "ultralytics-8.3.40"]),
        ("yolov8==8.3.40", ["yolov8 8.3.40 is taken as ultralytics-8.4.36,", "checked against 8.3.40"]),
        ("ultralytics 9.1", ["checked against 8.4.190"]),
        ("ultralytics-8.4", ["“Ultralytics from 8.4.176”", "before 8.4.176 have other rules"]),
        ("rfdetr 1.11", ["“RF-DETR from 1.11.1”", "before 1.11.1 have other rules"]),
        ("mmdet==3.3.0", ["taken as mmdet-coco", "for its VOC-style code, name mmdet,"]),
        ("yolov7", ["only the nearest", "matches once"]),
    ],
)
def test_a_note_says_what_a_name_is_taken_for(typed, parts):
    note = name_note(typed)
    assert [part for part in parts if part not in note] == []


def test_the_library_takes_these_names_everywhere(scenes):
    old, new = (aplens.evaluate(scenes, name).map for name in ("ultralytics-8.4.36", "detectron2"))
    bridge = aplens.explain(scenes, "Ultralytics 8.3.40", "torchvision")
    assert (bridge.start, bridge.end) == (old, new)
    assert aplens.Evaluator(protocol="yolo11").protocol == aplens.PROTOCOLS["ultralytics"]


def test_compute_ap_takes_no_name_for_a_misspelt_rule():
    curve = [0.25, 0.25, 0.5], [1, 1 / 2, 2 / 3]
    for name in (name for tool in TOOLS if not tool.releases[-1].differs for name in tool.names):
        assert aplens.compute_ap(*curve, name) == aplens.compute_ap(*curve, preset_name(name))


def test_the_library_warns_only_where_a_preset_merely_comes_near(scenes):
    with pytest.warns(UserWarning, match="yolov7 matches once") as caught:
        aplens.evaluate(scenes, "yolov7")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        aplens.evaluate(scenes, "yolov8")


def test_the_library_warns_where_the_rules_changed_within_a_range(scenes):
    with pytest.warns(UserWarning, match="before 8.4.176 have other rules"):
        aplens.evaluate(scenes, "ultralytics>=8.3")
