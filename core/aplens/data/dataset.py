"""Ground truth and detections as columns: what every reader produces and the engine consumes."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.caching import cached
from aplens._util.columns import Columns
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data.account import Account
from aplens.data.attributes import Attributes, take_attributes
from aplens.data.instances import Instances
from aplens.geometry import GEOMETRIES, Geometry, Measure
from aplens.protocols.presets import PRESETS, resolve
from aplens.protocols.protocol import Protocol

if TYPE_CHECKING:
    from aplens.data.slicing import Slice
    from aplens.data.transforms import Transform

Key = int | str

# The 80 classes of COCO keep their ids from a list of 91.
COCO_IDS = tuple(sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}))


def as_key(value: Hashable) -> Key:
    """An id is text, unless it is plainly a whole number: 7, 7.0 and "7" are one, but not "07" or "7.0"."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) is int:
        return value
    text = str(value).strip()
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", text) else text


def measure_of(rules: Protocol) -> Measure:
    return Measure(*(getattr(rules, name) for name in Measure._fields))


@dataclass(frozen=True, eq=False)
class Images(Columns):
    """In image order: ascending id, or sorted name where there are no ids."""

    ids: tuple[Key, ...]
    names: tuple[str, ...]
    size: Floats  # (n, 2) width and height; NaN where unknown
    known: Flags  # False for an image that only the results name; its detections are left out
    relative: Flags  # True where boxes stay in 0-1 units, for want of a size
    attributes: Attributes = field(default_factory=dict)
    # LVIS and Open Images look for only some classes in an image. For each image, as class ids:
    checked: tuple[tuple[Key, ...], ...] | None = None  # those looked for, beside those of its objects
    incomplete: tuple[tuple[Key, ...], ...] | None = None  # those of which not every object is labelled

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints) -> Self:
        ids, names = tuple(self.ids[k] for k in rows), tuple(self.names[k] for k in rows)
        checked, incomplete = (own and tuple(own[k] for k in rows) for own in (self.checked, self.incomplete))
        return type(self)(
            ids,
            names,
            self.size[rows],
            self.known[rows],
            self.relative[rows],
            take_attributes(self.attributes, rows),
            checked,
            incomplete,
        )

    @classmethod
    def plain(cls, ids: Sequence[Key], size: Floats) -> Self:
        """Known images in pixels, named after their ids."""
        return cls(tuple(ids), tuple(map(str, ids)), size, np.ones(len(ids), bool), np.zeros(len(ids), bool))


@dataclass(frozen=True, eq=False)
class Classes(Columns):
    ids: tuple[Key, ...]
    names: tuple[str, ...]
    declared: Flags  # False for a class that is missing from the ground truth's class list
    frequency: tuple[str, ...] | None = None  # LVIS' "r", "c" or "f" for each: rare, common, frequent; or ""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints) -> Self:
        return type(self)(
            tuple(self.ids[k] for k in rows),
            tuple(self.names[k] for k in rows),
            self.declared[rows],
            self.frequency and tuple(self.frequency[k] for k in rows),
        )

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


