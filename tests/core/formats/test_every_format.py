"""One dataset gives one mAP in any format, however it was saved; a damaged one gives `InputError`."""

import random
import re
from functools import cache
from itertools import cycle, product

import pytest

import aplens
from aplens._util.files import MemoryPath, child
from tests import tool_writers, writers
from tests.simulate import awkward_pair, load
from tests.writers import RESULTS, TRUTHS, Pair

# Off the grid of the boxes, so that the rounding of 0-1 units cannot move an IoU across a threshold.
IOU = (0.4993, 0.7007)


@cache
def pair_and_map(seed=0):
    truth, results = awkward_pair(seed, flags=False, tied=False, images=12)
    rng = random.Random(seed)
    for row in truth["annotations"] + results:
        row["bbox"] = [value + rng.randrange(1, 5) / 2 for value in row["bbox"]]
    return Pair(truth, results), aplens.evaluate(load(truth, results), "coco", IOU).map


def files_of(truth, results, seed=0):
    pair = pair_and_map(seed)[0]
    return truth(pair), results(pair), pair.side_files()


def map_on_disk(folder, truth_files, result_files, side_files):
    writers.write(folder, side_files)
    data = aplens.load(writers.write(folder, truth_files), writers.write(folder, result_files))
    return aplens.evaluate(data, "coco", IOU).map


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("results", RESULTS)
@pytest.mark.parametrize("seed", range(2))
def test_every_pairing(tmp_path, truth, results, seed):
    assert map_on_disk(tmp_path, *files_of(truth, results, seed)) == pytest.approx(
        pair_and_map(seed)[1], abs=1e-12
    )


# Pairing the tools' formats with all others would take minutes.
TOOL_PAIRS = [(truth, writers.text_results) for truth in tool_writers.TRUTHS] + [
    (writers.coco_truth, results) for results in tool_writers.RESULTS
]


@pytest.mark.parametrize(
    ("truth", "results"),
    [
        *product(tool_writers.TRUTHS, [writers.ultralytics_results, writers.yolo_results]),
        *product([writers.yolo_truth, writers.voc_truth], tool_writers.RESULTS),
        *zip(tool_writers.TRUTHS, cycle(tool_writers.RESULTS)),
    ],
)
def test_a_few_pairings_of_each_tool(tmp_path, truth, results):
    assert map_on_disk(tmp_path, *files_of(truth, results, 1)) == pytest.approx(pair_and_map(1)[1], abs=1e-12)


@pytest.mark.parametrize(("truth", "results"), [*zip(TRUTHS, RESULTS, strict=False), *TOOL_PAIRS])
def test_a_folder_that_holds_both(tmp_path, truth, results):
    for files in files_of(truth, results):
        writers.write(tmp_path, files)
    assert aplens.evaluate(aplens.load(tmp_path), "coco", IOU).map == pytest.approx(
        pair_and_map()[1], abs=1e-12
    )


def is_rows(name):
    return name.endswith((".csv", ".txt"))


def european(name, text):
    """A spreadsheet leaves the text in a quoted cell as it is."""
    marks = {",": ";", ".": ","}
    changed = re.sub(r'"[^"]*"|,|(?<=\d)\.(?=\d)', lambda found: marks.get(found[0], found[0]), text)
    return changed if is_rows(name) else text


def upper_header(name, text):
    header, _, rest = text.partition("\n")
    return f"{header.upper()}\n{rest}" if name.endswith(".csv") else text


WAYS_TO_SAVE = {
    "BOM": lambda name, text: text.encode("utf-8-sig"),
    "UTF-16": lambda name, text: text.encode("utf-16"),
    "Windows-1252": lambda name, text: text.encode("cp1252"),
    "CRLF": lambda name, text: text.replace("\n", "\r\n"),
    "blank lines": lambda name, text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": lambda name, text: text.rstrip("\n"),
    "semicolons and decimal commas": european,
    "tabs": lambda name, text: text.replace(",", "\t") if name.endswith(".csv") else text,
    "header case": upper_header,
    "title": lambda name, text: (
        "Validation set, exported 2026\n\n" + text if is_rows(name) and text else text
    ),
}
EACH_FORMAT = [(truth, writers.text_results) for truth in TRUTHS] + [
    (writers.yolo_truth, results) for results in RESULTS
]
EACH_FORMAT += TOOL_PAIRS


@pytest.mark.parametrize(("truth", "results"), EACH_FORMAT)
@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_as_people_save_it(tmp_path, truth, results, way):
    saved = [
        {name: WAYS_TO_SAVE[way](name, text) for name, text in files.items()}
        for files in files_of(truth, results)
    ]
    assert map_on_disk(tmp_path / "my données", *saved) == pytest.approx(pair_and_map()[1], abs=1e-12)


@pytest.mark.parametrize(("truth", "results"), EACH_FORMAT)
def test_stray_files(tmp_path, truth, results):
    strays = {
        ".DS_Store": b"\0\1",
        "._0001.txt": b"\0\5",
        "Thumbs.db": b"\xd0\xcf",
        "README.txt": "Took 3 4 5 6 hours",
        "notes.txt": "Checked twice.",
        "x.cache": "?",
    }
    sides = files_of(truth, results)
    for files in sides[:2]:
        folder, slash, _ = next(iter(files)).rpartition("/")
        files |= {folder + slash + name: content for name, content in strays.items()}
    assert map_on_disk(tmp_path, *sides) == pytest.approx(pair_and_map()[1], abs=1e-12)


def damaged(content, rng):
    at = rng.randrange(len(content) + 1)
    junk = rng.choice(
        [
            b"NaN",
            b"-",
            b'"',
            b"\n",
            b",",
            b"\0",
            b"\xff\xfe",
            b"1e999",
            b"[",
            b"<",
            b"null",
            b" ",
            b"9" * 400,
            b"x",
            b"inf ",
        ]
    )
    number = rng.choice(list(re.finditer(rb"[\d.]+", content)) or [re.match(b"", content)])
    return rng.choice(
        [
            content[:at],
            content[:at] + junk + content[at:],
            content[:at] + content[at + 9 :],
            rng.randbytes(60),
            b"",
            content[: number.start()] + junk + content[number.end() :],
        ]
    )


@pytest.mark.parametrize(("truth", "results"), EACH_FORMAT)
def test_damage_is_an_input_error_or_nothing(truth, results):
    rng, sides, refusals = random.Random(0), files_of(truth, results), 0
    for _ in range(40):
        files = {name: text.encode() for side in sides for name, text in side.items()}
        victim = rng.choice(list(rng.choice(sides)))
        root = MemoryPath.tree(files | {victim: damaged(files[victim], rng)})
        try:
            data = aplens.load(*(child(root, next(iter(side)).split("/")[0]) for side in sides[:2]))
        except aplens.InputError:
            refusals += 1
        else:
            result = aplens.evaluate(data, "voc2012")
            assert 0 <= result.map <= 1 or (data.images.relative.any() and "sizes" in result.undefined)
    assert refusals >= 5
