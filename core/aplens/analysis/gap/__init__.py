"""The gap between two numbers, as real steps that add up: ground truth, export, detections, evaluator."""

from aplens.analysis.gap.bridge import Bridge
from aplens.analysis.gap.change import Names
from aplens.analysis.gap.common_ground import carried_over
from aplens.analysis.gap.examples import Example
from aplens.analysis.gap.explain import explain
from aplens.analysis.gap.step import Step

__all__ = ["Bridge", "Example", "Names", "Step", "carried_over", "explain"]
