"""Ground truth and detections as columns: what every reader produces and the engine consumes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Self, cast

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.columns import Columns
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.geometry.boxes import box_area
from aplens.geometry.masks import Masks

Key = int | str

NO_ID = -(2**63)


@dataclass(frozen=True, eq=False)
class Images(Columns):
    """In image order: ascending id, or sorted name where there are no ids."""

    ids: tuple[Key, ...]
    names: tuple[str, ...]
    size: Floats  # (n, 2) width and height; NaN where unknown
    known: Flags  # False for an image that only the results name; its detections are left out
    relative: Flags  # True where boxes stay in 0-1 units, for want of a size

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def plain(cls, ids: Sequence[Key], size: Floats) -> Self:
        """Known images in pixels, named after their ids."""
        return cls(tuple(ids), tuple(map(str, ids)), size, np.ones(len(ids), bool), np.zeros(len(ids), bool))


@dataclass(frozen=True, eq=False)
class Classes(Columns):
    ids: tuple[Key, ...]
    names: tuple[str, ...]
    declared: Flags  # False for a class that is missing from the ground truth's class list

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def single(cls, name: str = "object") -> Self:
        return cls((1,), (name,), np.ones(1, bool))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Names that are unique: one that repeats gets its id, as in "Person (11)"."""
        labels = self.names
        for suffixes in (self.ids, range(len(self))):  # the second is for a name such as "Person (11)" itself
            uses = Counter(labels)
            labels = tuple(
                name if uses[name] == 1 else f"{name} ({key})"
                for name, key in zip(labels, suffixes, strict=True)
            )
        return labels

    def find(self, wanted: Key) -> int:
        """The position of the class with this label or id."""
        if wanted in self.labels:
            return self.labels.index(str(wanted))
        if wanted in self.ids:
            return self.ids.index(wanted)
        nearest = get_close_matches(str(wanted), self.labels, cutoff=0)
        raise InputError(f"There is no class {wanted!r}. The nearest are: {words.some(nearest)}.")


@dataclass(frozen=True, eq=False)
class Rows(Columns):
    """In file order."""

    image: Ints  # position in `Images`
    label: Ints  # position in `Classes`
    box: Floats  # (n, 4) x, y, w, h
    area: Floats  # as the file states it; failing that, the box's or the mask's
    masks: Masks | None

    def __post_init__(self) -> None:
        for name in ("image", "label"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.int32))
        super().__post_init__()

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: Ints | Flags) -> Self:
        chosen = np.flatnonzero(rows) if rows.dtype == bool else cast(Ints, rows)
        columns = {column.name: getattr(self, column.name) for column in fields(self)}
        return replace(self, **{name: c[chosen] for name, c in columns.items() if c is not None})

    @property
    def empty(self) -> Flags:
        """The rows with no area."""
        return np.minimum(self.box[:, 2], self.box[:, 3]) <= 0 if self.masks is None else self.masks.area == 0

    def with_boxes(self, box: Floats) -> Self:
        return replace(self, box=box, area=box_area(box))


@dataclass(frozen=True, eq=False)
class Objects(Rows):
    crowd: Flags
    difficult: Flags
    id: Ints  # the annotation's own id, or NO_ID

    @classmethod
    def plain(cls, image: Ints, label: Ints, box: Floats, masks: Masks | None = None) -> Self:
        """Ordinary objects, with no flags and no ids."""
        no = np.zeros(len(image), bool)
        area = box_area(box) if masks is None else masks.area
        return cls(image, label, box, area, masks, no, no, np.full(len(image), NO_ID))


@dataclass(frozen=True, eq=False)
class Detections(Rows):
    score: Floats

    @classmethod
    def plain(cls, image: Ints, label: Ints, box: Floats, score: Floats, masks: Masks | None = None) -> Self:
        return cls(image, label, box, box_area(box), masks, score)


@dataclass(frozen=True)
class Origin:
    """What was read and decided on the way to a `Dataset`."""

    formats: str = ""
    decisions: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()  # fields that the ground truth lacks, with what was assumed
    pictures: Node | None = None
    unlabelled: tuple[str, ...] = ()  # images that only the results have, taken as background
    scored: bool = True
    ranking: bool = False  # made from a ranked list, so its boxes are stand-ins


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One detector's results with their ground truth. Get one from `load` or `from_ranking`."""

    images: Images
    classes: Classes
    objects: Objects
    detections: Detections
    origin: Origin = Origin()

    @classmethod
    def of_one_image(cls, objects: Objects, detections: Detections) -> Self:
        """For rows that are all of image 0 and class 0."""
        return cls(Images.plain([1], np.full((1, 2), np.nan)), Classes.single(), objects, detections)

    @property
    def has_masks(self) -> bool:
        return self.objects.masks is not None

    def describe(self) -> str:
        """One line: what was read, and what was decided."""
        counts = [
            words.count(self.images.known.sum(), "image"),
            words.count(self.classes.declared.sum(), "class"),
            words.count(len(self.objects), "object"),
            words.count(len(self.detections), "detection"),
        ]
        read = ": ".join(filter(None, [self.origin.formats, ", ".join(counts)]))
        return "; ".join([read, *self.origin.decisions]) + "."

    def __repr__(self) -> str:
        return f"<Dataset {self.describe()}>"
