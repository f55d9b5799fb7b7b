import gc
import io
import re
import weakref
from collections import Counter
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import aplens
from aplens import InputError
from aplens.analysis.gap import carried_over
from tests.pipelines import CLASSES, detector, edited, exported, ground_truth, of_classes, on_images
from tests.simulate import awkward_pair, load, with_angles, with_keypoints, with_masks

TRUTH = ground_truth(0, images=60)
ROWS = exported(detector(TRUTH, 1), nms=0.7)
FIGURES = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]


def by_pycocotools(truth, rows, figure="AP", classes=None):
    with redirect_stdout(io.StringIO()):
        objects = COCO()
        objects.dataset = deepcopy(truth)
        objects.createIndex()
        run = COCOeval(objects, objects.loadRes(deepcopy(rows)), "bbox")
        run.params.catIds = classes or run.params.catIds
        run.evaluate(), run.accumulate(), run.summarize()
    return run.stats[FIGURES.index(figure)]


def explain(first, second, start="coco", **options):
    return aplens.explain(load(*first), start, "coco", other=load(*second), **{"samples": 0} | options)


def worth(bridge):
    return {step.rule: step.delta for step in bridge.steps if step.matters}


def assert_is_real(bridge):
    assert sum(step.delta for step in bridge.steps) == pytest.approx(bridge.gap, abs=1e-13)
    assert len({step.rule for step in bridge.steps}) == len(bridge.steps)
    for step in bridge.steps:
        assert aplens.evaluate(aplens.Subset()(step.data), step.protocol).map == step.map
        assert step.evidence.endswith(".")
        assert all(example.outcome for example in step.examples(5))


# In the order of the steps. Each takes the ground truth and the results to the next pair.
CONVERSIONS = {
    "images_lost": lambda truth, rows: on_images(truth, rows, lambda image: image % 5),
    "classes_lost": lambda truth, rows: (of_classes(truth, rows, lambda label: label != 3)[0], rows),
    "objects_lost": lambda truth, rows: (edited(truth, lambda a: {} if a["bbox"][2] > 25 else None), rows),
    "object_classes": lambda truth, rows: (
        edited(truth, lambda a: {} if a["id"] % 15 else {"category_id": 1}),
        rows,
    ),
    "crowd_flags": lambda truth, rows: (edited(truth, lambda a: {"iscrowd": 0}), rows),
    "coordinates": lambda truth, rows: (
        edited(truth, lambda a: {"bbox": [round(v) for v in a["bbox"]]}),
        rows,
    ),
    "area_field": lambda truth, rows: (edited(truth, lambda a: {"area": a["bbox"][2] * a["bbox"][3]}), rows),
}
SETTINGS = {"score_cut": ("cut", [0.1, 0.25, 0.4]), "nms": ("nms", [0.4, 0.5]), "detection_cap": ("cap", [5])}


@pytest.mark.parametrize("seed", range(12))
def test_a_random_mix_of_causes_is_taken_apart_into_the_sizes_that_pycocotools_gives(seed):
    rng = np.random.default_rng(seed)
    figure = str(rng.choice(["AP", "AP", "APm", "AR100", "AP75"]))
    whole = ground_truth(seed, images=150)
    first = whole, detector(whole, seed)
    surely = ("score_cut", "detection_cap") if seed >= 8 else ()
    planted = [n for n in (*CONVERSIONS, *SETTINGS, "detections") if rng.random() < 0.5 or n in surely]
    settings = {
        name: {key: rng.choice(values).item()} for name, (key, values) in SETTINGS.items() if name in planted
    }
    has_both = {"score_cut", "detection_cap"} <= settings.keys()
    if has_both:  # neither so strict that it hides the other
        settings |= {"score_cut": {"cut": 0.1}, "detection_cap": {"cap": 10}}

    def converted(rows, names):
        pair = whole, rows
        for name in names:
            pair = CONVERSIONS[name](*pair)
        return pair

    stops, edits, applied = [first], [], {}
    for name in planted:
        edits += [name] * (name in CONVERSIONS)
        applied |= settings.get(name, {})
        rows = detector(whole, seed + 50, error=0.06) if name == "detections" else first[1]
        stops.append(converted(exported(rows, **applied), edits))
    expected = dict(zip(planted, np.diff([by_pycocotools(*stop, figure) for stop in stops]), strict=True))
    if has_both:
        uncut, cut = (
            Counter(row["image_id"] for row in exported(rows, **own))
            for own in (applied | {"cut": 0}, applied)
        )
        assert min(list(cut.values()).count(10), len(uncut - cut)) >= 10  # images that each one limits
        assert min(abs(expected["score_cut"]), abs(expected["detection_cap"])) > 1e-4

    bridge = explain(first, stops[-1], figure=figure)
    assert worth(bridge) == pytest.approx(
        {k: size for k, size in expected.items() if abs(size) > 1e-12}, abs=1e-12
    )
    assert_is_real(bridge)
    back = explain(stops[-1], first, "voc2012", figure=figure)
    assert back.end == pytest.approx(by_pycocotools(*first, figure), abs=1e-12)
    assert_is_real(back)


