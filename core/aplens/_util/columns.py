"""The base of every table that a dataset is made of."""

from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import Self

import numpy as np

from aplens._util.arrays import read_only


@dataclass(frozen=True, eq=False)
class Columns:
    """Results are cached on these tables, so their arrays become read-only."""

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray):
                object.__setattr__(self, name, read_only(np.ascontiguousarray(column)))
            elif isinstance(column, dict):
                named = {key: read_only(values) for key, values in column.items()}
                object.__setattr__(self, name, MappingProxyType(named))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Through `__init__`, since a pickle forgets that an array was read-only."""
        columns = (getattr(self, field.name) for field in fields(self))
        return type(self), tuple(dict(c) if isinstance(c, MappingProxyType) else c for c in columns)
