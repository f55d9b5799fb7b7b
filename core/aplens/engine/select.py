"""Which detections and objects take part, and the detections' ranking."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.caching import cached
from aplens._util.compiled import compiled
from aplens.data import Dataset
from aplens.engine import reasons
from aplens.protocols.protocol import Cap, Protocol

# What an object does in matching. Those up to VOID count towards recall.
NORMAL, VOID, RIVAL, FALLBACK, REGION, OUT_OF_RANGE, DROP = range(7)
_ROLES = {"normal": NORMAL, "rival": RIVAL, "fallback": FALLBACK, "region": REGION, "drop": DROP}

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}


class Selection(NamedTuple):
    """The rules that the ranking depends on."""

    score_floor: float | None
    cap: Cap | None
    drop_zero_area: bool
    ties_by_image: bool

    @classmethod
    def of(cls, rules: Protocol) -> "Selection":
        return cls(rules.score_floor, rules.cap, rules.zero_area == "drop", rules.equal_scores != "file")


class Ranking(NamedTuple):
    order: Ints  # the detections that take part, class by class, best score first
    start: Ints  # where each class starts in `order`
    left_out: Ints  # for every detection: the reason it takes no part, or 0


@cached(keep=4)
def rank(data: Dataset, selection: Selection) -> Ranking:
    found = data.detections
    left_out = np.zeros(len(found), np.int8)
    if selection.drop_zero_area:
        left_out[found.geometry.empty] = reasons.ZERO_AREA
    if selection.score_floor is not None:
        left_out[found.score <= selection.score_floor] = reasons.UNDER_FLOOR
    if not data.images.known.all():
        left_out[~data.images.known[found.image]] = reasons.UNKNOWN_IMAGE

    order = by_score(data, selection.ties_by_image)
    if left_out.any():
        order = order[left_out[order] == 0]
    cap = selection.cap
    if cap and _most_in_one_image(data) > cap.most:
        groups = (
            by_label(order, found.label, len(data.classes)) if cap.per == "class" else (order, _whole(order))
        )
        place = places_in_image(*groups, found.image, len(data.images))
        left_out[groups[0][place >= cap.most]] = reasons.OVER_CAP
        order = order[left_out[order] == 0]
    return Ranking(*by_label(order, found.label, len(data.classes)), left_out)


def _whole(order: Ints) -> Ints:
    return np.array([0, len(order)], np.int64)


@cached(keep=1)
def _most_in_one_image(data: Dataset) -> int:
    return int(np.bincount(data.detections.image, minlength=1).max())


@cached(keep=2)
def by_score(data: Dataset, ties_by_image: bool) -> Ints:
    """All detections, best score first; equal scores keep image order or file order."""
    image, score = data.detections.image, data.detections.score
    if ties_by_image and (image[1:] < image[:-1]).any():
        base = by_label(np.arange(len(image), dtype=np.int32), image, len(data.images))[0]
        return base[_descending(data.detections.score[base])]
    return _descending(score)


def _descending(score: Floats) -> Ints:
    """A stable descending argsort.

    NumPy sorts plain integers several times faster than it argsorts floats, so each row's number rides
    in the low bits of its score. That blurs only scores that agree to nine digits; a second sort, of
    rows that are then almost in order, settles those.
    """
    low_bits = np.int64((1 << len(score).bit_length()) - 1)
    keys = _sort_keys((0.0 - score).view(np.int64), low_bits)
    keys.sort()
    order = keys.astype(np.int32)
    order &= np.int32(low_bits)
    ranked = score.take(order)
    if (ranked[1:] > ranked[:-1]).any():
        order = order[np.argsort(-ranked, kind="stable")]
    return order


@compiled
def _sort_keys(bits: NDArray[np.int64], low_bits: np.int64) -> NDArray[np.int64]:
    for row in range(len(bits)):
        # Flipping a negative float's other bits makes integer order agree with float order.
        ordered = bits[row] ^ ((bits[row] >> 63) & 0x7FFFFFFFFFFFFFFF)
        bits[row] = (ordered & ~low_bits) | row
    return bits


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
    place = np.empty(len(order), np.int32)
    seen, owner = np.zeros(images, np.int32), np.zeros(images, np.int32)
    for group in range(len(start) - 1):
        for k in range(start[group], start[group + 1]):
            home = image[order[k]]
            place[k] = seen[home] if owner[home] == group else 0
            seen[home], owner[home] = place[k] + 1, group
    return place


def roles(data: Dataset, rules: Protocol) -> Ints:
    """What each object does in matching. Where it has both flags, crowd decides."""
    objects = data.objects
    role = np.full(len(objects), NORMAL, np.int8)
    role[objects.difficult] = _ROLES[rules.difficult]
    role[objects.crowd] = _ROLES[rules.crowd]
    role[~(data.images.known[objects.image] & data.classes.declared[objects.label])] = DROP
    if rules.size != "all":
        role[(role == NORMAL) & ~_in_range(objects.area, rules.size)] = OUT_OF_RANGE
    if rules.id_zero == "miss":
        role[(role == NORMAL) & (objects.id == 0)] = VOID
    return role


def detections_in_range(data: Dataset, rules: Protocol) -> Flags:
    found = data.detections
    return _in_range(found.geometry.area if rules.mask_size == "mask" else found.area, rules.size)


def _in_range(area: Floats, size: str) -> Flags:
    low, high = SIZES[size]
    return (area >= low) & (area <= high)
