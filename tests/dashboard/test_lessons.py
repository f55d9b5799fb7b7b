"""What the lessons show, at every setting, against a pencil that works in fractions."""

import json
import math
import random
import re
from fractions import Fraction
from itertools import accumulate, product

import numpy as np
import pytest
from markupsafe import Markup

from aplens_dashboard.panels.frames import to_json
from aplens_dashboard.panels.lessons import matching, mean, own, surprises, textbook
from aplens_samples import TEXTBOOK_OBJECTS, TEXTBOOK_RANKING

LESSONS = [
    matching.LESSON,
    textbook.RANKING,
    textbook.ENVELOPE,
    textbook.RULERS,
    mean.LESSON,
    own.LESSON,
    surprises.LESSON,
]


class Shown:
    def __init__(self, lesson, **values):
        frame = lesson.draw(lesson.values | values)
        self.html, self.figure = str(frame.slots["text"]), json.loads(to_json(frame))["figures"]["picture"]
        self.text = Markup(self.html.replace("<br>", " ").replace("<td>", " ")).striptags()
        self.traces = {trace.get("uid"): trace for trace in self.figure["data"]}

    def marked(self, attribute):
        return re.findall(rf'data-{attribute}="([^"]*)">([^<]*)', self.html)

    def lists_that_buttons_write(self):
        return [
            json.loads(Markup(sets).unescape())["list"] for sets in re.findall('data-set="(.*?)"', self.html)
        ]


def decimals(fraction, digits=4):
    return f"{math.floor(fraction * 10**digits + Fraction(1, 2)) / 10**digits:.{digits}f}"


def worked_out(written):
    return eval(re.sub(r"\d+", r"Fraction(\g<0>)", written.replace("×", "*")))


def envelope(correct, objects, recalls, divide=Fraction):
    points = [(divide(tp, objects), Fraction(tp, rank)) for rank, tp in enumerate(accumulate(correct), 1)]
    return [max((p for r, p in points if r >= recall), default=Fraction(0)) for recall in recalls]


def heights(correct, objects, rule):
    if rule == "area":
        return envelope(correct, objects, [Fraction(k + 1, objects) for k in range(objects)])
    steps = int(rule.removesuffix("-point")) - 1
    return envelope(correct, objects, [Fraction(k, steps) for k in range(steps + 1)])


def check_sums(shown, correct, objects):
    """The number, the written sum and the drawn points of every rule. Returns each rule's AP."""
    aps = {}
    for rule, written in shown.marked("sum"):
        due = heights(correct, objects, rule)
        aps[rule] = sum(due) / len(due)
        assert worked_out(written) == aps[rule]
        assert dict(shown.marked("reading"))[rule] == decimals(aps[rule])
        if rule != "area" and rule in shown.traces:
            assert shown.traces[rule]["y"] == list(map(float, due))
    assert {"11-point", "area", "101-point"} <= set(aps)
    return aps


def test_your_own_list_agrees_with_a_pencil_and_names_what_floats_give():
    rng, differing = random.Random(0), 0
    for _ in range(120):
        objects = rng.choice([1, 3, 5, 10, 20, 32, 50])
        correct = [rng.random() < 0.6 for _ in range(rng.randrange(25))]
        correct = [hit and tp <= objects for hit, tp in zip(correct, accumulate(correct), strict=True)]
        shown = Shown(
            own.LESSON, list=" ".join("TP" if hit else "FP" for hit in correct), objects=str(objects)
        )
        aps, with_floats = check_sums(shown, correct, objects), {}
        for rule, grid in {"11-point": np.arange(0, 1.1, 0.1), "101-point": np.linspace(0, 1, 101)}.items():
            read, due = envelope(correct, objects, grid, lambda a, b: a / b), heights(correct, objects, rule)
            if (ap := decimals(sum(read) / len(grid))) != decimals(aps[rule]):
                with_floats[rule] = ap
                k = next(k for k in range(len(grid)) if read[k] != due[k])
                said = re.search(
                    rf"gets {ap}\. [^()]*? is {grid[k]},.*? reads (\S+), not (\S+)\.", shown.text
                )
                assert [worked_out(part) for part in said.groups()] == [read[k], due[k]]
        assert dict(shown.marked("with-floats")) == with_floats
        differing += bool(with_floats)
    assert differing > 10


@pytest.mark.parametrize(
    ("typed", "objects"),
    [("TP, FP, TO", "5"), ("0.9,TP\n0.8,TP", "1"), ("0.9,TP\n0.8,FP", ""), ("1 0 " * 101, "200")],
    ids=["a typo", "too many hits", "no objects", "too long"],
)
def test_no_button_rewrites_a_list_that_has_an_error(typed, objects):
    shown = Shown(own.LESSON, list=typed, objects=objects)
    assert 'role="alert"' in shown.html
    assert (shown.lists_that_buttons_write(), shown.marked("reading")) == ([], [])


