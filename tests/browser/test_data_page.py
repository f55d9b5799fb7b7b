import io
import json
import shutil
import zipfile
from pathlib import Path

from playwright.sync_api import expect

import aplens
import aplens_samples as samples
from aplens.adapters.crosscheck import run_pycocotools
from tests import writers
from tests.launch import dashboard
from tests.simulate import awkward_pair, one_image


def yolo_project(folder):
    pair = writers.Pair(*awkward_pair(0, flags=False))
    for files in (writers.yolo_truth(pair), writers.ultralytics_results(pair), pair.side_files()):
        writers.write(folder, files)
    return folder


def printed_map(*paths, **options):
    return f"{100 * aplens.evaluate(aplens.load(*paths, **options)).map:.2f}"


def test_uploads_belong_to_one_browser_and_outlast_a_reload_but_not_the_server(visit, tmp_path):
    mine = printed_map(yolo_project(tmp_path))
    with dashboard() as server:
        visitor, stranger = visit("data", server), visit("", server)
        visitor.upload(tmp_path)
        visitor.sees("YOLO with COCO results")
        visitor.go("Curves")
        visitor.reload()
        assert visitor.map() == mine
        link = visitor.page.url
        second_tab = visitor.page.context.new_page()
        second_tab.goto(server.url)
        expect(second_tab.locator("[data-stat=mAP]")).to_have_text(mine)
        expect(second_tab.locator(".ap-title")).to_contain_text(f"predictions on {tmp_path.name}")
        second_tab.close()
        stranger.page.goto(link)
        for text in ("are gone", "Sample", "Simulated scenes"):
            stranger.sees(text)
        stranger.page.goto("about:blank")
    with dashboard(port=server.port) as restarted:
        visitor.sees("aplens was restarted")
        visitor.type("The link", restarted.link)
        visitor.sees("this link is about are gone")
        visitor.reload()
        visitor.sees("this link is about are gone")
        visitor.page.goto("about:blank")


