"""Which classes were looked for in each image: LVIS' lists, and Open Images' verified labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import Node, absolute
from aplens.data import Classes, Key
from aplens.data.account import Omissions
from aplens.formats import image_labels
from aplens.formats.side import ImageRef, Side, loosely
from aplens.loading.join_classes import JoinedClasses
from aplens.loading.join_images import JoinedImages
from aplens.loading.names import match_names
from aplens.loading.nearby import nearby


def label_files(boxes: Node, others: Iterable[Node]) -> list[Node]:
    """Those beside the boxes or among `others`; of several, those whose names begin most like the boxes'."""
    files = {str(absolute(file)): file for file in (*nearby(boxes, r".+\.[ct]sv", levels=0), *others)}
    likeness = {
        file: _common_start(str(absolute(boxes)), path)
        for path, file in files.items()
        if image_labels.holds_image_labels(file)
    }
    return [file for file, own in likeness.items() if own == max(likeness.values())]


def _common_start(one: str, other: str) -> int:
    return next((k for k, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))


def with_image_labels(truths: Sequence[Side], file: Node) -> list[Side]:
    """An image that only the labels name has no objects, unless the ground truth lists its images."""
    truth, omissions = truths[0], Omissions()
    labels, left_out = image_labels.read_image_labels(file)
    named = [ImageRef(None, name, lost_zeros=not name.startswith("0")) for name in labels]
    found = match_names(named, truth.images, file).tolist()
    if max(found, default=-1) < 0:
        raise InputError(
            f"{file}: it names no image of {truth.path.name}. Give the verified labels of the same split as "
            "`image_labels=`."
        )
    images, checked = list(truth.images), dict(truth.checked or {})
    for ref, position, classes in zip(named, found, labels.values(), strict=True):
        if position >= 0:
            checked[position] = [*checked.get(position, ()), *classes]
        elif truth.listed_images:
            omissions.add("image", f"only {file.name} names it", [ref.shown])
        else:
            checked[len(images)] = classes
            images.append(ref)
    decision = f"verified labels from {file.name}"
    if added := len(images) - len(truth.images):
        decision += f", which adds {words.count(added, 'image')} without objects"
    return [
        replace(
            side,
            images=images,
            checked=checked,
            protocol=image_labels.PROTOCOL,
            decisions=(*side.decisions, decision),
            left_out=(*side.left_out, *left_out, *omissions.entries()),
        )
        for side in truths
    ]


def class_lists(
    written: Mapping[int, Sequence[Key]] | None,
    truth: Side,
    images: JoinedImages,
    classes: JoinedClasses,
    omissions: Omissions,
) -> tuple[tuple[Key, ...], ...] | None:
    """Classes as the ground truth lists them for its images, as class ids for each joined image."""
    if written is None:
        return None
    ids = classes.classes.ids
    by_name = {loosely(name): key for name, key in zip(classes.classes.names, ids, strict=True)}
    by_id: dict[Key | None, Key] = {key: key for key in ids}
    by_id |= {ref.id: ids[k] for ref, k in zip(truth.classes, classes.of_truth, strict=True)}
    keys = dict.fromkeys(key for own in written.values() for key in own)
    id_of = {key: by_id.get(key, by_name.get(loosely(str(key)))) for key in keys}
    omissions.add(
        "class", "images are checked for it, but neither side has it", (k for k in keys if id_of[k] is None)
    )
    lists: list[tuple[Key, ...]] = [()] * len(images.refs)
    for position, own in written.items():
        joined = (key for key in map(id_of.__getitem__, own) if key is not None)
        lists[images.of_truth[position]] = tuple(dict.fromkeys(joined))
    return tuple(lists)


def with_frequency(truth: Side, classes: JoinedClasses) -> Classes:
    if truth.frequency is None:
        return classes.classes
    stated = dict(zip(classes.of_truth.tolist(), truth.frequency, strict=True))
    return replace(classes.classes, frequency=tuple(stated.get(k, "") for k in range(len(classes.classes))))
