"""`aplens compare`, and the table as text, read back by real parsers."""

import csv
import io
import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

import aplens
import aplens_samples as samples
from aplens_dashboard.exports.table_text import FORMATS, caption
from tests.dashboard.test_cli import as_json, run
from tests.simulate import load, one_image

A_THEN_B = (samples.SCENES_TRUTH, samples.DETECTOR_A, samples.DETECTOR_B)
BOXES = [[20 * k, 0, 9, 9] for k in range(4)]
NAMES = [
    "a|b",
    "x_1 & 50%",
    "=cmd()",
    "<b>",
    "two\nlines",
    r"a\|b\input{x}",
    "*a* _b_ `c` [d](e) ![f](g) &amp; ~~h~~",
    "$#^~{--}",
    '-1,"q"',
]


def files(folder, found, objects=BOXES):
    """A ground truth, and a run for each name that finds so many of its four objects."""
    truth, results = one_image(objects, BOXES)
    contents = {"gt": truth} | {name: results[:count] for name, count in found.items()}
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [folder / f"{name}.json" for name in contents]


@pytest.fixture(scope="module")
def awkward():
    """The text of a table in some format. Its caption has a name too, since a run is changed."""
    data = load(*one_image(BOXES, BOXES))
    board = aplens.rank_runs(dict.fromkeys(NAMES, data) | {"<i>_&": aplens.ScoreCut(0.8)(data)}, samples=5)
    return lambda name: FORMATS[name].write(board, caption(board, "coco"))


def test_the_table_and_the_json_have_the_librarys_numbers(scenes):
    pair = aplens.compare(aplens.load(*A_THEN_B[::2]), scenes, "voc2012", 0.75)
    options = ("--protocol", " VOC2012", "--iou", "0.75")
    printed, content = run("compare", *A_THEN_B, *options), as_json("compare", *A_THEN_B, *options)
    best, second = content["runs"]
    assert (best["run"], best["map"], second["map"]) == ("detector-a", pair.b.map, pair.a.map)
    assert (second["behind_low"], second["behind_high"]) == pair.interval
    assert printed.stdout.lstrip().startswith(pair.verdict("detector-b", "detector-a"))
    for said in (f"{100 * second['low']:.1f} to {100 * second['high']:.1f}", "voc2012 protocol at IoU 0.75"):
        assert said in printed.stdout


def test_checkpoints_get_a_trend_in_their_own_order(tmp_path):
    printed = run(
        "compare", *files(tmp_path, {"epoch10": 4, "epoch2": 1, "last": 4}), "--protocol", "voc2012"
    )
    assert "▁█ mAP rises from 25.0 at epoch 2 to 100.0 at epoch 10" in printed.stdout


def test_with_a_format_the_output_is_only_the_table_and_findings_still_show():
    result = run("compare", *A_THEN_B, samples.PLANTED_MISTAKES, "--format", "CSV", "--max-drop", 5)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(row["run"], row["rank"]) for row in rows] == [
        ("detector-a", "1"),
        ("detector-b", "2"),
        ("planted", "3"),
    ]
    for said in (
        "coco protocol at IoU 0.50:0.95",
        "boxes",
        "1,000 bootstrap",
        "errors in the files of planted",
    ):
        assert said in rows[0]["method"]
    assert "planted: 2 errors" in result.stderr
    assert (result.exit_code, result.stderr.count("below the baseline")) == (1, 1)


@pytest.mark.parametrize(
    ("found", "objects", "points", "status", "said"),
    [
        ({"main": 4, "new": 3}, BOXES, 25, 0, "No run is more than 25 points below the baseline, main."),
        ({"main": 4, "new": 3}, BOXES, 24.9, 1, "new is 25.00 points below the baseline, main"),
        ({"main": 2, "new": 4, "newer": 2}, BOXES, 0, 0, "No run is more"),
        ({"main": 4, "new": 0}, BOXES, 99, 1, "new is 100.00 points below"),
        ({"main": 4, "new": 4}, [(BOXES[0], {"difficult": 1})], 100, 1, "new has no mAP"),
    ],
)
def test_max_drop_gives_the_exit_status(tmp_path, found, objects, points, status, said):
    arguments = ("compare", *files(tmp_path, found, objects), "--protocol", "voc2012", "--max-drop", points)
    for more in ((), ("--json",), ("--format", "md"), ("--format", "csv")):
        result = run(*arguments, *more)
        assert result.exit_code == status
        assert said in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*A_THEN_B, "--format", "docx"], "They are: md, latex, csv"),
        ([*A_THEN_B, "--format", "md", "--json"], "not both"),
        ([*A_THEN_B, "--max-drop", "nan"], "0 or more"),
        ([*A_THEN_B, "--max-drop", "-1"], "0 or more"),
        ([*A_THEN_B[:2], "--max-drop", "1"], "needs two runs"),
        ([*A_THEN_B, "nothing.json", "--max-drop", "1"], "no such file"),
        ([*A_THEN_B, "--protocol", "cocoo"], "nearest are: coco"),
        ([*A_THEN_B, *[samples.DETECTOR_A] * 49], "51 runs is over the limit of 50"),
    ],
)
def test_bad_input_is_status_2(arguments, message):
    result = run("compare", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_runs_that_would_fill_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(aplens.limits, "RUN_ROWS", 2000)
    assert "The runs up to detector-b" in run("compare", *A_THEN_B).stderr


class Rendered(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []


def test_names_stay_text_in_markdown(awkward):
    page = Rendered(MarkdownIt().enable(["table", "strikethrough"]).render(awkward("md")))
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert page.texts[10:-1:9] == [name.replace("\n", " ") for name in [*NAMES, "<i>_&"]]
    assert "In <i>_&:" in page.texts[-1]


def test_names_stay_text_in_csv(awkward):
    names = [row["run"] for row in csv.DictReader(io.StringIO(awkward("csv")))]
    assert names[:-1] == [f"'{name}" if name[0] in "=-" else name for name in NAMES]


def test_names_stay_text_in_latex(awkward):
    names = [line.split(" & ")[1] for line in awkward("latex").splitlines() if line.startswith("1 &")]
    assert names[:6] == [
        r"a\textbar{}b",
        r"x\_1 \& 50\%",
        "=cmd()",
        r"\textless{}b\textgreater{}",
        "two lines",
        r"a\textbackslash{}\textbar{}b\textbackslash{}input\{x\}",
    ]
    assert names[7] == r"\$\#\textasciicircum{}\textasciitilde{}\{-{}-\}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_compiles_without_a_package(awkward, tmp_path):
    document = rf"\documentclass{{article}}\begin{{document}}{awkward('latex')}\end{{document}}"
    (tmp_path / "table.tex").write_text(document, "utf-8")
    line = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "table.tex"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
