"""The one row schema, for objects and detections alike, from a reader to the engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aplens._util.arrays import Flags, Floats, Ints, read_only
from aplens._util.caching import frozen_property
from aplens._util.columns import Columns
from aplens._util.errors import InputError
from aplens.data.attributes import Attributes, concatenate_attributes, take_attributes
from aplens.geometry import Boxes, Geometry, Measure, Overlaps, PairSearch
from aplens.geometry.base import Groups

NO_ID = -(2**63)
# An annotation id that is text gets a number from here up, and is itself kept in this attribute.
FIRST_STAND_IN, WRITTEN_ID = 2**62, "written id"
_PLAIN = Measure()

# Each plain column's type, and its value in rows that do not state it.
_COLUMNS: dict[str, tuple[type, float]] = {
    "image": (np.int32, 0),
    "label": (np.int32, 0),
    "score": (np.float64, np.nan),
    "stated_area": (np.float64, np.nan),
    "crowd": (np.bool_, False),
    "difficult": (np.bool_, False),
    "id": (np.int64, NO_ID),
    "outside": (np.bool_, False),
}


_SHORT: dict[str, NDArray[Any]] = {
    name: read_only(np.full(1024, default, dtype)) for name, (dtype, default) in _COLUMNS.items()
}


def _default(name: str, rows: int) -> NDArray[Any]:
    """Short ones share their memory, since a training loop makes two sets of them for every image."""
    short = _SHORT[name]
    return short[:rows] if rows <= len(short) else np.full(rows, short[0])


@dataclass(frozen=True, eq=False)
class Instances(Columns):
    """Objects or detections as equal-length, read-only columns, in file order. Build them with `of`."""

    geometry: Geometry
    image: Ints  # position in `Images`
    label: Ints  # position in `Classes`
    score: Floats  # NaN for objects
    stated_area: Floats  # NaN where the file gives none
    crowd: Flags
    difficult: Flags
    id: Ints  # the annotation's own id, or NO_ID
    outside: Flags  # of a slice of the objects; such a row is treated as COCO treats one of another size
    attributes: Attributes

    @classmethod
    def of(
        cls, geometry: Geometry, attributes: Attributes | None = None, **columns: ArrayLike | None
    ) -> Self:
        """From the shapes and any of the other columns. Those left out, or None, get their defaults."""
        given: dict[str, Any] = {
            name: np.asarray(c, _COLUMNS[name][0]) for name, c in columns.items() if c is not None
        }
        defaults = {name: _default(name, len(geometry)) for name in _COLUMNS if name not in given}
        return cls(geometry, attributes={} if attributes is None else attributes, **given, **defaults)

    def __len__(self) -> int:
        return len(self.image)

    @frozen_property
    def area(self) -> Floats:
        """As the file states it; failing that, the shape's."""
        lacking = np.isnan(self.stated_area)
        return (
            self.geometry.area if lacking.all() else np.where(lacking, self.geometry.area, self.stated_area)
        )

    def with_columns(self, **columns: ArrayLike) -> Self:
        """A copy in which these plain columns are replaced."""
        typed: dict[str, Any] = {
            name: np.asarray(values, _COLUMNS[name][0]) for name, values in columns.items()
        }
        return replace(self, **typed)

    def as_bounds(self) -> Self:
        """The same rows, with a box in place of each shape."""
        return replace(self, geometry=Boxes(self.geometry.bounds))

    def as_boxes(self) -> Self:
        """The same rows, with the box that was written beside each shape in its place."""
        return replace(self, geometry=Boxes(self.geometry.box))

    def take(self, rows: Ints | Flags) -> Self:
        """The rows at these positions, or those that are flagged."""
        chosen = np.flatnonzero(rows) if rows.dtype == bool else np.asarray(rows, np.intp)
        return type(self)(
            self.geometry.take(chosen),
            attributes=take_attributes(self.attributes, chosen),
            **{name: getattr(self, name)[chosen] for name in _COLUMNS},
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self], kind: type[Geometry]) -> Self:
        """The parts end to end. An attribute that a part lacks is missing in its rows."""
        parts = parts or [cls.of(kind.concatenate([]))]
        return cls(
            kind.concatenate([part.geometry for part in parts]),
            attributes=concatenate_attributes([part.attributes for part in parts], list(map(len, parts))),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS},
        )

    def groups(self, any_class: bool) -> Groups:
        """What a pair of rows must share: the image, and unless `any_class`, the class."""
        return Groups(self.image, np.zeros(len(self), np.int32) if any_class else self.label)

    def overlaps(
        self,
        objects: "Instances",
        images: int,
        floor: float,
        any_class: bool = False,
        measure: Measure = _PLAIN,
    ) -> Overlaps:
        """The pairs of these rows and `objects` whose IoU, or cover by a flagged object, reaches `floor`."""
        regions = objects.crowd | objects.difficult
        search = PairSearch(
            self.groups(any_class),
            objects.groups(any_class),
            images,
            regions,
            floor,
            objects.stated_area,
            measure,
        )
        return self.geometry.overlaps(objects.geometry, search)


def require_one_size(sides: Sequence[Instances], name_of: Callable[[int], str]) -> None:
    """Shapes that were drawn for two sizes of one image cannot be compared."""
    sized = [rows for rows in sides if not np.isnan(rows.geometry.image_size[:1]).all()]
    if not sized:
        return
    image = np.concatenate([rows.image for rows in sized])
    size = np.concatenate([rows.geometry.image_size for rows in sized]).astype(np.int64)
    _, first, group = np.unique(image, return_index=True, return_inverse=True)
    expected, noun = size[first[group]], sized[0].geometry.noun
    for row in np.flatnonzero((size != expected).any(axis=1))[:1]:
        sizes = " and ".join(f"{width}x{height}" for width, height in (expected[row], size[row]))
        raise InputError(
            f"{name_of(image[row])}: its {noun}s have different sizes, {sizes}. Resize the predicted {noun}s "
            "to the original image."
        )
