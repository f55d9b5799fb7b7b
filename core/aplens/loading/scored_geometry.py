"""Which geometry is scored, and each side's rows in it. Nothing else in loading chooses among geometries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, present
from aplens._util.errors import InputError
from aplens.data import Instances
from aplens.data.account import Omissions
from aplens.formats import run_lengths, text
from aplens.formats.angles import MIRRORED
from aplens.formats.keypoint_rows import Poses, Sigmas, with_visibility
from aplens.formats.shapes import masks_of, needs_size
from aplens.formats.side import BOXES, KEYPOINTS, ORIENTED, Side
from aplens.geometry import GEOMETRIES, Boxes, Geometry, Keypoints, Masks, OrientedBoxes
from aplens.geometry.boxes import box_area
from aplens.loading.join_images import JoinedImages
from aplens.loading.options import Options

_NAMES = frozenset(words.plural(kind.noun) for kind in GEOMETRIES.values())


def wants_keypoints(options: Options, results: Side) -> bool:
    """This is known before the ground truth is read, whose keypoints are otherwise skipped."""
    return options.keypoints or (
        results.geometries == {KEYPOINTS} and not (options.masks or options.oriented)
    )


@dataclass(frozen=True)
class ScoredGeometry:
    kind: type[Geometry]
    decisions: tuple[str, ...] = ()
    sigmas: tuple[float, ...] | None = None

    @classmethod
    def choose(cls, truth: Side, results: Side, options: Options, in_yaml: Sigmas | None) -> "ScoredGeometry":
        sides = [side for side in (truth, results) if len(side.rows)]  # one without rows fits any geometry
        if wants_keypoints(options, results):
            for side in sides:
                if side.poses is None:
                    raise _lacks(
                        side, KEYPOINTS, "" if options.keypoints else "The results hold nothing else. "
                    )
            return cls(Keypoints, *_sigmas(sides, options.sigmas or in_yaml))
        upright = [side for side in sides if side.corners is None]
        if options.oriented and upright:
            raise _lacks(upright[0], ORIENTED)
        if options.masks or truth.format == results.format == run_lengths.NAME:
            return cls(Masks)
        if options.oriented or (options.oriented is None and sides and not upright):
            return cls(OrientedBoxes)
        if options.oriented is None and len(upright) < len(sides):
            who = "the ground truth has" if upright[0] is truth else "the results have"
            return cls(Boxes, (f"oriented boxes taken as the upright boxes around them, since {who} none",))
        return cls(Boxes)

    def distinct(self, readings: Sequence[Side]) -> Sequence[Side]:
        """The direction of an angle matters only to oriented boxes."""
        if self.kind is OrientedBoxes:
            return readings
        return [
            readings[0],
            *(side for side in readings[1:] if set(side.reading.values()).isdisjoint(MIRRORED)),
        ]

    def rows(
        self, truth: Side, results: Side, images: JoinedImages, size: Floats, relative: Flags
    ) -> tuple[Instances, Instances]:
        """The objects and the detections, on the joined images and in pixels where the size is known."""
        sides = (truth, images.of_truth), (results, images.of_results)
        objects, detections = (_in_pixels(*side, images, size, self.kind is Masks) for side in sides)
        if self.kind is Masks:  # pycocotools takes the area of a box that is written beside a detected mask
            has_box = ~np.isnan(results.rows.geometry.box[:, 0])
            area = np.where(has_box, box_area(detections.geometry.box), np.nan)
            return objects, detections.with_columns(stated_area=area)
        if self.kind is OrientedBoxes:
            return _oriented(truth, objects, size), _oriented(results, detections, size)
        if self.kind is Keypoints:
            require_sizes(relative, images, "keypoints are in 0-1 units, and OKS is measured in pixels")
            labelled, found = _points(truth, results)
            skeleton = truth.poses.skeleton if truth.poses else ()

            def posed(side: Side, rows: Instances, points: Floats) -> Instances:
                points = _scaled(with_visibility(points, side is truth), side, rows, size)
                return replace(rows, geometry=Keypoints.of(points, rows.geometry.box, self.sigmas, skeleton))

            return posed(truth, objects, labelled), posed(results, detections, found)
        return objects, detections

    def omit_rotations(self, side: Side, omissions: Omissions, is_asked: bool) -> None:
        if self.kind is not Boxes or side.corners is None:
            return
        edges = side.corners - np.roll(side.corners, 1, axis=1)
        turned = (np.abs(edges).min(axis=2) > 1e-6).any(axis=1)
        omissions.add(
            "rotation",
            "the box of a rotated rectangle is the upright one around it",
            (side.images[k].shown for k in np.unique(side.rows.image[turned])),
            "note" if is_asked or side.format == text.YOLO else "warning",  # YOLO's may be polygons
            int(turned.sum()),
        )

    def held_by_both(self, truth: Side, results: Side) -> frozenset[str]:
        return truth.geometries & results.geometries & _NAMES

    def others_in_words(self, truth: Side, results: Side) -> str:
        scored = {words.plural(self.kind.noun), *([BOXES] if self.kind is OrientedBoxes else [])}
        of_truth, of_results = truth.geometries - scored, results.geometries - scored
        holders = {
            "the files also hold": of_truth & of_results,
            "the ground truth also holds": of_truth - of_results,
            "the results also hold": of_results - of_truth,
        }
        return "; ".join(f"{who} {' and '.join(sorted(kinds))}" for who, kinds in holders.items() if kinds)


def _lacks(side: Side, wanted: str, why: str = "") -> InputError:
    held = " and ".join(sorted(side.geometries)) or BOXES
    return InputError(
        f"{side.path}: it holds no {wanted} to score, only {held}. {why}Give files with {wanted} on both "
        "sides, or score a geometry that both hold."
    )


def _sigmas(sides: Sequence[Side], given: Sigmas | None) -> tuple[tuple[str, ...], tuple[float, ...] | None]:
    """Where they come from in words, and their values."""
    if not sides or (poses := sides[0].poses) is None or not (stated := [given] if given else poses.sigmas):
        return (), None
    values, count = stated[0].values(), poses.points.shape[1]
    if any(other.values() != values for other in stated):
        raise InputError(f"{sides[0].path}: its categories have different sigmas. Give one set as `sigmas=`.")
    if len(values) not in (1, count):
        raise InputError(
            f"{stated[0].source} has {len(values)} numbers, and the rows of {sides[0].path} have "
            f"{words.count(count, 'keypoint')}. Give one sigma for each keypoint, or one for all."
        )
    return (f"OKS with the sigmas {words.some(f'{value:g}' for value in values)}",), values * (
        count // len(values)
    )


def _points(truth: Side, results: Side) -> tuple[Floats, Floats]:
    """Of the objects and of the detections, with as many keypoints each."""
    poses = truth.poses or results.poses or Poses(np.zeros((0, 0, 3)))
    labelled, found = (side.poses.points if side.poses else poses.points[:0] for side in (truth, results))
    count, each = labelled.shape[1:]
    if each == 2 and found.shape[1] * found.shape[2] == 2 * count:  # a flat list does not show its pairs
        found = found.reshape(len(found), count, 2)
    if found.shape[1] != count:
        raise InputError(
            f"{results.path}: its rows have {words.count(found.shape[1], 'keypoint')}, and those of "
            f"{truth.path} have {count}. Give the results of a model for the same keypoints."
        )
    return labelled, found


def _oriented(side: Side, rows: Instances, size: Floats) -> Instances:
    corners = np.zeros((0, 4, 2)) if side.corners is None else side.corners
    return replace(rows, geometry=OrientedBoxes.from_corners(_scaled(corners, side, rows, size)))


def _scaled(points: Floats, side: Side, rows: Instances, size: Floats) -> Floats:
    """Each row's points, whose first two numbers are x and y, in pixels."""
    if not side.relative:
        return points
    points = points.copy()
    points[:, :, :2] *= np.nan_to_num(size, nan=1.0)[rows.image, None]
    return points


def _in_pixels(side: Side, of_side: Ints, images: JoinedImages, size: Floats, masks: bool) -> Instances:
    """The side's rows on the joined images, as masks or else as boxes."""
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
        require_sizes(unsized & np.isnan(size[:, 0]), images, "polygons and run lengths do not hold it")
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


def require_sizes(lacking: Flags, images: JoinedImages, because: str) -> None:
    if lacking.any():
        names = words.some((images.refs[k].shown for k in np.flatnonzero(lacking)), 2)
        raise InputError(
            f"The size of {words.count(lacking.sum(), 'image')} is needed ({names}), because {because}. "
            "Give the pictures' folder as `images=`, or `sizes=` as 640x480 or as a CSV of "
            "file_name,width,height."
        )