@dataclass(frozen=True)
class Origin:
    """What was read and decided on the way to a `Dataset`."""

    formats: str = ""
    decisions: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()  # fields that the ground truth lacks, with what was assumed
    pictures: Node | Mapping[str, Node] | None = None  # their folder, or each one by its image's name
    account: Account = field(default_factory=Account)
    geometries: frozenset[str] = frozenset()  # those that both sides hold, such as "masks"
    other_geometry: str = ""  # what else the files hold, in words
    protocol: str = ""  # the preset that such files are made for, if they say: "lvis", "open-images", "dota"
    yolo_labels: bool = False  # the ground truth is in YOLO's own files, not converted by it
    # Reads the same files for another geometry, given its key. It holds where they are, and no rows.
    reload: Callable[[str], "Dataset"] | None = field(default=None, compare=False, repr=False)
    narrowed: bool = False  # the user chose the images, so detections on others are no mistake
    omits_backgrounds: bool = False  # the ground truth lists no images, so any without objects may be missing
    unlabelled: tuple[str, ...] = ()  # images that only the results have, taken as background
    doubts: tuple[str, ...] = ()  # files that were read, although the other side has nothing for them
    unused_options: frozenset[str] = frozenset()  # of `load`: set, but these files have no use for them
    doubtful_options: tuple[str, ...] = ()  # where one was followed against what the files suggest
    scored: bool = True
    ranking: bool = False  # made from a ranked list, so its boxes are stand-ins
    transforms: tuple["Transform", ...] = ()  # applied since it was read, in order
    slices: tuple["Slice", ...] = ()  # those of them that narrow it
    sizes: tuple[tuple[float, float], ...] = ()  # the areas that slices keep, as each protocol measures them
    whole: "Dataset | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One detector's results with their ground truth. Get one from `load`, `from_ranking` or an `Evaluator`.

    It cannot be changed, so evaluations of one dataset share their common work.

    Attributes:
        images: their `ids`, `names` and `size`, in image order.
        classes: their `ids` and `names`, and `labels`, which are the names made unique.
        objects: the ground truth, as columns in file order: `image`, `label`, `geometry`, `area`, `crowd`.
        detections: the results, as the same columns, with `score`.
        origin: what was read and decided; its `account` lists what was used and what was left out.

    Example:
        >>> len(data.images), data.classes.names[:2], len(data.objects)
        (80, ('dog', 'cat'), 529)
    """

    images: Images
    classes: Classes
    objects: Instances
    detections: Instances
    origin: Origin = Origin()

    @classmethod
    def of_one_image(cls, objects: Instances, detections: Instances) -> Self:
        """The smallest dataset: one image of unknown size, and one class.

        Args:
            objects: rows of image 0 and class 0.
            detections: the same, with scores.

        Returns:
            The dataset.
        """
        return cls(Images.plain([1], np.full((1, 2), np.nan)), Classes.single(), objects, detections)

    @property
    def geometry(self) -> type[Geometry]:
        """What is overlapped, on both sides."""
        return type(self.objects.geometry)

    @property
    def whole(self) -> "Dataset":
        """What it is a `Slice` of, if that was its last change; or else itself."""
        return self.origin.whole or self

    @property
    def has_outside(self) -> bool:
        """Whether it is a `Slice` of the objects, whose other rows are still here, to be ignored."""
        return bool(self.origin.sizes or self.objects.outside.any() or self.detections.outside.any())

    @property
    def geometries(self) -> list[str]:
        """What these files can be scored by, among "boxes", "masks", "keypoints" and "oriented"."""
        held = {key for key, kind in GEOMETRIES.items() if words.plural(kind.noun) in self.origin.geometries}
        held.add(self.geometry.key)
        if held & {"masks", "oriented"}:  # these have bounds, even where no box is written
            held.add("boxes")
        return [key for key in GEOMETRIES if key in held]

    def scored_as(self, geometry: str) -> "Dataset":
        """The same run by another of its `geometries`. Its files are read again, and its transforms applied.

        Args:
            geometry: one of `geometries`.

        Returns:
            A dataset of its own, which this one does not keep alive.

        Raises:
            InputError: if the files lack that geometry, are gone, or no longer give these detections.

        Example:
            >>> data.geometries, round(aplens.evaluate(data.scored_as("masks")).map, 3)
            (['boxes', 'masks'], 0.204)
        """
        if geometry == self.geometry.key:
            return self
        if geometry not in self.geometries:
            raise InputError(f"These files hold no {geometry!r:.40}, only {' and '.join(self.geometries)}.")
        if not self.origin.reload:
            raise InputError("This dataset was not read from files, so it has only one geometry.")
        other = self.origin.reload(geometry)
        for transform in self.origin.transforms:
            other = transform(other) if transform.applies_to(other) else other
        same_scores = np.array_equal(other.detections.score, self.detections.score, equal_nan=True)
        if not same_scores or other.images.ids != self.images.ids:
            raise InputError(
                "Reading the files again gives other detections or images than this dataset has."
            )
        return other

    @property
    def protocols(self) -> dict[str, Protocol]:
        """The presets whose tools evaluate such data, each with its rules for this geometry.

        The one that the files are made for comes first; failing that, "dota" or "coco" if they can.
        """
        names = [
            name
            for name, preset in PRESETS.items()
            if preset.listed
            and self.geometry.key in preset.geometries
            and (preset.protocol.unverified == "count" or self.origin.protocol in ("lvis", "open-images"))
        ]
        rules = {name: resolve(name, None, self.geometry.key) for name in names}
        measurable = [
            name
            for name in names
            if not self.objects.geometry.why_unmeasurable(measure_of(rules[name]), True)
        ]
        first = next(
            name for name in (self.origin.protocol, "dota", "coco", *measurable) if name in measurable
        )
        return {first: rules[first]} | rules

    def similarity(self, protocol: Protocol | None = None) -> str:
        """What a threshold measures on this data.

        Args:
            protocol: the rules, which matter only for oriented boxes.

        Returns:
            "IoU", "OKS" or "ProbIoU".
        """
        return self.geometry.similarity_name(measure_of(protocol or Protocol()))

    def describe(self) -> str:
        """One line: what was read, and what was decided."""
        counts = [
            words.count(self.images.known.sum(), "image"),
            words.count(self.classes.declared.sum(), "class"),
            words.count(len(self.objects), "object"),
            words.count(len(self.detections), "detection"),
        ]
        counts = counts[2:] if self.origin.ranking else counts
        scored = "" if self.origin.ranking else f"scored as {words.plural(self.geometry.noun)}"
        if self.origin.other_geometry:
            scored += f" ({self.origin.other_geometry})"
        read = f"{', '.join(filter(None, [self.origin.formats, scored]))}: {', '.join(counts)}"
        return "; ".join([read, *self.origin.decisions, *map(str, self.origin.transforms)]) + "."

    def __repr__(self) -> str:
        return f"<Dataset {self.describe()}>"


@cached(keep=1)
def labelled_images_digest(data: Dataset) -> str:
    """The same for every run on one ground truth, at every loading."""
    names = sorted(data.images.names[k] for k in np.unique(data.objects.image))
    return f"{zlib.crc32(repr(names).encode()):x}"
