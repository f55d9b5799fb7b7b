"""`identify` for any figure, class and geometry, and for several numbers at once."""

import gc
import shutil
import weakref

import numpy as np
import pytest

import aplens
import aplens_samples as samples
from aplens import Dataset, InputError, progress
from tests.printouts import pycocotools_run, scenes_json, ultralytics_rows
from tests.simulate import awkward_pair, load, one_image, with_keypoints

TWELVE = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]
BOX = [0, 0, 10, 10]
SMALL = {"iscrowd": 0, "area": 100}


@pytest.fixture(scope="module")
def stats():
    return dict(zip(TWELVE, pycocotools_run(*scenes_json())[0], strict=True))


def found(matches):
    return [(match.name, match.figure) for match in matches]


@pytest.mark.parametrize("figure", TWELVE)
def test_each_of_cocos_figures_is_found(scenes, stats, figure):
    assert ("coco", figure) in found(aplens.identify(scenes, f"{stats[figure]:.5f}"))


def test_a_figure_narrows_the_search_and_lowers_the_chance(scenes, stats):
    typed = f"{stats['APs']:.2f}"
    anything, narrowed = aplens.identify(scenes, typed), aplens.identify(scenes, typed, figure="ap_small")
    assert {match.figure for match in narrowed} == {"APs"} != {match.figure for match in anything}
    assert narrowed.chance <= anything.chance
    with pytest.raises(InputError, match=r"no figure 'APx'.*AR100.*precision"):
        aplens.identify(scenes, typed, figure="APx")


def test_one_class_is_found_with_or_without_its_name(scenes):
    own = pycocotools_run(*scenes_json(), catIds=[scenes.classes.ids[1]])[0]
    best = aplens.identify(scenes, f"{own[0]:.5f}")[0]
    assert (best.name, best.figure, best.class_name) == ("coco", "AP", "cat")
    for key in ("cat", scenes.classes.ids[1], str(scenes.classes.ids[1])):
        best = aplens.identify(scenes, f"{own[4]:.5f}", class_name=key)[0]
        assert (best.name, best.figure, best.class_name) == ("coco", "APm", "cat")
    with pytest.raises(InputError, match="no class 'cta'"):
        aplens.identify(scenes, "50", class_name="cta")


def test_objects_sized_by_their_boxes(scenes):
    truth, results = scenes_json()
    for row in truth["annotations"]:
        row["area"] = row["bbox"][2] * row["bbox"][3]
    theirs = pycocotools_run(truth, results)[0]
    assert found(aplens.identify(scenes, f"{theirs[5]:.5f}"))[0] == ("tf-coco", "APl")
    assert aplens.identify(scenes, [f"{value:.3f}" for value in theirs])[0].protocol.object_size == "box"


def test_another_figure_under_a_score_cut(scenes):
    truth, results = scenes_json()
    theirs = pycocotools_run(truth, [row for row in results if row["score"] > 0.2])[0]
    assert ("coco with scores above 0.2", "ARs") in found(aplens.identify(scenes, f"{theirs[9]:.6f}"))


def test_precision_recall_and_f1_by_hand():
    # From 0.5 up, dogs have 2 TP, 1 FP and 5 objects, and cats have 1 TP, 3 FP and 2 objects.
    def box(k):
        return [20 * k, 0, 10, 10]

    cat = {"category_id": 2}
    objects = [*map(box, range(5)), (box(5), cat), (box(6), cat)]
    detections = [(box(k), {"score": score}) for k, score in [(0, 0.95), (20, 0.92), (1, 0.55), (2, 0.45)]]
    detections += [(box(k), cat | {"score": 0.52}) for k in (5, 21, 22, 23)] + [(box(24), {"score": 0.45})]
    truth, results = one_image(objects, detections)
    data = load(truth, results)
    for change, values in [("pooled", [3 / 7, 3 / 7, 3 / 7]), ("mean of classes", [11 / 24, 9 / 20, 5 / 12])]:
        name = f"coco at confidence 0.5, {change}"
        for figure, value in zip(["precision", "recall", "F1"], values, strict=True):
            assert (name, figure) in found(aplens.identify(data, f"{value:.6f}", figure))
    together = aplens.identify(data, "45.833 41.667")[0]
    assert [fit.figure for fit in together.fits] == ["precision", "F1"]
    assert "precision has none" in together.why_no_waterfall


