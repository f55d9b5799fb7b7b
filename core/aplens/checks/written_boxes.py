"""Boxes that do not fit the keypoints or the mask that they are written beside."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, ratio
from aplens.checks.box_fit import CLEARLY_BETTER
from aplens.checks.finding import Suspicion
from aplens.checks.layouts import MISREADINGS
from aplens.checks.repairs import RereadBoxes
from aplens.checks.scales import UNIT, Flip
from aplens.checks.scored import ScoredSample, findable_objects
from aplens.checks.shape_repairs import DropWrittenBoxes
from aplens.checks.sign_test import SignTest
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample
from aplens.geometry import Boxes, Geometry, Keypoints
from aplens.geometry.boxes import box_area

_ROWS, _OBJECTS = 2000, 1000
_FEWEST_ROWS = 3
# The share of a shape's extent that lies in its box. Hidden keypoints are often predicted outside it.
_HOLDS, _MISSES = 0.5, 0.01
# The simplest come first, and win a tie.
_READINGS = [
    (layout, scale, flip) for flip in (None, Flip()) for scale in (None, UNIT) for layout in MISREADINGS
]
_ALTERNATIVES = 2 * len(_READINGS) + 1


def written_box_mistakes(data: Dataset) -> Iterator[Suspicion]:
    if data.geometry.has_layouts:  # the box is the shape
        return
    suspicions = [suspicion for in_truth in (False, True) if (suspicion := _misfit(data, in_truth))]
    if suspicions and not _shapes_are_to_blame(data):
        yield from suspicions


def _misfit(data: Dataset, in_truth: bool) -> Suspicion | None:
    side = data.objects if in_truth else data.detections
    rows = side.take(_judged(side))
    if len(rows) < _FEWEST_ROWS:
        return None
    extent, size = _extent(rows.geometry, in_truth), data.images.size

    def by_image(of_row: Floats | Flags) -> Floats:
        return np.bincount(rows.image, of_row, len(data.images)).astype(np.float64)

    guesses = [RereadBoxes(layout, scale, in_truth, flip) for layout, scale, flip in _READINGS]
    guess = max(guesses, key=lambda guess: round(_fit(guess.boxes(rows, size), extent)[0].mean(), 6))
    stated, held_as_stated = _fit(rows.geometry.box, extent)
    reread, held = _fit(guess.boxes(rows, size), extent)

    whose = "ground truth's" if in_truth else "results'"
    seen = f"The {whose} boxes do not fit the {words.plural(data.geometry.noun)} that they are written beside"
    box, around = (", ".join(f"{value:g}" for value in boxes[0]) for boxes in (rows.geometry.box, extent))
    example = f"One is [{box}], for a shape that spans [{around}] as x, y, width, height."
    effect = (
        "Some evaluators take an object's size from its box."
        if in_truth
        else "pycocotools takes a detection's size from its box, so this moves AP by size, such as APm."
    )
    is_better = (
        reread > CLEARLY_BETTER * stated
    ).mean() > 0.5 and reread.sum() > CLEARLY_BETTER * stated.sum()
    # A placeholder such as [0, 0, 1, 1] holds every shape when it is read in 0-1 units.
    is_placeholder = 2 * np.unique(rows.geometry.box, axis=0, return_counts=True)[1].max() > len(rows)
    if is_better and np.median(held) >= _HOLDS and not is_placeholder:
        test = SignTest.of(by_image(reread), CLEARLY_BETTER * by_image(stated), _ALTERNATIVES)
        code, what = ("box_scale", "at another scale") if guess.scale else ("box_layout", "in another layout")
        message = f"{seen}, but do when read {guess.reading}. {example} {effect}"
        return Suspicion(code, f"Boxes {what}", message, guess, test)
    misses = held_as_stated < _MISSES
    # A weak model's keypoints often stray from their box, but not nearly always.
    if misses.mean() > 0.9 and not in_truth:
        repair = DropWrittenBoxes()
        message = f"{seen}, in any layout. {example} {effect} The repair reads them {repair.reading}."
        test = SignTest.of(by_image(misses), by_image(~misses), _ALTERNATIVES)
        return Suspicion(repair.code, repair.title, message, repair, test)
    return None


def _judged(side: Instances) -> Ints:
    """A seeded sample of the rows that have both a shape and a box of their own."""
    rows = np.sort(np.random.default_rng(0).choice(len(side), min(len(side), _ROWS), replace=False))
    shapes = side.geometry.take(rows)
    if isinstance(shapes, Keypoints):
        is_written = (shapes.box != Keypoints.of(shapes.points).box).any(axis=1)
        return rows.compress(is_written & shapes.points[:, :, :2].any(axis=(1, 2)) & ~side.crowd[rows])
    return rows[~shapes.empty] if shapes.has_own_box.any() else rows[:0]


def _extent(shapes: Geometry, in_truth: bool) -> Floats:
    """At least a pixel across, without the points that are not labelled or were left at 0, 0."""
    extent = shapes.bounds
    if isinstance(shapes, Keypoints):
        xy = shapes.points[:, :, :2]
        is_placed = xy.any(axis=2) & ((shapes.points[:, :, 2] > 0) | (not in_truth))
        extent = Keypoints.of(np.dstack([xy, is_placed]), are_objects=True).box
    return np.hstack([extent[:, :2], extent[:, 2:].clip(1)])


def _fit(box: Floats, extent: Floats) -> tuple[Floats, Floats]:
    """Row by row: the IoU, and the share of the extent that lies in the box."""
    box = np.hstack([box[:, :2], box[:, 2:].clip(0)])
    start = np.maximum(box[:, :2], extent[:, :2])
    end = np.minimum(box[:, :2] + box[:, 2:], extent[:, :2] + extent[:, 2:])
    shared = (end - start).clip(0).prod(axis=1)
    return ratio(shared, box_area(box) + box_area(extent) - shared), shared / box_area(extent)


def _shapes_are_to_blame(data: Dataset) -> bool:
    """Whether the boxes lie on the other side's while the shapes do not, as with keypoints in other units."""
    sides = findable_objects(data), data.detections
    shapes = ScoredSample(*sides, len(data.images), _OBJECTS)
    objects, detections = (replace(rows, geometry=Boxes(rows.geometry.box)) for rows in sides)
    boxes = OverlapSample(objects, detections, len(data.images), _OBJECTS)
    return boxes.fit() > max(4 * shapes.fit(), 0.05 * len(boxes.objects))
