"""The lists of numbers that some rows of JSON hold beside a box: keypoints, and an oriented box."""

from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import msgspec
import numpy as np

from aplens._util import limits
from aplens._util.arrays import Floats, Ints, packed
from aplens._util.errors import InputError
from aplens.formats.keypoint_rows import Poses

Numbers = Sequence[float]

_lists = msgspec.json.Decoder(list[tuple[float, ...] | None], strict=False)


def number_lists(fields: Sequence[msgspec.Raw]) -> list[Numbers | None]:
    """Each field's numbers, decoded all at once. A missing field is empty, and any other value is None."""
    with suppress(msgspec.DecodeError, RecursionError):
        text = b"[" + b",".join([field or b"null" for field in fields]) + b"]"
        return [numbers or () for numbers in _lists.decode(text)]
    return [None] if len(fields) == 1 else [number_lists([field])[0] for field in fields]


class SparseColumn:
    """Lists of one length, which only some rows may have."""

    def __init__(self, length: int) -> None:
        self.length = length
        self._rows, self._numbers = array("q"), bytearray()

    def __len__(self) -> int:
        return len(self._rows)

    def extend(self, lists: Sequence[Numbers | None], first_row: int) -> None:
        """Those of another length are passed over."""
        kept = {row: own for row, own in enumerate(lists, first_row) if own and len(own) == self.length}
        self._rows.extend(kept)
        self._numbers += packed("d", chain.from_iterable(kept.values()), self.length * len(kept)).data

    @property
    def rows(self) -> Ints:
        return np.array(self._rows, np.int64)

    @property
    def numbers(self) -> Floats:
        return np.frombuffer(self._numbers, np.float64).reshape(len(self), self.length)


class KeypointColumn:
    """Every detection has the same number of keypoints. So has every object, unless it has none."""

    def __init__(self, place: Callable[[int], str], are_results: bool) -> None:
        self._place, self._are_results = place, are_results
        self._column = SparseColumn(0)

    def __len__(self) -> int:
        return len(self._column)

    def extend(self, lists: Sequence[Numbers | None], first_row: int) -> None:
        if not len(self):
            self._column = SparseColumn(len(next(filter(None, lists), ())))
        length = self._column.length
        for row, numbers in enumerate(lists, first_row):
            if numbers is None:
                raise InputError(f"{self._place(row)}: keypoints must be one flat list, [x, y, v, x, y, v].")
            if numbers and length % 3 and (length % 2 or not self._are_results):
                raise InputError(
                    f"{self._place(row)}: keypoints has {length} numbers. Give x, y, v for each point."
                )
            if numbers and len(numbers) != length:
                raise InputError(
                    f"{self._place(row)}: keypoints has {len(numbers)} numbers, and the rows before it have "
                    f"{length}. Give every row the same keypoints."
                )
        if length:
            self._column.extend(lists, first_row)
            limits.enforce(len(self) * length, 20 * limits.ROWS, "or more numbers", self._place(first_row))

    def poses(self, count: int) -> Poses | None:
        """Of all `count` rows. An object without keypoints has no labelled point."""
        if not len(self):
            return None
        numbers, length = self._column.numbers, self._column.length
        if len(self) < count:
            if self._are_results:
                row = int(np.setdiff1d(np.arange(count), self._column.rows)[0])
                raise InputError(
                    f"{self._place(row)}: it has no keypoints, and other rows do. Fix or remove it."
                )
            limits.enforce(count * length, 20 * limits.ROWS, "numbers", self._place(0))
            numbers = np.zeros((count, length))
            numbers[self._column.rows] = self._column.numbers
        return Poses(numbers.reshape(count, -1, 2 if length % 3 else 3))
