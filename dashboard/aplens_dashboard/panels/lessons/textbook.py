"""Steps 2 to 4: the textbook's ranked list becomes a curve, an envelope, and three numbers."""

from dataclasses import replace
from functools import cache

import numpy as np

import aplens
from aplens import Curve
from aplens.analysis.readings import AREA, ELEVEN, TRAPEZOID
from aplens.protocols import Integration, NPoints
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import envelope_trace, pr_chart, raw_trace
from aplens_dashboard.figures.style import Spec, dots, faded, line, note
from aplens_dashboard.markup import joined, table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, layout, paragraphs, rounded, terms, within
from aplens_dashboard.panels.lessons.sums import (
    CLASSIC_RULES,
    ap_on_paper,
    precision_at,
    sum_card,
    sums_figure,
)
from aplens_samples import TEXTBOOK, TEXTBOOK_OBJECTS, TEXTBOOK_RANKING

_SHOWN_RECALL = 0.33
_FOUND = sum(TEXTBOOK_RANKING)
_MOST_POINTS = 501


@cache
def _curve() -> Curve:
    return aplens.evaluate(aplens.load(TEXTBOOK, objects=TEXTBOOK_OBJECTS), "voc2012").curve("object")


def _close_up(traces: list[Spec], **more: object) -> Spec:
    """The part of the chart that this curve reaches, with recall in fractions."""
    spec = pr_chart(traces, **more)
    found = range(int(_SHOWN_RECALL * TEXTBOOK_OBJECTS) + 1)
    ticks = {
        "tickvals": [k / TEXTBOOK_OBJECTS for k in found],
        "ticktext": [f"{k}/{TEXTBOOK_OBJECTS}" for k in found],
    }
    spec["layout"]["xaxis"] |= {"range": [-0.005, _SHOWN_RECALL], "fixedrange": True} | ticks
    spec["layout"]["yaxis"] |= {"range": [-0.015, 1.06], "fixedrange": True}
    return spec


def _ranking(values: Values) -> Frame:
    whole, rank = _curve(), within(values["rank"], 1, len(TEXTBOOK_RANKING))
    curve, last = replace(whole, detection=whole.detection[:rank], tp=whole.tp[:rank]), rank - 1
    colours = [style.GREEN if hit else style.RED for hit in TEXTBOOK_RANKING]
    symbols = ["circle" if hit else "x" for hit in TEXTBOOK_RANKING[:rank]]
    points = dots("", curve.recall, curve.precision, colours[:rank], [10] * last + [17], showlegend=False)
    points["marker"]["symbol"] = symbols
    label = f"precision {precision_at(curve, last)}<br>recall {curve.tp[last]}/{curve.objects}"
    side: Spec = {"xanchor": "left", "xshift": 14}
    if curve.recall[last] > _SHOWN_RECALL / 2:  # a narrow chart has no room on the right
        side = {"xanchor": "right", "yanchor": "top", "yshift": -10, "xshift": -8}
    where = note(label, curve.recall[last], curve.precision[last], align="left", **side)
    rows = [
        [row + 1, f"{whole.scores[row]:.2f}", snippets.tinted("TP" if hit else "FP", colours[row])]
        + ([precision_at(curve, row), f"{curve.tp[row]}/{curve.objects}"] if row < rank else ["", ""])
        for row, hit in enumerate(TEXTBOOK_RANKING)
    ]
    move = (
        "A true positive (TP): recall grows."
        if TEXTBOOK_RANKING[last]
        else "A false positive (FP): recall stays, and precision drops."
    )
    text = paragraphs(
        f"There are {curve.objects} objects. Sort the detections by confidence score. After each, "
        "**precision** is true positives / detections so far, and **recall** is true positives / objects.",
        f"**Rank {rank}.** {move}",
    )
    text += tag("div.ap-dense", table(["Rank", "Score", "Verdict", "Precision", "Recall"], rows, lit=last))
    figure = _close_up([raw_trace(curve), points], annotations=[where], showlegend=False)
    return Frame({"picture": figure}, {"text": text}, {"rank": f"{rank} of {len(TEXTBOOK_RANKING)}"})


