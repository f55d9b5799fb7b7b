import json
from pathlib import Path

import aplens
from tests.browser.test_errors_page import counts, printed_threshold


def exported(visitor):
    return json.loads(Path(visitor.download("Thresholds as JSON")).read_text("utf-8"))


def test_the_two_tabs_and_the_file_hold_the_same_thresholds(visit, scenes):
    tuned = aplens.thresholds(scenes)
    visitor = visit("errors?errors=What+to+ship", width=390)
    assert float(printed_threshold(visitor)) == tuned.overall
    assert exported(visitor)["threshold_chosen_by"] == "best F1"
    assert sum(visitor.traces("reliability")[1]["customdata"]) == len(tuned.pooled)

    visitor.click_row(1)
    assert float(printed_threshold(visitor)) == tuned.by_class[1]
    visitor.type("Confidence threshold", "0.61")
    cat = counts(visitor)
    visitor.choose("Class", "dog")
    assert float(printed_threshold(visitor)) == tuned.by_class[0]
    visitor.press("What to ship")
    visitor.choose("Tune for", "90% precision")
    visitor.reload()

    # Without Enter, and with no time for the page to follow.
    visitor.page.get_by_role("textbox", name="Confidence threshold").fill("0.25")
    visitor.page.keyboard.press("Tab")
    written = exported(visitor)
    cut = aplens.evaluate(aplens.ScoreCut(0.25)(scenes)).matches_at()
    by_cutting = [cut.having(verdict).sum() for verdict in (aplens.Verdict.TP, aplens.Verdict.FP)]
    assert counts(visitor)[:2] == [written["with_threshold"][name] for name in ("tp", "fp")] == by_cutting
    assert (written["threshold"], written["class_thresholds"]["cat"]) == (0.25, 0.61)
    assert [written["classes"][1][name] for name in ("tp", "fp", "fn", "chosen_by")] == [*cat, "hand"]
    assert written["classes"][2]["precision"] >= 0.9
    assert {"run": "detector-a", "protocol": "coco", "IoU": "0.50"}.items() <= written["computed_on"].items()

    visitor.press("Tune all again")
    assert "hand" not in json.dumps(exported(visitor))


def test_the_nms_chart_shows_real_evaluations(visit, scenes):
    across = visit("errors?errors=What+to+ship&protocol=voc2007&scores=[").traces("nms")[1]
    maps = [aplens.evaluate(aplens.NMS(iou, True)(scenes), "voc2007").map for iou in across["x"]]
    assert [shown for shown, _ in across["customdata"]] == [100 * value for value in maps]
