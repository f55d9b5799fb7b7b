from dataclasses import replace

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens_dashboard.exports.report import Choices, report

VIEWS = [
    "classes?view=Curves&size=small",
    "classes?view=Heat+map",
    "errors",
    "differ?at=own&from=voc2007",
    "differ?tool=Score+cut+and+IoU",
    "differ?tool=Kaggle+sweep",
    "compare",
]


@pytest.mark.parametrize("path", VIEWS)
def test_every_view_draws_on_a_narrow_window(visit, path):
    page = visit(path, width=420).page
    assert page.locator("[data-figure] .main-svg").count() > 0
    assert page.locator("[data-testid=stMain]").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_a_step_of_the_waterfall_opens_its_flipped_detections(visit, scenes):
    visitor = visit("differ")
    bridge = aplens.explain(scenes, "ultralytics-8.4.36", "coco", 0.5)
    visitor.sees(bridge.headline)
    row, step = next((k, step) for k, step in enumerate(bridge.active, 1) if step.rule == "crowd")
    visitor.click_point("waterfall", 100 * (step.map - step.delta / 2), row)
    visitor.sees(f"{step.classes.index[0]} moves most")
    visitor.click_row(0, table=1)
    expect(visitor.cards().first).to_contain_text("Before: FP")
    expect(visitor.cards().first).to_contain_text("After: ignored")


def test_identify_edit_and_cross_check(visit, scenes):
    visitor = visit("differ?tool=Identify+a+number")
    visitor.page.get_by_label("The number").press_sequentially(
        f"{aplens.evaluate(scenes, 'padilla').map:.6f}\n"
    )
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


def test_one_threshold_drives_counts_marker_and_matrix(visit, scenes):
    visitor = visit("errors?errors=Operating+point")
    point = aplens.OperatingPoints(aplens.evaluate(scenes).curve("dog", 0.5)).at(
        visitor.hold("Score threshold", 0.3)
    )
    visitor.page.mouse.up()
    visitor.rest()
    counts = [int(visitor.page.locator(f"[data-stat={name}]").inner_text()) for name in ("TP", "FP", "FN")]
    assert counts == [point.tp, point.fp, point.fn]
    assert visitor.traces("operating-curve")[2]["x"] == [point.recall]
    cells = visitor.traces("confusion")[0]["text"]
    assert cells[0][0] == str(point.tp)
    visitor.click_point("confusion", len(cells) - 1, 0)
    visitor.sees(f"Actual dog, predicted background ({cells[0][-1]})")
    expect(visitor.cards().first).to_contain_text("Missed")


def test_an_error_bar_opens_its_detections(visit):
    visitor = visit("errors")
    visitor.click_point("all-errors", 0.2, 3)
    expect(visitor.cards().first).to_contain_text("object already taken by rank")


def test_a_small_curve_opens_its_class(visit, scenes):
    visitor = visit("classes?view=Curves")
    visitor.click_point("classes-curves", 0.3, 0.4)
    weakest = aplens.evaluate(scenes, "coco", 0.5).per_class["ap"].idxmin()
    expect(visitor.slider("Class")).to_have_attribute("aria-valuetext", weakest)


def test_compare_gives_the_librarys_verdict(visit, scenes):
    other = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    visit("compare").sees(aplens.compare(scenes, other).verdict("detector-a", "detector-b"))


def test_the_report_opens_with_the_network_off(browser, scenes, tmp_path):
    hostile = "</script><script>window.ran=1</script>"
    named = replace(scenes, classes=replace(scenes.classes, names=[hostile, *scenes.classes.names[1:]]))
    path = tmp_path / "report.html"
    path.write_text(
        report(hostile, {hostile: named, "b": named}, Choices.of_presets("coco", "voc2007", None)), "utf-8"
    )
    page, requests = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.locator("[data-figure]").count() == page.locator("[data-figure].js-plotly-plot").count() > 5
    for text in (f"{100 * aplens.evaluate(scenes).map:.2f}", "The exact protocol", hostile):
        expect(page.locator("body")).to_contain_text(text)
    assert (page.evaluate("window.ran"), requests) == (None, [path.as_uri()])
    page.context.close()
