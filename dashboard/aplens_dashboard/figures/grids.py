"""Charts with a cell for each class."""

from collections.abc import Mapping, Sequence

import numpy as np

from aplens import Curve, words
from aplens.data import Floats
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import (
    Spec,
    chart,
    dots,
    faded,
    figure,
    hover,
    line,
    named_axis,
    note,
    rows_axis,
)
from aplens_dashboard.figures.thinning import visible_points
from aplens_dashboard.markup import chart_text

_ACROSS = 4
_PITCH_X, _PITCH_Y = 1.1, 1.32


def shaded_cells(
    shade: Floats, text: Sequence[Sequence[str]], scale: list[list[object]], **more: object
) -> Spec:
    look = {
        "colorscale": scale,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "textfont": {"color": style.INK, "size": 13},
    }
    return {"type": "heatmap", "z": shade, "text": text, "texttemplate": "%{text}", "zmax": 1} | look | more


def _xy(parts: Sequence[Floats]) -> tuple[Floats, Floats]:
    points = np.vstack(parts)
    return points[:, 0], points[:, 1]


@figure
def small_multiples(curves: Mapping[str, Curve], ap: Sequence[float]) -> Spec:
    """A small curve for each class, with recall across and precision up, both from 0 to 1.

    Args:
        curves: each class's curve, by name.
        ap: the AP to write above each, from 0 to 1.

    Returns:
        A grid of curves, four across.

    Example:
        >>> result = aplens.evaluate(data, iou=0.5)
        >>> curves = {name: result.curve(name) for name in data.classes.labels}
        >>> figures.small_multiples(curves, result.ap).layout.annotations[0].text
        'dog  <b>40.3</b>'
    """
    corners = np.array(
        [(k % _ACROSS * _PITCH_X, -(k // _ACROSS) * _PITCH_Y) for k in range(len(curves))]
    ).reshape(-1, 2)
    gap = np.full((1, 2), np.nan)
    frames, areas, strokes, titles = [gap], [gap], [gap], []
    for corner, (name, curve), value in zip(corners, curves.items(), ap, strict=True):
        rows = visible_points(curve, 30)
        points = np.column_stack(curve.at(rows))
        frames += [corner + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]), gap]
        strokes += [corner + points, gap]
        areas += [
            corner + np.vstack([points[:1] * 0, points[:1] * (0, 1), points, points[-1:] * (1, 0)]),
            gap,
        ]
        title = f"{chart_text(name, 18)}  <b>{words.percent(value)}</b>"
        titles.append(note(title, corner[0], corner[1] + 1, xanchor="left", yanchor="bottom"))
    details = [[k, chart_text(name)] for k, name in enumerate(curves)]
    traces = [
        line("", *_xy(frames), faded(style.GREY, 0.4), 1),
        line("", *_xy(areas), style.BLUE, 0, fill="toself", fillcolor=faded(style.BLUE, 0.15)),
        line("", *_xy(strokes), style.BLUE, 1.6),
        dots("", *_xy([corners + 0.5]), faded(style.BLUE, 0), 1, **hover("Open %{customdata[1]}", details)),
    ]
    rows_down = -(-len(curves) // _ACROSS)
    hidden = {"visible": False, "fixedrange": True}
    x = hidden | {"range": [-0.02, _ACROSS * _PITCH_X - 0.08]}
    y = hidden | {"range": [-(rows_down - 1) * _PITCH_Y - 0.05, 1.22]}
    return chart(traces, x, y, 175 * rows_down + 40, annotations=titles, hoverdistance=-1)


@figure
def heat_map(ap: Floats, rows: Sequence[str], columns: Sequence[str]) -> Spec:
    """AP by class and IoU threshold.

    Args:
        ap: (rows, columns) from 0 to 1.
        rows: the names of the classes.
        columns: the thresholds, as text.

    Returns:
        A grid of shaded cells, with the AP in points.

    Example:
        >>> ap = aplens.evaluate(data, iou=[0.5, 0.75]).ap_by_threshold.T
        >>> list(figures.heat_map(ap, data.classes.labels, ["0.50", "0.75"]).data[0].text[0])
        ['40.3', '17.7']
    """
    text = [[words.percent(value) for value in row] for row in ap]
    details = [[[k, chart_text(name), column] for column in columns] for k, name in enumerate(rows)]
    scale: list[list[object]] = [[0, faded(style.BLUE, 0.03)], [1, faded(style.BLUE, 0.8)]]
    cells = shaded_cells(
        ap, text, scale, zmin=0, **hover("%{customdata[1]} at IoU %{customdata[2]}: %{text}", details)
    )
    x = named_axis(list(columns), side="top", title="IoU threshold")
    return chart([cells], x, rows_axis([chart_text(name, 28) for name in rows]), 30 * len(rows) + 80)
