"""`Slice`: the images, or the objects, that have one value of a field."""

from dataclasses import dataclass, replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags
from aplens._util.caching import share_stages
from aplens.data.dataset import Dataset
from aplens.data.fields import MISSING, find_field
from aplens.data.transforms import Transform, arranged


@dataclass(frozen=True, init=False)
class Slice(Transform):
    """Narrows a dataset to one value of a field.

    A field of the images keeps those images. A field of the objects does what COCO does for sizes: the other
    objects are ignored, and so are the detections that match them. A detection that matches nothing is
    ignored only if it is itself of another size, shape or place at the border.

    Args:
        field: a field of the images or the objects, or one of "subfolder", "size", "shape", "objects in the
            image" and "touching the border". Letter case does not matter.
        value: as `slices` lists it. None stands for "(missing)". For numbers it can be any range: "under 5",
            "up to 5", "2 to 5", "2 to under 5", "over 5" or "5 or more".

    Example:
        >>> small = aplens.Slice("size", "small")(data)
        >>> aplens.evaluate(small).map == aplens.evaluate(data).summary["APs"], small.whole is data
        (True, True)
    """

    field: str
    value: str

    def __init__(self, field: str, value: str | float | bool | None) -> None:
        if isinstance(value, bool | np.bool_):
            value = "yes" if value else "no"
        elif isinstance(value, float | np.floating):
            value = None if np.isnan(value) else words.exact(value)
        object.__setattr__(self, "field", str(field))
        object.__setattr__(self, "value", MISSING if value is None else str(value).strip())

    @property
    def name(self) -> str:
        """As in "timeofday: night"."""
        return f"{self.field}: {self.value}"

    def __str__(self) -> str:
        return f"narrowed to {self.name}"

    def as_in(self, data: Dataset) -> "Slice":
        """Check the field and the value.

        Args:
            data: the dataset that it would narrow.

        Returns:
            The same slice, spelled as the data spells it.

        Raises:
            InputError: for an unknown field or value, with those that exist.
        """
        field = find_field(data, self.field)
        return Slice(field.name, field.find(self.value))

    def __call__(self, data: Dataset) -> Dataset:
        """The narrowed dataset, whose `origin.slices` ends with this slice."""
        spelled, field, origin = self.as_in(data), find_field(data, self.field), data.origin
        origin = replace(
            origin,
            transforms=(*origin.transforms, spelled),
            slices=(*origin.slices, spelled),
            sizes=(*origin.sizes, *filter(None, [field.area_range(spelled.value)])),
            whole=data.whole,
        )
        narrowed = replace(spelled._apply(data), origin=origin)
        if not field.of_images:
            share_stages(data, narrowed)
        return narrowed

    def _apply(self, data: Dataset) -> Dataset:
        field = find_field(data, self.field)
        if field.of_images:
            return arranged(data, np.flatnonzero(field.holds(self.value)))
        if field.area_range(self.value):
            return data
        return within(data, field.holds(self.value), field.holds_detections(self.value))


def within(data: Dataset, objects: Flags, detections: Flags | None) -> Dataset:
    """The same rows, with all but the flagged ones marked as outside. It is ranked and overlapped no more."""
    marked = replace(data, objects=data.objects.with_columns(outside=data.objects.outside | ~objects))
    if detections is not None:
        outside = data.detections.outside | ~detections
        marked = replace(marked, detections=data.detections.with_columns(outside=outside))
    share_stages(data, marked)
    return marked