def test_missing_sizes_are_asked_for_and_never_read_as_a_path(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(*yolo_project(tmp_path).glob("labels/*"), tmp_path / "data.yaml")
    visitor.sees("Now add the results")
    visitor.upload(tmp_path / "predictions.json")
    visitor.sees("“Image sizes” as 640x480")
    visitor.go("Curves")
    visitor.sees("“Image sizes” as 640x480")
    assert visitor.readings() == []
    visitor.back()
    visitor.type("Image sizes", str(tmp_path / "sizes.csv"))
    visitor.sees("as width x height")
    visitor.type("Image sizes", "200x160")
    visitor.sees("YOLO with COCO results")


def test_options_and_side_files_are_kept_when_the_data_comes_later(visit, tmp_path):
    yolo_project(tmp_path)
    (tmp_path / "val.txt").write_text("\n".join(sorted(p.stem for p in tmp_path.glob("labels/*"))[:3]))
    (tmp_path / "data.yaml").rename(names := tmp_path / "names.yaml")
    visitor = visit("data")
    visitor.page.get_by_text("Details: how to read").click()
    visitor.type("Image sizes", "200x160")
    visitor.upload(names, tmp_path / "val.txt")
    visitor.upload(tmp_path / "labels")
    visitor.upload(tmp_path / "predictions.json")
    visitor.reload()
    assert visitor.files() == [
        ("names.yaml", "Class names"),
        ("val.txt", "Image list"),
        ("labels", "Ground truth"),
        ("predictions.json", "Results"),
    ]
    sides, options = (
        (tmp_path / "labels", tmp_path / "predictions.json"),
        {"names": names, "sizes": "200x160"},
    )
    visitor.go("Curves")
    assert visitor.map() == printed_map(*sides, image_list=tmp_path / "val.txt", **options)
    visitor.go("Data")
    visitor.take_for("val.txt", "Not used")
    visitor.go("Curves")
    assert visitor.map() == printed_map(*sides, **options)


def test_files_that_cannot_be_read_are_named_with_the_cause(visit, tmp_path):
    files = {"cut.json": samples.SCENES_TRUTH, "run.json": samples.DETECTOR_B, "paper.pdf": samples.TEXTBOOK}
    for name, whole in files.items():
        (tmp_path / name).write_bytes(whole.read_bytes()[:5000])
    visitor = visit("data")
    visitor.upload(tmp_path / "cut.json", tmp_path / "paper.pdf")
    expect(visitor.file_row("cut.json")).to_contain_text("the JSON ends early")
    expect(visitor.file_row("paper.pdf")).to_contain_text("this kind of file is not read")
    visitor.upload(samples.SCENES_TRUTH, tmp_path / "run.json")
    expect(visitor.file_row("run.json").get_by_role("alert")).to_contain_text("the JSON ends early")
    visitor.upload(samples.DETECTOR_A)
    visitor.file_row("cut.json").get_by_role("button", name="Remove").dblclick(delay=150)
    visitor.rest()
    assert [name for name, _ in visitor.files()] == ["paper.pdf", "gt.json", "run.json", "detector-a.json"]
    visitor.go("Curves")
    assert visitor.map() == "29.14"


def test_two_runs_of_one_name_a_second_dataset_and_the_way_back(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH)
    for run in (samples.DETECTOR_A, samples.DETECTOR_B):
        (tmp_path / run.stem).mkdir()
        visitor.upload(Path(shutil.copy(run, tmp_path / run.stem / "predictions.json")))
    visitor.go("Compare")
    visitor.sees("predictions is ahead by 4.0")
    visitor.back()
    visitor.upload(yolo_project(tmp_path / "second"))
    assert [role for _, role in visitor.files()] == ["Ground truth", "Results", *["Not used"] * 3]
    visitor.press("Textbook example")
    visitor.page.get_by_text("Your files", exact=True).dblclick()
    visitor.go("Curves")
    assert visitor.map() == printed_map(tmp_path / "second")
    visitor.go("Data")
    visitor.press("Clear all")
    visitor.page.keyboard.press("Escape")
    assert len(visitor.files()) == 5
    visitor.press("Clear all")
    visitor.press("Yes, clear")
    assert visitor.files() == []
    visitor.sees("Loaded: SampleSimulated scenes")


def test_a_folder_of_thousands_of_files_arrives_whole(visit, tmp_path):
    files = {f"labels/{k}.txt": "0 0.5 0.5 0.2 0.2" for k in range(3000)}
    writers.write(tmp_path, files | {f"run/{k}.txt": "0 0.5 0.5 0.2 0.2 0.9" for k in range(0, 3000, 2)})
    visitor = visit("data")
    visitor.upload(tmp_path)
    visitor.sees("3,000 images, 1 class, 3,000 objects, 1,500 detections")
    visitor.page.evaluate("document.querySelector('.ap-drop').zone.data.mostFiles = 2000")
    visitor.upload(tmp_path / "labels")
    visitor.sees("Nothing was added. That is over 20,000 files. Pack the folder as a zip")
    assert len(visitor.files()) == 2


def test_a_folder_and_a_file_dragged_onto_the_page(visit, tmp_path):
    yolo_project(tmp_path)
    visitor = visit("data")
    browser = visitor.page.context.new_cdp_session(visitor.page)
    dragged = {"items": [], "files": [str(path) for path in tmp_path.iterdir()], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 200, "data": dragged})
    visitor.sees("YOLO with COCO results")
    visitor.go("Curves")
    assert visitor.map() == printed_map(tmp_path)


