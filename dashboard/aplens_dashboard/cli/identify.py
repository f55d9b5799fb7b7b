"""`aplens identify`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import aplens
from aplens import Candidate, Dataset, Identification, InputError, limits, words
from aplens.analysis.identify import waterfall_of
from aplens.loading import GEOMETRY_OPTIONS, MemoryPath, read_text
from aplens.protocols import resolve
from aplens_dashboard.cli.terminal import Answer, command_line, flag, say, table, text

_MOST_FITS = 30


def identify(
    data: Dataset,
    numbers: Sequence[str],
    figure: str | None,
    class_name: str | None,
    files: Sequence[Path],
    options: Mapping[str, Any],
) -> Answer:
    """`files` and `options` are what `data` was loaded from, for the command that leads on."""
    if unknown := next((typed for typed in numbers if typed.startswith("--")), None):
        raise InputError(f"There is no option {unknown:.40}. `aplens identify --help` lists them.")
    given = [_standard_input() if typed == "-" else typed for typed in numbers]
    matches = aplens.identify(data, given, figure, class_name)
    blocks: list[Any] = [text(matches.verdict, "bold")]
    best = matches.shown[0].first if matches.shown else None
    if best:
        blocks.append(table(matches.HEADER, matches.rows(), left=len(matches.HEADER) - 1))
        blocks += _fits(matches, best)
    blocks += (text(InputError(note).spelled(flag), "dim") for note in matches.notes)
    command = _explain_command(data, best, files, options) if best and matches else None
    if best and command:
        is_preset = best.protocol == resolve(best.preset, best.iou, best.geometry)
        without = "" if is_preset else ", with its rules unchanged (the dashboard keeps the change)"
        blocks += [text(f"For the waterfall from {best.preset}{without}:"), command_line(command)]
    content = {
        "matches": list(map(_as_json, matches)),
        "nearest": [_as_json(group.first) | {"presets": group.presets} for group in matches.nearest],
        "chance": matches.chance,
        "verdict": matches.verdict,
        "notes": matches.notes,
        "explain": command,
    }
    return Answer(data, blocks, content)


def _standard_input() -> str:
    if sys.stdin.isatty():
        say("Paste the tool's output, and end it with Ctrl-D, or with Ctrl-Z and Enter on Windows.", "dim")
    return read_text(MemoryPath.file("standard input", sys.stdin.buffer.read(limits.TEXT_BYTES + 1)))


def _fits(matches: Identification, best: Candidate) -> list[Any]:
    rows = matches.fit_rows(best)
    if not rows:
        return []
    blocks = [text(f"Under {best.name}:"), table(matches.FIT_HEADER, rows[:_MOST_FITS], left=2)]
    if len(rows) > _MOST_FITS:
        blocks.append(text(f"--json also has the other {words.count(len(rows) - _MOST_FITS, 'row')}.", "dim"))
    return blocks


def _as_json(candidate: Candidate) -> dict[str, Any]:
    fields = ("name", "preset", "change", "iou", "map", "figure", "class_name", "geometry", "fits")
    return {name: getattr(candidate, name) for name in fields}


def _explain_command(
    data: Dataset, match: Candidate, files: Sequence[Path], options: Mapping[str, Any]
) -> str | None:
    if match.why_no_waterfall:
        return None
    if match.geometry != data.geometry.key:
        options = {
            **options,
            "masks": False,
            "keypoints": False,
            "oriented": None,
            **GEOMETRY_OPTIONS[match.geometry],
        }
    line = ["aplens", "explain", *map(str, files)]
    for option, value in options.items():
        if value is True:
            line.append(flag(option))
        elif value is False:
            line += ["--no-oriented"] if option == "oriented" and "oriented" in data.geometries else []
        elif value is not None:
            line += [flag(option), str(value)]
    line += [
        "--from",
        match.preset,
        "--to",
        waterfall_of(match, {"": data}).end,
        "--iou",
        words.thresholds(match.iou).replace(" ", ""),
    ]
    line += ["--figure", match.figure]
    if match.class_name is not None:
        line += ["--class", match.class_name]
    return shlex.join(line)
