"""select -> overlap -> match -> accumulate -> `aplens.metrics` -> mean. Each stage reads only its own rules.

Other layers get an `Evaluation` and its `Matches` from here, and import no module inside.
"""

from aplens.engine.codes import Reason, Verdict
from aplens.engine.evaluation import COCO_SIZES, Evaluation, evaluate
from aplens.engine.matches import BACKGROUND_IOU, Matches
from aplens.engine.wording import falls_short

__all__ = [
    "BACKGROUND_IOU",
    "COCO_SIZES",
    "Evaluation",
    "Matches",
    "Reason",
    "Verdict",
    "evaluate",
    "falls_short",
]
