"""An AP with its sum written out, as a student would do it by hand."""

from itertools import groupby

import numpy as np
from markupsafe import Markup

from aplens import Curve, Protocol, compute_ap
from aplens.analysis.readings import AREA, samples
from aplens.data import Floats
from aplens.protocols import Integration
from aplens_dashboard.figures.curves import layer_colour, layer_name
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets


def precision_at(curve: Curve, row: int) -> str:
    return f"{curve.tp[row]}/{row + 1}"


def ruler_card(curve: Curve, integration: Integration, remark: str = "") -> Markup:
    """The formula and the sum, unless a remark takes their place."""
    ap = compute_ap(curve.recall, curve.precision, integration)
    text = remark or _formula_and_sum(curve, integration)
    return snippets.reading(
        layer_name(integration), text, f"{ap:.4f}", layer_colour(integration), integration
    )


def _formula_and_sum(curve: Curve, integration: Integration) -> Markup:
    if integration == AREA:
        formula = f"Sum of the envelope at each right one, × 1/{curve.objects}"
        written = _written_sum(curve, curve.envelope[np.diff(curve.tp, prepend=0) > 0], curve.objects)
    else:
        grid, heights = samples(curve, Protocol(integration=integration))
        formula = f"Mean of the envelope at recall 0, {grid[1]:g}, …, 1"
        written = _written_sum(curve, heights, len(grid))
    return formula + tag("br") + written


def _written_sum(curve: Curve, heights: Floats, below: int) -> str:
    """As in "(2 × 1 + 3 × 6/13) / 25", with each height as the fraction that it came from."""
    terms = []
    for height, run in groupby(heights.tolist()):
        value = (
            f"{height:g}"
            if height in (0, 1)
            else precision_at(curve, int(np.argmax(curve.precision == height)))
        )
        times = len(list(run))
        terms.append(value if times == 1 else f"{times} × {value}")
    return f"({' + '.join(terms) or 0}) / {below}"
