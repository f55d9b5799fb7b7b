"""The charts of the dashboard and the report. In a notebook, each call returns a Plotly figure.

The examples use the names that `aplens` explains, after `from aplens_dashboard import figures`.
"""

from aplens_dashboard.figures.bars import (
    class_differences,
    evaluators,
    lines,
    resamples,
    waterfall,
)
from aplens_dashboard.figures.checkpoints import trend
from aplens_dashboard.figures.curves import ap_by_iou, curves_together, difference, pr_curve
from aplens_dashboard.figures.errors import confusion_matrix, error_bars
from aplens_dashboard.figures.grids import heat_map, small_multiples
from aplens_dashboard.figures.slices import slice_intervals

__all__ = [
    "ap_by_iou",
    "class_differences",
    "confusion_matrix",
    "curves_together",
    "difference",
    "error_bars",
    "evaluators",
    "heat_map",
    "lines",
    "pr_curve",
    "resamples",
    "slice_intervals",
    "small_multiples",
    "trend",
    "waterfall",
]
