"""Random trees of known content give the right number or a refusal, and every file is accounted for."""

import zipfile

import numpy as np
import pytest

import aplens
from tests.core.loading.trees import as_coco, random_tree
from tests.simulate import load
from tests.writers import write

IOU = 0.4993  # off the boxes' grid, so that the rounding of 0-1 units moves no match


def numbers(data):
    result = aplens.evaluate(data, "coco", IOU)
    table = result.per_class.query("objects > 0").sort_index()
    return [*table["ap"], *table["objects"], result.detections.sum()]


def loaded(tmp_path, seed, may_repeat):
    pictures, files, truth, results = random_tree(seed, tmp_path, may_repeat)
    if seed % 5 == 0:
        with zipfile.ZipFile(root := tmp_path / "all.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        write(root := tmp_path, files)
    data = aplens.load(root / truth, root / results)
    np.testing.assert_allclose(numbers(data), numbers(load(*as_coco(pictures))), rtol=0, atol=1e-12)
    return data, files, truth, results


@pytest.mark.parametrize("seed", range(240))
def test_distinct_names_always_load_and_every_file_is_accounted_for(tmp_path, seed):
    data, files, truth, results = loaded(tmp_path, seed, may_repeat=False)
    if truth.endswith((".yaml", ".yml")):  # then only the stated split is met
        return
    met = [name for name in files if any(f"{name}/".startswith(f"{given}/") for given in (truth, results))]
    account = data.origin.account
    counted = sum(entry.files for entry in account.used)
    counted += sum(entry.count for entry in account.left_out if entry.noun.endswith("file"))
    counted += sum(any(f"/{name}," in helper for helper in account.helpers) for name in met)
    assert counted == sum(not name.lower().endswith((".jpg", ".png", ".heif")) for name in met), (
        account.lines()
    )


def test_repeated_names_give_the_right_number_or_a_refusal(tmp_path):
    refusals = 0
    for seed in range(480):
        (folder := tmp_path / str(seed)).mkdir()
        try:
            loaded(folder, seed, may_repeat=True)
        except aplens.InputError as refusal:
            assert "several images go by the name" in str(refusal), seed
            refusals += 1
        except AssertionError as wrong:
            pytest.fail(f"seed {seed}: {wrong}")
    assert 0 < refusals < 480 / 3
