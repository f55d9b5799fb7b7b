"""Boxes in the wrong layout or at the wrong scale, found by trying the alternatives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Floats
from aplens.checks.finding import Finding, Repair
from aplens.checks.scales import INPUT_SIZES, UNIT, Scale, usual_scales
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample
from aplens.geometry import Boxes
from aplens.geometry.boxes import LAYOUTS, to_xywh

_SEARCH_OBJECTS, _JUDGE_OBJECTS = 150, 3000
# With this much of a perfect fit, no alternative can be clearly better.
_SOUND = 0.65
_AS_STATED = "xywh"
# The reverse mistakes: a conversion applied to boxes that did not need it.
_LAYOUTS = LAYOUTS | {
    "sizes": "x, y, width, height, in the place of corners",
    "shifted": "shifted up and left by half their size",
}


class Guess(NamedTuple):
    layout: str
    scale: Scale | None
    in_truth: bool = False

    def boxes(self, rows: Instances, size: Floats) -> Floats:
        if self.layout == "sizes":
            box = np.hstack([rows.geometry.box[:, :2], rows.geometry.box[:, :2] + rows.geometry.box[:, 2:]])
        elif self.layout == "shifted":
            box = np.hstack(
                [rows.geometry.box[:, :2] + rows.geometry.box[:, 2:] / 2, rows.geometry.box[:, 2:]]
            )
        else:
            box = to_xywh(rows.geometry.box, self.layout)
        return self.scale.undo(box, size[rows.image]) if self.scale else box

    def fit(self, sample: OverlapSample, size: Floats) -> float:
        if self.in_truth:
            return sample.fit(object_box=self.boxes(sample.objects, size))
        return sample.fit(self.boxes(sample.detections, size))

    def repair(self, data: Dataset) -> Dataset:
        rows = data.objects if self.in_truth else data.detections
        moved = replace(
            rows, geometry=Boxes(self.boxes(rows, data.images.size)), stated_area=np.full(len(rows), np.nan)
        )
        return replace(data, objects=moved) if self.in_truth else replace(data, detections=moved)


def geometry_mistakes(data: Dataset) -> Iterator[tuple[Finding, Repair]]:
    """A wrong layout, and then a wrong scale."""
    if not data.geometry.has_layouts or not (guess := _best_guess(data)):
        return
    side, rows = ("ground truth's", data.objects) if guess.in_truth else ("results'", data.detections)
    stated = ", ".join(f"{value:g}" for value in rows.geometry.box[0])
    example = f"All {len(rows):,} rows are affected; the first is [{stated}]."
    if guess.layout != _AS_STATED:
        message = f"The {side} boxes fit the other side best when read as {_LAYOUTS[guess.layout]}. {example}"
        yield (
            Finding("box_layout", "error", "Boxes in another layout", message),
            guess._replace(scale=None).repair,
        )
    if guess.scale:
        message = f"The {side} boxes fit the other side best when read in {guess.scale}. {example}"
        if any(decision.startswith("sizes ") for decision in data.origin.decisions):
            message += " Wrong image sizes look the same, so check those first."
        yield (
            Finding("box_scale", "error", "Boxes at another scale", message),
            guess._replace(layout=_AS_STATED).repair,
        )


def _best_guess(data: Dataset) -> Guess | None:
    size = data.images.size
    judge = OverlapSample(data.objects, data.detections, len(data.images), _JUDGE_OBJECTS)
    stated, findable = judge.fit(), min(len(judge.objects), len(judge.detections))
    if stated >= _SOUND * findable:
        return None

    def fit(guess: Guess) -> float:
        return guess.fit(judge, size)

    search = OverlapSample(data.objects, data.detections, len(data.images), _SEARCH_OBJECTS)
    has_sizes = not np.isnan(size[search.image]).all()
    layouts, truth_layouts = _possible_layouts(judge)
    scaled = [Guess(*pair) for pair in product(layouts, usual_scales() if has_sizes else [])]
    scaled.sort(key=lambda guess: -guess.fit(search, size))
    fitted = [_fitted(layout, search, size, has_sizes) for layout in layouts]
    tiers = [
        # On a tie, as between y first on one side and on the other, the results are to blame.
        [Guess(layout, None) for layout in layouts] + [Guess(layout, None, True) for layout in truth_layouts],
        scaled[:8] + [Guess(layout, UNIT, True) for layout in truth_layouts],
        [_snapped(max(fitted, key=fit), fit), *(_nudged(guess, fit) for guess in scaled[:1])],
    ]
    # A guess with more freedom has to earn it: an input size 0.2% off can cost 3 points.
    best = max(tiers[0], key=lambda guess: round(fit(guess), 6))
    for tier in tiers[1:]:
        rival = max(tier, key=fit)
        best = rival if fit(rival) > (1.04 if best.scale else 1.15) * fit(best) + 0.3 else best

    chance = best.fit(judge.elsewhere(), size) if len(judge.image) > 1 else 0.0
    margin = max(1.5, 0.5 * np.sqrt(findable))
    is_clear = fit(best) >= max(1.25 * stated, 1.5 * chance) + margin and fit(best) >= 0.05 * findable
    return best if is_clear else None


def _possible_layouts(sample: OverlapSample) -> tuple[list[str], list[str]]:
    """For the results and the truth. A mistake on one side overlaps as well as its reverse on the other."""
    truth_can_be_centres = (to_xywh(sample.objects.geometry.box, "centre")[:, :2] < -1).mean() < 0.005
    results, truth = (
        [*LAYOUTS, *["sizes"] * bool((rows.geometry.box[:, 2:] < 0).mean() > 0.05)]
        for rows in (sample.detections, sample.objects)
    )
    return (
        (results, truth)
        if truth_can_be_centres
        else ([*results, "shifted"], [name for name in truth if name != "centre"])
    )


def _fitted(layout: str, sample: OverlapSample, size: Floats, has_sizes: bool) -> Guess:
    """Any stretch at all: a first estimate from where the boxes' centres lie, then ever finer steps."""

    def centre(rows: Instances, box: Floats) -> Floats:
        return np.asarray(
            np.abs(box[:, :2] + box[:, 2:] / 2)
            / (np.nan_to_num(size[rows.image], nan=1.0) if has_sizes else 1)
        )

    found = centre(sample.detections, Guess(layout, None).boxes(sample.detections, size)).mean(axis=0)
    gain = np.clip(
        found / np.maximum(centre(sample.objects, sample.objects.geometry.box).mean(axis=0), 1e-9), 1e-6, 1e6
    )
    mode = "stretch" if has_sizes else "factor"
    if has_sizes:
        gain *= np.nanmean(size[sample.image], axis=0)

    def guess(gain: Floats) -> Guess:
        return Guess(layout, Scale(mode, *gain.tolist()))

    for step in (1.12, 1.06, 1.03, 1.015, 1.007, 1.003, 1.001):
        tried = [gain * step ** np.array(move) for move in product((0, -1, 1), repeat=2)]
        gain = max(tried, key=lambda gain: guess(gain).fit(sample, size))
    return guess(gain)


def _snapped(guess: Guess, fit: Callable[[Guess], float]) -> Guess:
    """The nearest round numbers that fit about as well."""
    assert guess.scale
    mode, *lengths = guess.scale
    if mode == "factor":
        roundings = [
            [2.0 ** round(np.log2(v)) for v in lengths],
            [float(f"{v:.2g}") for v in lengths],
            lengths,
        ]
    else:
        roundings = [
            [min(INPUT_SIZES, key=lambda s: abs(s - v)) for v in lengths],
            [max(1, round(v)) for v in lengths],
        ]
    guesses = [guess._replace(scale=Scale(mode, *rounded)) for rounded in roundings]
    return next((rounded for rounded in guesses if fit(rounded) >= 0.97 * fit(guess)), guesses[-1])


def _nudged(guess: Guess, fit: Callable[[Guess], float]) -> Guess:
    """The best whole input size near a usual one."""
    assert guess.scale
    mode, usual, _ = guess.scale
    sizes = range(int(usual) - 16, int(usual) + 17) if usual > 16 else [usual]
    return max((guess._replace(scale=Scale(mode, size, size)) for size in sizes), key=fit)
