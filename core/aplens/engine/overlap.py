"""Which detections overlap which objects, and by how much."""

from dataclasses import replace
from typing import Any

from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.geometry import Overlaps
from aplens.protocols.protocol import Protocol

# A detection that overlaps no object more than this lies on background.
BACKGROUND_IOU = 0.1


@cached(keep=4)
def overlaps(data: Dataset, inclusive: bool, floor: float, any_class: bool) -> Overlaps:
    """The pairs whose IoU, or cover, is at least `floor`."""
    return data.detections.overlaps(data.objects, len(data.images), floor, any_class, inclusive)


def across_classes(data: Dataset, rules: Protocol, threshold: float) -> Overlaps:
    """Pairs of any two classes that are more than background, or that pass the threshold."""
    return overlaps(data, counts_pixels(data, rules), 0.999 * min(BACKGROUND_IOU, threshold), True)


def applied(data: Dataset, rules: Protocol) -> Protocol:
    fixed: dict[str, Any] = {name: rule.value for name, rule in data.geometry.fixed_rules.items()}
    return replace(rules, **fixed)


def counts_pixels(data: Dataset, rules: Protocol) -> bool:
    return applied(data, rules).pixels == "inclusive"
