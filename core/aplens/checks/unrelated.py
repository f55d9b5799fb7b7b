"""Results that belong to other images. A weak detector fits badly too, so an error needs more than that."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats, present
from aplens.checks.finding import Finding, map50
from aplens.checks.scored import ScoredSample, findable_objects
from aplens.checks.sign_test import SignTest
from aplens.data import Dataset, Instances
from aplens.data.account import Severity
from aplens.data.sample import OverlapSample, places

_WORKING_DETECTOR, _NEAR_ZERO = 0.15, 0.01
_CONFIDENT, _SELDOM = 0.75, 0.2
_ALTERNATIVES = 2  # the two kinds of evidence below
_IMAGES, _DETECTIONS_AN_IMAGE, _OBJECTS_TO_SEARCH = 100, 16, 50_000


def unrelated_files(data: Dataset) -> Iterator[Finding]:
    detections = data.detections.take(data.images.known[data.detections.image])
    if not len(detections) or not len(data.objects) or not map50(data) < _WORKING_DETECTOR:
        return
    sample = ScoredSample(findable_objects(data), detections, len(data.images), 3000, least_images=10)
    if _beats_chance(sample):
        if map50(data) < _NEAR_ZERO:
            message = (
                f"The files belong together, yet mAP50 is {words.percent(map50(data))}, and no single repair "
                "helps. If a reading option is set, try without it. Else each side may have a mistake of its "
                "own, or the detector may be very weak."
            )
            yield Finding("near_zero", "warning", "Hardly anything matches", message)
        return
    if len(sample.image):
        covered = len(np.unique(sample.pairs().object))
        seen = (
            f"Detections lie on {covered:,} of {words.count(len(sample.objects), 'object')} tried, which "
            "is not clearly better than they do on other images, and no other layout or scale helps."
        )
    else:
        labelled, detected = (
            words.some(data.images.names[k] for k in np.unique(rows.image))
            for rows in (data.objects, detections)
        )
        seen = f"No image has both objects ({labelled}) and detections ({detected})."
    severity: Severity = "error"
    if (lists := _lists_differ(data)) and (test := _confident_misses(data, detections)).passes:
        verdict = f"{lists}, and confident detections lie on nothing, so they belong to another split. {test}"
    elif (test := _fits_other_images(data, detections)).passes:
        verdict = (
            f"They lie on the objects of other images in this set, so the image ids are mixed up. {test}"
        )
    else:
        severity = "warning"
        verdict = "The results may belong to another split, or the detector may be very weak."
    message = f"{seen} mAP50 is {words.percent(map50(data))}. {verdict} {data.geometry.misreadings}".strip()
    yield Finding("unrelated_files", severity, "Results do not fit these images", message)


def _beats_chance(sample: OverlapSample) -> bool:
    """Any fair sign that the files belong together. It can only clear them, so each object counts alone."""
    own = _closeness(sample)
    others = [_closeness(sample.elsewhere(shift)) for shift in range(1, min(len(sample.image), 6))]
    chance = np.mean(others or [0 * own], axis=0)
    gain = own - chance
    stands_out = gain.sum(axis=1) > 3 * np.sqrt((gain**2).sum(axis=1))
    return bool(stands_out.any() or own[0].sum() > 2 * chance[0].sum() + 0.02 * len(sample.objects) + 1)


def _closeness(sample: OverlapSample) -> Floats:
    """(2, objects) how near any detection comes, and how near a high-scoring one of the right class."""
    pairs, score = sample.pairs(floor=0.0), sample.detections.score
    rank = np.searchsorted(np.sort(score), score, side="right") / max(len(score), 1)
    agrees = sample.detections.label[pairs.detection] == sample.objects.label[pairs.object]
    weighted = pairs._replace(iou=pairs.iou * rank[pairs.detection] * agrees)
    return np.stack([sample.best_iou(pairs) ** 2, sample.best_iou(weighted)])


def _lists_differ(data: Dataset) -> str:
    """In words, how the results show that they were made for another list of images. Else nothing."""
    images = len(data.images)
    covered, wanted = present(data.detections.image, images), present(data.objects.image, images)
    # Where the format lists only objects, a good share of unlabelled images is ordinary background.
    are_unlabelled = len(data.origin.unlabelled) >= 0.9 * covered.sum()
    if are_unlabelled or (covered & ~data.images.known).sum() >= max(3, 0.1 * covered.sum()):
        return "The results name images that the ground truth does not have"
    # Gaps here and there are a detector's own. A list that is shorter leaves one long gap at an end.
    first, last = np.flatnonzero(covered)[[0, -1]]
    inside = covered[first : last + 1][wanted[first : last + 1]]
    if wanted.sum() - len(inside) >= max(5, 0.1 * wanted.sum()) and inside.sum() >= 0.9 * len(inside):
        return "The results cover only one stretch of the ground truth's images"
    return ""


def _confident_misses(data: Dataset, detections: Instances) -> SignTest:
    """A detector that is seldom confident, yet confident and wrong in most images, saw other pictures."""
    images, is_confident = len(data.images), detections.score >= _CONFIDENT
    # Scores that are all high, or drawn at random, tell nothing about confidence.
    if is_confident.mean() > _SELDOM:
        return SignTest(0, 0, _ALTERNATIVES)
    confident = detections.as_bounds().take(is_confident)
    pairs = confident.overlaps(data.objects.as_bounds(), images, 0.5)
    only_misses = present(confident.image, images) & ~present(confident.image[pairs.detection], images)
    wins = int(only_misses.sum())
    return SignTest(wins, len(np.unique(detections.image)) - wins, _ALTERNATIVES)


def _fits_other_images(data: Dataset, detections: Instances) -> SignTest:
    """Half of an image's detections pick the two other images that suit them best, and the rest judge.

    The first pick must beat the image itself, and also the second, which was picked with the same luck.
    Then the halves change places.
    """
    images, detections = len(data.images), _best_distinct(detections, len(data.images))
    objects = data.objects.as_bounds().take(np.flatnonzero(~data.objects.crowd)[:_OBJECTS_TO_SEARCH])
    # As if all were on one image, so that every detection meets every object.
    pooled = [rows.with_columns(image=np.zeros(len(rows))) for rows in (detections, objects)]
    pairs = pooled[0].overlaps(pooled[1], 1, 0.5)
    count = np.bincount(objects.image, minlength=images).clip(1)
    picked, rival = np.zeros((2, images))
    for image in np.unique(detections.image):
        rows = np.flatnonzero(detections.image == image)
        own = pairs.take(slice(*np.searchsorted(pairs.detection, [rows[0], rows[-1] + 1])))
        fit = np.zeros((len(rows), images))
        np.maximum.at(fit, (own.detection - rows[0], objects.image[own.object]), (2 * own.iou - 1) ** 2)
        # Later detections are more often wrong, and an image with many objects is hit more often by chance.
        fit /= np.arange(1, len(rows) + 1)[:, None] * count
        for picks, judges in permutations([fit[::2].sum(axis=0), fit[1::2].sum(axis=0)]):
            best = [k for k in np.argsort(-picks, kind="stable")[:3] if k != image and picks[k] > 0]
            picked[image] += judges[best[:1]].sum()
            rival[image] += judges[[image, *best[1:2]]].max()
    return SignTest.of(picked, rival, _ALTERNATIVES)


def _best_distinct(detections: Instances, images: int) -> Instances:
    """The best detections of some images, by image and score. A duplicate would confirm its twin's pick."""
    chosen = np.random.default_rng(0).permutation(np.unique(detections.image))[:_IMAGES]
    rows = np.flatnonzero(present(chosen, images)[detections.image])
    rows = rows[np.lexsort((-detections.score[rows], detections.image[rows]))]
    best = detections.as_bounds().take(rows[places(detections.image[rows]) < _DETECTIONS_AN_IMAGE])
    pairs = best.overlaps(best, images, 0.3)
    return best.take(~present(pairs.detection[pairs.object < pairs.detection], len(best)))
