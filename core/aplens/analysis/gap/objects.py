"""From one ground truth's objects to another's on the same images and classes, one kind of edit at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, inverse
from aplens.analysis.compare import NOISE, shapes_differ
from aplens.analysis.gap.change import Change, Move, Names, Touched
from aplens.analysis.gap.joining import pair_objects
from aplens.data import Dataset, Instances
from aplens.engine import evaluate
from aplens.geometry import Boxes
from aplens.protocols.protocol import SIZE_RANGES, Protocol

_ALIKE = 0.9  # the share of objects that must agree on a shift


def edits(start: Dataset, end: Dataset, names: Names) -> Iterator[Move]:
    """Each keeps the detections of `start`."""
    partner = pair_objects(start, end.objects, by_class=True)[0]
    data, target = start, end.objects.take(partner[partner >= 0])
    if (lost := partner < 0).any():
        data = replace(start, objects=start.objects.take(~lost))
        yield Move(data, _one_sided("lost", start.objects, np.flatnonzero(lost), names))
    for edit in (_classes, _crowd_flags, _difficult_flags, _coordinates, _areas):
        for move in edit(data, target, end, names):
            data = move.data
            yield move
    if (added := inverse(partner, len(end.objects)) < 0).any():
        objects = Instances.concatenate([data.objects, end.objects.take(added)], data.geometry)
        rows = np.arange(len(data.objects), len(objects))
        yield Move(replace(data, objects=objects), _one_sided("added", objects, rows, names))


def _one_sided(what: str, objects: Instances, rows: np.ndarray, names: Names) -> Change:
    is_added, own, count = what == "added", objects.take(rows), words.count(len(rows), "object")
    holder, other = names[::-1] if is_added else names
    kinds = {
        "small": own.area <= SIZE_RANGES["small"][1],
        "marked as crowds": own.crowd,
        "marked as difficult": own.difficult,
    }
    shares = [f"{flags.sum():,} {kind}" for kind, flags in kinds.items() if flags.any()]
    return Change(
        "ground truth",
        f"objects_{what}",
        f"Objects {what}",
        (f"{count} absent", "counted") if is_added else (f"{count} counted", "absent"),
        "An object that one ground truth lacks cannot be missed there, and a detection of it is a false "
        "positive.",
        f"{count} that {other} lacks",
        f"Only {holder} has {count}{f' ({words.some(shares)})' if shares else ''}.",
        (Touched("objects", "after" if is_added else "before", rows, f"only {holder} has it"),),
    )


def _in_place(data: Dataset, objects: Instances, differs: Flags, change: Change, note: str) -> Move:
    touched = Touched("objects", "both", np.flatnonzero(differs), note)
    return Move(replace(data, objects=objects), change._replace(touched=(touched,)))


def _classes(data: Dataset, target: Instances, _: Dataset, names: Names) -> Iterator[Move]:
    if (differs := data.objects.label != target.label).any():
        count, labels = words.count(differs.sum(), "object"), data.classes.labels
        swaps, times = np.unique(
            [data.objects.label[differs], target.label[differs]], axis=1, return_counts=True
        )
        commonest = (
            f"{labels[swaps[0, k]]} → {labels[swaps[1, k]]} ({times[k]:,})" for k in np.argsort(-times)
        )
        change = Change(
            "ground truth",
            "object_classes",
            "Objects' classes",
            (f"as in {names[0]}", f"{count} relabelled"),
            "The same object has another class in the two ground truths.",
            f"another class for {count}",
            f"The class of {count} differs: {words.some(commonest, 3)}.",
        )
        yield _in_place(data, replace(data.objects, label=target.label), differs, change, "its class differs")


def _crowd_flags(data: Dataset, target: Instances, _: Dataset, names: Names) -> Iterator[Move]:
    return _flags("crowd", data, target, names)


def _difficult_flags(data: Dataset, target: Instances, _: Dataset, names: Names) -> Iterator[Move]:
    return _flags("difficult", data, target, names)


def _flags(flag: str, data: Dataset, target: Instances, names: Names) -> Iterator[Move]:
    old, new = getattr(data.objects, flag), getattr(target, flag)
    if (differs := old != new).any():
        only = [
            f"Only {name} has the flag on {words.count(n, 'object')}."
            for n, name in zip(((old & ~new).sum(), (new & ~old).sum()), names, strict=True)
            if n
        ]
        change = Change(
            "ground truth",
            f"{flag}_flags",
            f"{flag.capitalize()} flags",
            (f"on {old.sum():,}", f"on {words.count(new.sum(), 'object')}"),
            f"Many formats have no {flag} flag, so a conversion turns such an object into an ordinary one.",
            f"the {flag} flags of {words.count(differs.sum(), 'object')}",
            " ".join(only),
        )
        yield _in_place(
            data, data.objects.with_columns(**{flag: new}), differs, change, f"its {flag} flag differs"
        )


def _coordinates(data: Dataset, target: Instances, end: Dataset, names: Names) -> Iterator[Move]:
    if not (differs := shapes_differ(data.objects.geometry, target.geometry)).any():
        return
    moved, count = target.geometry.bounds - data.objects.geometry.bounds, words.count(differs.sum(), "object")
    unit = "of the image" if data.images.relative.any() else "px"
    is_whole = [
        np.array_equal(own.bounds, own.bounds.round()) for own in (data.objects.geometry, target.geometry)
    ]
    is_rounded = sum(is_whole) == 1
    if (shift := _common_shift(moved, is_rounded)).any():
        by = ", ".join(
            f"{side} {value:+.3g}" for side, value in zip("xywh", shift.tolist(), strict=True) if value
        )
        how, evidence = "shifted", f"In {names[1]}, objects are shifted alike: {by} {unit}."
        if data.geometry is Boxes and _detections_follow(data, end, shift):
            data = replace(
                data,
                detections=replace(data.detections, geometry=Boxes(data.detections.geometry.box + shift)),
            )
            evidence += " So are its detections, which move with them here."
    else:
        is_rounded = is_rounded and np.abs(moved).max() < 2
        how = "rounded" if is_rounded else "differing"
        evidence = (
            f"{names[is_whole[1]]} has whole pixels, and {names[is_whole[0]]} has not."
            if is_rounded
            else f"The shapes of {count} differ, their bounds by up to {np.abs(moved).max():.2g} {unit}."
        )
    change = Change(
        "ground truth",
        "coordinates",
        "Coordinates",
        (f"as in {names[0]}", f"{how}, as in {names[1]}"),
        "A conversion may round coordinates, or count pixels from 1. That changes the overlaps of small "
        "objects most.",
        f"{how} coordinates",
        evidence,
    )
    yield _in_place(
        data, replace(data.objects, geometry=target.geometry), differs, change, "its shape differs"
    )


def _common_shift(moved: Floats, is_rounded: bool) -> Floats:
    """What nearly all objects' x, y, w, h are moved by, or zeros. Cutting off decimals is no shift."""
    shift = np.median(moved, axis=0)
    shift = np.where(np.abs(shift) > 0.75, shift.round(), 0) if is_rounded else shift.round(6)
    room = 1 if is_rounded else 0.01 * np.abs(shift).max()
    return shift if (np.abs(moved - shift).max(axis=1) <= room).mean() >= _ALIKE else np.zeros(4)


