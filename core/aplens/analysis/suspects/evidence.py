"""Where the labels and the detections disagree, and how strongly that speaks against a label."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, Ints, best_rows, pick
from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.data.dataset import measure_of
from aplens.data.transforms import NMS
from aplens.data.verified import of_checked_class, of_incomplete_class
from aplens.engine import BACKGROUND_IOU, Matches, Verdict
from aplens.geometry import Overlaps
from aplens.protocols.protocol import Protocol

KINDS = {
    "missing label": "a confident detection with no object",
    "other class": "a confident detection of another class on the object",
    "bad fit": "a confident detection of the object's class that overlaps it too little",
    "written twice": "two labels of one class in one place",
}
MISSING, OTHER_CLASS, BAD_FIT, TWICE = range(4)

# A detection that outscores fewer of the true positives than this speaks neither for a label nor against it.
_LEAST_CONFIDENCE = 0.05
_FEWEST_HEARD = 50  # false positives, however few the true ones are
_SAME_THING = 0.5  # two shapes that overlap this much are taken to show one thing
_SAME_THING_OF_CLASS = 0.3  # for two detections of one class, neither of which has a label
_TWINS, _TWINS_IF_BOTH_FOUND = 0.7, 0.9
_AT_FULL_STRENGTH = 2


class Evidence(NamedTuple):
    """A row for each suspect. -1 stands for none."""

    kind: Ints
    object: Ints  # the label in doubt
    detection: Ints  # the one that speaks against it
    twin: Ints  # the earlier label that it repeats
    iou: Floats  # with that detection or twin; for a missing label, with the nearest object
    strength: Floats

    def take(self, rows: Ints) -> "Evidence":
        columns: list[Any] = [column[rows] for column in self]
        return Evidence(*columns)


def _joined(*parts: Evidence) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


@cached(keep=2)
def ranked_evidence(data: Dataset, rules: Protocol) -> Evidence:
    """The strongest first."""
    matches, objects = Matches(data, rules), data.objects
    confidence = _confidence(matches)
    support = pick(confidence, matches.taken_by, 0.0)
    is_plain = matches.counted_objects & ~(objects.crowd | objects.difficult | objects.geometry.unlabelled)

    twice = _written_twice(matches, is_plain, support)
    # From here on, twins are one label.
    np.maximum.at(support, twice.twin, support[twice.object])
    is_plain[twice.object] = False

    pairs = matches.overlaps_across_classes
    is_witness = _witnesses(matches, pairs, confidence)
    pairs = pairs.take(is_witness[pairs.detection])
    disputed, is_explained = _disputed(matches, pairs, is_plain, confidence, support)
    missing = _missing(data, pairs, is_witness & ~is_explained, confidence, disputed.detection)

    found = _joined(missing, disputed, twice)
    score = pick(data.detections.score, found.detection, np.inf)
    order = np.lexsort((-score, -found.strength))
    image = np.maximum(pick(objects.image, found.object, 0), pick(data.detections.image, found.detection, 0))
    found = found._replace(strength=found.strength * _turns(image * len(KINDS) + found.kind, order))
    return found.take(order[np.argsort(-found.strength[order], kind="stable")])


def _turns(group: Ints, order: Ints) -> Floats:
    """Many suspects of one kind on one image mostly have one cause, so all but the first few count less."""
    place = np.empty(len(order))
    place[order] = pd.Series(group[order]).groupby(group[order]).cumcount() + 1
    return np.minimum(_AT_FULL_STRENGTH / place, 1)


def _confidence(matches: Matches) -> Floats:
    """The share of the true positives that each detection outscores, which no rescaling of scores changes."""
    score = matches.data.detections.score
    of_tp = np.sort(score[matches.having(Verdict.TP)])
    # A few lucky true positives among thousands of guesses must not make those guesses confident.
    of_fp, most = score[matches.having(Verdict.FP)], max(len(of_tp), _FEWEST_HEARD)
    rows = np.flatnonzero(score >= (np.partition(of_fp, -most)[-most] if len(of_fp) > most else -np.inf))
    # A tie counts half, and so does the detection itself, which leaves an answer where there are few or none.
    below, not_above = (np.searchsorted(of_tp, score[rows], side) for side in ("left", "right"))
    share = (below + not_above + 1) / (2 * len(of_tp) + 2)
    confidence = np.zeros(len(score))
    confidence[rows] = np.where(share >= _LEAST_CONFIDENCE, share, 0)
    return confidence


def _written_twice(matches: Matches, is_plain: Flags, support: Floats) -> Evidence:
    """Of two labels the later one is the suspect, whichever of them the detector finds."""
    objects, measure = matches.data.objects, measure_of(matches.protocol)
    pairs = objects.overlaps(objects, len(matches.data.images), _TWINS, measure=measure)
    later, earlier = pairs.detection, pairs.object
    both_found = np.minimum(support[later], support[earlier])
    is_close = pairs.iou >= np.where(both_found > 0, _TWINS_IF_BOTH_FOUND, _TWINS)
    rows = np.flatnonzero((earlier < later) & is_plain[later] & is_plain[earlier] & is_close)
    rows = _best_of_each(rows, later, pairs.iou, len(objects))
    strength = (pairs.iou[rows] - _SAME_THING) / (1 - _SAME_THING) * (1 - both_found[rows])
    kind, none = np.full(len(rows), TWICE), np.full(len(rows), -1)
    return Evidence(kind, later[rows], none, earlier[rows], pairs.iou[rows], strength)


def _witnesses(matches: Matches, pairs: Overlaps, confidence: Floats) -> Flags:
    """The confident false positives, but for duplicates and those where the labels claim nothing.

    The files decide that, and not the protocol: one that drops crowds makes no label of them wrong.
    """
    data, detections = matches.data, matches.data.detections
    is_witness = matches.having(Verdict.FP) & (confidence > 0) & data.classes.declared[detections.label]
    is_witness &= of_checked_class(data) & ~of_incomplete_class(data) & ~detections.geometry.empty
    pairs = pairs.take(is_witness[pairs.detection])
    same_class = detections.label[pairs.detection] == data.objects.label[pairs.object]
    in_region = (pairs.cover >= _SAME_THING) & (same_class | data.objects.crowd[pairs.object])
    is_witness[pairs.detection[in_region | (same_class & matches.passes(pairs.iou))]] = False
    return is_witness


def _disputed(
    matches: Matches, pairs: Overlaps, is_plain: Flags, confidence: Floats, support: Floats
) -> tuple[Evidence, Flags]:
    """The labels of another class or with a bad fit; and the detections that some label accounts for."""
    data, detection, label = matches.data, pairs.detection, pairs.object
    same_class = data.detections.label[detection] == data.objects.label[label]
    lies_on = pairs.iou >= min(_SAME_THING, matches.threshold)
    # Beside a label that has its own detection, another one shows a neighbour.
    is_about = lies_on | (same_class & (pairs.iou >= BACKGROUND_IOU) & (support[label] == 0))
    is_explained = np.zeros(len(data.detections), bool)
    is_explained[detection[is_about]] = True

    lead = confidence[detection] - support[label]
    # At a strict threshold, a label that falls short may still fit well.
    strength = lead * np.where(same_class, np.minimum((1 - pairs.iou) / (1 - _SAME_THING), 1), 1)
    rows = _best_of_each(np.flatnonzero(is_about), detection, pairs.iou, len(data.detections))
    rows = rows[is_plain[label[rows]] & (lead[rows] > 0)]
    # The best detection speaks for an object. A weaker one that fits worse makes its label no worse.
    rows = _best_of_each(rows, label, data.detections.score[detection], len(data.objects))
    kind, none = np.where(same_class[rows], BAD_FIT, OTHER_CLASS), np.full(len(rows), -1)
    return Evidence(kind, label[rows], detection[rows], none, pairs.iou[rows], strength[rows]), is_explained


def _missing(data: Dataset, pairs: Overlaps, is_alone: Flags, confidence: Floats, used: Ints) -> Evidence:
    """One detection for each thing without a label. Those that are `used` already go before all others."""
    alone = np.flatnonzero(is_alone)
    rows = np.concatenate([used, alone[np.argsort(-data.detections.score[alone], kind="stable")]])
    for nms in (NMS(_SAME_THING_OF_CLASS), NMS(_SAME_THING, across_classes=True)):
        in_order = data.detections.take(rows).with_columns(score=-np.arange(len(rows)))
        rows = rows[nms.kept(replace(data, detections=in_order))]
    rows = rows[is_alone[rows]]
    nearest = pick(pairs.iou, best_rows(pairs.detection, pairs.iou, len(is_alone))[rows], 0.0)
    # The more it overlaps a labelled object, the likelier it is just a loose detection of that one.
    strength, none = confidence[rows] * (1 - nearest / _SAME_THING), np.full(len(rows), -1)
    return Evidence(np.full(len(rows), MISSING), none, rows, none, nearest, strength)


def _best_of_each(rows: Ints, group: Ints, value: Floats, groups: int) -> Ints:
    """Of these rows, the one with the highest value in each group."""
    best = best_rows(group[rows], value[rows], groups)
    return np.asarray(rows[best[best >= 0]])
