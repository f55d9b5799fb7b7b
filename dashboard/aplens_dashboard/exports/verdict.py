"""The report's first screen: all that a reader needs who reads no further."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from aplens import Evaluation, Leaderboard, words
from aplens_dashboard.markup import table, tag
from aplens_dashboard.names import distinct_names
from aplens_dashboard.panels import snippets
from aplens_dashboard.panels.leaderboard import (
    RUN,
    about_best_two,
    cells,
    findings_lines,
    flawed_runs,
    headline,
    interval,
)

# What fits on a screen of 1280 by 720.
MOST_ROWS, _MOST_FINDINGS, _MOST_CLASSES, _MOST_LETTERS = 4, 2, 6, 44


def verdict(board: Leaderboard, protocol: str, gap_title: str, gap: str) -> Markup:
    """The number and the classes are those of the best run."""
    best = board.results[board.best]
    parts = [
        _number(board, protocol),
        *_findings(board),
        *_ranking(board),
        snippets.heading(gap_title) + tag("div", gap),
        *_weakest_classes(best),
    ]
    return tag("section.ap-verdict", *(tag("div", part) for part in parts))


def _number(board: Leaderboard, protocol: str) -> Markup:
    best = board.results[board.best]
    row, about = board.table.iloc[0], f". {best.undefined}" if best.undefined else ""
    if not np.isnan(row["low"]):
        about = f", with a 95% interval of {interval(row)}"
    return tag(
        "div.ap-lead",
        tag("div.ap-number", words.percent(best.map), data_stat="verdict"),
        tag(
            "div",
            tag("div.ap-heading", f"mAP of {words.shortened(board.best, 80)}{about}"),
            snippets.muted(board.method(protocol)),
        ),
    )


def _findings(board: Leaderboard) -> Iterator[Markup]:
    flawed = flawed_runs(board.runs)
    if flawed:
        yield findings_lines(flawed[:_MOST_FINDINGS])
    if rest := [name for own in flawed[_MOST_FINDINGS:] for name in own.names]:
        yield snippets.muted(f"There are findings in {words.count(len(rest), 'more run')}, further down.")
    if mismatch := board.results[board.best].mismatch:
        yield snippets.notice(mismatch, "warning")


def _ranking(board: Leaderboard) -> Iterator[Markup]:
    if len(board.results) > 1:
        yield snippets.heading(headline(board)) + ranked_table(board, MOST_ROWS)
        yield from (tag("div", paragraph) for paragraph in about_best_two(board))


def ranked_table(board: Leaderboard, most: int | None = None) -> Markup:
    frame = cells(board)
    if most:
        frame[RUN] = distinct_names(frame[RUN], _MOST_LETTERS)
    return tag("div.ap-ranked", table(list(frame.columns), frame.iloc[:most].to_numpy().tolist()))


def _weakest_classes(result: Evaluation) -> Iterator[Markup]:
    scored = np.flatnonzero(~np.isnan(result.ap) & (result.objects > 0))
    if len(scored) > 1:
        weakest = scored[np.lexsort((-result.objects[scored], result.ap[scored]))][:_MOST_CLASSES]
        names = distinct_names((result.data.classes.labels[k] for k in weakest), 20)
        aps = {
            f"{name}, {words.count(result.objects[k], 'object')}": words.percent(result.ap[k])
            for name, k in zip(names, weakest, strict=True)
        }
        at = f"{result.similarity} {words.thresholds(result.protocol.thresholds)}"
        yield snippets.heading(f"AP of the weakest classes, of {len(scored):,}, at {at}") + snippets.stats(
            aps
        )
