"""Keypoints, and their similarity: OKS."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, group_starts, read_only
from aplens._util.caching import frozen_property
from aplens._util.compiled import compiled
from aplens._util.threads import THREADS, in_parallel
from aplens.geometry.base import FixedRule, Geometry, Measure, Outline, Overlaps, Pairs, PairSearch
from aplens.geometry.boxes import Boxes, box_area

Skeleton = tuple[tuple[int, int], ...]  # the points that are joined in a drawing, counted from 0

# How far people disagree on the nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
COCO_SIGMAS = tuple(np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], [1] + [2] * 8) / 10)
_HEAD = ((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6))
_TRUNK = ((5, 6), (5, 11), (6, 12), (11, 12))
_LIMBS = ((5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16))
_COCO_SKELETON = _HEAD + _TRUNK + _LIMBS
# Ultralytics has no mask, and takes a person to fill this share of their box.
BOX_FILL = 0.53
_EPSILON = float(np.spacing(1))
_FAR, _AT_MOST_IF_FAR = 3.0, 0.05  # exp(-3) is just under 0.05


@dataclass(frozen=True, eq=False)
class Keypoints(Geometry):
    points: (
        Floats  # (n, k, 3) x, y and, for an object, a visibility that is 0 where the point is not labelled
    )
    sigmas: tuple[float, ...] | None = None  # the user's own, which hold for every protocol
    skeleton: Skeleton = ()

    noun: ClassVar = "keypoint"
    key: ClassVar = "keypoints"
    iou_type: ClassVar = "keypoints"
    fixed_rules: ClassVar[Mapping[str, FixedRule]] = {
        "mask_size": FixedRule("box"),
        "pixels": FixedRule(
            "continuous", "The +1 pixel convention means nothing for keypoints, so it is not applied."
        ),
    }
    has_small_objects: ClassVar = False
    misreadings: ClassVar = "Keypoints in another order, or in other units, look the same."

    @classmethod
    def of(
        cls,
        points: Floats,
        box: Floats | None = None,
        sigmas: Sequence[float] | None = None,
        skeleton: Skeleton = (),
        are_objects: bool = False,
    ) -> Self:
        """A box that is None or NaN becomes the extent of the points; for objects, of the labelled ones."""
        box = np.full((len(points), 4), np.nan) if box is None else np.array(box, np.float64)
        if (boxless := np.isnan(box[:, 0])).any():
            box[boxless] = _extents(read_only(points[boxless]), are_objects)
        return cls(box, points, None if sigmas is None else tuple(map(float, sigmas)), skeleton)

    @property
    def count(self) -> int:
        """The points of each row."""
        return int(self.points.shape[1])

    @classmethod
    def similarity_name(cls, measure: Measure) -> str:
        return "OKS"

    def why_unmeasurable(self, measure: Measure, in_pixels: bool) -> str | None:
        if not in_pixels:
            return "OKS needs image sizes, and these keypoints are in 0-1 units. Give the sizes."
        if (
            measure.oks_sigmas == "none"
            and self.sigmas is None
            and self.count != len(COCO_SIGMAS)
            and len(self)
        ):
            return (
                f"COCO has sigmas only for 17 keypoints, and these are {self.count}. Set the sigmas option: "
                f"one for each keypoint, or one for all, such as Ultralytics' {1 / self.count:.3g}."
            )
        return None

    @property
    def area(self) -> Floats:
        return box_area(self.box)

    @property
    def empty(self) -> Flags:
        """None is: points in a line can still match."""
        return np.zeros(len(self), bool)

    @property
    def has_own_box(self) -> Flags:
        return np.ones(len(self), bool)

    @property
    def unlabelled(self) -> Flags:
        return self._unlabelled

    @frozen_property
    def _unlabelled(self) -> Flags:
        return np.asarray(~(self.points[:, :, 2] > 0).any(axis=1))

    def contradicts(self, area: Floats) -> Flags:
        return Boxes(self.box).contradicts(area)

    def scaled(self, factor: Floats) -> Self:
        points = self.points.copy()
        points[:, :, :2] *= factor[:, None]
        return replace(self, box=self.box * np.tile(factor, 2), points=points)

    def take(self, rows: Ints) -> Self:
        return replace(self, box=self.box[rows], points=self.points[rows])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        filled = [part for part in parts if len(part)] or [*parts[:1]] or [cls.of(np.zeros((0, 0, 3)))]
        return replace(
            filled[0],
            box=np.concatenate([part.box for part in filled]),
            points=np.concatenate([part.points for part in filled]),
        )

    def candidate_pairs(self, objects: Self, search: PairSearch) -> Pairs:
        """Every pair of one image and class, since points can be near although their boxes do not meet."""
        objects_image, label = search.objects
        order = np.argsort(objects_image, kind="stable").astype(np.int32)
        image, own_label = map(read_only, search.detections)
        start = group_starts(objects_image, search.images)
        pairs = Pairs(*_pairs_in_groups(image, own_label, start, order, label[order], limits.OVERLAPS + 1))
        limits.enforce(
            len(pairs.object), limits.OVERLAPS, "or more pairs in one image", "These detections and objects"
        )
        return pairs

    def similarity(self, objects: Self, pairs: Pairs, search: PairSearch) -> Overlaps:
        """A crowd is measured as any object is, so its cover is its OKS."""
        if not len(pairs.detection):
            return Overlaps(*pairs, np.zeros(0), np.zeros(0))
        stated = np.where(np.isnan(search.stated_area), objects.area, search.stated_area)
        area = BOX_FILL * objects.area if search.measure.oks_area == "box" else stated
        count = objects.count
        sigmas = np.array(
            objects.sigmas or (COCO_SIGMAS if count == len(COCO_SIGMAS) else [1 / count] * count)
        )
        truth = objects.points, *_labelled_points(objects.points), objects.box, area, (2 * sigmas) ** 2

        def measure(part: Pairs) -> Floats:
            return _oks(part.detection, part.object, self.points, *truth, float(search.floor))

        parts = list(map(Pairs, *(np.array_split(column, THREADS) for column in pairs)))
        oks = np.concatenate(in_parallel(measure, parts, len(parts[0].object)))
        return Overlaps(*pairs, oks, np.where(search.regions[pairs.object], oks, 0.0))

    def outline(self, row: int) -> Outline:
        """An object's labelled points, or its box if it has none; a detection's points all."""
        xy, visibility = self.points[row, :, :2], self.points[row, :, 2]
        drawn = (visibility > 0) | xy.any(axis=1)
        if not drawn.any():
            return Boxes(self.box).outline(row)
        skeleton = self.skeleton or (_COCO_SKELETON if self.count == len(COCO_SIGMAS) else ())
        return Outline([xy[[a, b]] for a, b in skeleton if drawn[a] and drawn[b]], dots=xy[drawn])

    def identity(self, row: int) -> Hashable:
        return bytes(self.points[row].tobytes())

    def to_coco(self) -> dict[str, list[Any]]:
        return super().to_coco() | {
            "keypoints": self.points.reshape(len(self), 3 * self.count).tolist(),
            "num_keypoints": (self.points[:, :, 2] > 0).sum(axis=1).tolist(),
        }


@compiled
def _extents(points: Floats, only_labelled: bool) -> Floats:
    box = np.zeros((len(points), 4))
    for row in range(len(points)):
        left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
        for k in range(points.shape[1]):
            if points[row, k, 2] > 0 or not only_labelled:
                x, y = points[row, k, 0], points[row, k, 1]
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        if left <= right:
            box[row] = left, top, right - left, bottom - top
    return box


@compiled
def _pairs_in_groups(
    image: Ints, label: Ints, start: Ints, object_row: Ints, object_label: Ints, most: int
) -> tuple[Ints, Ints]:
    """The first `most` of them. The objects are sorted by image, and image k's begin at `start[k]`."""
    room = 0
    for row in range(len(image)):
        room += start[image[row] + 1] - start[image[row]]
    detections, objects, count = np.empty(min(room, most), np.int32), np.empty(min(room, most), np.int32), 0
    for row in range(len(image)):
        for k in range(start[image[row]], start[image[row] + 1]):
            if object_label[k] == label[row] and count < most:
                detections[count], objects[count] = row, object_row[k]
                count += 1
    return detections[:count], objects[:count]


