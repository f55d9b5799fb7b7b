"""Two pipelines brought onto the same images, in the same units, with the same classes."""

from dataclasses import replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Ints, inverse, present
from aplens._util.errors import InputError
from aplens.analysis.gap import joining
from aplens.analysis.gap.change import Change, Move, Names, Touched
from aplens.analysis.gap.descent import Descent
from aplens.data import Dataset, Instances
from aplens.data.transforms import arranged


def to_shared_images(a: Descent, b: Descent) -> None:
    """Both end on the same images, in the second's order."""
    for own in (a, b):  # rows that no evaluator sees
        data = arranged(own.data, np.flatnonzero(own.data.images.known))
        is_declared = data.classes.declared[data.objects.label]
        own.go(data if is_declared.all() else replace(data, objects=data.objects.take(is_declared)))
    found = _shared_images(a.data, b.data, a.names)
    # A ground truth that lists no images has all the other's backgrounds, whether or not results name them.
    only_a = _backgrounds(a.data, found < 0, b.data)
    only_b = _backgrounds(b.data, inverse(found, len(b.data.images)) < 0, a.data)
    found = np.concatenate([found, only_b])
    found[only_a] = len(b.data.images) + np.arange(len(only_a))
    more_for_a, more_for_b = b.data.images.take(only_b), a.data.images.take(only_a)
    a.go(joining.with_empty_images(a.data, more_for_a))
    b.go(joining.with_empty_images(b.data, more_for_b))

    a.drop("image", found >= 0)
    b.drop("image", present(found[found >= 0], len(b.data.images)))
    a.go(arranged(a.data, np.argsort(found[found >= 0])), _image_order(a.names), is_certain=False)


def _shared_images(first: Dataset, second: Dataset, names: Names) -> Ints:
    found, is_doubtful = joining.join_images(first.images, second.images, f"The ground truth of {names[0]}")
    if (found < 0).all() or (is_doubtful and not _objects_agree(first, second, found)):
        ours, theirs = (words.some(data.images.names, 2) or "none" for data in (first, second))
        raise InputError(
            f"The two ground truths share no images, so their numbers cannot be compared. Those of "
            f"{names[0]} are {ours}, and those of {names[1]} are {theirs}. Copies need the same file names."
        )
    return found


def _backgrounds(data: Dataset, is_one_sided: Flags, other: Dataset) -> Ints:
    is_background = ~present(data.objects.image, len(data.images))
    return np.flatnonzero(is_one_sided & is_background & other.origin.omits_backgrounds)


def _objects_agree(first: Dataset, second: Dataset, found: Ints) -> bool:
    """Two datasets may both number their images from 1. Renamed copies also have the same objects."""
    own, other = arranged(first, np.flatnonzero(found >= 0)), arranged(second, found[found >= 0])
    resizing = resizing_of(own, other, ("", ""))
    iou = joining.pair_objects(resizing.data if resizing else own, other.objects, by_class=False)[1]
    return bool(2 * (iou >= joining.SAME_PLACE).sum() > min(len(own.objects), len(other.objects)))


def resizing_of(own: Dataset, other: Dataset, names: Names) -> Move | None:
    """The first pipeline in the second's units, unless its objects fit better as they are."""
    relative = own.images.relative, other.images.relative
    old, new = (np.where(data.images.relative[:, None], 1.0, data.images.size) for data in (own, other))
    factor = new / old
    has_rows = [present(np.append(d.objects.image, d.detections.image), len(factor)) for d in (own, other)]
    if (np.isnan(factor[:, 0]) & (relative[0] != relative[1]) & has_rows[0] & has_rows[1]).any():
        raise InputError(
            "One pipeline's files are in 0-1 units and the other's in pixels, and neither has the images' "
            "sizes. Give the pictures' folder as `images=`, or `sizes=`."
        )
    is_resized = (np.nan_to_num(factor, nan=1.0) != 1).any(axis=1)
    if not is_resized.any():
        return None
    factor = np.where(is_resized[:, None], factor, 1.0)

    def scaled(rows: Instances) -> Instances:
        own_factor = factor[rows.image]
        return replace(
            rows,
            geometry=rows.geometry.scaled(own_factor),
            stated_area=rows.stated_area * own_factor.prod(axis=1),
        )

    images = replace(own.images, size=other.images.size, relative=np.where(is_resized, *relative[::-1]))
    resized = replace(own, images=images, objects=scaled(own.objects))
    fits = [joining.pair_objects(data, other.objects, by_class=False)[1].sum() for data in (own, resized)]
    if fits[1] <= fits[0]:
        return None
    k = int(np.argmax(is_resized))
    sizes = [
        "in 0-1 units" if units[k] else f"{size[k, 0]:g}x{size[k, 1]:g}"
        for units, size in zip(relative, (old, new), strict=True)
    ]
    change = Change(
        "ground truth",
        "image_size",
        "Image sizes",
        (sizes[0], sizes[1]),
        "Resizing keeps the IoU of boxes, but changes which objects are small, and any rule in pixels.",
        "the size of the images",
        f"The size of {words.count(is_resized.sum(), 'image')} differs: {own.images.names[k]} is {sizes[0]} "
        f"in {names[0]}, and {sizes[1]} in {names[1]}.",
        (Touched("objects", "after", np.flatnonzero(is_resized[own.objects.image]), "its image is resized"),),
    )
    return Move(replace(resized, detections=scaled(own.detections)), change)


