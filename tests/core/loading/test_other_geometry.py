"""A loaded run can be scored by the other geometries that its files hold."""

import pickle
import shutil
import zipfile

import pytest

import aplens
import aplens_samples as samples
from aplens import InputError
from tests.simulate import awkward_pair, load, with_keypoints


@pytest.fixture
def copied(tmp_path):
    return [shutil.copy(path, tmp_path) for path in (samples.SCENES_TRUTH, samples.DETECTOR_A)]


def test_it_equals_loading_that_geometry_with_the_same_transforms(scenes):
    def narrowed(data):
        return aplens.ScoreCut(0.3)(aplens.Subset(classes=["dog", "cat"])(data))

    masks = aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_A, masks=True)
    assert aplens.evaluate(narrowed(scenes).scored_as("masks")).map == aplens.evaluate(narrowed(masks)).map
    assert aplens.evaluate(scenes.scored_as("masks").scored_as("boxes")).map == aplens.evaluate(scenes).map


def test_files_in_memory_keep_their_options():
    pair = with_keypoints(*awkward_pair(2), count=3)
    wanted = aplens.evaluate(load(*pair, keypoints=True, sigmas=0.2)).map
    assert aplens.evaluate(load(*pair, sigmas=0.2).scored_as("keypoints")).map == wanted


def test_it_outlasts_a_pickle_of_a_zip_and_another_working_folder(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.write(samples.SCENES_TRUTH, "gt.json")
        archive.write(samples.DETECTOR_A, "results.json")
    monkeypatch.chdir(tmp_path)
    data = pickle.loads(pickle.dumps(aplens.load("both.zip/gt.json", "both.zip/results.json")))
    monkeypatch.chdir(tmp_path.parent)
    assert data.scored_as("masks").geometry.key == "masks"


def test_files_that_changed_or_lack_it_are_refused(copied):
    data = aplens.load(*copied)
    with pytest.raises(InputError, match="no 'keypoints', only boxes and masks"):
        data.scored_as("keypoints")
    shutil.copy(samples.DETECTOR_B, copied[1])
    with pytest.raises(InputError, match="other detections"):
        data.scored_as("masks")


def test_files_of_one_geometry_are_not_held():
    data = load(*awkward_pair(1))
    assert (data.geometries, data.origin.reload) == (["boxes"], None)
