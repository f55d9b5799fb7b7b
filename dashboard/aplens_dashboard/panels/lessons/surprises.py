"""Step 7: tiny cases on which real evaluators disagree."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from aplens import PROTOCOLS, Dataset, Protocol, evaluate, from_ranking
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import Spec
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, boxes_figure, layout, one_image, paragraphs


class Surprise(NamedTuple):
    name: str
    story: str
    runs: Sequence[Dataset]
    sides: dict[str, Protocol]
    canvas: tuple[float, float] | None = None  # to draw the boxes, rather than the curve


def _presets(*names: str) -> dict[str, Protocol]:
    return {name: PROTOCOLS[name].at(0.5) for name in names}


@cache
def surprises() -> list[Surprise]:
    eleven = _presets("voc2007")
    return [
        Surprise(
            "A perfect detector",
            "Every object is found, and nothing else. Ultralytics joins 101 points with lines and sets the "
            "last to 0, so the final strip is only half full.",
            [from_ranking([True] * 5, 5)],
            _presets("ultralytics", "coco"),
        ),
        Surprise(
            "One object of ten",
            "One detection, which is right, for ten objects. Older Ultralytics draws a ramp from the last "
            "point down to recall 1, and so credits recall that was never reached.",
            [from_ranking([True], 10)],
            _presets("ultralytics-8.4.36", "coco"),
        ),
        Surprise(
            "Lost to rounding",
            f"Three objects of ten are found, so recall is {3 / 10}. But VOC2007's fourth point is 3 × 0.1, "
            f"which a computer makes {3 * 0.1}. It lies just past the curve's end, and counts as 0.",
            [from_ranking([True] * 3, 10)],
            eleven | {"with exact points": replace(eleven["voc2007"], recall_grid="exact")},
        ),
        Surprise(
            "One more pixel",
            "VOC counts both end pixels, adding 1 to every width and height. For this small box that lifts "
            "the IoU over the threshold. MMDetection does not add it.",
            [one_image([(6, 4, 10, 10)], [(9.5, 4, 10, 10)])],
            _presets("voc2012", "mmdet"),
            (27, 18),
        ),
        Surprise(
            "Already taken",
            "Both detections fit the left object best. VOC calls the second a duplicate. COCO lets it try "
            "the right object, which it also overlaps enough.",
            [one_image([(50, 45, 150, 90), (95, 45, 150, 90)], [(46, 48, 150, 80), (68, 56, 150, 92)])],
            _presets("voc2012", "coco"),
            (300, 190),
        ),
        Surprise(
            "Equal scores",
            "A wrong and a right detection have the same score. COCO takes them as they come, here the "
            "wrong one first. FiftyOne puts the right one first.",
            [from_ranking([False, True], 1, [0.9, 0.9])],
            _presets("fiftyone", "coco"),
        ),
        Surprise(
            "A difficult object",
            "The detector misses an object that is marked as difficult. VOC does not count such objects. "
            "COCO has no such mark, so for it half of the objects are missed.",
            [one_image([(35, 45, 120, 100), (205, 100, 55, 45)], [(40, 50, 120, 100)], [False, True])],
            _presets("voc2012", "coco"),
            (300, 190),
        ),
        Surprise(
            "The winner flips",
            "Of 20 objects, A finds four without a mistake. B makes one mistake and then finds five. Its "
            "extra recall falls between two of VOC2007's points, so only the area sees it.",
            [from_ranking([True] * 4, 20), from_ranking([False] + [True] * 5, 20)],
            _presets("voc2007", "voc2012"),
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
    case = cases[int(values["case"])]
    buttons = (
        controls.button(other.name, {"case": k}, "on" if other is case else "plain")
        for k, other in enumerate(cases)
    )
    text = tag("div.ap-buttons", *buttons) + tag("div.ap-apart") + paragraphs(case.story)
    for (name, rules), colour in zip(case.sides.items(), (style.AMBER, style.BLUE), strict=True):
        aps = [evaluate(data, rules).map for data in case.runs]
        if len(aps) > 1:
            text += snippets.reading(
                name, f"{'AB'[aps[1] > aps[0]]} wins", f"A {aps[0]:.3f}  ·  B {aps[1]:.3f}", style.GREY, "ap"
            )
        else:
            verdicts = (
                "; ".join(evaluate(case.runs[0], rules).matches("object")["reason"])
                if case.canvas
                else "AP at IoU 0.50"
            )
            text += snippets.reading(name, verdicts, f"{aps[0]:.3f}", colour, "ap")
    shown = (
        snippets.muted(f"The picture shows the verdicts of {next(iter(case.sides))}.")
        if case.canvas
        else None
    )
    return Frame({"picture": _picture(case)}, {"text": joined([text, shown])})


LESSON = Lesson(
    "Surprises", "Surprises", "Pick a case. Each is as small as it can be.", layout(), {"case": 0}, _draw
)
