"""Class numbers that mean something else, found from the objects that detections lie on."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints, best_rows
from aplens.checks.finding import Finding
from aplens.checks.repairs import MoveClasses
from aplens.data import COCO_IDS, Classes, Dataset, Key
from aplens.data.sample import OverlapSample
from aplens.data.transforms import Transform

_OBJECTS = 40_000
Mapping = dict[int, int]  # from a class's position in the results' terms to its true position


def class_mistakes(data: Dataset) -> Iterator[tuple[Finding, Transform]]:
    sample = OverlapSample(data.objects, data.detections, len(data.images), _OBJECTS)
    predicted, actual = sample.votes()
    if (predicted != actual).sum() < 3:
        return
    classes = data.classes
    used = np.flatnonzero(np.bincount(data.detections.label, minlength=len(classes))).tolist()
    voted = _completed(_voted(sample, predicted, actual), used, classes)
    patterns = {name: _completed(mapping, used, classes) for name, mapping in _patterns(classes, used)}

    def agreement(table: Ints) -> int:
        return int((table[predicted] == actual).sum())

    def is_clear(table: Ints, free_choices: bool) -> bool:
        moved = table[predicted] != predicted
        # A mapping that was fitted to the votes gets one vote for each class for nothing.
        given = len(np.unique(predicted[moved])) if free_choices else 0
        gained, lost = (table[predicted] == actual)[moved].sum() - given, (predicted == actual)[moved].sum()
        return bool(gained >= 3 * lost + 3 + 2 * free_choices and gained >= 0.4 * (moved.sum() - given))

    name, table = max(patterns.items(), key=lambda item: agreement(item[1]))
    beats_pattern = is_clear(voted, True) and agreement(table) < 0.9 * agreement(voted)
    if beats_pattern or not is_clear(table, False):
        name, table = "are in another order", voted
        if not is_clear(voted, True):
            return
    moves = Counter(predicted[(table[predicted] == actual) & (predicted != actual)].tolist())
    examples = words.some(f"{classes.labels[k]} → {classes.labels[table[k]]}" for k, _ in moves.most_common())
    message = (
        f"The results' classes {name}: {examples}. Of {len(predicted):,} objects with a detection on them, "
        f"{agreement(table):,} get the right class that way, and {(predicted == actual).sum():,} as stated."
    )
    moved = tuple((classes.ids[k], classes.ids[table[k]]) for k in used if table[k] != k)
    yield Finding("class_mapping", "error", "Class ids do not line up", message), MoveClasses(moved)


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


def _voted(sample: OverlapSample, predicted: Ints, actual: Ints) -> Mapping:
    """Strongest vote first, one to one. Every detection on an object helps to break ties."""
    weight: Counter[tuple[int, int]] = Counter()
    for pair in zip(predicted.tolist(), actual.tolist(), strict=True):
        weight[pair] += 100
    pairs = sample.pairs()
    best = best_rows(pairs.detection, pairs.iou, len(sample.detections))
    pairs = pairs.take(best[best >= 0])
    labels = sample.detections.label[pairs.detection].tolist(), sample.objects.label[pairs.object].tolist()
    for label, truth, iou in zip(*labels, pairs.iou.tolist(), strict=True):
        weight[label, truth] += round(60 * iou)
    if (predicted == actual).mean() > 0.3:  # mostly right, so a class moves only on strong evidence
        for label in set(labels[0]):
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
