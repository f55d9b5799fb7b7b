"""Many runs, against plain evaluations, the binomial, and the comparison of two."""

import math
from dataclasses import replace

import numpy as np
import pytest

import aplens
from aplens.analysis.bootstrap import Draws, is_resampled
from aplens.analysis.checkpoints import find_checkpoints
from tests.simulate import awkward_pair, load, one_image

BOX = [0, 0, 10, 10]


def finding(found, objects=20):
    """A run that finds the first `found` objects, each in its own image. Its VOC2012 mAP is that share."""
    rows = [(BOX, {"image_id": k + 1}) for k in range(objects)]
    truth, results = one_image(rows, rows[:found])
    truth["images"] = [{"id": k + 1, "file_name": f"{k}.jpg"} for k in range(objects)]
    return load(truth, [row | {"score": 0.9} for row in results])


def ranked(found, samples=200, objects=20):
    runs = {name: finding(count, objects) for name, count in found.items()}
    return aplens.rank_runs(runs, "voc2012", samples=samples)


def unscored(data):
    return replace(data, origin=replace(data.origin, scored=False))


def test_every_row_is_what_evaluate_and_compare_give_on_files_read_anew():
    truth, results = awkward_pair(3, images=20)
    parts = {"third": results[::3], "all": results, "half": results[::2]}
    board = aplens.rank_runs({name: load(truth, rows) for name, rows in parts.items()}, samples=60)
    assert board.table["map"].is_monotonic_decreasing
    for name, row in board.table.iterrows():
        pair = aplens.compare(load(truth, parts[name]), load(truth, parts[board.best]), samples=60)
        assert row[["map", "ap50", "ap75"]].tolist() == [
            pair.a.summary[key] for key in ("AP", "AP50", "AP75")
        ]
        assert row["behind":].tolist() == [pair.delta, *pair.interval, pair.significant]


def test_a_runs_interval_is_that_of_the_binomial_where_each_image_is_a_coin():
    row = ranked({"coin": 50}, samples=1000, objects=100).table.loc["coin"]
    assert (row["low"], row["high"]) == pytest.approx((0.4, 0.6), abs=0.015)


def test_the_interval_holds_the_map_where_rare_classes_raise_every_resample():
    # Each class has a false positive above its find, in another image, which a third of resamples lack.
    classes = range(1, 201)
    objects = [(BOX, {"image_id": k, "category_id": k}) for k in classes]
    truth, results = one_image(objects, objects)
    truth["images"] = [{"id": k, "file_name": f"{k}.jpg"} for k in classes]
    truth["categories"] = [{"id": k, "name": str(k)} for k in classes]
    wrong = [row | {"image_id": row["image_id"] % 200 + 1, "score": 0.9} for row in results]
    data = load(truth, [row | {"score": 0.5} for row in results] + wrong)
    row = aplens.rank_runs({"rare": data}, "voc2012", samples=100).table.loc["rare"]
    assert row["low"] < row["map"] == 0.5 < row["high"]


def test_runs_with_background_images_of_their_own_stay_paired(tmp_path):
    def folder(name, images, row):
        (tmp_path / name).mkdir()
        for image in images:
            (tmp_path / name / f"{image}.txt").write_text(row)
        return tmp_path / name

    labelled = [f"m{k}" for k in range(12)]
    truth = folder("labels", labelled, "0 0.5 0.5 0.2 0.2")
    extras = {"a": ["a1", "both"], "b": ["both", "z1", "z2"], "c": []}
    runs = {
        name: aplens.load(truth, folder(name, labelled + extra, "0 0.5 0.5 0.2 0.2 0.9"))
        for name, extra in extras.items()
    }
    a, b = (
        [dict(zip(data.images.names, draws.copies(k).tolist(), strict=True)) for k in range(2000)]
        for data in (runs["a"], runs["b"])
        for draws in [Draws(data, 0)]
    )
    shared = a[0].keys() & b[0].keys()
    assert len(shared) == 13
    assert all(of_a[image] == of_b[image] for of_a, of_b in zip(a, b, strict=True) for image in shared)
    background = np.array([list(copies.values())[-2:] for copies in b]).T
    assert background.mean(axis=1) == pytest.approx(1, abs=0.1)
    assert np.cov(background) == pytest.approx(np.eye(2), abs=0.12)
    row = aplens.rank_runs(runs, samples=50).table.loc["a"]
    assert (row["behind_low"], row["behind_high"]) == aplens.compare(
        runs["a"], runs["c"], samples=50
    ).interval


