import json
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import aplens
import aplens_samples as samples
from aplens_dashboard.cli.arguments import app
from tests.simulate import one_image

PAIR = (samples.SCENES_TRUTH, samples.DETECTOR_A)
PLANTED = (samples.SCENES_TRUTH, samples.PLANTED_MISTAKES)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})


def as_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout, parse_constant=pytest.fail)


def write_pair(folder, truth, results):
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))
    return folder


def test_eval_gives_the_librarys_numbers(scenes):
    results, printed = as_json("eval", *PAIR)["results"], run("eval", *PAIR).stdout
    assert [row["protocol"] for row in results] == ["voc2007", "voc2012", "coco"]
    for row in results:
        expected = aplens.evaluate(scenes, row["protocol"])
        assert (row["map"], row["per_class"]) == (expected.map, expected.per_class["ap"].to_dict())
        assert f"{100 * expected.map:.2f}" in printed


def test_eval_options():
    results = as_json("eval", *PAIR, "--protocol", "all", "--iou", "0.5:0.6", "--masks")["results"]
    assert (len(results), results[0]["iou"]) == (24, [0.5, 0.55, 0.6])
    assert "agrees on all twelve" in run("eval", *PAIR, "--verify").stdout
    assert "20.10" in run("eval", samples.TEXTBOOK, "--objects", 25).stdout


def test_undefined_is_null_and_names_stay_text(tmp_path):
    truth, results = one_image([[0, 0, 9, 9]], [])
    truth["categories"][0]["name"] = "[red]dog[/x]\x1b[2J"
    folder = write_pair(tmp_path, truth, results)
    assert as_json("eval", folder)["results"][0]["per_class"]["cat"] is None
    assert "[red]dog[/x]?[2J" in run("eval", folder).stdout


def test_findings_stand_beside_the_number():
    assert "repaired" in run("eval", *PLANTED).stdout
    assert as_json("eval", *PLANTED)["findings"][0]["code"] == "box_layout"
    assert (run("check", *PLANTED).exit_code, run("check", *PAIR).exit_code) == (1, 0)


def test_explain_identify_and_sweep(scenes):
    bridge = as_json("explain", *PAIR, "--from", "yolov5", "--to", "coco")
    assert bridge["start"] + sum(step["delta"] for step in bridge["steps"]) == pytest.approx(bridge["end"])
    assert "yolov5" in [
        match["name"] for match in as_json("identify", *PAIR, f"{bridge['start']:.4f}")["matches"]
    ]
    assert "Nothing gives" in run("identify", *PAIR, "99.9").stdout
    assert as_json("sweep", *PAIR)["score"] == aplens.sweep(scenes).score
    assert f"{100 * aplens.sweep(scenes).score:.2f}" in run("sweep", *PAIR).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", *PAIR[::-1]], "ground truth first"),
        (["eval", PAIR[0], "nothing.json"], "nothing.json: there is no such file"),
        (["eval", *PAIR, "--protocol", "cocoo"], "nearest are: coco"),
        (["eval", *PAIR, "--iou", "50"], "IoU thresholds lie above 0"),
        (["eval", samples.TEXTBOOK], "--objects"),
        (["report", *PAIR, "-o", PAIR[1]], "left alone"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_busy_port_is_refused_or_passed_over(monkeypatch):
    from aplens_dashboard.app import server

    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert "is busy" in run("--port", port, "--no-browser").stderr
        monkeypatch.setattr(server, "_USUAL_PORTS", range(port, port + 20))
        assert server.free_port(None) > port


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("aplens", {"streamlit", "plotly", "typer", "torch"}),
        ("aplens_dashboard.cli.arguments", {"numpy", "streamlit"}),
    ],
)
def test_imports_stay_light(module, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())


def test_a_report_replaces_only_a_report(tmp_path):
    (page := tmp_path / "index.html").write_text("<html>My aplens report</html>")
    assert "left alone" in run("report", *PAIR, "-o", page).stderr
    assert page.read_text() == "<html>My aplens report</html>"
    page.unlink()
    assert [run("report", *pair, "-o", page).exit_code for pair in (PAIR, PLANTED)] == [0, 0]
    assert "another layout" in page.read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files, as a full disk would")
