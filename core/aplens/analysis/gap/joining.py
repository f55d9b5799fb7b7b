"""Which image, object and class of one ground truth is which of another."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints, best_rows, inverse, present
from aplens.data import Classes, Dataset, Images, Instances
from aplens.formats.side import ImageRef
from aplens.geometry import Boxes, Measure
from aplens.loading.join_classes import name_keys
from aplens.loading.join_images import match_images

# The IoU at which two annotations are of one object: if they agree on its class, and if they do not.
SAME_OBJECT, SAME_PLACE = 0.3, 0.8
_PIXELS_IN_A_UNIT = 1000  # where boxes are in 0-1 units


def join_images(own: Images, other: Images, where: str) -> tuple[Ints, bool]:
    """For each image its position among the others, or -1; and whether ids outvoted differing file names."""
    if own.ids == other.ids and own.names == other.names:
        return np.arange(len(own)), False
    wanted, have = _refs(own), _refs(other)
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


def join_classes(own: Dataset, other: Dataset) -> Ints:
    """For each class, its position among the others, or -1. The two are on the same images.

    Names decide. A class that is renamed or has only a number goes by its objects, and last by its id.
    """
    found = np.full(len(own.classes), -1)
    if own.classes.ids == other.classes.ids and own.classes.names == other.classes.names:
        return np.arange(len(found))

    def join(keys: list[object], other_keys: list[object]) -> None:
        free = {key: k for k, key in enumerate(other_keys) if key is not None and k not in taken}
        for k, key in enumerate(keys):
            if found[k] < 0 and key in free:
                found[k] = free.pop(key)
                taken.add(int(found[k]))

    taken: set[int] = set()
    for strictness in (0, 1):
        join(*(_name_keys(data, strictness) for data in (own, other)))
    join(_by_objects(own, other), list(range(len(other.classes))))
    is_numbered = not all(any(_names(data.classes)) for data in (own, other))
    if is_numbered and all(
        own.classes.ids[k] == other.classes.ids[found[k]] for k in np.flatnonzero(found >= 0)
    ):
        join(list(own.classes.ids), list(other.classes.ids))
    return found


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


def _by_objects(own: Dataset, other: Dataset) -> list[object]:
    """For each class, the other class with which it shares most of the paired objects of both, or None."""
    partner = pair_objects(own, other.objects, by_class=False)[0]
    ours, theirs = own.objects.label[partner >= 0], other.objects.label[partner[partner >= 0]]
    (label, other_label), shared = np.unique([ours, theirs], axis=1, return_counts=True)
    is_most = 2 * shared > np.maximum(np.bincount(ours)[label], np.bincount(theirs)[other_label])
    meant = dict(zip(label[is_most].tolist(), other_label[is_most].tolist(), strict=True))
    return [meant.get(k) for k in range(len(own.classes))]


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
    return replace(
        data, images=Images(own.ids + more.ids, own.names + more.names, size, known, relative, {}, *verified)
    )


def with_empty_classes(data: Dataset, more: Classes) -> Dataset:
    """These are added at the end, and are not on its class list."""
    if not len(more):
        return data
    own = data.classes
    declared = np.concatenate([own.declared, np.zeros(len(more), bool)])
    frequency = own.frequency and own.frequency + ("",) * len(more)
    ids = tuple(f"added {key}" for key in more.ids)  # their own may be taken
    return replace(data, classes=Classes(own.ids + ids, own.names + more.labels, declared, frequency))
