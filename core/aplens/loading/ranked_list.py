"""A textbook's ranked list as a `Dataset`, so that it goes through the same engine as real boxes."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from aplens._util import limits, words
from aplens._util.errors import InputError
from aplens._util.files import Node, read_text
from aplens.data import Classes, Dataset, Images, Instances, Origin
from aplens.data.account import Account
from aplens.formats.ranked_list import read_ranking
from aplens.geometry import Boxes

_BOX = np.array([10.0, 10.0, 100.0, 100.0])


def load_ranking(file: Node, objects: int) -> Dataset:
    ranking = read_ranking(read_text(file), str(file))
    data = from_ranking(ranking.correct, objects, ranking.scores)
    account = Account(left_out=tuple(replace(entry, side="results") for entry in ranking.left_out))
    return replace(data, origin=replace(data.origin, decisions=(ranking.order,), account=account))


def from_ranking(correct: Iterable[bool], objects: int, scores: ArrayLike | None = None) -> Dataset:
    """A textbook's ranked list as a dataset of one class, named "object".

    Args:
        correct: whether each detection is right, best score first.
        objects: how many there are to find.
        scores: one for each detection, which then decide the order.

    Returns:
        A dataset with stand-in boxes, which every protocol and analysis takes.

    Example:
        >>> aplens.evaluate(aplens.from_ranking([True, True, False, True], objects=5), "voc2012").map
        0.55
    """
    flags = list(correct)
    limits.enforce(len(flags), limits.RANKED_ROWS, "detections", "The ranked list")
    if any(flag not in (True, False) for flag in flags):
        raise InputError("A ranked list holds True for a right detection and False for a wrong one.")
    if not isinstance(objects, Integral) or objects < 1:
        raise InputError(f"The number of objects must be a whole number from 1, not {objects!r}.")
    limits.enforce(objects, limits.RANKED_ROWS, "objects", "The ranked list")
    hit = np.array(flags, bool)
    if hit.sum() > objects:
        raise InputError(
            f"The list has {words.count(hit.sum(), 'true positive')} but only "
            f"{words.count(objects, 'object')}. Each object can be found once, so raise the number of "
            "objects or mark some as false positives."
        )
    try:  # made-up scores stay above 0.5, clear of any protocol's floor
        score = np.linspace(1, 0.5, len(hit) + 2)[1:-1] if scores is None else np.array(scores, np.float64)
    except (TypeError, ValueError):
        score = np.array(np.nan)
    if score.shape != hit.shape or not np.isfinite(score).all():
        raise InputError("A ranked list needs one finite score for each detection.")

    # Each detection has an image of its own, so that no cap or tie rule can disturb the list.
    images = len(hit) + objects - int(hit.sum())
    image = np.concatenate([np.flatnonzero(hit), np.arange(len(hit), images)])
    return Dataset(
        Images.plain(list(range(1, images + 1)), np.full((images, 2), 120.0)),
        Classes.single(),
        Instances.of(Boxes(np.tile(_BOX, (objects, 1))), image=image),
        Instances.of(Boxes(np.tile(_BOX, (len(hit), 1))), image=np.arange(len(hit)), score=score),
        Origin("A ranked list", ranking=True),
    )
