"""One file or folder as it was written, before it is joined with the other side."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from aplens._util import limits
from aplens._util.arrays import Flags, Floats, Ints, packed
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Instances, Key, as_key
from aplens.data.account import LeftOut
from aplens.data.attributes import Attributes
from aplens.formats.keypoint_rows import Poses

# Coordinates that all stay below this are in 0-1 units; a box may stick out of its image.
RELATIVE_BELOW = 2.0
_LARGEST_COORDINATE = 1e12

NUMBER = r"-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?"  # a pattern

BOXES, MASKS, KEYPOINTS, ORIENTED = "boxes", "masks", "keypoints", "oriented boxes"
LOOSE_POINTS = "keypoints that are not read"  # an annotation tool's, which are no part of an object's row


class ImageRef(NamedTuple):
    id: Key | None
    name: str | None
    width: float = math.nan
    height: float = math.nan
    alias: str | None = None  # another name to try
    lost_zeros: bool = False  # the name went through a number, so 139 may stand for 000139

    @property
    def shown(self) -> str:
        return self.name or str(self.id)


class ClassRef(NamedTuple):
    id: Key | None
    name: str | None

    @classmethod
    def written(cls, key: Key) -> "ClassRef":
        """From a cell that holds either a number or a name. The join decides whether a number is a name."""
        return cls(key, None) if isinstance(key, int) else cls(None, key)


ANY_CLASS = ClassRef(None, None)  # the one class of a file that names none


@dataclass(frozen=True, eq=False)
class Side:
    format: str
    path: Node
    place: Callable[[int], str]  # where a row is, for an error message
    images: list[ImageRef]
    classes: list[ClassRef]
    rows: Instances  # they count in the two lists above; a row with only a shape has a box of NaN
    scored: bool = False
    relative: bool = False
    indexed: bool = False  # its class numbers are positions in a list of names, as YOLO's are
    geometries: frozenset[str] = frozenset({BOXES})  # all that the files hold
    shapes: list[Any] | None = None  # see `shapes.py`
    poses: Poses | None = None  # read only where they may be scored
    corners: Floats | None = None  # (n, 4, 2), where the rows are oriented boxes
    protocol: str = ""  # the preset that such files are made for
    # By position in `images`: the ids or names of the classes that were looked for, or only partly labelled.
    checked: Mapping[int, Sequence[Key]] | None = None
    incomplete: Mapping[int, Sequence[Key]] | None = None
    frequency: Sequence[str] | None = None  # LVIS', for each of `classes`
    image_fields: Attributes = field(default_factory=dict)  # of the first `images`; `rows` has its own
    listed_images: int = 0  # how many of `images` come from the file's own list; 0 if it has none
    listed_classes: int = 0
    reading: dict[str, str] = field(default_factory=dict)  # the options that pick this reading
    decisions: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    def __post_init__(self) -> None:
        limits.enforce(len(self.rows), limits.ROWS, "rows", str(self.path))
        limits.enforce(len(self.classes), limits.CLASSES, "classes", str(self.path))
        for what, points in (("a keypoint", self.poses and self.poses.points), ("a corner", self.corners)):
            if points is not None and not _is_in_range(points):
                self._require(np.abs(points).max(axis=(1, 2)) < _LARGEST_COORDINATE, what)
        box = self.rows.geometry.box
        if not _is_in_range(box):
            shaped = np.array([shape is not None for shape in self.shapes or [None] * len(box)], bool)
            sound = (np.abs(box) < _LARGEST_COORDINATE).all(axis=1) | (shaped & np.isnan(box).all(axis=1))
            self._require(sound, "the box")
        if self.scored:
            self._require(np.isfinite(self.rows.score), "the score")

    def _require(self, sound: Flags, what: str) -> None:
        if not sound.all():
            place = self.place(int(np.argmin(sound)))
            raise InputError(f"{place}: {what} is missing, NaN or infinite. Fix or remove the row.")


def _is_in_range(numbers: Floats) -> bool:
    return bool(max(numbers.max(initial=0), -numbers.min(initial=0)) < _LARGEST_COORDINATE)


class Numbering(dict[Hashable, int]):
    """Gives each new value the next number. `seen` lists the values in that order."""

    def __init__(self, canonical: Callable[[Any], Key] = as_key) -> None:
        self._canonical = canonical
        self.seen: dict[Key, int] = {}

    def __missing__(self, value: Hashable) -> int:
        number = self[value] = self.seen.setdefault(self._canonical(value), len(self.seen))
        return number

    def of(self, values: Collection[Hashable]) -> Ints:
        return packed("i", map(self.__getitem__, values), len(values))


def loosely(name: str) -> str:
    """Letter case, spacing and the way an accent is stored do not make another name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def class_key(value: Hashable) -> Key:
    """As `as_key`, but in a cell of text a class number may be written as a float."""
    text = str(value).strip()
    is_float = re.fullmatch(r"-?[0-9]{1,15}\.0+|[0-9]\.[0-9]+e\+0[0-9]", text)  # as pandas and np.savetxt do
    return as_key(float(text) if is_float else value)