@pytest.mark.parametrize("figure", FIGURES)
def test_any_figure_of_all_classes_or_one_ends_at_pycocotools(figure):
    data = load(TRUTH, ROWS)
    for name, classes in ((None, None), ("bus", [3])):
        bridge = aplens.explain(data, "ultralytics", "coco", figure=figure, class_name=name)
        assert bridge.end == pytest.approx(by_pycocotools(TRUTH, ROWS, figure, classes), abs=1e-12)
        assert bridge.start + sum(step.delta for step in bridge.steps) == pytest.approx(bridge.end, abs=1e-13)
    assert all(list(step.classes.index) in ([], ["bus"]) for step in bridge.steps)


def test_the_same_files_have_no_steps():
    bridge = explain((TRUTH, ROWS), (TRUTH, ROWS))
    assert (bridge.steps, bridge.headline.endswith("The detections are the same.")) == ([], True)


@pytest.mark.parametrize(
    ("start", "end", "options", "said"),
    [
        ("coco", "coco", {}, "Under COCO, mAP at IoU 0.50:0.95 is # for A and # for B."),
        (
            "yolo11",
            "mmdet==3.3",
            {"figure": "APl"},
            "under Ultralytics from 8.4.176, and # for B under MMDetection, COCO (CocoMetric). ",
        ),
        (
            replace(aplens.PROTOCOLS["coco"], score_floor=0.25),
            "coco",
            {},
            "for A under COCO with scores above 0.25, and # for B under COCO.",
        ),
        (
            "coco",
            replace(aplens.PROTOCOLS["mmdet-coco"], cap=None, crowd="drop"),
            {"presets": ("", "mmdet-coco")},
            "(CocoMetric) with no cap and crowd objects set to “removed”.",
        ),
    ],
)
def test_each_number_of_the_paragraph_names_its_evaluator_and_any_changed_rule(start, end, options, said):
    data = load(TRUTH, ROWS)
    headline = aplens.explain(data, start, end, other=data, **options).headline
    assert said in re.sub(r"(is|and) [0-9.]+ for", r"\1 # for", headline)


def test_the_exports_cut_and_cap_are_told_from_the_evaluators():
    yours = aplens.DetectionCap(5)(aplens.ScoreCut(0.25)(mine := load(TRUTH, ROWS)))
    bridge = aplens.explain(mine, "coco", "yolo11", other=yours)
    assert "the export's limit of 5 an image in B" in bridge.headline
    assert "the export's score cut at 0.25 in B" in bridge.headline
    assert "no effect on this gap: in the evaluator, confidence threshold, detection cap" in bridge.idle_line


