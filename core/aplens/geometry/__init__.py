"""What is overlapped. Each geometry is one module behind the interface in `base.py`."""

from aplens.geometry.base import Geometry, Measure, Outline, Overlaps, PairSearch
from aplens.geometry.boxes import Boxes
from aplens.geometry.keypoints import Keypoints
from aplens.geometry.masks import Masks
from aplens.geometry.oriented import OrientedBoxes

GEOMETRIES: dict[str, type[Geometry]] = {kind.key: kind for kind in (Boxes, Masks, Keypoints, OrientedBoxes)}

__all__ = [
    "GEOMETRIES",
    "Boxes",
    "Geometry",
    "Keypoints",
    "Masks",
    "Measure",
    "OrientedBoxes",
    "Outline",
    "Overlaps",
    "PairSearch",
]
