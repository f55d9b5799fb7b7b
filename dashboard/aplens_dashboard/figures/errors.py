"""Charts of what goes wrong: the kinds of error, and the confusion matrix."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from aplens import words
from aplens.analysis.error_types import KINDS
from aplens.data import Ints
from aplens_dashboard.figures import style
from aplens_dashboard.figures.bars import horizontal_bars
from aplens_dashboard.figures.grids import shaded_cells
from aplens_dashboard.figures.style import Spec, axis, chart, faded, figure, hover, named_axis, rows_axis
from aplens_dashboard.markup import distinct_labels


@figure
def error_bars(
    cost: pd.Series, counts: Sequence[int], title: str = "AP", meanings: Mapping[str, str] = KINDS
) -> Spec:
    """The points that fixing each kind of error would gain.

    Args:
        cost: `ErrorTypes.overall`, or a row of `ErrorTypes.per_class`.
        counts: from `ErrorTypes.counts`.
        title: what is gained, such as "mAP".
        meanings: `ErrorTypes.meanings`, to show on hover.

    Returns:
        A bar for each of the six kinds.

    Example:
        >>> errors = aplens.error_types(data)
        >>> figures.error_bars(errors.overall, errors.counts(), "mAP").data[0].text
        ('8.8  (26)', '4.6  (46)', '0.3  (54)', '0.6  (62)', '2.5  (172)', '17.6  (123)')
    """
    values = (100 * cost.fillna(0)).tolist()
    labels = [f"{words.percent(value)}  ({count:,})" for value, count in zip(cost, counts, strict=True)]
    details = [[k, "<br>".join(textwrap.wrap(meaning, 32))] for k, meaning in enumerate(meanings.values())]
    bars = horizontal_bars(values, style.SERIES[: len(KINDS)], labels, **hover("%{customdata[1]}", details))
    x = axis(
        f"{title} gained if fixed (and count)",
        range=[0, 1.35 * max(*values, 1)],
        fixedrange=True,
    )
    # Hovering by row makes an error that costs nothing as easy to click as a long bar.
    spec = chart([bars], x, rows_axis([kind.capitalize() for kind in KINDS]), 340, hovermode="y")
    return spec | style.when_narrow({"layout": {"xaxis": {"range": [0, 2 * max(*values, 1)]}}})


@figure
def confusion_matrix(counts: Ints, names: Sequence[str], has_others: bool = False) -> Spec:
    """Which classes are taken for which.

    Args:
        counts: a square array, with actual classes down and predicted across.
        names: one for each row. The last row and column are the background.
        has_others: whether the ones before those hold the errors of several classes together.

    Returns:
        A grid of counts, green for true positives and red for errors.

    Example:
        >>> figure = figures.confusion_matrix(np.array([[40, 9], [5, 0]]), ["dog", "background"])
        >>> [list(row) for row in figure.data[0].text]
        [['40', '9'], ['5', '']]
    """
    # A single error must not look like an empty cell.
    shade = np.where(counts > 0, -0.15 - 0.85 * np.sqrt(counts / max(counts.max(), 1)), 0)
    shade[np.diag_indices(len(names) - (2 if has_others else 1))] *= -1
    text = [[_cell_text(count) for count in row] for row in counts.tolist()]
    shown, whole = distinct_labels(names, 13), distinct_labels(names)
    details = [
        [[[a, p], whole[a], whole[p], count] for p, count in enumerate(row)]
        for a, row in enumerate(counts.tolist())
    ]
    scale: list[list[object]] = [
        [0, faded(style.RED, 0.75)],
        [0.5, faded(style.GREY, 0.07)],
        [1, faded(style.GREEN, 0.75)],
    ]
    cells = shaded_cells(
        shade,
        text,
        scale,
        zmin=-1,
        textfont={"color": style.INK, "size": 12},
        **hover(
            "<b>%{customdata[3]:,}</b><br>Actual: %{customdata[1]}<br>Predicted: %{customdata[2]}", details
        ),
    )
    small = {"size": 12}
    x = named_axis(shown, title="Predicted", tickangle=-45, tickfont=small)
    return chart([cells], x, rows_axis(shown, title="Actual", tickfont=small))


def _cell_text(count: int) -> str:
    """At most four characters, which is what a cell holds on a phone."""
    if count < 10_000:
        return str(count or "")
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
