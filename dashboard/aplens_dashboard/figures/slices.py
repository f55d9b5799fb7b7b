"""The slices of one field, side by side."""

import numpy as np
import pandas as pd

from aplens import words
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import (
    Spec,
    axis,
    chart,
    dots,
    figure,
    hover,
    note,
    rows_axis,
    when_narrow,
)
from aplens_dashboard.markup import distinct_labels


@figure
def slice_intervals(table: pd.DataFrame, whole: float | None = None, chosen: str | None = None) -> Spec:
    """Each slice's mAP with its 95% interval.

    Args:
        table: from `aplens.slices`.
        whole: the mAP of all the data, which is drawn as a line.
        chosen: a value whose row is shaded.

    Returns:
        A dot for each slice, in points. A weak one is a red diamond.

    Example:
        >>> figures.slice_intervals(aplens.slices(data, "size")).layout.yaxis.ticktext
        ('small (154)', 'medium (351)', 'large (15)')
    """
    value, low, high = (100 * table[name].to_numpy() for name in ("map", "low", "high"))
    intervals = [
        "too few images for an interval" if np.isnan(a) else f"95% interval {a:.1f} to {b:.1f}"
        for a, b in zip(low, high, strict=True)
    ]
    details = zip(range(len(table)), distinct_labels(table.index), intervals, strict=True)
    reach = {"array": np.nan_to_num(high - value), "arrayminus": np.nan_to_num(value - low)}
    points = dots(
        "",
        value,
        np.arange(len(table)),
        [style.RED if weak else style.BLUE for weak in table["weak"]],
        12,
        error_x=reach | {"color": style.GREY, "thickness": 1.5, "width": 4},
        cliponaxis=False,
    )
    points["marker"]["symbol"] = ["diamond" if weak else "circle" for weak in table["weak"]]
    points |= hover("%{customdata[1]}<br>mAP %{x:.1f}<br>%{customdata[2]}", list(map(list, details)))

    shapes, labels = [], []
    if whole is not None:
        stroke = {"color": style.GREY, "width": 1.5, "dash": "dot"}
        shapes.append({"type": "line", "x0": 100 * whole, "x1": 100 * whole, "line": stroke} | _across("y"))
        labels.append(note(f"all: {words.percent(whole)}", 100 * whole, 1, yref="paper", yanchor="bottom"))
    if chosen in table.index:
        row, wash = list(table.index).index(chosen), {"fillcolor": style.faded(style.TEAL, 0.14)}
        band = {"type": "rect", "y0": row - 0.5, "y1": row + 0.5, "line": {"width": 0}, "layer": "below"}
        shapes.append(band | wash | _across("x"))

    def names(letters: int) -> list[str]:
        shortened = distinct_labels(table.index, letters)
        return [f"{name} ({objects:,})" for name, objects in zip(shortened, table["objects"], strict=True)]

    x = axis("mAP", rangemode="tozero", fixedrange=True)
    spec = chart(
        [points], x, rows_axis(names(28)), max(220, 30 * len(table) + 110), shapes=shapes, annotations=labels
    )
    return spec | when_narrow({"layout": {"yaxis": {"ticktext": names(16), "tickfont": {"size": 12}}}})


def _across(along: str) -> Spec:
    return {f"{along}ref": "paper", f"{along}0": 0, f"{along}1": 1}
