import csv
import json

import pytest
from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens import Slice


def printed(data):
    return f"{100 * aplens.evaluate(data).map:.2f}"


def csv_rows(visitor):
    return list(csv.DictReader(visitor.download("CSV").read_text("utf-8-sig").splitlines()))


def test_the_table_and_its_csv_are_the_librarys(visit, scenes):
    table, visitor = aplens.slices(scenes, "shape"), visit("slices")
    visitor.choose("Slice by", "shape")
    expected = [
        [value, *(f"{100 * row[name]:.1f}" for name in ("map", "low", "high"))]
        for value, row in table.iterrows()
    ]
    assert [row.split("\t")[:4] for row in visitor.rows().all_inner_texts()] == expected
    rows = csv_rows(visitor)
    assert [float(row["mAP (0-100)"]) for row in rows] == pytest.approx((100 * table["map"]).tolist())
    assert {(row["field"], row["protocol"], row["IoU"]) for row in rows} == {("shape", "coco", "0.50:0.95")}


def test_a_click_narrows_every_page_until_it_is_left(visit, scenes):
    visitor, wide = visit("slices?by=shape"), Slice("shape", "wide")(scenes)
    visitor.click_row(2)
    visitor.click_row(2)
    visitor.sees("Other pages are narrowed to shape: wide")
    expect(visitor.rows()).to_have_count(3)
    for page in ("Classes", "Errors", "Why do they differ?", "Compare", "Curves"):
        visitor.go(page)
        visitor.sees(f"Narrowed to shape: wide ({aplens.evaluate(wide).objects.sum()} of 519 objects)")
    visitor.reload()
    assert visitor.map() == printed(wide)
    assert {(row["slice"], "repairs" in row) for row in csv_rows(visitor)} == {("shape: wide", False)}
    assert "slice: shape: wide" in visitor.figure("curve").evaluate("node => node.layout.meta.below")
    expect(visitor.page.get_by_text("Repaired")).to_have_count(0)
    visitor.hold("IoU threshold", 0.8)
    assert visitor.map() == printed(wide)
    visitor.page.mouse.up()
    visitor.rest()

    visitor.press("Leave the slice")
    assert visitor.map() == printed(scenes)
    visitor.back()
    assert visitor.map() == printed(wide)


def test_from_a_weak_slices_sentence_by_keyboard(visit, scenes_json, tmp_path):
    results = scenes_json[1]
    kept = [row for k, row in enumerate(results) if row["bbox"][2] * row["bbox"][3] > 1500 or k % 5 == 0]
    (tmp_path / "results.json").write_text(json.dumps(kept))
    data = aplens.load(samples.SCENES_TRUTH, tmp_path / "results.json")
    weak = next(own for own in aplens.weak_slices(data) if own.slice.field == "size")
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, tmp_path / "results.json")
    visitor.go("Slices")
    visitor.sees(str(weak))
    visitor.page.get_by_role("button", name="size: small").press("Enter")
    visitor.rest()
    visitor.go("Curves")
    assert visitor.map() == printed(weak.slice(data))

    visitor.go("Data")
    visitor.press("Poses")
    assert "slice" not in visitor.page.url
    visitor.press("Your files")
    assert "slice.value=small" in visitor.page.url


@pytest.mark.parametrize(
    ("query", "notice"),
    [
        ("slice=<b>fog</b>&slice.value=yes", "There is no field “<b>fog</b>”. The fields are"),
        ("slice=shape&slice.value=round", "has no value “round”. It has “tall”"),
    ],
)
def test_a_link_to_an_unknown_slice_shows_all_the_data(visit, scenes, query, notice):
    visitor = visit(f"?{query}")
    visitor.sees(notice)
    assert visitor.map() == printed(scenes)
