"""Which detections overlap which objects, and by how much. Boxes and masks differ only here."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, read_only
from aplens._util.caching import cached
from aplens._util.compiled import compiled
from aplens.data.dataset import Dataset, Objects, Rows
from aplens.engine.select import group_starts
from aplens.geometry.masks import Masks
from aplens.protocols.protocol import Protocol

# A detection that overlaps no object more than this lies on background.
BACKGROUND_IOU = 0.1
_DENSE = 32


class Overlaps(NamedTuple):
    """One row for each pair that overlaps, by detection and then in the objects' file order."""

    detection: Ints
    object: Ints
    iou: Floats
    cover: Floats  # the share of the detection inside the object; kept for flagged objects only

    def take(self, rows: Ints | Flags | slice) -> "Overlaps":
        return Overlaps(self.detection[rows], self.object[rows], self.iou[rows], self.cover[rows])


@cached(keep=4)
def overlaps(data: Dataset, inclusive: bool, floor: float, any_class: bool) -> Overlaps:
    """The pairs whose IoU, or cover, is at least `floor`."""
    found, objects = data.detections, data.objects
    if found.masks is None or objects.masks is None:
        finder = PairFinder(objects, objects.box, len(data.images), any_class)
        return finder.pairs(found, found.box, floor, inclusive)
    near = PairFinder(objects, objects.masks.box, len(data.images), any_class).pairs(
        found, found.masks.box, 0.0
    )
    return _mask_overlaps(near, found.masks, objects.masks, objects.crowd | objects.difficult, floor)


class PairFinder:
    """Objects indexed by image, class and left edge, to be tried against any detections."""

    def __init__(self, objects: Objects, box: Floats, images: int, any_class: bool) -> None:
        label = np.zeros(len(objects), np.int32) if any_class else objects.label
        group = objects.image.astype(np.int64) << 32 | label
        order = np.argsort(group, kind="stable")
        first = np.flatnonzero(np.diff(group[order], prepend=-1))
        members = np.diff(first, append=len(order))
        # In a dense group, a detection is tried only against the objects in its own vertical strip.
        dense = np.repeat(members > _DENSE, members)
        self._reorders = bool(dense.any())
        left, reach = np.full(len(order), -np.inf), np.full(len(order), np.inf)
        if self._reorders:
            rows = order[dense]
            rows = rows[np.argsort(box[rows, 0])]
            order[dense] = rows[np.argsort(group[rows], kind="stable")]
            left[dense] = box[order[dense], 0]
            reach[dense] = left[dense] + np.repeat(np.maximum.reduceat(box[order, 2], first), members)[dense]
        flagged = (objects.crowd | objects.difficult)[order]
        start = group_starts(objects.image, images)
        self._index = (start, order, label[order], box.take(order, axis=0), left, reach, flagged, any_class)

    def pairs(self, found: Rows, box: Floats, floor: float, inclusive: bool = False) -> Overlaps:
        box = read_only(box)  # one array type, so that the loop is compiled once
        room = (16 if self._reorders else 2) * len(box) + 1024  # memory that is not written to costs nothing
        while True:
            out = Overlaps(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room), np.empty(room))
            count = _box_overlaps(
                found.image, found.label, box, *self._index, float(inclusive), float(floor), *out
            )
            limits.enforce(
                count, limits.OVERLAPS, "or more overlapping pairs", "These detections and objects"
            )
            if count <= room:
                break
            room = count
        pairs = out.take(slice(count))
        if self._reorders:
            return pairs.take(
                np.argsort(pairs.detection.astype(np.int64) << 32 | pairs.object, kind="stable")
            )
        return pairs


@compiled
def _box_overlaps(
    image: Ints, label: Ints, box: Floats,
    start: Ints, object_row: Ints, object_label: Ints, object_box: Floats,
    left: Floats, reach: Floats, flagged: Flags, any_class: bool, extra: float, floor: float,
    out_detection: Ints, out_object: Ints, out_iou: Floats, out_cover: Floats,
) -> int:  # fmt: skip
    """Fill the `out` columns as far as they reach, and return how many pairs there are."""
    count = 0
    for row in range(len(box)):
        wanted = 0 if any_class else label[row]
        first, end = start[image[row]], start[image[row] + 1]
        x, y, w, h = box[row, 0], box[row, 1], box[row, 2], box[row, 3]
        span = end - first
        while span > 0:  # bisect to the image's first object of this class that can reach the detection
            half = span // 2
            k = first + half
            before = (object_label[k] < wanted) | ((object_label[k] == wanted) & (reach[k] + 2 < x))
            first += before * (span - half)
            span = half
        for k in range(first, end):
            if object_label[k] != wanted or left[k] > x + w + 2:
                break
            ox, oy, ow, oh = object_box[k, 0], object_box[k, 1], object_box[k, 2], object_box[k, 3]
            width = min(x + w, ox + ow) - max(x, ox) + extra
            height = min(y + h, oy + oh) - max(y, oy) + extra
            if min(width, height) <= 0:
                continue
            inside, own = width * height, (w + extra) * (h + extra)
            iou = inside / (own + (ow + extra) * (oh + extra) - inside)
            cover = inside / own if flagged[k] else 0.0
            if iou >= floor or cover >= floor > 0:
                if count < len(out_iou):
                    out_detection[count], out_object[count] = row, object_row[k]
                    out_iou[count], out_cover[count] = iou, cover
                count += 1
        if count > limits.OVERLAPS:
            break
    return count


def _mask_overlaps(near: Overlaps, found: Masks, objects: Masks, flagged: Flags, floor: float) -> Overlaps:
    """Measure the pairs whose boxes meet and whose areas leave them a chance."""
    own, other = found.area[near.detection], objects.area[near.object]
    near = near.take(flagged[near.object] | (np.minimum(own, other) >= floor * np.maximum(own, other)))
    by_object = np.argsort(near.object, kind="stable")
    candidates = found.rles(near.detection[by_object])
    present, first = np.unique(near.object[by_object], return_index=True)
    edges = [*first.tolist(), len(by_object)]
    measure: Any = coco_mask.iou
    iou, cover = np.empty((len(by_object), 1)), np.zeros((len(by_object), 1))
    for (begin, end), truth, is_flagged in zip(
        pairwise(edges), objects.rles(present), flagged[present].tolist(), strict=True
    ):
        iou[begin:end] = measure(candidates[begin:end], [truth], [0])
        if is_flagged:
            cover[begin:end] = measure(candidates[begin:end], [truth], [1])
    near.iou[by_object], near.cover[by_object] = iou[:, 0], cover[:, 0]
    return near.take((np.maximum(near.iou, near.cover) >= floor) & (near.iou > 0))


def across_classes(data: Dataset, rules: Protocol, threshold: float) -> Overlaps:
    """Pairs of any two classes that are more than background, or that pass the threshold."""
    return overlaps(data, counts_pixels(data, rules), 0.999 * min(BACKGROUND_IOU, threshold), True)


def counts_pixels(data: Dataset, rules: Protocol) -> bool:
    return rules.pixels == "inclusive" and not data.has_masks
