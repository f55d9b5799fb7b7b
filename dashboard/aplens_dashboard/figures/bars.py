"""Charts of numbers side by side: evaluators, the steps between two, error types and runs."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import wrap

import numpy as np
import pandas as pd

from aplens import words
from aplens.analysis.compare import Comparison
from aplens.analysis.gap import Bridge, Step
from aplens.protocols import preset_title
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
    when_narrow,
    when_saved,
)
from aplens_dashboard.markup import chart_text, distinct_labels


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
def evaluators(maps: Mapping[str, float], chosen: Collection[str] = (), title: str = "mAP") -> Spec:
    """Every evaluator's mAP on one axis. Those that print the same digits share a row.

    Args:
        maps: each evaluator's mAP, from 0 to 1, by name. NaN is left out.
        chosen: the names to highlight.
        title: the name of the axis, where the numbers are another figure.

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

    titles = {name: words.shortened(preset_title(name), 40) for name in maps}

    def label(names: list[str], letters: int) -> str:
        shown = [name for name in names if name in chosen] or names[:1]
        lines = "<br>".join(chart_text(line) for name in shown for line in wrap(titles[name], letters))
        more = f" +{len(names) - len(shown)}" if len(names) > len(shown) else ""
        return (f"<b>{lines}</b>" if names[0] in chosen else lines) + more

    colours = [style.BLUE if on else style.GREY for on in lit]
    details = [[names[0], "<br>".join(chart_text(titles[name]) for name in names)] for names in rows]
    trace = dots("mAP", x, list(range(len(rows))), colours, 11, **hover("%{customdata[1]}", details))
    trace |= {
        "mode": "markers+text",
        "text": list(groups),
        "textposition": "middle right",
        "cliponaxis": False,
    }
    y = rows_axis([label(names, 34) for names in rows], showgrid=True)
    spec = chart(
        [trace],
        axis(chart_text(title), range=_span(x, 0.08, 0.25), fixedrange=True),
        y,
        max(330, 22 * len(rows) + 80),
    )
    narrow = {
        "xaxis": {"range": _span(x, 0.08, 0.6)},
        "yaxis": {"ticktext": [label(names, 21) for names in rows]},
        "height": max(330, 38 * len(rows) + 100),
    }
    return spec | when_narrow({"layout": narrow}, below=420)


def _step_label(step: Step, letters: int, with_source: bool) -> str:
    is_named = with_source and step.source != "detections"
    title = f"{step.source.capitalize()} · {step.title}" if is_named else step.title
    value = "<br>".join(map(chart_text, wrap(f"→ {step.values[1]}", letters)))
    return f"{'<br>'.join(wrap(title, letters + 4))}<br><span style='font-size:12px'>{value}</span>"


@figure
def waterfall(bridge: Bridge, start: str, end: str, chosen: str | None = None) -> Spec:
    """From one number to the other, a step at a time.

    Args:
        bridge: from `aplens.explain`.
        start: what to call the first number.
        end: what to call the second.
        chosen: the `rule` of a step to highlight.

    Returns:
        A bar for each of `bridge.shown`, between the two numbers. The labels add up.

    Example:
        >>> bridge = aplens.explain(data, "yolov5", "coco", iou=0.5)
        >>> figures.waterfall(bridge, "yolov5", "coco").data[1].text
        ('+1.53', '+1.15', '+0.12', '−7.46')
    """
    steps, printed = bridge.shown, bridge.printed
    levels = [100 * value for value in (bridge.start, *(step.value for step in steps))]
    colours = [
        faded(style.GREEN if step.delta > 0 else style.RED, 1 if chosen in (None, step.rule) else 0.55)
        for step in steps
    ]
    details = [
        [
            step.rule,
            f"{printed[step.rule].alone} if changed alone" if step.source == "evaluator" else step.source,
            "<br>→ ".join(map(chart_text, step.values)),
        ]
        for step in steps
    ]
    bars = horizontal_bars(np.diff(levels).tolist(), colours, [printed[step.rule].delta for step in steps])
    bars |= {"y": list(range(1, len(steps) + 1)), "base": levels[:-1], "width": 0.5}
    bars |= hover("%{customdata[2]}<br>%{text} points here<br>%{customdata[1]}", details)
    thread = line(
        "", np.repeat(levels, 2), np.repeat(np.arange(len(levels) + 1), 2)[1:-1], style.GREY, 1, "dot"
    )
    ends = dots(
        "", [levels[0], levels[-1]], [0, len(levels)], style.BLUE, 14, mode="markers+text", cliponaxis=False
    )
    ends |= {
        "text": [f"<b>{value}</b>" for value in bridge.printed_ends],
        "textposition": "middle right",
    }

    def names(letters: int) -> list[str]:
        first, last = (f"<b>{label}</b>" for label in distinct_labels([start, end], letters - 4))
        return [first, *(_step_label(step, letters, bool(bridge.names)) for step in steps), last]

    x = axis(chart_text(bridge.figure), range=_span(levels, 0.3, 0.25), fixedrange=True)

    def height(letters: int, margins: int) -> int:
        lines = max(label.count("<br>") + 1 for label in names(letters))
        return max(330, max(19 * lines + 12, 44) * len(levels) + margins)

    narrow = {
        "xaxis": {"range": _span(levels, 0.7, 0.7)},
        "yaxis": {"ticktext": names(22)},
        "height": height(22, 130),
    }
    spec = chart([thread, bars, ends], x, rows_axis(names(40)), height(40, 150))
    return spec | when_narrow({"layout": narrow}, below=560)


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
    labels = distinct_labels(table.columns, style.LEGEND_LETTERS)
    traces = [
        line(
            labels[k],
            table.index.to_numpy(),
            100 * table[name].to_numpy(),
            style.SERIES[k % 8],
            2.2,
            dashes[k % 4],
        )
        | {"hoverinfo": "all", "hovertemplate": "%{y:.1f}"}
        for k, name in enumerate(table.columns)
    ]
    x, y = axis(chart_text(table.index.name)), axis(title, rangemode="tozero", ticklabelstandoff=6)
    height = 380 + style.LEGEND_ROW * max(len(traces) - 4, 0)
    return chart(traces, x, y, height, True, hovermode="x unified") | when_saved({"layout": {"height": 380}})


