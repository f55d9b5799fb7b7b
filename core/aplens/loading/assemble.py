"""Two sides into columns with one unit, and the choice among readings that the overlaps make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats, present
from aplens._util.errors import InputError
from aplens.data import Instances
from aplens.data.instances import require_one_size
from aplens.data.sample import OverlapSample
from aplens.formats.angles import ANGLES, MIRRORED
from aplens.formats.side import Side
from aplens.geometry import OrientedBoxes
from aplens.geometry.boxes import LAYOUTS
from aplens.loading.join_images import JoinedImages
from aplens.loading.scored_geometry import ScoredGeometry, require_sizes

_OBJECTS_TO_SAMPLE = 2000
_CLOSE = 0.8  # of the best fit. A reading below it is clearly worse


class Reading(NamedTuple):
    """Labels here still count in each side's own classes."""

    truth: Side
    results: Side
    objects: Instances
    detections: Instances
    relative: Flags  # for each image

    def sample(self) -> OverlapSample:
        return OverlapSample(self.objects, self.detections, len(self.relative), _OBJECTS_TO_SAMPLE)

    def fit(self, sample: OverlapSample) -> float:
        """The sample holds upright boxes, which are the same whichever way an angle turns."""
        if not isinstance(self.objects.geometry, OrientedBoxes):
            return sample.fit()
        objects, detections = (
            rows.take(np.isin(rows.image, sample.image)) for rows in (self.objects, self.detections)
        )
        pairs, credit = detections.overlaps(objects, len(self.relative), 0.5, True), np.zeros(len(objects))
        np.maximum.at(credit, pairs.object, 2 * pairs.iou - 1)
        return float(credit.sum())

    @property
    def options(self) -> dict[str, str]:
        return self.truth.reading | self.results.reading


def assemble(
    truth: Side, results: Side, images: JoinedImages, size: Floats, geometry: ScoredGeometry
) -> Reading:
    unsized = np.isnan(size[:, 0])
    relative = np.zeros(len(size), bool)
    if unsized.any():
        in_truth = present(images.of_truth[truth.rows.image], len(size))
        in_results = present(images.of_results[results.rows.image], len(size))
        if truth.relative != results.relative:
            require_sizes(
                unsized & in_truth & in_results, images, "one side is in 0-1 units and the other in pixels"
            )
        relative = unsized & ((in_truth & truth.relative) | (in_results & results.relative))

    objects, detections = geometry.rows(truth, results, images, size, relative)
    if not results.scored:  # the order is then the list's
        detections = detections.with_columns(score=-np.arange(len(detections)))
    require_one_size([objects, detections], lambda k: f"{results.path}, image {images.refs[k].shown}")
    return Reading(truth, results, objects, detections, relative)


def choose_reading(
    truths: Sequence[Side],
    results: Sequence[Side],
    images: JoinedImages,
    size: Floats,
    geometry: ScoredGeometry,
) -> tuple[Reading, list[str]]:
    """The reading under which the two sides clearly overlap best, and that choice in words."""
    truths, results = geometry.distinct(truths), geometry.distinct(results)
    pairs = [(truth, result) for truth in truths for result in results]
    # Two sides misread in the same way still overlap, so overlap cannot speak for that pair.
    pairs = [p for p in pairs if not (_unusual(p[0], truths) & _unusual(p[1], results))]
    readings, errors = [], []
    for truth, result in pairs:
        try:
            readings.append(assemble(truth, result, images, size, geometry))
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    best = readings[0]
    if len(readings) > 1:
        samples = [reading.sample() for reading in readings]
        fits = np.array(list(map(Reading.fit, readings, samples)))
        close = [readings[k] for k in np.flatnonzero(fits >= _CLOSE * fits.max())]
        best = close[0]
        rivals = (
            close[1:] if fits.max() > 0 else [r for r in close if _differences(r, best) == {"score_column"}]
        )
        # With no image in common the number is 0 either way, and `check` names the real cause.
        if rivals and len(samples[0].image):
            option = min(_differences(rivals[0], best))
            raise InputError(
                f"{(best.truth if option == 'gt_layout' else best.results).path}: its rows fit more than "
                f"one reading, and the overlaps do not decide. Set `{option}=` to {best.options[option]} or "
                f"{rivals[0].options[option]}."
            )
        _refuse_if_both_mirrored(best, truths, results, images, size, geometry)
    if len(truths) > 1 and len(results) > 1 and _may_both_be_corners(best):
        raise InputError(
            f"{best.truth.path}: both sides are in 0-1 units, and fit as corners and as centres alike. Set "
            "`gt_layout=` and `result_layout=` to corners or centre."
        )
    return best, [
        _in_words(side, what)
        for side, what in ((best.truth, "labels"), (best.results, "results"))
        if _is_news(side)
    ]


def _refuse_if_both_mirrored(
    best: Reading,
    truths: Sequence[Side],
    results: Sequence[Side],
    images: JoinedImages,
    size: Floats,
    geometry: ScoredGeometry,
) -> None:
    """Angles that are mirrored on both sides still overlap, if less well where the boxes are long."""
    mirrored = [
        [side for side in own if set(side.reading.values()) & set(MIRRORED)] for own in (truths, results)
    ]
    if all(mirrored) and best.truth is truths[0] and best.results is results[0]:
        other = assemble(mirrored[0][0], mirrored[1][0], images, size, geometry)
        if best.fit(best.sample()) < _CLOSE * other.fit(other.sample()):
            raise InputError(
                f"{best.truth.path}: both sides overlap better if their angles turn against the usual "
                f"direction. Set `gt_layout=` to {other.options['gt_layout']} and `result_layout=` to "
                f"{other.options['result_layout']}, or to {' and '.join(best.options.values())}."
            )


def _may_both_be_corners(reading: Reading) -> bool:
    """Rows that begin with a class index are YOLO's, which has centres. Named rows have no such habit."""
    sides = reading.truth, reading.results
    if any(side.indexed or not side.relative or "corners" in side.reading.values() for side in sides):
        return False
    return all(
        (side.rows.geometry.box[:, 2:] >= 2 * side.rows.geometry.box[:, :2]).mean() >= 0.9 for side in sides
    )


def _unusual(side: Side, among: Sequence[Side]) -> set[str]:
    return {value for option, value in side.reading.items() if among[0].reading.get(option) != value}


def _differences(one: Reading, other: Reading) -> set[str]:
    return {option for option, value in one.options.items() if other.options.get(option) != value}


def _is_news(side: Side) -> bool:
    return bool(side.reading) and side.format != "YOLO" and len(side.rows) > 0


def _in_words(side: Side, what: str) -> str:
    spelled = {"score_column": "score {}", "run_order": "runs by {}"}
    layouts = LAYOUTS | {name: angle.in_words for name, angle in ANGLES.items()}
    parts = [spelled[k].format(v) if k in spelled else layouts[v] for k, v in side.reading.items()]
    return f"{what} read as {', '.join(parts)}" + (", in 0-1 units" if side.relative else "")
