"""What every geometry offers. Nothing outside this package asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.columns import Columns


class Groups(NamedTuple):
    """A detection pairs only with objects of the same image and label."""

    image: Ints
    label: Ints


class Measure(NamedTuple):
    """The rules of `Protocol` that say how alike two shapes are. Each geometry reads its own."""

    pixels: str = "continuous"
    oks_area: str = "field"
    oks_sigmas: str = "equal"
    rotated_iou: str = "polygon"


class PairSearch(NamedTuple):
    """Which pairs of a detection and an object are wanted."""

    detections: Groups
    objects: Groups
    images: int
    regions: Flags  # the objects whose cover of a detection is wanted too, such as crowds
    floor: float  # the least IoU, or cover, of interest
    stated_area: Floats  # each object's `area` field, or NaN
    measure: Measure


class Pairs(NamedTuple):
    """Ordered by detection, and then by object."""

    detection: Ints
    object: Ints


class Overlaps(NamedTuple):
    """`Pairs` with their similarity."""

    detection: Ints
    object: Ints
    iou: Floats
    cover: Floats  # the share of the detection inside the object; 0 unless the object is a region

    def take(self, rows: Ints | Flags | slice) -> "Overlaps":
        return Overlaps(self.detection[rows], self.object[rows], self.iou[rows], self.cover[rows])


class Outline(NamedTuple):
    """One row as it is drawn. Each part is a closed polygon of (points, 2) x and y."""

    stroked: Sequence[Floats]
    filled: Sequence[Floats] = ()
    dots: Floats = np.zeros((0, 2))


class FixedRule(NamedTuple):
    """A rule of `Protocol` that means nothing for a geometry."""

    value: str  # what applies in its place
    note: str = ""  # for a user whose protocol says otherwise


@dataclass(frozen=True, eq=False)
class Geometry(Columns, ABC):
    """The shapes of some objects or detections, one for each row."""

    box: Floats  # (n, 4) x, y, w, h as written beside each shape; failing that, its bounds

    noun: ClassVar[str]
    key: ClassVar[str]  # in a link, and in the table of presets
    iou_type: ClassVar[str | None]  # as pycocotools names it; None if it cannot evaluate them
    fixed_rules: ClassVar[Mapping[str, FixedRule]]
    has_layouts: ClassVar[bool] = False  # its numbers can be read in the wrong order or at the wrong scale
    misreadings: ClassVar[str] = ""  # its own mistakes that leave nothing overlapping, as a sentence

    suppressed_as_box: ClassVar[bool] = True  # a detector's NMS looks at `box`, and not at the shape
    has_small_objects: ClassVar[bool] = True  # COCO gives no keypoints for them, and prints other figures

    def __len__(self) -> int:
        return len(self.box)

    @classmethod
    def similarity_name(cls, measure: Measure) -> str:
        return "IoU"

    def why_unmeasurable(self, measure: Measure, in_pixels: bool) -> str | None:
        """Why these shapes cannot be measured that way, if so."""
        return None

    @property
    def has_own_box(self) -> Flags:
        """The rows whose `box` may have been written beside the shape, and is not just its bounds."""
        return np.asarray((self.box != self.bounds).any(axis=1))

    @property
    def unlabelled(self) -> Flags:
        """The objects that are marked, but have nothing of this geometry to be found by."""
        return np.zeros(len(self), bool)

    @property
    @abstractmethod
    def area(self) -> Floats:
        """Each shape's size in square pixels."""

    @property
    def bounds(self) -> Floats:
        """(n, 4) the tight x, y, w, h around each shape."""
        return self.box

    @property
    def empty(self) -> Flags:
        """The shapes with no area, which match nothing."""
        return (self.bounds[:, 2] <= 0) | (self.bounds[:, 3] <= 0)

    @property
    def image_size(self) -> Floats:
        """(n, 2) the width and height of each shape's image; NaN where the shape does not tell."""
        return np.broadcast_to(np.nan, (len(self), 2))

    @abstractmethod
    def contradicts(self, area: Floats) -> Flags:
        """Where an `area` field cannot be that of the shape."""

    @abstractmethod
    def scaled(self, factor: Floats) -> Self:
        """On a resized image. `factor` is (n, 2), along x and y."""

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """These rows, in this order."""

    @classmethod
    @abstractmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The parts end to end. There may be none."""

    @abstractmethod
    def candidate_pairs(self, objects: Self, search: PairSearch) -> Pairs:
        """The pairs of these detections and `objects` that may reach the floor. None that does is missing."""

    @abstractmethod
    def similarity(self, objects: Self, pairs: Pairs, search: PairSearch) -> Overlaps:
        """The IoU and the cover of each pair."""

    def overlaps(self, objects: Self, search: PairSearch) -> Overlaps:
        """The pairs that touch, and whose IoU or cover reaches the floor."""
        measured = self.similarity(objects, self.candidate_pairs(objects, search), search)
        wanted = (measured.iou > 0) & (np.maximum(measured.iou, measured.cover) >= search.floor)
        return measured if wanted.all() else measured.take(np.flatnonzero(wanted))

    @abstractmethod
    def outline(self, row: int) -> Outline:
        """What to draw for one row."""

    @abstractmethod
    def identity(self, row: int) -> Hashable:
        """Equal for two rows with the same shape."""

    def to_coco(self) -> dict[str, list[Any]]:
        """The fields of COCO JSON that hold the shapes, each with a value for every row."""
        return {"bbox": self.box.tolist()}
