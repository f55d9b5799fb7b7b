"""The IoU of two boxes, and the search for the boxes that overlap."""

import numpy as np

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, group_starts, read_only
from aplens._util.compiled import compiled
from aplens.geometry.base import Groups, Overlaps, Pairs

# With more objects than this in one image and class, they are searched by their left edges.
_DENSE = 32


@compiled
def _iou_and_cover(box: Floats, row: int, other: Floats, other_row: int, extra: float) -> tuple[float, float]:
    """Intersection over union, and over the first box. `extra` is added to every width and height."""
    x, y, w, h = box[row, 0], box[row, 1], box[row, 2], box[row, 3]
    ox, oy, ow, oh = other[other_row, 0], other[other_row, 1], other[other_row, 2], other[other_row, 3]
    width = min(x + w, ox + ow) - max(x, ox) + extra
    height = min(y + h, oy + oh) - max(y, oy) + extra
    if min(width, height) <= 0:
        return 0.0, 0.0
    intersection, area = width * height, (w + extra) * (h + extra)
    return intersection / (area + (ow + extra) * (oh + extra) - intersection), intersection / area


def measure_boxes(box: Floats, object_box: Floats, pairs: Pairs, regions: Flags, inclusive: bool) -> Overlaps:
    """The IoU and the cover of each pair of (n, 4) boxes."""
    # Each array is always read-only or never, so that the loop is compiled once.
    iou, cover = _measure(*pairs, read_only(box), read_only(object_box), read_only(regions), float(inclusive))
    return Overlaps(*pairs, iou, cover)


@compiled
def _measure(
    detection: Ints, object_row: Ints, box: Floats, object_box: Floats, regions: Flags, extra: float
) -> tuple[Floats, Floats]:
    iou, cover = np.empty(len(detection)), np.empty(len(detection))
    for k in range(len(detection)):
        iou[k], inside = _iou_and_cover(box, detection[k], object_box, object_row[k], extra)
        cover[k] = inside if regions[object_row[k]] else 0.0
    return iou, cover


class BoxIndex:
    """Objects' boxes, sorted by image, label and left edge, to be tried against any detections."""

    def __init__(self, box: Floats, groups: Groups, images: int, regions: Flags) -> None:
        group = groups.image.astype(np.int64) << 32 | groups.label
        order = np.argsort(group, kind="stable")
        first = np.flatnonzero(np.diff(group[order], prepend=-1))
        members = np.diff(first, append=len(order))
        # In a dense group, a detection is tried only against the objects in its own vertical strip.
        dense = np.repeat(members > _DENSE, members)
        self._is_reordered = bool(dense.any())
        left, reach = np.full(len(order), -np.inf), np.full(len(order), np.inf)
        if self._is_reordered:
            rows = order[dense]
            rows = rows[np.argsort(box[rows, 0])]
            order[dense] = rows[np.argsort(group[rows], kind="stable")]
            left[dense] = box[order[dense], 0]
            reach[dense] = left[dense] + np.repeat(np.maximum.reduceat(box[order, 2], first), members)[dense]
        start = group_starts(groups.image, images)
        label_bits = np.zeros(images, np.int64)
        np.bitwise_or.at(label_bits, groups.image[order[first]], 1 << (group[order[first]] & 63))
        self._sorted = (
            start,
            label_bits,
            order,
            groups.label[order],
            box.take(order, axis=0),
            left,
            reach,
            regions[order],
        )

    def pairs(self, box: Floats, groups: Groups, floor: float, inclusive: bool = False) -> Pairs:
        """The pairs that touch, and whose IoU or cover reaches `floor`."""
        image, label, box = read_only(groups.image), read_only(groups.label), read_only(box)
        # Memory that is not written to is free.
        room = min((16 if self._is_reordered else 2) * len(box) + 1024, limits.OVERLAPS)
        while True:
            keys = np.empty(room, np.int64)
            count = _search(image, label, box, *self._sorted, float(inclusive), float(floor), keys)
            limits.enforce(
                count, limits.OVERLAPS, "or more overlapping pairs", "These detections and objects"
            )
            if count <= room:
                break
            room = count
        keys = keys[:count]
        if self._is_reordered:
            keys.sort()
        return Pairs((keys >> 32).astype(np.int32), keys.astype(np.int32))


@compiled
def _search(
    image: Ints, label: Ints, box: Floats,
    start: Ints, label_bits: Ints, object_row: Ints, object_label: Ints, object_box: Floats,
    left: Floats, reach: Floats, regions: Flags, extra: float, floor: float, keys: Ints,
) -> int:  # fmt: skip
    """Write `detection << 32 | object` into `keys` as far as it reaches, and count the pairs."""
    count = 0
    for row in range(len(box)):
        if not label_bits[image[row]] >> (label[row] & 63) & 1:  # the image has no object of this class
            continue
        wanted, x, right = label[row], box[row, 0], box[row, 0] + box[row, 2]
        first, end = start[image[row]], start[image[row] + 1]
        span = end - first
        while span > 0:  # bisect to the image's first object of this label that can reach the detection
            half = span // 2
            k = first + half
            before = (object_label[k] < wanted) | ((object_label[k] == wanted) & (reach[k] + 2 < x))
            first += before * (span - half)
            span = half
        for k in range(first, end):
            if object_label[k] != wanted or left[k] > right + 2:
                break
            iou, cover = _iou_and_cover(box, row, object_box, k, extra)
            if iou > 0 and (iou >= floor or (regions[k] and cover >= floor)):
                if count < len(keys):
                    keys[count] = row << 32 | object_row[k]
                count += 1
        if count > limits.OVERLAPS:
            break
    return count
