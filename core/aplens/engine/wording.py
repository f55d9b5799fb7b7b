"""Why a detection got its verdict, and why an object was missed, in words."""

from typing import NamedTuple

from aplens._util import words
from aplens.engine.codes import Reason, Verdict
from aplens.protocols.protocol import Protocol
from aplens.protocols.rules import describe

_PLAIN = {
    Reason.OBJECT_TAKEN: "object already taken",
    Reason.ID_ZERO: "matched annotation id 0, which pycocotools reads as no match",
    Reason.ON_OTHER_SIZE: "matched an object outside the size range",
    Reason.OTHER_SIZE: "unmatched, and outside the size range",
    Reason.UNKNOWN_IMAGE: "its image is not in the ground truth",
    Reason.ZERO_AREA: "it has no area",
}

NO_OBJECT_OVERLAPS = "overlaps no object"
NO_DETECTION_OVERLAPS = "no detection of its class overlaps it"
NEVER_FOUND = "it has annotation id 0, which pycocotools reads as no match"


class Case(NamedTuple):
    """A detection and an object to draw, with words that are true of these two. A missing one is -1."""

    detection: int
    object: int
    verdict: Verdict | None  # the detection's
    label: str  # the detection's class, rank and score
    why: str
    missed: bool = False  # `why` tells why the object was missed, not why the detection got its verdict


def in_words(reason: Reason, rules: Protocol, iou: float, on_crowd: bool, taken_by_rank: int | None) -> str:
    """`rules` has the one threshold of the match. The other arguments are about the detection's object."""
    flagged = "a crowd" if on_crowd else "a difficult object"
    match reason:
        case Reason.LOW_IOU:
            return _falls_short(iou, rules) if iou else "overlaps no counted object of its class"
        case Reason.MATCHED:
            return f"matched with IoU {iou:.2f}"
        case Reason.OBJECT_TAKEN if taken_by_rank is not None:
            return f"object already taken by rank {taken_by_rank}"
        case Reason.INSIDE_REGION:
            return f"{iou:.0%} inside {flagged}"
        case Reason.ON_FLAGGED_OBJECT:
            return f"on {flagged}, IoU {iou:.2f}"
        case Reason.UNDER_SCORE_FLOOR:
            return f"score not {describe('score_floor', rules.score_floor)}"
        case Reason.OVER_CAP:
            return f"beyond the cap of {describe('cap', rules.cap)}"
    return _PLAIN[reason]


def on_object(name: str, iou: float, rules: Protocol, passes: bool, counted: bool) -> str:
    """How a detection lies on an object of the class `name`, which did not decide its verdict."""
    if not counted:
        return f"overlaps “{name}”, which this protocol does not count here: {_iou(iou)}"
    return f"lies on “{name}”: {_iou(iou)}" if passes else f"overlaps “{name}”: {_falls_short(iou, rules)}"


def under_threshold(iou: float, score: float, threshold: float) -> str:
    return (
        f"its detection, at {_iou(iou)}, scores {words.score(score, threshold)}: under the confidence "
        f"threshold of {words.exact(threshold)}"
    )


def best_left_out(iou: float, reason: str) -> str:
    return f"the best detection of its class, at {_iou(iou)}, was left out: {reason}"


def best_went_elsewhere(iou: float) -> str:
    return f"the best detection of its class, at {_iou(iou)}, went to another object"


def best_falls_short(iou: float, rules: Protocol) -> str:
    return f"the best detection of its class has {_falls_short(iou, rules)}"


def taken_for(name: str, iou: float) -> str:
    return f"taken for “{name}”, at {_iou(iou)}, by a detection that is counted against another object"


def _iou(iou: float) -> str:
    return f"IoU {iou:.2f}"


def _falls_short(iou: float, rules: Protocol) -> str:
    """With as many digits as it takes to see that the IoU falls short."""
    threshold = rules.thresholds[0]
    for digits in (2, 3, 4, 6):
        if round(iou, digits) < threshold:
            return f"IoU {iou:.{digits}f}, below {words.threshold(threshold)}"
    return f"IoU {words.threshold(threshold)}, not above the threshold"