def test_precision_and_recall_as_ultralytics_prints_them(scenes):
    rows = ultralytics_rows(scenes)
    for figure, k in (("precision", 0), ("recall", 1)):
        assert ("ultralytics", figure) in found(aplens.identify(scenes, f"{rows['all'][k]:.8f}"))
        assert ("ultralytics", figure) in found(
            aplens.identify(scenes, f"{rows['dog'][k]:.8f}", figure, "dog")
        )


def test_a_mask_ap_is_found_from_boxes_and_the_masks_are_let_go(monkeypatch):
    data, read = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_A), []
    scored_as = Dataset.scored_as

    def watched(*arguments):
        read.append(weakref.ref(other := scored_as(*arguments)))
        return other

    monkeypatch.setattr(Dataset, "scored_as", watched)
    typed = f"{pycocotools_run(*scenes_json(), 'segm')[0][0]:.5f}"
    for _ in range(2):
        matches = aplens.identify(data, typed)
        assert (matches[0].name, matches[0].geometry, matches.rows()[0][3]) == (
            "coco",
            "masks",
            "AP of masks",
        )
        assert "of the masks, not of the boxes" in matches.verdict
    gc.collect()
    assert [masks() for masks in read] == [None]


def test_a_keypoint_ap_is_found_from_boxes():
    pair = with_keypoints(*awkward_pair(3))
    matches = aplens.identify(load(*pair), f"{pycocotools_run(*pair, 'keypoints')[0][0]:.6f}")
    assert (matches[0].geometry, matches.HEADER[1]) == ("keypoints", "OKS")


def test_files_that_are_gone_cost_only_the_other_geometry(tmp_path, stats):
    data = aplens.load(samples.SCENES_TRUTH, shutil.copy(samples.DETECTOR_A, tmp_path / "run.json"))
    (tmp_path / "run.json").unlink()
    matches = aplens.identify(data, f"{stats['APm']:.5f}")
    assert found(matches)[0] == ("coco", "APm")
    assert matches.notes[0].startswith("The masks were not tried.")


@pytest.mark.parametrize("typed", ["-1", "-1.000", -1, "−1,0", "-100.0", "nan"])
def test_minus_one_names_the_figures_that_pycocotools_prints_it_for(typed):
    pair = one_image([(BOX, SMALL)], [BOX])
    undefined = {name for name, value in zip(TWELVE, pycocotools_run(*pair)[0], strict=True) if value == -1}
    matches = aplens.identify(load(*pair), typed)
    assert {match.figure for match in matches} == undefined == {"APm", "APl", "ARm", "ARl"}
    assert "no objects to find" in matches.verdict
    assert "maxDets" in " ".join(matches.notes)


def test_minus_one_where_every_size_has_objects(scenes):
    matches = aplens.identify(scenes, "-1")
    assert (list(matches), matches.rows()) == ([], [])
    assert "no such figure is -1" in matches.verdict


def test_pycocotools_stats_with_minus_one_among_them():
    pair = one_image([([x, 0, 10, 10], SMALL) for x in (0, 50, 70)], [[0, 0, 10, 8]])
    stats = pycocotools_run(*pair)[0]
    for given in (stats, str(stats), repr(stats), str(stats.tolist())):
        best = aplens.identify(load(*pair), given)[0]
        assert (best.name, [fit.figure for fit in best.fits]) == ("coco", TWELVE)