def class_numbering(are_numbers: bool = False) -> Numbering:
    """Spellings of one name are one class. In a name of one or two letters, case matters.

    Among names, `1.0` is a name. Where all `are_numbers`, it is class 1.
    """
    first_spelling: dict[str, str] = {}

    def canonical(value: Hashable) -> Key:
        key = class_key(value) if are_numbers else as_key(value)
        return first_spelling.setdefault(loosely(key), key) if isinstance(key, str) and len(key) > 2 else key

    return Numbering(canonical)


def class_refs(names: Collection[Key], ids: Collection[tuple[int, Key]] = ()) -> list[ClassRef]:
    """`ids` pairs positions in `names` with the numbers written beside them, which count if one to one."""
    id_of = dict(ids)
    if (
        not len(names) == len(ids) == len(id_of) == len(set(id_of.values()))
        or not all(isinstance(key, int) for key in id_of.values())
        or all(name == id_of[k] for k, name in enumerate(names))
    ):
        return [ClassRef.written(name) for name in names]
    return [ClassRef(id_of[k], str(name)) for k, name in enumerate(names)]


def counts_from_zero(classes: Collection[ClassRef]) -> bool:
    """The only sign, in a format that does not say, that class numbers are positions in a list of names."""
    ids = [ref.id for ref in classes]
    return 0 in ids and None not in ids


def number(text: str | None, what: str, place: str) -> float:
    """A number as people write it, with a point or a comma."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        found = "is missing" if not (text or "").strip() else f"is {text!r:.40}, which is not a number"
        raise InputError(f"{place}: {what} {found}. Fix or remove it.") from None


def is_scored(score: Floats, are_results: bool) -> bool:
    """Results with some scores need them all. Labels that a model began may keep a few."""
    has_score = ~np.isnan(score)
    return bool(has_score.any() if are_results else len(score) and has_score.all())


def is_relative(largest: Floats, place: Callable[[int], str]) -> bool:
    """Whether rows with these largest coordinates are in 0-1 units. A stray row must not decide for all."""
    small = largest < RELATIVE_BELOW
    if not (small & (largest > 0)).sum() > (largest >= RELATIVE_BELOW).sum():
        return False
    if not small.all():
        row = int(np.argmin(small))
        raise InputError(
            f"{place(row)}: it holds {largest[row]:g}, and the other rows are in 0-1 units. Fix or remove it."
        )
    return True


_YES = {"1", "1.0", "true", "yes", "y", "t", "tp", "correct", "right", "hit", "✓"}
_NO = {"0", "0.0", "false", "no", "n", "f", "fp", "incorrect", "wrong", "miss", "✗"}


def truth_value(text: str) -> bool | None:
    """None for a word that is neither yes nor no."""
    word = text.strip().lower().replace(",", ".")
    return True if word in _YES else False if word in _NO else None
