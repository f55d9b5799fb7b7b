"""The objects and detections that a change of data is about, each ready to be drawn."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from aplens.analysis.cases import Case, detection_case, missed_case
from aplens.analysis.figure import Figure
from aplens.analysis.gap.change import Names, Touched
from aplens.data import Dataset, Instances
from aplens.engine import Matches, Verdict

Sides = tuple[Matches, Matches]  # before and after a step


class Example(NamedTuple):
    data: Dataset
    case: Case
    label: str
    image: str
    score: float  # of its detection, or NaN
    change: str
    outcome: str
    earlier: Instances | None = None  # where the change is in the object itself, the objects as they were


def found_by_one(sides: Sides, names: Names, figure: Figure) -> tuple[Touched, Touched]:
    """For two models on one ground truth."""
    first, second = (matches.found_objects for matches in sides)
    covered = figure.covers(sides[0].data)[sides[0].data.objects.label]
    return (
        Touched("objects", "before", np.flatnonzero(covered & first & ~second), f"only {names[0]} finds it"),
        Touched("objects", "after", np.flatnonzero(covered & second & ~first), f"only {names[1]} finds it"),
    )


def examples_of(touched: Sequence[Touched], sides: Sides, figure: Figure, most: int) -> list[Example]:
    """The groups take turns."""
    turns = zip_longest(*(_examples(group, sides, figure) for group in touched))
    examples = filter(None, chain.from_iterable(turns))
    return [example for _, example in zip(range(most), examples, strict=False)]


def _examples(touched: Touched, sides: Sides, figure: Figure) -> Iterator[Example]:
    matches = sides[touched.side != "before"]
    data, rows = matches.data, touched.rows
    own: Instances = getattr(data, touched.kind)
    covered = figure.covers(data)[own.label[rows]]
    if touched.side == "both":  # an object may have left the class
        covered |= figure.covers(sides[0].data)[sides[0].data.objects.label[rows]]
    rows = rows[covered]
    for row in rows[np.argsort(-_interest(touched, sides)[rows], kind="stable")].tolist():
        if touched.kind == "detections":
            case = detection_case(matches, row)
            outcome = f"{Verdict(matches.verdict[row]).text}: {case.why}"
        else:
            case, outcome = _fate(matches, row)
        if touched.side == "both":
            outcome = f"Before: {_fate(sides[0], row)[1]}. After: {outcome}"
        score = data.detections.score[case.detection] if case.detection >= 0 else np.nan
        label, image = data.classes.labels[own.label[row]], data.images.names[own.image[row]]
        earlier = sides[0].data.objects if touched.side == "both" else None
        yield Example(data, case, label, image, score, touched.note, outcome, earlier)


def _interest(touched: Touched, sides: Sides) -> np.ndarray:
    """Higher for a row that shows better why the figure moves."""
    matches = sides[touched.side != "before"]
    if touched.kind == "detections":
        rank = np.argsort(np.argsort(matches.data.detections.score)) / len(matches.data.detections)
        return np.asarray(2 * matches.having(Verdict.TP) + matches.having(Verdict.FP) + rank)
    if touched.side == "both":
        before, after = (side.counted_objects.astype(int) + side.found_objects for side in sides)
        return np.asarray(before != after, int)
    return matches.counted_objects.astype(int)


def _fate(matches: Matches, row: int) -> tuple[Case, str]:
    if matches.found_objects[row]:
        case = detection_case(matches, int(matches.taken_by[row]), row)
        return case, f"found, {case.why}"
    if matches.counted_objects[row]:
        case = missed_case(matches, row)
        return case, f"missed, {case.why}"
    return Case(-1, row, None, "", "", missed=True), "not counted under these rules"
