"""The pages that a slice does not simply narrow."""

import aplens

WIDE = "slice=shape&slice.value=wide"


def test_compare_gives_a_slice_the_interval_of_the_slices_page(visit, scenes):
    row = aplens.slices(scenes, "shape").loc["wide"]
    visit(f"compare?{WIDE}").sees(f"{100 * row['low']:.1f} to {100 * row['high']:.1f}")


def test_the_data_page_is_of_all_the_data_but_for_its_report(visit):
    visitor = visit("data?slice=objects in the image&slice.value=up to 4")
    visitor.sees("80 images, 8 classes, 529 objects")
    assert "Every number is narrowed to objects in the image: up to 4." in visitor.download(
        "Report"
    ).read_text("utf-8")


def test_findings_are_of_all_the_data(visit):
    lines = [
        visit(f"?data=mistakes{query}").page.locator(".ap-findings summary").inner_text()
        for query in ("", f"&{WIDE}")
    ]
    assert lines[0] == lines[1]


def test_a_gap_between_two_ground_truths_says_why_it_is_not_narrowed(visit):
    visitor = visit(f"differ?data=pipelines&{WIDE}")
    visitor.sees("Two ground truths need not agree on what is in a slice")
    assert "29.14 for mine" in visitor.page.locator(".ap-headline").first.inner_text()