@compiled
def _oks(
    detection: Ints, object_row: Ints, found: Floats, truth: Floats, labelled: Ints, labelled_first: Ints,
    box: Floats, area: Floats, variance: Floats, floor: float,
) -> Floats:  # fmt: skip
    """The mean of exp(-d² / (2 × variance × area)) over the object's labelled points; or 0, under `floor`."""
    oks, error, weight = np.zeros(len(detection)), np.empty(len(variance)), 0.5 / variance
    for pair in range(len(detection)):
        own, row = np.uint32(detection[pair]), np.uint32(object_row[pair])  # unsigned indices go unchecked
        x, y, w, h = box[row, 0], box[row, 1], box[row, 2], box[row, 3]
        points, far, scale = labelled[row] or len(variance), 0, 1 / (area[row] + _EPSILON)
        most_far = points * (1 - floor) / (1 - _AT_MOST_IF_FAR)  # most pairs end here, without any exp
        for place in range(points):
            k = np.uint32(labelled_first[row, place])
            if labelled[row]:
                dx, dy = found[own, k, 0] - truth[row, k, 0], found[own, k, 1] - truth[row, k, 1]
            else:  # the distance is then to the box, grown by its own size on every side
                dx = max(0.0, x - w - found[own, k, 0]) + max(0.0, found[own, k, 0] - (x + 2 * w))
                dy = max(0.0, y - h - found[own, k, 1]) + max(0.0, found[own, k, 1] - (y + 2 * h))
            error[place] = (dx * dx + dy * dy) * weight[k] * scale
            far += error[place] >= _FAR
            if far > most_far:
                break
        else:
            total = 0.0
            for place in range(points):
                total += np.exp(-error[place])
            oks[pair] = total / points
    return oks


@compiled
def _labelled_points(points: Floats) -> tuple[Ints, Ints]:
    """How many each row has, and which they are. A row that has none lists all."""
    count, which = np.zeros(len(points), np.int32), np.empty(points.shape[:2], np.int32)
    for row in range(len(points)):
        for k in range(points.shape[1]):
            which[row, k] = k
            if points[row, k, 2] > 0:
                which[row, count[row]] = k
                count[row] += 1
    return count, which
