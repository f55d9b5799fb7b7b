import html
import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens_dashboard.exports.report import Choices, report
from tests.simulate import one_image

VIEWS = [
    "classes?view=Curves&size=small",
    "classes?view=Heat+map",
    "errors",
    "differ?at=own&from=voc2007",
    "differ?tool=Score+cut+and+IoU",
    "differ?tool=Kaggle+sweep",
    "compare",
    "differ?tool=Edit+the+rules&rule.score_floor=0.5",
]


@pytest.mark.parametrize("path", VIEWS)
def test_every_view_draws_on_a_narrow_window(visit, path):
    page = visit(path, width=390).page
    assert page.locator("[data-figure] .main-svg").count() > 0
    assert page.locator("[data-testid=stMain]").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_a_step_of_the_waterfall_opens_its_flipped_detections(visit, scenes):
    visitor = visit("differ")
    bridge = aplens.explain(scenes, "ultralytics-8.4.36", "coco", 0.5)
    visitor.sees(bridge.headline)
    row, step = next((k, step) for k, step in enumerate(bridge.shown, 1) if step.rule == "crowd")
    visitor.click_point("waterfall", 100 * (step.map - step.delta / 2), row)
    visitor.sees(f"{step.classes.index[0]} moves most")
    visitor.click_row(0, table=1)
    expect(visitor.cards().first).to_contain_text("Before: FP")
    expect(visitor.cards().first).to_contain_text("After: ignored")


def test_identify_edit_and_cross_check(visit, scenes):
    visitor = visit("differ?tool=Identify+a+number")
    visitor.page.get_by_label("The number").fill(f"{aplens.evaluate(scenes, 'padilla').map:.6f}")
    visitor.page.get_by_role("button", name="Identify", exact=True).click()
    expect(visitor.page.locator(".ap-rows")).to_contain_text("padilla")
    visitor.press("Edit the rules")
    visitor.page.get_by_role("textbox", name="Confidence threshold").press_sequentially("0.5\n")
    edited = aplens.explain(scenes, "coco", replace(aplens.PROTOCOLS["coco"], score_floor=0.5))
    visitor.sees(edited.headline)
    visitor.press("Identify a number")
    expect(visitor.page.locator(".ap-rows")).to_contain_text("padilla")
    visitor.choose("More tools", "Cross-check")
    visitor.press("Run pycocotools")
    visitor.reload()
    visitor.sees("agrees on all twelve")


def test_a_small_curve_opens_its_class(visit, scenes):
    visitor = visit("classes?view=Curves")
    visitor.click_point("classes-curves", 0.3, 0.4)
    visitor.sees(f"{aplens.evaluate(scenes, 'coco').per_class['ap'].idxmin()} has an AP of")


def test_compare_gives_the_librarys_verdict(visit, scenes):
    other = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    visit("compare").sees(aplens.compare(scenes, other).verdict("detector-a", "detector-b"))


def test_the_report_opens_with_the_network_off(browser, scenes, tmp_path):
    hostile = "</script><script>window.ran=1</script>"
    named = replace(scenes, classes=replace(scenes.classes, names=[hostile, *scenes.classes.names[1:]]))
    path = tmp_path / "report.html"
    path.write_text(
        report(hostile, {hostile: named, "b": named}, Choices.of_presets(named, "coco", "voc2007", None)),
        "utf-8",
    )
    page, requests = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.locator("[data-figure]").count() == page.locator("[data-figure].js-plotly-plot").count() > 5
    for text in (f"{100 * aplens.evaluate(scenes).map:.2f}", "The exact protocol", hostile):
        expect(page.locator("body")).to_contain_text(text)
    assert (page.evaluate("window.ran"), requests) == (None, [path.as_uri()])
    page.context.close()


def test_the_report_has_the_pages_runs_iou_and_interval(visit):
    visitor = visit("compare?run=detector-b&iou=0.7&protocol=voc2012&from=yolov5")
    verdict = visitor.page.locator(".ap-headline").inner_text()
    visitor.go("Why do they differ?")
    gap = visitor.page.locator(".ap-headline").inner_text()
    visitor.go("Data")
    text = html.unescape(visitor.download("Report").read_text("utf-8"))
    assert "interval" in verdict
    for said in (verdict, gap, "detector-b against detector-a", "Curves and AP at IoU 0.70", "(sample)"):
        assert said in text


def test_compare_says_when_it_leaves_classes_out(visit, tmp_path):
    truth, results = one_image([([0, 0, 9, 9], {"category_id": k}) for k in range(1, 31)], [[0, 0, 9, 9]])
    truth["categories"] = [{"id": k, "name": f"class {k}"} for k in range(1, 31)]
    paths = [tmp_path / name for name in ("gt.json", "a.json", "b.json")]
    for path, content in zip(paths, (truth, results, [results[0] | {"category_id": 2}]), strict=True):
        path.write_text(json.dumps(content))
    visitor = visit("data")
    visitor.upload(*paths)
    visitor.go("Compare")
    visitor.sees("The largest differences: 24 of 30")
    visitor.page.get_by_text("Show all").click()
    visitor.rest()
    assert len(visitor.traces("class-differences")[0]["x"]) == 30
