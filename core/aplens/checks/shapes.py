"""Mistakes that only keypoints and oriented boxes can have."""

from collections.abc import Iterator
from dataclasses import replace

from aplens._util.arrays import Floats
from aplens.checks.box_fit import Fits, perfect_fit
from aplens.checks.finding import Finding, Suspicion, with_repair
from aplens.checks.rows import examples
from aplens.checks.scored import findable_objects
from aplens.checks.shape_repairs import ReverseAngles, SwapAxes, SwapSides, UncrossCorners
from aplens.checks.sign_test import IMAGES_TO_TEST
from aplens.data import Dataset, Instances
from aplens.data.account import Severity
from aplens.data.sample import OverlapSample
from aplens.geometry import Boxes, Keypoints

_OBJECTS = 3000


def shape_mistakes(data: Dataset) -> Iterator[Suspicion]:
    """The results' keypoints in another order, or their angles in the other direction."""
    repairs = [repair for repair in (SwapSides(), SwapAxes(), ReverseAngles()) if repair.applies_to(data)]
    if not repairs:
        return
    images, objects = len(data.images), findable_objects(data)
    sample = OverlapSample(objects, data.detections, images, _OBJECTS, IMAGES_TO_TEST)
    objects = objects.take(sample.object_rows)
    stated = replace(data, detections=data.detections.take(sample.detection_rows))

    def fit(detections: Instances) -> Floats:
        return sample.fit_of_pairs(detections.overlaps(objects, images, 0.5, any_class=True))

    repair = max(repairs, key=lambda repair: fit(repair(stated).detections).sum())
    reread = repair(stated).detections
    repaired = fit(reread)
    elsewhere = reread.with_columns(image=sample.elsewhere().detections.image)
    chance = fit(elsewhere) if len(sample.image) > 1 else 0 * repaired
    fits = Fits(repaired, fit(stated.detections), chance, perfect_fit(sample))
    if fits.is_clear:
        message = (
            f"The results fit the ground truth best when read {repair.reading}. The same mistake in the "
            "ground truth would look alike."
        )
        yield Suspicion(repair.code, repair.title, message, repair, fits.test(len(repairs)))


def crossed_corners(data: Dataset) -> Iterator[Finding]:
    repair = UncrossCorners()
    if not repair.applies_to(data):
        return
    found, objects = repair.crossed(data.detections), repair.crossed(data.objects)
    if where := examples(data, detections=found, objects=objects):
        message = (
            f"Two sides cross in {where}, as when corners are listed in Z order and not around the box. "
            "Each is scored as the two triangles that it encloses."
        )
        severity: Severity = (
            "error" if any(2 * side.sum() > len(side) for side in (found, objects)) else "warning"
        )
        finding = Finding("crossed_corners", severity, "Corners out of order", message)
        yield with_repair(finding, data, repair, "With the corners in order")[0]


def poses_as_boxes(data: Dataset) -> Iterator[Finding]:
    if data.geometry is Boxes and Keypoints.key in data.origin.geometries:
        message = (
            "Both sides hold keypoints, but their boxes are scored, so this is box mAP and not pose mAP. "
            "Use `keypoints=` to score the poses."
        )
        yield Finding("poses_as_boxes", "warning", "Poses are scored as boxes", message)
