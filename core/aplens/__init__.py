"""Object-detection Average Precision, with every evaluator as a row of rules over one engine."""

from aplens.dataset import Dataset
from aplens.engine.curve import Curve
from aplens.engine.evaluation import Evaluation, evaluate
from aplens.engine.integrate import compute_ap
from aplens.errors import InputError
from aplens.formats.export import save_coco
from aplens.formats.load import load
from aplens.presets import PRESETS, PROTOCOLS
from aplens.protocol import Cap, Protocol
from aplens.ranking import from_ranking
from aplens.rules import RULES
