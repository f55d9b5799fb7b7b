"""The operating point, and the pictures behind a cell of its confusion matrix."""

import numpy as np

from aplens.analysis.operating import Confusion
from aplens_dashboard.app.pages import gallery
from aplens_dashboard.app.pages.tables import download_csv
from aplens_dashboard.app.panel import panel_in_view
from aplens_dashboard.app.session import Session
from aplens_dashboard.app.view import like
from aplens_dashboard.panels.operating import OperatingPanel
from aplens_dashboard.panels.tables import Columns


def show(session: Session) -> None:
    view = OperatingPanel(session.matches, session.label)
    start = view.best.score if view.best else 0.5
    picked = panel_in_view("operating", view.layout(), view.draw, {"score": start, "target": 0.95})
    score = like("score", start)
    download_csv(
        "confusion-matrix", lambda: view.matrix(score), Columns(), session.about(session.iou, threshold=score)
    )
    if picked is not None:
        _open_cell(view, score, *(view.cells[k] for k in picked))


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
