"""The URL holds every choice: a reload, a copied link and Back all give the same page."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples


def test_masks_an_edited_rule_and_a_threshold_outlast_a_reload_and_travel_in_a_link(visit):
    visitor = visit("differ?tool=Edit+the+rules")
    visitor.choose("Geometry", "masks")
    visitor.type("Confidence threshold", "0.4")
    visitor.type("Detection cap", "-3")
    visitor.sees("cap must be a whole number")
    visitor.type("Detection cap", "2")
    visitor.reload()
    visitor.page.get_by_text("As code").click()
    exec(visitor.page.locator("code").inner_text(), code := {})
    rules = replace(aplens.PROTOCOLS["coco"], score_floor=0.4, cap=aplens.Cap(2))
    assert code["protocol"] == rules

    visitor.go("Errors")
    visitor.choose_preset("Protocol", "custom")
    visitor.press("Operating point")
    visitor.slider("Confidence threshold").press("PageUp")
    visitor.rest()
    counts = visitor.page.locator("[data-stat]").all_inner_texts()
    visitor.go("Curves")
    other = visit(visitor.page.url.removeprefix(visitor.url + "/"))
    masks = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_A, masks=True)
    assert other.map() == f"{100 * aplens.evaluate(masks, rules).map:.2f}"
    other.go("Errors")
    assert other.page.locator("[data-stat]").all_inner_texts() == counts


def test_back_undoes_one_choice_at_a_time_and_forward_makes_it_again(visit):
    def shown_class():
        return visitor.page.get_by_role("combobox", name="Class").input_value()

    visitor = visit("?class=tree")
    visitor.slider("IoU threshold").press("ArrowRight")
    visitor.rest()
    visitor.go("Errors")
    visitor.choose("Class", "cat")
    visitor.back()
    assert shown_class() == "tree"
    visitor.back()
    visitor.sees("AP of tree at IoU 0.51")
    visitor.back()
    visitor.sees("AP of tree at IoU 0.50")
    for _ in range(3):
        visitor.page.go_forward()
        visitor.rest()
    assert shown_class() == "cat"


def test_a_sample_is_named_on_every_page_and_outlasts_a_reload(visit):
    visitor = visit("data?class=tree")
    visitor.press("Textbook example")
    for page in ("Classes", "Errors", "Why do they differ?", "Compare", "Curves"):
        visitor.go(page)
        expect(visitor.page.locator(".ap-title")).to_contain_text("SampleTextbook example")
    visitor.reload()
    assert visitor.readings() == ["20.10", "18.19", "19.00"]
    expect(visitor.page.locator(".st-key-notices .ap-notice")).to_have_count(0)


def test_a_link_to_what_is_not_here_says_so(visit):
    visitor = visit("?class=unicorn&run=best&protocol=kitti&rule.cap=x")
    for text in ("no class “unicorn”", "no run “best”", "no protocol “kitti”", "edited rules of this link"):
        visitor.sees(text)
    assert "unicorn" in visitor.page.url


# As the first release wrote them.
@pytest.mark.parametrize(
    ("link", "seen"),
    [
        ("?class=car&iou=0.75&protocol=voc2012&run=detector-b", "AP of car at IoU 0.75"),
        (
            "classes?class=dog&iou=0.60&protocol=coco&run=detector-a&view=Heat+map&size=small",
            "AP at IoU 0.60",
        ),
        ("errors?class=car&iou=0.50&protocol=coco&run=detector-a&errors=Operating+point", "Precision wanted"),
        (
            "differ?class=dog&iou=0.50&protocol=voc2012&tool=Explain+the+gap&from=voc2007&at=own",
            "only 11 points",
        ),
        ("differ?class=dog&iou=0.50&protocol=custom&tool=Cross-check", "Run pycocotools"),
        ("compare?class=dog&iou=0.50&protocol=coco&run=detector-b&against=detector-a", "detector-a is ahead"),
        ("learn?class=dog&iou=0.50&protocol=coco&run=detector-a&step=6&list=1+0+1&objects=5", "0.3333"),
    ],
)
def test_earlier_links_open(visit, link, seen):
    visitor = visit(link)
    visitor.sees(seen)
    expect(visitor.page.locator(".st-key-notices .ap-notice")).to_have_count(0)


def test_pictures_open_on_a_click_or_a_key_and_at_no_other_time(visit):
    visitor = visit()
    page, dialog = visitor.page, visitor.page.get_by_role("dialog")
    for _ in range(2):
        visitor.click_row(2)
        expect(visitor.cards().first).to_contain_text("rank 3,")
        page.keyboard.press("Escape")
        visitor.slider("IoU threshold").press("ArrowRight")
        visitor.choose_preset("Protocol", "voc2012")
        expect(dialog).to_have_count(0)

    visitor.rows().first.get_by_role("button").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(visitor.cards().first).to_contain_text("rank 2,")
    page.keyboard.press("Escape")
    expect(visitor.rows().nth(1).get_by_role("button")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_contain_text("CSV")
    expect(dialog).to_have_count(0)


def test_quick_choices_on_a_slow_connection_are_all_kept(visit):
    visitor, held = visit("errors"), None

    def relay(socket):
        server = socket.connect_to_server()
        server.on_message(
            lambda message: socket.send(message) if held is None else held.append((socket, message))
        )

    visitor.page.route_web_socket("**/stream", relay)
    visitor.reload()
    held = []
    visitor.page.get_by_role("spinbutton", name="IoU threshold").fill("0.75")
    visitor.page.keyboard.press("Enter")
    visitor.page.wait_for_timeout(700)
    visitor.page.get_by_role("combobox", name="Geometry").click()
    visitor.page.get_by_role("option", name="masks").click()
    visitor.page.wait_for_timeout(700)
    visitor.page.get_by_role("link", name="Curves").click()
    for socket, message in held:
        socket.send(message)
    held = None
    visitor.sees("AP of dog at IoU 0.75")
    visitor.rest()
    assert visitor.page.url == f"{visitor.url}/?iou=0.75&geometry=masks"


def test_a_link_may_name_a_framework_and_its_version(visit):
    page = visit("differ?from=Ultralytics==8.4.100&protocol=MMDetection").page
    notices = page.locator(".st-key-notices")
    expect(notices).to_contain_text("ultralytics 8.4.100 is taken as ultralytics-8.4.134")
    expect(notices).to_contain_text("mmdetection is taken as mmdet-coco")
    expect(page.get_by_role("combobox", name="From").first).to_have_value("Ultralytics 8.4.37 to 8.4.134")
