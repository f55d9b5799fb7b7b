"""The search for the layout, y axis and scale under which the two sides fit best."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from aplens._util.arrays import Floats
from aplens.checks.box_fit import total_fit
from aplens.checks.layouts import read_as
from aplens.checks.repairs import RereadBoxes
from aplens.checks.scales import INPUT_SIZES, UNIT, Flip, Scale, in_unit_range, usual_scales
from aplens.data import Dataset, Instances
from aplens.data.sample import OverlapSample
from aplens.geometry.boxes import LAYOUTS

_SEARCH_OBJECTS, _SEARCH_DETECTIONS = 150, 400
_FINALISTS = 6
_STEPS = (1.12, 1.06, 1.03, 1.015, 1.007, 1.003, 1.001)
_MOVES = np.array(list(product((0, -1, 1), repeat=2)))
_NUDGE = 16


def best_guess(data: Dataset, judge: OverlapSample) -> tuple[RereadBoxes, int]:
    """The best reading, and how many it was picked from. A small sample picks finalists for `judge`."""
    size = data.images.size
    search = OverlapSample(data.objects, data.detections, len(data.images), _SEARCH_OBJECTS)
    search = search.thinned(_SEARCH_DETECTIONS)
    has_sizes = not np.isnan(size[search.image]).all()
    fit = cache(partial(total_fit, sample=judge, size=size))
    layouts = _possible_layouts(judge, in_truth=False)

    plain = _plain_guesses(search, judge, size)
    finalists = sorted(plain, key=lambda guess: -total_fit(guess, search, size))[:_FINALISTS]
    # On a tie, as between y first on one side and on the other, the results are to blame.
    best = max(sorted(finalists, key=plain.index), key=lambda guess: round(fit(guess), 6))

    scaled = _usual_scales_by_fit(layouts, search, size) if has_sizes else []
    fitted = [_fitted(layout, search, size, has_sizes) for layout in layouts]
    tiers = [
        scaled[:_FINALISTS],
        [_snapped(max(fitted, key=fit), fit), *(_nudged(guess, search, size) for guess in scaled[:1])],
    ]
    # A guess with more freedom has to earn it: an input size 0.2% off can cost 3 points.
    for tier in filter(None, tiers):
        rival = max(tier, key=fit)
        best = rival if fit(rival) > (1.04 if best.scale else 1.15) * fit(best) + 0.3 else best
    # The plain guesses and the far more numerous scales each get half of the false-alarm rate.
    scales = len(scaled) + len(layouts) * len(_STEPS) * len(_MOVES) + 2 * _NUDGE
    return best, 2 * (len(plain) if best in plain else scales)


def _possible_layouts(sample: OverlapSample, in_truth: bool) -> list[str]:
    """Those that leave most of a side's boxes with a size."""
    box = (sample.objects if in_truth else sample.detections).geometry.box
    layouts = [*LAYOUTS, "bottom"]
    if (box[:, 2:] < 0).mean() > 0.05:
        layouts += ["signed", "sizes"]
    # Centres in the truth overlap as well as the reverse in the results, but may start outside the image.
    if (read_as(sample.objects.geometry.box, "centre")[:, :2] < -1).mean() >= 0.005:
        layouts = [name for name in layouts if name != "centre"] if in_truth else [*layouts, "shifted"]
    sized = [name for name in layouts if (read_as(box, name)[:, 2:] > 0).all(axis=1).mean() > 0.8]
    return sized or layouts


def _plain_guesses(search: OverlapSample, judge: OverlapSample, size: Floats) -> list[RereadBoxes]:
    """Layouts on either side, with y either way, in pixels or 0-1 units. The simplest come first."""
    has_sizes = not np.isnan(size[search.image]).all()
    guesses = []
    for in_truth in (False, True):
        rows = judge.objects if in_truth else judge.detections
        can_be_units = has_sizes and in_unit_range(rows.geometry.box).mean() > 0.5
        for layout in _possible_layouts(judge, in_truth):
            guesses.append(RereadBoxes(layout, None, in_truth))
            if can_be_units:
                guesses.append(RereadBoxes(layout, UNIT, in_truth))
        # Flipped corners have negative heights, which the flip itself puts right.
        for layout in ("xywh", "corners", "centre", "bottom"):
            if can_be_units:
                guesses += [RereadBoxes(layout, scale, in_truth, Flip(1)) for scale in (UNIT, None)]
            else:
                flip = (
                    Flip() if has_sizes else _fitted_flip(RereadBoxes(layout, None, in_truth), search, size)
                )
                guesses.append(RereadBoxes(layout, None, in_truth, flip))
    return sorted(guesses, key=lambda guess: guess.flip is not None)


