"""Two sides into columns with one unit, and the choice among readings that the overlaps make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, present
from aplens._util.errors import InputError
from aplens.data import Instances
from aplens.data.instances import require_one_size
from aplens.data.sample import OverlapSample
from aplens.formats.shapes import masks_of, needs_size
from aplens.formats.side import Side
from aplens.geometry import Boxes
from aplens.geometry.boxes import LAYOUTS, box_area
from aplens.loading.join_images import JoinedImages

_OBJECTS_TO_SAMPLE = 2000


class Reading(NamedTuple):
    """Labels here still count in each side's own classes."""

    truth: Side
    results: Side
    objects: Instances
    detections: Instances
    relative: Flags  # for each image

    def sample(self) -> OverlapSample:
        return OverlapSample(self.objects, self.detections, len(self.relative), _OBJECTS_TO_SAMPLE)

    @property
    def options(self) -> dict[str, str]:
        return self.truth.reading | self.results.reading


def assemble(truth: Side, results: Side, images: JoinedImages, size: Floats, masks: bool) -> Reading:
    unsized = np.isnan(size[:, 0])
    relative = np.zeros(len(size), bool)
    if unsized.any():
        in_truth = present(images.of_truth[truth.rows.image], len(size))
        in_results = present(images.of_results[results.rows.image], len(size))
        if truth.relative != results.relative:
            _require_sizes(
                unsized & in_truth & in_results, images, "one side is in 0-1 units and the other in pixels"
            )
        relative = unsized & ((in_truth & truth.relative) | (in_results & results.relative))

    objects = _in_pixels(truth, images.of_truth, images, size, masks)
    detections = _in_pixels(results, images.of_results, images, size, masks)
    if masks:  # pycocotools takes the area of a box that is written beside a detected mask
        has_box = ~np.isnan(results.rows.geometry.box[:, 0])
        detections = detections.with_columns(
            stated_area=np.where(has_box, box_area(detections.geometry.box), np.nan)
        )
    if not results.scored:  # the order is then the list's
        detections = detections.with_columns(score=-np.arange(len(detections)))
    require_one_size([objects, detections], lambda k: f"{results.path}, image {images.refs[k].shown}")
    return Reading(truth, results, objects, detections, relative)


def _in_pixels(side: Side, of_side: Ints, images: JoinedImages, size: Floats, masks: bool) -> Instances:
    """The side's rows on the joined images, with the geometry that is scored."""
    rows, box = side.rows.with_columns(image=of_side[side.rows.image]), side.rows.geometry.box
    if side.relative:
        box = box * np.tile(np.nan_to_num(size, nan=1.0), 2)[rows.image]
    if not masks and side.shapes is None:
        return replace(rows, geometry=Boxes(box))
    boxless = np.isnan(box[:, 0])
    wanted = np.arange(len(box)) if masks else np.flatnonzero(boxless)
    shaped = side
    if side.shapes is not None:
        shapes = side.shapes if masks else [side.shapes[row] for row in wanted]
        unsized = present(rows.image[wanted][np.array(list(map(needs_size, shapes)), bool)], len(size))
        _require_sizes(unsized & np.isnan(size[:, 0]), images, "polygons and run lengths do not hold it")
        if not masks:
            shaped = replace(
                side, rows=side.rows.take(wanted), shapes=shapes, place=lambda k: side.place(wanted[k])
            )
    encoded = masks_of(shaped, size[of_side])
    box, area = box.copy(), rows.stated_area.copy()
    box[boxless] = encoded.bounds[boxless[wanted]]
    if masks:
        return replace(rows, geometry=replace(encoded, box=box))
    area[boxless] = np.where(np.isnan(area[boxless]), encoded.area, area[boxless])
    return replace(rows, geometry=Boxes(box), stated_area=area)


def _require_sizes(lacking: Flags, images: JoinedImages, because: str) -> None:
    if lacking.any():
        names = words.some((images.refs[k].shown for k in np.flatnonzero(lacking)), 2)
        raise InputError(
            f"The size of {words.count(lacking.sum(), 'image')} is needed ({names}), because {because}. "
            "Give the pictures' folder as `images=`, or `sizes=` as 640x480 or as a CSV of "
            "file_name,width,height."
        )


def choose_reading(
    truths: Sequence[Side], results: Sequence[Side], images: JoinedImages, size: Floats, masks: bool
) -> tuple[Reading, list[str]]:
    """The reading under which the two sides clearly overlap best, and that choice in words."""
    pairs = [(truth, result) for truth in truths for result in results]
    # Two sides misread in the same way still overlap, so overlap cannot speak for that pair.
    pairs = [p for p in pairs if not (_unusual(p[0], truths) & _unusual(p[1], results))]
    readings, errors = [], []
    for truth, result in pairs:
        try:
            readings.append(assemble(truth, result, images, size, masks))
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    best = readings[0]
    if len(readings) > 1:
        samples = [reading.sample() for reading in readings]
        fits = np.array([sample.fit() for sample in samples])
        close = [readings[k] for k in np.flatnonzero(fits >= 0.8 * fits.max())]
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
    parts = [spelled[k].format(v) if k in spelled else LAYOUTS[v] for k, v in side.reading.items()]
    return f"{what} read as {', '.join(parts)}" + (", in 0-1 units" if side.relative else "")
