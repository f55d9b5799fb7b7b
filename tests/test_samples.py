import numpy as np
import pytest
from pycocotools import mask

import aplens
import aplens_samples as samples
from aplens_samples.make import WRONG_LABELS, make


def test_the_script_makes_the_bundled_files(tmp_path):
    make(tmp_path)
    bundled = [path for path in samples.FOLDER.rglob("*") if path.suffix in (".json", ".csv")]
    assert len(bundled) == 13
    for path in bundled:
        assert (tmp_path / path.relative_to(samples.FOLDER)).read_text() == path.read_text()


def test_they_are_small():
    assert sum(path.stat().st_size for path in samples.FOLDER.rglob("*")) < 3_000_000


def test_the_protocols_visibly_disagree_on_the_first_class(scenes):
    curve = aplens.evaluate(scenes).curve(scenes.classes.labels[0])
    eleven, area = (aplens.compute_ap(curve.recall, curve.precision, name) for name in ("voc2007", "voc2012"))
    assert abs(eleven - area) > 0.02


@pytest.mark.parametrize("run", [samples.DETECTOR_A, samples.DETECTOR_B])
@pytest.mark.parametrize("protocol", ["coco", "voc2007"])
def test_night_is_the_one_weak_slice(run, protocol):
    weak = aplens.weak_slices(aplens.load(samples.SCENES_TRUTH, run), protocol)
    assert [own.slice for own in weak] == [aplens.Slice("timeofday", "night")]


def test_the_planted_labels_are_at_confident_false_positives(scenes_json):
    truth, results = scenes_json
    for position, object_id in WRONG_LABELS.items():
        row = results[position]
        objects = [own for own in truth["annotations"] if own["image_id"] == row["image_id"]]
        alike = [own["bbox"] for own in objects if own["category_id"] == row["category_id"]]
        assert row["score"] > 0.7
        assert object_id in [None, *(own["id"] for own in objects)]
        assert np.max(mask.iou([row["bbox"]], alike, [0] * len(alike)), initial=0) < 0.5


@pytest.mark.parametrize(
    ("truth", "runs", "geometry", "official"),
    [
        (samples.POSES_TRUTH, (samples.POSES_A, samples.POSES_B), "keypoints", "coco"),
        (samples.ORIENTED_TRUTH, (samples.ORIENTED_A, samples.ORIENTED_B), "oriented", "dota"),
    ],
)
def test_other_geometries_have_pictures_and_a_visible_gap(truth, runs, geometry, official):
    for run in runs:
        data = aplens.load(truth, run, keypoints=geometry == "keypoints")
        assert data.geometry.key == geometry
        assert all((data.origin.pictures / name).exists() for name in data.images.names)
        assert (
            abs(aplens.evaluate(data, official, 0.5).map - aplens.evaluate(data, "ultralytics", 0.5).map)
            > 0.1
        )
