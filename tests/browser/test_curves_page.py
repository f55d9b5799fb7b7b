import re

import numpy as np
import pytest
from playwright.sync_api import expect

import aplens
from tests.slow_reference import trapezoid


def assert_shows(visitor, data, name, iou, protocol="coco"):
    curve, drawn = aplens.evaluate(data, protocol).curve(name, iou), visitor.traces("curve")
    aps = [
        aplens.compute_ap(curve.recall, curve.precision, method) for method in ("voc2007", "voc2012", "coco")
    ]
    assert (drawn["Raw curve"]["x"], drawn["Raw curve"]["y"]) == (
        curve.recall.tolist(),
        curve.precision.tolist(),
    )
    summed = [
        np.mean(drawn["11-point"]["y"]),
        trapezoid(drawn["area"]["y"], drawn["area"]["x"]),
        np.mean(drawn["101-point"]["y"]),
    ]
    assert summed == pytest.approx(aps, abs=1e-12)
    assert visitor.readings()[:3] == [f"{100 * ap:.2f}" for ap in aps]


def test_both_sliders_redraw_while_they_are_dragged(visit, scenes):
    visitor = visit()
    assert_shows(visitor, scenes, "dog", 0.5)
    iou = visitor.hold("IoU threshold", 0.8)
    assert iou > 0.7
    assert_shows(visitor, scenes, "dog", iou)
    visitor.page.mouse.up()
    name = scenes.classes.labels[int(visitor.hold("Class", 0.7))]
    assert_shows(visitor, scenes, name, iou)
    visitor.page.mouse.up()
    visitor.rest()
    assert visitor.page.url.endswith(f"?iou={iou:.2f}&class={name}")
    visitor.sees(f"{name}, under coco")


def test_a_moved_chart_looks_like_a_fresh_one(visit):
    def strokes():
        paths = visitor.figure("curve").locator(".scatterlayer path")
        return sorted(
            paths.evaluate_all("all => all.map((p) => p.getAttribute('d') + p.getAttribute('transform'))")
        )

    visitor = visit("?class=person")
    for slider, key in [("IoU threshold", "PageUp")] * 2 + [("Class", "ArrowRight"), ("Class", "End")]:
        before = strokes()
        visitor.slider(slider).press(key)
        visitor.rest()
        moved = strokes()
        visitor.reload()
        assert moved == strokes() != before


def test_the_url_the_keyboard_and_the_search(visit, scenes):
    visitor = visit("?class=tree&iou=0.7&protocol=voc2012")
    assert_shows(visitor, scenes, "tree", 0.7, "voc2012")
    visitor.slider("IoU threshold").press("ArrowRight")
    visitor.page.get_by_placeholder("Find a class").press_sequentially("pers\n")
    visitor.rest()
    assert_shows(visitor, scenes, "person", 0.71, "voc2012")
    visitor.choose_preset("Protocol", "yolov5")
    assert_shows(visitor, scenes, "person", 0.71, "yolov5")
    assert (
        visitor.readings()[3]
        == f"{100 * aplens.evaluate(scenes, 'yolov5', 0.71).per_class.loc['person', 'ap']:.2f}"
    )


def test_a_senseless_url_gives_the_defaults(visit, scenes):
    assert_shows(visit("?class=../../x&iou=nan&protocol=%3Cb%3E&run=/etc/passwd"), scenes, "dog", 0.5)


def test_zoom_and_hidden_layers_outlast_a_move(visit):
    visitor = visit()
    visitor.point("curve", 0.1, 0.9)
    visitor.page.mouse.down()
    visitor.point("curve", 0.4, 0.5)
    visitor.page.mouse.up()
    visitor.page.locator(".legend .traces", has_text="COCO, 101").locator(".legendtoggle").click()
    visitor.page.wait_for_timeout(500)
    visitor.slider("IoU threshold").press("ArrowRight")
    visitor.slider("Class").press("ArrowRight")
    visitor.rest()
    assert visitor.figure("curve").evaluate("node => node.layout.xaxis.range") == pytest.approx(
        [0.1, 0.4], abs=0.01
    )
    assert visitor.traces("curve")["101-point"]["visible"] == "legendonly"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_projector(visit, scheme):
    visitor = visit(scheme=scheme)
    for part in (
        visitor.figure("curve"),
        visitor.slider("Class"),
        *visitor.page.locator("[data-reading]").all(),
    ):
        expect(part).to_be_in_viewport(ratio=1)
    ink = visitor.traces("curve")["Envelope"]["line"]["color"]
    assert (int(re.search(r"\d+", ink)[0]) > 128) == (scheme == "dark")


def test_from_the_table_to_a_dip_to_its_picture(visit, scenes):
    visitor = visit("classes")
    visitor.click_row(1)
    visitor.page.get_by_role("link", name="Its curve").click()
    visitor.rest()
    name = aplens.evaluate(scenes).per_class["ap"].sort_values().index[1]
    expect(visitor.slider("Class")).to_have_attribute("aria-valuetext", name)

    dip = aplens.evaluate(scenes).matches(name, 0.5).query("verdict == 'FP'").iloc[0]
    visitor.point("curve", dip["recall"], dip["precision"])
    expect(visitor.page.locator(".hovertext")).to_contain_text(f"Rank {dip['rank']}, score")
    expect(visitor.page.locator(".hovertext")).to_contain_text(f"TP {dip['tp']}, FP 1")
    visitor.click_point("curve", dip["recall"], dip["precision"])
    card = visitor.cards().first
    for text in (f"rank {dip['rank']},", dip["reason"], dip["image"]):
        expect(card).to_contain_text(text)
    x, y, *_ = scenes.detections.geometry.box[dip.name]
    assert card.locator(".ap-box.solid").get_attribute("d").startswith(f"M{x:g} {y:g}")
    assert card.locator("image").get_attribute("href").startswith("data:image/jpeg")


def test_a_row_opens_its_masks(visit):
    visitor = visit()
    visitor.choose("Geometry", "masks")
    visitor.click_row(2)
    expect(visitor.cards().first).to_contain_text("rank 3,")
    assert visitor.cards().first.locator("path[fill]").count() >= 1


@pytest.mark.parametrize(("kind", "start"), [("PNG", b"\x89PNG"), ("SVG", b"<svg")])
def test_a_chart_downloads(visit, kind, start):
    visitor = visit()
    visitor.point("curve", 0.8, 0.8)
    with visitor.page.expect_download() as download:
        visitor.figure("curve").locator(f"[data-title='Download as {kind}']").click()
    assert download.value.path().read_bytes().startswith(start)
    assert visitor.figure("curve").locator(".modebar-btn").count() == 3  # so none that uploads the chart
