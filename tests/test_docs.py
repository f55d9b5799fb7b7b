"""The docs' examples run, and print what the docs say."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aplens_samples
from aplens._util import limits
from aplens_dashboard.cli.arguments import app
from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def in_the_scenes(tmp_path, monkeypatch):
    shutil.copytree(aplens_samples.FOLDER, tmp_path / "samples")
    monkeypatch.chdir(tmp_path / "samples" / "scenes")


def test_the_examples_of_diagnosis(in_the_scenes):
    names = {}
    for block in blocks(ROOT / "docs" / "diagnosis.md", "python"):
        exec(block, names)
    assert names["weak"][0].slice.value == "night"


def test_python_examples(in_the_scenes):
    names = {}
    for block in blocks(ROOT / "docs" / "library.md", "python"):
        exec(block, names)
    assert Path("epoch-1", "results.json").exists()


@pytest.mark.parametrize(
    "block",
    [block for page in PAGES for block in blocks(page, "console")],
    ids=lambda block: block.split()[2],
)
def test_transcripts(in_the_scenes, block):
    command, _, shown = block.partition("\n")
    printed = CliRunner().invoke(app, shlex.split(command)[2:], env={"COLUMNS": "100"}).stdout
    assert printed.split() == shown.split()


def test_the_generated_tables_are_current():
    page = generate.PAGE.read_text("utf-8")
    assert generate.generated(page) == page


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs" / "formats.md").read_text("utf-8")
    for limit in (
        limits.FILES,
        limits.ROWS,
        limits.CLASSES,
        limits.OVERLAPS,
        limits.MASK_PIXELS,
        limits.MASK_CHARACTERS,
        limits.ROW_ORDER_PIXELS,
        limits.OUTLINE_PIXELS,
        limits.RANKED_ROWS,
    ):
        assert f"| {limit:,} |" in page
    for limit in (limits.FILE_BYTES, limits.JSON_BYTES, limits.TEXT_BYTES, limits.ZIP_BYTES):
        assert f"| {limit >> 30} GiB |" in page or f"| {limit >> 20} MiB |" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
