"""The real pycocotools, run on the loaded data."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aplens._util import words
from aplens._util.errors import InputError
from aplens.adapters.export import to_coco
from aplens.analysis.gap import explain
from aplens.data import Dataset
from aplens.data.instances import FIRST_STAND_IN
from aplens.engine import evaluate
from aplens.geometry import Keypoints

AGREES_WITHIN = 1e-12
_one_at_a_time = Lock()  # standard output belongs to the whole process


def run_pycocotools(
    truth: Any, results: Any, iou_type: Any, cap: int = 100, sigmas: Sequence[float] | None = None
) -> Any:
    """A finished `COCOeval`, with its printing silenced. Keypoints keep their own cap."""
    with _one_at_a_time, redirect_stdout(io.StringIO()):
        known, found = COCO(), COCO()
        known.dataset = truth
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes(results) if results else found, iou_type)
        if iou_type != "keypoints":
            evaluation.params.maxDets = [1, 10, cap]
        elif sigmas:
            evaluation.params.kpt_oks_sigmas = np.array(sigmas)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def cross_check(data: Dataset) -> pd.DataFrame:
    """Run the real pycocotools on a dataset. It takes about a minute for 500,000 detections.

    Args:
        data: with scores, and in pixels. Oriented boxes are refused, since pycocotools has none.

    Returns:
        COCO's twelve figures, or its ten for keypoints, in the columns `aplens` (the `pycocotools` preset),
        `pycocotools` (with NaN for its -1) and `agree`.

    Example:
        >>> bool(aplens.cross_check(data)["agree"].all())
        True
    """
    if data.geometry.iou_type is None:
        raise InputError(
            f"pycocotools does not evaluate {words.plural(data.geometry.noun)}, so it cannot verify this."
        )
    if data.has_outside:
        raise InputError("pycocotools has no slices of the objects, so it cannot verify this one.")
    ours = evaluate(data, "pycocotools")
    if ours.undefined:
        raise InputError(ours.undefined)
    truth, results = to_coco(data)
    for annotation, number in zip(
        truth["annotations"], data.objects.id[data.images.known[data.objects.image]].tolist(), strict=True
    ):
        if number >= FIRST_STAND_IN:  # pycocotools takes only numbers
            annotation["id"] = number
    shapes = data.objects.geometry
    sigmas = shapes.sigmas if isinstance(shapes, Keypoints) else None
    theirs = run_pycocotools(truth, results, shapes.iou_type, sigmas=sigmas).stats
    table = pd.DataFrame(
        {"aplens": pd.Series(ours.summary), "pycocotools": np.where(theirs < 0, np.nan, theirs)}
    )
    return table.assign(
        agree=np.isclose(table["aplens"], table["pycocotools"], 0, AGREES_WITHIN, equal_nan=True)
    )


def agreement(table: pd.DataFrame) -> str:
    if table["agree"].all():
        figures = "ten" if len(table) == 10 else "twelve"
        return f"pycocotools agrees on all {figures} figures, to {AGREES_WITHIN:g}."
    differing = ", ".join(table.index[~table["agree"]])
    return f"pycocotools differs on {differing}. Repeated annotation ids and boxes of negative area do that."


def preset_note(data: Dataset) -> str:
    """Where the figures that were checked are not those of `coco`, which ones and why; else ""."""
    checked, usual = (evaluate(data, name).summary for name in ("pycocotools", "coco"))
    differing = [
        name for name in checked if not np.isclose(checked[name], usual[name], 0, AGREES_WITHIN, True)
    ]
    if not differing:
        return ""
    quirks = (step.cause for step in explain(data, "coco", "pycocotools", figure=differing[0]).active)
    return (
        f"The column “aplens” is the preset pycocotools, which copies that tool's quirks. The preset coco "
        f"does not, and so differs in {words.some(differing, 12)}, from {words.some(quirks)}."
    )
