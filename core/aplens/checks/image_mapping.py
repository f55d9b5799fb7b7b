"""Image ids that mean something else: off by one, positions in the list, or the numbers in file names."""

from collections.abc import Iterator

import numpy as np

from aplens._util.files import picture_stem
from aplens.checks.finding import Finding
from aplens.checks.repairs import MoveImages
from aplens.data import Dataset, Key
from aplens.data.sample import OverlapSample
from aplens.data.transforms import Transform

_OBJECTS = 1000


def image_mistakes(data: Dataset) -> Iterator[tuple[Finding, Transform]]:
    def share(data: Dataset) -> tuple[float, float]:
        """The fit for each object tried, and how far above chance that is in objects."""
        sample = OverlapSample(data.objects, data.detections, len(data.images), _OBJECTS)
        return sample.fit() / max(len(sample.objects), 1), sample.fit() - 3 * sample.elsewhere().fit()

    stated = share(data)[0]
    if stated > 0.1 and data.images.known.all():
        return
    for name, meaning in _meanings(data):
        repair = MoveImages(tuple(meaning.items()))
        mended = repair(data)
        fit, above_chance = share(mended)
        if (
            fit > max(3 * stated, 0.1)
            and above_chance > 4
            and mended.images.known[mended.detections.image].mean() > 0.9
        ):
            message = f"The detections lie on their objects only if the results' image ids {name}."
            yield Finding("unknown_images", "error", "Image ids do not line up", message), repair
            return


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
