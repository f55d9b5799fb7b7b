"""`aplens compare`."""

from collections.abc import Iterator, Mapping
from typing import Any

import typer
from rich.table import Table
from rich.text import Text

from aplens import Dataset, InputError, Leaderboard, rank_runs, words
from aplens.analysis.leaderboard import require_points
from aplens.analysis.tables import geometry_note
from aplens.protocols import IoU, preset_name
from aplens_dashboard.cli import terminal
from aplens_dashboard.cli.commands import mismatches
from aplens_dashboard.cli.terminal import Block, say, text, warning
from aplens_dashboard.exports.table_text import caption, text_format
from aplens_dashboard.markup import terminal_text
from aplens_dashboard.names import one_line
from aplens_dashboard.panels.leaderboard import RUN, about_best_two, cells, flawed_runs, headline, trends
from aplens_dashboard.sources import Source

_BARS = "▁▂▃▄▅▆▇█"


def compare(
    source: Source,
    protocol: str | None,
    iou: IoU | None,
    format: str | None,
    max_drop: float | None,
    json: bool,
) -> int:
    """Prints the ranking, and returns the exit status."""
    # Reading many runs takes a while, so whatever can be refused without them is refused first.
    name = None if protocol is None else preset_name(protocol)
    copy = None if format is None else text_format(format)
    if copy and json:
        raise InputError("Give --format or --json, not both.")
    if max_drop is not None:
        require_points(max_drop)
        if len(source.runs) < 2:
            raise InputError("--max-drop needs two runs or more: the baseline, and then those to check.")

    runs = source.load()
    name = name or next(iter(next(iter(runs.values())).protocols))
    board = rank_runs(runs, name, iou)
    failures = [] if max_drop is None else board.drops(max_drop)
    if json:
        terminal.print_json(_content(board, name) | {"max_drop": max_drop, "failures": failures})
    elif copy:
        typer.echo(terminal_text(copy.write(board, caption(board, name))), nl=False)
        terminal.print_blocks(list(_caveats(runs, name)), stderr=True)
    else:
        terminal.print_blocks([*_answer(board, name), *_caveats(runs, name)])

    for failure in failures:
        say(failure, "red")
    if max_drop is not None and not failures:
        baseline = next(iter(runs))
        say(f"No run is more than {words.exact(max_drop)} points below the baseline, {baseline}.", "green")
    return int(bool(failures))


def _answer(board: Leaderboard, protocol: str) -> Iterator[Block]:
    yield text(headline(board), "bold")
    yield _table(board)
    yield text(board.method(protocol), "dim")
    if checkpoints := board.checkpoints:
        for training, sentence in zip(checkpoints.trainings, trends(board), strict=True):
            maps = [board.results[name].map for name in training.counts]
            yield text(_sparkline(maps), "blue") + text(f" {sentence}")
    yield from map(text, about_best_two(board))


def _table(board: Leaderboard) -> Table:
    frame = cells(board)
    frame[RUN] = frame[RUN].map(one_line)
    header = [name if "interval" in name else name.replace(" ", "\n") for name in frame.columns]
    table = terminal.table(header, frame.to_numpy().tolist(), left=2)
    table.padding = (0, 0)  # nine columns in a terminal of 80
    for column, name in zip(table.columns, frame.columns, strict=True):
        column.no_wrap = name != RUN
    return table


def _sparkline(values: list[float]) -> str:
    low, span = min(values), max(values) - min(values)
    return "".join(_BARS[round((len(_BARS) - 1) * (value - low) / (span or 1))] for value in values)


def _caveats(runs: Mapping[str, Dataset], protocol: str) -> Iterator[Text]:
    first = next(iter(runs.values()))
    if note := geometry_note(first, protocol):
        yield text(note, "dim")
    yield from map(warning, mismatches(first, [protocol]))
    for own in flawed_runs(runs):
        yield from terminal.finding_blocks(own.data, own.findings, f"{own.label}: ")


def _content(board: Leaderboard, protocol: str) -> dict[str, Any]:
    best = board.results[board.best]
    return {
        "protocol": protocol,
        "similarity": best.similarity,
        "iou": best.protocol.thresholds,
        "headline": headline(board),
        "method": board.method(protocol),
        "trends": trends(board),
        "notes": about_best_two(board),
        "runs": [
            row | terminal.about_files(board.results[row["run"]].data)
            for row in board.table.reset_index().to_dict("records")
        ],
    }
