import csv
import re

import pytest
from playwright.sync_api import expect

import aplens
from aplens.protocols import COCO_THRESHOLDS


@pytest.mark.parametrize(("query", "iou"), [("iou=0.7", 0.7), ("ap=ten", COCO_THRESHOLDS)])
def test_table_curves_heat_map_and_csv_show_one_list(visit, scenes, query, iou):
    classes = aplens.evaluate(scenes, "coco", iou).of_size("small").per_class
    classes = classes[classes["objects"] >= 10].sort_values("ap", kind="stable")
    expected = [(name, f"{100 * row.ap:.1f}", str(int(row.objects))) for name, row in classes.iterrows()]
    assert 2 < len(expected) < 8

    visitor = visit(f"classes?size=small&{query}")
    visitor.type("Minimum objects", "10")
    visitor.sees(f"{len(expected)} of 8 classes have at least 10 small objects")
    cells = [row.split("\t") for row in visitor.rows().all_inner_texts()]
    assert [(row[0], row[3].strip(), row[1]) for row in cells] == expected
    rows = list(csv.DictReader(visitor.download("CSV").read_text("utf-8-sig").splitlines()))
    assert [(row["class"], f"{float(row['AP (0-100)']):.1f}", row["objects"]) for row in rows] == expected
    assert {(row["size"], row["IoU"]) for row in rows} == {("small", "0.70" if iou == 0.7 else "0.50:0.95")}

    visitor.page.get_by_role("button", name="AP", exact=True).click()
    visitor.rest()
    visitor.press("Curves")
    titles = visitor.figure("classes-curves").evaluate("node => node.layout.annotations.map((a) => a.text)")
    assert [re.match(r"(.*)<br><b>(.*)</b>  (\d+)", title).groups() for title in titles] == expected[::-1]
    visitor.press("Heat map")
    names = visitor.figure("classes-heat-map").evaluate("node => node.layout.yaxis.ticktext")
    first_column = [row[0] for row in visitor.traces("classes-heat-map")[0]["text"]]
    assert list(zip(names, first_column, strict=True)) == [(f"{n} ({k})", ap) for n, ap, k in expected[::-1]]


def test_a_click_keeps_the_size_and_the_iou_and_back_returns(visit, scenes):
    visitor = visit("classes?view=Heat+map&size=medium&iou=0.50")
    small = aplens.evaluate(scenes, "coco", 0.5).of_size("medium").per_class
    name = small["ap"].sort_values(kind="stable").index[1]
    visitor.click_point("classes-heat-map", 4, 1)
    visitor.sees(f"{name} has an AP of")
    visitor.page.get_by_role("link", name="Its curve").click()
    visitor.sees(f"AP of {name} at IoU 0.65")
    visitor.sees(f"{small.loc[name, 'objects']} medium objects")
    at_65 = aplens.evaluate(scenes, "coco", 0.65).of_size("medium").per_class.loc[name, "ap"]
    assert visitor.readings()[2] == f"{100 * at_65:.2f}"
    visitor.back()
    visitor.back()
    expect(visitor.page.locator(".ap-heading").first).to_have_text("AP at IoU 0.50")


def test_one_class_is_spoken_of_in_the_singular(visit):
    visit("classes?data=poses").sees("The only class. Best F1")
