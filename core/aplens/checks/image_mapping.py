"""Image ids that mean something else: off by one, positions in the list, or the numbers in file names."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from aplens._util.arrays import Ints, present
from aplens._util.files import picture_stem
from aplens.checks.box_fit import Fits, perfect_fit
from aplens.checks.finding import Suspicion
from aplens.checks.repairs import MoveImages
from aplens.checks.scored import ScoredSample, findable_objects
from aplens.checks.sign_test import IMAGES_TO_TEST
from aplens.data import Dataset, Instances, Key
from aplens.data.sample import OverlapSample
from aplens.geometry import Keypoints

_OBJECTS = 1000


def image_mistakes(data: Dataset) -> Iterator[Suspicion]:
    # Either poses or their boxes may have a mistake of their own, which shows only once the ids are right.
    kinds = [ScoredSample, OverlapSample] if data.geometry is Keypoints else [OverlapSample]
    yield from islice(chain.from_iterable(_shown_by(kind, data, len(kinds)) for kind in kinds), 1)


def _shown_by(kind: type[OverlapSample], data: Dataset, kinds: int) -> Iterator[Suspicion]:
    objects = findable_objects(data)
    stated = kind(objects, data.detections, len(data.images), _OBJECTS)
    if data.images.known.all() and stated.fit() > max(
        0.1 * len(stated.objects), 1.5 * stated.elsewhere().fit()
    ):
        return
    meanings = dict(_meanings(data))
    for name, meaning in meanings.items():
        repair = MoveImages(tuple(meaning.items()))
        moved = repair(data).detections
        if (moved.image == data.detections.image).all() or data.images.known[moved.image].mean() <= 0.9:
            continue
        tried = OverlapSample(objects, moved, len(data.images), _OBJECTS, IMAGES_TO_TEST).image
        fits = _fits(kind, data, moved, tried)
        test = fits.test(kinds * len(meanings))
        # Among shuffled ids a few are 1 too high by chance.
        is_general = 3 * test.wins > len(tried)
        if fits.is_clear and test.is_lopsided and is_general:
            message = f"The detections lie on their objects only if the results' image ids {name}."
            yield Suspicion("unknown_images", "Image ids do not line up", message, repair, test)


def _fits(kind: type[OverlapSample], data: Dataset, moved: Instances, tried: Ints) -> Fits:
    """Both readings are held against the same objects."""
    images = len(data.images)
    objects = findable_objects(data)
    objects = objects.take(present(tried, images)[objects.image])
    stated, repaired = (kind(objects, rows, images, len(objects)) for rows in (data.detections, moved))
    chance = repaired.elsewhere().fit_by_image()
    return Fits(repaired.fit_by_image(), stated.fit_by_image(), chance, perfect_fit(repaired))


def _meanings(data: Dataset) -> Iterator[tuple[str, dict[Key, Key]]]:
    known = np.flatnonzero(data.images.known).tolist()
    ids = [key for k in known if isinstance(key := data.images.ids[k], int)]
    if not ids:
        return
    stems = {picture_stem(data.images.names[k]): data.images.ids[k] for k in known}
    yield (
        "are the numbers in the file names",
        {int(s): key for s, key in stems.items() if s.isdecimal() and len(s) < 30},
    )
    yield "are 1 too high", {key + 1: key for key in ids}
    yield "are 1 too low", {key - 1: key for key in ids}
    for first in (0, 1):
        yield f"count the images from {first}, instead of using their ids", dict(enumerate(ids, first))
