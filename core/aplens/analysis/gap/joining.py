"""Which image, object and class of one ground truth is which of another."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, best_rows, inverse, pick, present
from aplens.data import Classes, Dataset, Images, Instances
from aplens.data.attributes import take_attributes
from aplens.formats.side import ImageRef
from aplens.geometry import Boxes, Measure
from aplens.loading.join_classes import name_keys
from aplens.loading.join_images import match_images

# The IoU at which two annotations are of one object: if they agree on its class, and if they do not.
SAME_OBJECT, SAME_PLACE = 0.3, 0.8
_ROBOFLOW = re.compile(
    r"_([A-Za-z]{3,4})\.rf\.[0-9A-Za-z]+(\.[A-Za-z]{3,4})?$"
)  # what it makes of a name's suffix
_PIXELS_IN_A_UNIT = 1000  # where boxes are in 0-1 units


def join_images(own: Images, other: Images, where: str) -> tuple[Ints, bool]:
    """For each image its position among the others, or -1; and whether ids outvoted differing file names."""
    if own.ids == other.ids and own.names == other.names:
        return np.arange(len(own)), False
    wanted, have = _refs(own), _refs(other)
    if any(map(_ROBOFLOW.search, own.names)) != any(map(_ROBOFLOW.search, other.names)):
        wanted, have = (
            [ref._replace(name=ref.name and _ROBOFLOW.sub(r".\1", ref.name)) for ref in refs]
            for refs in (wanted, have)
        )
    found, by_id = match_images(wanted, have, where)
    return found, by_id and all(any(ref.name for ref in refs) for refs in (wanted, have))


def _refs(images: Images) -> list[ImageRef]:
    """An image without a name of its own is named after its id."""
    return [
        ImageRef(key, None, lost_zeros=True)
        if isinstance(key, int) and name == str(key)
        else ImageRef(key, name)
        for key, name in zip(images.ids, images.names, strict=True)
    ]


def pair_objects(own: Dataset, other: Instances, by_class: bool) -> tuple[Ints, Floats]:
    """For each object, the other one that it overlaps most and that overlaps it most, or -1; and that IoU.

    The two are on the same images. With `by_class` they have the same classes too, and equal ones go first.
    """
    partner, iou = np.full(len(own.objects), -1), np.zeros(len(own.objects))
    ours, theirs = (_as_plain_boxes(rows, own.images.relative) for rows in (own.objects, other))
    # With a pixel added, a box of no size is still like itself.
    pairs = ours.overlaps(theirs, len(own.images), SAME_OBJECT, True, Measure(pixels="inclusive"))
    agree = (
        ours.label[pairs.detection] == theirs.label[pairs.object]
        if by_class
        else np.zeros(len(pairs.iou), bool)
    )
    usable = pairs.iou >= np.where(agree | (not by_class), SAME_OBJECT, SAME_PLACE)
    pairs, merit = pairs.take(usable), (pairs.iou + 0.1 * agree)[usable]
    while len(merit):
        first_choice = best_rows(pairs.detection, merit, len(ours))
        mutual = np.intersect1d(first_choice[first_choice >= 0], best_rows(pairs.object, merit, len(theirs)))
        partner[pairs.detection[mutual]], iou[pairs.detection[mutual]] = (
            pairs.object[mutual],
            pairs.iou[mutual],
        )
        free = (partner[pairs.detection] < 0) & (inverse(partner, len(theirs))[pairs.object] < 0)
        pairs, merit = pairs.take(free), merit[free]
    return partner, iou


def _as_plain_boxes(rows: Instances, relative: Flags) -> Instances:
    scale = np.where(relative[rows.image, None], _PIXELS_IN_A_UNIT, 1)
    return Instances.of(Boxes(rows.geometry.bounds * scale), image=rows.image, label=rows.label)


class JoinedClasses(NamedTuple):
    found: Ints  # for each class, its position among the others, or -1
    merged: dict[int, int]  # a class whose objects the other side has in a joined class: that one, of its own
    other_merged: dict[int, int]  # the same for the other side


def join_classes(own: Dataset, other: Dataset) -> JoinedClasses:
    """The two are on the same images.

    Names decide. A class that is renamed or has only a number goes by its objects, and last by its id.
    """
    is_listed_alike = own.classes.ids == other.classes.ids and own.classes.names == other.classes.names
    if is_listed_alike and np.array_equal(np.unique(own.objects.label), np.unique(other.objects.label)):
        return JoinedClasses(np.arange(len(own.classes)), {}, {})
    found, links = np.full(len(own.classes), -1), _links(own, other)

    def join(keys: list[object], other_keys: list[object]) -> None:
        free = {key: k for k, key in enumerate(other_keys) if key is not None and k not in taken}
        for k, key in enumerate(keys):
            if found[k] < 0 and key in free:
                found[k] = free.pop(key)
                taken.add(int(found[k]))

    taken: set[int] = set()
    for strictness in (0, 1):
        join(*(_name_keys(data, strictness) for data in (own, other)))
    for link in links:
        if found[link.label] < 0 and link.other_label not in taken:
            found[link.label] = link.other_label
            taken.add(link.other_label)
    is_numbered = not all(any(_names(data.classes)) for data in (own, other))
    if is_numbered and all(
        own.classes.ids[k] == other.classes.ids[found[k]] for k in np.flatnonzero(found >= 0)
    ):
        join(list(own.classes.ids), list(other.classes.ids))
    back = inverse(found, len(other.classes))
    # A class that stays on the other's list, with no rows left, was merged too.
    there, here = (_in_use(data) for data in (other, own))
    lone, other_lone = ~pick(there, found, False), ~pick(here, back, False)
    return JoinedClasses(
        found,
        {
            k.label: int(back[k.other_label])
            for k in links
            if k.holds_most and lone[k.label] and back[k.other_label] >= 0
        },
        {
            k.other_label: int(found[k.label])
            for k in links
            if k.holds_most_other and other_lone[k.other_label] and found[k.label] >= 0
        },
    )


def _in_use(data: Dataset) -> Flags:
    """Without results, a listed class may be meant for them."""
    if not len(data.detections):
        return np.ones(len(data.classes), bool)
    return present(data.objects.label, len(data.classes)) | present(data.detections.label, len(data.classes))


def _names(classes: Classes) -> list[str | None]:
    return [
        None if name.isdecimal() and name == str(key) else name
        for key, name in zip(classes.ids, classes.names, strict=True)
    ]


def _name_keys(data: Dataset, strictness: int) -> list[object]:
    """A name that repeats, as Roboflow's parent class makes it, stands for the class that has objects."""
    keys = [name and name_keys(name)[strictness] for name in _names(data.classes)]
    used = present(data.objects.label, len(keys))
    holders: dict[object, list[int]] = {}
    for k, key in enumerate(keys):
        holders.setdefault(key, []).append(k)
    return [
        key if ([k for k in holders[key] if used[k]] or holders[key]) == [k] else None
        for k, key in enumerate(keys)
    ]


