"""My number against yours, from the upload to a picture."""

import json
import re

from playwright.sync_api import expect

import aplens
from tests.pipelines import detector, edited, exported, ground_truth


def headline(visitor):
    return visitor.page.locator(".ap-headline").first.inner_text()


def written(folder, **contents):
    folder.mkdir()
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [folder / f"{name}.json" for name in contents]


def test_two_uploaded_pipelines_are_taken_apart(visit, tmp_path):
    truth = ground_truth(0, images=60)
    converted = edited(truth, lambda row: {"iscrowd": 0} if row["bbox"][2] > 25 else None)
    mine = written(tmp_path / "mine", gt=truth, mine=exported(detector(truth, 1), nms=0.7))
    yours = written(tmp_path / "yours", gt=converted, yours=exported(detector(truth, 2), cut=0.25, nms=0.7))

    def by_library(**options):
        a, b = aplens.load(*mine), aplens.load(*yours)
        return aplens.explain(a, "yolov5", "coco", other=b, names=("mine", "yours"), **options)

    visitor = visit("data")
    visitor.upload(*mine)
    visitor.upload(*yours)
    visitor.take_for("gt.json (2)", "Second ground truth")
    assert sorted(visitor.files()) == [
        ("gt.json", "Ground truth"),
        ("gt.json (2)", "Second ground truth"),
        ("mine.json", "Results"),
        ("yours.json", "Results for the second"),
    ]
    visitor.go("Why do they differ?")
    assert "evaluator" not in headline(visitor)
    visitor.choose_preset("From", "yolov5")
    assert headline(visitor) == by_library().headline
    assert list(visitor.traces("waterfall").values())[1]["text"] == [
        step.delta for step in by_library().printed.values()
    ]

    for step, caption in [
        ("Objects lost", "Only mine has it"),
        ("Crowd flags", "Its crowd flag differs"),
        ("Score cut −|Score cut \\+", "The score cut removes it from mine"),
        ("Detections", "Only mine finds it"),
    ]:
        visitor.press(re.compile(f"^(?:{step})(?! and)"))
        visitor.click_row(0, table=1)
        expect(visitor.cards().first).to_contain_text(caption)
        visitor.page.keyboard.press("Escape")
        visitor.rest()
    visitor.sees("with a 95% interval of")

    visitor.choose("Figure", "ARm")
    visitor.choose("Of", "bus")
    visitor.reload()
    assert headline(visitor) == by_library(figure="ARm", class_name="bus").headline
    visitor.back()
    assert headline(visitor) == by_library(figure="ARm").headline
    visitor.choose("On", "the same files")
    assert headline(visitor) == aplens.explain(aplens.load(*mine), "yolov5", "coco", figure="ARm").headline


def test_a_second_ground_truth_of_other_images_says_so_and_can_be_left(visit, tmp_path):
    truth, other = ground_truth(0, images=20), ground_truth(1, images=20)
    other["images"] = [image | {"file_name": f"street{image['id']}.png"} for image in other["images"]]
    visitor = visit("data")
    visitor.upload(*written(tmp_path / "a", gt=truth, mine=detector(truth, 1)))
    visitor.upload(*written(tmp_path / "b", other=other, yours=detector(other, 1)))
    visitor.take_for("gt.json", "Second ground truth")
    visitor.go("Why do they differ?")
    visitor.sees("The two ground truths share no images")
    visitor.choose("On", "the same files")
    assert "points" in headline(visitor)


def test_a_figures_size_is_the_size_that_all_pages_share(visit):
    visitor = visit("differ?size=large&figure=AP")
    assert visitor.page.get_by_role("combobox", name="Figure").input_value() == "APl"
    visitor.choose("Figure", "ARs")
    visitor.go("Curves")
    visitor.sees("By each evaluator's rules, small objects only")
    visitor.go("Why do they differ?")
    visitor.choose("Figure", "AP75")
    assert "size=" not in visitor.page.url


def test_choosing_their_evaluator_leaves_mine(visit):
    visitor = visit("differ?data=pipelines")
    visitor.choose_preset("To", "voc2012")
    assert "for mine under COCO, and" in headline(visitor)
