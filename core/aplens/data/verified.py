"""Which detections are of a class that was checked in their image, or only partly labelled there."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from aplens._util.arrays import Flags, Ints, group_starts, read_only
from aplens._util.caching import cached
from aplens._util.compiled import compiled
from aplens.data.dataset import Dataset, Key


@cached(keep=1)
def of_checked_class(data: Dataset) -> Flags:
    """For each detection, whether its image has an object of its class, or was searched for one."""
    if data.images.checked is None:  # an ordinary dataset labels every class everywhere
        return np.ones(len(data.detections), bool)
    image, label = _pairs(data, data.images.checked)
    return _among(data, np.append(image, data.objects.image), np.append(label, data.objects.label))


@cached(keep=1)
def of_incomplete_class(data: Dataset) -> Flags:
    """For each detection, whether its image may have objects of its class that are not labelled."""
    return _among(data, *_pairs(data, data.images.incomplete or ()))


def _pairs(data: Dataset, ids_by_image: Sequence[Sequence[Key]]) -> tuple[Ints, Ints]:
    position = {key: k for k, key in enumerate(data.classes.ids)}
    label = np.fromiter(map(position.get, chain.from_iterable(ids_by_image), repeat(-1)), np.int32)
    image = np.repeat(
        np.arange(len(ids_by_image), dtype=np.int32), np.array(list(map(len, ids_by_image)), int)
    )
    return image[label >= 0], label[label >= 0]


def _among(data: Dataset, image: Ints, label: Ints) -> Flags:
    keys = np.sort(image.astype(np.int64) << 32 | label)
    start = group_starts((keys >> 32).astype(np.int32), len(data.images))
    return _is_listed(
        data.detections.image,
        data.detections.label,
        read_only(start),
        keys.astype(np.int32),
        len(data.classes),
    )


@compiled
def _is_listed(image: Ints, label: Ints, start: Ints, listed: Ints, classes: int) -> Flags:
    """An image's rows mostly stand together, so its list is gone through once for all of them."""
    found, listed_in, current = np.empty(len(image), np.bool_), np.full(classes, -1, np.int32), -1
    for row in range(len(image)):
        if image[row] != current:
            current = image[row]
            for k in range(start[current], start[current + 1]):
                listed_in[listed[k]] = current
        found[row] = listed_in[label[row]] == current
    return found
