"""Benchmarks with rules of their own are refused by name, however they are given."""

import pytest

import aplens
from aplens import InputError
from tests.uploads import RESULTS, TRUTH, folder_of, load, map50

FILES = {
    "VisDrone": [
        ("0001.txt", "684,8,273,116,0,0,0,0,\n406,119,265,70,1,4,0,1,\n"),
        ("0001.txt", "684.5,8.2,273.0,116.1,0.91,4,-1,-1\n"),
    ],
    "MOTChallenge": [
        ("gt.txt", "1,1,912,484,97,109,0,7,1\n"),
        ("det.txt", "1,-1,1359.1,413.27,120.26,362.77,2.3092\n"),
        ("gt.txt", "1,1,399,182,121,229,1,-1,-1,-1\r\n"),
        ("MOT17-02.txt", "1, 3, 1359.1, 413.27, 120.26, 362.77, 1, -1, -1, -1\n"),
    ],
    "WIDER FACE": [
        ("val_bbx_gt.txt", "0--Parade/0_Parade_1_465.jpg\n1\n345 211 4 4 2 0 0 0 2 0 \n"),
        ("0_Parade_1_465.txt", "0_Parade_1_465\r\n1\r\n345.5 211 4 4 0.9\r\n"),
        ("label.txt", "# 0--Parade/0_Parade_1_465.jpg\n345 211 4 4\n"),
        ("0_Parade_1_465.txt", "0_Parade_1_465\n0\n"),
    ],
    "CrowdHuman": [
        ("val.odgt", '{"ID": "a", "gtboxes": [{"tag": "person", "fbox": [1, 2, 3, 4]}]}\n'),
        ("dump.json", '{"ID": "a", "dtboxes": [{"score": 0.9, "box": [1, 2, 3, 4]}]}\n'),
    ],
}
# Ground truth and results take turns.
CASES = [(name, *file, k % 2 == 1) for name, files in FILES.items() for k, file in enumerate(files)]


@pytest.mark.parametrize(("name", "file", "text", "is_results"), CASES)
@pytest.mark.parametrize("folder", ["", "set/", "set/below/"])
def test_on_either_side_and_in_a_folder_with_the_other(name, file, text, is_results, folder):
    files = {folder + file: text}
    for attempt in (
        lambda: load(truth=files),
        lambda: load(results=files),
        lambda: aplens.load(folder_of(files | (TRUTH if is_results else RESULTS))),
    ):
        with pytest.raises(InputError, match=f"{name} has scoring rules of its own"):
            attempt()


@pytest.mark.parametrize("name", FILES)
def test_both_sides_in_one_folder(name):
    with pytest.raises(InputError, match=f"{name} has scoring rules"):
        aplens.load(folder_of({f"{k}{file}": text for k, (file, text) in enumerate(FILES[name][:2])}))


@pytest.mark.parametrize(
    "text",
    [
        "0,0.9,20,10,60,40",
        "0,0,0.1,0.3,0.1,0.3,0.4,1",
        "0,0,0.1,0.3,0.1,0.3,0.4,0,0.4,1",
        "0 0,2 0,25 0,2 0,3 0,9",
        "a.jpg\ndog 0.9 20 10 60 40",
    ],
)
def test_text_that_looks_a_little_like_them(text):
    assert map50(load(results={"run/a.txt": text})) == 1
