"""From a weak class to its pictures, as a person does it."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from tests.launch import dashboard


def shown(visitor):
    return visitor.page.locator("[data-slot=title]").inner_text()


def drawn(visitor, layer):
    return visitor.page.locator(f".ap-marks [data-layer={layer}]").count()


def press_key(visitor, key):
    visitor.page.keyboard.press(key)
    visitor.rest()


def rows_of(visitor, button="CSV"):
    return list(csv.DictReader(visitor.download(button).read_text("utf-8-sig").splitlines()))


def test_from_the_weakest_class_to_its_worst_picture_and_the_exported_lists(visit, scenes):
    result = aplens.evaluate(scenes, "coco")
    weakest = result.per_class["ap"].idxmin()
    visitor = visit("classes")
    visitor.click_row(0)
    visitor.sees(f"{weakest} has an AP of {100 * result.per_class['ap'].min():.1f} (95% interval")
    visitor.sees(aplens.diagnose(scenes, weakest).advice[0].text)

    visitor.page.get_by_role("link", name="Its worst images").click()
    visitor.rest()
    worst = aplens.image_costs(scenes).table(weakest)
    assert shown(visitor) == worst.index[0]
    rows = rows_of(visitor)
    assert [row["image"] for row in rows] == list(worst.index)
    assert sum(float(row["cost (0-100)"]) for row in rows) == pytest.approx(
        100 - 100 * result.per_class["ap"].min()
    )
    assert (drawn(visitor, "false"), drawn(visitor, "misses")) == (
        int(rows[0]["false positives"]),
        int(rows[0]["misses"]),
    )

    visitor.back()
    visitor.page.get_by_role("link", name="Its label suspects").click()
    visitor.rest()
    suspects = aplens.suspects(scenes, "coco").of_class(weakest).table
    assert [row["image"] for row in rows_of(visitor)] == list(suspects["image"]) != []


def test_keys_layers_and_the_score_outlast_a_reload_and_back_undoes_them(visit, scenes):
    order = aplens.image_costs(scenes, "coco", 0.5).table().index
    visitor = visit("images?ap=one")
    press_key(visitor, "ArrowLeft")
    assert shown(visitor) == order[0]
    press_key(visitor, "ArrowRight")
    press_key(visitor, "ArrowRight")
    assert shown(visitor) == order[2]
    visitor.slider("Confidence threshold").fill("0")
    visitor.page.get_by_label("Hits").uncheck()
    visitor.rest()
    visitor.reload()
    at_any_score = aplens.image_costs(scenes, "coco", 0.5).table().loc[order[2]]
    assert (shown(visitor), drawn(visitor, "hits"), drawn(visitor, "false")) == (
        order[2],
        0,
        at_any_score["false positives"],
    )
    visitor.back()
    assert drawn(visitor, "hits") > 0


def test_zoom_stays_while_the_score_moves_and_ends_with_the_picture(visit):
    visitor = visit("images")

    def windows():
        return [
            float(svg.get_attribute("viewBox").split()[2])
            for svg in visitor.page.locator(".ap-stage svg").all()
        ]

    whole = windows()[0]
    visitor.page.locator(".ap-stage").hover()
    visitor.page.mouse.wheel(0, -120)
    visitor.press("+")
    visitor.slider("Confidence threshold").fill("0.1")
    visitor.rest()
    assert windows() == pytest.approx([whole / 1.5 / 2**0.5] * 2)
    visitor.page.get_by_role("button", name="Next image").click()
    visitor.rest()
    assert windows() == pytest.approx([whole] * 2)


def test_filters_open_on_their_worst_image_and_a_wrong_name_is_said(visit, scenes):
    table = aplens.image_costs(scenes, "coco", 0.5).table("dog")
    visitor = visit("images?ap=one&image=nowhere.png")
    visitor.sees("“nowhere.png” is not among these images")
    visitor.choose("Class", "dog")
    visitor.choose("Errors", "False positives")
    assert shown(visitor) == table["by false positives"].idxmax()
    visitor.type("Search by name", table["by false positives"].nlargest(2).index[1].upper())
    visitor.sees("this image costs")
    visitor.type("Search by name", "(")
    visitor.sees("No image fits these filters")


def test_a_card_opens_its_picture_with_its_detection_in_sight(visit, scenes):
    last = aplens.evaluate(scenes).matches("dog", 0.5).iloc[-1]
    visitor = visit("?class=dog&image.search=nothing&image.false=0")
    visitor.click_row(visitor.rows().count() - 1)
    visitor.cards().first.get_by_role("button", name=last["image"]).press("Enter")
    visitor.sees("Which images cost most?")
    visitor.rest()
    assert shown(visitor) == last["image"]
    expect(visitor.page.locator(".ap-spot")).to_have_count(1)
    expect(
        visitor.page.locator(".ap-marks title", has_text=f"dog {last['score']:.2f}").first
    ).to_be_attached()
    visitor.back()
    visitor.sees("Precision and recall")
    expect(visitor.page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize("data", ["data=poses", "data=oriented", "geometry=masks"])
def test_every_geometry_is_diagnosed_and_its_examples_open(visit, data):
    visitor = visit(f"diagnosis?{data}")
    card = visitor.page.locator(".ap-card").first
    name = card.get_by_role("button").inner_text()
    card.locator("svg").click()
    visitor.sees("Which images cost most?")
    visitor.rest()
    assert (shown(visitor), drawn(visitor, "objects") > 0) == (name, True)


def test_without_pictures_and_with_names_that_look_like_markup(visit, scenes_json, tmp_path):
    truth, name = scenes_json[0], '<img src=x onerror="alert(1)">'
    truth["images"] = [image | {"file_name": f"{name}{image['id']}"} for image in truth["images"]]
    (tmp_path / "gt.json").write_text(json.dumps(truth))
    with dashboard("show", tmp_path / "gt.json", samples.DETECTOR_A) as server:
        visitor = visit("images", server)
        press_key(visitor, "ArrowRight")
        visitor.reload()
        assert shown(visitor).startswith(name)
        assert visitor.page.locator(".ap-panel img, .ap-stage image").count() == 0 < drawn(visitor, "objects")


def test_a_card_at_a_strict_iou_opens_there_and_changes_no_other_page(visit, scenes):
    found = aplens.diagnose(scenes, "house")
    visitor = visit("diagnosis?class=house")
    visitor.page.locator(".ap-card svg").first.click()
    visitor.sees(f"Verdicts are drawn and counted at {found.iou:.2f}")
    assert found.iou > 0.5
    visitor.go("Errors")
    expect(visitor.page.get_by_role("spinbutton", name="IoU threshold")).to_have_value("0.50")


def test_pictures_in_subfolders_are_found_and_a_missing_one_is_said(visit, scenes_json, tmp_path):
    truth = scenes_json[0]
    shutil.copytree(samples.SCENES_TRUTH.parent / "images", tmp_path / "images" / "line a")
    (tmp_path / "images" / "line a" / "scene-02.png").unlink()
    truth["images"] = [image | {"file_name": f"line a/{image['file_name']}"} for image in truth["images"]]
    (tmp_path / "gt.json").write_text(json.dumps(truth))
    with dashboard("show", tmp_path / "gt.json", samples.DETECTOR_A) as server:
        visitor = visit("images", server, width=390)
        expect(visitor.page.locator(".ap-stage image")).to_have_count(1)
        box = visitor.page.get_by_role("textbox", name="Confidence threshold")
        assert box.evaluate("node => node.scrollWidth <= node.clientWidth")
        visitor.type("Search by name", "scene-02")
        visitor.sees("Its picture was not found")
