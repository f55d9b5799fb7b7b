"""`aplens explain`."""

from typing import Any

import aplens
from aplens import Dataset
from aplens.analysis.tables import geometry_note
from aplens.protocols import IoU
from aplens_dashboard.cli.commands import default_gap, mismatches
from aplens_dashboard.cli.terminal import Answer, table, text, warning


def explain(data: Dataset, start: str | None, end: str | None, iou: IoU | None) -> Answer:
    usual_start, usual_end = default_gap(data)
    start, end = start or usual_start, end or usual_end
    bridge = aplens.explain(data, start, end, iou)
    steps = [[f"{s.title}: {' → '.join(s.values)}", *bridge.printed[s.rule]] for s in bridge.shown]
    ends = [
        [text(name, "bold"), "", "", value]
        for name, value in zip((start, end), bridge.printed_ends, strict=True)
    ]
    blocks: list[Any] = [
        text(bridge.headline, "bold"),
        table(["", "Step", "Alone", "mAP"], [ends[0], *steps, ends[1]]),
    ]
    if evidence := "\n".join(f"{step.title}. {step.evidence}" for step in bridge.shown):
        blocks.append(text(evidence))
    if bridge.idle_line:
        blocks.append(text(bridge.idle_line, "dim"))
    blocks = blocks[:1] if bridge.undefined else blocks
    blocks += (
        text(note, "dim") for name in dict.fromkeys([start, end]) if (note := geometry_note(data, name))
    )
    blocks += map(warning, mismatches(data, dict.fromkeys([start, end])))
    content = {
        "from": start,
        "to": end,
        "start": bridge.start,
        "end": bridge.end,
        "headline": bridge.headline,
        "steps": [
            {
                "rule": s.rule,
                "before": s.values[0],
                "after": s.values[1],
                "delta": s.delta,
                "alone": s.alone,
                "map": s.map,
                "evidence": s.evidence,
            }
            for s in bridge.steps
        ],
    }
    return Answer(data, blocks, content)
