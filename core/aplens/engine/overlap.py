"""Which detections overlap which objects, and by how much. Boxes and masks differ only here."""

from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from aplens import limits
from aplens.arrays import Flags, Floats, Ints
from aplens.compiled import compiled
from aplens.dataset import Dataset, Objects, Rows, shared
from aplens.engine.select import group_starts
from aplens.masks import Masks


class Overlaps(NamedTuple):
    """One row for each pair that overlaps, by detection and then in the objects' file order."""

    detection: Ints
    object: Ints
    iou: Floats
    cover: Floats  # the share of the detection inside the object; kept for flagged objects only

    def take(self, rows: Ints | Flags) -> "Overlaps":
        return Overlaps(self.detection[rows], self.object[rows], self.iou[rows], self.cover[rows])


@shared(keep=4)
def overlaps(data: Dataset, inclusive: bool, floor: float, any_class: bool) -> Overlaps:
    """The pairs whose IoU, or cover, is at least `floor`."""
    found, objects = data.detections, data.objects
    finder = PairFinder(objects, len(data.images), any_class)
    if found.masks is None or objects.masks is None:
        return finder.pairs(found, found.box, objects.box, floor, inclusive)
    near = finder.pairs(found, found.masks.box, objects.masks.box, 0.0)
    return _mask_overlaps(near, found.masks, objects.masks, finder.flagged, floor)


class PairFinder:
    """Objects indexed by image and class, to be tried against any boxes."""

    def __init__(self, objects: Objects, images: int, any_class: bool) -> None:
        self.any_class = any_class
        label = np.zeros(len(objects), np.int32) if any_class else objects.label
        self.order = np.argsort(objects.image.astype(np.int64) << 32 | label, kind="stable").astype(np.int32)
        self.label = label[self.order]
        self.start = group_starts(objects.image, images)
        self.flagged = objects.crowd | objects.difficult

    def pairs(self, found: Rows, box: Floats, object_box: Floats, floor: float, inclusive: bool = False) -> Overlaps:
        box = box.view()
        box.flags.writeable = False  # one array type, so that the loop is compiled once
        index = (self.start, self.order, self.label, object_box[self.order], self.flagged[self.order])
        room = len(box) + 1024
        while True:
            pairs = Overlaps(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room), np.empty(room))
            count = _box_overlaps(
                found.image, found.label, box, *index, self.any_class, float(inclusive), float(floor), *pairs
            )
            if count <= room:
                return Overlaps(pairs.detection[:count], pairs.object[:count], pairs.iou[:count], pairs.cover[:count])
            limits.enforce(count, limits.OVERLAPS, "or more overlapping pairs", "These detections and objects")
            room = count


@compiled
def _box_overlaps(
    image: Ints, label: Ints, box: Floats,
    start: Ints, object_row: Ints, object_label: Ints, object_box: Floats, flagged: Flags,
    any_class: bool, extra: float, floor: float,
    out_detection: Ints, out_object: Ints, out_iou: Floats, out_cover: Floats,
) -> int:  # fmt: skip
    """Fill the `out` columns as far as they reach, and return how many pairs there are."""
    count = 0
    for row in range(len(box)):
        wanted = 0 if any_class else label[row]
        first, end = start[image[row]], start[image[row] + 1]
        span = end - first
        while span > 0:  # bisect to the image's first object of this class
            half = span // 2
            below = object_label[first + half] < wanted
            first, span = (first + half + 1, span - half - 1) if below else (first, half)
        x, y, w, h = box[row, 0], box[row, 1], box[row, 2], box[row, 3]
        for k in range(first, end):
            if object_label[k] != wanted:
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
    for k, truth in enumerate(objects.rles(present)):
        rows, group = by_object[edges[k] : edges[k + 1]], candidates[edges[k] : edges[k + 1]]
        near.iou[rows] = measure(group, [truth], [0])[:, 0]
        if flagged[present[k]]:
            near.cover[rows] = measure(group, [truth], [1])[:, 0]
    return near.take((np.maximum(near.iou, near.cover) >= floor) & (near.iou > 0))
