"""The datasets on the way from one pipeline's files to another's.

Neither model can be scored where it wrote nothing. So the way leads down from the first pipeline to what
the two have in common, across to the other model, and up to the second.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from aplens._util.caching import frozen
from aplens._util.errors import InputError
from aplens.analysis.compare import why_geometries_differ
from aplens.analysis.gap import objects
from aplens.analysis.gap.change import Change, Move, Names
from aplens.analysis.gap.common_ground import resizing_of, to_shared_classes, to_shared_images
from aplens.analysis.gap.descent import Descent
from aplens.analysis.gap.digits import other_digits
from aplens.data import Dataset, Instances
from aplens.geometry import Keypoints

# In all, since each holds several copies of its ends' rows. A page needs two at a time.
_KEPT_WAYS = 3


class Way(NamedTuple):
    moves: tuple[Move, ...]
    renamed: Mapping[str, str]  # each shared class's label in the first pipeline, and in the second


def way_between(first: Dataset, second: Dataset, names: Names) -> Way:
    """A second call gives the same datasets, so their evaluations and resamples are reused."""
    _require_comparable(first, second, names)
    way = _kept_way(ref(first, _forget_ways), ref(second, _forget_ways), names)
    return _exchanged(way, {"first": first, "second": second})


@lru_cache(maxsize=_KEPT_WAYS)
def _kept_way(weak_first: "ref[Dataset]", weak_second: "ref[Dataset]", names: Names) -> Way:
    """Its two ends are only named, or the cache would keep them alive."""
    first, second = weak_first(), weak_second()
    assert first is not None
    assert second is not None
    return frozen(_exchanged(_way(first, second, names), {first: "first", second: "second"}))


def _forget_ways(_: object) -> None:
    """Once an end is gone, the copies of its rows go too."""
    _kept_way.cache_clear()


def _exchanged(way: Way, stand_ins: Mapping[Any, Any]) -> Way:
    return way._replace(
        moves=tuple(move._replace(data=stand_ins.get(move.data, move.data)) for move in way.moves)
    )


def _way(first: Dataset, second: Dataset, names: Names) -> Way:
    a, b = Descent(first, names, is_second=False), Descent(second, names, is_second=True)
    to_shared_images(a, b)
    exported = a.data, b.data
    if resizing := resizing_of(a.data, b.data, names):
        a.go(resizing.data, resizing.change)
    renamed = to_shared_classes(a, b)
    for move in objects.edits(a.data, b.data, names):
        a.go(move.data, move.change)
    origin = replace(b.data.origin, scored=first.origin.scored)
    a.go(
        replace(b.data, detections=a.data.detections, origin=origin), _other_details(names), is_certain=False
    )
    digits_between = cache(other_digits)  # levelling may leave both as they are
    # Rounded scores can pass another file's cut, although no row was lost.
    if len(a.data.detections) != len(b.data.detections) or not digits_between(a.data, b.data, names):
        a.level(*exported)
        b.level(*exported[::-1])
    is_same = _same_rows(a.data.detections, b.data.detections)
    digits = None if is_same else digits_between(a.data, b.data, names)
    across = Move(b.data, digits or _models(names), is_certain=not (is_same or digits))
    return Way((*a.moves, across, *b.ascent()), renamed)


def _require_comparable(first: Dataset, second: Dataset, names: Names) -> None:
    if first.origin.ranking or second.origin.ranking:
        raise InputError("A ranked list has no images or boxes, so it cannot be joined to other files.")
    if problem := why_geometries_differ(first, second, names):
        raise InputError(problem)
    own_shapes, other_shapes = first.objects.geometry, second.objects.geometry
    if (
        isinstance(own_shapes, Keypoints)
        and isinstance(other_shapes, Keypoints)
        and own_shapes.count != other_shapes.count
    ):
        raise InputError(
            f"{names[0]} has {own_shapes.count} keypoints and {names[1]} has {other_shapes.count}, "
            "so their poses cannot be compared."
        )


def _same_rows(own: Instances, other: Instances) -> bool:
    columns = [(rows.image, rows.label, rows.score, rows.geometry.box) for rows in (own, other)]
    return all(map(np.array_equal, *columns))


def _other_details(names: Names) -> Change:
    return Change(
        "ground truth",
        "other_details",
        "Other details",
        (f"as in {names[0]}", f"as in {names[1]}"),
        "All else that the two ground truths differ in: the order and ids of objects, the list of classes, "
        "which classes were checked in an image, sigmas, and the inside of masks.",
        "other details, such as the order and ids of objects",
    )


def _models(names: Names) -> Change:
    return Change(
        "detections",
        "detections",
        "Detections",
        names,
        "The models' own difference: on one ground truth, exported alike, and under the first evaluator.",
        "the detections",
    )
