"""The real pycocotools, run on the loaded data."""

import io
from contextlib import redirect_stdout
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aplens._util.errors import InputError
from aplens.adapters.export import to_coco
from aplens.data import Dataset
from aplens.data.instances import FIRST_STAND_IN
from aplens.engine import evaluate

AGREES_WITHIN = 1e-12
_one_at_a_time = Lock()  # standard output belongs to the whole process


def run_pycocotools(truth: Any, results: Any, iou_type: Any, cap: int = 100) -> Any:
    """A finished `COCOeval`, with its printing silenced."""
    with _one_at_a_time, redirect_stdout(io.StringIO()):
        known, found = COCO(), COCO()
        known.dataset = truth
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes(results) if results else found, iou_type)
        evaluation.params.maxDets = [1, 10, cap]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def cross_check(data: Dataset) -> pd.DataFrame:
    """Run the real pycocotools on a dataset. It takes about a minute for 500,000 detections.

    Args:
        data: with scores, and in pixels.

    Returns:
        COCO's twelve figures, in the columns `aplens` (the `pycocotools` preset), `pycocotools` (with NaN for
        its -1) and `agree`.

    Example:
        >>> bool(aplens.cross_check(data)["agree"].all())
        True
    """
    ours = evaluate(data, "pycocotools")
    if ours.undefined:
        raise InputError(ours.undefined)
    truth, results = to_coco(data)
    for annotation, number in zip(
        truth["annotations"], data.objects.id[data.images.known[data.objects.image]].tolist(), strict=True
    ):
        if number >= FIRST_STAND_IN:  # pycocotools takes only numbers
            annotation["id"] = number
    if results and "segmentation" in results[0] and np.isnan(data.detections.stated_area).all():
        for row in results:  # they came without boxes, and a box would change their size range
            del row["bbox"]
    theirs = run_pycocotools(truth, results, data.geometry.iou_type).stats
    table = pd.DataFrame(
        {"aplens": pd.Series(ours.summary), "pycocotools": np.where(theirs < 0, np.nan, theirs)}
    )
    return table.assign(
        agree=np.isclose(table["aplens"], table["pycocotools"], 0, AGREES_WITHIN, equal_nan=True)
    )


def agreement(table: pd.DataFrame) -> str:
    if table["agree"].all():
        return f"pycocotools agrees on all twelve figures, to {AGREES_WITHIN:g}."
    differing = ", ".join(table.index[~table["agree"]])
    return f"pycocotools differs on {differing}. Repeated annotation ids and boxes of negative area do that."
