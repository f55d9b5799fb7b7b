"""The ranked table as text for a pull request, a paper or a spreadsheet, with a caption that stands alone."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from aplens import InputError, Leaderboard, words
from aplens_dashboard.markup import latex_text, markdown_text
from aplens_dashboard.panels.leaderboard import RUN, cells, export_caveat, flawed_runs
from aplens_dashboard.panels.tables import Columns

_CSV_NAMES = {
    "map": "mAP",
    "low": "mAP low",
    "high": "mAP high",
    "ap50": "AP50",
    "ap75": "AP75",
    "behind": "behind best",
    "behind_low": "behind best low",
    "behind_high": "behind best high",
}


def caption(board: Leaderboard, protocol_name: str) -> str:
    """A copy leaves the findings behind, so it says where a number rests on an error."""
    flawed = flawed_runs(board.runs)
    mistaken = [name for own in flawed if own.findings[0].severity == "error" for name in own.names]
    doubt = f" aplens finds errors in the files of {words.some(mistaken)}." if mistaken else ""
    return f"{board.method(protocol_name)}{doubt} {export_caveat(board)}".strip()


def _markdown(board: Leaderboard, caption: str) -> str:
    table = cells(board)
    header, *rows = ([*map(markdown_text, row)] for row in [table.columns, *table.to_numpy()])
    rule = [":--" if name == RUN else "--:" for name in table.columns]
    lines = [f"| {' | '.join(row)} |" for row in [header, rule, *rows]]
    return "\n".join([*lines, "", markdown_text(caption), ""])


def _latex(board: Leaderboard, caption: str) -> str:
    """It needs no package."""
    table = cells(board)
    header = [r"\shortstack[r]{" + latex_text(name).replace(" ", r"\\") + "}" for name in table.columns]
    rows = [" & ".join(row) + r" \\" for row in [header, *(map(latex_text, row) for row in table.to_numpy())]]
    alignment = "".join("l" if name == RUN else "r" for name in table.columns)
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        rows[0],
        r"\hline",
        *rows[1:],
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _csv(board: Leaderboard, caption: str) -> str:
    """Numbers with all their digits. The caption is a column, so that every row is a run."""
    is_known = board.table["behind_low"].notna() & (board.table.index != board.best)
    table: pd.DataFrame = board.table.assign(significant=board.table["significant"].where(is_known, None))
    table = table.rename(columns=_CSV_NAMES | {"significant": "beyond noise"})
    return Columns(shares=list(_CSV_NAMES.values())).csv_text(table, {"method": caption})


class TextFormat(NamedTuple):
    title: str
    write: Callable[[Leaderboard, str], str]  # from the table and its caption


FORMATS = {
    "md": TextFormat("Markdown", _markdown),
    "latex": TextFormat("LaTeX", _latex),
    "csv": TextFormat("CSV", _csv),
}


def text_format(typed: str) -> TextFormat:
    name = typed.strip().lower().removeprefix(".")
    name = {"markdown": "md", "tex": "latex"}.get(name, name)
    if name not in FORMATS:
        raise InputError(f"There is no format {typed!r:.40}. They are: {', '.join(FORMATS)}.")
    return FORMATS[name]