def test_a_click_too_many_can_be_taken_back():
    too_many = Shown(own.LESSON, list="1 0", objects="1").lists_that_buttons_write()[-3]
    assert Shown(own.LESSON, list=too_many, objects="1").lists_that_buttons_write()[-1] == "1 0"


def test_an_iou_as_shown_passes_the_threshold_just_when_the_verdict_says_so():
    def by_hand(x, y):
        shared = max(110 - abs(x - 145), 0) * max(80 - abs(y - 95), 0)
        return shared, Fraction(shared, 2 * 110 * 80 - shared)

    def off_a_threshold(place):
        twentieths = 20 * by_hand(*place)[1]
        return abs(twentieths - min(max(round(twentieths), 1), 19))

    closest = sorted(product(range(145, 256), range(95, 176)), key=off_a_threshold)[:150]
    for x, y in [*closest, (0, 0), (300, 190), (145, 95), (182, 95)]:
        shared, iou = by_hand(x, y)
        threshold = Fraction(min(max(round(20 * iou), 1), 19), 20)
        shown = Shown(matching.LESSON, x=x, y=y, iou=float(threshold), duplicate=True)
        first, second = (number.removeprefix("IoU ") for _, number in shown.marked("reading"))
        assert first == decimals(iou, len(first) - 2)
        assert f"8,800 + 8,800 − {shared:,} = {17600 - shared:,}" in shown.text
        assert (Fraction(first) >= threshold) == (iou >= threshold) == ("0.9: true" in shown.text)
        assert second == "0.64"  # 7,446 / 11,658
        assert ("0.8: true" in shown.text) == (iou < threshold <= Fraction(second))
        assert ("already found" in shown.text) == (threshold <= min(iou, Fraction(second)))


def test_the_ranking_shows_falling_scores_and_running_counts():
    for rank, tp in enumerate(accumulate(map(int, TEXTBOOK_RANKING)), 1):
        shown, verdict = Shown(textbook.RANKING, rank=rank), "TP" if TEXTBOOK_RANKING[rank - 1] else "FP"
        assert f" {rank} {1.03 - 0.04 * rank:.2f} {verdict} {tp}/{rank} {tp}/25" in shown.text
        assert f"({verdict}): recall" in shown.text


def test_the_envelope_at_every_recall():
    for found, due in enumerate(heights(TEXTBOOK_RANKING, TEXTBOOK_OBJECTS, "area")[:8], 1):
        text = Shown(textbook.ENVELOPE, recall=found / 25).text
        fractions = re.findall(r"(\d+/\d+) = (\d\.\d+)", text)
        assert all(decimals(worked_out(fraction), 3) == number for fraction, number in fractions)
        assert worked_out(fractions[-1][0]) == due if due else "never reached" in text


def test_every_number_of_points_keeps_its_stated_distance_from_the_area():
    for points in [*range(2, 130), 251, 500, 501]:
        shown, rule = Shown(textbook.RULERS, points=points, trapezoid=points % 2 == 0), f"{points}-point"
        aps = check_sums(shown, TEXTBOOK_RANKING, TEXTBOOK_OBJECTS)
        distance = abs(Fraction(decimals(aps[rule])) - Fraction(decimals(aps["area"])))
        assert f"is {decimals(aps[rule])}, which is {decimals(distance)} from" in shown.text
        assert distance <= worked_out(re.search(r"never more than (1/\d+)", shown.text)[1])
        assert rule in shown.traces


def test_the_means_are_those_of_the_cells_shown():
    for column in range(10):
        shown = Shown(mean.LESSON, column=float(column))
        cells, numbers = np.array(shown.figure["data"][0]["text"], float), dict(shown.marked("reading"))
        assert (
            float(numbers["column"]) == cells[-1, column] == pytest.approx(cells[:-1, column].mean(), abs=0.1)
        )
        assert float(numbers["coco"]) == pytest.approx(cells[-1].mean(), abs=0.1)


@pytest.mark.parametrize("case", range(8))
def test_the_sums_of_a_surprise_give_its_numbers(case):
    shown = Shown(surprises.LESSON, case=case)
    sums = [
        [decimals(worked_out(run), 3) for run in text.split(" against ")] for _, text in shown.marked("sum")
    ]
    assert sums == [re.findall(r"\d\.\d+", number) for _, number in shown.marked("reading")]
    assert sums[0] != sums[1]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_step_spells_out_its_abbreviations(lesson):
    text = Shown(lesson).text.lower()
    spelt_out = {
        "ap": "average precision",
        "voc": "visual object classes",
        "coco": "common objects in context",
    }
    for short, long in spelt_out.items():
        assert long in text or not re.search(rf"\b{short}(\b|\d)", text)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_link_may_hold_any_value_of_the_right_type(lesson):
    odd = {
        bool: [True],
        int: [-1, 0, 10**400],
        float: [-1.7e308, 0.0, 0.123456, 1.7e308],
        str: ["", "-1", "²", "<b>\0", "9" * 5000, "1 " * 5000],
    }
    for name, default in lesson.values.items():
        for value in odd[type(default)]:
            assert Shown(lesson, **{name: value}).text
