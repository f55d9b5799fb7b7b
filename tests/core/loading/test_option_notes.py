"""An option is followed, but never silently against the files."""

import json

import pytest
from PIL import Image

import aplens
from tests.writers import write

YOLO = {
    "set/labels/a.txt": "0 0.35 0.4 0.5 0.4",
    "p.json": json.dumps([{"image_id": "a", "category_id": 0, "bbox": [10, 20, 50, 40], "score": 0.9}]),
}


def doubts(data):
    return " ".join(finding.message for finding in aplens.check(data) if finding.code == "doubtful_option")


@pytest.mark.parametrize(("given", "is_doubted"), [("640x480", True), ("100x100", False)])
@pytest.mark.parametrize("source", ["sizes.csv states", "pictures have"])
def test_one_size_for_all_is_held_against_those_that_are_stated(tmp_path, source, given, is_doubted):
    write(tmp_path, YOLO)
    if "csv" in source:
        (tmp_path / "set/sizes.csv").write_text("file_name,width,height\na.jpg,100,100")
    else:
        (tmp_path / "set/images").mkdir()
        Image.new("RGB", (100, 100)).save(tmp_path / "set/images/a.jpg")
    data = aplens.load(tmp_path / "set", tmp_path / "p.json", sizes=given)
    assert data.images.size.tolist() == [list(map(float, given.split("x")))]
    assert (f"{source} another for 1 image, such as 100x100" in doubts(data)) == is_doubted
    assert not data.origin.account.left_out


@pytest.mark.parametrize("stated", ["result_layout", "gt_layout"])
def test_a_layout_for_one_side_does_not_silently_draw_the_other_along(tmp_path, stated):
    corners = [(10 + k, 20 + k, 60 + 2 * k, 70 + k) for k in range(0, 60, 10)]
    rows = [" ".join(map(str, box)) for box in corners]
    write(tmp_path, {f"gt/{k}.txt": f"dog {row}" for k, row in enumerate(rows)})
    write(tmp_path, {f"run/{k}.txt": f"dog 0.9 {row}" for k, row in enumerate(rows)})

    def load(**options):
        return aplens.load(tmp_path / "gt", tmp_path / "run", **options)

    assert "read as xywh too, although by themselves they look like corners" in doubts(
        load(**{stated: "xywh"})
    )
    assert not doubts(load(**{stated: "corners"}))
    assert not doubts(load(gt_layout="xywh", result_layout="xywh"))


def test_unused_options_are_listed(tmp_path):
    write(tmp_path, YOLO)
    data = aplens.load(
        tmp_path / "set", tmp_path / "p.json", sizes="100x100", sigmas=0.1, result_layout="corners"
    )
    assert data.origin.unused_options == {"sigmas", "result_layout"}


def test_a_number_near_zero_is_never_passed_as_sound(scenes_json, tmp_path):
    truth, results = scenes_json
    for row in results:
        x, y, w, h = row["bbox"]
        row["bbox"] = [x + w / 2, y + h / 2, w / 2, h / 2]  # near its object, in no known layout
    write(tmp_path, {"gt.json": json.dumps(truth), "run.json": json.dumps(results)})
    findings = aplens.check(aplens.load(tmp_path / "gt.json", tmp_path / "run.json"))
    assert "near_zero" in [finding.code for finding in findings]
