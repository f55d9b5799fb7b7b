"""One way to get the numbers, and several such ways taken together."""

from collections.abc import Iterable
from dataclasses import dataclass

from aplens._util import words
from aplens.analysis.identify.printed import UNDEFINED
from aplens.geometry import GEOMETRIES
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import Protocol


@dataclass(frozen=True)
class Fit:
    """One number that was given, beside what a candidate has for it."""

    printed: str
    figure: str
    iou: tuple[float, ...]
    class_name: str | None
    geometry: str
    value: float  # -1 where pycocotools prints that, and NaN if the candidate has no such figure
    fits: bool
    miss: float  # how far the value is from the number; 1 where only one of them is defined

    def label(self, with_geometry: bool) -> str:
        """As in "APs", "AP of masks" or "AP50 of dog (masks)"."""
        shapes = words.plural(GEOMETRIES[self.geometry].noun)
        if self.class_name is None:
            return f"{self.figure} of {shapes}" if with_geometry else self.figure
        return f"{self.figure} of {self.class_name}" + (f" ({shapes})" if with_geometry else "")

    def in_points(self, digits: int) -> str:
        return "-1" if self.value == UNDEFINED else words.percent(self.value, digits)


@dataclass(frozen=True)
class Candidate:
    """One way to get the numbers: a figure of a preset, perhaps with one change. `identify` lists them.

    With several numbers, `figure`, `iou`, `map`, `class_name` and `geometry` are of the first AP among them.

    Attributes:
        preset: the preset's name, or "kaggle-sweep" or "kaggle-notebook".
        change: in words; "" for the preset as it is.
        iou: the thresholds.
        map: the number that it gives, whichever figure that is; -1 where pycocotools prints -1.
        protocol: its rules; None for the Kaggle sweep, which is not an AP. A repair is not among them.
        figure: "AP", "AP50", "APs", "AR100", "precision", "recall", "F1" and so on, as its tool names it.
        class_name: the class that the figure is of, or None for all.
        geometry: what was scored, as `Dataset.scored_as` takes it. It need not be what was loaded.
        repairs: the codes of the findings whose repairs it needs.
        fits: for each number given, its `printed` text, `figure`, `iou`, `class_name` and `geometry`, the
            `value` that the candidate has for it, whether that `fits`, and by how much it is a `miss`.
        pipeline: the name of the files that give it, if two pipelines were tried; else "".

    Example:
        >>> best = aplens.identify(data, "53.861")[0]
        >>> best.name, best.figure, best.iou, round(best.map, 5)
        ('coco', 'AP50', (0.5,), 0.53861)
    """

    preset: str
    change: str
    iou: tuple[float, ...]
    map: float
    protocol: Protocol | None
    figure: str = "AP"
    class_name: str | None = None
    geometry: str = "boxes"
    repairs: tuple[str, ...] = ()
    fits: tuple[Fit, ...] = ()
    pipeline: str = ""

    @property
    def name(self) -> str:
        """The preset with its change."""
        return f"{self.preset} {self.change}".strip()

    @property
    def changes_rules(self) -> bool:
        """Whether `protocol` differs from its preset in more than the thresholds."""
        return self.protocol is not None and self.protocol != resolve(self.preset, self.iou, self.geometry)

    @property
    def misfits(self) -> list[Fit]:
        """Those of `fits` that do not fit; none for a match."""
        return [fit for fit in self.fits if not fit.fits]

    @property
    def why_no_waterfall(self) -> str | None:
        """Why `explain` cannot start from it, or None if it can."""
        if self.figure[:2] not in ("AP", "AR"):
            return f"A waterfall is of an AP or an AR, so {self.figure} has none."
        if self.repairs:
            return "This number is of repaired data. Apply the repair first, and then ask again."
        return "A figure that is -1 has no waterfall." if self.map == UNDEFINED else None


@dataclass(frozen=True)
class Group:
    """Candidates that give the same numbers for the same reason.

    Attributes:
        presets: their names.
        change: what was changed in each, in words, or "".
        iou: the thresholds.
        map: the number that they give.
        first: the likeliest of them, which says what figure that is.

    Example:
        >>> aplens.identify(data, "53.861").groups[0].presets
        ['coco', 'pycocotools', 'detectron2', 'mmdet-coco', 'tf-coco', 'supervision', 'fiftyone']
    """

    presets: list[str]
    change: str
    iou: tuple[float, ...]
    map: float
    first: Candidate


def grouped(candidates: Iterable[Candidate]) -> list[Group]:
    groups: dict[tuple[object, ...], Group] = {}
    for c in candidates:
        numbers = [(f.figure, f.iou, f.class_name, f.geometry, f"{f.value:.9f}") for f in c.fits]
        group = groups.setdefault((c.pipeline, c.change, *numbers), Group([], c.change, c.iou, c.map, c))
        group.presets.append(c.preset)
    return list(groups.values())