@pytest.mark.parametrize(
    "typed",
    [
        "29.1 53.9 32.4",
        "29.1,53.9,32.4",
        "29,1; 53,9; 32,4",
        "29,1, 53,9, 32,4",
        "29.1 %\r\n53.9 %\r\n32.4 %\r\n",
        "| 0.291 | 0.539 | 0.324 |",
        "mAP@0.5:0.95: 29.1, mAP@.5 = 53.9, APm 32.4",
        "{'map': 0.291, 'map_50': 0.539, 'map_medium': 0.324}",
        "mAP50-95:29.1 mAP50:53.9 AP_m:32.4",
        [0.291, "53.9", 32.4],
    ],
)
def test_several_numbers_as_people_type_them(scenes, typed):
    best = aplens.identify(scenes, typed)[0]
    assert (best.name, [fit.figure for fit in best.fits]) == ("coco", ["AP", "AP50", "APm"])


@pytest.mark.parametrize("typed", ["29.1 and so on", "29.1 485", [], None])
def test_what_is_no_list_of_numbers_is_refused(scenes, typed):
    with pytest.raises(InputError, match="not an mAP"):
        aplens.identify(scenes, typed)


def test_numbers_of_two_evaluators_match_neither_and_the_odd_one_is_named(scenes):
    matches = aplens.identify(scenes, "29.1 53.86 58.52")
    best = matches.nearest[0].first
    assert (list(matches), best.name, [fit.printed for fit in best.misfits]) == ([], "coco", ["58.52"])
    assert "gives 2 and misses 58.52" in matches.verdict
    assert matches.fit_rows(best)[0][2::2] == ["58.52", "no"]


def test_a_repeated_number_is_no_more_evidence(scenes):
    assert aplens.identify(scenes, "53.9 53.9").chance == aplens.identify(scenes, "53.9").chance
    assert aplens.identify(scenes, "53.9 29.1").chance < aplens.identify(scenes, "53.9").chance / 5


@pytest.mark.parametrize("count", [1, 2])
def test_made_up_numbers_are_seldom_called_more_than_chance(scenes, count):
    rng = np.random.default_rng(count)
    answers = [aplens.identify(scenes, [f"{x:.1f}" for x in rng.uniform(20, 65, count)]) for _ in range(60)]
    assert sum(bool(matches) and "could be chance" not in matches.verdict for matches in answers) <= 3


def test_the_search_reports_its_progress(scenes):
    said = []
    with progress.watching(lambda what, fraction: said.append((what, fraction))):
        aplens.identify(scenes, "99.9")
    assert (said[0], said[-1][1]) == (("Trying presets", 0), 1)


def test_a_near_miss_says_when_the_tool_sorts_equal_scores_unstably():
    tied = [(box, {"score": 0.5}) for box in ([50, 0, 10, 10], BOX)]
    data = load(*one_image([BOX], tied))
    result = aplens.evaluate(data, "ultralytics")
    matches = aplens.identify(data, f"all 1 1 0.5 1 {result.map_at(0.5) + 0.002:.3f} {result.map:.3f}")
    assert "sorts equal scores unstably" in matches.notes[-1]


def test_a_whole_column_of_numbers_is_refused(scenes):
    with pytest.raises(InputError, match=r"101 numbers\. Give at most 100"):
        aplens.identify(scenes, [0.5] * 101)


@pytest.mark.parametrize("typed", ["0", "100", "-1", "0 0 -1", "P 50 R 50", "all 1 1 0 0 0 0"])
@pytest.mark.parametrize("pair", [([], [BOX]), ([BOX], []), ([], [])], ids=["objects", "detections", "both"])
def test_data_that_lacks_rows_gets_an_answer_whose_matches_fit(pair, typed):
    matches = aplens.identify(load(*one_image(*pair)), typed)
    assert matches.verdict
    assert [match.misfits for match in matches] == [[]] * len(matches)
