"""The choices of the Images page, which any card can make."""

from collections.abc import Sequence

import numpy as np

from aplens.data import Floats
from aplens_dashboard.app import view
from aplens_dashboard.app.session import Session

PREFIX = "image."
IMAGE, SEARCH, CLASS, VERDICT = "image", "image.search", "image.class", "image.errors"
SCORE, AT_MOST, BOX = "image.score", "image.least", "image.box"
IOU = "image.iou"  # of the drawn verdicts, while the costs are of ten thresholds
ON_ONE_IMAGE = (IMAGE, AT_MOST, BOX)


def open_image(
    session: Session, name: str, box: Sequence[float] | None, score: float | None, iou: float | None
) -> None:
    """Without filters or hidden layers, and with a threshold that keeps the detection that was clicked."""
    link = {key: value for key, value in session.link.items() if not key.startswith(PREFIX)}
    link[IMAGE] = name
    if box:
        link[BOX] = ",".join(f"{value:g}" for value in box)
    if score is not None:
        link[AT_MOST] = repr(score)
    if iou is not None:
        link[IOU] = f"{iou:.2f}"
    view.go_to(session.pages["images"], link)


def list_of(class_name: str, iou: float) -> dict[str, str | None]:
    """The change of view that lists one class's images, from the worst."""
    return dict.fromkeys([*ON_ONE_IMAGE, SEARCH, VERDICT]) | {CLASS: class_name, IOU: f"{iou:.2f}"}


def pointed_box() -> Floats | None:
    try:
        box = np.array(view.text(BOX).split(","), float)
    except ValueError:
        return None
    return box if box.shape == (4,) and np.isfinite(box).all() else None
