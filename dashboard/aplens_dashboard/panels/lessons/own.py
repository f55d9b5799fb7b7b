"""Step 6: the student's own example, which lives in the URL."""

from collections.abc import Sequence

import numpy as np

from aplens import InputError
from aplens.analysis.readings import AREA, ELEVEN, HUNDRED_AND_ONE
from aplens.loading import read_ranking
from aplens_dashboard import figures
from aplens_dashboard.figures.curves import pr_chart
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, curve_of, layout
from aplens_dashboard.panels.lessons.sums import ruler_card
from aplens_samples import TEXTBOOK_OBJECTS, TEXTBOOK_RANKING

LONGEST_TEXT = 6000
_MOST_DETECTIONS, _MOST_OBJECTS = 200, 10_000


def _written(correct: Sequence[bool]) -> str:
    return " ".join(str(int(hit)) for hit in correct)


def _parse(text: str) -> list[bool]:
    correct, scores = read_ranking(text[:LONGEST_TEXT], "Your list")
    if len(correct) > _MOST_DETECTIONS or len(text) >= LONGEST_TEXT:
        raise InputError(
            f"This page takes up to {_MOST_DETECTIONS} detections. Load a longer list on the Data page."
        )
    return list(map(bool, correct if scores is None else correct[np.argsort(-scores, kind="stable")]))


def _draw(values: Values) -> Frame:
    correct: list[bool] = []
    try:
        correct = _parse(str(values["list"]))
        objects = str(values["objects"]).strip()
        if not (objects.isdecimal() and len(objects) < 9 and 1 <= int(objects) <= _MOST_OBJECTS):
            raise InputError(f"The number of objects must be a whole number from 1 to {_MOST_OBJECTS:,}.")
        curve = curve_of(correct, int(objects))
        figure, text = (
            figures.pr_curve.spec(curve, layers=(ELEVEN, AREA, HUNDRED_AND_ONE)),
            joined(ruler_card(curve, name) for name in (ELEVEN, AREA, HUNDRED_AND_ONE)),
        )
    except InputError as error:
        figure, text = pr_chart([]), snippets.notice(error, "error")

    def leading_to(label: object, new: Sequence[bool], kind: str = "plain", **more: object) -> object:
        return controls.button(label, {"list": _written(new)}, kind, **more)

    chips = (
        leading_to(
            k + 1,
            [*correct[:k], not hit, *correct[k + 1 :]],
            "tp" if hit else "fp",
            aria_pressed=str(hit).lower(),
            aria_label=f"Rank {k + 1}",
        )
        for k, hit in enumerate(correct)
    )
    edits = (
        leading_to("Add a right one", [*correct, True]),
        leading_to("Add a wrong one", [*correct, False]),
        leading_to("Remove the last", correct[:-1]),
    )
    return Frame(
        {"picture": figure},
        {"text": text, "chips": tag("div.ap-buttons", *chips) + tag("div.ap-buttons", *edits)},
    )


_EDITOR = tag(
    "div",
    snippets.muted("Detections, best score first. Green is right, and dashed red is wrong."),
    controls.slot("chips"),
    tag(
        "div.ap-controls",
        tag(
            "label.ap-field",
            snippets.muted("Objects"),
            tag("input", type="number", min=1, max=_MOST_OBJECTS, data_name="objects"),
        ),
        tag(
            "label.ap-slider",
            snippets.muted("Or paste a list: 1 0 1, TP FP, or score,correct rows"),
            tag("textarea", rows=2, data_name="list"),
        ),
    ),
)

LESSON = Lesson(
    "Your own",
    "Your own example",
    "Click a detection to flip it. The address of this page holds your example, so you can link to it.",
    layout(side=_EDITOR),
    {"list": _written(TEXTBOOK_RANKING), "objects": str(TEXTBOOK_OBJECTS)},
    _draw,
)
