"""What each command does, once its arguments are parsed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import aplens
from aplens import Dataset, Evaluation, words
from aplens.adapters import crosscheck, write_whole
from aplens.analysis.sweep import WHY_THEY_DIFFER, beside_ap
from aplens.analysis.tables import (
    classes_to_list,
    geometry_note,
    mismatch_lines,
    similarity_of,
    tie_note,
    usual_gap,
    usual_protocols,
)
from aplens.loading import one_size
from aplens.protocols import CLASSICS, IoU, name_note, parse_thresholds, preset_name, preset_title
from aplens_dashboard import sources
from aplens_dashboard.cli.terminal import Answer, say, table, text, warning

_MOST_COLUMNS = 5
_ALL = "all"
_WITH_SUMMARY = ("coco", "pycocotools", "lvis", "lvis-fixed")  # the tools that print more than mAP


def absolute_source(gt: Path, results: Sequence[Path], options: dict[str, Any]) -> sources.Source:
    """The server reads the files again later, from another working directory."""
    if options["sizes"] and not one_size(options["sizes"]):
        options = options | {"sizes": Path(options["sizes"])}
    options = {
        name: value.absolute() if isinstance(value, Path) else value for name, value in options.items()
    }
    return sources.from_paths(gt.absolute(), [path.absolute() for path in results], options)


def _preset(typed: str) -> str:
    if note := name_note(typed):
        say(note, "yellow")
    return preset_name(typed)


def preset_names(typed: Sequence[str] | None) -> list[str]:
    """Checked before the files are read, although what none or "all" stands for depends on them."""
    names = [name for entry in typed or () for name in entry.split(",")]
    return [_ALL] if _ALL in names else list(dict.fromkeys(map(_preset, names)))


def gap_names(*typed: str | None) -> tuple[str | None, str | None]:
    start, end = (None if name is None else _preset(name) for name in typed)
    return start, end


def default_gap(data: Dataset) -> tuple[str, str]:
    return ("voc2007", "coco") if tuple(usual_protocols(data)) == CLASSICS else usual_gap(data)


def thresholds(typed: Sequence[str] | None) -> tuple[float, ...] | None:
    return parse_thresholds(",".join(typed)) if typed else None


def show(source: sources.Source | None, port: int | None, open_browser: bool) -> None:
    """Without a source, the dashboard opens on a sample."""
    from aplens_dashboard.app import server
    from aplens_dashboard.workspace.files import FileList
    from aplens_dashboard.workspace.workspace import Workspaces

    port = server.free_port(port)
    workspaces = Workspaces(FileList.of(source) if source else FileList())
    datasets = workspaces.preload()
    for data in datasets:
        say(data.describe(), "dim")
    server.serve(workspaces, datasets[0], port, open_browser)


def evaluate(data: Dataset, names: list[str], iou: IoU | None, verify: bool) -> Answer:
    names = list(data.protocols) if names == [_ALL] else names or usual_protocols(data)
    results = {name: aplens.evaluate(data, name, iou) for name in names}
    ious = [words.thresholds(result.protocol.thresholds) for result in results.values()]
    maps = [text(words.percent(result.map, 2), "bold") for result in results.values()]
    if len(results) > _MOST_COLUMNS:
        blocks: list[Any] = [
            table(
                ["Protocol", "", similarity_of(results.values()), "mAP"],
                zip(names, map(preset_title, names), ious, maps, strict=True),
                left=2,
            )
        ]
    else:
        aps = [result.ap for result in results.values()]
        listed = classes_to_list(data, results.values())
        by_class = [[data.classes.labels[k], *(words.percent(ap[k], 2) for ap in aps)] for k in listed]
        header = [
            "",
            *(
                f"{preset_title(name)}\n{results[name].similarity} {at}"
                for name, at in zip(names, ious, strict=True)
            ),
        ]
        blocks = [table(header, [[text("mAP", "bold"), *maps], *by_class])]
        if unlisted := len(data.classes) - len(listed):
            empty = words.count(unlisted, "class")
            blocks.append(text(f"Not listed, and not in the mean: {empty} with no objects.", "dim"))
        if any(np.isnan(r.ap[listed]).any() for r in results.values() if not r.undefined):
            blocks.append(
                text(f"{words.DASH} marks a class that is not in the mean, having no objects.", "dim")
            )
    own = next(iter(data.protocols))
    if (summarised := own if own in results else "coco") in results and summarised in _WITH_SUMMARY:
        blocks.append(text(_summary(summarised, results[summarised])))

    notes = {
        name: [
            *result.notes,
            *filter(None, [geometry_note(data, name), tie_note(data, name, result.protocol)]),
        ]
        for name, result in results.items()
    }
    lesser = (note for name in names for note in notes[name] if note != results[name].mismatch)
    blocks += [
        *(text(note, "dim") for note in dict.fromkeys(lesser)),
        *map(warning, mismatches(data, names)),
    ]
    content: dict[str, Any] = {
        "results": [
            {
                "protocol": name,
                "similarity": result.similarity,
                "iou": result.protocol.thresholds,
                "map": result.map,
                "per_class": result.per_class["ap"].to_dict(),
                "summary": result.summary if name in _WITH_SUMMARY else None,
                "rules": asdict(result.protocol),
                "notes": notes[name],
            }
            for name, result in results.items()
        ]
    }
    if verify:
        if data.geometry.iou_type:
            say("Running pycocotools, which can take a minute on large files.", "dim")
        both = aplens.cross_check(data)
        rows = ([name, *(words.percent(value, 6) for value in row[:2])] for name, *row in both.itertuples())
        blocks += [table(["", "aplens", "pycocotools"], rows), text(crosscheck.agreement(both), "bold")]
        blocks += map(text, filter(None, [crosscheck.preset_note(data)]))
        content["verify"] = both.to_dict("index")
    return Answer(data, blocks, content)


def named_or_own(data: Dataset, names: list[str]) -> list[str]:
    """The presets that were asked for, or else the one that the files are made for."""
    return list(data.protocols) if names == [_ALL] else names or list(data.protocols)[:1]


def reaches(points: float, data: Dataset, names: list[str], iou: IoU | None) -> bool:
    """Says so of each protocol, so that a threshold in the wrong unit shows in a log."""
    reached = []
    for name in named_or_own(data, names):
        result = aplens.evaluate(data, name, iou)
        reached.append((value := round(100 * result.map, 10)) >= points)
        verdict = "which reaches" if reached[-1] else "which is under"
        said = f"mAP is {words.score(value, points, 4)}, {verdict} {points:g}."
        say(
            f"Under {name}, {'mAP is undefined, which fails.' if result.undefined else said}",
            "" if reached[-1] else "red",
        )
    return all(reached)


def _summary(name: str, result: Evaluation) -> str:
    precisions, recalls = (
        "  ".join(
            f"{key} {words.percent(value)}" for key, value in result.summary.items() if key.startswith(kind)
        )
        for kind in ("AP", "AR")
    )
    return f"{name}  {precisions}\n{' ' * len(name)}  {recalls}"


def mismatches(data: Dataset, names: Iterable[str]) -> list[str]:
    return mismatch_lines({name: aplens.evaluate(data, name) for name in names})


def check(data: Dataset) -> Answer:
    is_sound = not any(finding.serious for finding in aplens.check(data))
    account = data.origin.account
    blocks: list[Any] = [table(["Side", "", "What"], account.lines(), left=3)] if account.used else []
    if is_sound:
        blocks.append(text("No errors or warnings.", "bold green"))
    return Answer(data, blocks, {"account": account}, with_notes=True)


def sweep(data: Dataset) -> Answer:
    matched, notebook, by_threshold = (
        aplens.sweep(data),
        aplens.sweep(data, one_to_one=False),
        beside_ap(data),
    )
    rows = [
        [f"{iou:.2f}", *(f"{n:,}" for n in row[:3]), *(words.percent(v, 2) for v in row[3:])]
        for iou, *row in by_threshold.itertuples()
    ]
    mean = [
        "mean",
        "",
        "",
        "",
        *(text(words.percent(value, 2), "bold") for value in by_threshold.iloc[:, 3:].mean()),
    ]
    header = [aplens.evaluate(data, "coco").similarity, *by_threshold.columns]
    blocks: list[Any] = [table(header, [*rows, mean]), text(WHY_THEY_DIFFER, "dim")]
    blocks += map(warning, mismatches(data, ["coco"]))
    content = {
        "score": matched.score,
        "notebook_score": notebook.score,
        "per_threshold": matched.per_threshold.reset_index().to_dict("records"),
        "worst_images": matched.per_image[:10].to_dict("records"),
    }
    return Answer(data, blocks, content)


def write_report(
    source: sources.Source, output: Path, protocol: str | None, start: str | None, iou: IoU | None
) -> None:
    from aplens_dashboard.exports.report import Choices, report, require_replaceable

    start, protocol = gap_names(start, protocol)
    require_replaceable(output)
    runs = source.load()
    data = next(iter(runs.values()))
    rival, own = default_gap(data)
    if rival == next(iter(data.protocols)):  # as where COCO has no sigmas for the keypoints
        rival, own = own, rival
    start, protocol = start or rival, protocol or own
    for note in filter(None, [geometry_note(data, name) for name in dict.fromkeys([protocol, start])]):
        say(note, "dim")
    page = report(source.title, runs, Choices.of_presets(data, protocol, start, iou))
    write_whole({output: page.encode()})
    say(f"Wrote {output}")
