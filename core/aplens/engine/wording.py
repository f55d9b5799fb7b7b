"""Each `Reason` in words."""

from aplens._util import words
from aplens.data import Dataset
from aplens.engine.codes import Reason
from aplens.protocols.protocol import Protocol
from aplens.protocols.rules import describe

_PLAIN = {
    Reason.OBJECT_TAKEN: "object already taken",
    Reason.ID_ZERO: "matched annotation id 0, which pycocotools reads as no match",
    Reason.UNKNOWN_IMAGE: "its image is not in the ground truth",
    Reason.ZERO_AREA: "it has no area",
    Reason.ON_UNLABELLED: "near an object that has no labelled keypoint",
    Reason.NOT_EXHAUSTIVE: "unmatched, but not every object of this class is labelled in this image",
    Reason.UNVERIFIED: "this class was not checked in this image",
}
GROUP, CROWD, DIFFICULT = "a group", "a crowd", "a difficult object"


def scope_of(data: Dataset, rules: Protocol) -> str:
    """What an object that is ignored for being outside is outside of."""
    if not data.has_outside:
        return "the size range"
    return "the slice" if rules.size == "all" else "the slice or the size range"


def in_words(
    reason: Reason,
    rules: Protocol,
    similarity: str,
    scope: str,
    iou: float,
    flagged: str,
    taken_by_rank: int | None,
) -> str:
    """`rules` has the one threshold of the match. `flagged` is what the object is, unless it is plain."""
    match reason:
        case Reason.ON_OTHER_SIZE:
            return f"matched an object outside {scope}"
        case Reason.OTHER_SIZE:
            return f"unmatched, and outside {scope}"
        case Reason.LOW_IOU if iou:
            return falls_short(similarity, iou, rules.thresholds[0])
        case Reason.LOW_IOU:
            return f"{'near' if similarity == 'OKS' else 'overlaps'} no counted object of its class"
        case Reason.MATCHED if flagged == GROUP:
            return f"the best detection in a group, {iou:.0%} inside it"
        case Reason.MATCHED:
            return f"matched with {similarity} {iou:.2f}"
        case Reason.OBJECT_TAKEN if taken_by_rank is not None:
            return f"object already taken by rank {taken_by_rank}"
        case Reason.INSIDE_REGION if similarity != "OKS":
            return f"{iou:.0%} inside {flagged}"
        case Reason.ON_FLAGGED_OBJECT | Reason.INSIDE_REGION:
            return f"on {flagged}, {similarity} {iou:.2f}"
        case Reason.UNDER_SCORE_FLOOR:
            return f"score not {describe('score_floor', rules.score_floor)}"
        case Reason.OVER_CAP:
            return f"beyond the cap of {describe('cap', rules.cap)}"
    return _PLAIN[reason]


def falls_short(similarity: str, iou: float, threshold: float) -> str:
    """With as many digits as it takes to see that the IoU falls short."""
    for digits in (2, 3, 4, 6):
        if round(iou, digits) < threshold:
            return f"{similarity} {iou:.{digits}f}, below {words.threshold(threshold)}"
    return f"{similarity} {words.threshold(threshold)}, not above the threshold"
