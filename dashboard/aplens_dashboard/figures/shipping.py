"""Charts of what to ship: what the scores mean, and what a stricter NMS gains."""

import pandas as pd

from aplens_dashboard.figures import style
from aplens_dashboard.figures.style import Spec, axis, chart, dots, faded, figure, hover, line

_COUNTS_AT = 1.08


@figure
def reliability_plot(table: pd.DataFrame, threshold: float | None = None) -> Spec:
    """Precision against score. A calibrated detector lies on the diagonal.

    Args:
        table: from `aplens.reliability`.
        threshold: a confidence threshold to mark.

    Returns:
        A point with its interval for each range of scores, and its number of detections above it.

    Example:
        >>> table = aplens.reliability(aplens.thresholds(data).pooled)
        >>> sum(figures.reliability_plot(table).data[1].customdata)
        683
    """
    low, high, counts = table["from"].iloc[0], table["to"].iloc[-1], table["detections"].tolist()
    filled = table[table["detections"] > 0]
    precision = filled["precision"].to_numpy()
    interval = {
        "array": filled["high"].to_numpy() - precision,
        "arrayminus": precision - filled["low"].to_numpy(),
    }
    details = filled[["from", "to", "true positives", "detections"]].to_numpy()
    said = "Scores %{customdata[0]} to %{customdata[1]}<br>%{customdata[2]:,} of %{customdata[3]:,} are right"
    points = dots(
        "Precision", filled["mean score"].to_numpy(), precision, style.BLUE, 9, **hover(said, details)
    )
    numbers = dots(
        "Detections", ((table["from"] + table["to"]) / 2).to_numpy(), [_COUNTS_AT] * len(counts), None, 0
    )
    traces = [
        points
        | {"mode": "lines+markers", "error_y": interval | {"color": faded(style.BLUE, 0.5), "width": 3}},
        numbers
        | {
            "mode": "text",
            "customdata": counts,
            "texttemplate": ["%{customdata}" if count < 10_000 else "%{customdata:.2~s}" for count in counts],
            "textfont": {"size": 11},
        },
    ]
    if (low, high) == (0, 1):  # other scores do not claim to be chances
        traces.append(line("Calibrated", [0, 1], [0, 1], style.GREY, 1, "dot"))
    if threshold is not None:
        traces.append(line("Threshold", [threshold, threshold], [0, 1], style.RED, 1.5, "dash"))
    margin, ticks = 0.015 * (high - low), [0, 0.2, 0.4, 0.6, 0.8, 1]
    x = axis("Score", range=[low - margin, high + margin], fixedrange=True)
    y = axis("Precision", range=[-0.03, 1.13], fixedrange=True, tickvals=ticks, ticklabelstandoff=4)
    return chart(traces, x, y, 320)


@figure
def nms_gains(table: pd.DataFrame, similarity: str = "IoU") -> Spec:
    """The points of mAP that a stricter NMS gains or loses.

    Args:
        table: from `aplens.map_by_nms`.
        similarity: what its thresholds measure.

    Returns:
        A line for NMS within each class, and one across classes.

    Example:
        >>> [trace.name for trace in figures.nms_gains(aplens.map_by_nms(data)).data]
        ['within each class', 'across classes']
    """
    traces = []
    for k, (scope, rows) in enumerate(table.groupby("scope", sort=False)):
        details = list(zip((100 * rows["mAP"]).tolist(), rows["dropped"].tolist(), strict=True))
        said = hover("mAP %{customdata[0]:.2f}<br>Detections dropped: %{customdata[1]:,}", details)
        x, y = rows["NMS threshold"].to_numpy(), 100 * rows["gain"].to_numpy()
        traces.append(
            line(str(scope), x, y, style.SERIES[k], 2.2, ("solid", "dash")[k], mode="lines+markers", **said)
        )
    tried = table["NMS threshold"].unique()
    across = axis(
        f"NMS {similarity} threshold", tickvals=tried, range=[tried.min() - 0.02, tried.max() + 0.02]
    )
    up = axis(
        "mAP gained, in points",
        rangemode="tozero",
        zeroline=True,
        zerolinecolor=style.GREY,
        ticklabelstandoff=4,
    )
    return chart(traces, across, up, 320, True)
