"""The report says what the pages say."""

import json

from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from tests.browser.test_two_pipelines import headline, written
from tests.pipelines import detector, ground_truth


def open_report(visitor, tmp_path):
    visitor.go("Data")
    (path := tmp_path / "report.html").write_bytes(visitor.download("Report").read_bytes())
    page = visitor.page.context.new_page()
    page.goto(path.as_uri())
    return page


def test_the_gap_between_two_pipelines_is_the_pages(visit, scenes, tmp_path):
    visitor = visit("differ?data=pipelines&from=yolov5&figure=AP50")
    paragraph, steps = headline(visitor), list(visitor.traces("waterfall").values())[1]["text"]
    page = open_report(visitor, tmp_path)
    assert "The models differ" in paragraph
    expect(page.locator(".ap-verdict")).to_contain_text(paragraph)
    expect(page.locator(".ap-verdict")).to_be_in_viewport(ratio=1)
    assert page.locator("[data-figure]").first.evaluate("node => node.data[1].text") == steps
    mine = aplens.evaluate(scenes, "yolov5").map  # under my own evaluator, not theirs
    expect(page.locator("[data-stat=verdict]")).to_have_text(f"{100 * mine:.1f}")


def test_two_ground_truths_of_other_images_still_give_a_report(visit, tmp_path):
    truth, other = ground_truth(0, images=20), ground_truth(1, images=20)
    other["images"] = [image | {"file_name": f"street{image['id']}.png"} for image in other["images"]]
    visitor = visit("data")
    visitor.upload(*written(tmp_path / "a", gt=truth, mine=detector(truth, 1)))
    visitor.upload(*written(tmp_path / "b", other=other, yours=detector(other, 1)))
    visitor.take_for("gt.json", "Second ground truth")
    expect(open_report(visitor, tmp_path).locator(".ap-verdict")).to_contain_text("share no images")


def test_runs_that_tie_are_in_compares_order_and_edited_rules_are_spelled_out(visit, tmp_path):
    rows = json.loads(samples.DETECTOR_A.read_text("utf-8"))
    visitor = visit("data?protocol=custom&base=voc2012&rule.score_floor=0.3")
    visitor.upload(samples.SCENES_TRUTH, *written(tmp_path / "runs", a=rows, b=rows, c=rows))
    visitor.go("Compare")
    visitor.choose("Run", "c")
    order = visitor.rows().locator("button").all_inner_texts()
    page = open_report(visitor, tmp_path)
    assert page.locator(".ap-ranked td:nth-child(2)").all_inner_texts() == order == ["a", "b", "c"]
    expect(page.locator(".ap-title")).to_contain_text("“custom” is voc2012, score_floor above 0.3")
    expect(page.get_by_role("heading", name="c against a")).to_be_visible()
