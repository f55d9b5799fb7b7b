import io
import json
import zipfile

from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens.adapters.crosscheck import run_pycocotools
from tests import writers
from tests.launch import dashboard
from tests.simulate import awkward_pair, one_image

TRUTH, RESULTS, FOLDERS = range(3)


def yolo_project(folder):
    pair = writers.Pair(*awkward_pair(0, flags=False))
    for files in (writers.yolo_truth(pair), writers.ultralytics_results(pair), pair.side_files()):
        writers.write(folder, files)
    return folder


def test_an_uploaded_folder_reaches_the_curve_for_its_visitor_only(visit, tmp_path):
    visitor, other = visit("data"), visit("data")
    visitor.upload(FOLDERS, yolo_project(tmp_path))
    visitor.sees("YOLO with COCO results")
    visitor.go("Curves")
    assert (
        visitor.readings()[2]
        == f"{100 * aplens.evaluate(aplens.load(tmp_path), 'coco', 0.5).per_class['ap'].iloc[0]:.2f}"
    )
    other.go("Curves")
    other.sees("Simulated scenes")
    assert other.readings() != visitor.readings()


def test_missing_sizes_are_asked_for_and_never_read_as_a_path(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(TRUTH, [*yolo_project(tmp_path).glob("labels/*"), tmp_path / "data.yaml"])
    visitor.upload(RESULTS, tmp_path / "predictions.json")
    visitor.sees("“Image sizes” as 640x480")
    if not (sizes := visitor.page.get_by_placeholder("640x480")).is_visible():
        visitor.page.get_by_text("Details: image sizes").click()
    sizes.fill(str(tmp_path / "sizes.csv"))
    sizes.press("Enter")
    visitor.sees("Write the size as")
    visitor.sees("Loaded: Simulated scenes")
    sizes.fill("200x160")
    sizes.press("Enter")
    visitor.sees("YOLO with COCO results")


def test_a_bad_upload_keeps_what_was_loaded(visit, tmp_path):
    (tmp_path / "cut.json").write_bytes(samples.DETECTOR_A.read_bytes()[:5000])
    visitor = visit("data")
    visitor.upload(TRUTH, samples.SCENES_TRUTH)
    visitor.upload(RESULTS, tmp_path / "cut.json")
    expect(visitor.page.get_by_role("alert")).to_contain_text("cut.json: the JSON ends early")
    visitor.sees("Loaded: Simulated scenes")


def test_repair_undo_and_download(visit, scenes):
    visitor = visit("data")
    visitor.press("Planted mistakes")
    visitor.sees("2 errors in the files")
    visitor.press("Apply repair")
    visitor.sees("1 error in the files")
    visitor.press("Undo")
    visitor.go("Curves")
    visitor.sees(f"and {100 * aplens.evaluate(scenes, 'coco', 0.5).map:.1f} repaired")
    visitor.go("Data")
    visitor.press("Apply repair")
    visitor.press("Apply repair")
    visitor.sees("No mistakes found")
    with visitor.page.expect_download() as download:
        visitor.press("COCO JSON")
    files = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))
    stats = run_pycocotools(
        *(json.loads(files.read(name)) for name in ("gt.json", "results.json")), "bbox"
    ).stats
    assert abs(stats[0] - aplens.evaluate(scenes).map) < 1e-3
    with visitor.page.expect_download() as download:
        visitor.press("Report")
    assert "Detection report" in download.value.path().read_text("utf-8")


def test_hostile_names_stay_text_on_every_page(visit, tmp_path):
    names = ["![x](/planted.png) <img src=/planted.png><a href=/planted>y</a>", "=1+1"]
    truth, results = one_image(
        [[0, 0, 9, 9], ([20, 0, 9, 9], {"category_id": 2})], [[0, 0, 9, 9], [20, 0, 9, 9]]
    )
    truth["categories"] = [{"id": k, "name": name} for k, name in enumerate(names, 1)]
    truth["images"][0]["file_name"] = names[0]
    paths = [tmp_path / name for name in ("gt.json", "![x](planted).json", "b.json")]
    for path, content in zip(paths, (truth, results * 2, results), strict=True):
        path.write_text(json.dumps(content))
    with dashboard("show", *paths) as server:
        for path in (
            "",
            "errors",
            "errors?errors=Operating+point",
            "differ",
            "compare",
            "data",
            "classes?view=Curves",
            "classes",
        ):
            visitor = visit(path, server)
            assert visitor.page.locator("img[src*=planted], a[*|href='/planted']").count() == 0
        with visitor.page.expect_download() as download:
            visitor.press("CSV")
        assert "\n'=1+1," in download.value.path().read_text("utf-8")


def test_an_option_can_be_cleared_and_a_run_added_later(visit):
    visitor = visit("data")
    visitor.upload(TRUTH, samples.SCENES_TRUTH)
    visitor.upload(RESULTS, samples.DETECTOR_A)
    visitor.go("Curves")
    visitor.go("Data")
    visitor.page.get_by_text("Details: image sizes").click()
    for typed, seen in (("1", "result classes lowered by 1"), ("", "No mistakes found")):
        offset = visitor.page.get_by_role("spinbutton", name="Class offset")
        offset.fill(typed)
        offset.press("Enter")
        visitor.sees(seen)
    visitor.upload(RESULTS, samples.DETECTOR_B)
    visitor.go("Compare")
    visitor.sees("detector-a is ahead")
    visitor.page.go_back()
    visitor.sees("Your data")


def test_a_zip_with_both_sides_its_account_and_another_split(visit, tmp_path):
    files = {
        "ds/data.yaml": "val: images/val\ntest: images/test\nnames: [cat]",
        "ds/labels/val/a.txt": "0 0.5 0.5 0.2 0.2",
        "ds/labels/test/b.txt": "0 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.1 0.1",
        "run/a.txt": "0 0.5 0.5 0.2 0.2 0.9",
    }
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    visitor = visit("data")
    visitor.upload(TRUTH, tmp_path / "both.zip")
    for text in ("Loaded: Uploaded both.zip", "split val of data.yaml", "b.txt): not in the split"):
        visitor.sees(text)
    visitor.page.get_by_text("Details: image sizes").click()
    split = visitor.page.get_by_role("textbox", name="Split")
    split.fill("test")
    split.press("Enter")
    visitor.sees("2 objects from 1 file")
