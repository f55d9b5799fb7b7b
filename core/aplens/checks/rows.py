"""Faults in single rows and fields, and settings that quietly move the number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags
from aplens.checks.finding import Finding, at_50, cost, map50, own_protocol, with_repair
from aplens.checks.repairs import DropEmpty, DropRepeats, DropRows, MeasureAreas, RenumberObjects
from aplens.data import NO_ID, Dataset
from aplens.engine import Reason, evaluate
from aplens.protocols.protocol import SIZE_RANGES

_USUAL_LOWEST_SCORE = 0.1
_CAPPED = {"class": "image and class", "image": "image", "dataset": "class"}


def examples(data: Dataset, **faulty: Flags) -> str:
    """As in "3 detections (row 7 on a.jpg, ...)", for `detections` and `objects`."""
    parts = []
    for side, flags in faulty.items():
        image = getattr(data, side).image
        if flags.any():
            rows = words.some(
                (f"row {k + 1} on {data.images.names[image[k]]}" for k in np.flatnonzero(flags)), 2
            )
            parts.append(f"{words.count(flags.sum(), side[:-1])} ({rows})")
    return " and ".join(parts)


def faulty_rows(data: Dataset) -> Iterator[Finding]:
    faults: list[tuple[str, str, str, DropRows]] = [
        ("duplicate_rows", "Rows written twice", "Exact repeats of earlier rows", DropRepeats()),
        (
            "degenerate_boxes",
            "Boxes with no area",
            "A zero or negative size, which matches nothing",
            DropEmpty(),
        ),
    ]
    for code, title, seen, repair in faults:
        found, objects = (
            repair.faulty(data.detections, data.origin.scored),
            repair.faulty(data.objects, False),
        )
        if where := examples(data, detections=found, objects=objects):
            finding = Finding(code, "warning", title, f"{seen}: {where}.")
            yield with_repair(finding, data, repair, "Without them")[0]


def score_cut(data: Dataset) -> Iterator[Finding]:
    score = data.detections.score
    if len(score) < 20 or not _USUAL_LOWEST_SCORE <= score.min() < score.max() <= 1:
        return
    ramp = evaluate(data, "ultralytics-8.4.36", 0.5).map
    message = (
        f"The lowest of {len(score):,} scores is {score.min():.3f}, so the results were cut before scoring. "
        f"The curve ends early, which lowers mAP50 under {own_protocol(data)} ({words.percent(map50(data))}) "
        f"and can raise that of Ultralytics up to 8.4.36 ({words.percent(ramp)}). Save results down to 0.001."
    )
    yield Finding("score_cut", "warning", f"Scores cut at {score.min():.2f}", message)


def score_ties(data: Dataset) -> Iterator[Finding]:
    worst, best = at_50(data).tie_range
    if best - worst >= words.VISIBLE:
        scores, uses = np.unique(data.detections.score, return_counts=True)
        message = (
            f"{uses[uses > 1].sum():,} detections share their score with another; {uses.max():,} have "
            f"{scores[uses.argmax()]:g}. Their order puts mAP50 anywhere from {words.percent(worst)} to "
            f"{words.percent(best)}. Save scores with more digits."
        )
        yield Finding("score_ties", "warning", "Equal scores move mAP", message)


def detection_cap(data: Dataset) -> Iterator[Finding]:
    result = at_50(data)
    cap, dropped = result.protocol.cap, result.matches_at().reason == Reason.OVER_CAP.value
    if cap and dropped.any():
        uncapped = evaluate(data, replace(result.protocol, cap=None)).map
        if abs(uncapped - map50(data)) >= words.VISIBLE:
            message = (
                f"{own_protocol(data)} keeps {cap.most:,} detections for each {_CAPPED[cap.per]}, and drops "
                f"{examples(data, detections=dropped)}."
            )
            message += cost(map50(data), uncapped, "Without the cap")
            yield Finding("detection_cap", "warning", f"The cap of {cap.most:,} drops detections", message)


def annotation_ids(data: Dataset) -> Iterator[Finding]:
    if "pycocotools" not in data.protocols:
        return
    ids = data.objects.id
    stated = ids != NO_ID
    repeated = pd.Series(ids).duplicated().to_numpy() & stated
    seen = []
    if (ids == 0).any():
        seen.append(
            f"pycocotools never counts a match with id 0, the id of {examples(data, objects=ids == 0)}."
        )
    if repeated.any():
        seen.append(
            f"Ids repeat in {examples(data, objects=repeated)}; pycocotools keeps only the last of each."
        )
    if seen:
        # It looks each annotation up by id, and so gets the last one with that id every time.
        rows = np.arange(len(ids))
        last = np.where(stated, pd.Series(rows).groupby(ids).transform("last"), rows)
        printed = evaluate(replace(data, objects=data.objects.take(last)), "pycocotools", 0.5).map
        seen.append(
            f"It prints an mAP50 of {words.percent(printed)}; with sound ids it would print "
            f"{words.percent(evaluate(data, 'coco', 0.5).map)}."
        )
        yield Finding(
            "annotation_ids",
            "warning",
            "Annotation ids mislead pycocotools",
            " ".join(seen),
            RenumberObjects(),
            map50(data),
        )


def area_field(data: Dataset) -> Iterator[Finding]:
    objects, measured = data.objects, data.objects.geometry.area
    odd = objects.geometry.contradicts(objects.area)
    edges = [SIZE_RANGES["medium"][0], SIZE_RANGES["large"][0]]
    stated, true = (np.digitize(area, edges) for area in (objects.area, measured))
    if (odd & (stated != true)).any():
        counts = [
            "{:,} small, {:,} medium and {:,} large".format(*np.bincount(s, minlength=3))
            for s in (stated, true)
        ]
        scales_oks = at_50(data).similarity == "OKS"
        shape = "box" if scales_oks else data.geometry.noun
        message = (
            f"The area field is at odds with the {shape} for {examples(data, objects=odd)}. "
            f"By that field, the objects are {counts[0]}; by the {shape}, {counts[1]}. "
        )
        finding = Finding("area_field", "warning", "Areas do not fit", message)
        if scales_oks:
            finding = replace(finding, message=message + "COCO scales OKS by that field.")
            yield with_repair(finding, data, MeasureAreas(), "With the boxes' areas")[0]
        else:
            message += "That moves APs, APm and APl, not mAP."
            yield replace(finding, message=message, repair=MeasureAreas(), repaired_map=map50(data))


def filled_fields(data: Dataset) -> Iterator[Finding]:
    if data.origin.filled:
        yield Finding("filled_fields", "note", "Fields were assumed", "; ".join(data.origin.filled) + ".")
