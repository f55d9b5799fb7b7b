"""The fields by which a dataset can be sliced: those of its files, and some that are measured on it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, present
from aplens._util.caching import cached, frozen_property
from aplens._util.errors import InputError
from aplens.data.bins import in_range, range_names, respelled
from aplens.data.dataset import Dataset
from aplens.data.instances import WRITTEN_ID, Instances
from aplens.protocols.protocol import SIZE_RANGES

MISSING = "(missing)"
_MOST_UNBINNED = 8
_MOST_NAMES = 12  # a field with more values is useless if nearly every one is of a single image
_ELONGATED = 1.5  # the longer side over the shorter
_BORDER = 0.01  # of the image's width or height
_YES_OR_NO = {"true": "yes", "false": "no", "1": "yes", "0": "no"}


@dataclass(frozen=True, eq=False)
class Field:
    """A field's values, each of which names a slice.

    Attributes:
        name: as it is listed.
        of_images: whether its rows are the images, and not the objects.
        values: in the order in which tables list them.
        column: for each row, the position of its value.
        detections: the same for the detections, if the field can be measured on them.
    """

    name: str
    of_images: bool
    values: tuple[str, ...]
    column: NDArray[Any]
    detections: NDArray[Any] | None = None

    def find(self, wanted: str) -> str:
        """The value as it is listed."""
        if wanted in self._positions:
            return wanted
        spellings = _plain(wanted), _YES_OR_NO.get(_plain(wanted))
        for spelling in spellings:
            for value in self.values:
                if _plain(value) == spelling:
                    return value
        raise self._unknown(wanted)

    def holds(self, value: str) -> Flags:
        """For each image or object, whether it is in the slice."""
        return self._test(self.column, value)

    def holds_detections(self, value: str) -> Flags | None:
        return None if self.detections is None else self._test(self.detections, value)

    def area_range(self, value: str) -> tuple[float, float] | None:
        """For a slice by size, which is left to each protocol to measure."""
        return None

    def rows_of_each(self, rows: Ints) -> Ints:
        """For each value, how many of these rows have it."""
        column = self.column[rows]
        return np.bincount(column[column >= 0], minlength=len(self.values))

    def _test(self, column: NDArray[Any], value: str) -> Flags:
        return np.asarray(column == self._positions[value])

    @frozen_property
    def _positions(self) -> dict[str, int]:
        return {value: k for k, value in enumerate(self.values)}

    def _unknown(self, wanted: str) -> InputError:
        values = words.some((f"“{value}”" for value in self.values), _MOST_NAMES)
        return InputError(f"The field “{self.name}” has no value “{wanted:.80}”. It has {values}.")


class _Numbers(Field):
    """Its column holds the numbers themselves, so any range can be asked for."""

    def find(self, wanted: str) -> str:
        if in_range(self.column[:0], wanted) is None:
            return super().find(wanted)
        return respelled(wanted)

    def rows_of_each(self, rows: Ints) -> Ints:
        return np.array([self._test(self.column[rows], value).sum() for value in self.values], np.int64)

    def _test(self, column: NDArray[Any], value: str) -> Flags:
        inside = in_range(column, value)
        return np.isnan(column) if inside is None else inside


class _Sizes(_Numbers):
    """Its columns hold areas. As in COCO, one that lies on an edge is of both sizes."""

    def find(self, wanted: str) -> str:
        return Field.find(self, wanted)

    def area_range(self, value: str) -> tuple[float, float]:
        return SIZE_RANGES[value]

    def _test(self, column: NDArray[Any], value: str) -> Flags:
        low, high = SIZE_RANGES[value]
        return np.asarray((column >= low) & (column <= high))


def find_field(data: Dataset, wanted: str) -> Field:
    """In any letter case, and with underscores or hyphens for spaces. No other column is read."""
    names = list(_makers(data))
    alike = [name for name in names if name == wanted] or [n for n in names if _plain(n) == _plain(wanted)]
    if alike:
        return _field(data, alike[0])
    others = words.some((f"“{field.name}”" for field in useful_fields(data)), 40)
    listed = f"The fields are {others}." if others else "This data has none with several values."
    raise InputError(f"There is no field “{wanted!s:.80}”. {listed}")


def useful_fields(data: Dataset) -> list[Field]:
    """The user's own come first."""
    fields = (_field(data, name) for name in _makers(data))
    return [
        field for field in fields if not names_rows(data, field) and (_filled(data, field.name) > 0).sum() > 1
    ]


def names_rows(data: Dataset, field: Field) -> bool:
    """Whether nearly every image or object that has a value has one of its own, as with a URL."""
    counts = _filled(data, field.name)[: len(field.values) - (MISSING in field.values[-1:])]
    return bool((counts > 0).sum() > max(_MOST_NAMES, counts.sum() / 2))


@cached(keep=256)
def _filled(data: Dataset, name: str) -> Ints:
    field = _field(data, name)
    return field.rows_of_each(np.flatnonzero(_labelled(data, field.of_images)))