def test_the_paragraph_names_each_cause_adds_up_and_weighs_the_models_against_noise():
    yours = exported(detector(TRUTH, 2), cut=0.25, nms=0.7)
    bridge = explain((TRUTH, ROWS), (TRUTH, yours), "yolov5", samples=200, names=("mine", "yours"))
    found = re.fullmatch(
        r"mAP at IoU 0.50:0.95 is (\S+) for mine under YOLOv5, and (\S+) for yours under COCO\. "
        r"(?:Of the|The gap is) (\S+) points[,:] "
        r"(\S+) come from the (.*), and (\S+) from the (.*)\. "
        r"The models differ by (\S+) in favour of (mine|yours), which is within noise "
        r"\(95% interval −\S+ to \+\S+\)\.",
        bridge.headline,
    )
    start, end, gap, first, first_cause, second, second_cause, models, leader = found.groups()
    assert {first_cause[:9], second_cause[:9]} == {"evaluator", "export's "}
    assert "score cut at 0.25 in yours" in bridge.headline
    assert Decimal(gap) == Decimal(first) + Decimal(second) + Decimal(models) * (
        1 if leader == "mine" else -1
    )
    assert Decimal(gap) == pytest.approx(Decimal(start) - Decimal(end), abs=Decimal("0.05"))


def test_the_models_interval_is_that_of_compare_on_the_levelled_files():
    yours = exported(detector(TRUTH, 2), cut=0.25, nms=0.7)
    step = next(
        s for s in explain((TRUTH, ROWS), (TRUTH, yours), samples=50).steps if s.source == "detections"
    )
    levelled = aplens.compare(load(TRUTH, exported(ROWS, cut=0.25)), load(TRUTH, yours), samples=50)
    assert (step.delta, step.comparison.interval) == (levelled.delta, levelled.interval)


def test_different_thresholds_are_said_first():
    assert aplens.explain(load(TRUTH, ROWS), "mmdet", "coco").headline.startswith(
        "The two numbers are at different IoU thresholds, 0.50 and 0.50:0.95."
    )


def as_yolo(folder, truth, rows, names=True):
    for side, entries in (("labels", truth["annotations"]), ("results", rows)):
        (folder / side).mkdir()
        for row in entries:
            x, y, w, h = (value / 512 for value in row["bbox"])
            cells = [row["category_id"] - 1, x + w / 2, y + h / 2, w, h, row.get("score", "")]
            with (folder / side / f"im{row['image_id']:04}.txt").open("a") as file:
                print(*cells, file=file)
    (folder / "names.txt").write_text("\n".join(CLASSES))
    return aplens.load(folder / "labels", folder / "results", names=folder / "names.txt" if names else None)


@pytest.mark.parametrize("names", [True, False])
def test_a_conversion_to_yolo_loses_only_the_crowd_flags(tmp_path, names):
    coco, yolo = load(TRUTH, ROWS), as_yolo(tmp_path, TRUTH, ROWS, names)
    lost = by_pycocotools(*CONVERSIONS["crowd_flags"](TRUTH, ROWS)) - by_pycocotools(TRUTH, ROWS)
    assert worth(aplens.explain(coco, "coco", "coco", other=yolo)) == pytest.approx({"crowd_flags": lost})
    assert worth(aplens.explain(yolo, "coco", "coco", other=coco)) == pytest.approx({"crowd_flags": -lost})
    one = aplens.explain(coco, "coco", "coco", other=yolo, class_name="bus")
    assert one.end == pytest.approx(aplens.evaluate(yolo, "coco").ap[2])


def test_a_background_that_only_one_run_names_is_no_difference_of_the_ground_truths(tmp_path):
    stray = [ROWS[0] | {"image_id": 999, "score": 0.99}]
    runs = []
    for name, rows in (("a", ROWS + stray), ("b", ROWS)):
        (tmp_path / name).mkdir()
        runs.append(as_yolo(tmp_path / name, TRUTH, rows))
    for first, second in (runs, runs[::-1]):
        assert [step.source for step in aplens.explain(first, "coco", "coco", other=second).steps] == [
            "detections"
        ]


