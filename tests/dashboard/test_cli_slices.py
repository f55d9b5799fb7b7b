import pytest

import aplens
from tests.dashboard.test_cli import PAIR, as_json, run


def test_eval_by_a_field_gives_the_librarys_table(scenes):
    (printed,), table = as_json("eval", *PAIR, "--by", "Shape")["slices"], aplens.slices(scenes, "shape")
    assert (printed["protocol"], printed["field"]) == ("coco", "shape")
    assert [(row["value"], row["map"], row["low"]) for row in printed["rows"]] == list(
        table[["map", "low"]].itertuples(name=None)
    )
    lines = run("eval", *PAIR, "--by", "Shape").stdout.splitlines()
    for value, row in table.iterrows():
        line = next(line for line in lines if line.startswith(value))
        assert f"{100 * row['map']:.2f}   {100 * row['low']:.1f} to {100 * row['high']:.1f}" in line


def test_eval_by_a_field_follows_the_protocols_and_thresholds(scenes):
    printed = as_json("eval", *PAIR, "--by", "size", "--protocol", "voc2007,coco", "--iou", "0.75")["slices"]
    assert [own["rows"][0]["map"] for own in printed] == pytest.approx(
        [aplens.evaluate(scenes, name, 0.75).of_size("small").map for name in ("voc2007", "coco")]
    )


def test_an_unknown_field_lists_those_that_exist():
    result = run("eval", *PAIR, "--by", "weather")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "There is no field “weather”" in result.stderr
    assert "“size”, “shape”" in result.stderr
