"""Boxes in the wrong layout or at the wrong scale, found by trying the alternatives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from aplens._util.arrays import Floats
from aplens.checks.finding import Finding
from aplens.checks.repairs import AS_STATED, MISREADINGS, RereadBoxes
from aplens.checks.scales import INPUT_SIZES, UNIT, Scale, usual_scales
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample
from aplens.data.transforms import Transform
from aplens.geometry.boxes import LAYOUTS, to_xywh

_SEARCH_OBJECTS, _JUDGE_OBJECTS = 150, 3000
# With this much of a perfect fit, no alternative can be clearly better.
_SOUND = 0.65


def _fit(guess: RereadBoxes, sample: OverlapSample, size: Floats) -> float:
    if guess.in_truth:
        return sample.fit(object_box=guess.boxes(sample.objects, size))
    return sample.fit(guess.boxes(sample.detections, size))


def geometry_mistakes(data: Dataset) -> Iterator[tuple[Finding, Transform]]:
    """A wrong layout, and then a wrong scale."""
    if not data.geometry.has_layouts or not (guess := _best_guess(data)):
        return
    side, rows = ("ground truth's", data.objects) if guess.in_truth else ("results'", data.detections)
    stated = ", ".join(f"{value:g}" for value in rows.geometry.box[0])
    example = f"All {len(rows):,} rows are affected; the first is [{stated}]."
    if guess.layout != AS_STATED:
        message = (
            f"The {side} boxes fit the other side best when read as {MISREADINGS[guess.layout]}. {example}"
        )
        yield (
            Finding("box_layout", "error", "Boxes in another layout", message),
            replace(guess, scale=None),
        )
    if guess.scale:
        message = f"The {side} boxes fit the other side best when read in {guess.scale}. {example}"
        if any(decision.startswith("sizes ") for decision in data.origin.decisions):
            message += " Wrong image sizes look the same, so check those first."
        yield (
            Finding("box_scale", "error", "Boxes at another scale", message),
            replace(guess, layout=AS_STATED),
        )


def _best_guess(data: Dataset) -> RereadBoxes | None:
    size = data.images.size
    judge = OverlapSample(data.objects, data.detections, len(data.images), _JUDGE_OBJECTS)
    stated, findable = judge.fit(), min(len(judge.objects), len(judge.detections))
    if stated >= _SOUND * findable:
        return None

    def fit(guess: RereadBoxes) -> float:
        return _fit(guess, judge, size)

    search = OverlapSample(data.objects, data.detections, len(data.images), _SEARCH_OBJECTS)
    has_sizes = not np.isnan(size[search.image]).all()
    layouts, truth_layouts = _possible_layouts(judge)
    scaled = [RereadBoxes(*pair) for pair in product(layouts, usual_scales() if has_sizes else [])]
    scaled.sort(key=lambda guess: -_fit(guess, search, size))
    fitted = [_fitted(layout, search, size, has_sizes) for layout in layouts]
    tiers = [
        # On a tie, as between y first on one side and on the other, the results are to blame.
        [RereadBoxes(layout, None) for layout in layouts]
        + [RereadBoxes(layout, None, True) for layout in truth_layouts],
        scaled[:8] + [RereadBoxes(layout, UNIT, True) for layout in truth_layouts],
        [_snapped(max(fitted, key=fit), fit), *(_nudged(guess, fit) for guess in scaled[:1])],
    ]
    # A guess with more freedom has to earn it: an input size 0.2% off can cost 3 points.
    best = max(tiers[0], key=lambda guess: round(fit(guess), 6))
    for tier in tiers[1:]:
        rival = max(tier, key=fit)
        best = rival if fit(rival) > (1.04 if best.scale else 1.15) * fit(best) + 0.3 else best

    chance = _fit(best, judge.elsewhere(), size) if len(judge.image) > 1 else 0.0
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


def _fitted(layout: str, sample: OverlapSample, size: Floats, has_sizes: bool) -> RereadBoxes:
    """Any stretch at all: a first estimate from where the boxes' centres lie, then ever finer steps."""

    def centre(rows: Instances, box: Floats) -> Floats:
        return np.asarray(
            np.abs(box[:, :2] + box[:, 2:] / 2)
            / (np.nan_to_num(size[rows.image], nan=1.0) if has_sizes else 1)
        )

    found = centre(sample.detections, RereadBoxes(layout, None).boxes(sample.detections, size)).mean(axis=0)
    gain = np.clip(
        found / np.maximum(centre(sample.objects, sample.objects.geometry.box).mean(axis=0), 1e-9), 1e-6, 1e6
    )
    mode = "stretch" if has_sizes else "factor"
    if has_sizes:
        gain *= np.nanmean(size[sample.image], axis=0)

    def guess(gain: Floats) -> RereadBoxes:
        return RereadBoxes(layout, Scale(mode, *gain.tolist()))

    for step in (1.12, 1.06, 1.03, 1.015, 1.007, 1.003, 1.001):
        tried = [gain * step ** np.array(move) for move in product((0, -1, 1), repeat=2)]
        gain = max(tried, key=lambda gain: _fit(guess(gain), sample, size))
    return guess(gain)


def _snapped(guess: RereadBoxes, fit: Callable[[RereadBoxes], float]) -> RereadBoxes:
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
    guesses = [replace(guess, scale=Scale(mode, *rounded)) for rounded in roundings]
    return next((rounded for rounded in guesses if fit(rounded) >= 0.97 * fit(guess)), guesses[-1])


def _nudged(guess: RereadBoxes, fit: Callable[[RereadBoxes], float]) -> RereadBoxes:
    """The best whole input size near a usual one."""
    assert guess.scale
    mode, usual, _ = guess.scale
    sizes = range(int(usual) - 16, int(usual) + 17) if usual > 16 else [usual]
    return max((replace(guess, scale=Scale(mode, size, size)) for size in sizes), key=fit)
