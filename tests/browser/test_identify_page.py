import json
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

import aplens_samples as samples
from tests.pipelines import converted_sample
from tests.printouts import pycocotools_run, scenes_json

PAGE = "differ?tool=Identify+a+number"


def ask(visitor, text):
    visitor.page.get_by_label("The number").fill(text)
    visitor.page.get_by_role("button", name="Identify", exact=True).click()
    visitor.rest()


def view_of(visitor):
    return dict(parse_qsl(urlsplit(visitor.page.url).query))


def test_a_long_log_outlasts_a_reload_and_a_change_leads_to_its_waterfall(visit):
    truth, results = scenes_json()
    stats, printed = pycocotools_run(truth, [row for row in results if row["score"] > 0.2])
    visitor = visit(f"{PAGE}&rule.pixels=inclusive")
    ask(visitor, ("iter 20 <b>loss</b> 0.31 " * 100 + "\n") * 30 + printed)
    visitor.reload()
    visitor.sees("One set of rules gives all 12 numbers")
    expect(visitor.rows(0).first).to_contain_text("with scores above 0.2")
    expect(visitor.rows(1)).to_have_count(12)

    visitor.press("See its waterfall")
    wanted = {"from": "custom", "base": "coco", "rule.score_floor": "0.2", "at": "ten", "figure": "AP"}
    assert wanted.items() <= view_of(visitor).items()
    assert "rule.pixels" not in view_of(visitor)
    expect(visitor.figure("waterfall")).to_contain_text(f"{100 * stats[0]:.1f}")


def test_the_masks_of_uploads_are_tried_and_a_class_narrows_the_search(visit, scenes):
    value = pycocotools_run(*scenes_json(), "segm", catIds=[scenes.classes.ids[1]])[0][1]
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    visitor.go("Why do they differ?")
    visitor.press("Identify a number")
    visitor.choose("Class", "cat")
    ask(visitor, f"{value:.6f}")
    visitor.sees("of the masks, not of the boxes")
    visitor.press("See its waterfall")
    wanted = {"from": "coco", "geometry": "masks", "figure": "AP50", "of": "cat"}
    assert wanted.items() <= view_of(visitor).items()


def test_bad_input_stays_text_and_can_be_mended(visit):
    visitor = visit(PAGE)
    ask(visitor, "<b>x</b>")
    visitor.sees("'<b>x</b>' is not an mAP")
    ask(visitor, "-1")
    visitor.sees("-1 is not a score")


def test_the_other_persons_log_is_found_in_their_files_and_ends_the_waterfall(visit):
    truth, results = converted_sample()
    stats, printed = pycocotools_run(truth, [row for row in results if row["score"] > 0.5])
    visitor = visit(f"{PAGE}&data=pipelines&protocol=yolov5")
    ask(visitor, printed)
    visitor.sees("They are of yours")
    expect(visitor.rows(0).first).to_contain_text("with scores above 0.5")
    visitor.press("See its waterfall")
    visitor.sees(f"mine under YOLOv5, and {100 * stats[0]:.2f} for yours under COCO with scores above 0.5")
    assert {"from": "yolov5", "protocol": "custom", "base": "coco"}.items() <= view_of(visitor).items()


def test_a_number_of_the_second_results_leads_to_the_gap_between_the_two(visit):
    value = pycocotools_run(scenes_json()[0], json.loads(samples.DETECTOR_B.read_text("utf-8")))[0][1]
    visitor = visit(PAGE)
    ask(visitor, f"{value:.6f}")
    visitor.sees("That number is of detector-b")
    visitor.press("See its waterfall")
    visitor.sees(f"for detector-a and {100 * value:.2f} for detector-b")
