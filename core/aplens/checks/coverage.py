"""Whether the results are about the same images and classes as the ground truth."""

from collections.abc import Iterator
from itertools import chain, compress, islice

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Ints, mean_of_defined, present
from aplens.checks.finding import Finding, at_50, cost, with_repair
from aplens.data import Dataset, Key
from aplens.data.account import Severity
from aplens.data.transforms import Subset


def unknown_rows(data: Dataset) -> Iterator[Finding]:
    found, objects = data.detections, data.objects
    sides: list[tuple[str, str, Flags, tuple[Key, ...], Ints, Ints]] = [
        ("unknown_images", "image", data.images.known, data.images.ids, found.image, objects.image),
        ("unknown_classes", "class", data.classes.declared, data.classes.ids, found.label, objects.label),
    ]
    for code, noun, known, ids, of_detection, of_object in sides:
        detections, strays = int((~known[of_detection]).sum()), int((~known[of_object]).sum())
        if not detections + strays:
            continue
        shares = {"detections": (detections, len(found)), "objects": (strays, len(objects))}
        rows = [f"{count:,} of {total:,} {name}" for name, (count, total) in shares.items() if count]
        strangers = np.flatnonzero(~known & (present(of_detection, len(ids)) | present(of_object, len(ids))))
        message = (
            f"{' and '.join(rows)} belong to {words.count(len(strangers), noun)} that the ground truth does "
            f"not list ({words.some(ids[k] for k in strangers)}), and add nothing to mAP. It lists "
            f"{words.some(ids[k] for k in np.flatnonzero(known))}."
        )
        severity: Severity = (
            "error" if 2 * detections > len(found) or 2 * strays > len(objects) else "warning"
        )
        yield Finding(code, severity, f"Unknown {noun} ids", message)


def unlabelled_images(data: Dataset) -> Iterator[Finding]:
    """A few background images are usual. Many are more likely names that did not join."""
    names, total = data.origin.unlabelled, present(data.detections.image, len(data.images)).sum()
    fate = "They are taken as background, so every detection on them is a false positive."
    if names and data.images.checked is not None and at_50(data).protocol.unverified == "skip":
        verified = set(compress(data.images.names, data.images.checked))
        names = tuple(name for name in names if name not in verified)
        fate = "No class was checked in them, so every detection on them is left out."
    if len(names) >= max(3, 0.25 * total):
        message = (
            f"{len(names):,} of the {total:,} images with detections have no labels ({words.some(names)}). "
            f"{fate}"
        )
        yield Finding("unknown_images", "warning", "Many images have no labels", message)


def missing_verified_labels(data: Dataset) -> Iterator[Finding]:
    if data.origin.protocol == "open-images" and data.images.checked is None:
        message = (
            "Open Images counts a detection only if its class was checked in its image. Without the verified "
            "image labels every class counts as checked, so mAP is too low. Give them with `image_labels=`."
        )
        yield Finding("verified_labels", "warning", "No verified image labels", message)


def partial_results(data: Dataset) -> Iterator[Finding]:
    if not len(data.detections):
        yield Finding(
            "partial_results", "warning", "No detections", "The results are empty, so every class scores 0."
        )
        return
    # Results for a few classes leave many images empty too, so classes are asked about first.
    yield from islice(chain(_missing_classes(data), _missing_images(data)), 1)


def _missing_images(data: Dataset) -> Iterator[Finding]:
    found, objects, images = data.detections, data.objects, len(data.images)
    wanted, covered = present(objects.image, images), present(found.image, images) & data.images.known
    have, share = int((wanted & covered).sum()), (wanted & covered).sum() / max(wanted.sum(), 1)
    # A detector that writes few rows leaves some images empty by itself.
    expected_gap = np.exp(-len(found) / max(covered.sum(), 1) / 3)
    missing = np.flatnonzero(~covered[wanted])
    is_cut_off = len(missing) >= 5 and missing[-1] - missing[0] == len(missing) - 1
    if have and len(missing) >= 3 and (is_cut_off or 1 - share > min(0.5, max(0.1, expected_gap))):
        examples = words.some(data.images.names[k] for k in np.flatnonzero(wanted & ~covered))
        message = (
            f"There are results for {have:,} of {wanted.sum():,} images with objects, and none for "
            f"{examples}."
        )
        finding = Finding("partial_results", "warning", "Results for only some images", message)
        with_results = Subset([data.images.ids[k] for k in np.flatnonzero(present(found.image, images))])
        yield with_repair(finding, data, with_results, "On the images that have results")[0]


def _missing_classes(data: Dataset) -> Iterator[Finding]:
    result = at_50(data)
    counts, silent = result.objects, ~present(data.detections.label, len(data.classes))
    # Only objects on images with results count: elsewhere a class is silent because its images are.
    seen = present(data.detections.image, len(data.images))[data.objects.image]
    unanswered = silent[data.objects.label[seen]]
    if unanswered.sum() >= max(10, 0.2 * len(unanswered)) and not silent[counts > 0].all():
        names = words.some(data.classes.labels[k] for k in np.flatnonzero(silent & (counts > 0)))
        message = (
            f"There are results for {(~silent & (counts > 0)).sum()} of {(counts > 0).sum()} classes, and "
            f"none for {names}."
        )
        message += cost(
            result.map, float(mean_of_defined(result.ap[~silent], 0)), "On the classes that have results"
        )
        yield Finding("partial_results", "warning", "Results for only some classes", message)


def empty_classes(data: Dataset) -> Iterator[Finding]:
    result, labels = at_50(data), data.classes.labels
    unscored = (result.objects == 0) & data.classes.declared
    silent = (result.objects > 0) & (result.detections == 0)
    # A class may have rows that the protocol leaves out, such as crowds or unverified detections.
    objects = "objects that count" if unscored[data.objects.label].any() else "objects"
    detections = "detections that count" if silent[data.detections.label].any() else "detections"
    groups = {
        f"no {objects}, which most protocols leave out of the mean": unscored,
        f"objects but no {detections}, scoring 0 in the mean": silent,
    }
    parts = [
        f"{words.count(among.sum(), 'class')} with {what}: "
        f"{words.some(labels[k] for k in np.flatnonzero(among))}."
        for what, among in groups.items()
        if among.any()
    ]
    if parts:
        in_mean = f"The usual mean is over {words.count((result.objects > 0).sum(), 'class')}."
        yield Finding("empty_classes", "note", "Empty classes", " ".join([in_mean, *parts]))
