import json
import shlex

import pytest
from typer.testing import CliRunner

import aplens
import aplens_samples as samples
from aplens_dashboard.cli.arguments import app
from tests.pipelines import converted_sample
from tests.printouts import pycocotools_run, scenes_json

PAIR = [str(samples.SCENES_TRUTH), str(samples.DETECTOR_A)]


def identify(*arguments, given=None):
    line = ["identify", *PAIR, *arguments]
    return CliRunner().invoke(app, line, given, catch_exceptions=False, env={"COLUMNS": "80"})


def said(result):
    return " ".join(result.output.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_output_is_read_from_standard_input(encoding):
    stats, printed = pycocotools_run(*scenes_json())
    answer = json.loads(identify("-", "--json", given=printed.replace("\n", "\r\n").encode(encoding)).stdout)
    assert answer["matches"][0]["name"] == "coco"
    assert [fit["value"] for fit in answer["matches"][0]["fits"]] == pytest.approx(stats)


def test_minus_one_is_a_number_and_a_mistyped_option_is_not():
    assert "-1 is not a score" in said(identify("-1.000"))
    mistyped = identify("53.9", "--maks")
    assert (mistyped.exit_code, "no option --maks" in said(mistyped)) == (2, True)
    assert identify("-", given="").exit_code == 2


def test_a_number_that_does_not_fit_is_marked():
    assert "APl 0.50:0.95 48.2 47.18 no" in said(identify("29.1", "32.4", "48.2"))


def test_a_match_leads_to_a_command_on_one_line(scenes):
    value = pycocotools_run(*scenes_json(), "segm", catIds=[scenes.classes.ids[0]])[0][1]
    printed = identify(f"{value:.6f}", "--class", "dog", "--figure", "AP50", "--sizes", "640x480").stdout
    assert "AP50 of dog (masks)" in " ".join(printed.split())
    (line,) = (line for line in printed.splitlines() if line.startswith("aplens explain"))
    options = (
        "--masks --sizes 640x480 --from coco --to ultralytics-8.4.36 --iou 0.50 --figure AP50 --class dog"
    )
    assert shlex.split(line) == ["aplens", "explain", *PAIR, *options.split()]


def test_a_number_of_the_second_pipeline_leads_to_a_command_that_ends_at_it():
    value = pycocotools_run(*converted_sample())[0][0]
    arguments = str(samples.CONVERTED_RESULTS), f"{value:.6f}", "--other-gt", str(samples.CONVERTED_TRUTH)
    assert "That number is of yours" in said(identify(*arguments))
    answer = json.loads(identify(*arguments, "--json").stdout)
    explained = CliRunner().invoke(app, [*shlex.split(answer["explain"])[1:], "--json"])
    assert answer["matches"][0]["pipeline"] == "yours"
    assert json.loads(explained.stdout)["end"] == pytest.approx(value)


def test_a_requirement_with_a_comma_is_one_protocol():
    line = ["eval", *PAIR, "--protocol", "torchmetrics>=1.4,<2,voc2012", "--json"]
    results = json.loads(CliRunner().invoke(app, line).stdout)["results"]
    assert [result["protocol"] for result in results] == ["torchmetrics", "voc2012"]


def test_a_match_with_a_changed_rule_gets_its_own_gap_and_no_command():
    truth, results = scenes_json()
    stats, printed = pycocotools_run(truth, [row for row in results if row["score"] > 0.3])
    cut, whole = 100 * stats[0], 100 * pycocotools_run(truth, results)[0][0]
    answer = said(identify("-", given=printed))
    assert (
        f"is {cut:.2f} under COCO with scores above 0.3, and {whole:.2f} under COCO. "
        f"All {whole - cut:.1f} points come from dropping low-scoring detections."
    ) in answer
    assert "aplens explain" not in answer


def test_a_changed_rule_of_the_second_pipeline_ends_the_paragraph():
    truth, results = converted_sample()
    stats, printed = pycocotools_run(truth, [row for row in results if row["score"] > 0.5])
    arguments = str(samples.CONVERTED_RESULTS), "-", "--other-gt", str(samples.CONVERTED_TRUTH), "--json"
    answer = json.loads(identify(*arguments, given=printed).stdout)
    assert f"and {100 * stats[0]:.2f} for yours under COCO with scores above 0.5." in answer["gap"]
    assert answer["explain"] is None


@pytest.mark.parametrize("numbers", [["99.9"], ["AP", "99.9", "AP50", "53.86"]])
def test_without_a_match_the_next_step_is_their_files(numbers):
    answer = said(identify(*numbers, "--masks"))
    assert "Ask for the very results file and ground truth" in answer
    assert "THEIR_RESULTS --other-gt THEIR_GT --masks" in answer


def test_with_their_files_at_hand_a_cut_of_my_own_is_held_against_my_own_number(scenes):
    theirs = [str(samples.CONVERTED_RESULTS), "--other-gt", str(samples.CONVERTED_TRUTH)]
    cut = aplens.evaluate(aplens.ScoreCut(0.3)(scenes)).map
    gap = json.loads(identify(*theirs, f"{100 * cut:.4f}", "--json").stdout)["gap"]
    assert f"{100 * cut:.2f} under COCO with" in gap
    assert "29.14 under COCO" in gap
    assert "THEIR_GT" not in said(identify(*theirs, "99.1234"))
