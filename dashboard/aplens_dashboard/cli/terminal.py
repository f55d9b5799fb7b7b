"""Printing: answers on standard output; progress and errors on standard error."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import typer
from rich import box
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from aplens import Dataset, Finding, InputError, check, progress
from aplens_dashboard.markup import terminal_text
from aplens_dashboard.panels.snippets import findings_summary

_STYLES = {"error": "bold red", "warning": "yellow", "note": "blue"}
_PATIENCE = 0.5

Block = Text | Table


def text(content: object, style: str = "") -> Text:
    return Text(terminal_text(content), style)


def warning(message: str) -> Text:
    return text("warning: ", _STYLES["warning"]) + text(message)


def command_line(command: str) -> Text:
    """It gets no line breaks, so that it can be copied."""
    return Text(terminal_text(command), no_wrap=True)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _spelled(error: InputError) -> str:
    return error.spelled(flag)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """The first `left` columns are words, and the rest numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for k, name in enumerate(header):
        made.add_column(text(name), justify="left" if k < left else "right", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return made


@dataclass(frozen=True)
class Answer:
    """What a command found, for people and as JSON. Findings go with every answer."""

    data: Dataset
    blocks: Sequence[Block]
    content: dict[str, Any]
    with_notes: bool = False
    name: str = ""  # of `data`, where the answer is about other files too

    @property
    def findings(self) -> list[Finding]:
        return check(self.data)

    def print(self, as_json: bool) -> None:
        if as_json:
            print_json(self.content | about_files(self.data))
            return
        shown = [finding for finding in self.findings if self.with_notes or finding.serious]
        lead = self.name and f"{self.name}: "
        print_blocks(
            [text(lead + self.data.describe(), "dim"), *self.blocks, *finding_blocks(self.data, shown, lead)]
        )


def about_files(data: Dataset) -> dict[str, Any]:
    """For JSON: what was read, and what was found in it."""
    findings = [vars(finding) | {"repair": finding.repair is not None} for finding in check(data)]
    return {"findings": findings, "read": data.describe()}


def finding_blocks(data: Dataset, findings: Sequence[Finding], lead: str = "") -> Iterator[Text]:
    if serious := [finding for finding in findings if finding.serious]:
        yield text(lead + findings_summary(data, serious), _STYLES[serious[0].severity])
    for f in findings:
        yield text(f"{f.severity} {f.code}: ", _STYLES[f.severity]) + text(_spelled(InputError(f.message)))


def print_json(content: dict[str, Any]) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(content, enc_hook=lambda value: value.item())))


def print_blocks(blocks: Sequence[Block], stderr: bool = False) -> None:
    console = Console(highlight=False, stderr=stderr)
    for k, block in enumerate(blocks):
        console.print(*["\n"] * bool(k), end="")
        console.print(block, soft_wrap=isinstance(block, Text) and block.no_wrap)


def say(message: str, style: str = "") -> None:
    Console(stderr=True, highlight=False).print(text(message, style), soft_wrap=True)


@contextmanager
def reporting() -> Iterator[None]:
    """Progress for long jobs, a word on compilation, and bad input as one message with exit status 2."""
    began, console = time.monotonic(), Console(stderr=True)

    def announce() -> None:
        say(progress.compilation_notice(), "dim")

    bar = Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task("", total=1)

    def watch(what: str, fraction: float) -> None:
        if fraction >= 1:
            bar.live.stop()
        elif console.is_terminal and time.monotonic() - began > _PATIENCE:
            bar.update(task, description=escape(terminal_text(what)), completed=fraction)
            bar.start()

    try:
        with progress.watching(watch), progress.announcing_compilation(announce):
            yield
    except InputError as error:
        watch("", 1)
        say(_spelled(error), "red")
        raise typer.Exit(2) from None
    finally:
        watch("", 1)
