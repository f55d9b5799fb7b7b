"""Why a detection got its verdict. The codes are ordered so that a range of them is one verdict."""

import numpy as np

HIT = 0
# False positives
TOO_FAR = 1
TAKEN = 2
ID_ZERO = 3
# Ignored
ON_FLAGGED = 4
IN_REGION = 5
ON_OTHER_SIZE = 6
OTHER_SIZE = 7
# Left out before matching
UNKNOWN_IMAGE = 8
UNDER_FLOOR = 9
ZERO_AREA = 10
OVER_CAP = 11

FIRST_IGNORED = ON_FLAGGED
FIRST_LEFT_OUT = UNKNOWN_IMAGE

VERDICTS = ("TP", "FP", "ignored", "left out")
VERDICT_OF = np.digitize(np.arange(OVER_CAP + 1), [TOO_FAR, FIRST_IGNORED, FIRST_LEFT_OUT]).astype(np.int8)
