"""Each `Reason` in words."""

from aplens._util import words
from aplens.engine.codes import Reason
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


def in_words(reason: Reason, rules: Protocol, iou: float, on_crowd: bool, taken_by_rank: int | None) -> str:
    """`rules` has the one threshold of the match. The other arguments are about the detection's object."""
    flagged = "a crowd" if on_crowd else "a difficult object"
    match reason:
        case Reason.LOW_IOU:
            return falls_short(iou, rules) if iou else "overlaps no counted object of its class"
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


def falls_short(iou: float, rules: Protocol) -> str:
    """With as many digits as it takes to see that the IoU falls short."""
    threshold = rules.thresholds[0]
    for digits in (2, 3, 4, 6):
        if round(iou, digits) < threshold:
            return f"IoU {iou:.{digits}f}, below {words.threshold(threshold)}"
    return f"IoU {words.threshold(threshold)}, not above the threshold"
