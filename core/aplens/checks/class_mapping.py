"""Class numbers that mean something else, found from the objects that detections lie on."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats, Ints, best_rows
from aplens.checks.finding import Suspicion
from aplens.checks.repairs import MoveClasses
from aplens.checks.sign_test import SignTest, binomial_tail
from aplens.checks.spelling import spellings
from aplens.checks.votes import Votes, votes_of
from aplens.data import COCO_IDS, Classes, Dataset, Key

Mapping = dict[int, int]  # from a class's position in the results' terms to its true position


class _Support(NamedTuple):
    """Each pair of classes that a detection and the object under it have, with a weight."""

    predicted: Ints
    actual: Ints
    image: Ints
    weight: Ints


def class_mistakes(data: Dataset) -> Iterator[Suspicion]:
    votes, classes = votes_of(data), data.classes
    predicted, actual = votes.predicted, votes.actual
    if (predicted != actual).sum() < 3:
        return
    used = np.flatnonzero(np.bincount(data.detections.label, minlength=len(classes))).tolist()
    support, is_mostly_right = _support(votes), bool((predicted == actual).mean() > 0.3)
    voted = _completed(_voted(support, is_mostly_right), used, classes)
    patterns = {name: _completed(mapping, used, classes) for name, mapping in _patterns(classes, used)}

    def agreement(table: Ints) -> int:
        return int((table[predicted] == actual).sum())

    name, table = max(patterns.items(), key=lambda item: agreement(item[1]))
    vote_is_clear = _is_clear(voted, votes, is_fitted=True)
    # The patterns and the vote each get half of the false-alarm rate.
    if _is_clear(table, votes, is_fitted=False) and not (
        vote_is_clear and agreement(table) < 0.9 * agreement(voted)
    ):
        test = SignTest.of(*_agreement_by_image(table, votes), 2 * len(patterns))
    elif vote_is_clear:
        name, table = "are in another order", voted
        test = _held_out_test(votes, support, is_mostly_right, classes)
    else:
        return
    # Under a fixed camera, one misread object casts the same vote in every frame.
    if is_mostly_right and not test.is_lopsided:
        return
    moves = Counter(predicted[(table[predicted] == actual) & (predicted != actual)].tolist())
    if moves.keys() <= spellings(data).keys():  # that is another finding
        return
    examples = words.some(f"{classes.labels[k]} → {classes.labels[table[k]]}" for k, _ in moves.most_common())
    message = (
        f"The results' classes {name}: {examples}. Of {len(predicted):,} objects with a detection on them, "
        f"{agreement(table):,} get the right class that way, and {(predicted == actual).sum():,} as stated."
    )
    repair = MoveClasses(tuple((classes.ids[k], classes.ids[table[k]]) for k in used if table[k] != k))
    yield Suspicion("class_mapping", "Class ids do not line up", message, repair, test)


def _is_clear(table: Ints, votes: Votes, is_fitted: bool) -> bool:
    """Whether the mapping is worth a finding at all."""
    moved = table[votes.predicted] != votes.predicted
    predicted, actual = votes.predicted[moved], votes.actual[moved]
    # A mapping that was fitted to the votes gets one vote for each class for nothing.
    free = len(np.unique(predicted)) if is_fitted else 0
    gained, cast = int((table[predicted] == actual).sum()) - free, len(predicted) - free
    if gained < 3 * (predicted == actual).sum() + (5 if is_fitted else 3) or gained < 0.4 * cast:
        return False
    # With few classes, labels drawn at random agree often.
    by_chance = (np.bincount(votes.actual, minlength=len(table)) / len(votes.actual))[table[predicted]].mean()
    return binomial_tail(gained, cast, min(by_chance, 0.4)) < 0.01


def _agreement_by_image(table: Ints, votes: Votes) -> tuple[Floats, Floats]:
    """In the classes that move: under the mapping, and the higher of that as stated and that by chance."""

    def agreeing(votes: Votes, meant: Ints) -> Floats:
        return votes.by_image((table[votes.predicted] != votes.predicted) & (meant == votes.actual))

    chance = agreeing(votes.by_chance, table[votes.by_chance.predicted])
    return agreeing(votes, table[votes.predicted]), np.maximum(agreeing(votes, votes.predicted), chance)


def _held_out_test(votes: Votes, support: _Support, is_mostly_right: bool, classes: Classes) -> SignTest:
    """A fitted mapping is one of countless, so each image judges only the one fitted to earlier images."""
    order, start = votes.sample.image, 1
    mapped, rival = np.zeros(votes.images), np.zeros(votes.images)
    while start < len(order):
        is_earlier = np.isin(support.image, order[:start])
        mapping = _voted(_Support(*(column[is_earlier] for column in support)), is_mostly_right)
        judges = order[start : start + 1 + start // 2]
        agreement = _agreement_by_image(_completed(mapping, [], classes), votes)
        mapped[judges], rival[judges] = (counts[judges] for counts in agreement)
        start += len(judges)
    return SignTest.of(mapped, rival, 2)


def _patterns(classes: Classes, used: list[int]) -> Iterator[tuple[str, Mapping]]:
    """The usual mix-ups. Where classes have no numbers, their positions stand in."""
    declared = np.flatnonzero(classes.declared).tolist()
    numbered = all(isinstance(classes.ids[k], int) for k in declared)
    number = {k: key if numbered else k for k, key in enumerate(classes.ids)}
    stated = {k: value for k in used if isinstance(value := number[k], int)}
    by_number = {number[k]: k for k in declared}
    meanings: dict[str, dict[Key, int]] = {}
    for shift in (1, -1, 2, -2):
        name = f"are numbered {abs(shift)} too {'high' if shift > 0 else 'low'}"
        meanings[name] = {int(value) + shift: k for value, k in by_number.items()}
    for first in (0, 1):
        meanings[f"count the categories from {first}, instead of using their ids"] = dict(
            enumerate(declared, first)
        )
        by_name = sorted(declared, key=lambda k: classes.names[k].lower())
        meanings[f"count the names in alphabetical order from {first}"] = dict(enumerate(by_name, first))
    meanings["are COCO's ids 1-90, not 80 consecutive ones"] = dict(zip(COCO_IDS, declared, strict=False))
    for name, meaning in meanings.items():
        yield name, {k: meaning[value] for k, value in stated.items() if value in meaning}


def _support(votes: Votes) -> _Support:
    """The votes, and with less weight every detection on an object, which helps to break ties."""
    sample = votes.sample
    pairs = sample.pairs()
    best = best_rows(pairs.detection, pairs.iou, len(sample.detections))
    pairs = pairs.take(best[best >= 0])
    return _Support(
        np.concatenate([votes.predicted, sample.detections.label[pairs.detection]]),
        np.concatenate([votes.actual, sample.objects.label[pairs.object]]),
        np.concatenate([votes.image, sample.objects.image[pairs.object]]),
        np.concatenate([np.full(len(votes.image), 100), np.round(60 * pairs.iou).astype(np.int64)]),
    )


def _voted(support: _Support, is_mostly_right: bool) -> Mapping:
    """Strongest vote first, one to one."""
    keys, group = np.unique(support.predicted.astype(np.int64) << 32 | support.actual, return_inverse=True)
    totals = np.bincount(group, support.weight).tolist()
    weight = Counter({divmod(key, 1 << 32): total for key, total in zip(keys.tolist(), totals, strict=True)})
    if is_mostly_right:  # then a class moves only on strong evidence
        for label in np.unique(support.predicted).tolist():
            weight[label, label] = 3 * weight[label, label] + 400
    mapping: Mapping = {}
    taken = set()
    for (label, truth), _ in weight.most_common():
        if label not in mapping and truth not in taken:
            mapping[label] = truth
            taken.add(truth)
    return mapping


def _completed(mapping: Mapping, used: list[int], classes: Classes) -> Ints:
    """As a table. A class without evidence stays or, where its place is taken, gets one that is free."""
    table = np.arange(len(classes))
    table[list(mapping)] = list(mapping.values())
    taken = set(mapping.values())
    displaced = [k for k in used if k not in mapping and k in taken]
    free = sorted(set(range(len(classes))) - taken - (set(used) - set(mapping)))
    table[displaced[: len(free)]] = free[: len(displaced)]
    return table
