import pytest

import aplens
from aplens import InputError
from aplens.analysis.identify import waterfall_of
from tests.core.analysis.test_two_pipelines import by_pycocotools
from tests.pipelines import detector, edited, exported, ground_truth, of_classes
from tests.printouts import pycocotools_run
from tests.simulate import load

TRUTH = ground_truth(0, images=30)
CONVERTED = edited(TRUTH, lambda row: {"iscrowd": 0}) | {
    "categories": [own | {"name": own["name"].upper()} for own in TRUTH["categories"]]
}
FILES = {
    "mine": (TRUTH, exported(detector(TRUTH, 1), nms=0.7)),
    "yours": (CONVERTED, exported(detector(TRUTH, 2), cut=0.25, nms=0.7)),
}
RUNS = {name: load(*pair) for name, pair in FILES.items()}


def identify(number, other=RUNS["yours"], **options):
    return aplens.identify(RUNS["mine"], number, other=other, names=tuple(RUNS), **options)


@pytest.mark.parametrize("name", FILES)
def test_a_log_is_of_the_pipeline_that_printed_it(name):
    matches = identify(pycocotools_run(*FILES[name])[1])
    assert (matches[0].name, {match.pipeline for match in matches}) == ("coco", {name})
    assert f"They are of {name}, and come from" in matches.verdict
    assert (matches.HEADER[0], matches.rows()[0][0]) == ("Files", name)


def test_a_number_of_both_is_listed_for_each_and_the_others_first():
    matches = identify(f"{by_pycocotools(*FILES['mine']):.6f}", other=load(*FILES["mine"]))
    assert [group.first.pipeline for group in matches.groups][:2] == ["yours", "mine"]
    assert matches.verdict == "That number comes from:"


def test_a_second_pipeline_makes_a_chance_match_likelier():
    number = f"{by_pycocotools(*FILES['mine'], 'AP50'):.3f}"
    close = load(CONVERTED, FILES["mine"][1])
    assert identify(number, close).chance > aplens.identify(RUNS["mine"], number).chance


@pytest.mark.parametrize("name", FILES)
def test_a_near_miss_is_of_the_nearer_pipeline(name):
    matches = identify(f"{by_pycocotools(*FILES[name]) + 2e-7:.9f}")
    assert (list(matches), matches.nearest[0].first.pipeline) == ([], name)


def test_the_waterfall_of_their_class_ends_at_their_number():
    value = by_pycocotools(*FILES["yours"], classes=[3])
    match = identify(f"{value:.7f}")[0]
    way = waterfall_of(match, RUNS, start="yolov5")
    assert (match.class_name, way.class_name, way.start) == ("BUS", "bus", "yolov5")
    bridge = aplens.explain(
        RUNS["mine"], way.start, way.end, match.iou, other=RUNS["yours"], class_name=way.class_name
    )
    assert bridge.end == pytest.approx(value)


def test_a_pipeline_that_cannot_have_the_number_is_named_and_bad_input_is_still_refused():
    fewer = load(*of_classes(*FILES["yours"], lambda label: label != 3))
    matches = identify(f"{by_pycocotools(*FILES['mine'], classes=[3]):.6f}", fewer, class_name="bus")
    assert (matches[0].pipeline, matches.notes[0][:20]) == ("mine", "yours was not tried.")
    with pytest.raises(InputError, match="is not an mAP"):
        identify("high")
