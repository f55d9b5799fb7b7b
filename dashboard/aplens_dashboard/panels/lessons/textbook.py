"""Steps 2 to 4: the textbook's ranked list becomes a curve, an envelope, and three numbers."""

import numpy as np

from aplens import Curve, Protocol
from aplens.analysis.readings import AREA, ELEVEN, HUNDRED_AND_ONE, TRAPEZOID, ap_by_reading
from aplens.protocols import Integration, NPoints
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import envelope_trace, pr_chart, raw_trace
from aplens_dashboard.figures.style import Spec, dots, faded, line, note
from aplens_dashboard.markup import joined, table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, curve_of, layout, paragraphs
from aplens_dashboard.panels.lessons.sums import precision_at, ruler_card
from aplens_samples import TEXTBOOK_OBJECTS, TEXTBOOK_RANKING

_SHOWN_RECALL = 0.33


def _curve(ranks: int = len(TEXTBOOK_RANKING)) -> Curve:
    return curve_of(TEXTBOOK_RANKING[:ranks], TEXTBOOK_OBJECTS)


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
    rank = min(max(int(values["rank"]), 1), len(TEXTBOOK_RANKING))
    curve, last = _curve(rank), rank - 1
    colours = [style.GREEN if hit else style.RED for hit in TEXTBOOK_RANKING]
    symbols = ["circle" if hit else "x" for hit in TEXTBOOK_RANKING[:rank]]
    points = dots("", curve.recall, curve.precision, colours[:rank], [10] * last + [17], showlegend=False)
    points["marker"]["symbol"] = symbols
    label = f"precision {precision_at(curve, last)}<br>recall {curve.tp[last]}/{curve.objects}"
    where = note(label, curve.recall[last], curve.precision[last], xanchor="left", xshift=14, align="left")
    rows = [
        [row + 1, snippets.tinted("right" if hit else "wrong", colours[row])]
        + ([precision_at(curve, row), f"{curve.tp[row]}/{curve.objects}"] if row < rank else ["", ""])
        for row, hit in enumerate(TEXTBOOK_RANKING)
    ]
    move = (
        "Right: recall grows, and the curve steps right."
        if TEXTBOOK_RANKING[last]
        else "Wrong: recall stays, and the curve drops."
    )
    text = paragraphs(
        f"There are {curve.objects} objects. Sort the detections by score. After each, **precision** is "
        "right ones / detections so far, and **recall** is right ones / objects.",
        f"**Rank {rank}.** {move}",
    )
    text += tag("div.ap-dense", table(["Rank", "Verdict", "Precision", "Recall"], rows, lit=last))
    figure = _close_up([raw_trace(curve), points], annotations=[where], showlegend=False)
    return Frame({"picture": figure}, {"text": text}, {"rank": f"{rank} of {len(TEXTBOOK_RANKING)}"})


def _envelope(values: Values) -> Frame:
    curve = _curve()
    found = min(max(round(values["recall"] * curve.objects), 1), int(curve.tp[-1]) + 1)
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
        here = f"At recall **{name}** the raw precision is **{raw}** = {curve.precision[own]:.3f}. "
        if best == own:
            here += "Nothing to the right is higher, so the envelope keeps it."
        else:
            notes.append(
                note(f"<b>{raw}</b>", recall, curve.precision[own], style.BLUE, yshift=-12, xshift=22)
            )
            here += (
                f"But further right, rank {best + 1} has **{top}** = {height:.3f}. So the envelope at "
                f"{name} is **{top}**, not {raw}."
            )
    text = paragraphs(
        "The raw curve is a saw: down with each wrong detection, up with each right one. AP first files "
        "off the teeth.",
        "The **envelope** at a recall is the highest precision at that recall **or any greater one**. Look "
        "to the right, and take the highest point.",
    )
    text += snippets.notice(paragraphs(here), "warning") + tag("div.ap-apart")
    text += paragraphs(
        "That is fair: nobody would stop at a point when going on gives both more recall and more precision."
    )
    return Frame(
        {"picture": _close_up(traces, annotations=notes, dragmode=False)}, {"text": text}, {"recall": name}
    )


def _rulers(values: Values) -> Frame:
    curve, points = _curve(), min(max(int(values["points"]), 2), 501)
    chosen = NPoints(f"{points}-point")
    aps = ap_by_reading(curve, Protocol(), [AREA, chosen, TRAPEZOID])

    text = paragraphs("AP is the envelope's average height. The three protocols only measure it differently.")
    text += joined(ruler_card(curve, name) for name in (ELEVEN, AREA, HUNDRED_AND_ONE)) + tag("div.ap-apart")
    text += paragraphs(
        f"With **{points} points** AP is **{aps[chosen]:.4f}**, which is {abs(aps[chosen] - aps[AREA]):.4f} "
        "from the area. More points close in on it. Points past the last recall count as 0."
    )
    layers: list[Integration] = [AREA, ELEVEN, chosen]
    notes = []
    if values["trapezoid"]:
        layers = [AREA, TRAPEZOID]
        lost = f"{aps[AREA] - aps[TRAPEZOID]:.4f}"
        text += ruler_card(
            curve,
            TRAPEZOID,
            f"Tutorials often use it for VOC2012. It starts at the first recall, and so loses {lost}.",
        )
        arrow = {"showarrow": True, "arrowcolor": style.AMBER, "ax": 170, "ay": 0}
        notes = [note(f"This strip is lost: {lost}", curve.recall[0] / 2, 0.85, style.AMBER, **arrow)]
    figure = figures.pr_curve.spec(curve, Protocol(), layers)
    figure["layout"]["annotations"] = notes
    return Frame({"picture": figure}, {"text": text}, {"points": str(points)})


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
            (sum(TEXTBOOK_RANKING) + 1) / TEXTBOOK_OBJECTS,
            1 / TEXTBOOK_OBJECTS,
        ),
        data_drag="recall",
    ),
    {"recall": 4 / TEXTBOOK_OBJECTS},
    _envelope,
)
RULERS = Lesson(
    "Three rulers",
    "Three rulers for one curve",
    "Change the number of points, and watch the result close in on the area.",
    layout(
        controls.slider("points", "Number of points", 2, 501),
        controls.checkbox("trapezoid", "Show the tutorial trapezoid"),
    ),
    {"points": 101, "trapezoid": False},
    _rulers,
)
