"""The operating point, and the pictures behind a cell of its confusion matrix."""

from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import panel
from aplens_dashboard.app.session import Session
from aplens_dashboard.panels.operating import OperatingPanel


def show(session: Session) -> None:
    view = OperatingPanel(session.matches, session.label, session.protocol)
    values = view.start | session.kept.get("operating", {})
    picked = panel(
        "operating", view.layout(), view.draw, values, lambda new: session.kept.update(operating=new)
    )
    common.download_csv("confusion-matrix", lambda: view.confusion(values).table())
    if picked is not None:
        gallery.open_cases(view.confusion(values).cases(view.shown, *picked))