def _envelope(values: Values) -> Frame:
    curve = _curve()
    found = within(values["recall"], 1 / curve.objects, (_FOUND + 1) / curve.objects, curve.objects)
    recall, name = found / curve.objects, f"{found}/{curve.objects}"
    shade = line(
        "To the right",
        [recall, recall, 1, 1],
        [0, 1.1, 1.1, 0],
        style.AMBER,
        0,
        fill="toself",
        fillcolor=faded(style.AMBER, 0.1),
    )
    traces, notes = [shade, envelope_trace(curve), raw_trace(curve)], []
    if found > curve.tp[-1]:
        here = f"Recall **{name}** is never reached. There is nothing to the right, so the envelope is **0**."
    else:
        own = int(np.searchsorted(curve.tp, found))
        best = own + int(np.argmax(curve.precision[own:]))
        height, raw, top = curve.envelope[own], precision_at(curve, own), precision_at(curve, best)
        traces.append(line("", [recall, curve.recall[best]], [height] * 2, style.AMBER, 5, showlegend=False))
        traces.append(
            dots(
                "",
                curve.recall[[own, best]],
                curve.precision[[own, best]],
                [style.BLUE, style.AMBER],
                13,
                showlegend=False,
            )
        )
        notes = [note(f"<b>{top}</b>", curve.recall[best], height, style.AMBER, yshift=18, xshift=14)]
        here = (
            f"Rank {own + 1} reaches recall **{name}**, with precision **{raw}** = "
            f"{rounded(curve.precision[own], 3)}. "
        )
        if best == own:
            here += "Nothing to the right is higher, so the envelope keeps it."
        else:
            notes.append(
                note(f"<b>{raw}</b>", recall, curve.precision[own], style.BLUE, yshift=-12, xshift=22)
            )
            here += (
                f"But further right, rank {best + 1} has **{top}** = {rounded(height, 3)}. So the "
                f"envelope at {name} is **{top}**, not {raw}."
            )
    text = paragraphs(
        "The raw curve is a saw: false positives pull it down, and the next true positive lifts it. "
        "Average precision (AP) first files off the teeth.",
        "The **envelope**, or interpolated precision, at a recall is the highest precision at that recall "
        "**or any greater one**. Look to the right, and take the highest point.",
    )
    text += snippets.notice(paragraphs(here), "warning") + tag("div.ap-apart")
    text += paragraphs(
        "That is fair: nobody would stop at a point when going on gives both more recall and more precision."
    )
    return Frame(
        {"picture": _close_up(traces, annotations=notes, dragmode=False)}, {"text": text}, {"recall": name}
    )


def _rulers(values: Values) -> Frame:
    curve, points = _curve(), within(values["points"], 2, _MOST_POINTS)
    chosen = NPoints(f"{points}-point")

    def from_area(integration: Integration) -> str:
        """Between the numbers as they are shown, so that a subtraction by hand agrees."""
        return rounded(abs(float(ap_on_paper(curve, integration)) - float(ap_on_paper(curve, AREA))))

    text = paragraphs(
        "AP is the envelope's average height from recall 0 to 1. Past the last recall, the height is 0."
    )
    text += joined(sum_card(curve, name) for name in CLASSIC_RULES)
    if chosen not in CLASSIC_RULES:
        text += sum_card(curve, chosen)
    layers: list[Integration] = [AREA, ELEVEN, chosen]
    notes = []
    if values["trapezoid"]:
        layers.append(TRAPEZOID)
        lost = from_area(TRAPEZOID)
        remark = (
            "Tutorials often use it for VOC2012. It starts at the first recall, and so loses a strip of "
            f"1/{curve.objects} × 1 = {lost}."
        )
        text += sum_card(curve, TRAPEZOID, remark)
        arrow = {"showarrow": True, "arrowcolor": style.AMBER, "ax": 70, "ay": 0, "xanchor": "left"}
        notes = [note(f"This strip is lost: {lost}", curve.recall[0] / 2, 0.85, style.AMBER, **arrow)]
    text += paragraphs(
        f"With **{points} points** AP is **{ap_on_paper(curve, chosen)}**, which is {from_area(chosen)} from "
        "the area. One more point can be better or worse, depending on where the points fall, but the "
        f"distance is never more than 1/{points}."
    )
    figure = sums_figure(curve, layers, annotations=notes)
    return Frame(
        {"picture": figure}, {"text": text + terms("AP", "TP", "VOC", "COCO")}, {"points": str(points)}
    )


RANKING = Lesson(
    "Ranking",
    "Ranking makes the curve",
    "Press Play, or step through the detections with the slider.",
    layout(controls.play("rank"), controls.slider("rank", "Rank", 1, len(TEXTBOOK_RANKING))),
    {"rank": 4},
    _ranking,
)
ENVELOPE = Lesson(
    "Envelope",
    "The envelope looks to the right",
    "Drag across the chart to choose a recall.",
    layout(
        controls.slider(
            "recall",
            "Recall",
            1 / TEXTBOOK_OBJECTS,
            (_FOUND + 1) / TEXTBOOK_OBJECTS,
            1 / TEXTBOOK_OBJECTS,
        ),
        data_drag="recall",
    ),
    {"recall": 4 / TEXTBOOK_OBJECTS},
    _envelope,
)
RULERS = Lesson(
    "AP",
    "Three ways to measure one curve",
    "Change the number of points, and compare the result with the area.",
    layout(
        controls.slider("points", "Number of points", 2, _MOST_POINTS),
        controls.checkbox("trapezoid", "Show the tutorial trapezoid"),
    ),
    {"points": 101, "trapezoid": False},
    _rulers,
)
