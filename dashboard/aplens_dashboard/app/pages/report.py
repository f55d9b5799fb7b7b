"""The report on what the pages show."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aplens import InputError
from aplens.analysis.tables import usual_protocols
from aplens_dashboard.app.custom import CUSTOM
from aplens_dashboard.app.pages.gap.bridge import asked_gap, start_of
from aplens_dashboard.app.pages.widgets import preset_behind
from aplens_dashboard.app.session import Session
from aplens_dashboard.exports.report import Choices, report


def report_writer(session: Session) -> Callable[[], str]:
    """The view is read now, since a download is written later and outside any drawing."""
    runs = {name: session.data_of(name) for name in session.source.runs if not session.problem_with(name)}
    pipelines = None
    with suppress(InputError):  # the other run cannot be loaded, so the page has no answer either
        if session.other:
            pipelines = asked_gap(session.unnarrowed if session.has_two_truths else session)
    protocol, rival = session.protocol, session.gap_start
    if session.has_two_truths and start_of(session) != protocol:  # which is then the other side's evaluator
        protocol, rival = rival, protocol
    choices = Choices(
        protocol,
        rival,
        usual_protocols(session.data),
        session.protocols,
        session.iou,
        session.thresholds("at"),
        chosen_runs=[name for name in (session.run_name, session.against) if name in runs],
        edits=session.edits if CUSTOM in (session.protocol, session.gap_start) else "",
        pipelines=pipelines,
        base=preset_behind(session, session.protocol),
    )
    return partial(report, str(session.about()["data"]), runs, choices)
