"""The ranked table of runs in words, as the page, the report, the terminal and a copy all have it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from aplens import PRESETS, Dataset, Finding, Leaderboard, check, words
from aplens.analysis.compare import who_wins
from aplens.analysis.leaderboard import export_gap
from aplens.protocols import resolve
from aplens_dashboard.markup import joined
from aplens_dashboard.panels import snippets

RUN = "Run"
_EXPORTED_APART = "The two runs were exported with different settings."


def cells(board: Leaderboard) -> pd.DataFrame:
    """Text, in points. A difference counts in the best run's favour, as in the verdict on two runs."""

    def row(name: str, own: pd.Series) -> dict[str, str]:
        texts = {
            "#": words.DASH if pd.isna(own["rank"]) else str(own["rank"]),
            RUN: name,
            "mAP": words.percent(own["map"]),
            "95% interval": interval(own),
            "AP50": words.percent(own["ap50"]),
            "AP75": words.percent(own["ap75"]),
        }
        has_gap = name != board.best and not pd.isna(own["behind_low"])
        ends = words.interval(own["behind_low"], own["behind_high"])
        return texts | {
            "Behind best": words.DASH if name == board.best else words.percent(own["behind"]),
            "Its interval": ends if has_gap else words.DASH,
            "Beyond noise": ("yes" if own["significant"] else "no") if has_gap else words.DASH,
        }

    table = pd.DataFrame([row(str(name), own) for name, own in board.table.iterrows()])
    return table if len(table) > 1 else table.loc[:, :"AP75"]


def interval(row: pd.Series) -> str:
    """That of the mAP, in a row of `Leaderboard.table`."""
    return (
        words.DASH if pd.isna(row["low"]) else f"{words.percent(row['low'])} to {words.percent(row['high'])}"
    )


def trends(board: Leaderboard) -> list[str]:
    """A sentence for each training whose checkpoints are among the runs."""
    trainings = board.checkpoints.trainings if board.checkpoints else []
    return [(f"{own.name}: " if len(trainings) > 1 else "") + board.trend(own) for own in trainings]


def pair_verdict(board: Leaderboard, name_a: str, name_b: str) -> str:
    """A lead that comes partly from the export is not weighed against noise: the models' own is."""
    if bridge := export_gap(board, name_a, name_b):
        return f"{_EXPORTED_APART} {bridge.headline}"
    return board.comparison(name_a, name_b).verdict(name_a, name_b)


def export_caveat(board: Leaderboard) -> str:
    """About the best run and its nearest rival, or ""."""
    rival = board.rival_of(board.best)
    bridge = export_gap(board, board.best, rival)
    opening = (
        _EXPORTED_APART
        if len(board.results) == 2
        else f"{board.best} and {rival} were exported with different settings."
    )
    return f"{opening} {bridge.headline}" if bridge else ""


def headline(board: Leaderboard) -> str:
    caveat = export_caveat(board)
    return caveat if caveat and len(board.results) == 2 else f"{board.headline} {caveat}".strip()


def about_pair(board: Leaderboard, name_a: str, name_b: str | None) -> list[str]:
    """The paragraphs that follow the verdict on two runs, in every front end."""
    if name_b is None or board.results[name_a].undefined or board.results[name_b].undefined:
        return []
    a, b = board.results[name_a], board.results[name_b]
    own = replace(a.protocol, size="all")
    presets = (resolve(name, None, a.data.geometry.key) for name in PRESETS)
    is_preset = any(own == rules.at(own.thresholds) for rules in presets)
    lead = "" if is_preset else "That is under rules of your own. "
    if len(board.results) > 2:
        lead += f"This is of {name_a} and {name_b} alone. "
    return [lead + who_wins(a.data, b.data, name_a, name_b, a.protocol.size)]


def about_best_two(board: Leaderboard) -> list[str]:
    return about_pair(board, board.best, board.rival_of(board.best))


class Flawed(NamedTuple):
    """Runs with the same kinds of error or warning. The first one's stand for all."""

    names: list[str]
    data: Dataset
    findings: list[Finding]

    @property
    def label(self) -> str:
        first, *others = self.names
        return f"{first} (and likewise {words.some(others, 3)})" if others else first


def flawed_runs(runs: Mapping[str, Dataset]) -> list[Flawed]:
    """Errors come first. The checkpoints of one training tend to share their findings."""
    groups: dict[tuple[tuple[str, str], ...], Flawed] = {}
    for name, data in runs.items():
        if serious := [finding for finding in check(data) if finding.serious]:
            kinds = tuple((finding.severity, finding.code) for finding in serious)
            groups.setdefault(kinds, Flawed([], data, serious)).names.append(name)
    return sorted(groups.values(), key=lambda group: group.findings[0].severity != "error")


def findings_lines(groups: list[Flawed]) -> Markup:
    return joined(snippets.findings_line(own.data, own.findings, f"{own.label}: ") for own in groups)
