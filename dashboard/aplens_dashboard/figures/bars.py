"""Charts of numbers side by side: evaluators, the steps between two, error types and runs."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from aplens import words
from aplens.analysis.compare import Comparison
from aplens.analysis.explain import Bridge
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import (
    Spec,
    axis,
    chart,
    dots,
    faded,
    figure,
    hover,
    line,
    note,
    rows_axis,
)
from aplens_dashboard.markup import chart_text


def _span(values: Sequence[float], left: float, right: float) -> list[float]:
    """A range with room for labels on either side, as shares of its width."""
    low, high = min(values, default=0), max(values, default=1)
    width = max(high - low, 0.5)
    return [low - left * width, high + right * width]


def horizontal_bars(
    values: Sequence[float], colours: Sequence[str] | str, labels: Sequence[str], **more: object
) -> Spec:
    rows = list(range(len(values)))
    look = {"textposition": "outside", "cliponaxis": False, "width": 0.6, "marker": {"color": colours}}
    return {"type": "bar", "orientation": "h", "x": values, "y": rows, "text": labels} | look | more


@figure
def evaluators(maps: Mapping[str, float], chosen: Collection[str] = ()) -> Spec:
    """Every evaluator's mAP on one axis. Those that print the same digits share a row.

    Args:
        maps: each evaluator's mAP, from 0 to 1, by name. NaN is left out.
        chosen: the names to highlight.

    Returns:
        A dot for each row, the highest at the top.

    Example:
        >>> maps = {name: aplens.evaluate(data, name, 0.5).map for name in ("voc2007", "coco", "yolov5")}
        >>> figures.evaluators(maps, chosen=["coco"]).data[0].text
        ('58.5', '53.9', '53.5')
    """
    groups: dict[str, list[str]] = {}
    for name in sorted((name for name in maps if not np.isnan(maps[name])), key=lambda name: -maps[name]):
        groups.setdefault(words.percent(maps[name]), []).append(name)
    rows = [sorted(names, key=lambda name: name not in chosen) for names in groups.values()]
    x = [100 * maps[names[0]] for names in rows]
    lit = [names[0] in chosen for names in rows]

    def label(names: list[str]) -> str:
        shown = [f"<b>{name}</b>" for name in names if name in chosen] or names[:1]
        return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")

    colours = [style.BLUE if on else style.GREY for on in lit]
    details = [[names[0], "<br>".join(names)] for names in rows]
    trace = dots("mAP", x, list(range(len(rows))), colours, 11, **hover("%{customdata[1]}", details))
    trace |= {"mode": "markers+text", "text": list(groups), "textposition": "middle right"}
    y = rows_axis([label(names) for names in rows], showgrid=True)
    return chart(
        [trace], axis("mAP", range=_span(x, 0.08, 0.25), fixedrange=True), y, max(330, 22 * len(rows) + 80)
    )


@figure
def waterfall(bridge: Bridge, start: str, end: str, chosen: str | None = None) -> Spec:
    """From one protocol's mAP to the other's, a rule at a time.

    Args:
        bridge: from `aplens.explain`.
        start: what to call the first protocol.
        end: what to call the second.
        chosen: the name of a rule to highlight.

    Returns:
        A bar for each active step, between the two mAPs.

    Example:
        >>> bridge = aplens.explain(data, "yolov5", "coco", iou=0.5)
        >>> figures.waterfall(bridge, "yolov5", "coco").data[1].text
        ('+1.53', '+1.15', '+0.12', '−7.46')
    """
    steps = bridge.active
    levels = [100 * value for value in (bridge.start, *(step.map for step in steps))]
    names = [
        f"{s.title}<br><span style='font-size:12px'>→ {chart_text(s.values[1], 34)}</span>" for s in steps
    ]
    colours = [
        faded(style.GREEN if step.delta > 0 else style.RED, 1 if chosen in (None, step.rule) else 0.55)
        for step in steps
    ]
    details = [
        [step.rule, words.signed(step.alone, 2), chart_text(" → ".join(step.values), 90)] for step in steps
    ]
    bars = horizontal_bars(
        [100 * step.delta for step in steps], colours, [words.signed(step.delta, 2) for step in steps]
    )
    bars |= {"y": list(range(1, len(steps) + 1)), "base": levels[:-1], "width": 0.5}
    bars |= hover("%{customdata[2]}<br>%{text} points here<br>%{customdata[1]} if changed alone", details)
    thread = line(
        "", np.repeat(levels, 2), np.repeat(np.arange(len(levels) + 1), 2)[1:-1], style.GREY, 1, "dot"
    )
    ends = dots(
        "", [levels[0], levels[-1]], [0, len(levels)], style.BLUE, 14, mode="markers+text", cliponaxis=False
    )
    ends |= {
        "text": [f"<b>{words.percent(v)}</b>" for v in (bridge.start, bridge.end)],
        "textposition": "middle right",
    }
    y = rows_axis([f"<b>{chart_text(start)}</b>", *names, f"<b>{chart_text(end)}</b>"])
    x = axis("mAP", range=_span(levels, 0.3, 0.25), fixedrange=True)
    return chart([thread, bars, ends], x, y, max(330, 44 * len(levels) + 110))


@figure
def lines(table: pd.DataFrame, title: str = "mAP") -> Spec:
    """Shares from 0 to 1, drawn in points.

    Args:
        table: a column for each line. Its index is the x axis, and gives that its name.
        title: the name of the y axis.

    Returns:
        A line for each column.

    Example:
        >>> figure = figures.lines(aplens.sweep(data).per_threshold[["score"]], "Kaggle score")
        >>> figure.layout.xaxis.title.text, figure.data[0].y[:3].round(1).tolist()
        ('iou', [44.9, 43.4, 40.5])
    """
    dashes = ("solid", "dash", "dot", "dashdot")
    traces = [
        line(
            chart_text(name),
            table.index.to_numpy(),
            100 * table[name].to_numpy(),
            style.SERIES[k % 8],
            2.2,
            dashes[k % 4],
        )
        | {"hoverinfo": "all", "hovertemplate": "%{y:.1f}"}
        for k, name in enumerate(table.columns)
    ]
    return chart(
        traces, axis(str(table.index.name)), axis(title, rangemode="tozero"), 380, True, hovermode="x unified"
    )


@figure
def class_differences(delta: pd.Series, name_a: str, name_b: str, most: int = 24) -> Spec:
    """The largest differences between two runs.

    Args:
        delta: the second run's AP less the first's, by class.
        name_a: what to call the first run.
        name_b: what to call the second.
        most: how many classes are shown.

    Returns:
        A bar for each class, in the colour of the run that is ahead.

    Example:
        >>> delta = aplens.compare(data, other, samples=0).per_class["delta"]
        >>> figures.class_differences(delta, "A", "B", most=3).layout.yaxis.ticktext
        ('bus', 'car', 'house')
    """
    largest = delta.dropna().sort_values(key=abs, ascending=False)[:most].sort_values(ascending=False)
    values = (100 * largest).tolist()
    colours = [style.SERIES[value > 0] for value in values]
    bars = horizontal_bars(values, colours, [words.signed(value) for value in largest], hoverinfo="skip")
    title = f"← {chart_text(name_a, 24)} ahead    |    {chart_text(name_b, 24)} ahead →"
    x = axis(title, range=_span([0, *values], 0.18, 0.18), zeroline=True, zerolinecolor=style.GREY)
    return chart(
        [bars],
        x,
        rows_axis([chart_text(name, 28) for name in largest.index]),
        max(380, 21 * len(values) + 80),
    )


@figure
def resamples(comparison: Comparison, name_a: str, name_b: str) -> Spec:
    """The difference in mAP over the bootstrap's resamples.

    Args:
        comparison: from `aplens.compare`.
        name_a: what to call the first run.
        name_b: what to call the second.

    Returns:
        A histogram, with the middle 95% shaded.

    Example:
        >>> figure = figures.resamples(aplens.compare(data, other, samples=200), "A", "B")
        >>> figure.layout.xaxis.title.text, int(figure.data[0].y.sum())
        ('mAP of B less A', 200)
    """
    counts, edges = np.histogram(100 * comparison.deltas, 36)
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": style.TEAL},
        "hoverinfo": "skip",
    }
    low, high = (100 * end for end in comparison.interval)
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    shapes = [
        tall
        | {"type": "rect", "x0": low, "x1": high, "fillcolor": faded(style.TEAL, 0.14), "line": {"width": 0}},
        tall | {"type": "line", "x0": 0, "x1": 0, "line": {"color": style.INK, "width": 1.5, "dash": "dot"}},
    ]
    x = axis(
        f"mAP of {chart_text(name_b, 24)} less {chart_text(name_a, 24)}", range=_span([0, *edges], 0.12, 0.12)
    )
    label = note("no difference", 0, 1, yref="paper", yanchor="bottom")
    return chart([bars], x, axis("Resamples"), 380, shapes=shapes, annotations=[label], bargap=0.08)
