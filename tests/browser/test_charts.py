"""Charts on a bare page: saved, pointed at, walked by key, and squeezed onto a phone."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens.protocols import COCO_THRESHOLDS
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.panels.frames import PLOTLY_JS, asset, chart_script, to_json

RUNS = [
    f"runs/detect/experiment_{size}_lr{rate}_mosaic_300_epochs/val/predictions.json"
    for size in ("nano", "small")
    for rate in (0.1, 0.01, 0.02, 0.001)
]
DARK = {style.INK: "rgb(250, 250, 250)", style.PAPER: "rgb(14, 17, 23)"}

# Text that is cut by the edge, or that runs into other text or the toolbar. Slanted text has no tight box.
COLLISIONS = """(root) => {
  const frame = root.getBoundingClientRect();
  const parts = [...root.querySelectorAll('text:not(.modebar *), .modebar')]
    .filter((part) => part.textContent.trim() && !/rotate\\(-?[1-8]\\d/.test(part.getAttribute('transform')))
    .map((part) => ({ name: part.textContent, box: part.getBoundingClientRect() }));
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const isCut = (box) => Math.max(frame.left - box.left, box.right - frame.right,
    frame.top - box.top, box.bottom - frame.bottom) > 2;
  return parts.flatMap(({ name, box }, k) => [
    ...(isCut(box) ? [`cut: ${name}`] : []),
    ...parts.slice(0, k).filter((other) => meet(box, other.box)).map((other) => `${other.name} / ${name}`),
  ]);
}"""


class Sheet:
    """One figure at a time, drawn as a panel draws it. Clicks gather in `picked`."""

    def __init__(self, browser):
        self.page, self.errors = browser.new_context().new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.set_content("<body style='margin: 0'><main></main><button>After</button>")
        self.page.add_style_tag(content=asset("panels/style.css"))
        self.page.add_script_tag(content=PLOTLY_JS.read_text("utf-8"))
        self.page.add_script_tag(content=chart_script())
        self.node, self.label = self.page.locator("[data-figure]"), self.page.locator(".hovertext")

    def show(self, spec, width=900, dark=False):
        text = to_json(spec)
        for light, themed in DARK.items() if dark else ():
            text = text.replace(light, themed)
        self.page.evaluate(
            """async ([text, width]) => {
              const figure = JSON.parse(text), main = document.querySelector('main');
              main.innerHTML = '<div class="ap-figure" data-figure="chart" data-pick></div>';
              main.firstChild.style.cssText = `width: ${width}px; height: ${figure.layout.height ?? 420}px`;
              window.picked = [];
              await drawFigure(main.firstChild, figure);
              main.firstChild.on('plotly_click', ({ points }) => picked.push(points[0].customdata[0]));
            }""",
            [text, width],
        )

    def point(self, x, y, aside=0):
        left, top = self.node.evaluate(
            """({ _fullLayout: { xaxis, yaxis } }, [x, y]) =>
              [xaxis._offset + xaxis.d2p(x), yaxis._offset + yaxis.d2p(y)]""",
            [x, y],
        )
        self.page.mouse.move(left + aside, top, steps=2)
        self.page.wait_for_timeout(120)

    def click(self):
        self.page.evaluate("picked.length = 0")
        self.page.mouse.down()
        self.page.mouse.up()
        self.page.wait_for_timeout(350)  # or the next would make a double click
        return self.page.evaluate("picked")

    def save(self, kind):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=f"Download as {kind}").press("Enter")
        return download.value

    def open_saved_svg(self):
        """In a tab of its own, which has none of the page's styles."""
        tab = self.page.context.new_page()
        tab.set_content(self.save("SVG").path().read_text("utf-8"))
        return tab


@pytest.fixture
def sheet(browser):
    opened = Sheet(browser)
    yield opened
    opened.page.context.close()
    assert opened.errors == []


def every_kind(scenes):
    result, other = aplens.evaluate(scenes), aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    by_iou = [result.curve("dog", iou) for iou in COCO_THRESHOLDS]
    names = [f"pedestrian crossing sign, type {k} (partly occluded)" for k in range(70)]
    rng, rules = np.random.default_rng(0), [aplens.PROTOCOLS[name] for name in ("yolov5", "coco")]
    maps = {name: aplens.evaluate(scenes, name, 0.5).map for name in aplens.PROTOCOLS}
    start, deltas = "ultralytics-8.4.36", pd.Series(rng.normal(0, 0.1, 70), names)
    ious, ap = [f"{iou:.2f}" for iou in COCO_THRESHOLDS], rng.random((24, 10)).round(1)
    checkpoints = {f"{RUNS[0]}_step{k}": (scenes, other)[k % 2] for k in (1, 5000, 120001)} | {"best": scenes}
    return {
        "curve": figures.pr_curve.spec(by_iou[0], start),
        "lost-point": figures.pr_curve.spec(
            aplens.evaluate(aplens.from_ranking([True] * 3, 10)).curve("object")
        ),
        "runs": figures.curves_together.spec(dict(zip(RUNS, by_iou, strict=False))),
        "difference": figures.difference.spec(RUNS[:2], by_iou[:2], rules),
        "by-iou": figures.ap_by_iou.spec(COCO_THRESHOLDS, result.ap_by_threshold[:, 0], 0.5),
        "lines": figures.lines.spec(pd.DataFrame(ap[:6, :8], columns=RUNS).rename_axis("Score cut")),
        "evaluators": figures.evaluators.spec(maps, (start, "coco")),
        "waterfall": figures.waterfall.spec(aplens.explain(scenes, start, "voc2007"), start, "voc2007"),
        "some-classes": figures.class_differences.spec(deltas, *RUNS[:2]),
        "all-classes": figures.class_differences.spec(deltas, *RUNS[:2], most=None),
        "resamples": figures.resamples.spec(aplens.compare(scenes, other, samples=100), *RUNS[:2]),
        "trend": figures.trend.spec(aplens.rank_runs(checkpoints, samples=20)),
        "small": figures.small_multiples.spec(
            dict.fromkeys(names[:24], by_iou), [result.ap[0]] * 24, "coco", range(12000, 12024)
        ),
        "heat": figures.heat_map.spec(ap, names[:24], ious, ("0.50:0.95", ap.mean(axis=1))),
    }


def test_no_text_is_cut_or_covered_on_a_phone_or_in_a_saved_picture(sheet, scenes):
    found = {}
    for kind, spec in every_kind(scenes).items():
        for width in (600, 358):
            sheet.show(style.captioned(spec, " against ".join(RUNS[:2]), ", ".join(RUNS[:4])), width)
            found[kind, width] = sheet.node.evaluate(COLLISIONS)
        tab = sheet.open_saved_svg()
        found[kind, "saved"] = tab.locator("svg").first.evaluate(COLLISIONS)
        tab.close()
    assert {place: faults for place, faults in found.items() if faults} == {}


def test_a_saved_curve_is_a_light_slide_of_what_was_on_screen(sheet, scenes):
    curve, title = aplens.evaluate(scenes).curve("dog", 0.5), "<b>dog</b> & a/b.json at IoU 0.50"
    sheet.show(style.captioned(figures.pr_curve.spec(curve), title, "Matched as coco does"), 640, dark=True)
    sheet.point(0.19, 0.95)
    sheet.page.mouse.down()
    sheet.point(0.41, 0.5)
    sheet.page.mouse.up()
    sheet.page.locator(".legend .traces", has_text="VOC2007").locator(".legendtoggle").click()
    sheet.page.wait_for_timeout(500)

    png = sheet.save("PNG")
    assert png.suggested_filename == "b-dog-b-a-b-json-at-IoU-0.50.png"
    picture = Image.open(io.BytesIO(png.path().read_bytes())).convert("L")
    assert picture.size == (1920, 1080)
    assert np.median(picture) > 200
    assert picture.crop((0, 1000, 1920, 1080)).getextrema()[0] < 60  # the axis title is dark

    tab = sheet.open_saved_svg()
    area, points = (aplens.compute_ap(curve.recall, curve.precision, name) for name in ("voc2012", "coco"))
    assert tab.locator(".legendtext").all_text_contents() == [
        "Raw curve",
        "Envelope",
        f"VOC2012, area: AP {100 * area:.2f}",
        f"COCO, 101 points: AP {100 * points:.2f}",
    ]
    assert tab.locator("svg > text").all_text_contents() == [title, "Matched as coco does"]
    ticks = tab.locator(".xtick").all_text_contents()
    assert (ticks[0], ticks[-1]) == ("0.2", "0.4")
    assert "Source Sans" not in tab.content()


def test_any_run_name_saves_and_a_failure_is_shown(sheet, scenes):
    curve = aplens.evaluate(scenes).curve("dog")
    names = ["a/b.json", "run 1 (old)", "#[x]>'\"&", "%{meta}", "bell\a", "ラン"]
    sheet.show(figures.curves_together.spec(dict.fromkeys(names, curve)))
    assert sheet.save("PNG").suggested_filename == "chart.png"
    legend = sheet.open_saved_svg().locator(".legendtext").all_text_contents()
    assert legend == [name.strip("\a") for name in names]

    sheet.page.evaluate("() => { HTMLCanvasElement.prototype.toBlob = (give) => give(null) }")
    sheet.page.get_by_role("button", name="Download as PNG").press("Enter")
    expect(sheet.page.get_by_role("alert")).to_contain_text("could not be saved")
    sheet.save("SVG")
    expect(sheet.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("scale", [1, 1000], ids=["every point", "thinned"])
def test_the_side_of_a_dip_is_a_false_positive_that_makes_it(sheet, scale):
    hits = np.repeat([True, False, True, False], [20 * scale, 2 * scale, 30 * scale, 40 * scale])
    data = aplens.from_ranking(hits, 100 * scale)
    sheet.show(figures.pr_curve.spec(aplens.evaluate(data, "voc2012").curve("object")))
    for precision, aside in [(0.985, 0), (0.92, 1), (0.93, -8)]:
        sheet.point(0.2, precision, aside)
        expect(sheet.label).to_contain_text("False positive")
        label, (row,) = sheet.label.text_content(), sheet.click()
        assert 20 * scale <= row < 22 * scale
        assert f"Rank {row + 1:,}," in label
    sheet.point(0.2, 1)
    expect(sheet.label).to_contain_text("True positive")
    assert hits[sheet.click()[0]]


def test_keys_open_what_a_click_opens(sheet, scenes):
    def press(*keys):
        for key in keys:
            sheet.page.keyboard.press(key)
        return sheet.page.evaluate("picked.splice(0)")

    result, labels = aplens.evaluate(scenes), scenes.classes.labels
    sheet.show(figures.pr_curve.spec(aplens.evaluate(aplens.from_ranking([True, False], 2)).curve("object")))
    assert press("Tab", "Enter", "ArrowRight", "ArrowRight", "ArrowRight", "Enter") == [1]
    expect(sheet.label).to_contain_text("False positive")
    press("Tab")
    expect(sheet.label).to_have_count(0)
    for name in ("Download as PNG", "Download as SVG", "After"):
        press("Tab")
        expect(sheet.page.get_by_role("button", name=name)).to_be_focused()

    small = figures.small_multiples.spec({name: result.curve(name) for name in labels}, result.ap)
    heat = figures.heat_map.spec(result.ap_by_threshold.T[:, :2], labels, ["0.50", "0.55"])
    errors = aplens.error_types(scenes)
    bridge = aplens.explain(scenes, "yolov5", "coco", 0.5)
    for spec, width, label, picked in [
        (small, 900, labels[5], 5),
        (small, 358, labels[3], 3),
        (heat, 900, "at IoU 0.55", [1, 1]),
        (figures.waterfall.spec(bridge, "a", "b"), 900, "+0.12 points here", "matcher"),
        (figures.error_bars.spec(errors.overall, errors.counts()), 900, "", 2),
    ]:
        sheet.show(spec, width)
        sheet.node.focus()
        assert press("Home", "ArrowDown", "ArrowRight", "Enter") == [picked]
        expect(sheet.label).to_contain_text(label)