def test_a_repair_is_made_once_and_kept(visit, scenes_json, tmp_path):
    lowered = [row | {"category_id": row["category_id"] - 1} for row in scenes_json[1]]
    (tmp_path / "lowered.json").write_text(json.dumps(lowered))
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, tmp_path / "lowered.json")
    visitor.page.get_by_role("button", name="Apply repair").first.dblclick()
    visitor.rest()
    visitor.upload(samples.DETECTOR_B)
    visitor.go("Curves")
    visitor.sees("Repaired")
    assert visitor.map() == "29.14"
    visitor.choose("Geometry", "masks")
    visitor.reload()
    assert visitor.map() == printed_map(samples.SCENES_TRUTH, samples.DETECTOR_A, masks=True)


def test_masks_are_offered_for_the_run_that_has_them(visit, scenes_json, tmp_path):
    boxes = [{key: row[key] for key in row if key != "segmentation"} for row in scenes_json[1]]
    (tmp_path / "boxes.json").write_text(json.dumps(boxes))
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, tmp_path / "boxes.json", samples.DETECTOR_B)
    visitor.go("Curves")
    expect(visitor.page.get_by_role("combobox", name="Geometry")).to_have_count(0)
    visitor.choose("Run", "detector-b")
    visitor.choose("Geometry", "masks")
    assert visitor.map() == printed_map(samples.SCENES_TRUTH, samples.DETECTOR_B, masks=True)
    visitor.go("Compare")
    visitor.sees("choose one that both have")
    visitor.choose("Run", "boxes")
    visitor.sees("“boxes” is scored by its boxes")


def test_repair_undo_and_download(visit, scenes):
    visitor = visit("data")
    visitor.press("Planted mistakes")
    visitor.press("Apply repair")
    expect(visitor.page.get_by_role("button", name="Apply repair")).to_have_count(1)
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


def test_the_command_lines_files_take_an_option_and_another_run_and_come_back(visit):
    with dashboard("show", samples.SCENES_TRUTH, samples.DETECTOR_A) as server:
        visitor = visit("data", server)
        visitor.page.get_by_text("Details: how to read").click()
        for typed, seen in (("1", "result classes lowered by 1"), ("", "No mistakes found")):
            visitor.type("Class offset", typed)
            visitor.sees(seen)
        visitor.upload(samples.DETECTOR_B)
        visitor.go("Compare")
        visitor.sees("detector-a is ahead")
        visitor.back()
        visitor.press("Clear all")
        visitor.press("Yes, clear")
        visitor.press("Back to the command line")
        assert visitor.files() == [("gt.json", "Ground truth"), ("scenes/detector-a.json", "Results")]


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
    visitor.upload(tmp_path / "both.zip")
    for text in ("Loaded: run on both.zip", "split val of data.yaml", "b.txt): not in the split"):
        visitor.sees(text)
    visitor.page.get_by_text("Details: how to read").click()
    visitor.type("Split", "test")
    visitor.sees("2 objects from 1 file")
    visitor.type("Split", "tset")
    visitor.go("Curves")
    visitor.sees("no split 'tset'")


def test_after_a_restart_the_new_link_says_that_repairs_are_gone(visit):
    command = "show", samples.SCENES_TRUTH, samples.PLANTED_MISTAKES
    with dashboard(*command) as server:
        visitor = visit("data", server)
        visitor.press("Apply repair")
        visitor.page.goto("about:blank")
    with dashboard(*command, port=server.port) as restarted:
        visitor.page.goto(restarted.link)
        visitor.sees("options and repairs are gone")
        visitor.go("Classes")
        expect(visitor.page.get_by_text("are gone")).to_have_count(0)
        visitor.page.goto("about:blank")


