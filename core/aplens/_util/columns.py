"""The base of every table that a dataset is made of."""

from dataclasses import dataclass, fields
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

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Through `__init__`, since a pickle forgets that an array was read-only."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
