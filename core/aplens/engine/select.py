"""Which detections and objects take part, and the detections' ranking."""

from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.data.ranking import beyond_cap, by_label, by_score, cap_may_bind, some_by_score
from aplens.data.verified import of_checked_class, of_incomplete_class
from aplens.engine.codes import COUNTS_IN_RECALL, Reason, Role
from aplens.geometry.boxes import box_area
from aplens.protocols.protocol import Cap, FlaggedRole, Protocol

_ROLES: dict[FlaggedRole, Role] = {
    "normal": Role.COUNTS,
    "rival": Role.IGNORES_IF_BEST_MATCH,
    "fallback": Role.IGNORES_IF_ONLY_MATCH,
    "region": Role.IGNORES_ALL_INSIDE,
    "group": Role.COUNTS_AS_GROUP,
    "drop": Role.REMOVED,
}


class Selection(NamedTuple):
    """The rules that the ranking depends on."""

    score_floor: float | None
    cap: Cap | None
    skip_unverified: bool
    drop_zero_area: bool
    ties_by_image: bool

    @classmethod
    def of(cls, rules: Protocol) -> "Selection":
        return cls(
            rules.score_floor,
            rules.cap,
            rules.unverified == "skip",
            rules.zero_area == "drop",
            rules.equal_scores != "file",
        )


class Ranking(NamedTuple):
    order: Ints  # the detections that take part, class by class, best score first
    start: Ints  # where each class starts in `order`
    left_out: Ints  # for every detection: the `Reason` why it takes no part, or 0


@cached(keep=4, shared=True)
def rank(data: Dataset, selection: Selection) -> Ranking:
    detections = data.detections
    left_out = np.zeros(len(detections), np.int8)
    if selection.drop_zero_area:
        left_out[detections.geometry.empty] = Reason.ZERO_AREA
    if selection.score_floor is not None:
        left_out[detections.score <= selection.score_floor] = Reason.UNDER_SCORE_FLOOR
    if not data.images.known.all():
        left_out[~data.images.known[detections.image]] = Reason.UNKNOWN_IMAGE

    if selection.cap and cap_may_bind(data, selection.cap):
        left_out[beyond_cap(data, _ranked(data, left_out, selection), selection.cap)] = Reason.OVER_CAP
    if selection.skip_unverified:  # after the cap, of which these detections use their share
        left_out += (~of_checked_class(data) & (left_out == 0)) * np.int8(Reason.UNVERIFIED)
        order = some_by_score(data, left_out == 0, selection.ties_by_image)
    else:
        order = _ranked(data, left_out, selection)
    return Ranking(*by_label(order, detections.label, len(data.classes)), left_out)


def _ranked(data: Dataset, left_out: Ints, selection: Selection) -> Ints:
    """From the order of all detections, which protocols share."""
    order = by_score(data, selection.ties_by_image)
    return order[left_out[order] == 0] if left_out.any() else order


def tie_groups(data: Dataset, ranking: Ranking) -> Ints:
    """For each ranked detection, a number that it shares with those of the same class and score."""
    score = data.detections.score.take(ranking.order)
    begins = np.ones(len(score) + 1, bool)
    begins[1:-1] = score[1:] != score[:-1]
    begins[ranking.start] = True
    return np.cumsum(begins[:-1])


def roles(data: Dataset, rules: Protocol) -> Ints:
    """Each object's `Role`."""
    role, outside = _roles_in_whole(data, rules), _objects_outside(data, rules)
    if outside.any():
        role[(role == Role.COUNTS.value) & outside] = Role.IGNORES_ONE
        role[(role == Role.COUNTS_BUT_NEVER_MATCHES.value) & outside] = Role.REMOVED
        role[(role == Role.COUNTS_AS_GROUP.value) & outside] = Role.IGNORES_ALL_INSIDE
    if rules.id_zero == "miss":
        role[(role == Role.COUNTS.value) & (data.objects.id == 0)] = Role.COUNTS_BUT_NEVER_FOUND
    return role


def _roles_in_whole(data: Dataset, rules: Protocol) -> Ints:
    """Whatever the size range or the slice. Where an object has both flags, crowd decides."""
    objects = data.objects
    role = np.full(len(objects), Role.COUNTS, np.int8)
    role[objects.difficult] = _ROLES[rules.difficult]
    role[objects.geometry.unlabelled] = {
        "ignore": Role.IGNORES_ONE_UNLABELLED,
        "drop": Role.REMOVED,
        "drop-unless-yolo": Role.COUNTS_BUT_NEVER_MATCHES if data.origin.yolo_labels else Role.REMOVED,
    }[rules.unlabelled]
    role[objects.crowd] = _ROLES[rules.crowd]
    role[~(data.images.known[objects.image] & data.classes.declared[objects.label])] = Role.REMOVED
    return role


def area_ranges(data: Dataset, rules: Protocol) -> list[tuple[float, float]]:
    """The protocol's, and those of the slices by size."""
    return [*filter(None, [rules.area_range]), *data.origin.sizes]


def _objects_outside(data: Dataset, rules: Protocol) -> Flags:
    objects, outside = data.objects, data.objects.outside
    for ends in area_ranges(data, rules):
        area = objects.area if rules.object_size == "field" else box_area(objects.geometry.box)
        outside = outside | ~_within(area, *ends)
    return outside


def _ranked_outside(data: Dataset, rules: Protocol) -> Flags | None:
    """None if no detection can be outside."""
    selection, marked = Selection.of(rules), data.detections.outside
    outside = marked.take(rank(data, selection).order) if marked.any() else None
    for ends in area_ranges(data, rules):
        of_other_size = ~_within(_ranked_area(data, selection, rules.mask_size), *ends)
        outside = of_other_size if outside is None else outside | of_other_size
    return outside


def cap_in_force(data: Dataset, rules: Protocol) -> Cap | None:
    """With the number that a growing cap reaches on this data."""
    if not (rules.cap and rules.cap.grows):
        return rules.cap
    counted = COUNTS_IN_RECALL.take(_roles_in_whole(data, rules))
    return Cap(
        max(rules.cap.most, int(np.bincount(data.objects.image[counted], minlength=1).max())), rules.cap.per
    )


def unmatched_reasons(data: Dataset, rules: Protocol) -> Ints | None:
    """Each ranked detection's `Reason` if it matches nothing. None if all would be false positives."""
    outside = _ranked_outside(data, rules)
    if outside is None and rules.not_exhaustive == "count":
        return None
    selection = Selection.of(rules)
    reason = np.full(len(rank(data, selection).order), Reason.LOW_IOU, np.int8)
    if outside is not None:
        reason += outside * np.int8(Reason.OTHER_SIZE - Reason.LOW_IOU)  # far quicker than np.where
    if rules.not_exhaustive == "ignore":
        reason[_ranked_incomplete(data, selection)] = Reason.NOT_EXHAUSTIVE
    return reason


@cached(keep=2, shared=True)
def _ranked_area(data: Dataset, selection: Selection, mask_size: str) -> Floats:
    detections = data.detections
    return (detections.geometry.area if mask_size == "mask" else detections.area).take(
        rank(data, selection).order
    )


@cached(keep=2, shared=True)
def _ranked_incomplete(data: Dataset, selection: Selection) -> Ints:
    return np.flatnonzero(of_incomplete_class(data).take(rank(data, selection).order))


def _within(area: Floats, low: float, high: float) -> Flags:
    return (area >= low) & (area <= high)
