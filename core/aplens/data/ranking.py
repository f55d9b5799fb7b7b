"""Detections in order of score."""

import numpy as np
from numpy.typing import NDArray

from aplens._util.arrays import Flags, Floats, Ints, read_only
from aplens._util.caching import cached
from aplens._util.compiled import compiled
from aplens.data.dataset import Dataset
from aplens.protocols.protocol import Cap

_DIGIT_BITS, _ROW_BITS = 11, 31
_DIGITS = 1 << _DIGIT_BITS


@cached(keep=2, shared=True)
def by_score(data: Dataset, ties_by_image: bool) -> Ints:
    """All detections, best score first; equal scores keep image order or file order."""
    return _by_score(data.detections.image, data.detections.score, len(data.images), ties_by_image)


def some_by_score(data: Dataset, chosen: Flags, ties_by_image: bool) -> Ints:
    """The chosen detections in the order of `by_score`, without sorting the others."""
    rows, detections = np.flatnonzero(chosen), data.detections
    image, score = read_only(detections.image[rows]), detections.score[rows]
    return rows.astype(np.int32)[_by_score(image, score, len(data.images), ties_by_image)]


def _by_score(image: Ints, score: Floats, images: int, ties_by_image: bool) -> Ints:
    if ties_by_image and (image[1:] < image[:-1]).any():
        base = by_label(np.arange(len(image), dtype=np.int32), image, images)[0]
        return base[_descending(score[base])]
    return _descending(score)


def _descending(score: Floats) -> Ints:
    """A stable descending argsort.

    A radix sort on the leading bits is several times as fast as NumPy's sorts. It blurs only scores that
    agree to about nine digits; a second sort, of rows that are then almost in order, settles those.
    """
    keys = 0.0 - score
    order = _by_leading_bits(keys.view(np.int64))
    ranked = score.take(order, out=keys, mode="clip")
    if (ranked[1:] > ranked[:-1]).any():
        order = order[np.argsort(-ranked, kind="stable")]
    return order


@compiled
def _by_leading_bits(keys: NDArray[np.int64]) -> Ints:
    """`keys` are the bits of floats, and are overwritten: each gets three digits, with its row below them."""
    if not len(keys):
        return np.zeros(0, np.int32)
    for row in range(len(keys)):
        # Flipping a negative float's other bits makes integer order agree with float order.
        keys[row] = (keys[row] ^ ((keys[row] >> 63) & 0x7FFFFFFFFFFFFFFF)) >> 1
    lowest, shift = keys.min(), 0
    span = keys.max() - lowest
    while span >> shift >= _DIGITS**3:
        shift += 1
    start = np.zeros((3, _DIGITS + 1), np.int32)
    for row in range(len(keys)):
        keys[row] = ((keys[row] - lowest) >> shift << _ROW_BITS) | row
        for place in range(3):
            start[place, _digit(keys[row], place) + 1] += 1
    spare = np.empty_like(keys)
    for place in range(3):
        free = np.cumsum(start[place])
        for key in keys:
            spare[free[_digit(key, place)]] = key
            free[_digit(key, place)] += 1
        keys, spare = spare, keys
    order = np.empty(len(keys), np.int32)
    for k in range(len(keys)):
        order[k] = keys[k] & ((1 << _ROW_BITS) - 1)
    return order


@compiled
def _digit(key: int, place: int) -> int:
    return (key >> (_ROW_BITS + place * _DIGIT_BITS)) & (_DIGITS - 1)


@compiled
def by_label(order: Ints, label: Ints, labels: int) -> tuple[Ints, Ints]:
    """The rows of `order` grouped by label, keeping their order, and where each group starts."""
    ordered = np.empty(len(order), np.int32)
    for k in range(len(order)):
        ordered[k] = label[order[k]]
    start = np.zeros(labels + 2, np.int64)
    for k in range(len(order)):
        start[ordered[k] + 2] += 1
    for k in range(labels):
        start[k + 2] += start[k + 1]
    grouped = np.empty(len(order), np.int32)
    for k in range(len(order)):
        grouped[start[ordered[k] + 1]] = order[k]
        start[ordered[k] + 1] += 1
    return grouped, start[:-1]


@compiled
def places_in_image(order: Ints, start: Ints, image: Ints, images: int) -> Ints:
    """For each row of `order`, how many earlier rows of its group are in the same image."""
    place = image[order]  # read ahead of the loop, which would wait for each in turn
    count, last_group = np.zeros(images, np.int32), np.zeros(images, np.int32)
    for group in range(len(start) - 1):
        for k in range(start[group], start[group + 1]):
            image_index = place[k]
            place[k] = count[image_index] if last_group[image_index] == group else 0
            count[image_index], last_group[image_index] = place[k] + 1, group
    return place


def cap_may_bind(data: Dataset, cap: Cap) -> bool:
    return cap.per == "dataset" or most_in_one_image(data) > cap.most


def beyond_cap(data: Dataset, order: Ints, cap: Cap) -> Ints:
    """The detections of `order`, which is best first, that the cap drops."""
    detections = data.detections
    if cap.per == "dataset":
        order, start = by_label(order, detections.label, len(data.classes))
        return order[np.arange(len(order)) - np.repeat(start[:-1], np.diff(start)) >= cap.most]
    if not cap_may_bind(data, cap):
        return order[:0]
    start = np.array([0, len(order)], np.int64)
    if cap.per == "class":
        order, start = by_label(order, detections.label, len(data.classes))
    return order[places_in_image(order, start, detections.image, len(data.images)) >= cap.most]


@cached(keep=1)
def most_in_one_image(data: Dataset) -> int:
    return int(_counts(data.detections.image, len(data.images)).max(initial=0))


@compiled
def _counts(image: Ints, images: int) -> Ints:
    """`np.bincount` would first copy the column, and fresh memory costs more than the counting."""
    counts = np.zeros(images, np.int32)
    for row in range(len(image)):
        counts[image[row]] += 1
    return counts