def _labelled(data: Dataset, of_images: bool) -> Flags:
    """The rows that are the same for every run. A run can bring background images of its own."""
    return present(data.objects.image, len(data.images)) if of_images else np.ones(len(data.objects), bool)


def _plain(text: object) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", " ", str(text).casefold()).strip()


@cached(keep=256)
def _field(data: Dataset, name: str) -> Field:
    return _makers(data)[name](name)


def _makers(data: Dataset) -> dict[str, Callable[[str], Field]]:
    """By a name that is unique: a user's field keeps its own, and a later one says what it is."""
    sources: list[tuple[str, str, Callable[[str], Field]]] = [
        (key, kind, partial(_attribute, data, kind == "images", key))
        for kind, rows in (("images", data.images), ("objects", data.objects))
        for key in rows.attributes
        if key != WRITTEN_ID
    ]
    if not data.origin.ranking:  # whose boxes are stand-ins
        in_pixels = not data.images.relative[data.objects.image].any()
        sources += [
            (name, "built-in", partial(make, data))
            for name, make in _BUILT_IN.items()
            if in_pixels or make not in (_size, _shape)
        ]
    makers: dict[str, Callable[[str], Field]] = {}
    kinds: dict[str, str] = {}
    for key, kind, make in sources:
        makers[key if kinds.setdefault(_plain(key), kind) == kind else f"{key} ({kind})"] = make
    return makers


def _attribute(data: Dataset, of_images: bool, key: str, name: str) -> Field:
    column = (data.images if of_images else data.objects).attributes[key]
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in ("floating", "integer", "mixed-integer-float"):
        return _of_numbers(data, name, of_images, column.astype(float))
    if kind == "boolean":
        column = np.select([pd.isna(column), column.astype(bool)], [MISSING, "yes"], "no")
    return _of_texts(name, of_images, column)


def _of_texts(name: str, of_images: bool, column: NDArray[Any]) -> Field:
    codes, found = pd.factorize(column)
    texts = [*(str(text).strip() or MISSING for text in found.tolist()), MISSING]  # the last is for code -1
    values = sorted(set(texts if (codes < 0).any() else texts[:-1]), key=_in_reading_order)
    positions = {value: k for k, value in enumerate(values)}
    return Field(
        name, of_images, tuple(values), np.array([positions.get(t, -1) for t in texts], np.int32)[codes]
    )


def _in_reading_order(text: str) -> tuple[bool, str, str]:
    """ "cam2" before "cam10", and the missing last."""
    return text == MISSING, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()), text


def _of_numbers(data: Dataset, name: str, of_images: bool, column: Floats) -> Field:
    labelled = column[_labelled(data, of_images) & np.isfinite(column)]
    if len(np.unique(labelled)) > _MOST_UNBINNED:
        values = range_names(labelled)
    else:
        values = list(map(words.exact, np.unique(column[~np.isnan(column)])))
    return _Numbers(name, of_images, (*values, *[MISSING] * bool(np.isnan(column).any())), column)


def _subfolder(data: Dataset, name: str) -> Field:
    folders = [path.replace("\\", "/").rpartition("/")[0] for path in data.images.names]
    return _of_texts(name, True, np.array(folders, object))


def _object_count(data: Dataset, name: str) -> Field:
    counts = np.bincount(data.objects.image, minlength=len(data.images))
    return _of_numbers(data, name, True, counts.astype(float))


def _size(data: Dataset, name: str) -> Field:
    return _Sizes(name, False, tuple(SIZE_RANGES), data.objects.area, data.detections.area)


def _shape(data: Dataset, name: str) -> Field:
    def measure(rows: Instances) -> Ints:
        width, height = rows.geometry.box[:, 2], rows.geometry.box[:, 3]
        return np.asarray(np.int8(1) + (width > _ELONGATED * height) - (height > _ELONGATED * width))

    return _measured(data, name, ("tall", "about square", "wide"), measure)


def _border(data: Dataset, name: str) -> Field:
    size = np.where(data.images.relative[:, None], 1.0, data.images.size)
    unsized = np.isnan(size[:, 0] + size[:, 1])

    def measure(rows: Instances) -> Ints:
        box, touches = rows.geometry.box, np.zeros(len(rows), bool)
        for axis in (0, 1):
            side, first = size[:, axis].take(rows.image), box[:, axis]
            touches |= (first <= _BORDER * side) | (first + box[:, axis + 2] >= (1 - _BORDER) * side)
        return np.where(unsized[rows.image], np.int8(2), touches)

    return _measured(data, name, ("no", "yes"), measure)


def _measured(data: Dataset, name: str, values: Sequence[str], measure: Callable[[Instances], Ints]) -> Field:
    """`measure` gives each row's position in `values`, or the next one where it cannot tell."""
    objects = measure(data.objects)
    listed = (*values, MISSING) if (objects == len(values)).any() else tuple(values)
    return Field(name, False, listed, objects, measure(data.detections))


_BUILT_IN: dict[str, Callable[[Dataset, str], Field]] = {
    "subfolder": _subfolder,
    "size": _size,
    "shape": _shape,
    "objects in the image": _object_count,
    "touching the border": _border,
}