def test_each_run_is_resampled_once_and_an_interrupted_job_goes_on(monkeypatch):
    drawn, copies = [], Draws.copies
    monkeypatch.setattr(Draws, "copies", lambda self, k: drawn.append(k) or copies(self, k))
    runs, fractions = {str(k): finding(k, 6) for k in range(3)}, []

    def stop_halfway(_, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), aplens.progress.watching(stop_halfway):
        aplens.rank_runs(runs, "voc2012")
    assert [is_resampled(aplens.evaluate(data, "voc2012")) for data in runs.values()] == [True, False, False]
    with aplens.progress.watching(lambda what, fraction: "run" in what and fractions.append(fraction)):
        aplens.rank_runs(runs, "voc2012").comparison("0", "1")
    aplens.compare(runs["2"], runs["1"], "voc2012")
    assert len(drawn) == 3 * 1000
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


def test_runs_that_crowd_the_memory_get_the_same_table(monkeypatch):
    roomy = ranked({"a": 5, "b": 9}, samples=20).table
    monkeypatch.setattr(aplens.limits, "KEPT_ROWS", 1)
    monkeypatch.setattr("aplens._util.caching._LARGE_BYTES", 0)
    assert ranked({"a": 5, "b": 9}, samples=20).table.equals(roomy)


def test_equal_runs_share_a_rank_and_an_undefined_one_comes_last():
    runs = {"none": unscored(finding(20)), "low": finding(2), "best": finding(19), "copy": finding(19)}
    board = aplens.rank_runs(runs, "voc2012", samples=50)
    assert board.table["rank"].fillna(0).to_dict() == {"best": 1, "copy": 1, "low": 3, "none": 0}
    assert board.table.index.tolist() == ["best", "copy", "low", "none"]
    assert [board.rival_of(name) for name in runs] == ["best", "best", "low", "low"]


@pytest.mark.parametrize(
    ("found", "objects", "headline"),
    [
        ({"a": 10}, 20, "a has an mAP of 50.0."),
        (
            {"a": 2, "b": 20, "c": 19},
            20,
            "b is the best of 3 runs, 5.0 points ahead of c. The lead over c could be noise.",
        ),
        (
            {"a": 2, "b": 20, "c": 20},
            20,
            "Of 3 runs, 2 tie for first: b, c. The lead over each of the others is more than noise.",
        ),
        (
            {"a": 0, "b": 5, "c": 0},
            5,
            "b is the best of 3 runs, 100.0 points ahead of a. There are too few images to tell that from "
            "noise.",
        ),
    ],
)
def test_the_headline(found, objects, headline):
    assert ranked(found, objects=objects).headline == headline


def test_too_few_images_or_a_ranked_list_give_no_interval():
    few = ranked({"a": 1, "b": 4}, objects=5)
    listed = aplens.rank_runs({"list": aplens.from_ranking([True, False], 2)}, samples=5)
    for board, said in ((few, "too few of them"), (listed, "of a ranked list")):
        assert board.table.filter(regex="low|high").isna().all(axis=None)
        assert said in board.method("coco")


def test_the_method_names_the_size_and_a_change_to_the_data():
    cut, small = aplens.ScoreCut(0.5), replace(aplens.PROTOCOLS["coco"], size="small")
    method = aplens.rank_runs({"a": finding(3), "b": cut(finding(4))}, small, 0.6, samples=30).method("coco")
    for said in ("coco", "IoU 0.60", "boxes", "small", "20 images", "30 bootstrap", f"In b: {cut}."):
        assert said in method


