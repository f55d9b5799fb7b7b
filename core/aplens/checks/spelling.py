"""One class under two names: one on each side, or both within a side."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Ints
from aplens.checks.finding import Suspicion
from aplens.checks.names import is_slip, plain_name
from aplens.checks.repairs import MergeClasses
from aplens.checks.sign_test import SignTest
from aplens.checks.votes import Votes, votes_of
from aplens.data import Classes, Dataset

Merges = dict[int, int]  # from the position of a stray spelling to that of the one to keep


def spelling_mistakes(data: Dataset) -> Iterator[Suspicion]:
    if not (merges := spellings(data)):
        return
    classes, (objects, detections) = data.classes, _rows_by_class(data)

    def described(k: int) -> str:
        rows = f"{words.count(objects[k], 'object')}, {words.count(detections[k], 'detection')}"
        return f'"{classes.labels[k][:80]}" ({rows})'

    pairs = [f"{described(stray)} with {described(kept)}" for stray, kept in merges.items()]
    rest = f"; and {len(pairs) - 3:,} more" if len(pairs) > 3 else ""
    message = (
        "Names that seem to mean one class are scored apart, so a detection under one misses an object under "
        f"the other. The repair merges {'; '.join(pairs[:3])}{rest}."
    )
    repair = MergeClasses(tuple((classes.ids[stray], classes.ids[kept]) for stray, kept in merges.items()))
    # Overlaps could have paired any class that only the results use with any that only the truth uses.
    pairings = math.prod(int(((a > 0) & (b == 0)).sum()) + 1 for a, b in permutations([objects, detections]))
    tests = []
    for stray, kept in merges.items():
        by_name_alone = plain_name(classes.names[stray]) == plain_name(classes.names[kept])
        tests.append(_test(votes_of(data), stray, kept, 2 * (len(merges) if by_name_alone else pairings)))
    test = min(tests, key=lambda test: (test.p_value, -test.wins))
    yield Suspicion("class_spelling", "A class is spelled two ways", message, repair, test)


def spellings(data: Dataset) -> Merges:
    """The classes that seem to be other spellings of a class."""
    classes, votes, (objects, detections) = data.classes, votes_of(data), _rows_by_class(data)
    same = _same_names(classes, votes, objects, detections)
    return _voted_names(classes, votes, objects > 0, detections > 0, same)


def _rows_by_class(data: Dataset) -> list[Ints]:
    return [np.bincount(rows.label, minlength=len(data.classes)) for rows in (data.objects, data.detections)]


def _same_names(classes: Classes, votes: Votes, objects: Ints, detections: Ints) -> Merges:
    """Names that differ only in form, unless the detector tells them apart."""
    first: dict[str, int] = {}
    merges = {}
    for k in np.lexsort((-detections, -objects)).tolist():
        if objects[k] + detections[k] and (kept := first.setdefault(plain_name(classes.names[k]), k)) != k:
            agreeing = min(((votes.predicted == j) & (votes.actual == j)).sum() for j in (k, kept))
            if 2 * _crossing(votes, k, kept).sum() >= agreeing:
                merges[k] = kept
    return merges


def _voted_names(
    classes: Classes, votes: Votes, has_objects: Flags, has_detections: Flags, earlier: Merges
) -> Merges:
    """Adds the classes that only one side uses, and whose votes go mostly to one other class."""
    on_both = has_objects & has_detections
    shared = on_both[votes.predicted] & on_both[votes.actual]
    # Where the shared names disagree too, the results were written with the wrong list of names.
    names_hold = 2 * (votes.predicted == votes.actual)[shared].sum() >= shared.sum()
    pairs = Counter(zip(votes.predicted[~shared].tolist(), votes.actual[~shared].tolist(), strict=True))
    cast = np.bincount(np.concatenate([votes.predicted, votes.actual]), minlength=len(classes))
    merges = dict(earlier)
    for (predicted, actual), count in pairs.most_common():
        stray, kept = (actual, predicted) if has_objects[predicted] else (predicted, actual)
        if 2 * count <= cast[stray] or stray in merges.values() or merges.keys() & {stray, kept}:
            continue
        # Unlike names need more: no numbers that join the sides, and each name on one side only.
        is_renamed = (
            names_hold
            and isinstance(classes.ids[predicted], str)
            and not (on_both[stray] or on_both[kept])
            and count >= 2
            and 2 * count > cast[kept]
        )
        if is_renamed or is_slip(classes.names[stray], classes.names[kept]):
            merges[stray] = kept
    return merges


def _crossing(votes: Votes, one: int, other: int) -> Flags:
    return np.asarray(
        ((votes.predicted == one) & (votes.actual == other))
        | ((votes.predicted == other) & (votes.actual == one))
    )


def _test(votes: Votes, stray: int, kept: int, alternatives: int) -> SignTest:
    """The votes between the two names, against the stray one's other votes and against chance."""
    crossing = _crossing(votes, stray, kept)
    others = votes.by_image(((votes.predicted == stray) | (votes.actual == stray)) & ~crossing)
    chance = votes.by_chance.by_image(_crossing(votes.by_chance, stray, kept))
    return SignTest.of(votes.by_image(crossing), np.maximum(others, chance), alternatives)
