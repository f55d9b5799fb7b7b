"""Precision-recall curves. Every line and point comes from the engine, so what is drawn is what is summed."""

from collections.abc import Collection, Mapping, Sequence
from zlib import crc32

import numpy as np

from aplens import Curve, words
from aplens.analysis.readings import (
    AREA,
    ELEVEN,
    HUNDRED_AND_ONE,
    TRAPEZOID,
    ap_by_reading,
    lost_to_rounding,
    readings_of,
    samples,
)
from aplens.data import Floats
from aplens.protocols import COCO_THRESHOLDS, Integration, Protocol, describe, resolve, sample_count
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
    share_axis,
    when_narrow,
    when_saved,
)
from aplens_dashboard.figures.thinning import visible_outline, visible_points
from aplens_dashboard.markup import chart_text, distinct_labels

_MOST_WITH_MARKERS = 250
_SHORT_NAMES = {"ramp": "Ultralytics ramp", "drop": "Ultralytics line", TRAPEZOID: "Trapezoid"}
_CLASSIC_LAYERS = {
    ELEVEN: ("VOC2007", style.RED),
    AREA: ("VOC2012", style.GREEN),
    HUNDRED_AND_ONE: ("COCO", style.PURPLE),
}


def layer_name(integration: str) -> str:
    if integration in _CLASSIC_LAYERS:
        return (
            f"{_CLASSIC_LAYERS[integration][0]}, "
            f"{describe('integration', integration).removeprefix('exact ')}"
        )
    return _SHORT_NAMES.get(integration, describe("integration", integration))


def layer_colour(integration: str) -> str:
    return _CLASSIC_LAYERS.get(integration, ("", style.AMBER))[1]


def raw_trace(curve: Curve, name: str = "Raw curve", colour: str = style.BLUE) -> Spec:
    rows = visible_points(curve)
    detection, rank, tp = curve.detection[rows], rows + 1, curve.tp[rows]
    is_hit = tp > np.where(rows > 0, curve.tp[rows - 1], 0)
    columns = (detection, rank, curve.all_scores[detection], tp, rank - tp, np.where(is_hit, "True", "False"))
    details = list(zip(*(column.tolist() for column in columns), strict=True))
    text = (
        "<b>%{customdata[5]} positive</b><br>Rank %{customdata[1]:,}, score %{customdata[2]:.4~g}"
        "<br>TP %{customdata[3]:,}, FP %{customdata[4]:,} so far<br>Precision %{y:.3f}<br>Recall %{x:.3f}"
    )
    trace = line(name, *curve.at(rows), colour, 1.6, uid="Raw curve", **hover(text, details))
    trace["meta"] = {"drops": True}  # pointing at a vertical drop picks the point that it falls to
    return trace | (
        {"mode": "lines+markers", "marker": {"size": 5}} if len(curve) <= _MOST_WITH_MARKERS else {}
    )


def envelope_trace(curve: Curve, name: str = "Envelope", colour: str = style.INK) -> Spec:
    return line(name, *visible_outline(curve, Protocol()), colour, 2, uid="Envelope")


def reading_trace(curve: Curve, rules: Protocol) -> Spec:
    """What an integration rule sums: its points, or its shaded area."""
    name, colour = layer_name(rules.integration), layer_colour(rules.integration)
    if points := sample_count(rules.integration):
        grid, heights = samples(curve, rules)
        if points > 30:
            return dots(name, grid, heights, colour, 4.6, "square", uid=rules.integration)
        trace = dots(name, grid, heights, colour, 12, "diamond", uid=rules.integration)
        trace["marker"]["line"] = {"color": style.PAPER, "width": 1}
        return trace
    is_area = rules.integration == AREA
    x, y = visible_outline(curve, rules)
    fill = {"fill": "tozeroy", "fillcolor": faded(colour, 0.24 if is_area else 0.07)}
    return line(name, x, y, colour, 0 if is_area else 2, "dash", uid=rules.integration, **fill)


def pr_chart(traces: list[Spec], **more: object) -> Spec:
    spec = chart(traces, share_axis("Recall"), share_axis("Precision"), legend=True, hoverdistance=30)
    spec["layout"]["legend"]["traceorder"] = "normal"
    spec["layout"] |= {"uirevision": "kept", **more}  # so that a zoom and hidden layers outlast a redraw
    return spec | when_narrow({"layout": {"legend": {"font": {"size": 12}}}})


@figure
def pr_curve(
    curve: Curve, protocol: str | Protocol = "coco", layers: Collection[Integration] | None = None
) -> Spec:
    """One class's precision-recall curve, with what each integration rule sums.

    Args:
        curve: from `Evaluation.curve`.
        protocol: a preset's name or a `Protocol`, whose integration rule is drawn beside the three classics.
        layers: integration rules to draw in place of those, such as ["area", "21-point"].

    Returns:
        The raw curve, its envelope, and a layer for each rule.

    Example:
        >>> figure = figures.pr_curve(aplens.evaluate(data).curve("dog"), layers=["area", "21-point"])
        >>> [trace.name for trace in figure.data]
        ['VOC2012, area', 'Envelope', 'Raw curve', '21 points']
    """
    rules = resolve(protocol)
    readings = readings_of(rules, layers)
    shaded = [reading_trace(curve, r) for r in readings if not sample_count(r.integration)]
    sampled = sorted(
        (r for r in readings if sample_count(r.integration)), key=lambda r: -sample_count(r.integration)
    )
    drawn = [reading.integration for reading in readings]
    if layers is None and rules.integration != TRAPEZOID:
        drawn.append(TRAPEZOID)
        shaded.append(
            reading_trace(curve, Protocol(integration=TRAPEZOID))
            | {"visible": "legendonly", "legendrank": 1001}
        )
    strokes = [envelope_trace(curve) | {"legendrank": 2}, raw_trace(curve) | {"legendrank": 1}]
    notes = [found for reading in sampled[::-1] if (found := _rounding_note(curve, reading))]
    traces = [*shaded, *strokes, *(reading_trace(curve, r) for r in sampled)]
    aps = ap_by_reading(curve, rules, drawn)
    with_ap = {
        k: {"name": f"{trace['name']}: AP {words.percent(aps[trace['uid']], 2)}"}
        for k, trace in enumerate(traces)
        if trace["uid"] in aps
    }
    return pr_chart(traces, annotations=notes[:1]) | when_saved({"data": with_ap})