def test_renumbered_renamed_and_resized_copies_are_joined():
    def copied(row):
        box = [value * factor for value, factor in zip(row["bbox"], (2, 0.5, 2, 0.5), strict=True)]
        return {"image_id": 500 - row["image_id"], "category_id": 9 - row["category_id"], "bbox": box}

    other = edited(TRUTH, copied) | {
        "images": [
            image | {"id": 500 - image["id"], "width": 1024, "height": 256} for image in TRUTH["images"]
        ],
        "categories": [
            {"id": 9 - k, "name": name} for k, name in enumerate(["Dog", "feline", "bus", "kite"], 1)
        ],
    }
    bridge = explain((TRUTH, ROWS), (other, [row | copied(row) for row in ROWS]))
    assert ([step.rule for step in bridge.steps if step.source == "ground truth"], worth(bridge)) == (
        ["image_size"],
        {},
    )


@pytest.mark.parametrize("results_too", [True, False])
def test_a_shift_is_the_ground_truths_and_never_the_models(results_too):
    def shifted(row):
        return {"bbox": [row["bbox"][0] - 1, row["bbox"][1] - 1, row["bbox"][2] + 1, row["bbox"][3] + 1]}

    rows = [row | shifted(row) for row in ROWS] if results_too else ROWS
    bridge = explain((TRUTH, ROWS), (edited(TRUTH, shifted), rows))
    assert worth(bridge) == pytest.approx({"coordinates": bridge.gap})
    assert "x -1, y -1, w +1, h +1 px" in bridge.steps[0].evidence


@pytest.mark.parametrize("same_ids", [True, False])
def test_two_ground_truths_that_share_no_images_say_so(same_ids):
    other = ground_truth(5, images=60)
    other["images"] = [image | {"file_name": f"street{image['id']}.png"} for image in other["images"]]
    pair = other, detector(other, 1)
    first = (TRUTH, ROWS) if same_ids else on_images(TRUTH, ROWS, lambda image: image <= 30)
    with pytest.raises(InputError, match=r"share no images.*im0001\.jpg.*street"):
        explain(first, pair if same_ids else on_images(*pair, lambda image: image > 30))


def test_images_that_were_only_renamed_are_joined_by_id():
    other = TRUTH | {
        "images": [image | {"file_name": f"x.rf.{image['id']:x}a.jpg"} for image in TRUTH["images"]]
    }
    assert explain((TRUTH, ROWS), (other, ROWS)).steps == []


@pytest.mark.parametrize("name", ["bus", "vehicle"])
def test_merged_classes_are_one_step_in_either_direction(name):
    def merged(row):
        return {"category_id": min(row["category_id"], 3)}

    categories = [*TRUTH["categories"][:2], {"id": 3, "name": name}]
    other = edited(TRUTH, merged) | {"categories": categories}, [row | merged(row) for row in ROWS]
    gap = by_pycocotools(*other) - by_pycocotools(TRUTH, ROWS)
    assert worth(explain((TRUTH, ROWS), other)) == pytest.approx({"classes_merged": gap})
    assert worth(explain(other, (TRUTH, ROWS))) == pytest.approx({"classes_split": -gap})


@pytest.mark.parametrize(
    "written",
    [
        lambda row: {"bbox": [int(value) for value in row["bbox"]]},
        lambda row: {"bbox": [round(row["bbox"][0] + 1, 1), round(row["bbox"][1] + 1, 1), *row["bbox"][2:]]},
        lambda row: {"score": round(row["score"], 1)},
    ],
)
def test_the_same_detections_with_other_digits_are_no_other_model(written):
    rows = exported(ROWS, cut=0.02)
    bridge = explain((TRUTH, rows), (TRUTH, [row | written(row) for row in rows]))
    assert [(step.source, step.rule) for step in bridge.steps] == [("export", "digits")]
    assert "models" not in bridge.headline


def test_a_class_that_keeps_its_detections_was_relabelled_and_not_merged():
    other = edited(TRUTH, lambda row: {"category_id": min(row["category_id"], 3)})
    assert list(worth(explain((TRUTH, ROWS), (other, ROWS)))) == ["object_classes"]


def test_results_for_only_some_images_are_not_blamed_on_the_model():
    headline = explain((TRUTH, ROWS), (TRUTH, [row for row in ROWS if row["image_id"] <= 40])).headline
    assert headline.endswith("until the files of B are mended: results for only some images.")


