"""Further columns of images or objects, by name, that no rule reads. Those from files are called fields.

A field is float, with NaN where it is missing; bool; or objects that are text, with None where it is missing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aplens._util import words
from aplens._util.arrays import Ints, read_only

Column: TypeAlias = NDArray[Any]
Attributes: TypeAlias = Mapping[str, Column]


class Deferred(Attributes):
    """Columns that are made when first looked at, since most datasets are never sliced."""

    def __init__(self, make: Callable[..., Attributes], *arguments: object) -> None:
        """All must be fit for a pickle."""
        self._make = partial(make, *arguments)

    @cached_property
    def _columns(self) -> Attributes:
        return {name: read_only(column) for name, column in self._make().items()}

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(self._columns)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self._make,)


def take_attributes(attributes: Attributes, rows: Ints) -> Attributes:
    """The values at these positions. That at -1, or past a column's end, is missing."""
    if isinstance(attributes, Deferred):
        return Deferred(_taken, attributes, rows.astype(np.int32))
    return _taken(attributes, rows)


def _taken(attributes: Attributes, rows: Ints) -> Attributes:
    def taken(column: Column) -> Column:
        if rows.min(initial=0) >= 0 and rows.max(initial=-1) < len(column):
            return column[rows]
        return _end_to_end([column, None], [len(column), 1])[np.minimum(rows, len(column))]

    return {name: taken(column) for name, column in attributes.items()}


def merge_attributes(*parts: Attributes) -> Attributes:
    """The columns of all. Of two with one name, the later stays."""
    return _deferred_if_any(_merged, parts)


def _merged(parts: Sequence[Attributes]) -> Attributes:
    return {name: column for part in parts for name, column in part.items()}


def concatenate_attributes(parts: Sequence[Attributes], lengths: Sequence[int]) -> Attributes:
    """The parts end to end. A column that a part lacks is missing in its rows."""
    return _deferred_if_any(partial(_concatenated, lengths), parts)


def _concatenated(lengths: Sequence[int], parts: Sequence[Attributes]) -> Attributes:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: _end_to_end([part.get(name) for part in parts], lengths) for name in names}


def _deferred_if_any(
    make: Callable[[Sequence[Attributes]], Attributes], parts: Sequence[Attributes]
) -> Attributes:
    if Deferred not in map(type, parts):
        return make(parts)
    return Deferred(make, [dict(part) if isinstance(part, MappingProxyType) else part for part in parts])


def _end_to_end(columns: Sequence[Column | None], lengths: Sequence[int]) -> Column:
    """Columns of several kinds become text, and so does a bool with gaps."""
    parts = [(column, length) for column, length in zip(columns, lengths, strict=True) if length]
    kinds = {None if column is None else column.dtype.kind for column, _ in parts}
    if kinds == {"f", None}:
        return np.concatenate([np.full(n, np.nan) if column is None else column for column, n in parts])
    if len(kinds) > 1 or None in kinds:
        return np.concatenate([np.full(n, None) if own is None else _as_objects(own) for own, n in parts])
    return np.concatenate([own for own, _ in parts] or [own for own in columns if own is not None])


def _as_objects(column: Column) -> Column:
    if column.dtype.kind not in "bf":
        return column.astype(object)
    return np.array(list(map(as_text, column.tolist())), object)


def as_text(value: object) -> str | None:
    """One value of a field. None if it is missing, or is no single value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return words.exact(value) if np.isfinite(value) else None
    return str(value).strip() or None if isinstance(value, str | int) else None
