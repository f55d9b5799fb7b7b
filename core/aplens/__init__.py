"""Object-detection Average Precision, with every evaluator as a row of rules over one engine.

In every example, `data` and `other` are two detectors on the bundled simulated scenes, `np` is NumPy, and
files are read from the scenes' folder, `aplens_samples.SCENES_TRUTH.parent`:

    >>> data = aplens.load("gt.json", "detector-a.json")
    >>> other = aplens.load("gt.json", "detector-b.json")

Attributes:
    PRESETS: each real evaluator's `Preset`, by name: its rules, and what they were checked against.
    PROTOCOLS: each preset's `Protocol`, by the same name.
    RULES: the `Rule` that puts each field of `Protocol` in words, by the field's name, in pipeline order.

Example:
    >>> aplens.PRESETS["coco"].checked_against
    'pycocotools 2.0.11'
    >>> aplens.PROTOCOLS["voc2007"].differences(aplens.PROTOCOLS["voc2012"])
    ['integration']
    >>> aplens.RULES["pixels"].sentence
    'Inclusive pixels add 1 to every width and height, which raises the IoU of small boxes.'
"""

from aplens._util import limits, progress, words
from aplens._util.errors import InputError
from aplens.adapters.crosscheck import cross_check
from aplens.adapters.evaluator import Evaluator
from aplens.adapters.export import save_coco
from aplens.analysis.compare import Comparison, compare
from aplens.analysis.error_types import ErrorTypes, error_types
from aplens.analysis.gap import Bridge, Step, explain
from aplens.analysis.identify import Candidate, Group, Identification, identify
from aplens.analysis.leaderboard import Leaderboard, rank_runs
from aplens.analysis.operating import OperatingPoints, Point
from aplens.analysis.readings import compute_ap
from aplens.analysis.slices import WeakSlice, slices, weak_slices
from aplens.analysis.sweep import Sweep, sweep, sweep_masks
from aplens.checks import Finding, check
from aplens.data.dataset import Dataset
from aplens.data.slicing import Slice
from aplens.data.transforms import NMS, DetectionCap, ScoreCut, Subset, Transform
from aplens.engine import Evaluation, Matches, Reason, Verdict, evaluate
from aplens.loading.pipeline import load
from aplens.loading.ranked_list import from_ranking
from aplens.metrics import Curve
from aplens.protocols.presets import PRESETS, PROTOCOLS, Preset
from aplens.protocols.protocol import Cap, Protocol
from aplens.protocols.rules import RULES, Rule

__all__ = [
    "NMS",
    "PRESETS",
    "PROTOCOLS",
    "RULES",
    "Bridge",
    "Candidate",
    "Cap",
    "Comparison",
    "Curve",
    "Dataset",
    "DetectionCap",
    "ErrorTypes",
    "Evaluation",
    "Evaluator",
    "Finding",
    "Group",
    "Identification",
    "InputError",
    "Leaderboard",
    "Matches",
    "OperatingPoints",
    "Point",
    "Preset",
    "Protocol",
    "Reason",
    "Rule",
    "ScoreCut",
    "Slice",
    "Step",
    "Subset",
    "Sweep",
    "Transform",
    "Verdict",
    "WeakSlice",
    "check",
    "compare",
    "compute_ap",
    "cross_check",
    "error_types",
    "evaluate",
    "explain",
    "from_ranking",
    "identify",
    "limits",
    "load",
    "progress",
    "rank_runs",
    "save_coco",
    "slices",
    "sweep",
    "sweep_masks",
    "weak_slices",
    "words",
]
