"""What a step of the Learn page is made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

import aplens
from aplens import Curve, Dataset, Protocol
from aplens.data import Instances
from aplens.geometry import Boxes
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import Spec, chart, faded, line, note
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values

Box = Sequence[float]

_TERMS = {
    "AP": "average precision, a detector's grade for one class, from 0 to 1",
    "mAP": "mean AP",
    "IoU": "intersection over union, how well two boxes overlap",
    "TP": "true positive, a detection that finds an object",
    "FP": "false positive, one that does not",
    "VOC": "the PASCAL Visual Object Classes benchmark, with rules from 2007 and 2012",
    "COCO": "the Common Objects in Context benchmark",
}


class Lesson(NamedTuple):
    name: str
    title: str
    task: str  # what to do with the picture
    layout: Markup
    values: Values
    draw: Callable[[Values], Frame]


def layout(*inputs: Markup, side: Markup | None = None, **figure: Any) -> Markup:
    """Controls over the picture, and the words beside them."""
    picture = tag(
        "div", controls.row(*inputs), tag("div.ap-main-chart.lower", controls.figure("picture", **figure))
    )
    return controls.beside(picture, tag("div.ap-text", side, controls.slot("text")), "wide")


def paragraphs(*texts: str) -> Markup:
    """Our own text, in which **this** is bold."""
    return Markup().join(
        tag("p", *(tag("b", part) if k % 2 else part for k, part in enumerate(text.split("**"))))
        for text in texts
    )


def terms(*names: str) -> Markup:
    """What a step's abbreviations stand for, since a link can open any step first."""
    return tag("div.ap-apart", snippets.muted(*(tag("b", name) + f": {_TERMS[name]}. " for name in names)))


def within(value: float, low: float, high: float, per_unit: int = 1) -> int:
    """The nearest step of a control, in steps from 0. A drag or a link can give any number."""
    return round(min(max(value, low), high) * per_unit)


def rounded(value: float, digits: int = 4) -> str:
    """A half goes up, as on paper: 1/32 is 0.0313."""
    return f"{value + 1e-12:.{digits}f}"


def curve_of(correct: Sequence[bool], objects: int) -> Curve:
    return aplens.evaluate(aplens.from_ranking(correct, objects), "voc2012").curve("object")


def one_image(objects: Sequence[Box], detections: Sequence[Box], difficult: Sequence[bool] = ()) -> Dataset:
    """The detections are given best score first."""
    return Dataset.of_one_image(
        Instances.of(Boxes(np.array(objects, float)), difficult=difficult or None),
        Instances.of(Boxes(np.array(detections, float)), score=0.9 - 0.1 * np.arange(len(detections))),
    )


def boxes_figure(data: Dataset, rules: Protocol, width: float, height: float) -> Spec:
    """Objects dashed, and detections in the colour of their verdict."""
    matches, traces, notes = aplens.evaluate(data, rules).matches_at(), [], []

    def draw(box: Box, name: str, colour: str, dash: str, below: bool) -> None:
        x, y, w, h = box
        corners = [x, x + w, x + w, x, x], [y, y, y + h, y + h, y]
        traces.append(line(name, *corners, colour, 3, dash, fill="toself", fillcolor=faded(colour, 0.16)))
        on_the_right = x > width / 2
        notes.append(
            note(
                f"<b>{name}</b>",
                min(x + w, width) if on_the_right else max(x, 0),
                min(max(y + h * below, 0), height),
                colour,
                xanchor="right" if on_the_right else "left",
                yanchor="top" if below else "bottom",
                bgcolor=style.PAPER,
                yshift=-3 if below else 3,
            )
        )

    for box, difficult in zip(data.objects.geometry.box.tolist(), data.objects.difficult, strict=True):
        draw(box, "difficult object" if difficult else "object", style.BLUE, "dash", False)
    for row, box in enumerate(data.detections.geometry.box.tolist()):
        verdict, _ = matches.describe(row)
        draw(
            box,
            f"score {data.detections.score[row]:.1f}: {verdict}",
            style.VERDICT_COLOURS[verdict],
            "solid",
            True,
        )
    plain: Spec = {"showticklabels": False, "fixedrange": True, "constrain": "domain"}
    x, y = style.axis(range=[0, width], **plain), style.axis(range=[height, 0], scaleanchor="x", **plain)
    return chart(traces, x, y, annotations=notes, dragmode=False, hovermode=False)
