import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

import aplens
import aplens_samples
from aplens import PROTOCOLS
from aplens.analysis.compare import lead_by_preset, who_wins
from tests.simulate import awkward_pair, load, one_image

BOX = [0, 0, 10, 10]
PROTOCOLS_TO_RESAMPLE = [
    *(PROTOCOLS[name] for name in ("coco", "voc2007", "fiftyone", "yolov5", "tide", "darknet")),
    replace(PROTOCOLS["coco"], size="medium"),
]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("rules", PROTOCOLS_TO_RESAMPLE)
def test_a_resample_equals_a_plain_evaluation_of_the_copies(seed, rules):
    truth, results = awkward_pair(seed)
    data = load(truth, results)
    copies = np.bincount(np.random.default_rng(seed).integers(6, size=6), minlength=6)
    drawn = dict(zip(data.images.ids, copies.tolist(), strict=True))

    def copied(rows, key):
        return [row | {key: 10 * row[key] + copy} for row in rows for copy in range(drawn[row[key]])]

    truth |= {
        "images": copied(truth["images"], "id"),
        "annotations": copied(truth["annotations"], "image_id"),
    }
    plain = aplens.evaluate(load(truth, copied(results, "image_id")), rules).map
    assert aplens.evaluate(data, rules).resampled_map(copies) == pytest.approx(plain, abs=1e-12, nan_ok=True)


def test_a_run_against_itself_is_exactly_level(scenes):
    comparison = aplens.compare(scenes, scenes, samples=30)
    assert (comparison.interval, comparison.significant) == ((0, 0), False)


def test_a_real_difference_is_seeded_and_significant(scenes, scenes_json):
    truth, results = scenes_json
    worse = load(truth, results[::2])
    first, second = (aplens.compare(scenes, run, samples=60) for run in (worse, load(truth, results[::2])))
    assert first.interval == second.interval
    assert first.interval[0] < first.delta < first.interval[1] < 0
    assert "a is ahead" in first.verdict()
    assert "more than noise" in first.verdict()


def test_the_samples_winner_depends_on_the_protocol(scenes):
    other = aplens.load(aplens_samples.SCENES_TRUTH, aplens_samples.DETECTOR_B)
    leads = {
        name: aplens.evaluate(scenes, name).map - aplens.evaluate(other, name).map
        for name in scenes.protocols
    }
    for_a, for_b = ([100 * sign * lead for lead in leads.values() if sign * lead > 0] for sign in (1, -1))
    assert who_wins(scenes, other, "A", "B") == (
        f"The winner depends on the protocol: A leads by {min(for_a):.1f} to {max(for_a):.1f} points "
        f"under the {len(for_a)} presets at IoU 0.50:0.95, such as coco; "
        f"B leads by {min(for_b):.1f} to {max(for_b):.1f} points "
        f"under the {len(for_b)} presets at IoU 0.50, such as voc2007."
    )


def test_different_truths_are_refused(scenes):
    with pytest.raises(aplens.InputError, match="different ground truths"):
        aplens.compare(scenes, load(*awkward_pair(0)))


def finding(found, objects):
    """A run that finds the first `found` objects. Each has its own image; three more are empty."""
    rows = [(BOX, {"image_id": k + 1}) for k in range(objects)]
    truth, results = one_image(rows, rows[:found])
    truth["images"] = [{"id": k + 1, "file_name": f"{k}.jpg"} for k in range(objects + 3)]
    return load(truth, [row | {"score": 0.9} for row in results])


def test_the_interval_leaves_out_one_resample_in_forty_at_each_end():
    result = aplens.evaluate(finding(6, 6))
    comparison = aplens.Comparison(result, result, np.random.default_rng(0).permutation(1001) / 1000)
    assert comparison.interval == pytest.approx((0.025, 0.975))


def test_a_lead_over_nothing_has_the_runs_own_interval(scenes, scenes_json):
    table = aplens.rank_runs({"run": scenes, "empty": load(scenes_json[0], [])}, samples=100).table
    own, lead = table.loc["run", ["low", "high"]], table.loc["empty", ["behind_low", "behind_high"]]
    assert lead.tolist() == pytest.approx(own.tolist())
    assert lead.mean() == pytest.approx(table.loc["run", "map"])


def test_the_interval_is_that_of_the_binomial_where_each_image_is_a_coin():
    # Of 100 fair coins, the middle 95% of throws show 40 to 60 heads.
    comparison = aplens.compare(finding(0, 100), finding(50, 100), "voc2012", samples=1000)
    assert comparison.interval == pytest.approx((0.4, 0.6), abs=0.015)