class _Link(NamedTuple):
    label: int
    other_label: int
    holds_most: bool  # the two share most of the paired objects of `label`
    holds_most_other: bool


def _links(own: Dataset, other: Dataset) -> list[_Link]:
    """Two classes that share most of the paired objects of either. Those that share more come first."""
    partner = pair_objects(own, other.objects, by_class=False)[0]
    ours, theirs = own.objects.label[partner >= 0], other.objects.label[partner[partner >= 0]]
    keys, shared = np.unique(ours.astype(np.int64) << 32 | theirs, return_counts=True)
    label, other_label = keys >> 32, keys & 0xFFFFFFFF
    columns = (
        label,
        other_label,
        2 * shared > np.bincount(ours)[label],
        2 * shared > np.bincount(theirs)[other_label],
    )
    links = map(_Link, *(column[np.argsort(-shared, kind="stable")].tolist() for column in columns))
    return [link for link in links if link.holds_most or link.holds_most_other]


def with_empty_images(data: Dataset, more: Images) -> Dataset:
    """These are added at the end."""
    if not len(more):
        return data
    own, unchecked = data.images, ((),) * len(more)
    columns = (
        np.concatenate([getattr(own, name), getattr(more, name)]) for name in ("size", "known", "relative")
    )
    verified = (by_image and by_image + unchecked for by_image in (own.checked, own.incomplete))
    size, known, relative = columns
    fields = take_attributes(own.attributes, np.arange(len(size)))
    images = Images(own.ids + more.ids, own.names + more.names, size, known, relative, fields, *verified)
    return replace(data, images=images)


def with_empty_classes(data: Dataset, more: Classes) -> Dataset:
    """These are added at the end, and are not on its class list."""
    if not len(more):
        return data
    own = data.classes
    declared = np.concatenate([own.declared, np.zeros(len(more), bool)])
    frequency = own.frequency and own.frequency + ("",) * len(more)
    ids = tuple(f"{label} (other)" for label in more.labels)  # their own may be taken
    return replace(data, classes=Classes(own.ids + ids, own.names + more.labels, declared, frequency))
