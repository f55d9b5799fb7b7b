"""The operating point, and the pictures behind a cell of its confusion matrix."""

import numpy as np

from aplens.analysis.operating import Confusion
from aplens_dashboard.app.pages import common, gallery
from aplens_dashboard.app.panel import panel
from aplens_dashboard.app.session import Session
from aplens_dashboard.panels.operating import OperatingPanel


def show(session: Session) -> None:
    view = OperatingPanel(session.matches, session.label)
    start = view.best.score if view.best else 0.5
    values = {"score": start, "target": 0.95} | session.kept.get("operating", {})
    picked = panel(
        "operating", view.layout(), view.draw, values, lambda new: session.kept.update(operating=new)
    )
    common.download_csv("confusion-matrix", lambda: view.matrix(values["score"]))
    if picked is not None:
        _open_cell(view, values["score"], *(view.cells[k] for k in picked))


def _open_cell(
    view: OperatingPanel, score: float, actual: tuple[int, str], predicted: tuple[int, str]
) -> None:
    rows, slot = view.confusion(score), Confusion.slots(view.shown, len(view.data.classes))
    chosen = np.flatnonzero((slot[rows.actual] == actual[0]) & (slot[rows.predicted] == predicted[0]))
    chosen = chosen[
        np.argsort(-np.append(view.data.detections.score, 0)[rows.detection[chosen]], kind="stable")
    ]
    title = f"Actual {actual[1]}, predicted {predicted[1]} ({len(chosen):,})"
    gallery.open_detections(title, view.matches, rows.detection[chosen], rows.object[chosen])
