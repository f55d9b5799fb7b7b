import numpy as np
import pytest

from aplens import NMS, DetectionCap, ScoreCut
from aplens.analysis.export_settings import levellings
from tests.pipelines import detector, exported, ground_truth
from tests.simulate import load

TRUTH = ground_truth(0)


def found(loose, strict, truth=TRUTH):
    return [step.setting.transform for step in levellings(load(truth, loose), load(truth, strict))]


@pytest.mark.parametrize("same_model", [True, False])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"cut": 0.05}, [ScoreCut(0.05)]),
        ({"cut": 0.25}, [ScoreCut(0.25)]),
        ({"cut": 0.7}, [ScoreCut(0.7)]),
        ({"nms": 0.45}, [NMS(0.45)]),
        ({"nms": 0.5, "across_classes": True}, [NMS(0.5, True)]),
        ({"cap": 10}, [DetectionCap(10)]),
        ({"cut": 0.1, "nms": 0.5, "cap": 10}, [ScoreCut(0.1), NMS(0.5), DetectionCap(10)]),
    ],
)
def test_each_setting_is_found_with_its_value(settings, expected, same_model):
    loose, strict = detector(TRUTH, 1), exported(detector(TRUTH, 1 if same_model else 2), **settings)
    assert (found(loose, strict), found(strict, loose)) == (expected, [])


# The last three look like a cut: behind a cap that fills every image, and twice by a chance gap.
@pytest.mark.parametrize("seed", [*range(24), 30, 123, 168])
def test_nothing_is_blamed_between_two_models_exported_alike(seed):
    rng = np.random.default_rng(seed)
    truth = ground_truth(seed, int(rng.choice([15, 50, 150])))
    options = {"cut": [None, 0.001, 0.05, 0.25], "nms": [None, 0.5, 0.7], "cap": [None, 10, 20, 100]}
    settings = {name: values[rng.integers(len(values))] for name, values in options.items()}
    one, other = (
        exported(detector(truth, 100 * seed + k, rng.uniform(-1.5, 1.5), rng.uniform(0.04, 0.1)), **settings)
        for k in (1, 2)
    )
    assert (found(one, other, truth), found(other, one, truth)) == ([], [])


@pytest.mark.parametrize("digits", [2, 3])
def test_rounded_scores_show_a_cut_and_fake_none(digits):
    def rounded(rows):
        return [row | {"score": round(row["score"], digits)} for row in rows]

    loose = rounded(detector(TRUTH, 1))
    assert found(loose, rounded(exported(detector(TRUTH, 2), cut=0.25))) == [ScoreCut(0.25)]
    assert found(loose, rounded(detector(TRUTH, 2, bias=3))) == []


def test_an_nms_shows_through_boxes_that_were_rounded_after_it():
    strict = [
        row | {"bbox": [round(v) for v in row["bbox"]]} for row in exported(detector(TRUTH, 2), nms=0.5)
    ]
    assert found(detector(TRUTH, 1), strict) == [NMS(0.5)]


def test_an_nms_shows_through_boxes_that_were_clipped_after_it():
    truth = TRUTH | {"images": [image | {"width": 280, "height": 280} for image in TRUTH["images"]]}

    def clipped(x, y, w, h):
        left, top, right, bottom = np.clip([x, y, x + w, y + h], 0, 280).tolist()
        return [left, top, right - left, bottom - top]

    strict = [row | {"bbox": clipped(*row["bbox"])} for row in exported(detector(TRUTH, 2), nms=0.4)]
    assert found(detector(TRUTH, 1), strict, truth) == [NMS(0.4)]


def test_results_with_one_score_are_no_cut():
    assert found(detector(TRUTH, 1), [row | {"score": 1} for row in detector(TRUTH, 2)]) == []


def test_a_few_rows_of_one_model_are_enough():
    truth = ground_truth(3, images=3)
    rows = detector(truth, 1)
    for settings in ({"cut": 0.123}, {"nms": 0.33}, {"cap": 7}):
        strict = exported(rows, **settings)
        (step,) = levellings(load(truth, rows), load(truth, strict))
        assert step.kept.tolist() == [row in strict for row in rows]


def test_rows_that_one_file_lacks_for_another_reason_are_no_setting():
    rows = detector(TRUTH, 1)
    assert found(rows, [row for row in rows if row["bbox"][2] > 40]) == []
    assert found(rows, [row for row in rows if row["category_id"] != 2]) == []
