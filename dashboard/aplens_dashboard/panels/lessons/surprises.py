"""Step 7: tiny cases on which real evaluators disagree."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from aplens import PROTOCOLS, Dataset, Protocol, evaluate, from_ranking
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import Spec
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import (
    Lesson,
    boxes_figure,
    layout,
    one_image,
    paragraphs,
    terms,
    within,
)

_EVALUATORS = {
    "voc2007": "VOC2007",
    "voc2012": "VOC2012",
    "coco": "COCO",
    "ultralytics": "Ultralytics",
    "ultralytics-8.4.36": "Ultralytics up to 8.4.36",
    "mmdet": "MMDetection",
    "fiftyone": "FiftyOne",
}


class Surprise(NamedTuple):
    name: str
    story: str
    runs: Sequence[Dataset]
    sides: dict[str, Protocol]
    sums: Sequence[str]  # for each side, how to get its number by hand
    canvas: tuple[float, float] | None = None  # to draw the boxes, rather than the curve


def _presets(*names: str) -> dict[str, Protocol]:
    return {_EVALUATORS[name]: PROTOCOLS[name].at(0.5) for name in names}


@cache
def surprises() -> list[Surprise]:
    eleven = _presets("voc2007")
    return [
        Surprise(
            "A perfect detector",
            "All five objects are found, and nothing else. Ultralytics joins 101 points with lines and sets "
            "the last to 0, so the final strip is only half full.",
            [from_ranking([True] * 5, 5)],
            _presets("ultralytics", "coco"),
            ["(99 + 1/2) / 100", "101 × 1 / 101"],
        ),
        Surprise(
            "One object of ten",
            "One detection, a true positive, for ten objects. Older Ultralytics draws a ramp from the last "
            "point down to recall 1, and so credits recall that was never reached.",
            [from_ranking([True], 10)],
            _presets("ultralytics-8.4.36", "coco"),
            ["1/10 + 9/10 × 1/2", "11 × 1 / 101"],
        ),
        Surprise(
            "Lost to rounding",
            f"Three objects of ten are found, so recall is {3 / 10}. But VOC2007's code computes its fourth "
            f"point as 3 × 0.1, which in floating point is {3 * 0.1}. It lies just past the curve's end, and "
            "counts as 0.",
            [from_ranking([True] * 3, 10)],
            eleven | {"With exact points": replace(eleven["VOC2007"], recall_grid="exact")},
            ["3 × 1 / 11", "4 × 1 / 11"],
        ),
        Surprise(
            "One more pixel",
            "Two boxes of 10 × 10 pixels lie 3.5 apart. VOC counts both end pixels, adding 1 to every width "
            "and height, so its IoU is 82.5/159.5, over the threshold. MMDetection adds nothing: 65/135.",
            [one_image([(6, 4, 10, 10)], [(9.5, 4, 10, 10)])],
            _presets("voc2012", "mmdet"),
            ["1 / 1", "0 / 1"],
            (27, 18),
        ),
        Surprise(
            "Already taken",
            "Both detections fit the left object best, and the first takes it. VOC calls the second a "
            "duplicate. COCO lets it try the other object, which it also overlaps enough.",
            [one_image([(50, 45, 150, 90), (95, 45, 150, 90)], [(46, 48, 150, 80), (68, 56, 150, 92)])],
            _presets("voc2012", "coco"),
            ["1 / 2", "101 × 1 / 101"],
            (300, 190),
        ),
        Surprise(
            "Equal scores",
            "For one object, a false positive and a true positive have the same score. COCO takes them as "
            "they come, here the false one first. FiftyOne puts the true one first.",
            [from_ranking([False, True], 1, [0.9, 0.9])],
            _presets("fiftyone", "coco"),
            ["101 × 1 / 101", "101 × 1/2 / 101"],
        ),
        Surprise(
            "A difficult object",
            "The detector misses an object that is marked as difficult. VOC does not count such objects. "
            "COCO has no such mark, so for it half of the objects are missed.",
            [one_image([(35, 45, 120, 100), (205, 100, 55, 45)], [(40, 50, 120, 100)], [False, True])],
            _presets("voc2012", "coco"),
            ["1 / 1", "51 × 1 / 101"],
            (300, 190),
        ),
        Surprise(
            "The winner flips",
            "Of 20 objects, A finds four without a mistake. B makes one mistake and then finds five. Its "
            "extra recall falls between two of VOC2007's points, so only the area sees it.",
            [from_ranking([True] * 4, 20), from_ranking([False] + [True] * 5, 20)],
            _presets("voc2007", "voc2012"),
            ["3 × 1 / 11 against 3 × 5/6 / 11", "4 × 1 / 20 against 5 × 5/6 / 20"],
        ),
    ]


def _picture(case: Surprise) -> Spec:
    names, rules = list(case.sides), list(case.sides.values())
    if case.canvas:
        return boxes_figure(case.runs[0], rules[0], *case.canvas)
    curves = [evaluate(data, side).curve("object") for side in rules for data in case.runs]
    if len(case.runs) > 1:
        return figures.difference.spec(["A", "B"], curves[:2], [rules[1]] * 2)
    if rules[0].recall_grid != rules[1].recall_grid:
        return figures.pr_curve.spec(curves[0], rules[0], [rules[0].integration])
    return figures.difference.spec(names, curves, rules)


def _draw(values: Values) -> Frame:
    cases = surprises()
    case = cases[within(values["case"], 0, len(cases) - 1)]
    buttons = (
        controls.button(other.name, {"case": k}, "on" if other is case else "plain")
        for k, other in enumerate(cases)
    )
    text = tag("div.ap-buttons", *buttons) + tag("div.ap-apart") + paragraphs(case.story)
    for (name, rules), written, colour in zip(
        case.sides.items(), case.sums, (style.AMBER, style.BLUE), strict=True
    ):
        results = [evaluate(data, rules) for data in case.runs]
        aps, below = (
            [f"{result.map:.3f}" for result in results],
            "AP = " + tag("span", written, data_sum=True),
        )
        if len(aps) > 1:
            winner = "AB"[results[1].map > results[0].map]
            text += snippets.reading(
                f"{name}: {winner} wins", below, f"A {aps[0]} · B {aps[1]}", style.GREY, "ap"
            )
            continue
        if case.canvas:
            for row, score in enumerate(case.runs[0].detections.score):
                verdict, why = results[0].matches_at().describe(row)
                below += tag("br") + f"Score {score:.1f}: {verdict}, {why}"
        text += snippets.reading(name, below, aps[0], colour, "ap")
    shown = f" The picture shows the verdicts of {next(iter(case.sides))}." if case.canvas else ""
    text += snippets.muted("The IoU threshold is 0.50.", shown) + terms("AP", "IoU", "VOC", "COCO")
    return Frame({"picture": _picture(case)}, {"text": text})


LESSON = Lesson(
    "Surprises",
    "Where real evaluators disagree",
    "Pick a case. Each is small enough to check by hand.",
    layout(),
    {"case": 0},
    _draw,
)