def test_a_failed_write_keeps_the_earlier_report(tmp_path):
    import resource

    run("report", *PAIR, "-o", page := tmp_path / "report.html")
    earlier = page.read_bytes()
    failed = subprocess.run(
        [sys.executable, "-m", "aplens_dashboard", "report", *PLANTED, "-o", page],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, "cannot be written" in failed.stderr) == (2, True)
    assert (page.read_bytes(), list(tmp_path.iterdir())) == (earlier, [page])


def test_eval_says_what_a_name_is_taken_for():
    printed = run("eval", *PAIR, "--protocol", "mmdet,YOLO11==8.3.40")
    assert "name mmdet-coco" in printed.stderr
    assert "yolo11 8.3.40 is taken as ultralytics-8.4.36" in printed.stderr
    assert "MMDetection, VOC-style (eval_map)" in printed.stdout


def test_explain_takes_two_pipelines_and_any_figure(scenes):
    yours = aplens.load(samples.CONVERTED_TRUTH, samples.CONVERTED_RESULTS)
    options = "--other-gt", samples.CONVERTED_TRUTH, "--from", "yolov5", "--figure", "apm", "--class", "dog"
    answer = as_json("explain", *PAIR, samples.CONVERTED_RESULTS, *options)
    names = "detector-a", "yours"
    bridge = aplens.explain(
        scenes, "yolov5", "coco", other=yours, figure="APm", class_name="dog", names=names
    )
    assert (answer["headline"], answer["end"], answer["figure"]) == (bridge.headline, bridge.end, "APm")
    assert {step["source"] for step in answer["steps"]} == {
        "ground truth",
        "export",
        "detections",
        "evaluator",
    }
    assert answer["other"]["read"] == yours.describe()


def test_explain_assumes_no_second_evaluator_between_two_pipelines():
    answer = as_json("explain", *PAIR, "--other-gt", samples.CONVERTED_TRUTH)
    assert {step["source"] for step in answer["steps"]} == {"ground truth"}
    assert "for scenes/gt.json and" in answer["headline"]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--fail-under", 29], 0),
        (["--fail-under", 29.2], 1),
        (["--fail-under", 50, "--protocol", "voc2012"], 0),
        (["--fail-under", 50, "--protocol", "voc2012,coco"], 1),
        (["--fail-under", "nan"], 2),
    ],
)
def test_eval_fails_under_a_number_of_points(options, status):
    assert run("eval", *PAIR, *options).exit_code == status


@pytest.mark.parametrize(("share", "points"), [(0.55, 55), (1, 100)])
def test_a_share_in_place_of_points_is_refused(share, points):
    result = run("eval", *PAIR, "--fail-under", share)
    assert result.exit_code == 2
    assert f"in points, from 0 to 100. For an mAP of {share}, give {points}." in " ".join(
        result.output.replace("│", "").split()
    )


def test_an_undefined_map_fails_any_number(tmp_path):
    folder = write_pair(tmp_path, *one_image([], [[0, 0, 5, 5]]))
    assert run("eval", folder / "gt.json", folder / "results.json", "--fail-under", 0).exit_code == 1


def test_one_results_file_follows_a_renumbered_ground_truth(tmp_path):
    truth = json.loads(samples.SCENES_TRUTH.read_text())
    for row in truth["categories"]:
        row["id"] += 20
    for row in truth["annotations"]:
        row["category_id"] += 20
    answer = as_json("explain", *PAIR, "--other-gt", write_pair(tmp_path, truth, []) / "gt.json", "--masks")
    assert (answer["steps"], answer["end"]) == ([], answer["start"])


@pytest.mark.parametrize("options", [[], ["--format", "md"]])
def test_compare_does_not_weigh_a_score_cut_against_noise(options):
    printed = " ".join(run("compare", *PAIR, samples.CONVERTED_RESULTS, *options).stdout.split())
    assert "exported with different settings" in printed
    assert "score cut at 0.4 in yours" in printed
    assert "is ahead by" not in printed


def test_verify_says_where_the_checked_preset_is_not_coco():
    assert "The preset coco" not in run("eval", *PAIR, "--verify").stdout
    assert "differs in APs" in " ".join(run("eval", *PAIR, "--verify", "--masks").stdout.split())


def test_compare_names_the_two_runs_whose_export_differs(tmp_path):
    (tmp_path / "copy.json").write_bytes(samples.DETECTOR_A.read_bytes())
    printed = as_json("compare", *PAIR, tmp_path / "copy.json", samples.CONVERTED_RESULTS)["headline"]
    assert "detector-a and yours were exported with different settings" in printed
