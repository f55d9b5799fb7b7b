"""Step 5: from AP to mAP."""

from functools import cache

import numpy as np

import aplens
import aplens_samples
from aplens import Dataset, words
from aplens.protocols import COCO_THRESHOLDS
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, layout, paragraphs, terms, within

_WHEN = [
    ("COCO", "new work, and wherever tight boxes matter"),
    ("VOC2012", "when finding an object roughly is enough"),
    ("VOC2007", "only to compare with results on VOC2007"),
]


@cache
def _scenes() -> Dataset:
    return aplens.load(aplens_samples.SCENES_TRUTH, aplens_samples.DETECTOR_A)


def _draw(values: Values) -> Frame:
    data, column = _scenes(), within(values["column"], 0, len(COCO_THRESHOLDS) - 1)
    coco, voc = aplens.evaluate(data, "coco"), aplens.evaluate(data, "voc2012")
    iou, classes = words.threshold(COCO_THRESHOLDS[column]), len(data.classes)
    cells = np.vstack([coco.ap_by_threshold.T, coco.map_by_threshold])
    figure = figures.heat_map.spec(
        cells, [*data.classes.labels, "mAP"], list(map(words.threshold, COCO_THRESHOLDS))
    )

    def frame(left: float, right: float, top: float, bottom: float, colour: str) -> dict[str, object]:
        return {
            "type": "rect",
            "x0": left,
            "x1": right,
            "y0": top,
            "y1": bottom,
            "line": {"color": colour, "width": 3},
        }

    figure["layout"]["shapes"] = [
        frame(column - 0.5, column + 0.5, -0.47, classes - 0.56, style.AMBER),
        frame(-0.47, len(COCO_THRESHOLDS) - 0.53, classes - 0.47, classes + 0.47, style.PURPLE),
    ]
    text = paragraphs(
        "Each cell is the AP of one class at one IoU threshold, for a simulated detector. It is written "
        "out of 100, as papers do. Means are taken before rounding, so yours may differ in the last digit."
    )
    text += snippets.reading(
        f"mAP at IoU {iou}",
        f"the mean of the column's {classes} classes, common or rare",
        words.percent(coco.map_by_threshold[column]),
        style.AMBER,
        "column",
    )
    text += snippets.reading(
        "mAP50-95, COCO's mAP",
        f"the mean of the bottom row's {len(COCO_THRESHOLDS)} thresholds",
        words.percent(coco.map),
        style.PURPLE,
        "coco",
    )
    text += tag("div.ap-apart") + paragraphs(
        f"VOC2012 uses only IoU {words.thresholds(voc.protocol.thresholds)} (mAP50), and gives this detector "
        f"**{words.percent(voc.map)}**. That differs from the first column, which follows COCO's rules, such "
        f"as 101 points. COCO's **{words.percent(coco.map)}** includes far stricter thresholds. So **a VOC "
        "number and a COCO number cannot be compared**.",
    )
    text += tag("div.ap-left", table(["Use", "For"], _WHEN)) + terms("AP", "mAP", "IoU", "VOC", "COCO")
    return Frame({"picture": figure}, {"text": text}, {"column": iou})


LESSON = Lesson(
    "mAP",
    "From AP to mAP",
    "Move across the thresholds: first a mean over classes, then a mean over IoU.",
    layout(controls.slider("column", "IoU threshold", 0, len(COCO_THRESHOLDS) - 1), data_drag="column"),
    {"column": 0.0},
    _draw,
)
