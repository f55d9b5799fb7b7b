"""`identify` on the output of pycocotools and Ultralytics, as people paste it."""

import operator
import re

import pytest

import aplens
import aplens_samples as samples
from aplens import Cap, InputError
from aplens.analysis.identify import essential_lines
from aplens.engine import Verdict
from tests.printouts import pycocotools_run, scenes_json, ultralytics_table
from tests.simulate import awkward_pair, load, one_image, with_checked_classes, with_keypoints


def each_line(before, after=""):
    return lambda text: "\n".join(f"{before}{line}{after}" for line in text.splitlines())


PASTES = {
    "clean": str,
    "Windows": lambda text: text.replace("\n", "\r\n"),
    "log prefix": each_line("2026-03-01 10:15:02,113 - mmengine - INFO - rank 0 "),
    "colours": each_line("\x1b[34m\x1b[1m", "\x1b[0m"),
    "colours without the escape": each_line("[32m[03/01 10:15:02 d2.evaluation]: [0m", "[0m"),
    "quoted mail": each_line("> "),
    "from a web page": lambda text: "```\n" + re.sub(" +", "\xa0", text) + "\n```",
    "progress bars": lambda text: f"val:  40%|████  | 2/5 [00:01<00:01]\r\x1b[Kval: 100%|█| 5/5\r{text}",
}


@pytest.fixture(scope="module")
def summary():
    return pycocotools_run(*scenes_json())[1]


@pytest.fixture(scope="module")
def table(scenes):
    return ultralytics_table(scenes)


@pytest.fixture(scope="module")
def masks():
    return aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_A, masks=True)


@pytest.mark.parametrize("paste", PASTES)
def test_a_summary_however_it_is_pasted(scenes, summary, paste):
    matches = aplens.identify(scenes, PASTES[paste](summary))
    assert list(matches) == list(aplens.identify(scenes, summary))
    assert (matches[0].name, len(matches[0].fits), matches.notes) == ("coco", 12, [])
    assert "all 12 numbers, which chance would do less than once in 1,000 times" in matches.verdict


@pytest.mark.parametrize("paste", PASTES)
def test_a_table_however_it_is_pasted(scenes, table, paste):
    matches = aplens.identify(scenes, PASTES[paste](table))
    assert list(matches) == list(aplens.identify(scenes, table))
    assert (matches[0].name, len(matches[0].fits), matches.notes) == (
        "ultralytics",
        4 * (len(table.splitlines()) - 2),
        [],
    )


@pytest.mark.parametrize(("old", "new"), [("\n", " "), ("| max", "|\nmax")])
def test_a_summary_whose_line_ends_were_lost_or_added_to(scenes, summary, old, new):
    assert list(aplens.identify(scenes, summary.replace(old, new))) == list(aplens.identify(scenes, summary))


def test_a_table_tells_versions_apart(scenes):
    matches = aplens.identify(scenes, ultralytics_table(scenes, preset="yolov5"))
    assert {"ultralytics-8.4.36", "yolov5"} <= {match.name for match in matches}
    assert "ultralytics" not in [match.preset for match in matches]


def test_one_row_of_a_table_and_one_class_of_a_whole_one(scenes, table):
    (row,) = (line for line in table.splitlines() if line.split()[0] == "dog")
    alone, narrowed = aplens.identify(scenes, row), aplens.identify(scenes, table, class_name="dog")
    assert list(alone) == list(narrowed)
    assert [(fit.class_name, fit.figure) for fit in alone[0].fits] == [
        ("dog", figure) for figure in ("precision", "recall", "AP50", "AP")
    ]


def test_ultralytics_drops_the_zeros_at_the_end():
    data = aplens.from_ranking([True, True], 3)  # R is 0.667, which 0.7 is not
    matches = aplens.identify(data, "all 1 3 1 0.7 0.665 0.665")
    assert [fit.printed for fit in matches.nearest[0].first.misfits] == ["0.7"]


