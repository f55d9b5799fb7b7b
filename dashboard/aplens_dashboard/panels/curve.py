"""One class's curve, read by all three protocols, with sliders for the IoU threshold and the class."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from aplens import Dataset, Protocol, evaluate, words
from aplens.analysis.readings import ap_by_reading
from aplens.analysis.tables import mismatch_lines
from aplens_dashboard import figures
from aplens_dashboard.figures.curves import pr_chart
from aplens_dashboard.figures.style import BLUE, captioned, note
from aplens_dashboard.markup import table, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values


def layout(data: Dataset, similarity: str, iou_steps: Sequence[float], below_findings: bool) -> Markup:
    sliders = controls.row(
        controls.slider(
            "iou",
            f"{similarity} threshold",
            iou_steps[0],
            iou_steps[-1],
            0.01,
            "How alike a detection and an object must be for a true positive",
        ),
        controls.slider("label", "Class", 0, len(data.classes) - 1),
        controls.search("label", data.classes.labels),
    )
    chart = tag(
        "div.ap-main-chart.lower" if below_findings else "div.ap-main-chart",
        controls.figure("curve", data_pick=True),
    )
    return sliders + controls.beside(chart, controls.slot("numbers"))


def draw(
    data: Dataset, protocol: str, whole: Mapping[str, Protocol], about: Mapping[str, object], values: Values
) -> Frame:
    """`whole` holds the protocols whose own numbers stand beside the chart, `protocol` among them."""
    rules, label = whole[protocol], range(len(data.classes))[int(values["label"])]
    iou, name = rules.at(values["iou"]).thresholds[0], data.classes.labels[label]
    curve = evaluate(data, rules).curve(name, iou)
    objects = "object" if rules.size == "all" else f"{rules.size} object"
    if curve.objects:
        figure = figures.pr_curve.spec(curve, rules)
    else:
        figure = pr_chart(
            [], annotations=[note(f"This class has no {objects}s,<br>so no recall and no curve.", 0.5, 0.5)]
        )
    counts = f"{words.count(curve.objects, objects)}, {words.count(len(curve), 'detection')}"
    numbers = snippets.heading(
        f"AP of {name} at {data.similarity(rules)} {iou:.2f}", f"{counts}, matched as {protocol} does"
    )
    numbers += snippets.curve_readings(ap_by_reading(curve, rules))
    return Frame(
        {
            "curve": captioned(
                figure, f"{name} at {data.similarity(rules)} {iou:.2f}", f"{counts} · {snippets.facts(about)}"
            )
        },
        {"numbers": numbers + _whole_run(data, protocol, whole, label)},
        {"iou": f"{iou:.2f}", "label": name},
    )


def _whole_run(data: Dataset, protocol: str, whole: Mapping[str, Protocol], label: int) -> Markup:
    results = {name: evaluate(data, rules) for name, rules in whole.items()}
    chosen = results[protocol]
    classes = words.count(np.isfinite(chosen.ap).sum(), "class")
    at = words.thresholds(chosen.protocol.thresholds)
    size = "" if chosen.protocol.size == "all" else f", {chosen.protocol.size} objects only"
    value = tag("div.ap-number", words.percent(chosen.map, 2), data_stat="mAP")
    headline = tag(
        "div.ap-reading",
        tag(
            "div",
            tag("b", f"mAP of {classes}"),
            snippets.muted(f"{protocol}, {chosen.similarity} {at}{size}"),
        ),
        value,
        style=snippets.tint(BLUE),
    )
    is_mixed = any(result.similarity != chosen.similarity for result in results.values())
    rows = (
        [
            f"{name} *" if r.mismatch else name,
            (f"{r.similarity} " if is_mixed else "") + words.thresholds(r.protocol.thresholds),
            words.percent(r.ap[label], 2),
            words.percent(r.map, 2),
        ]
        for name, r in results.items()
    )
    notes = dict.fromkeys(
        text for result in results.values() for text in result.notes if text != result.mismatch
    )
    return tag(
        "div.ap-apart",
        headline,
        snippets.muted(
            f"By each evaluator's rules{size}:" if size else "What each evaluator prints, by its own rules:"
        ),
        table(["", "Threshold" if is_mixed else chosen.similarity, "This class", "mAP"], rows),
        *(snippets.muted(f"* {caveat}") for caveat in mismatch_lines(results)),
        *map(snippets.muted, notes),
    )