def _lead_title(name_a: str, name_b: str, direction: int, narrow: bool = False) -> Spec:
    behind, ahead = distinct_labels([name_a, name_b], 18 if narrow else 34)[::direction]
    if narrow:
        return {"text": f"Lead of {ahead}<br>over {behind},<br>in points", "font": {"size": 12}}
    return {"text": f"Lead of {ahead}<br>over {behind}, in points"}


@figure
def class_differences(
    delta: pd.Series, name_a: str, name_b: str, most: int | None = 24, direction: int = 1
) -> Spec:
    """The largest differences between two runs.

    Args:
        delta: the second run's AP less the first's, by class.
        name_a: what to call the first run.
        name_b: what to call the second.
        most: how many classes are shown, or None for all. The chart says so if it leaves some out.
        direction: 1 draws the second run's lead, and -1 the first's. `Comparison.direction` gives the
            sign of the verdict and of `resamples`.

    Returns:
        A bar for each class, in the colour of the run that is ahead.

    Example:
        >>> delta = aplens.compare(data, other, samples=0).per_class["delta"]
        >>> layout = figures.class_differences(delta, "A", "B", most=3).layout
        >>> layout.yaxis.ticktext, layout.annotations[0].text
        (('bus', 'car', 'house'), 'The largest differences: 3 of 8')
    """
    lead = direction * delta.dropna()
    largest = lead.sort_values(key=abs, ascending=False).iloc[:most].sort_values(ascending=False)
    values = (100 * largest).tolist()
    colours = [style.SERIES[direction * value > 0] for value in values]
    bars = horizontal_bars(values, colours, [words.signed(value) for value in largest], hoverinfo="skip")
    x = axis(range=_span([0, *values], 0.18, 0.18), zeroline=True, zerolinecolor=style.GREY)
    x["title"] |= _lead_title(name_a, name_b, direction)
    cut = f"The largest differences: {len(largest):,} of {len(lead):,}"
    top_right = {"xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "bottom"}
    spec = chart(
        [bars],
        x,
        rows_axis(distinct_labels(largest.index, 28)),
        max(380, 21 * len(values) + 120),
        annotations=[note(cut, 1, 1, **top_right)] if len(largest) < len(lead) else [],
    )
    narrow = {
        "xaxis": {
            "title": _lead_title(name_a, name_b, direction, narrow=True),
            "range": _span([0, *values], 0.4, 0.4),
        },
        "yaxis": {"ticktext": distinct_labels(largest.index, 18), "tickfont": {"size": 12}},
    }
    return spec | when_narrow({"layout": narrow})


@figure
def resamples(comparison: Comparison, name_a: str, name_b: str) -> Spec:
    """The leading run's lead in mAP over the bootstrap's resamples, with the verdict's sign.

    Args:
        comparison: from `aplens.compare`.
        name_a: what to call the first run.
        name_b: what to call the second.

    Returns:
        A histogram, with the 95% interval shaded.

    Example:
        >>> figure = figures.resamples(aplens.compare(data, other, samples=200), "A", "B")
        >>> figure.layout.xaxis.title.text, int(figure.data[0].y.sum())
        ('Lead of A<br>over B, in points', 200)
    """
    direction = comparison.direction
    counts, edges = np.histogram(100 * direction * comparison.deltas, 36)
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": style.TEAL},
        "hoverinfo": "skip",
    }
    low, high = sorted(100 * direction * end for end in comparison.interval)
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    shapes = [
        tall
        | {"type": "rect", "x0": low, "x1": high, "fillcolor": faded(style.TEAL, 0.14), "line": {"width": 0}},
        tall | {"type": "line", "x0": 0, "x1": 0, "line": {"color": style.INK, "width": 1.5, "dash": "dot"}},
    ]
    x = axis(range=_span([0, *edges], 0.2, 0.2), ticklabelstandoff=8)  # clear of the other axis' 0
    x["title"] |= _lead_title(name_a, name_b, direction)
    label = note("no difference", 0, 1, yref="paper", yanchor="bottom")
    spec = chart([bars], x, axis("Resamples"), 380, shapes=shapes, annotations=[label], bargap=0.08)
    narrow = {"xaxis": {"title": _lead_title(name_a, name_b, direction, narrow=True)}}
    return spec | when_narrow({"layout": narrow})
