"""`aplens explain`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import aplens
from aplens import Bridge, Dataset
from aplens.analysis.tables import geometry_note
from aplens.protocols import IoU, preset_title
from aplens_dashboard.cli.commands import default_gap, mismatches
from aplens_dashboard.cli.terminal import Answer, about_files, finding_blocks, table, text, warning
from aplens_dashboard.sources import by_run_name, on_other_truth


class Question(NamedTuple):
    start: str | None
    end: str | None
    iou: IoU | None
    figure: str | None
    class_name: str | None


def pipelines(
    gt: Path,
    results: Path | None,
    other_gt: Path | None,
    other_results: Path | None,
    options: Mapping[str, Any],
) -> dict[str, Dataset]:
    """One, or two by names that tell them apart."""
    first = aplens.load(gt, results, **options)
    if not (other_gt or other_results):
        return {gt.name: first}
    differing = [results, other_results] if results and other_results else [gt, other_gt or gt]
    name, other_name = by_run_name([path.absolute() for path in differing])
    if other_gt and results and not other_results:
        return {name: first, other_name: on_other_truth(first, other_gt, options, name)}
    return {name: first, other_name: aplens.load(other_gt or gt, other_results, **options)}


def explain(runs: Mapping[str, Dataset], question: Question) -> Answer:
    (name, data), *others = runs.items()
    if others:
        ((other_name, other),) = others
        start, end = question.start or next(iter(data.protocols)), question.end or next(iter(other.protocols))
        labels = f"{name}: {preset_title(start)}", f"{other_name}: {preset_title(end)}"
    else:
        other_name, other = name, data
        usual_start, usual_end = default_gap(data)
        start, end = question.start or usual_start, question.end or usual_end
        labels = preset_title(start), preset_title(end)
    bridge = aplens.explain(
        data,
        start,
        end,
        question.iou,
        other=other if others else None,
        figure=question.figure or "AP",
        class_name=question.class_name,
        names=(name, other_name),
    )
    blocks: list[Any] = [text(bridge.headline, "bold")]
    if not bridge.undefined:
        blocks += _steps(bridge, labels)
    sides = [(data, start), (other, end)]
    blocks += (text(note, "dim") for note in dict.fromkeys(geometry_note(*side) for side in sides) if note)
    mismatched = (
        [line for own, preset in sides for line in mismatches(own, [preset])]
        if others
        else mismatches(data, dict.fromkeys([start, end]))
    )
    blocks += map(warning, dict.fromkeys(mismatched))
    return answer_about(runs, blocks, {"from": start, "to": end} | _content(bridge))


def answer_about(runs: Mapping[str, Dataset], blocks: list[Any], content: dict[str, Any]) -> Answer:
    """With what was read of each of `pipelines`, and what was found in it."""
    (name, data), *others = runs.items()
    for other_name, other in others:
        serious = [finding for finding in aplens.check(other) if finding.serious]
        blocks = [text(f"{other_name}: {other.describe()}", "dim"), *blocks]
        blocks += finding_blocks(other, serious, f"{other_name}: ")
        content = content | {"other": about_files(other)}
    return Answer(data, blocks, content, name=name if others else "")


def _steps(bridge: Bridge, labels: tuple[str, str]) -> list[Any]:
    """Between two pipelines, each step's source takes the place of its worth alone."""
    first, last = (
        [text(name, "bold"), "", "", value] for name, value in zip(labels, bridge.printed_ends, strict=True)
    )
    rows = []
    for step in bridge.shown:
        delta, alone, value = bridge.printed[step.rule]
        cells = [step.source, delta] if bridge.names else [delta, alone]
        rows.append([f"{step.title}: {' → '.join(step.values)}", *cells, value])
    header = ["Source", "Step"] if bridge.names else ["Step", "Alone"]
    blocks: list[Any] = [
        table(["", *header, bridge.figure], [first, *rows, last], left=2 if bridge.names else 1)
    ]
    if evidence := "\n".join(f"{step.title}. {step.evidence}" for step in bridge.shown):
        blocks.append(text(evidence))
    if bridge.idle_line:
        blocks.append(text(bridge.idle_line, "dim"))
    return blocks


def _content(bridge: Bridge) -> dict[str, Any]:
    steps = [
        {
            "rule": step.rule,
            "source": step.source,
            "before": step.values[0],
            "after": step.values[1],
            "delta": step.delta,
            "alone": step.alone,
            "map": step.map,
            "value": step.value,
            "interval": step.comparison and step.comparison.interval,
            "evidence": step.evidence,
        }
        for step in bridge.steps
    ]
    figure = {"figure": bridge.figure.name, "class": bridge.figure.class_name}
    return figure | {"start": bridge.start, "end": bridge.end, "headline": bridge.headline, "steps": steps}
