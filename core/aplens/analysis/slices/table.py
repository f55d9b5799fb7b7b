"""The table of one field's slices."""

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.progress import tracked
from aplens._util.threads import in_parallel
from aplens.analysis.slices.scores import Scores, scores_of
from aplens.analysis.slices.weak import beyond_noise, confirmed
from aplens.data import Dataset
from aplens.data.fields import find_field, names_rows
from aplens.data.slicing import Slice
from aplens.engine import evaluate
from aplens.protocols.protocol import IoU, Protocol

_COLUMNS = {"images": int, "objects": int} | dict.fromkeys(["map", "low", "high", "rest", "by_class"], float)
MOST_SHOWN = 30  # on a page or in a terminal
_AT_ONCE = 4
_FLAGS = {"weak": bool, "only_class_mix": bool}
# A gap is put down to the mix of classes if it is this wide, and no more than this share of it is left.
_LEAST_GAP, _MOST_LEFT = 0.02, 1 / 3


def slices(
    data: Dataset,
    field: str,
    protocol: str | Protocol = "coco",
    iou: IoU | None = None,
    most: int | None = None,
) -> pd.DataFrame:
    """Score each value of a field. A row's mAP is that of `Slice(field, value)(data)`.

    Args:
        data: the ground truth and the detections.
        field: as `Slice` takes it. Numbers with more than eight values are put in ranges.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.
        most: list only this many of the largest slices, and any weak ones. None lists all.

    Returns:
        A row for each value, with its `images`, `objects` and `map`; `low` and `high`, a 95% interval, which
        needs objects in six images; the mAP of the `rest`; `by_class`, the slice's AP less the rest's over
        the classes that both have; `weak`, if `weak_slices` finds it; and `only_class_mix`, if it differs
        from the rest, but hardly class by class. `attrs["unlisted"]` counts the slices that `most` left out.

    Raises:
        InputError: for an unknown field, with those that exist, and for one such as a URL, which has
            another value for nearly every image.

    Example:
        >>> aplens.slices(data, "size", "coco")[["objects", "map", "low", "high"]].round(2)
                objects   map   low  high
        size
        small       154  0.30  0.22  0.38
        medium      351  0.32  0.26  0.38
        large        15  0.47  0.26  0.69
    """
    found, whole = find_field(data, field), evaluate(data, protocol, iou)
    if whole.inapplicable:
        raise InputError(whole.inapplicable)
    if names_rows(data, found):
        row = "image" if found.of_images else "object"
        raise InputError(f"Nearly every {row} has its own value of “{found.name}”, so that makes no slices.")
    counts = found.rows_of_each(
        np.flatnonzero(data.images.known if found.of_images else whole.influence.counted)
    )
    suspects, largest = beyond_noise(whole), set(np.argsort(-counts, kind="stable")[:most].tolist())
    parts = {k: Slice(found.name, found.values[k]) for k in np.flatnonzero(counts).tolist()}
    weak = {k for k, part in parts.items() if part in suspects and confirmed(whole, part)}
    listed = [k for k in parts if k in weak or k in largest]
    rows: dict[str, tuple[float, ...]] = {}
    for first in tracked(range(0, len(listed), _AT_ONCE), "Scoring the slices"):
        batch = listed[first : first + _AT_ONCE]
        scores = in_parallel(lambda k: scores_of(whole, parts[k]), batch, len(data.detections))
        rows |= {parts[k].value: _row(own, k in weak) for k, own in zip(batch, scores, strict=True)}
    index, types = pd.Index(list(rows), dtype=object, name=found.name), _COLUMNS | _FLAGS
    table = pd.DataFrame(list(rows.values()), index, list(types)).astype(types)
    table.attrs["unlisted"] = len(parts) - len(rows)
    return table


def _row(scores: Scores, is_weak: bool) -> tuple[float, ...]:
    gap, by_class = abs(scores.map - scores.rest_map), scores.gap_by_class
    only_mix = not is_weak and gap >= _LEAST_GAP and abs(by_class) <= _MOST_LEFT * gap
    counts = scores.images, scores.objects.sum()
    return *counts, scores.map, *scores.interval, scores.rest_map, by_class, is_weak, only_mix


def remarks(table: pd.DataFrame) -> list[str]:
    """For each row of a table of `slices`, what a reader should know, in a few words or none."""
    cases = {
        "weak": table["weak"],
        "no objects": table["objects"] == 0,
        "too few images": table["low"].isna(),
        "only its class mix differs": table["only_class_mix"],
    }
    return list(map(str, np.select(list(cases.values()), list(cases), "")))


def notes(data: Dataset, table: pd.DataFrame) -> list[str]:
    """What a reader of the whole table should know."""
    field, said = find_field(data, str(table.index.name)), []
    if not field.of_images and field.detections is None:
        said.append(
            "A false positive has no value of this field, so it counts against every slice. That lowers the "
            "mAP of a slice with few objects, which does not make it weak."
        )
    if unlisted := table.attrs["unlisted"]:
        said.append(f"Not listed: {words.count(unlisted, 'smaller slice')}, of which none is weak.")
    return said
