from dataclasses import replace

import aplens


def rules_as_code(visitor):
    visitor.page.get_by_text("As code").click()
    exec(visitor.page.locator("code").inner_text(), code := {})
    return code["protocol"]


def test_the_editor_starts_from_the_chosen_protocol_and_keeps_to_it_once_edited(visit):
    visitor = visit("?protocol=voc2012")
    visitor.go("Why do they differ?")
    visitor.press("Edit the rules")
    visitor.type("Confidence threshold", "0.4")
    visitor.go("Curves")
    visitor.choose_preset("Protocol", "yolov5")
    visitor.go("Why do they differ?")
    assert rules_as_code(visitor) == replace(aplens.PROTOCOLS["voc2012"], score_floor=0.4)


def test_a_link_with_edits_and_no_preset_for_them_starts_from_the_files_own(visit):
    visitor = visit("differ?tool=Edit+the+rules&protocol=voc2012&rule.score_floor=0.4")
    assert rules_as_code(visitor) == replace(aplens.PROTOCOLS["coco"], score_floor=0.4)


def test_the_editor_is_of_the_size_that_all_pages_share(visit, scenes):
    visitor = visit("differ?tool=Edit+the+rules&size=medium&rule.integration=area")
    medium = aplens.evaluate(scenes, "coco").of_size("medium").map
    visitor.sees(f"{100 * medium:.2f}")