def _detections_follow(start: Dataset, end: Dataset, shift: Floats) -> bool:
    """Whether each model's boxes lie on its own ground truth, and not both on one of the two."""

    def offset(data: Dataset) -> Floats:
        matches = evaluate(data, Protocol()).matches_at(0.5)
        found = np.flatnonzero(matches.found_objects)
        errors = data.detections.geometry.box[matches.taken_by[found]] - data.objects.geometry.box[found]
        return np.asarray(np.median(errors, axis=0)) if len(found) else np.zeros(4)

    if not (start.origin.scored and end.origin.scored):
        return False
    difference = offset(end) - offset(start)
    return bool(np.linalg.norm(difference) < np.linalg.norm(difference + shift))


def _areas(data: Dataset, target: Instances, _: Dataset, names: Names) -> Iterator[Move]:
    old, new = data.objects.area, target.area
    if (differs := np.abs(old - new) > NOISE * np.maximum(old, 1)).any():
        bounds = SIZE_RANGES["medium"]
        resized = int((np.searchsorted(bounds, old) != np.searchsorted(bounds, new)).sum())
        change = Change(
            "ground truth",
            "area_field",
            "The area field",
            (f"as in {names[0]}", f"as in {names[1]}"),
            "COCO sorts objects into small, medium and large by their area field. That is often a "
            "mask's area, and a conversion replaces it with the box's.",
            "the objects' area field",
            f"The area of {words.count(differs.sum(), 'object')} differs; {resized:,} change their size.",
        )
        yield _in_place(
            data, replace(data.objects, stated_area=target.stated_area), differs, change, "its area differs"
        )