def test_boxes_and_masks_together(scenes, masks, summary):
    both = summary + pycocotools_run(*scenes_json(), "segm")[1]
    without_headings = "\n".join(line for line in both.splitlines() if "Average" in line)
    for data in (scenes, masks):
        for text in (both, without_headings, both[both.index(" Average") :]):
            best = aplens.identify(data, text)[0]
            assert best.name == "pycocotools"  # only it sizes a detected mask by its box
            assert [fit.geometry for fit in best.fits] == ["boxes"] * 12 + ["masks"] * 12
        fits = aplens.identify(data, ultralytics_table(scenes, masks))[0].fits
        assert [fit.geometry for fit in fits] == ["boxes"] * (len(fits) // 2) + ["masks"] * (len(fits) // 2)


def test_keypoints():
    pair = with_keypoints(*awkward_pair(3))
    best = aplens.identify(load(*pair), pycocotools_run(*pair, "keypoints")[1])[0]
    assert (best.geometry, len(best.fits), best.protocol.cap) == ("keypoints", 10, Cap(20))


def test_lvis():
    data = load(*with_checked_classes(*awkward_pair(4)))
    figures = aplens.evaluate(data, "lvis").summary
    line = " Average Precision  (AP) @[ IoU=0.50:0.95 | area={:>6} | maxDets=300 catIds={:>3}] = {:.3f}"
    rows = [("all", "all", "AP"), ("m", "all", "APm"), ("all", "c", "APc")]
    best = aplens.identify(data, "\n".join(line.format(a, b, figures[name]) for a, b, name in rows))[0]
    assert (best.name, [fit.figure for fit in best.fits]) == ("lvis", ["AP", "APm", "APc"])


@pytest.mark.parametrize(("caps", "numbers"), [([1, 2, 3], 11), ([1, 10, 50], 11), ([100, 300, 1000], 12)])
def test_other_max_dets(scenes, caps, numbers):
    matches = aplens.identify(scenes, pycocotools_run(*scenes_json(), maxDets=caps)[1])
    assert (matches[0].name, len(matches[0].fits)) == ("coco", numbers)
    assert ("maxDets was changed" in " ".join(matches.notes)) == (numbers == 11)


def test_a_summary_of_a_cut_file_and_of_one_class(scenes):
    truth, results = scenes_json()
    cut = pycocotools_run(truth, [row for row in results if row["score"] > 0.2])[1]
    assert aplens.identify(scenes, cut)[0].name == "coco with scores above 0.2"
    dogs = pycocotools_run(truth, results, catIds=[scenes.classes.ids[0]])[1]
    assert aplens.identify(scenes, dogs, class_name="dog")[0].name == "coco"


def test_the_line_that_does_not_fit_is_named_even_if_it_is_the_one_sought(scenes, summary):
    matches = aplens.identify(scenes, summary.replace("= 0.539", "= 0.593"))
    assert not matches
    assert "The closest, coco, gives 11 and misses 0.593 (AP50), by up to 5.44 points" in matches.verdict


def test_another_runs_output_matches_nothing(summary, table):
    other = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_B)
    for text in (summary, table):
        assert aplens.identify(other, text).verdict.startswith("No one evaluator gives all")


def test_of_a_training_log_the_last_epoch_counts(scenes, summary, table):
    epoch = "  1/50  2.1G  1.201  0.934  1.110  52  640: 100%|██| 9/9\n  all  80  520  0.1  0.2  0.1  0.05\n"
    for earlier, last in ((summary.replace("= 0.", "= 0.0"), summary), (epoch, table)):
        matches = aplens.identify(scenes, earlier * 3 + last)
        assert list(matches) == list(aplens.identify(scenes, last))
        assert re.fullmatch(r"The output has 4 \w+, and the last is used.", *matches.notes)
        assert list(aplens.identify(scenes, essential_lines(earlier * 3 + last, scenes))) == list(matches)


def test_what_cannot_be_checked_is_said(scenes, summary, table):
    matches = aplens.identify(scenes, table.replace("   dog", "   yak") + "\n" + summary)
    assert matches[0].name == "ultralytics"
    assert [note[:35] for note in matches.notes] == [
        "These files have no class yak, so 1",
        "The output has both Ultralytics' ta",
    ]
    boxes = load(*one_image([[0, 0, 9, 9]], [[0, 0, 9, 9]]))
    assert "counts 7 objects and these files hold 1" in aplens.identify(boxes, "all 1 7 1 1 0.9 0.9").notes[0]
    with pytest.raises(InputError, match="numbers for masks cannot be checked"):
        aplens.identify(boxes, summary.replace("*bbox*", "*segm*"))
    with pytest.raises(InputError, match=r"None of these numbers .* precision"):
        aplens.identify(scenes, summary, figure="P")


@pytest.mark.parametrize(("keeps", "words"), [(operator.ge, "at or above"), (operator.gt, "above")])
def test_a_cut_may_keep_or_drop_the_scores_that_equal_it(keeps, words):
    truth, results = scenes_json()
    results = [row | {"score": round(20 * row["score"]) / 20} for row in results]
    data, kept = load(truth, results), [row for row in results if keeps(row["score"], 0.5)]
    matches = aplens.identify(data, pycocotools_run(truth, kept)[1])
    assert {match.change for match in matches} == {f"with scores {words} 0.5"}

    verdicts = aplens.evaluate(load(truth, kept), "coco", 0.5).matches_at().verdict
    hits, misses = ((verdicts == own).sum() for own in (Verdict.TP, Verdict.FP))
    best = aplens.identify(data, f"precision {hits / (hits + misses):.8f}")[0]
    assert best.change == f"{words.split()[0]} confidence 0.5, pooled"


def test_the_verdict_owns_up_to_a_few_numbers_that_fit_a_row_further_down(scenes):
    ap50 = aplens.evaluate(scenes, "voc2007").map
    near = {name: value + 0.0011 for name, value in aplens.evaluate(scenes).summary.items()} | {"AP50": ap50}
    matches = aplens.identify(scenes, " ".join(f"{name} {value:.5f}" for name, value in near.items()))
    matches.nearest.append(aplens.identify(scenes, f"AP50 {ap50:.5f}").groups[0])
    assert "The closest overall, coco, misses them all" in matches.verdict
    assert "The few numbers that fit are likely chance." in matches.verdict
