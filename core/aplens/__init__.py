"""Object-detection Average Precision, with every evaluator as a row of rules over one engine."""

from aplens.analysis.check import Finding, check
from aplens.analysis.compare import Comparison, compare
from aplens.analysis.crosscheck import cross_check
from aplens.analysis.error_types import error_types
from aplens.analysis.explain import Bridge, explain
from aplens.analysis.identify import identify
from aplens.analysis.operating import OperatingPoints
from aplens.analysis.sweep import Sweep, sweep, sweep_masks
from aplens.dataset import Dataset
from aplens.engine.curve import Curve
from aplens.engine.evaluation import Evaluation, evaluate
from aplens.engine.integrate import compute_ap
from aplens.errors import InputError
from aplens.evaluator import Evaluator
from aplens.formats.export import save_coco
from aplens.formats.load import load
from aplens.presets import PRESETS, PROTOCOLS
from aplens.protocol import Cap, Protocol
from aplens.ranking import from_ranking
from aplens.rules import RULES

__all__ = [
    "PRESETS",
    "PROTOCOLS",
    "RULES",
    "Bridge",
    "Cap",
    "Comparison",
    "Curve",
    "Dataset",
    "Evaluation",
    "Evaluator",
    "Finding",
    "InputError",
    "OperatingPoints",
    "Protocol",
    "Sweep",
    "check",
    "compare",
    "compute_ap",
    "cross_check",
    "error_types",
    "evaluate",
    "explain",
    "from_ranking",
    "identify",
    "load",
    "save_coco",
    "sweep",
    "sweep_masks",
]
