"""The top of Compare: every run in one ranked table."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from aplens import Dataset, InputError, Leaderboard, evaluate, progress, rank_runs, words
from aplens.analysis.bootstrap import SAMPLES, is_resampled
from aplens.analysis.compare import why_incomparable
from aplens_dashboard import figures
from aplens_dashboard.app import view
from aplens_dashboard.app.pages.messages import progress_bar, show_notice
from aplens_dashboard.app.pages.widgets import preset_behind
from aplens_dashboard.app.panel import panel, show_chart
from aplens_dashboard.app.session import Session
from aplens_dashboard.exports.table_text import FORMATS, caption
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, leaderboard, snippets
from aplens_dashboard.panels.frames import Frame
from aplens_dashboard.panels.leaderboard import RUN, cells, findings_lines, flawed_runs, trends
from aplens_dashboard.panels.option_names import in_page_words
from aplens_dashboard.panels.tables import Columns, table_markup

_HEIGHT = 285  # in the lowest window; it cuts a row, which shows that there are more
_JUST_RESAMPLED = "just resampled"


def ranked(session: Session) -> Leaderboard:
    """Those that can be compared with the chosen run. It has no intervals until `add_intervals` has run."""
    runs: dict[str, Dataset] = {}
    left_out: dict[str, list[str]] = {}
    with progress_bar():
        for k, name in enumerate(names := session.source.runs):
            try:
                with progress.part(k, len(names), f"Reading {name}"):
                    data = session.data_of(name)
                problem = why_incomparable(session.data, data)
            except InputError as error:
                problem = in_page_words(error)
            if problem:
                left_out.setdefault(problem, []).append(name)
            else:
                runs[name] = data
        # Without the mark, runs that are dropped and loaded again could have the page drawn for ever.
        is_ready = st.session_state.pop(_JUST_RESAMPLED, False) or all(
            is_resampled(evaluate(data, session.rules)) for data in runs.values()
        )
        preset = preset_behind(session, session.protocol)
        board = rank_runs(runs, session.rules, samples=SAMPLES if is_ready else 0, preset=preset)
    for problem, unranked in left_out.items():
        show_notice(f"Not ranked beside {session.run_name}: {words.some(unranked)}. {problem}", "warning")
    return board


def add_intervals(board: Leaderboard, session: Session) -> None:
    """The slow part, so it comes last. A click interrupts it, and the next drawing goes on from there."""
    if not board.samples:
        with progress_bar():
            rank_runs(board.runs, session.rules)
        st.session_state[_JUST_RESAMPLED] = True
        st.rerun()


def show_leaderboard(session: Session, board: Leaderboard, chosen: tuple[str, str]) -> None:
    def on_pick(row: int) -> None:
        name = str(board.table.index[row])
        view.choose({"run": name, "against": board.rival_of(name)})

    others = {name: data for name, data in board.runs.items() if name != session.run_name}
    with progress_bar():
        flawed = flawed_runs(others)  # the header has the chosen run's
    # With two runs, the verdict is right below.
    headline = tag("div.ap-headline", leaderboard.headline(board)) if len(board.runs) > 2 else None
    place = st.empty()  # always there, so that the table keeps its place
    if top := findings_lines(flawed) + (headline or ""):
        place.html(top)
    if not board.checkpoints:
        _table(session, board, chosen, on_pick)
        return
    left, right = st.columns([5, 3], gap="medium")
    with left:
        _table(session, board, chosen, on_pick)
    with right:
        about = session.about(session.rules.thresholds, run=None, repairs=None)
        title = "mAP by checkpoint, with its 95% interval"
        show_chart("trend", figures.trend.spec(board), title, about, on_pick=on_pick)
        st.html(joined(map(snippets.muted, trends(board))))


def _table(
    session: Session, board: Leaderboard, chosen: tuple[str, str], on_pick: Callable[[int], None]
) -> None:
    frame, edits = cells(board), session.about().get("rules")
    protocol = f"{session.protocol} ({edits})" if edits else session.protocol
    text = caption(board, protocol)
    columns = Columns(numbers=[name for name in frame.columns if name != RUN])
    copies = (
        tag("button.ap-button", own.title, type="button", data_copy=own.write(board, text))
        for own in FORMATS.values()
    )
    layout = tag(
        "div.ap-ranked",
        table_markup(frame, columns, _HEIGHT, True, None),
        tag("div.ap-buttons.ap-copy", snippets.muted("Copy as"), *copies, tag("span", role="status")),
        snippets.muted(
            board.method(protocol), " Choose a row to compare it with the best." if len(frame) > 2 else None
        ),
        controls.slot("chosen"),
    )
    # As a style, since a table that is written anew loses its focus and its scrolling.
    lit = _style([k for k, name in enumerate(board.table.index) if name in chosen])
    panel(
        "ranking", layout, lambda _: Frame(slots={"chosen": lit} if len(frame) > 2 else {}), on_pick=on_pick
    )


def _style(lit: list[int]) -> Markup:
    """The table grows with the window. A compared row that is further down waits at its lower edge."""
    rules = [f".ap-ranked .ap-rows {{ max-height: max({_HEIGHT}px, 62vh) !important; }}"]
    rules += (
        f'.ap-ranked tr[data-choice="{row}"] {{ background: var(--ap-lit); backdrop-filter: blur(2rem); '
        f"position: sticky; bottom: calc({below} * (1lh + 0.6rem)); }}"
        for below, row in enumerate(reversed(lit))
    )
    return tag("style", Markup(" ".join(rules)))
