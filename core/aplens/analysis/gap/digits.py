"""Whether two files hold one model's detections, written with other digits."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Floats, Ints
from aplens.analysis.export_settings import first_images
from aplens.analysis.gap.change import Change, Names, Touched
from aplens.analysis.gap.joining import pair_objects
from aplens.data import Dataset, Instances
from aplens.geometry import Boxes

_MOST_DECIMALS, _COARSEST_SCORE = 5, 0.1
_ALIKE = 0.97  # the share of rows that must agree; rounding can pair two near duplicates the wrong way round
# What a change of units leaves of a coordinate, in pixels and in 0-1 units.
_PIXEL_NOISE, _UNIT_NOISE = 0.02, 1e-4


def other_digits(first: Dataset, second: Dataset, names: Names) -> Change | None:
    """The two are on one ground truth."""
    counts = len(first.detections), len(second.detections)
    # Equal boxes say nothing of the masks or keypoints beside them.
    if not (first.geometry.has_layouts and min(counts)) or min(counts) < _ALIKE * max(counts):
        return None
    own, other = (first_images(data, like=first).detections for data in (first, second))
    partner = _partners(first, own, other, np.zeros(4))
    if 2 * (partner >= 0).sum() <= len(own):
        return None
    # As from counting pixels from 1.
    moved = other.geometry.box[partner[partner >= 0]] - own.geometry.box[partner >= 0]
    shift = np.median(moved, axis=0).round().clip(-1, 1)
    if shift.any():
        partner = _partners(first, own, other, shift)
    rows = max(len(own), len(other))
    own, other = own.take(partner >= 0), other.take(partner[partner >= 0])
    moved, rescored = other.geometry.box - own.geometry.box, np.abs(other.score - own.score)
    noise = _UNIT_NOISE if first.images.relative.any() else _PIXEL_NOISE
    # A width that comes from two rounded corners is off by up to two steps.
    room = max(noise, *(2 * _last_digit(column) for rows in (own, other) for column in rows.geometry.box.T))
    is_alike = (np.abs(moved - shift).max(axis=1) <= room) & (own.label == other.label)
    is_alike &= rescored <= min(_COARSEST_SCORE, max(_last_digit(own.score), _last_digit(other.score)))
    if is_alike.sum() < _ALIKE * rows:
        return None
    parts = {"boxes": np.abs(moved[is_alike]).max(), "scores": rescored[is_alike].max()}
    sizes = [f"{what} differ by up to {most:.2g}" for what, most in parts.items() if most > 1e-9]
    # Without other digits to blame, the few rows that differ are a real difference.
    if not sizes and (is_alike.sum() < rows or counts[0] != counts[1]):
        return None
    return Change(
        "export",
        "digits",
        "Written digits",
        (f"as in {names[0]}", f"as in {names[1]}"),
        "Rounded scores tie, and ties go by the order of the rows. Rounded or shifted boxes change overlaps.",
        "how the same detections were rounded and ordered",
        f"The two files hold the same detections: {' and '.join(sizes) or 'only their order differs'}.",
        (Touched("detections", "after", np.arange(counts[1]), f"{names[0]} has it too"),),
    )


def _partners(data: Dataset, own: Instances, other: Instances, shift: Floats) -> Ints:
    shifted = replace(own, geometry=Boxes(own.geometry.box + shift))
    return pair_objects(replace(data, objects=shifted), other, by_class=True)[0]


def _last_digit(values: Floats) -> float:
    """What the last decimal that any of them uses is worth."""
    for decimals in range(_MOST_DECIMALS):
        if np.allclose(values, values.round(decimals), rtol=1e-7, atol=1e-9):
            return 10.0**-decimals
    return 10.0**-_MOST_DECIMALS
