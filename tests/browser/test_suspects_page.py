import csv

import pytest

import aplens
import aplens_samples as samples
from tests.browser.test_errors_page import download_csv


def boxes(visitor):
    return visitor.page.locator(".ap-suspect").get_by_role("checkbox")


def ticks(visitor):
    return [k for k, box in enumerate(boxes(visitor).all()) if box.is_checked()]


def stat(visitor, name):
    return visitor.page.locator(f"[data-stat='{name}']").inner_text()


def test_ticks_give_a_real_evaluation_and_outlast_every_other_choice(visit, scenes):
    found = aplens.suspects(scenes)
    visitor = visit("errors?errors=Label+suspects")
    boxes(visitor).nth(0).check()
    boxes(visitor).nth(2).press("Space")
    visitor.type("Page", "2")
    assert ticks(visitor) == []
    boxes(visitor).nth(1).check()
    rows = download_csv(visitor)  # at once
    visitor.rest()
    assert ticks(visitor) == [1]

    corrected = 100 * aplens.evaluate(found.take([0, 2, 7]).correction(scenes), iou=0.5).map
    assert stat(visitor, "mAP if ticked") == f"{corrected:.2f}"
    assert [row["rank"] for row in rows if row["ticked"] == "True"] == ["1", "3", "8"]
    assert float(rows[0]["mAP if ticked (0-100)"]) == pytest.approx(corrected)
    assert [row["image"] for row in rows] == found.table["image"].tolist()

    visitor.choose("Run", "detector-b")
    assert (ticks(visitor), stat(visitor, "Ticked")) == ([], "0")
    visitor.sees("not counted here: 3 ticks")
    visitor.choose("Run", "detector-a")
    visitor.choose_preset("Protocol", "voc2007")
    visitor.type("IoU threshold", "0.55")
    visitor.choose("Show", "ticked")
    visitor.go("Curves")
    visitor.go("Errors")
    visitor.reload()
    assert ticks(visitor) == [0, 1, 2]
    images = found.take([0, 2, 7]).table["image"]
    assert sorted(row["image"] for row in download_csv(visitor)) == sorted(images)

    visitor.press("Untick all")
    visitor.sees("No suspects here")
    visitor.back()
    assert ticks(visitor) == [0, 1, 2]


def test_the_page_of_suspects_outlasts_a_look_at_a_picture(visit):
    visitor = visit("errors?errors=Label+suspects")
    visitor.type("Page", "3")
    visitor.page.locator(".ap-card svg").first.click()
    visitor.sees("Which images cost most?")
    visitor.go("Errors")
    visitor.sees("13. ")
    ids = [
        row["annotation id"]
        for row in csv.DictReader(visitor.download("CSV").read_text("utf-8-sig").splitlines())
    ]
    assert any(ids)
    assert all(own.isdecimal() for own in ids if own)


def test_a_link_names_a_class_and_a_kind(visit, scenes):
    visitor = visit(
        "errors?errors=Label+suspects&suspects.class=cat&ticked=%C3%A9!&suspects.from=999", width=390
    )
    cats = aplens.suspects(scenes).of_class("cat")
    visitor.sees(f"{len(cats)} suspects")
    visitor.choose("Show", "other class")
    assert [int(row["rank"]) for row in download_csv(visitor)] == cats.of_kind("other class").rank.tolist()
    visit("errors?errors=Label+suspects&suspects.class=yeti").sees("There is no class “yeti” here")


def test_ticks_and_typed_thresholds_stay_with_their_own_upload(visit, tmp_path):
    def ticked():
        visitor.go("Errors")
        visitor.press("Label suspects")
        return visitor.page.locator("[data-stat=Ticked]").inner_text()

    def threshold():
        visitor.press("What to ship")
        return visitor.page.get_by_role("textbox", name="Confidence threshold").input_value()

    visitor = visit("data?from=yolo11")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    assert (ticked(), threshold()) == ("0", "0.3965")
    visitor.type("Confidence threshold", "0.6")
    ticked()
    visitor.page.get_by_role("checkbox").first.check()
    visitor.rest()
    visitor.go("Data")
    (tmp_path / "other.json").write_text(samples.SCENES_TRUTH.read_text().replace("scene-", "street-"))
    visitor.upload(tmp_path / "other.json", samples.DETECTOR_A)
    assert (ticked(), threshold()) == ("0", "0.3965")
    ticked()
    visitor.page.get_by_role("checkbox").nth(1).check()
    visitor.rest()
    visitor.press("Untick all")
    visitor.go("Data")
    visitor.take_for("gt.json", "Ground truth")
    assert (ticked(), threshold(), "from=yolo11" in visitor.page.url) == ("1", "0.6", True)

    visitor.go("Data")  # as after a restart
    visitor.press("Clear all")
    visitor.press("Yes, clear")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    assert ticked() == "1"
