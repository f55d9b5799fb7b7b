"""`aplens identify`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import aplens
from aplens import Candidate, Dataset, Identification, InputError, limits, words
from aplens.analysis.identify import Waterfall, waterfall_of
from aplens.analysis.identify.printed import Printed
from aplens.loading import GEOMETRY_OPTIONS, MemoryPath, read_text
from aplens_dashboard.cli.explain import answer_about, pipelines
from aplens_dashboard.cli.terminal import Answer, command_line, flag, say, table, text

_MOST_FITS = 30


class Files(NamedTuple):
    """As `aplens explain` takes them."""

    gt: Path
    results: Path
    other_gt: Path | None
    other_results: Path | None

    @property
    def arguments(self) -> list[str]:
        paths = [self.gt, self.results, self.other_results]
        return [
            *(str(path) for path in paths if path),
            *(["--other-gt", str(self.other_gt)] if self.other_gt else []),
        ]


def results_and_numbers(typed: Sequence[str]) -> tuple[Path | None, Sequence[str]]:
    """What follows the results: perhaps other results, and then numbers."""
    if unknown := next((word for word in typed if word.startswith("--")), None):
        raise InputError(f"There is no option {unknown:.40}. `aplens identify --help` lists them.")
    first, *rest = typed
    with suppress(OSError):  # as for a pasted log, which is too long for a file's name
        if rest and not Printed.read(first) and Path(first).exists():
            return Path(first), rest
    return None, typed


def identify(
    files: Files,
    numbers: Sequence[str],
    figure: str | None,
    class_name: str | None,
    options: Mapping[str, Any],
) -> Answer:
    runs = pipelines(*files, options)
    (name, data), *others = runs.items()
    other_name, other = others[0] if others else ("", None)
    given = [_standard_input() if typed == "-" else typed for typed in numbers]
    matches = aplens.identify(data, given, figure, class_name, other=other, names=(name, other_name))
    blocks: list[Any] = [text(matches.verdict, "bold")]
    best = matches.shown[0].first if matches.shown else None
    if best:
        blocks.append(table(matches.HEADER, matches.rows(), left=len(matches.HEADER) - 1))
        blocks += _fits(matches, best)
    blocks += (text(InputError(note).spelled(flag), "dim") for note in matches.notes)
    command = gap = None
    if matches.advice:
        theirs = files._replace(other_gt=Path("THEIR_GT"), other_results=Path("THEIR_RESULTS"))
        line = ["aplens", "explain", *theirs.arguments, *_flags(data, options)]
        blocks += [text(matches.advice), *([] if other else [command_line(shlex.join(line))])]
    with suppress(InputError):  # the match has no waterfall
        if best and matches:
            way = waterfall_of(best, runs)
            if best.changes_rules:  # which no option of `explain` can do
                blocks.append(text(gap := _gap(runs, best, way)))
            else:
                command = _explain_command(data, best, way, files, options)
                end = "to" if way.ends_at_match else "from"
                blocks += [text(f"For the waterfall {end} {best.preset}:"), command_line(command)]
    content = {
        "matches": list(map(_as_json, matches)),
        "nearest": [_as_json(group.first) | {"presets": group.presets} for group in matches.nearest],
        "chance": matches.chance,
        "verdict": matches.verdict,
        "notes": matches.notes,
        "advice": matches.advice,
        "explain": command,
        "gap": gap,
    }
    return answer_about(runs, blocks, content)


def _standard_input() -> str:
    if sys.stdin.isatty():
        say("Paste the tool's output, and end it with Ctrl-D, or with Ctrl-Z and Enter on Windows.", "dim")
    return read_text(MemoryPath.file("standard input", sys.stdin.buffer.read(limits.TEXT_BYTES + 1)))


def _fits(matches: Identification, best: Candidate) -> list[Any]:
    rows = matches.fit_rows(best)
    if not rows:
        return []
    blocks = [
        text(f"Under {best.name}:"),
        table(
            [name.replace("Value", "Value (0-100)") for name in matches.FIT_HEADER], rows[:_MOST_FITS], left=2
        ),
    ]
    if len(rows) > _MOST_FITS:
        blocks.append(text(f"--json also has the other {words.count(len(rows) - _MOST_FITS, 'row')}.", "dim"))
    return blocks


def _as_json(candidate: Candidate) -> dict[str, Any]:
    fields = (
        "name",
        "preset",
        "change",
        "iou",
        "map",
        "figure",
        "class_name",
        "geometry",
        "fits",
        "pipeline",
    )
    return {name: getattr(candidate, name) for name in fields}


def _gap(runs: Mapping[str, Dataset], match: Candidate, way: Waterfall) -> str:
    """The two numbers of the match's waterfall, and its headline."""
    data, *others = (own.scored_as(match.geometry) for own in runs.values())
    others = [] if way.is_on_one_run else others
    rules, names = match.protocol or match.preset, list(runs)
    start, end = (way.start, rules) if way.ends_at_match else (rules, way.end)
    bridge = aplens.explain(
        data,
        start,
        end,
        match.iou,
        other=others[0] if others else None,
        figure=match.figure,
        class_name=way.class_name,
        names=(names[0], names[-1]),
        presets=(way.start, way.end),
    )
    return bridge.headline if others or bridge.undefined else f"{bridge.ends_line} {bridge.headline}"


def _explain_command(
    data: Dataset, match: Candidate, way: Waterfall, files: Files, options: Mapping[str, Any]
) -> str:
    if match.geometry != data.geometry.key:
        options = {
            **options,
            "masks": False,
            "keypoints": False,
            "oriented": None,
            **GEOMETRY_OPTIONS[match.geometry],
        }
    line = ["aplens", "explain", *files.arguments, *_flags(data, options)]
    line += ["--from", way.start, "--to", way.end]
    line += ["--iou", words.thresholds(match.iou).replace(" ", ""), "--figure", match.figure]
    if way.class_name is not None:
        line += ["--class", way.class_name]
    return shlex.join(line)


def _flags(data: Dataset, options: Mapping[str, Any]) -> list[str]:
    line = []
    for option, value in options.items():
        if value is True:
            line.append(flag(option))
        elif value is False:
            line += ["--no-oriented"] if option == "oriented" and "oriented" in data.geometries else []
        elif value is not None:
            line += [flag(option), str(value)]
    return line
