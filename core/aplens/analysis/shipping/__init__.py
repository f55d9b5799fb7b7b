"""The settings to ship a detector with: confidence thresholds, what its scores mean, and its NMS."""

from aplens.analysis.shipping.calibration import reliability
from aplens.analysis.shipping.confidence import FEW_OBJECTS, Thresholds, thresholds
from aplens.analysis.shipping.suppression import best_nms, map_by_nms

__all__ = ["FEW_OBJECTS", "Thresholds", "best_nms", "map_by_nms", "reliability", "thresholds"]
