"""Charts with a cell for each class."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aplens import Curve, InputError, words
from aplens.analysis.mean_outline import mean_outline
from aplens.data import Floats
from aplens.protocols import Protocol, resolve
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
    when_narrow,
    when_saved,
)
from aplens_dashboard.figures.thinning import thinned_outline, visible_points
from aplens_dashboard.markup import chart_text, distinct_labels

_SMALL_CURVE_COLUMNS = 30
_PITCH_X = 1.1
_TITLE_PIXELS = 42
_MOST_COLUMNS_WITH_DECIMALS = 5


class _Cell(NamedTuple):
    """One small curve. Its shapes are (points, 2), in a unit square."""

    name: str
    numbers: str
    stroke: Floats
    area: Floats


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
def small_multiples(
    curves: Mapping[str, Curve | Sequence[Curve]],
    ap: Sequence[float],
    protocol: str | Protocol | None = None,
    objects: Sequence[int] | None = None,
) -> Spec:
    """A small curve for each class, with recall across and precision up, both from 0 to 1.

    Args:
        curves: each class's curve, by name. For an AP that is a mean over IoU thresholds, its curve at each.
        ap: the AP to write above each, from 0 to 1.
        protocol: a preset's name or a `Protocol`. What it sums is shaded, so that the area is the AP; for
            several curves, the mean of that. With None, the area under each raw curve is shaded.
        objects: how many objects each class has, to write beside its AP.

    Returns:
        A grid of curves, four across.

    Example:
        >>> result = aplens.evaluate(data, iou=0.5)
        >>> curves = {name: result.curve(name) for name in data.classes.labels}
        >>> figures.small_multiples(curves, result.ap, "coco").layout.annotations[0].text
        'dog  <b>40.3</b>'
    """
    numbers = [f"  <b>{words.percent(value)}</b>" for value in ap]
    if objects is not None:
        numbers = [
            f"<br><b>{words.percent(value)}</b>  {words.count(count, 'object')}"
            for value, count in zip(ap, objects, strict=True)
        ]
    cells = [
        _Cell(name, text, *_shapes([own] if isinstance(own, Curve) else own, protocol))
        for (name, own), text in zip(curves.items(), numbers, strict=True)
    ]
    on_slide = _grid(cells, across=6 if len(cells) > 12 else 4, row_pixels=100, letters=16)
    return (
        _grid(cells, across=4, row_pixels=175, letters=22)
        | when_narrow(_grid(cells, across=2, row_pixels=160, letters=18), below=800)
        | when_saved(on_slide)
    )


def _shapes(curves: Sequence[Curve], protocol: str | Protocol | None) -> tuple[Floats, Floats]:
    """The line to draw, and the polygon to shade."""
    raw = np.column_stack(curves[0].at(visible_points(curves[0], _SMALL_CURVE_COLUMNS)))
    if protocol is not None:
        top = np.column_stack(thinned_outline(*mean_outline(curves, resolve(protocol)), _SMALL_CURVE_COLUMNS))
    elif len(curves) == 1:
        top = np.vstack([raw[:1] * (0, 1), raw])
    else:
        raise InputError("The mean of several curves depends on how each is summed. Give a protocol.")
    return raw if len(curves) == 1 else top, np.vstack([top[:1] * (1, 0), top, top[-1:] * (1, 0)])


def _grid(cells: Sequence[_Cell], across: int, row_pixels: int, letters: int) -> Spec:
    pitch_y = row_pixels / (row_pixels - _TITLE_PIXELS)
    places = [(k % across * _PITCH_X, -(k // across) * pitch_y) for k in range(len(cells))]
    corners, gap = np.array(places).reshape(-1, 2), np.full((1, 2), np.nan)
    labels = distinct_labels((cell.name for cell in cells), letters)
    frames, areas, strokes, titles = [gap], [gap], [gap], []
    for corner, cell, label in zip(corners, cells, labels, strict=True):
        frames += [corner + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]), gap]
        strokes += [corner + cell.stroke, gap]
        areas += [corner + cell.area, gap]
        above = {"xanchor": "left", "yanchor": "bottom", "align": "left"}
        titles.append(note(label + cell.numbers, corner[0], corner[1] + 1, **above))
    details = [[k, chart_text(cell.name, 40)] for k, cell in enumerate(cells)]
    targets = dots("", *_xy([corners + 0.5]), faded(style.BLUE, 0), 1, meta={"across": across})
    traces = [
        line("", *_xy(frames), faded(style.GREY, 0.4), 1),
        line("", *_xy(areas), style.BLUE, 0, fill="toself", fillcolor=faded(style.BLUE, 0.2)),
        line("", *_xy(strokes), style.BLUE, 1.6),
        targets | hover("%{customdata[1]}", details),
    ]
    rows_down = -(-len(cells) // across)
    hidden = {"visible": False, "fixedrange": True}
    x = hidden | {"range": [-0.02, across * _PITCH_X - 0.08]}
    y = hidden | {"range": [-(rows_down - 1) * pitch_y - 0.03, pitch_y]}
    margin = {"l": 0, "r": 0, "t": 0, "b": 0}
    return chart(
        traces, x, y, row_pixels * rows_down + 30, annotations=titles, hoverdistance=-1, margin=margin
    )


@figure
def heat_map(
    ap: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    leading: tuple[str, Floats] | None = None,
    similarity: str = "IoU",
) -> Spec:
    """AP by class and IoU threshold.

    Args:
        ap: (rows, columns) from 0 to 1.
        rows: the names of the classes.
        columns: the thresholds, as text.
        leading: a first column that is set apart, such as the measure that orders the rows: its thresholds
            as text, and each row's AP.
        similarity: what the thresholds are of, such as "OKS".

    Returns:
        A grid of shaded cells, with the AP in points.

    Example:
        >>> ap = aplens.evaluate(data, iou=[0.5, 0.75]).ap_by_threshold.T
        >>> list(figures.heat_map(ap, data.classes.labels, ["0.50", "0.75"]).data[0].text[0])
        ['40.3', '17.7']
    """
    similarity = chart_text(similarity)
    headings, dividers = [chart_text(column, 16) for column in columns], []
    if leading:
        ap, headings = np.column_stack([leading[1], ap]), [f"<b>{chart_text(leading[0], 16)}</b>", *headings]
        across = {"type": "line", "x0": 0.5, "x1": 0.5, "yref": "paper", "y0": 0, "y1": 1}
        dividers = [across | {"line": {"color": style.INK, "width": 2}}]
    text = [[words.percent(value) for value in row] for row in ap]
    details = [
        [[[k, column], name, heading, text[k][column]] for column, heading in enumerate(headings)]
        for k, name in enumerate(distinct_labels(rows, 30))
    ]
    scale: list[list[object]] = [[0, faded(style.BLUE, 0.03)], [1, faded(style.BLUE, 0.8)]]
    label = hover("%{customdata[1]}<br>AP %{customdata[3]} at " + similarity + " %{customdata[2]}", details)
    cells = shaded_cells(ap, text, scale, zmin=0, **label)
    x = named_axis(headings, side="top", title=f"{similarity} threshold")
    spec = chart([cells], x, rows_axis(distinct_labels(rows, 28)), 30 * len(rows) + 100, shapes=dividers)
    small = {"size": 12}
    narrow: Spec = {
        "layout": {
            "yaxis": {"ticktext": distinct_labels(rows, 14), "tickfont": small},
            "margin": {"l": 0, "r": 0},
        }
    }
    if len(headings) > _MOST_COLUMNS_WITH_DECIMALS:
        whole_points = [[words.percent(value, 0) for value in row] for row in ap]
        narrow["data"] = {0: {"text": whole_points, "textfont": {"size": 10}, "xgap": 1}}
        upright = {"tickangle": -90, "tickfont": small, "title": {"standoff": 18}}
        narrow["layout"] |= {"xaxis": upright, "height": 26 * len(rows) + 140}
    return spec | when_narrow(narrow, below=200 + 44 * len(headings))
