"""Keypoints, oriented boxes and LVIS, through the pages."""

import json

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from tests import writers
from tests.gathered import KINDS
from tests.simulate import one_image


def test_poses_from_the_sample_to_the_gap_and_back_to_boxes(visit):
    poses = aplens.load(samples.POSES_TRUTH, samples.POSES_A, keypoints=True)
    visitor = visit("data?protocol=voc2012")
    visitor.press("Simulated poses")
    visitor.go("Curves")
    assert visitor.map() == f"{100 * aplens.evaluate(poses).map:.2f}"
    visitor.slider("OKS threshold").press("ArrowRight")
    visitor.sees("AP of person at OKS 0.51")
    visitor.rest()
    visitor.click_row(0)
    expect(visitor.cards().first).to_contain_text("OKS")
    assert visitor.cards().first.locator(".ap-box.solid").get_attribute("d").count("M") >= 19
    visitor.page.keyboard.press("Escape")

    visitor.go("Why do they differ?")
    visitor.sees(aplens.explain(poses, "ultralytics", "coco", 0.51).headline)
    for page in ("Classes", "Errors", "Compare"):
        visitor.go(page)
        assert "IoU" not in visitor.page.locator("[data-testid=stMain]").inner_text()
    visitor.go("Curves")
    visitor.choose("Geometry", "boxes")
    visitor.reload()
    assert (
        visitor.map() == f"{100 * aplens.evaluate(aplens.load(samples.POSES_TRUTH, samples.POSES_A)).map:.2f}"
    )


def test_the_oriented_gap_shows_both_overlaps_of_a_flipped_detection(visit):
    visitor = visit("differ?data=oriented&protocol=dota&rule=rotated_iou")
    visitor.sees("ProbIoU blurs each into a Gaussian")
    visitor.click_row(0, table=1)
    expect(visitor.cards().first).to_contain_text("Before: TP matched with ProbIoU")
    expect(visitor.cards().first).to_contain_text("After: FP")
    visitor.page.keyboard.press("Escape")
    visitor.press("Edit the rules")
    visitor.choose_preset("Start from", "coco")
    visitor.choose("Rotated overlap", "ProbIoU")
    visitor.page.get_by_text("As code").click()
    exec(
        visitor.page.locator("code").inner_text(),
        code := {"data": aplens.load(samples.ORIENTED_TRUTH, samples.ORIENTED_A)},
    )
    assert code["protocol"].rotated_iou == "probiou"


def test_lvis_files_open_under_their_own_rules_and_coco_gets_a_warning(visit, tmp_path):
    truth, results = one_image([[0, 0, 9, 9]], [[0, 0, 9, 9]])
    truth["images"] = [
        {
            "id": k,
            "file_name": f"{k}.jpg",
            "width": 99,
            "height": 99,
            "neg_category_ids": [],
            "not_exhaustive_category_ids": [],
        }
        for k in (1, 2)
    ]
    truth["categories"][0]["frequency"] = "r"
    results.append(results[0] | {"image_id": 2, "score": 0.999})
    for name, content in (("lvis.json", truth), ("run.json", results)):
        (tmp_path / name).write_text(json.dumps(content))
    visitor = visit("data")
    visitor.upload(tmp_path / "lvis.json", tmp_path / "run.json")
    visitor.go("Curves")
    assert visitor.map() == "100.00"
    visitor.sees("this class was not checked in this image")
    visitor.choose_preset("Protocol", "coco")
    assert visitor.map() == "50.00"
    visitor.sees("counts 1 detection of classes that nobody checked")
    visitor.choose_preset("Protocol", "lvis")
    visitor.go("Classes")
    expect(visitor.page.locator("[data-stat=APr]")).to_have_text("100.0")


def test_open_images_labels_beside_the_boxes_are_used_and_not_listed_as_unused(visit, tmp_path):
    files = {
        "boxes.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
        "a,/m/1,0,0.5,0,0.5,0\nb,/m/2,0,0.5,0,0.5,0",
        "labels.csv": "ImageID,Source,LabelName,Confidence\na,verification,/m/1,1\nb,verification,/m/2,1",
        "run.csv": "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n"
        "b,/m/1,0.9,0,0.5,0,0.5\na,/m/1,0.8,0,0.5,0,0.5",
    }
    visitor = visit("data")
    writers.write(tmp_path, files)
    visitor.upload(tmp_path)
    assert [role for _, role in visitor.files()] == ["Ground truth", "Results"]
    expect(visitor.file_row(f"{tmp_path.name}/boxes.csv")).to_contain_text("labels.csv")
    visitor.go("Curves")
    assert visitor.map() == "50.00"


def test_a_number_under_rules_that_do_not_suit_the_files_carries_its_caveat(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(*KINDS["lvis"][0]().save(tmp_path))
    visitor.go("Curves")
    assert visitor.page.locator("td", has_text="*").all_inner_texts() == ["coco *"]
    visitor.sees("* coco: These files are made for lvis.")


def test_probiou_is_not_called_iou(visit):
    visitor = visit("?data=oriented&protocol=dota")
    expect(visitor.page.locator("tr", has_text="ultralytics")).to_contain_text("ProbIoU 0.50:0.95")
    header = visit("errors?data=oriented&protocol=ultralytics").download("CSV").read_text().splitlines()[0]
    assert {"IoU", "ProbIoU"} & set(header.split(",")) == {"ProbIoU"}


@pytest.mark.parametrize("protocol", ["voc2007", "coco"])
def test_classes_leads_with_the_protocols_own_number(visit, scenes, protocol):
    first = visit(f"classes?protocol={protocol}").page.locator("[data-stat]").first
    expect(first).to_have_text(f"{100 * aplens.evaluate(scenes, protocol).map:.2f}")
