"""For each task, what turns a pair of boxes into one of that task, and the options that load it."""

from tests import simulate

TASKS = [
    (lambda *pair: pair, {}),
    (simulate.with_masks, {"masks": True}),
    (simulate.with_keypoints, {"keypoints": True}),
    (simulate.with_angles, {"oriented": True}),
    (simulate.with_checked_classes, {}),
]