def _rounding_note(curve: Curve, rules: Protocol) -> Spec | None:
    grid = rules.recall_points
    point = lost_to_rounding(int(curve.tp[-1]) if len(curve) else 0, curve.objects, grid)
    if point is None:
        return None
    text = (
        f"Lost to rounding: this point<br>lies at {float(grid[point])!r},<br>just past recall "
        f"{curve.corners[0][-1]:.4g}"
    )
    colour = layer_colour(rules.integration)
    arrow = {
        "showarrow": True,
        "arrowcolor": colour,
        "arrowwidth": 1.3,
        "standoff": 7,
        "ay": -55,
        "bgcolor": style.PAPER,
    }
    return note(text, grid[point], 0, colour, **arrow, ax=200 * (0.5 - grid[point]))


@figure
def difference(names: Sequence[str], curves: Sequence[Curve], protocols: Sequence[Protocol]) -> Spec:
    """What each of two protocols sums for one class.

    Args:
        names: what to call the two.
        curves: the class's curve under each.
        protocols: the two protocols.

    Returns:
        Two lines. The shaded area between them, taken with its sign, is the difference in AP.

    Example:
        >>> names = ["yolov5", "coco"]
        >>> curves = [aplens.evaluate(data, name).curve("dog") for name in names]
        >>> figure = figures.difference(names, curves, [aplens.PROTOCOLS[name] for name in names])
        >>> [trace.name for trace in figure.data]
        ['Difference', 'yolov5', 'coco']
    """
    (x1, y1), (x2, y2) = (visible_outline(c, p) for c, p in zip(curves, protocols, strict=True))
    labels = distinct_labels(names, style.LEGEND_LETTERS)
    between = np.concatenate([x1, x2[::-1]]), np.concatenate([y1, y2[::-1]])
    return pr_chart(
        [
            line(
                "Difference",
                *between,
                style.AMBER,
                0,
                fill="toself",
                fillcolor=faded(style.AMBER, 0.28),
                legendrank=1001,
            ),
            line(labels[0], x1, y1, style.AMBER, 3),
            line(labels[1], x2, y2, style.BLUE, 2),
        ],
        uirevision=chart_text(" ".join(names)),
    )


@figure
def curves_together(curves: Mapping[str, Curve]) -> Spec:
    """One class under several runs.

    Args:
        curves: each run's curve, by name.

    Returns:
        The raw curves on one pair of axes.

    Example:
        >>> curves = {"A": aplens.evaluate(data).curve("dog"), "B": aplens.evaluate(other).curve("dog")}
        >>> {trace.name: round(float(trace.x[-1]), 2) for trace in figures.curves_together(curves).data}
        {'A': 0.52, 'B': 0.71}
    """
    colours, labels = style.SERIES * len(curves), distinct_labels(curves, style.LEGEND_LETTERS)
    # Plotly puts a uid into CSS selectors, so it must hold none of a user's text.
    traces = [
        raw_trace(curve, labels[k], colours[k]) | {"uid": f"run-{crc32(name.encode())}", "legendrank": k}
        for k, (name, curve) in enumerate(curves.items())
    ]
    height = 380 + style.LEGEND_ROW * max(len(curves) - 2, 0)
    on_top = [*traces[2:], *traces[:2]]  # the first two are those that are compared
    return pr_chart(on_top, height=height) | when_saved({"layout": {"height": 380}})


@figure
def ap_by_iou(
    thresholds: Sequence[float], ap: Floats, current: float | None = None, similarity: str = "IoU"
) -> Spec:
    """How AP falls as the IoU threshold rises.

    Args:
        thresholds: in rising order.
        ap: an array with the AP at each, from 0 to 1.
        current: a threshold to mark with a vertical line.
        similarity: what the thresholds are of, such as "OKS".

    Returns:
        A line, with a dot at each of COCO's thresholds.

    Example:
        >>> ap = aplens.evaluate(data).class_ap_at("dog", [0.25, 0.5, 0.75])
        >>> figures.ap_by_iou([0.25, 0.5, 0.75], ap).data[0].y.round(1).tolist()
        [40.3, 40.3, 17.7]
    """
    marked = [k for k, threshold in enumerate(thresholds) if threshold in COCO_THRESHOLDS]
    text = hover(chart_text(similarity) + " %{x:.2f}: AP %{y:.1f}")
    traces = [
        line("AP", thresholds, 100 * ap, style.BLUE, showlegend=False, **text),
        dots(
            "COCO's ten thresholds",
            [thresholds[k] for k in marked],
            100 * ap[marked],
            style.PURPLE,
            9,
            **text,
        ),
    ]
    rule = {"type": "line", "x0": current, "x1": current, "yref": "paper", "y0": 0, "y1": 1}
    shapes = [] if current is None else [rule | {"line": {"color": style.GREY, "dash": "dot", "width": 1.5}}]
    return chart(
        traces,
        axis(f"{chart_text(similarity)} threshold", range=[0, 1]),
        axis("AP", range=[-2, 103]),
        340,
        True,
        shapes=shapes,
    )
