"""Object-detection Average Precision, with every evaluator as a row of rules over one engine."""

from aplens._util import limits, progress, words
from aplens._util.errors import InputError
from aplens.adapters.crosscheck import cross_check
from aplens.adapters.evaluator import Evaluator
from aplens.adapters.export import save_coco
from aplens.analysis.compare import Comparison, compare
from aplens.analysis.error_types import error_types
from aplens.analysis.explain import Bridge, explain
from aplens.analysis.identify import identify
from aplens.analysis.operating import OperatingPoints
from aplens.analysis.readings import compute_ap
from aplens.analysis.sweep import Sweep, sweep, sweep_masks
from aplens.checks import Finding, check
from aplens.data.dataset import Dataset
from aplens.data.transforms import NMS, DetectionCap, ScoreCut, Subset, Transform
from aplens.engine import Evaluation, Matches, Reason, Verdict, evaluate
from aplens.loading.pipeline import load
from aplens.loading.ranked_list import from_ranking
from aplens.metrics import Curve
from aplens.protocols.presets import PRESETS, PROTOCOLS
from aplens.protocols.protocol import Cap, Protocol
from aplens.protocols.rules import RULES

__all__ = [
    "NMS",
    "PRESETS",
    "PROTOCOLS",
    "RULES",
    "Bridge",
    "Cap",
    "Comparison",
    "Curve",
    "Dataset",
    "DetectionCap",
    "Evaluation",
    "Evaluator",
    "Finding",
    "InputError",
    "Matches",
    "OperatingPoints",
    "Protocol",
    "Reason",
    "ScoreCut",
    "Subset",
    "Sweep",
    "Transform",
    "Verdict",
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
    "save_coco",
    "sweep",
    "sweep_masks",
    "words",
]