def _fitted_flip(guess: RereadBoxes, sample: OverlapSample, size: Floats) -> Flip:
    """A box and its mirror image share their x, and their centres' y add up to the image's height."""
    boxes = [sample.detections.geometry.box, sample.objects.geometry.box]
    boxes[guess.in_truth] = guess.boxes(sample.objects if guess.in_truth else sample.detections, size)
    along_x = [box * [1, 0, 1, 0] + [0, 0, 0, 1] for box in boxes]
    pairs = sample.pairs(along_x[0], along_x[1], floor=0.75)
    detection_y, object_y = (box[:, 1] + box[:, 3] / 2 for box in boxes)
    heights = np.sort(detection_y[pairs.detection] + object_y[pairs.object])
    if not len(heights):
        return Flip()
    # The middle of the tightest quarter, since many pairs share their x by chance.
    span = len(heights) // 4
    start = int(np.argmin(heights[span:] - heights[: len(heights) - span]))
    height = float(heights[start + span // 2])
    usual = min((1, *INPUT_SIZES), key=lambda length: abs(length - height))
    return Flip(usual if abs(usual - height) < 0.01 * usual else round(height))


def _usual_scales_by_fit(layouts: list[str], sample: OverlapSample, size: Floats) -> list[RereadBoxes]:
    """The results' boxes in each layout at each usual scale, best first."""
    boxes = np.stack([read_as(sample.detections.geometry.box, layout) for layout in layouts])
    scales, own_size = list(usual_scales()), size[sample.detections.image]
    fits = np.concatenate([sample.fits(scale.undo(boxes, own_size)) for scale in scales])
    guesses = [RereadBoxes(layout, scale) for scale, layout in product(scales, layouts)]
    return [guesses[k] for k in np.argsort(-fits, kind="stable")]


def _best_scale(layout: str, scales: list[Scale], sample: OverlapSample, size: Floats) -> Scale:
    box, own_size = read_as(sample.detections.geometry.box, layout), size[sample.detections.image]
    return scales[int(np.argmax(sample.fits(np.stack([scale.undo(box, own_size) for scale in scales]))))]


def _fitted(layout: str, sample: OverlapSample, size: Floats, has_sizes: bool) -> RereadBoxes:
    """Any stretch at all: a first estimate from where the boxes' centres lie, then ever finer steps."""

    def mean_centre(rows: Instances, box: Floats) -> Floats:
        unit = np.nan_to_num(size[rows.image], nan=1.0).clip(1) if has_sizes else 1
        return np.asarray((np.abs(box[:, :2] + box[:, 2:] / 2) / unit).mean(axis=0))

    detected = mean_centre(sample.detections, read_as(sample.detections.geometry.box, layout))
    true = mean_centre(sample.objects, sample.objects.geometry.box)
    gain = np.clip(detected / np.maximum(true, 1e-9), 1e-6, 1e6)
    if has_sizes:
        gain *= np.nanmean(size[sample.image], axis=0)
    scale = Scale("stretch" if has_sizes else "factor", *gain.tolist())
    for step in _STEPS:
        lengths = np.array([scale.width, scale.height]) * step**_MOVES
        scale = _best_scale(layout, [Scale(scale.mode, *pair) for pair in lengths.tolist()], sample, size)
    return RereadBoxes(layout, scale)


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


def _nudged(guess: RereadBoxes, sample: OverlapSample, size: Floats) -> RereadBoxes:
    """The best whole input size near a usual one."""
    assert guess.scale
    mode, usual, _ = guess.scale
    if usual <= _NUDGE:
        return guess
    scales = [Scale(mode, length, length) for length in range(int(usual) - _NUDGE, int(usual) + _NUDGE + 1)]
    return replace(guess, scale=_best_scale(guess.layout, scales, sample, size))
