"""What an object does in matching, and what becomes of a detection. Columns hold these enums' values."""

from enum import IntEnum, auto

import numpy as np

from aplens._util.arrays import Flags, read_only


class Role(IntEnum):
    """What an object does. An object that *ignores* a detection makes it neither true nor false."""

    COUNTS = auto()
    COUNTS_BUT_NEVER_FOUND = auto()  # pycocotools reads a match with annotation id 0 as no match
    COUNTS_BUT_NEVER_MATCHES = auto()  # it has no labelled keypoint to be found by
    COUNTS_AS_GROUP = auto()  # the best detection inside finds it, and the others there are ignored
    IGNORES_IF_BEST_MATCH = auto()
    IGNORES_IF_ONLY_MATCH = auto()
    IGNORES_ALL_INSIDE = auto()
    IGNORES_ONE = auto()  # it is outside the size range or the slice
    IGNORES_ONE_UNLABELLED = auto()  # it has no labelled keypoint
    REMOVED = auto()


class Verdict(IntEnum):
    """What a detection adds to the curve. `Matches.verdict` holds these values.

    Attributes:
        TP: a true positive.
        FP: a false positive.
        IGNORED: neither; it went through matching, but is not on the curve.
        LEFT_OUT: dropped before matching.

    Example:
        >>> matches = aplens.evaluate(data, "coco").matches_at(0.5)
        >>> {verdict.text: int(matches.having(verdict).sum()) for verdict in aplens.Verdict}
        {'TP': 354, 'FP': 329, 'ignored': 31, 'left out': 0}
    """

    TP = auto()
    FP = auto()
    IGNORED = auto()
    LEFT_OUT = auto()

    @property
    def text(self) -> str:
        """As tables and pages write it."""
        return self.name if len(self.name) == 2 else self.name.lower().replace("_", " ")


class Reason(IntEnum):
    """Why a detection got its verdict. `Matches.reason` holds these values.

    Attributes:
        MATCHED: a true positive.
        LOW_IOU: a false positive, which overlaps no counted object of its class enough.
        OBJECT_TAKEN: a false positive, whose object an earlier detection took.
        ID_ZERO: a false positive, whose object has annotation id 0, under pycocotools' quirk.
        ON_FLAGGED_OBJECT: ignored, since it matches a crowd or difficult object.
        INSIDE_REGION: ignored, since it lies inside such an object.
        ON_OTHER_SIZE: ignored, since it matches an object outside the size range or the slice.
        OTHER_SIZE: ignored, since it is unmatched and itself outside the size range or the slice.
        UNKNOWN_IMAGE: left out, since its image is not in the ground truth.
        UNDER_SCORE_FLOOR: left out, since its score is not above the floor.
        ZERO_AREA: left out, since it has no area.
        OVER_CAP: left out by the detection cap.
        ON_UNLABELLED: ignored, since it is near an object with no labelled keypoint.
        NOT_EXHAUSTIVE: ignored, since it is unmatched where its class is only partly labelled.
        UNVERIFIED: left out, since its class was not checked in its image.

    Example:
        >>> matches = aplens.evaluate(data, "coco").matches_at(0.5)
        >>> int((matches.reason == aplens.Reason.OBJECT_TAKEN).sum())  # duplicates
        63
    """

    MATCHED = auto()
    LOW_IOU = auto()
    OBJECT_TAKEN = auto()
    ID_ZERO = auto()
    ON_FLAGGED_OBJECT = auto()
    INSIDE_REGION = auto()
    ON_OTHER_SIZE = auto()
    OTHER_SIZE = auto()
    UNKNOWN_IMAGE = auto()
    UNDER_SCORE_FLOOR = auto()
    ZERO_AREA = auto()
    OVER_CAP = auto()
    ON_UNLABELLED = auto()
    NOT_EXHAUSTIVE = auto()
    UNVERIFIED = auto()


def _among(*members: IntEnum) -> Flags:
    """A table that says, at each value of the enum, whether it is one of these members."""
    return read_only(np.isin(np.arange(max(type(members[0])) + 1), members))


COUNTS_IN_RECALL = _among(
    Role.COUNTS, Role.COUNTS_AS_GROUP, Role.COUNTS_BUT_NEVER_FOUND, Role.COUNTS_BUT_NEVER_MATCHES
)
CAN_BE_FOUND = _among(Role.COUNTS, Role.COUNTS_AS_GROUP)
COMPETES = _among(Role.COUNTS, Role.COUNTS_BUT_NEVER_FOUND, Role.IGNORES_IF_BEST_MATCH)
TAKES_ALL_INSIDE = _among(Role.IGNORES_ALL_INSIDE, Role.COUNTS_AS_GROUP)
TAKES_ONE = _among(Role.IGNORES_ONE, Role.IGNORES_ONE_UNLABELLED)
TAKES_UNMATCHED = TAKES_ALL_INSIDE | TAKES_ONE | _among(Role.IGNORES_IF_ONLY_MATCH)

_REASONS = {
    Verdict.TP: _among(Reason.MATCHED),
    Verdict.FP: _among(Reason.LOW_IOU, Reason.OBJECT_TAKEN, Reason.ID_ZERO),
    Verdict.IGNORED: _among(
        Reason.ON_FLAGGED_OBJECT,
        Reason.INSIDE_REGION,
        Reason.ON_OTHER_SIZE,
        Reason.OTHER_SIZE,
        Reason.ON_UNLABELLED,
        Reason.NOT_EXHAUSTIVE,
    ),
    Verdict.LEFT_OUT: _among(
        Reason.UNKNOWN_IMAGE, Reason.UNDER_SCORE_FLOOR, Reason.ZERO_AREA, Reason.OVER_CAP, Reason.UNVERIFIED
    ),
}
VERDICT_OF = read_only(np.select(list(_REASONS.values()), list(_REASONS)).astype(np.int8))
IS_FP = _REASONS[Verdict.FP]
IS_ON_CURVE = _REASONS[Verdict.TP] | IS_FP
