"""One slice and the rest of the data, each scored."""

from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, mean_of_defined, present
from aplens._util.caching import cached
from aplens.analysis.jackknife import jackknife_interval
from aplens.data import Dataset
from aplens.data.fields import find_field
from aplens.data.ranking import cap_may_bind
from aplens.data.slicing import Slice, within
from aplens.data.transforms import arranged
from aplens.engine import Evaluation, evaluate
from aplens.protocols.protocol import Protocol


class Scores(NamedTuple):
    images: int  # for a slice of the objects, those that hold one
    objects: Ints  # for each class
    map: float
    interval: tuple[float, float]
    ap: Floats  # for each class
    rest_map: float
    rest_ap: Floats
    shared: Flags  # the classes with objects both in the slice and in the rest

    @property
    def gap_by_class(self) -> float:
        """The slice's AP less the rest's, as a mean over the classes that both have."""
        return float(mean_of_defined((self.ap - self.rest_ap)[self.shared], axis=0))


def extent(result: Evaluation) -> str:
    """How much of the whole a slice's evaluation counts."""
    whole = evaluate(result.data.whole, result.protocol)
    images, all_images = (int(own.data.images.known.sum()) for own in (result, whole))
    objects = f"{result.objects.sum():,} of {words.count(whole.objects.sum(), 'object')}"
    return (
        objects if images == all_images else f"{objects}, in {images:,} of {words.count(all_images, 'image')}"
    )


def scores_of(whole: Evaluation, part: Slice) -> Scores:
    known = _known(whole.data, whole.protocol)
    if part not in known:
        known[part] = _score(whole, part)
    return known[part]


@cached(keep=8)
def _known(data: Dataset, rules: Protocol) -> dict[Slice, Scores]:
    return {}


def _score(whole: Evaluation, part: Slice) -> Scores:
    data, rules, field = whole.data, whole.protocol, find_field(whole.data, part.field)
    result = evaluate(part(data), rules)
    if field.of_images:
        images = int(result.data.images.known.sum())
        rest = _without_images(whole, field.holds(part.value))
    else:
        counted, detections = result.influence.counted, field.holds_detections(part.value)
        images = int(present(data.objects.image[counted], len(data.images)).sum())
        others = within(data, ~counted, None if detections is None else ~detections)
        rest = evaluate(others, rules).ap_by_threshold
    return Scores(
        images,
        result.objects,
        result.map,
        jackknife_interval(result),
        result.ap,
        float(mean_of_defined(mean_of_defined(rest, axis=1), axis=0)),
        mean_of_defined(rest, axis=0),
        (result.objects > 0) & (result.objects < whole.objects),
    )


def _without_images(whole: Evaluation, images: Flags) -> Floats:
    """AP by threshold and class. Nothing is matched again, unless a cap ties the images to each other."""
    data, cap = whole.data, whole.protocol.cap
    if cap and (cap.per == "dataset" or cap.grows) and cap_may_bind(data, cap):
        return evaluate(arranged(data, np.flatnonzero(~images)), whole.protocol).ap_by_threshold
    return whole.resampled((~images).astype(np.int64))[0]
