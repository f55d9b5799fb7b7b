"""Step 1: IoU and matching."""

import numpy as np

from aplens import PROTOCOLS, evaluate
from aplens_dashboard.figures import style
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, boxes_figure, layout, one_image, paragraphs

_WIDTH, _HEIGHT = 300, 190
_OBJECT = (90, 55, 110, 80)
_DUPLICATE = (80, 62, 112, 92)
_NAMES = {"TP": "true positive (TP)", "FP": "false positive (FP)"}


def _draw(values: Values) -> Frame:
    x, y = np.clip([values["x"], values["y"]], 0, [_WIDTH, _HEIGHT]).round()
    _, _, w, h = _OBJECT
    data = one_image([_OBJECT], [(x - w / 2, y - h / 2, w, h), *[_DUPLICATE] * bool(values["duplicate"])])
    rules = PROTOCOLS["coco"].at(values["iou"])
    iou = rules.thresholds[0]
    matches = evaluate(data, rules).matches_at()

    text = paragraphs(
        "**IoU**, intersection over union, is the area that two boxes share, divided by the area that they "
        "cover together.",
        f"A detection is **right** if its IoU with an object reaches the threshold, here {iou:.2f}.",
    )
    for row, score in enumerate(data.detections.score):
        verdict, why = matches.describe(row)
        name = f"Score {score:.1f}: {_NAMES[verdict]}"
        text += snippets.reading(
            name,
            why,
            f"IoU {matches.iou[row]:.2f}",
            style.VERDICT_COLOURS[verdict],
            "iou",
        )
    shared = 2 * w * h * matches.iou[0] / (1 + matches.iou[0])
    text += snippets.muted(
        f"The box that you move: {shared:,.0f} shared pixels / {2 * w * h - shared:,.0f} covered."
    )
    text += tag("div.ap-apart") + paragraphs(
        "Each object can be found **once**. Detections choose in order of score, so a second one on the "
        "same object is wrong, however well it fits. An object that nobody finds is a false negative (FN)."
    )
    spoken = {"x": f"{x:.0f}", "y": f"{y:.0f}", "iou": f"{iou:.2f}"}
    return Frame({"picture": boxes_figure(data, rules, _WIDTH, _HEIGHT)}, {"text": text}, spoken)


LESSON = Lesson(
    "Matching",
    "When is a detection right?",
    "Drag the solid box over the object. Then add a duplicate.",
    layout(
        controls.slider("x", "Across", 0, _WIDTH),
        controls.slider("y", "Down", 0, _HEIGHT),
        controls.slider("iou", "IoU threshold", 0.05, 0.95, 0.05),
        controls.checkbox("duplicate", "Add a duplicate"),
        data_drag="x y",
    ),
    {"x": 185, "y": 80, "iou": 0.5, "duplicate": False},
    _draw,
)