@pytest.mark.parametrize(
    ("images", "significant", "ending"),
    [
        (5, False, "on too few images to tell that from noise."),
        (6, True, "which is more than noise (95% interval +100.0 to +100.0)."),
    ],
)
def test_winning_everywhere_is_significant_only_from_six_images_with_objects(images, significant, ending):
    # By the sign test, one run or the other wins five of five 1 time in 16, and six of six 1 time in 32.
    comparison = aplens.compare(finding(0, images), finding(images, images), samples=40)
    assert (comparison.interval, comparison.significant) == ((1, 1), significant)
    assert comparison.verdict() == f"b is ahead by 100.0 points, {ending}"


def test_each_classes_difference_is_b_less_a():
    dog, cat = BOX, (BOX, {"category_id": 2})
    a, b = (load(*one_image([dog, cat], [found])) for found in (dog, cat))
    assert aplens.compare(a, b, samples=0).per_class.to_dict("index") == {
        "dog": {"a": 1, "b": 0, "delta": -1},
        "cat": {"a": 0, "b": 1, "delta": 1},
    }


@pytest.mark.parametrize(
    ("least", "most", "ending"),
    [
        (0.3, 0.7, "which is more than noise (95% interval +31.0 to +69.0)."),
        (-0.1, 0.9, "and the difference could be noise (95% interval −7.5 to +87.5)."),
    ],
)
def test_the_verdict_gives_the_leaders_interval_whichever_run_comes_first(least, most, ending):
    good, poor = (aplens.evaluate(finding(found, 6), "voc2012") for found in (6, 3))
    lead, verdict = np.linspace(least, most, 1001), f"good is ahead by 50.0 points, {ending}"
    assert aplens.Comparison(poor, good, lead).verdict("poor", "good") == verdict
    assert aplens.Comparison(good, poor, -lead).verdict("good", "poor") == verdict


@pytest.mark.parametrize(
    ("found_by_a", "found_by_b", "sentence"),
    [
        (2, 1, "No preset puts B ahead: A leads by "),
        (1, 2, "No preset puts A ahead: B leads by "),
        (1, 1, "No preset tells the two runs apart."),
    ],
)
def test_the_run_that_finds_less_is_the_one_that_is_never_ahead(found_by_a, found_by_b, sentence):
    assert who_wins(finding(found_by_a, 2), finding(found_by_b, 2), "A", "B").startswith(sentence)


def test_the_same_arguments_are_resampled_once_and_others_afresh():
    a, b = finding(2, 8), finding(6, 8)

    def resampled(*arguments, **options):
        jobs = []
        with aplens.progress.watching(lambda what, _: jobs.append(what)):
            deltas = aplens.compare(*arguments, **{"samples": 30} | options).deltas
        return "Resampling images" in jobs, deltas

    was_drawn, first = resampled(a, b, "coco", 0.5)
    expected = first.tolist()
    first.sort()  # a caller's change must not reach the next caller
    was_drawn_again, second = resampled(a, b, PROTOCOLS["coco"].at(0.5))
    assert (was_drawn, was_drawn_again, second.tolist()) == (True, False, expected)
    for was_drawn, deltas in (
        resampled(a, b, "coco", 0.5, seed=1),
        resampled(a, b, "coco", 0.5, samples=31),
        resampled(a, b, "voc2007", 0.5),
        resampled(a, finding(7, 8), "coco", 0.5),
    ):
        assert was_drawn
        assert deltas.tolist() != expected
    was_drawn, swapped = resampled(b, a, "coco", 0.5)
    assert (was_drawn, (-swapped).tolist()) == (False, expected)


@pytest.mark.parametrize("dropped", [0, 1])
def test_a_comparison_keeps_neither_run_alive(dropped):
    runs = [finding(2, 8), finding(6, 8)]
    aplens.compare(*runs, samples=5)
    watched = weakref.ref(runs.pop(dropped))
    gc.collect()
    assert watched() is None


def test_the_lead_by_preset_is_for_the_size_that_is_asked_for(scenes):
    other = aplens.load(aplens_samples.SCENES_TRUTH, aplens_samples.DETECTOR_B)
    small = [aplens.evaluate(data).summary["APs"] for data in (scenes, other)]
    assert lead_by_preset(scenes, other, "small")["coco"] == pytest.approx(small[1] - small[0])