def test_the_choices_about_a_dataset_return_with_it(visit):
    visitor = visit("data")
    visitor.upload(samples.POSES_TRUTH, samples.POSES_A, samples.POSES_B)
    visitor.choose("Geometry", "keypoints")
    visitor.choose("Run", "pose-b")
    visitor.go("Curves")
    pose_map = visitor.map()

    def is_back():
        visitor.go("Curves")
        assert (visitor.map(), "run=pose-b" in visitor.page.url) == (pose_map, True)
        visitor.go("Data")

    visitor.go("Data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    assert "keypoints" not in visitor.page.url
    visitor.take_for("gt.json", "Ground truth")
    is_back()
    visitor.take_for("pose-b.json", "Not used")
    visitor.take_for("pose-b.json", "Results")
    is_back()
    visitor.press("Simulated scenes")
    visitor.press("Your files")
    is_back()


def test_a_slow_double_click_removes_one_file(visit):
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A, samples.DETECTOR_B, samples.PLANTED_MISTAKES)
    before = visitor.files()
    box = visitor.file_row(before[1][0]).get_by_role("button", name="Remove").bounding_box()
    visitor.page.mouse.click(box["x"] + 20, box["y"] + 10)
    visitor.page.wait_for_timeout(350)
    visitor.page.mouse.click(box["x"] + 20, box["y"] + 10)
    visitor.rest()
    assert visitor.files() == [before[0], *before[2:]]


def test_an_option_that_the_files_do_not_use_says_so(visit):
    with dashboard("show", samples.SCENES_TRUTH, samples.DETECTOR_A, "--result-layout", "corners") as server:
        visit("", server).sees("corners, not used")


def test_a_choice_that_the_visitor_left_does_not_return(visit):
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    for path, upload in (
        ("data?data=uploads&class=bus", samples.DETECTOR_B),
        ("data?data=uploads", samples.PLANTED_MISTAKES),
    ):
        visitor.page.goto(f"{visitor.url}/{path}")
        visitor.rest()
        visitor.upload(upload)
        assert ("class=bus" in visitor.page.url) == ("class=bus" in path)


def test_a_removed_file_comes_back_with_undo_even_after_a_reload(visit):
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A)
    before = visitor.files()
    visitor.file_row("gt.json").get_by_role("button", name="Remove").click()
    visitor.sees("Removed gt.json.")
    visitor.reload()
    visitor.press("Undo")
    assert visitor.files() == before
    visitor.go("Curves")
    assert visitor.map() == "29.14"


def test_a_typed_size_does_not_bend_the_next_dataset(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(yolo_project(tmp_path / "first"))
    visitor.page.get_by_text("Details: how to read").click()
    visitor.type("Image sizes", "640x480")
    visitor.sees("sizes.csv states another")
    visitor.upload(second := yolo_project(tmp_path / "second"))
    visitor.sees("Its details wait with it (Image sizes: 640x480)")
    visitor.go("Curves")
    assert visitor.map() == printed_map(second)


def test_a_ground_truth_is_repaired_once_for_all_runs(visit, scenes_json, tmp_path):
    truth = scenes_json[0]
    corners = [
        row | {"bbox": [x, y, x + w, y + h]} for row in truth["annotations"] for x, y, w, h in [row["bbox"]]
    ]
    (tmp_path / "gt.json").write_text(json.dumps(truth | {"annotations": corners}))
    visitor = visit("data")
    visitor.upload(tmp_path / "gt.json", samples.DETECTOR_A, samples.DETECTOR_B)
    expect(visitor.file_row("gt.json")).to_contain_text("another layout")
    expect(visitor.file_row("detector-a.json")).not_to_contain_text("another layout")
    visitor.press("Apply repair")
    visitor.go("Compare")
    visitor.sees("detector-a is ahead by 4.0")


def test_files_that_return_stay_in_use_at_the_next_click(visit, tmp_path):
    visitor = visit("data")
    visitor.upload(samples.SCENES_TRUTH, samples.DETECTOR_A, samples.DETECTOR_B)
    in_use = visitor.files()
    for number, run in enumerate(["detector-b", "detector-a"] * 2):  # it depends on the browser's timing
        visitor.upload(yolo_project(tmp_path / f"set{number}"))
        visitor.file_row(f"set{number}").get_by_role("button", name="Remove").click()
        visitor.rest()
        visitor.choose("Run", run)
        assert visitor.files()[:3] == in_use