def test_fifty_runs_are_ranked_and_more_or_mixed_ones_are_refused():
    data = finding(3)
    assert len(aplens.rank_runs(dict.fromkeys(map(str, range(50)), data), samples=5).table) == 50
    for runs, message in [
        (dict.fromkeys(map(str, range(51)), data), "51 runs is over the limit of 50"),
        ({"a": data, "b": finding(3, 21)}, "a and b: The two runs have different ground truths"),
        ({}, "no runs"),
    ]:
        with pytest.raises(aplens.InputError, match=message):
            aplens.rank_runs(runs)


def test_a_drop_is_from_the_first_run_and_exactly_the_limit_passes():
    board = ranked({"base": 16, "better": 20, "worse": 14}, samples=0)
    assert (board.drops(10), len(board.drops(0))) == ([], 1)
    assert board.drops(9.999) == [
        "worse is 10.00 points below the baseline, base, which is more than the 9.999 allowed."
    ]
    for points in (-1, math.nan, math.inf):
        with pytest.raises(aplens.InputError, match="0 or more"):
            board.drops(points)


@pytest.mark.parametrize("order", [1, -1])
def test_an_undefined_map_never_passes(order):
    runs = dict([("sound", finding(5)), ("none", unscored(finding(5)))][::order])
    (failure,) = aplens.rank_runs(runs, samples=5).drops(100)
    assert failure.startswith("none has no mAP")


@pytest.mark.parametrize(
    ("names", "unit", "counts", "beside"),
    [
        ("epoch10 epoch2 best last baseline", "epoch", [2, 10], ["best", "last"]),
        ("Step_10k Step_500 Step_2k", "step", [500, 2000, 10000], []),
        ("model_0009999 model_0004999 model_final", "checkpoint", [4999, 9999], ["model_final"]),
        (
            "checkpoint-1000/p.json checkpoint-500/p.json checkpoint-50/p.json",
            "checkpoint",
            [50, 500, 1000],
            [],
        ),
        ("epoch=1-step=90-map=0.41 epoch=0-step=40-map=0.3 last", "step", [40, 90], ["last"]),
        ("r50_epoch_12 r50_epoch_3 best_bbox_mAP_epoch_9", "epoch", [3, 12], ["best_bbox_mAP_epoch_9"]),
        ("1000 200 30", "checkpoint", [30, 200, 1000], []),
    ],
)
def test_checkpoints_are_in_the_order_of_their_numbers(names, unit, counts, beside):
    (training,), unnumbered = find_checkpoints(names.split())
    assert (training.unit, list(training.counts.values()), unnumbered) == (unit, counts, beside)


@pytest.mark.parametrize(
    "names",
    [
        "yolov5 yolov8 yolo11",
        "seed1 seed2 seed3",
        "resnet18 resnet50 best",
        "lr1e-3 lr1e-4 lr1e-5",
        "size320 size640 size1280",
        "model_1 model_2 model_3",
        "epoch1 epoch2",
    ],
)
def test_other_numbered_names_make_no_trend(names):
    assert find_checkpoints(names.split()) is None


def test_two_trainings_are_two_lines():
    names = [f"lr{rate}_ep{k}" for k in (1, 2) for rate in ("0.1", "0.01")]
    assert [own.name for own in find_checkpoints(names).trainings] == ["lr0.1_ep*", "lr0.01_ep*"]


@pytest.mark.parametrize(
    ("found", "sentence"),
    [
        ((2, 5, 9), "mAP rises from 10.0 at epoch 1 to 45.0 at epoch 10, its highest yet."),
        (
            (2, 20, 19),
            "mAP rises from 10.0 at epoch 1 to 100.0 at epoch 2, and falls to 95.0 at epoch 10, which could "
            "be noise.",
        ),
        (
            (20, 9, 2),
            "mAP is highest at the start, 100.0 at epoch 1, and falls to 10.0 at epoch 10, which is more "
            "than noise.",
        ),
    ],
)
def test_the_trend_in_words(found, sentence):
    board = ranked(dict(sorted(zip(("epoch1", "epoch2", "epoch10"), found, strict=True))))
    assert board.trend(board.checkpoints.trainings[0]) == sentence
