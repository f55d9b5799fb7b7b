"""The ranked table on Compare, and the report's first screen."""

import json

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens_dashboard.exports.report import Choices, report
from tests.dashboard.test_cli import run
from tests.launch import dashboard

# How many of every ten detections each run keeps.
KEPT = {"epoch1": 3, "epoch10": 8, "epoch2": 10, "last": 8, "x_1 & 50%": 1}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("runs"), json.loads(samples.DETECTOR_A.read_text("utf-8"))
    for name, kept in KEPT.items():
        (folder / f"{name}.json").write_text(json.dumps([r for k, r in enumerate(rows) if k % 10 < kept]))
    return [samples.SCENES_TRUTH, *(folder / f"{name}.json" for name in KEPT)]


@pytest.fixture(scope="module")
def server(paths):
    with dashboard("show", *paths) as process:
        yield process


def test_a_row_or_a_checkpoint_leads_to_the_verdict_on_two_runs(visit, server, paths):
    runs = {path.stem: aplens.load(paths[0], path) for path in paths[1:]}
    visitor = visit("compare", server)
    names = visitor.rows().locator("button").all_inner_texts()
    assert names == ["epoch2", "epoch10", "last", "epoch1", "x_1 & 50%"]
    line = visitor.traces("trend")[1]
    assert line["x"] == [1, 2, 10]
    assert line["y"] == [100 * aplens.evaluate(runs[f"epoch{k}"]).map for k in (1, 2, 10)]

    visitor.click_row(4)
    visitor.reload()
    verdict = aplens.compare(runs["x_1 & 50%"], runs["epoch2"]).verdict("x_1 & 50%", "epoch2")
    visitor.sees(verdict)
    behind, interval = visitor.rows().nth(4).locator("td").all_inner_texts()[6:8]
    assert f"by {behind} points" in verdict
    assert f"interval {interval})" in verdict
    expect(visitor.rows().nth(4)).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(visitor.rows().nth(3)).to_have_css("background-color", "rgba(0, 0, 0, 0)")

    visitor.click_point("trend", 10, line["y"][2])
    visitor.sees("epoch10 against epoch2")


def test_a_copy_is_what_the_command_prints_and_is_shown_if_the_browser_refuses(visit, server, paths):
    visitor = visit("compare", server, width=390)
    page = visitor.page
    assert page.locator("[data-testid=stMain]").evaluate("node => node.scrollWidth <= node.clientWidth")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for title in ("Markdown", "LaTeX", "CSV"):
        page.locator(".ap-copy").get_by_role("button", name=title).click()
        visitor.sees(f"Copied as {title}.")
        printed = run("compare", *paths, "--format", title).stdout
        assert page.evaluate("navigator.clipboard.readText()") == printed
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject() }")
    page.locator(".ap-copy").get_by_role("button", name="CSV").click()
    expect(page.get_by_role("textbox", name="CSV")).to_have_value(printed)


def test_a_tall_window_shows_every_run_and_a_low_one_the_two_that_are_compared(visit, tmp_path):
    rows = json.loads(samples.DETECTOR_A.read_text("utf-8"))
    for k in range(16):
        (tmp_path / f"run{k}.json").write_text(json.dumps(rows[: 40 * (k + 1)]))
    with dashboard("show", samples.SCENES_TRUTH, *sorted(tmp_path.iterdir())) as server:
        visitor = visit("compare?run=run0&against=run1", server, height=1100)
        table = visitor.page.locator(".ap-ranked .ap-rows")
        assert table.evaluate("node => node.scrollHeight <= node.clientHeight")
        visitor.page.set_viewport_size({"width": 1280, "height": 600})
        table.scroll_into_view_if_needed()
        expect(visitor.rows().nth(13)).not_to_be_in_viewport()
        for row in (14, 15):
            expect(visitor.rows().nth(row)).to_be_in_viewport(ratio=0.9)


def test_the_reports_verdict_fits_on_the_first_screen(browser, scenes, tmp_path):
    planted, other = (
        aplens.load(samples.SCENES_TRUTH, r) for r in (samples.PLANTED_MISTAKES, samples.DETECTOR_B)
    )
    runs = {"planted": planted} | {f"faster_rcnn_r50_fpn_3x_epoch{k}": other for k in range(10)}
    runs["faster_rcnn_r50_fpn_3x_best"] = scenes
    path = tmp_path / "report.html"
    path.write_text(report("Simulated", runs, Choices.of_presets(scenes, "coco", "voc2007", None)), "utf-8")
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(path.as_uri())
    verdict, result = page.locator(".ap-verdict"), aplens.evaluate(scenes)
    expect(verdict).to_be_in_viewport(ratio=1)
    for said in (
        f"{100 * result.map:.1f}mAP of faster_rcnn_r50_fpn_3x_best, with a 95% interval",
        "planted: 2 errors",
        "is the best of 12 runs",
        "The winner depends on the protocol",
        aplens.explain(scenes, "voc2007", "coco").headline,
        f"of 8, at IoU 0.50:0.95{result.per_class['ap'].idxmin()}",
    ):
        expect(verdict).to_contain_text(said)
    expect(page.locator(".ap-ranked").last.locator("tbody tr")).to_have_count(12)
    expect(page.get_by_role("heading", name="Classes: ")).to_have_count(8)
    expect(page.get_by_text("cover 8 of the 12 runs. They leave out faster_rcnn")).to_have_count(1)
    page.context.close()
