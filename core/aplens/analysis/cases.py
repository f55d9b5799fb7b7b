"""One detection or one missed object: what to draw, with words that are true of just that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints, pick
from aplens._util.caching import frozen_property
from aplens.engine import Matches, Verdict, falls_short

_NEXT_TO_NOTHING = 0.01


class Case(NamedTuple):
    """A detection and an object. A missing one is -1."""

    detection: int
    object: int
    verdict: Verdict | None  # the detection's
    label: str  # the detection's class, rank and score
    why: str
    missed: bool = False  # `why` tells why the object was missed, not why the detection got its verdict
    iou: float | None = None  # the threshold at which all this holds


@dataclass(frozen=True, eq=False)
class Cases:
    """Detections and their partners, as `detection_case` takes them. A missed object has detection -1."""

    title: str
    matches: Matches
    detection: Ints
    object: Ints
    threshold: float = -np.inf  # of confidence

    def __len__(self) -> int:
        return len(self.detection)

    def __getitem__(self, k: int) -> Case:
        """Best score first. Each is worked out only when it is asked for."""
        row, partner = int(self.detection[self._order[k]]), int(self.object[self._order[k]])
        if row < 0:
            return missed_case(self.matches, partner, self.threshold, is_unclaimed=True)
        return detection_case(self.matches, row, partner, self.threshold)

    @frozen_property
    def _order(self) -> Ints:
        return np.argsort(-pick(self.matches.data.detections.score, self.detection, -np.inf), kind="stable")


def detection_case(
    matches: Matches, row: int, partner: int | None = None, threshold: float = -np.inf
) -> Case:
    """A detection with the object `partner`.

    None takes the object of its verdict. So does -1 if that is counted, and else the nearest of any class.
    """
    data, own = matches.data, int(matches.object[row])
    if partner is None or (own >= 0 and matches.counted_objects[own] and partner in (own, -1)):
        return _case(matches, row, own, matches.describe(row)[1], threshold)
    in_image = np.flatnonzero(data.objects.image == data.detections.image[row])
    pairs = matches.measure(np.array([row]), in_image if partner < 0 else np.array([partner]))
    if not len(pairs.iou):
        return _case(matches, row, -1, "overlaps no object", threshold)
    nearest, iou = int(pairs.object[0]), pairs.iou[0]
    name = data.classes.labels[data.objects.label[nearest]]
    if not matches.counted_objects[nearest]:
        why = f"overlaps “{name}”, which {_not_counted(matches, nearest)}: {_how_much(matches, nearest, iou)}"
    elif matches.passes(pairs.iou)[0]:
        why = f"lies on “{name}”: {_how_much(matches, nearest, iou)}"
    else:
        why = f"overlaps “{name}”: {_too_little(matches, nearest, iou)}"
    return _case(matches, row, nearest, why, threshold)


def missed_case(matches: Matches, row: int, threshold: float = -np.inf, is_unclaimed: bool = False) -> Case:
    """A counted object that no kept detection finds, with the one that tells most.

    `is_unclaimed` says that no error is counted against it either.
    """
    detection, why = _why_missed(matches, row, threshold, is_unclaimed)
    return _case(matches, detection, row, why, threshold)._replace(missed=True)


def _why_missed(matches: Matches, row: int, threshold: float, is_unclaimed: bool) -> tuple[int, str]:
    detections, objects = matches.data.detections, matches.data.objects
    pairs = matches.measure(np.flatnonzero(detections.image == objects.image[row]), np.array([row]))
    same_class = detections.label[pairs.detection] == objects.label[row]
    own = pairs.take(same_class)
    best, iou = (int(own.detection[0]), own.iou[0]) if len(own.iou) else (-1, 0.0)

    if matches.found_objects[row]:
        finder = int(matches.taken_by[row])
        iou, score = own.iou[own.detection == finder][0], words.score(detections.score[finder], threshold)
        under = f"under the confidence threshold of {words.exact(threshold)}"
        return finder, f"its detection, at {_how_much(matches, row, iou)}, scores {score}: {under}"
    if objects.geometry.unlabelled[row]:
        return -1, "it has no labelled keypoint, so nothing can match it"
    if not matches.findable_objects[row]:
        return best, "it has annotation id 0, which pycocotools reads as no match"
    if matches.passes(own.iou).any():
        is_left_out = matches.verdict[best] == Verdict.LEFT_OUT
        fate = f"was left out: {matches.describe(best)[1]}" if is_left_out else "went to another object"
        return best, f"the best detection of its class, at {_how_much(matches, row, iou)}, {fate}"
    is_fp = (matches.verdict[pairs.detection] == Verdict.FP) & (
        detections.score[pairs.detection] >= threshold
    )
    others = pairs.take(~same_class & is_fp & matches.passes(pairs.iou))
    if len(others.iou):
        other = int(others.detection[0])
        name, at = (
            matches.data.classes.labels[detections.label[other]],
            _how_much(matches, row, others.iou[0]),
        )
        elsewhere = ", by a detection that is counted against another object" if is_unclaimed else ""
        return other, f"taken for “{name}”, at {at}{elsewhere}"
    if best >= 0 and iou < _NEXT_TO_NOTHING:  # it is of something else, so it is not drawn
        return -1, f"no detection of its class reaches {_measure_name(matches, row)} {_NEXT_TO_NOTHING}"
    if best >= 0:
        return (
            best,
            f"the best detection of its class has {_too_little(matches, row, iou)}",
        )
    return -1, "no detection of its class overlaps it"


def _case(matches: Matches, row: int, partner: int, why: str, threshold: float) -> Case:
    if row < 0:
        return Case(row, partner, None, "", why, iou=matches.threshold)
    data, score = matches.data, matches.data.detections.score[row]
    verdict = Verdict(matches.verdict[row]) if score >= threshold else Verdict.LEFT_OUT
    name = data.classes.labels[data.detections.label[row]]
    rank = f", rank {matches.rank[row]:,}" if verdict in (Verdict.TP, Verdict.FP) else ""
    return Case(
        row,
        partner,
        verdict,
        f"{name}{rank}, score {words.score(score, threshold)}",
        why,
        iou=matches.threshold,
    )


def _not_counted(matches: Matches, row: int) -> str:
    if matches.data.objects.outside[row]:
        return "is outside the slice"
    return "is not counted here" if matches.data.origin.sizes else "this protocol does not count here"


def _measure_name(matches: Matches, row: int) -> str:
    return "a share inside the group of" if matches.groups[row] else matches.similarity


def _how_much(matches: Matches, row: int, iou: float) -> str:
    return f"{_measure_name(matches, row)} {iou:.2f}"


def _too_little(matches: Matches, row: int, iou: float) -> str:
    return falls_short(_measure_name(matches, row), iou, matches.threshold)
