import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples


def download_csv(visitor):
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("button", name="CSV").last.click()
    return list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))


def close_pictures(visitor):
    visitor.page.keyboard.press("Escape")
    expect(visitor.page.get_by_role("dialog")).to_have_count(0)
    visitor.rest()


def counts(visitor):
    return [int(visitor.page.locator(f"[data-stat={name}]").inner_text()) for name in ("TP", "FP", "FN")]


def printed_threshold(visitor):
    label = visitor.page.get_by_role("textbox", name="Confidence threshold")
    assert label.evaluate("node => node.scrollWidth <= node.clientWidth")
    return label.input_value()


def test_the_errors_are_those_of_the_chosen_protocol(visit, scenes):
    visitor = visit("errors?class=dog&iou=0.6")
    for protocol in ("voc2007", "tide"):
        visitor.choose_preset("Protocol", protocol)
        result = aplens.evaluate(scenes, protocol, 0.6)
        visitor.sees(f"dog: AP {100 * result.ap[0]:.2f} ({protocol}, IoU 0.60)")
        bars = visitor.traces("all-errors")[0]["text"]
        shown = sum(int(re.search(r"\((\d+)\)", bar)[1]) for bar in bars[:5])
        assert shown == result.matches_at().having(aplens.Verdict.FP).sum()

    for bar, caption in [(3, "FP object already taken by rank"), (4, "FP "), (5, "Missed .*detection")]:
        visitor.click_point("all-errors", 0.2, bar)
        expect(visitor.cards()).to_contain_text([re.compile(caption)] * 6)
        close_pictures(visitor)

    dog = download_csv(visitor)[0]
    assert float(dog["AP (0-100)"]) == pytest.approx(100 * result.ap[0])


def test_a_printed_threshold_drives_counts_marker_matrix_and_csv(visit):
    data = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    table = aplens.evaluate(data, "coco").matches("car", 0.5)
    objects = aplens.evaluate(data, "coco").per_class.loc["car", "objects"]

    def counted_by_hand(threshold):
        verdicts = table["verdict"][table["score"] >= float(threshold)].tolist()
        return [verdicts.count("TP"), verdicts.count("FP"), objects - verdicts.count("TP")]

    visitor = visit("errors?errors=Operating+point&run=detector-b&class=car", width=390)
    visitor.sees(re.compile(rf"Best F1, .*: threshold {printed_threshold(visitor)}$"))
    visitor.slider("Precision wanted").fill("0.9")
    visitor.press("90% precision")
    visitor.sees(re.compile(rf"90% precision, .*: threshold {printed_threshold(visitor)}$"))
    tp, fp, _ = counted_by_hand(printed_threshold(visitor))
    assert counts(visitor)[:2] == [tp, fp]
    assert tp / (tp + fp) >= 0.9

    visitor.slider("Confidence threshold").scroll_into_view_if_needed()
    visitor.hold("Confidence threshold", 0.6)
    visitor.page.mouse.up()
    visitor.rest()
    threshold = printed_threshold(visitor)
    assert float(threshold) == pytest.approx(0.6, abs=0.02)
    tp, fp, fn = counted_by_hand(threshold)
    assert counts(visitor) == [tp, fp, fn]
    assert visitor.traces("operating-curve")[2]["x"] == [tp / objects]
    cells = visitor.traces("confusion")[0]["text"]
    assert cells[0][0] == str(tp)

    rows = download_csv(visitor)
    assert {row["confidence threshold"] for row in rows} == {threshold}
    assert sum(int(row["count"]) for row in rows if row["predicted"] == "car") == tp + fp
    visitor.click_point("confusion", len(cells) - 1, 0)
    visitor.sees(f"Actual car, predicted background ({cells[0][-1]})")
    expect(visitor.cards().filter(has_text=f"confidence threshold of {threshold}").first).to_be_visible()


def test_a_threshold_is_typed_as_people_write_it(visit, scenes):
    points = aplens.OperatingPoints(aplens.evaluate(scenes).curve("dog"))
    visitor = visit("errors?errors=Operating+point&class=dog&score=0.7")
    assert counts(visitor) == list(points.at(0.7)[1:])
    for typed, meant in [(" 0,12345 ", 0.12345), ("57%", 0.57), ("high", 0.57), ("", 0.57), ("70", 0.57)]:
        visitor.type("Confidence threshold", typed)
        assert (float(printed_threshold(visitor)), counts(visitor)) == (meant, list(points.at(meant)[1:]))
        assert visitor.page.get_by_text("is not a number").count() == (typed in ("high", "", "70"))
