"""An AP as a student would work it out by hand: its sum, and the points that it adds up."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from markupsafe import Markup

from aplens import Curve, Protocol, compute_ap
from aplens.analysis.readings import AREA, ELEVEN, HUNDRED_AND_ONE, misread_points, samples
from aplens.data import Floats
from aplens.protocols import PROTOCOLS, Integration, sample_count
from aplens_dashboard.figures.curves import (
    envelope_trace,
    layer_colour,
    layer_name,
    pr_chart,
    raw_trace,
    reading_trace,
)
from aplens_dashboard.figures.style import Spec
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.lessons.lesson import rounded

CLASSIC_RULES: tuple[Integration, ...] = (ELEVEN, AREA, HUNDRED_AND_ONE)
# The code in common use for a rule. Its recall points are floats, and some are a little too high.
_REAL_CODE = {
    ELEVEN: ("VOC2007 code in Python", PROTOCOLS["voc2007"]),
    HUNDRED_AND_ONE: ("COCO's own code", PROTOCOLS["coco"]),
}
# Without a score, which a list of verdicts does not have.
_HOVER = {"hovertemplate": "Rank %{customdata[1]}<br>Precision %{y:.3f}, recall %{x:.3f}<extra></extra>"}


def _on_paper(integration: Integration) -> Protocol:
    return Protocol(integration=integration, recall_grid="exact")


def ap_on_paper(curve: Curve, integration: Integration) -> str:
    return rounded(compute_ap(curve.recall, curve.precision, _on_paper(integration)))


def precision_at(curve: Curve, row: int) -> str:
    return f"{curve.tp[row]}/{row + 1}"


def sums_figure(curve: Curve, integrations: Sequence[Integration], **more: object) -> Spec:
    """Areas lie under the curve, and the fewest points on top."""
    layers = sorted(dict.fromkeys(integrations), key=lambda name: -sample_count(name))
    areas = [reading_trace(curve, _on_paper(name)) for name in layers if not sample_count(name)]
    points = [reading_trace(curve, _on_paper(name)) for name in layers if sample_count(name)]
    strokes = [envelope_trace(curve) | {"legendrank": 2}, raw_trace(curve) | {"legendrank": 1} | _HOVER]
    return pr_chart([*areas, *strokes, *points], **more)


def sum_card(curve: Curve, integration: Integration, remark: str = "") -> Markup:
    """The formula and the sum, unless a remark takes their place."""
    text = remark or _formula_and_sum(curve, integration)
    ap = ap_on_paper(curve, integration)
    with_floats = _with_floats(curve, integration)
    title = layer_name(integration) + (", worked by hand" if with_floats else "")
    return snippets.reading(title, text, ap, layer_colour(integration), integration) + with_floats


def _with_floats(curve: Curve, integration: Integration) -> Markup:
    """What real code gets, and why, where that is another number."""
    if integration not in _REAL_CODE:
        return Markup()
    code, rules = _REAL_CODE[integration]
    ap = rounded(compute_ap(curve.recall, curve.precision, rules))
    if ap == ap_on_paper(curve, integration):
        return Markup()
    first, *others = misread_points(curve, rules)
    (floats, read), (exact, due) = samples(curve, rules), samples(curve, _on_paper(integration))
    why = (
        f". In floating point its recall point {exact[first]:g} is {float(floats[first])!r}, just past the "
        f"envelope's step, so it reads {_fraction(curve, read[first])}, not {_fraction(curve, due[first])}."
    )
    if others:
        why += f" The same happens at {', '.join(f'{recall:g}' for recall in exact[others])}."
    return snippets.muted(
        f"{code}, which the other pages follow, gets ", tag("b", ap, data_with_floats=integration), why
    )


def _formula_and_sum(curve: Curve, integration: Integration) -> Markup:
    if integration == AREA:
        formula = "The envelope at each TP, summed, over the number of objects"
        written = _written_sum(curve, curve.envelope[np.diff(curve.tp, prepend=0) > 0], curve.objects)
    else:
        _, heights = samples(curve, _on_paper(integration))
        steps = len(heights) - 1
        step = f"{1 / steps:g}" if 100 % steps == 0 else f"1/{steps}"
        formula = f"Mean of the envelope at recall 0 to 1, in steps of {step}"
        written = _written_sum(curve, heights, len(heights))
    return formula + tag("br") + tag("span", written, data_sum=integration)


def _written_sum(curve: Curve, heights: Floats, below: int) -> str:
    """As in "(2 × 1 + 3 × 6/13) / 25"."""
    terms = []
    for height, run in groupby(heights.tolist()):
        times = len(list(run))
        terms.append(_fraction(curve, height) if times == 1 else f"{times} × {_fraction(curve, height)}")
    return f"({' + '.join(terms) or 0}) / {below}"


def _fraction(curve: Curve, height: float) -> str:
    """A height of the envelope, as the precision that it came from."""
    if height in (0, 1):
        return f"{height:g}"
    return precision_at(curve, np.flatnonzero(curve.precision == height)[-1])
