"""What is overlapped. Each geometry is one module behind the interface in `base.py`."""

from aplens.geometry.base import Geometry, Outline, Overlaps, PairSearch
from aplens.geometry.boxes import Boxes
from aplens.geometry.masks import Masks

__all__ = ["Boxes", "Geometry", "Masks", "Outline", "Overlaps", "PairSearch"]
