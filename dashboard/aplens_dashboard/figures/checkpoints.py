"""mAP over the checkpoints of a training."""

from aplens import InputError, Leaderboard
from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import Spec, axis, chart, faded, figure, hover, line, when_saved
from aplens_dashboard.markup import distinct_labels

_HEIGHT = 320
_MOST_TICKS = 8


@figure
def trend(board: Leaderboard) -> Spec:
    """mAP by epoch or step, where the runs' names give one.

    Args:
        board: from `aplens.rank_runs`. It must have `checkpoints`.

    Returns:
        A line for each training, in the band of its 95% intervals. A run such as "best" is a level.

    Example:
        >>> board = aplens.rank_runs({"epoch10": data, "epoch2": other, "best": data}, samples=20)
        >>> [(trace.name, trace.x) for trace in figures.trend(board).data if trace.name]
        [('epoch*', (2, 10)), ('best', (2, 10))]
    """
    if not board.checkpoints:
        raise InputError("The runs are not named as checkpoints are, such as epoch2 or step_1000.")
    trainings, unnumbered = board.checkpoints
    names = [*(own.name for own in trainings), *unnumbered]
    labels, colours = distinct_labels(names, style.LEGEND_LETTERS), style.SERIES * len(names)
    place = {name: k for k, name in enumerate(board.table.index)}
    run_labels = distinct_labels(place)
    bands, lines = [], []
    for own, label, colour in zip(trainings, labels, colours, strict=False):
        x, points = list(own.counts.values()), 100 * board.table.loc[list(own.counts), ["map", "low", "high"]]
        outline = [*points["high"], *points["low"].iloc[::-1]]
        band: Spec = {"fill": "toself", "fillcolor": faded(colour, 0.16), "showlegend": False}
        bands.append(line("", x + x[::-1], outline, colour, 0, legendgroup=label, **band))
        details = [[place[name], run_labels[place[name]]] for name in own.counts]
        marks = {"mode": "lines+markers", "legendgroup": label} | hover("%{customdata[1]}: %{y:.1f}", details)
        lines.append(line(label, x, points["map"].tolist(), colour, 2.2, **marks))
    counts = sorted({count for own in trainings for count in own.counts.values()})
    for k, name in enumerate(unnumbered, len(trainings)):
        level = [100 * board.results[name].map] * 2
        lines.append(line(labels[k], [counts[0], counts[-1]], level, colours[k], 1.6, ("dash", "dot")[k % 2]))

    ticks = {"tickvals": counts} if counts[-1] - counts[0] < _MOST_TICKS else {}  # no epoch 1.5
    x_axis = axis(" or ".join(dict.fromkeys(own.unit for own in trainings)).capitalize(), **ticks)
    height = _HEIGHT + style.LEGEND_ROW * max(len(lines) - 3, 0)
    spec = chart([*bands, *lines], x_axis, axis("mAP", ticklabelstandoff=6), height, len(lines) > 1)
    return spec | when_saved({"layout": {"height": _HEIGHT}})
