"""The command line on keypoints, oriented boxes, LVIS and Open Images."""

import json

import pytest

import aplens
import aplens_samples as samples
from tests.dashboard.test_cli import as_json, run
from tests.gathered import KINDS, PAW_SIGMAS, dataset
from tests.simulate import one_image


@pytest.fixture
def saved(tmp_path):
    return lambda kind: KINDS[kind][0]().save(tmp_path)


def protocols(*arguments):
    return [row["protocol"] for row in as_json("eval", *arguments)["results"]]


def test_keypoints(saved):
    files = saved("paws without sigmas")
    assert "scored as keypoints" in " ".join(run("eval", *files).stdout.split())
    assert "Use --keypoints" in " ".join(run("eval", samples.POSES_TRUTH, samples.POSES_A).stdout.split())
    assert protocols(*files, "--keypoints") == ["ultralytics", "coco"]

    options = (*files, "--keypoints", "--sigmas", ",".join(map(str, PAW_SIGMAS)))
    assert as_json("eval", *options)["results"][0]["map"] == aplens.evaluate(dataset("paws")).map
    printed = run("eval", *options, "--verify").stdout
    assert all(part in printed for part in ("OKS 0.50:0.95", "AR75", "agrees on all ten"))
    assert "voc2007 does not evaluate keypoints" in run("eval", *options, "--protocol", "voc2007").stdout
    assert protocols(*options, "--protocol", "all") == list(dataset("paws").protocols)
    assert as_json("explain", *options)["from"] == "ultralytics"

    refused = run("eval", *files, "--keypoints", "--sigmas", "wide")
    assert (refused.exit_code, refused.stderr.split()[0]) == (2, "--sigmas")


def test_oriented_boxes(saved):
    files = saved("ships")
    assert "ProbIoU 0.50:0.95" in run("eval", *files).stdout
    assert protocols(*files, "--no-oriented") == ["voc2007", "voc2012", "coco"]
    assert as_json("explain", *files)["to"] == "dota"
    refused = run("eval", *files, "--verify")
    assert (refused.exit_code, "does not evaluate oriented boxes" in refused.stderr) == (2, True)


def test_lvis_comes_first_and_coco_gets_a_warning(saved):
    files = saved("lvis")
    printed = run("eval", *files).stdout
    assert protocols(*files) == ["lvis", "lvis-fixed", "coco"]
    assert "APr" in printed
    assert (
        printed.count("made for lvis") == printed.count("warning: coco: These files are made for lvis") == 1
    )
    assert "warning: coco: These files are made for lvis" in run("explain", *files).stdout


@pytest.mark.parametrize(
    ("kind", "options", "protocol"),
    [("paws without sigmas", ["--keypoints"], "ultralytics"), ("ships", [], "dota"), ("lvis", [], "lvis")],
)
def test_the_report_defaults_to_a_protocol_that_suits_the_files(saved, tmp_path, kind, options, protocol):
    run("report", *saved(kind), *options, "-o", page := tmp_path / "report.html")
    assert f"{100 * aplens.evaluate(dataset(kind), protocol).map:.1f}" in page.read_text("utf-8")


def test_classes_without_objects_are_counted_in_one_line(tmp_path):
    truth, results = one_image([[0, 0, 9, 9]], [[0, 0, 9, 9]])
    truth["categories"] += [{"id": k, "name": f"unseen {k}"} for k in range(10, 40)]
    files = tmp_path / "gt.json", tmp_path / "run.json"
    for file, content in zip(files, (truth, results), strict=True):
        file.write_text(json.dumps(content))
    printed = run("eval", *files).stdout
    assert ("31 classes with no objects" in printed, "unseen" in printed) == (True, False)
    assert "\ndog " in printed
    assert len(as_json("eval", *files)["results"][0]["per_class"]) == 32


def test_image_attributes(tmp_path):
    (table := tmp_path / "weather.csv").write_text("image,weather\nscene-02,rain\n")
    printed = run("eval", samples.SCENES_TRUTH, samples.DETECTOR_A, "--image-attributes", table).stdout
    assert "image attributes from weather.csv, for 1 of 80 images" in " ".join(printed.split())
