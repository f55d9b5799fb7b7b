"""The analyses on keypoints, oriented boxes, LVIS and Open Images."""

from dataclasses import replace

import numpy as np
import pytest

import aplens
from aplens.analysis.compare import lead_by_preset
from aplens.analysis.error_types import BACKGROUND, BOTH, DUPLICATE, WRONG_CLASS
from aplens.analysis.operating import confusion
from aplens.analysis.tables import class_table, map_by_iou, usual_gap, usual_protocols
from tests.gathered import KINDS, dataset, gathered, partly_labelled, poses


@pytest.mark.parametrize(
    ("kind", "protocols", "gap"),
    [
        ("people", "coco ultralytics", "ultralytics coco"),
        ("paws without sigmas", "ultralytics coco", "ultralytics coco"),
        ("ships", "dota ultralytics coco", "ultralytics dota"),
        ("lvis", "lvis lvis-fixed coco", "coco lvis"),
        ("open-images", "open-images voc2012 coco", "coco open-images"),
    ],
)
def test_what_is_shown_unasked(kind, protocols, gap):
    assert (usual_protocols(dataset(kind)), usual_gap(dataset(kind))) == (
        protocols.split(),
        tuple(gap.split()),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_analysis_uses_the_files_own_protocol(kind):
    data = dataset(kind)
    own, rules = next(iter(data.protocols.items()))
    result = aplens.evaluate(data, own, 0.5)
    assert own in [match.name for match in aplens.identify(data, f"{result.map:.6f}")]

    errors, matches = aplens.error_types(data), result.matches_at()
    assert (errors.map, sum(errors.counts()[:5])) == (result.map, matches.having(aplens.Verdict.FP).sum())
    for error in (BOTH, DUPLICATE, BACKGROUND):
        without = replace(data, detections=data.detections.take(errors.kind != error))
        np.testing.assert_allclose(errors.fixed[error], aplens.evaluate(without, own, 0.5).ap)
    assert all(case.why for error in range(6) for case in errors.cases(error))

    counts = confusion(matches, 0).counts(np.arange(len(data.classes)))
    assert counts.sum(axis=1)[:-1].tolist() == result.objects.tolist()
    assert counts.trace() == matches.having(aplens.Verdict.TP).sum()
    assert class_table(data, rules, 0.5)["best F1"].max() > 0.5

    cut = aplens.ScoreCut(0.3)(data)
    assert aplens.compare(data, cut, own, samples=20).interval[1] < 0
    assert lead_by_preset(data, cut).index.tolist() == list(data.protocols)


def test_words_name_the_similarity():
    people, ships = dataset("people"), dataset("ships")
    assert aplens.identify(people, "50").HEADER[1] == "OKS"
    assert "no OKS above" in aplens.error_types(people).meanings["background"]
    assert map_by_iou(ships, ships.protocols, [0.5]).index.name == "IoU or ProbIoU threshold"


def test_a_detection_inside_a_group_of_another_class_has_the_wrong_class():
    truth = {"boxes": [[0, 0, 99, 99]], "labels": [1], "iscrowd": [1], "neg_category_ids": [2]}
    found = {"boxes": [[5, 5, 9, 9]], "labels": [2], "scores": [1]}
    errors = aplens.error_types(gathered(([found], [truth]), "open-images").dataset())
    assert (errors.kind.tolist(), errors.overall["wrong class"]) == ([WRONG_CLASS], 1)


def test_runs_must_share_their_keypoints_sigmas_and_verified_labels():
    predictions, targets = poses(5)
    moved = [target | {"keypoints": target["keypoints"] + (1, 0, 0)} for target in targets]
    unchecked = [target | {"neg_category_ids": []} for target in partly_labelled()[1]]
    for kind, other in [
        ("paws", dataset("paws without sigmas")),
        ("paws without sigmas", gathered((predictions, moved), keypoints=True).dataset()),
        ("lvis", gathered((partly_labelled()[0], unchecked)).dataset()),
    ]:
        with pytest.raises(aplens.InputError, match="different ground truths"):
            aplens.compare(dataset(kind), other)


def test_nms_and_the_sweep_go_by_oks():
    points = np.dstack([np.arange(34.0).reshape(1, 17, 2), np.zeros((1, 17))])
    found = {
        "keypoints": np.vstack([points, points, points[:, ::-1]]),
        "labels": [1] * 3,
        "scores": [3, 2, 1],
    }
    data = gathered(([found], [{"keypoints": points[:, :, :2], "labels": [1]}]), keypoints=True).dataset()
    assert aplens.NMS(0.5)(data).detections.score.tolist() == [3, 1]
    assert aplens.sweep(data).score == pytest.approx(1 / 3)
    with pytest.raises(aplens.InputError, match="Set the sigmas"):
        aplens.sweep(dataset("paws without sigmas"))
