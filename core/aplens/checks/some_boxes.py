"""Mistakes in only some rows: negative sizes, and images in corners or 0-1 units, as after merging files.

The suspects are picked by their own numbers, without a look at the other side, so overlaps can test them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, present
from aplens.checks.box_fit import CLEARLY_BETTER, Fits, total_fit
from aplens.checks.finding import Suspicion
from aplens.checks.repairs import RereadBoxes
from aplens.checks.scales import UNIT, in_unit_range
from aplens.checks.sign_test import IMAGES_TO_TEST
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample

_OBJECTS = 3000
_ALTERNATIVES = 8  # on each side: negative sizes, two ways to pick images in corners, and 0-1 units


def mistakes_in_some_boxes(data: Dataset) -> Iterator[Suspicion]:
    if not data.geometry.has_layouts:
        return
    for in_truth in (False, True):
        for search in (_negative_sizes, _some_corners, _some_units):
            if suspicion := search(data, in_truth):
                yield suspicion
                data = suspicion.repair(data)


def _negative_sizes(data: Dataset, in_truth: bool) -> Suspicion | None:
    rows, guess = _rows(data, in_truth), RereadBoxes("signed", None, in_truth)
    is_negative = (rows.geometry.box[:, 2] < 0) | (rows.geometry.box[:, 3] < 0)
    if not is_negative.any():
        return None
    fits = Fits.of(guess, _sample(data, in_truth, is_negative), data.images.size)
    if not fits.is_clear:
        return None
    message = (
        f"{is_negative.sum():,} of the {_side(in_truth)} {len(rows):,} boxes have a negative height or "
        f"width, such as {_first(rows, is_negative)}. They fit the other side when read {guess.reading}."
    )
    return Suspicion("box_layout", "Negative heights or widths", message, guess, fits.test(_ALTERNATIVES))


def _some_corners(data: Dataset, in_truth: bool) -> Suspicion | None:
    rows, guess = _rows(data, in_truth), RereadBoxes("corners", None, in_truth)
    box = rows.geometry.box
    possible = _images_where_all(data, rows, (box[:, 2] >= box[:, 0]) & (box[:, 3] >= box[:, 1]))
    if not possible.any():
        return None
    # Large sound boxes can be corners too, but seldom reach far out of the image.
    reaches_out = (box[:, :2] + box[:, 2:] > 1.05 * data.images.size[rows.image]).any(axis=1)
    likely = possible & present(rows.image[reaches_out], len(data.images))
    return _in_some_images(data, guess, possible, likely)


def _some_units(data: Dataset, in_truth: bool) -> Suspicion | None:
    rows = _rows(data, in_truth)
    possible = _images_where_all(data, rows, in_unit_range(rows.geometry.box))
    return _in_some_images(data, RereadBoxes(scale=UNIT, in_truth=in_truth), possible, possible)


def _in_some_images(data: Dataset, guess: RereadBoxes, possible: Flags, likely: Flags) -> Suspicion | None:
    """`possible` flags the images whose numbers allow the guess, and `likely` those that call for it."""
    rows, size = _rows(data, guess.in_truth), data.images.size
    clear = []
    for suspects in filter(np.any, (possible, likely)):
        fits = Fits.of(guess, _sample(data, guess.in_truth, suspects[rows.image]), size)
        if fits.is_clear:
            # Unless other images need the stated reading, the mistake is that of the whole side.
            others = _sample(data, guess.in_truth, ~suspects[rows.image])
            if others.fit() > CLEARLY_BETTER * total_fit(guess, others, size) + 0.3:
                clear.append(fits.test(_ALTERNATIVES))
    if not clear:
        return None
    affected = _affected(data, guess, possible, likely)
    names = words.some(data.images.names[k] for k in np.flatnonzero(affected))
    message = (
        f"In {affected.sum():,} of {words.count(len(np.unique(rows.image)), 'image')} ({names}), the "
        f"{_side(guess.in_truth)} boxes fit the other side best when read {guess.reading}, such as "
        f"{_first(rows, affected[rows.image])}. The other images are right as stated."
    )
    repair = replace(guess, images=frozenset(data.images.ids[k] for k in np.flatnonzero(affected)))
    code, what = ("box_scale", "at another scale") if guess.scale else ("box_layout", "in another layout")
    return Suspicion(code, f"Some images' boxes {what}", message, repair, min(clear, key=lambda t: t.p_value))


def _affected(data: Dataset, guess: RereadBoxes, possible: Flags, likely: Flags) -> Flags:
    """Each image's own overlaps decide. Where they are silent, the other possible images do."""
    suspects = possible[_rows(data, guess.in_truth).image]
    fits = Fits.of(guess, _sample(data, guess.in_truth, suspects, len(data.objects)), data.images.size)
    better, worse = fits.repaired > fits.stated, fits.repaired < fits.stated
    is_usual = (better & ~likely).sum() >= (worse & ~likely).sum()
    return np.asarray(better | (~worse & (possible if is_usual else likely)))


def _images_where_all(data: Dataset, rows: Instances, holds: Flags) -> Flags:
    """The images in which it holds for all rows, bar one in twenty."""
    count = np.bincount(rows.image, minlength=len(data.images))
    return np.asarray(np.bincount(rows.image[holds], minlength=len(count)) >= np.maximum(0.95 * count, 1))


def _sample(data: Dataset, in_truth: bool, chosen: Flags, most_objects: int = _OBJECTS) -> OverlapSample:
    """These rows of one side, against the whole of the other."""
    objects = data.objects.take(chosen) if in_truth else data.objects
    detections = data.detections if in_truth else data.detections.take(chosen)
    return OverlapSample(objects, detections, len(data.images), most_objects, IMAGES_TO_TEST)


def _rows(data: Dataset, in_truth: bool) -> Instances:
    return data.objects if in_truth else data.detections


def _side(in_truth: bool) -> str:
    return "ground truth's" if in_truth else "results'"


def _first(rows: Instances, among: Flags) -> str:
    return f"[{', '.join(f'{value:g}' for value in rows.geometry.box[np.argmax(among)])}]"
