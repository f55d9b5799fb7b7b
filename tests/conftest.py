import json

import pytest

import aplens
import aplens_samples as samples


@pytest.fixture(scope="session")
def scenes():
    return aplens.load(samples.SCENES_TRUTH, samples.DETECTOR_A)


@pytest.fixture
def scenes_json():
    return tuple(json.loads(path.read_text("utf-8")) for path in (samples.SCENES_TRUTH, samples.DETECTOR_A))
