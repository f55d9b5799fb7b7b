"""Step 1: IoU and matching."""

from markupsafe import Markup

from aplens import Protocol, evaluate
from aplens_dashboard.figures import style
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import (
    Box,
    Lesson,
    boxes_figure,
    layout,
    one_image,
    paragraphs,
    rounded,
    within,
)

_WIDTH, _HEIGHT = 300, 190
_OBJECT = (90, 55, 110, 80)
_DUPLICATE = (80, 62, 112, 92)
_NAMES = {"TP": "true positive (TP)", "FP": "false positive (FP)"}


def _beside_threshold(iou: float, threshold: float) -> str:
    """With enough digits that an IoU below the threshold is never rounded up to it."""
    shown = (rounded(iou, digits) for digits in range(2, 9))
    return next(text for text in shown if (float(text) < threshold) == (iou < threshold))


def _written_iou(box: Box) -> Markup:
    across, down = (
        max(min(box[k] + box[k + 2], _OBJECT[k] + _OBJECT[k + 2]) - max(box[k], _OBJECT[k]), 0)
        for k in (0, 1)
    )
    shared, areas = across * down, [w * h for _, _, w, h in (_OBJECT, box)]
    sides = f"{across} × {down} = " if shared else ""
    covered = f"Covered: {areas[0]:,} + {areas[1]:,} − {shared:,} = {sum(areas) - shared:,}"
    return f"Shared: {sides}{shared:,} pixels" + tag("br") + covered


def _draw(values: Values) -> Frame:
    x, y = within(values["x"], 0, _WIDTH), within(values["y"], 0, _HEIGHT)
    threshold = within(values["iou"], 0.05, 0.95, 20) / 20
    _, _, w, h = _OBJECT
    boxes = [(x - w // 2, y - h // 2, w, h)]
    if values["duplicate"]:
        boxes.append(_DUPLICATE)
    data, rules = one_image([_OBJECT], boxes), Protocol(thresholds=(threshold,))
    matches = evaluate(data, rules).matches_at()

    text = paragraphs(
        "**AP**, average precision, grades a detector. It starts with a verdict on each detection.",
        "**IoU**, intersection over union, is the area that two boxes share, divided by the area that they "
        f"cover together. The object is {w} × {h} pixels.",
        f"A detection is a **true positive** if its IoU reaches the threshold, here {threshold:.2f}, with an "
        "object that is not yet found. If not, it is a **false positive**.",
    )
    for row, box in enumerate(boxes):
        verdict, _ = matches.describe(row)
        iou = matches.iou[row]
        why = f"Reaches {threshold:.2f}" if iou >= threshold else f"Below {threshold:.2f}"
        if iou >= threshold and verdict == "FP":
            why += ", but the object is already found"
        text += snippets.reading(
            f"Score {data.detections.score[row]:.1f}: {_NAMES[verdict]}",
            _written_iou(box) + tag("br") + why,
            f"IoU {_beside_threshold(iou, threshold)}",
            style.VERDICT_COLOURS[verdict],
            "iou",
        )
    text += tag("div.ap-apart") + paragraphs(
        "Each object can be found **once**, and the highest confidence score goes first. An object that "
        "no detection finds is a false negative (FN)."
    )
    spoken = {"x": str(x), "y": str(y), "iou": f"{threshold:.2f}"}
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
    {"x": 185.0, "y": 80.0, "iou": 0.5, "duplicate": False},
    _draw,
)