@pytest.mark.parametrize("names", [True, False])
def test_detections_are_carried_over_to_a_converted_ground_truth(tmp_path, names):
    first, converted = load(TRUTH, ROWS), as_yolo(tmp_path, TRUTH, [], names)
    second = carried_over(first, converted, ("A", "B"))
    assert aplens.evaluate(second, "coco").map == pytest.approx(
        by_pycocotools(*CONVERSIONS["crowd_flags"](TRUTH, ROWS))
    )
    assert list(worth(aplens.explain(first, "coco", "coco", other=second))) == ["crowd_flags"]


def test_roboflows_names_are_joined_to_the_originals():
    def renamed(image):
        return {
            "id": 99 - image["id"],
            "file_name": image["file_name"].replace(".jpg", f"_jpg.rf.{image['id']:x}a.jpg"),
        }

    def moved(row):
        return {"image_id": 99 - row["image_id"]}

    other = edited(TRUTH, moved) | {"images": [image | renamed(image) for image in TRUTH["images"]]}
    assert explain((TRUTH, ROWS), (other, [row | moved(row) for row in ROWS])).steps == []


def test_a_class_that_the_other_lacks_is_refused():
    with pytest.raises(InputError, match="B has no class 'bus'"):
        explain((TRUTH, ROWS), of_classes(TRUTH, ROWS, lambda label: label != 3), class_name="bus")


GEOMETRIES = {
    "boxes": lambda *pair: pair,
    "masks": with_masks,
    "keypoints": with_keypoints,
    "oriented": with_angles,
}


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("seed", range(6))
def test_awkward_pairs_of_every_geometry_give_real_steps(geometry, seed):
    truth, rows = GEOMETRIES[geometry](*awkward_pair(seed, images=10))
    rng = np.random.default_rng(seed)

    def variant():
        own = edited(
            truth,
            lambda a: [None, {"iscrowd": 0}, {"difficult": 0}, {"category_id": 1}, {}, {}][rng.integers(6)],
        )
        dropped = rng.choice([image["id"] for image in truth["images"]])
        own["annotations"] = list(rng.permutation(own["annotations"]))
        pair = on_images(own, [row for row in rows if rng.random() < 0.8], lambda image: image != dropped)
        return load(*pair, **({} if geometry == "boxes" else {geometry: True}))

    first, second = variant(), variant()
    start, end = rng.choice(list(first.protocols), 2)
    bridge = aplens.explain(first, start, end, other=second, samples=5)
    assert (bridge.start, bridge.end) == (aplens.evaluate(first, start).map, aplens.evaluate(second, end).map)
    assert_is_real(bridge)
    assert bridge.headline


def test_two_geometries_are_refused():
    pair = with_masks(*awkward_pair(1), keep_boxes=True)
    with pytest.raises(InputError, match="A is scored by boxes and B by masks"):
        aplens.explain(load(*pair), "coco", "coco", other=load(*pair, masks=True))


def test_the_way_is_found_once_and_keeps_neither_end_alive():
    first, second = load(TRUTH, ROWS), load(TRUTH, exported(ROWS, cut=0.3))
    stops = [aplens.explain(first, "coco", "coco", other=second).steps[0].data for _ in range(2)]
    assert stops[0] is stops[1]
    ends = [weakref.ref(first), weakref.ref(second)]
    del first, second, stops
    gc.collect()
    assert [end() for end in ends] == [None, None]


def test_the_datasets_on_a_way_go_with_either_end_or_after_a_few_other_ways():
    def stop_between(first, second):
        return weakref.ref(aplens.explain(first, "coco", "coco", other=second).steps[0].data)

    firsts, cut = [load(TRUTH, ROWS) for _ in range(6)], exported(detector(TRUTH, 2), cut=0.3, nms=0.7)
    second = load(TRUTH, cut)
    stops = [stop_between(first, second) for first in firsts]
    gc.collect()
    assert stops[0]() is None
    del second
    gc.collect()
    assert [stop() for stop in stops] == [None] * 6
