"""Labels that a detector gives reason to doubt: finding them, listing them, and correcting chosen ones."""

from aplens.analysis.suspects.correction import Correction
from aplens.analysis.suspects.evidence import KINDS
from aplens.analysis.suspects.listing import Suspects, suspects

__all__ = ["KINDS", "Correction", "Suspects", "suspects"]
