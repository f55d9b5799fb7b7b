"""One class: where its AP is lost, and what to try."""

from aplens.analysis.diagnosis.advice import Advice
from aplens.analysis.diagnosis.diagnosis import Diagnosis, diagnose

__all__ = ["Advice", "Diagnosis", "diagnose"]
