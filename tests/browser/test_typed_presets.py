"""A framework's name or a version, typed into a box that lists presets."""

import pytest
from playwright.sync_api import expect

from aplens.protocols import name_note, preset_title


def typed_into(visitor, label, text):
    box = visitor.page.get_by_role("combobox", name=label, exact=True)
    box.click()
    box.press("Control+a")
    box.press_sequentially(text)
    box.press("Enter")
    visitor.rest()
    return box


@pytest.mark.parametrize(
    ("page", "label"),
    [("differ", "From"), ("differ", "To"), ("", "Protocol"), ("differ?tool=Edit+the+rules", "Start from")],
)
def test_a_typed_name_is_taken_as_in_a_link_and_an_unknown_one_changes_nothing(visit, page, label):
    visitor = visit(page)
    for name, preset in [
        ("yolo11", "ultralytics"),
        ("yolov8", "ultralytics"),
        ("mmdet==3.3", "mmdet-coco"),
        ("torchmetrics>=1.4", "torchmetrics"),
    ]:
        expect(typed_into(visitor, label, name)).to_have_value(preset_title(preset))
        visitor.sees(name_note(name))
    expect(typed_into(visitor, label, "<b>zzz</b>")).to_have_value(preset_title("torchmetrics"))
    visitor.sees("There is no preset '<b>zzz</b>'. The nearest are:")
    visitor.choose_preset(label, "voc2012")
    expect(visitor.page.get_by_text("There is no preset")).to_have_count(0)
