"""The search of all fields for slices that are weak beyond noise."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from aplens._util import words
from aplens._util.caching import cached
from aplens._util.progress import tracked
from aplens.analysis.bootstrap import LEAST_IMAGES
from aplens.analysis.slices.scores import scores_of
from aplens.analysis.slices.shortfall import Shortfall
from aplens.data import Dataset, Key
from aplens.data.fields import useful_fields
from aplens.data.slicing import Slice
from aplens.engine import Evaluation, evaluate
from aplens.protocols.protocol import IoU, Protocol

# For all slices together. It is what a 95% interval leaves on one side.
_FALSE_ALARM_RATE = 0.025


@dataclass(frozen=True)
class WeakSlice:
    """A slice on which the detector does worse than on the rest. Get them from `weak_slices`.

    Attributes:
        slice: call it with the dataset to narrow that.
        map: its mAP, or the class's AP.
        rest: the same figure for all other images, or all other objects.
        objects: those that count in it; with a class, of that class.
        class_name: the class, if the search was for one.
        by_class: for mAP, its AP less the rest's over the classes that both have, which the verdict rests on.

    Example:
        >>> print(aplens.WeakSlice(aplens.Slice("weather", "fog"), 0.21, 0.35, 140))
        weather: fog has an mAP of 21.0 on 140 objects, against 35.0 for the rest.
    """

    slice: Slice
    map: float
    rest: float
    objects: int
    class_name: str | None = None
    by_class: float | None = None

    @property
    def figures(self) -> str:
        """What its sentence says after the slice's name."""
        figure = "an mAP" if self.class_name is None else f"an AP for {self.class_name}"
        alike = ""
        if self.by_class is not None and abs(self.map - self.rest - self.by_class) >= words.VISIBLE:
            alike = f" Class by class, it is {words.percent(-self.by_class)} lower."
        return (
            f"has {figure} of {words.percent(self.map)} on {words.count(self.objects, 'object')}, "
            f"against {words.percent(self.rest)} for the rest.{alike}"
        )

    def __str__(self) -> str:
        return f"{self.slice.name} {self.figures}"


def weak_slices(
    data: Dataset, protocol: str | Protocol = "coco", iou: IoU | None = None, class_name: Key | None = None
) -> list[WeakSlice]:
    """Search every field for slices that are weaker than the rest, class by class, by more than noise.

    The test allows for the number of slices tried, so where none is weak the list is empty at least 19 times
    in 20. A slice is tried if it and the rest each have objects in at least six images.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.
        class_name: a class's name or id, to search by its AP in place of mAP.

    Returns:
        The weak slices, the one furthest below its rest first.

    Example:
        >>> print(*aplens.weak_slices(data, "coco"))
        timeofday: night has an mAP of 22.2 on 134 objects, against 32.7 for the rest.
    """
    whole = evaluate(data, protocol, iou)
    label = None if class_name is None else data.classes.find(class_name)
    suspects = tracked(beyond_noise(whole, label), "Scoring the weak slices")
    found = filter(None, (confirmed(whole, part, label) for part in suspects))
    return sorted(found, key=lambda weak: weak.map - weak.rest)


def about_search(data: Dataset, rules: Protocol) -> str:
    """What `weak_slices` tried, and whether it found any."""
    chances, found = _chances(data, rules, None), len(weak_slices(data, rules))
    if not chances:
        return "There are too few images to tell a weak slice from noise."
    fields = words.count(len({part.field for part in chances}), "field")
    tried = f"Of {words.count(len(chances), 'slice')} tried, in {fields}"
    if not found:
        return f"{tried}, none is weaker than the rest by more than noise."
    return f"{tried}, {found:,} {'is' if found == 1 else 'are'} weaker than the rest by more than noise."


def beyond_noise(whole: Evaluation, label: int | None = None) -> list[Slice]:
    """The fields share the false alarms equally, so one with many values does not drown the others."""
    chances = _chances(whole.data, whole.protocol, label)
    tried = Counter(part.field for part in chances)
    return [
        part
        for part, chance in chances.items()
        if chance * len(tried) * tried[part.field] <= _FALSE_ALARM_RATE
    ]


def confirmed(whole: Evaluation, part: Slice, label: int | None = None) -> WeakSlice | None:
    """None unless the figures that a reader sees show it to be weaker too."""
    scores = scores_of(whole, part)
    if label is None:
        weak = WeakSlice(
            part, scores.map, scores.rest_map, int(scores.objects.sum()), None, scores.gap_by_class
        )
    else:
        figures = float(scores.ap[label]), float(scores.rest_ap[label]), int(scores.objects[label])
        weak = WeakSlice(part, *figures, whole.data.classes.labels[label])
    is_lower = weak.rest - weak.map > 2 * words.VISIBLE and (label is not None or scores.gap_by_class < 0)
    return weak if is_lower else None


@cached(keep=32)
def _chances(data: Dataset, rules: Protocol, label: int | None) -> dict[Slice, float]:
    """Of every slice that can be tried."""
    whole = evaluate(data, rules)
    if whole.undefined or not (whole.objects if label is None else whole.objects[label]).any():
        return {}
    test, chances = Shortfall(whole, label), {}
    for field in useful_fields(data):
        counts = field.rows_of_each(np.unique(test.image) if field.of_images else test.rows)
        for value in (field.values[k] for k in np.flatnonzero(counts >= LEAST_IMAGES)):
            if (chance := test.chance(field.holds(value), field.of_images)) is not None:
                chances[Slice(field.name, value)] = chance
    return chances