def to_shared_classes(a: Descent, b: Descent) -> dict[str, str]:
    """Both end on the same classes, with the second's order and names. Returns what each was called."""
    found, merged, other_merged = joining.join_classes(a.data, b.data)
    a.merge(merged)
    b.merge(other_merged)
    # A class without objects is no difference between the ground truths: only its detections count.
    only_a, only_b = (
        np.flatnonzero(is_one_sided & ~present(own.data.objects.label, len(is_one_sided)))
        for own, is_one_sided in ((a, found < 0), (b, inverse(found, len(b.data.classes)) < 0))
    )
    found = np.concatenate([found, only_b])
    found[only_a] = len(b.data.classes) + np.arange(len(only_a))
    more_for_a, more_for_b = b.data.classes.take(only_b), a.data.classes.take(only_a)
    a.go(joining.with_empty_classes(a.data, more_for_a))
    b.go(joining.with_empty_classes(b.data, more_for_b))
    renamed = {
        own: b.data.classes.labels[k]
        for own, k in zip(a.top.classes.labels, found, strict=False)
        if 0 <= k < len(b.top.classes)
    }

    for own, is_shared in ((a, found >= 0), (b, present(found[found >= 0], len(b.data.classes)))):
        own.shared_classes = is_shared
        own.drop("class", is_shared)
    if not len(b.data.objects) and len(a.top.objects) and len(b.top.objects) and not len(a.data.objects):
        own_names, other_names = (words.some(side.top.classes.labels, 3) for side in (a, b))
        raise InputError(
            f"The two ground truths have no objects on an image and class that they share. The classes of "
            f"{a.name} are {own_names}, and those of {b.name} are {other_names}."
        )
    data = arranged(a.data, classes=np.argsort(found[found >= 0]))
    is_renamed = data.classes.labels != b.data.classes.labels
    a.go(replace(data, classes=replace(data.classes, names=b.data.classes.labels)) if is_renamed else data)
    return renamed


def _image_order(names: Names) -> Change:
    return Change(
        "ground truth",
        "image_order",
        "Order of images",
        (f"as in {names[0]}", f"as in {names[1]}"),
        "Detections with equal scores are ranked by their image, and a conversion may number images anew.",
        "the order of the images, which ranks equal scores",
    )


def carried_over(data: Dataset, truth: Dataset, names: Names) -> Dataset:
    """`truth` with the detections of `data`, in its own images, units and classes."""
    data = arranged(data, np.flatnonzero(data.images.known))
    found = _shared_images(data, truth, names)
    backgrounds = _backgrounds(data, found < 0, truth)
    found[backgrounds] = len(truth.images) + np.arange(len(backgrounds))
    truth = joining.with_empty_images(truth, data.images.take(backgrounds))

    own, other = arranged(data, np.flatnonzero(found >= 0)), arranged(truth, found[found >= 0])
    if resizing := resizing_of(own, other, names):
        own = resizing.data
    label, merged, _ = joining.join_classes(own, other)
    label[list(merged)] = label[list(merged.values())]
    strangers = np.flatnonzero(label < 0)
    label[strangers] = len(truth.classes) + np.arange(len(strangers))
    rows = own.detections
    return replace(
        joining.with_empty_classes(truth, own.classes.take(strangers)),
        detections=rows.with_columns(image=found[found >= 0][rows.image], label=label[rows.label]),
        origin=replace(
            truth.origin,
            formats=f"{truth.origin.formats.partition(' with ')[0]} with the results of {names[0]}",
            other_geometry="",
            geometries=frozenset(),
            reload=None,
            scored=data.origin.scored,
        ),
    )
