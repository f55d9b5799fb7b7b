"""Which image of the results is which image of the ground truth, and how large it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, present
from aplens._util.errors import InputError
from aplens._util.files import without_picture_suffix
from aplens.data import Key
from aplens.formats.side import ImageRef, Side
from aplens.loading.names import match_names

_COPY = re.compile(r"(.+?)(?: -)?(?: [Cc]opy(?: \d+)?| ?\(\d+\))+")


@dataclass(frozen=True, eq=False)
class JoinedImages:
    refs: list[ImageRef]  # in image order
    known: Flags
    size: Floats  # as far as either side states it
    of_truth: Ints  # the position in `refs` of each of that side's images
    of_results: Ints
    by_id: bool
    complete: bool  # the ground truth, or a list, names every image
    unlabelled: list[str]  # images that only the results have, taken as background
    decisions: list[str]


def join_images(truth: Side, results: Side, image_list: Sequence[ImageRef] | None) -> JoinedImages:
    refs = list(truth.images)
    listed = truth.listed_images
    known = [not listed or position < listed for position in range(len(refs))]
    if image_list is not None:
        found = listed_among(image_list, refs, truth.path)
        backgrounds = [ref for ref, position in zip(image_list, found, strict=True) if position < 0]
        known = (np.isin(np.arange(len(refs)), found) & known).tolist() + [True] * len(backgrounds)
        refs += backgrounds

    found, by_id = match_images(results.images, refs, results.path)
    strangers = np.flatnonzero(found < 0)
    found[strangers] = len(refs) + np.arange(len(strangers))
    complete = bool(listed) or image_list is not None
    refs += [results.images[k] if by_id else ImageRef(None, results.images[k].shown) for k in strangers]
    known += [not complete] * len(strangers)

    size = np.array([(ref.width, ref.height) for ref in refs]).reshape(-1, 2)
    stated = np.array([(ref.width, ref.height) for ref in results.images]).reshape(-1, 2)
    size[found] = np.where(size[found] > 0, size[found], stated)
    size[~((size > 0) & (size < 2**31)).all(axis=1)] = np.nan

    decisions = [] if by_id or not results.images else ["images joined by file name"]
    unlabelled = [] if complete else [results.images[k].shown for k in strangers]
    if unlabelled:
        decisions.append(f"{words.count(len(unlabelled), 'image')} without labels taken as background")
    order = sorted(range(len(refs)), key=lambda k: _image_order(refs[k]))
    place = np.argsort(order).astype(np.int32)
    of_truth = place[: len(truth.images)]
    return JoinedImages(
        [refs[k] for k in order],
        np.array(known, bool)[order],
        size[order],
        of_truth,
        place[found],
        by_id,
        complete,
        unlabelled,
        decisions,
    )


def _image_order(ref: ImageRef) -> tuple[bool, int, str]:
    if isinstance(ref.id, int):
        return False, ref.id, ""
    return True, 0, ref.id or without_picture_suffix(ref.shown)


def match_images(wanted: Sequence[ImageRef], have: Sequence[ImageRef], where: object) -> tuple[Ints, bool]:
    """For each wanted image its position among the others, or -1; and whether that went by id.

    Ids are taken as stated, unless the wanted images have names or no id is shared.
    """
    position: dict[Key | None, int] = {ref.id: k for k, ref in enumerate(have) if ref.id is not None}
    ids = [int(ref.shown) if ref.id is None and _is_number(ref.shown) else ref.id for ref in wanted]
    by_id = np.array([position.get(key, -1) for key in ids], np.int64)
    numbered = all(ref.name is None and isinstance(ref.id, int) for ref in wanted)
    if position and (by_id >= 0).any() and numbered:
        return by_id, True
    by_name = match_names(wanted, have, where)
    named = all(ref.id is not None and ref.name for ref in wanted) and (by_name >= 0).any()
    ids_do_better = (by_id >= 0).sum() > (by_name >= 0).sum() or not (by_name >= 0).any()
    if position and not named and ids_do_better:
        return by_id, True
    return by_name, False


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 30


def listed_among(image_list: Sequence[ImageRef], images: Sequence[ImageRef], truth: object) -> Ints:
    """For each entry of the list, the position of its image, or -1."""
    found = match_names(image_list, images, "The image list")
    if (found < 0).all():
        raise InputError(
            f"{truth}: none of its images is in the image list, which has "
            f"{words.some(ref.shown for ref in image_list)}. Check that the list belongs to these "
            "annotations."
        )
    return found


def unmatched_folders(truth: Side, results: Side, images: JoinedImages) -> Iterator[str]:
    """A whole subfolder that the other side has nothing for may be another split, or an old copy."""
    sides = [
        (
            truth,
            images.of_truth,
            images.of_results,
            "The results name no image of",
            "objects count as missed",
        ),
        (
            results,
            images.of_results,
            images.of_truth,
            "The ground truth has no image of",
            "detections find nothing",
        ),
    ]
    for side, own, others, lead, effect in sides:
        if not side.path.is_dir():
            continue
        has_rows = present(side.rows.image, len(side.images)) & images.known[own]
        is_joined = present(others, len(images.refs))[own]
        folders = [ref.shown.rpartition("/")[0] for ref in side.images]
        joined = set(compress(folders, is_joined))
        if joined and (alone := sorted(set(compress(folders, has_rows)) - joined)):
            names = words.some(folder or "." for folder in alone)
            yield f"{lead} {names} in {side.path}, so its {effect}. If it does not belong there, move it out."


def copied_labels(truth: Side, images: JoinedImages) -> Iterator[str]:
    """A file manager names a copy `a copy` or `a (1)`."""
    names = {ref.shown for ref in truth.images}
    has_results = present(images.of_results, len(images.refs))[images.of_truth]
    copies = [
        ref.shown
        for ref in compress(truth.images, ~has_results)
        if (copy := _COPY.fullmatch(ref.shown)) and copy[1] in names
    ]
    if copies and truth.path.is_dir():
        yield (
            f"{words.some(copies)} in {truth.path} may be a copy of another label. No results name it, so "
            "its objects count as missed. If it is a copy, move it out."
        )
