"""Two runs on one ground truth: is the difference more than the luck of the images?"""

from dataclasses import dataclass, fields, replace
from weakref import ref

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Floats
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens._util.progress import tracked
from aplens._util.threads import in_parallel
from aplens.analysis.figure import MAP, Figure
from aplens.data import Dataset, Key
from aplens.engine import Evaluation, evaluate
from aplens.geometry import Geometry
from aplens.protocols.protocol import IoU, Protocol, SizeRange

_BATCH = 20


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two runs on one ground truth, with a paired bootstrap of their difference. Get one from `compare`.

    Attributes:
        a: the first run's evaluation.
        b: the second run's.
        deltas: b's mAP less a's, on each resample where both are defined.
        figure: what is compared in place of mAP, if anything.

    Example:
        >>> comparison = aplens.compare(data, other, samples=200)
        >>> round(comparison.delta, 3), [round(end, 3) for end in comparison.interval]
        (-0.04, [-0.079, 0.007])
    """

    a: Evaluation
    b: Evaluation
    deltas: Floats
    figure: Figure = MAP

    @property
    def delta(self) -> float:
        """b's mAP less a's."""
        return self.figure.of(self.b) - self.figure.of(self.a)

    @property
    def direction(self) -> int:
        """-1 if a is ahead, and else 1. A difference times this is positive in the leader's favour."""
        return -1 if self.delta < 0 else 1

    @property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the resampled differences."""
        low, high = np.percentile(self.deltas, [2.5, 97.5]) if len(self.deltas) else (np.nan, np.nan)
        return float(low), float(high)

    @property
    def significant(self) -> bool:
        """Whether `interval` excludes 0, with objects in more than five images."""
        low, high = self.interval
        return (low > 0 or high < 0) and self._enough_images

    @property
    def _enough_images(self) -> bool:
        """With fewer, even one run winning on every image happens by chance more than 1 time in 20."""
        return len(np.unique(self.a.data.objects.image)) > 5

    @property
    def per_class(self) -> pd.DataFrame:
        """The APs `a` and `b` and their `delta`, for each class that has an AP in either run."""
        a, b = (pd.Series(self.figure.by_class(run), run.per_class.index) for run in (self.a, self.b))
        table = pd.DataFrame({"a": a, "b": b})
        return table.assign(delta=table["b"] - table["a"]).dropna(subset=["a", "b"], how="all")

    def verdict(self, name_a: str = "a", name_b: str = "b") -> str:
        """Which run is ahead, and whether that could be noise.

        Args:
            name_a: what to call the first run.
            name_b: what to call the second.

        Returns:
            A sentence, in points from 0 to 100.
        """
        if undefined := self.figure.why_undefined(self.a) or self.figure.why_undefined(self.b):
            return undefined
        ahead = name_b if self.direction > 0 else name_a
        lead = (
            f"{ahead} is ahead by {words.percent(abs(self.delta))} points"
            if self.delta
            else "The two runs tie"
        )
        if not len(self.deltas):
            return lead + "."
        if not self._enough_images:
            return f"{lead}, on too few images to tell that from noise."
        low, high = sorted(self.direction * end for end in self.interval)
        meaning = "which is more than noise" if self.significant else "and the difference could be noise"
        return f"{lead}, {meaning} (95% interval {words.signed(low)} to {words.signed(high)})."

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict()}>"


def compare(
    data_a: Dataset,
    data_b: Dataset,
    protocol: str | Protocol = "coco",
    iou: IoU | None = None,
    samples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Evaluate two runs, and again on resamples of the images, with the same draw for both.

    Args:
        data_a: the first run.
        data_b: the second run, on the same ground truth.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.
        samples: how many resamples are drawn. With 0 there is no interval.
        seed: the same seed gives the same draws. A second call with the same arguments reuses them.

    Returns:
        The second run's lead, with its 95% interval.

    Example:
        >>> print(aplens.compare(data, other, "coco", samples=200).verdict("A", "B"))
        A is ahead by 4.0 points, and the difference could be noise (95% interval −0.7 to +7.9).
    """
    _require_same_truth(data_a, data_b)
    return paired_bootstrap(
        evaluate(data_a, protocol, iou), evaluate(data_b, protocol, iou), MAP, samples, seed
    )


def paired_bootstrap(a: Evaluation, b: Evaluation, figure: Figure, samples: int, seed: int = 0) -> Comparison:
    """For two evaluations under one protocol, on one ground truth."""
    if figure.why_undefined(a) or figure.why_undefined(b) or samples < 1:
        return Comparison(a, b, np.zeros(0), figure)
    return Comparison(
        a, b, _resampled_deltas(a.data, ref(b.data), a.protocol, figure, samples, seed).copy(), figure
    )


@cached(keep=16)
def _resampled_deltas(
    data_a: Dataset, weak_b: "ref[Dataset]", protocol: Protocol, figure: Figure, samples: int, seed: int
) -> Floats:
    """The second run is held weakly, or the first run's cache would keep it alive."""
    data_b = weak_b()
    assert data_b is not None
    a, b = evaluate(data_a, protocol), evaluate(data_b, protocol)

    # Where the ground truth lists no images, each run can bring background images of its own.
    position: dict[Key, int] = {}
    slots = [
        np.array(
            [
                position.setdefault(k, len(position)) if known else 0
                for k, known in zip(im.ids, im.known, strict=True)
            ]
        )
        for im in (data_a.images, data_b.images)
    ]

    def difference(sample: int) -> float:
        drawn = np.random.default_rng([seed, sample]).integers(len(position), size=len(position))
        copies = np.bincount(drawn, minlength=len(position))
        return figure.of(b, copies[slots[1]]) - figure.of(a, copies[slots[0]])

    deltas: list[float] = []
    for begin in tracked(range(0, samples, _BATCH), "Resampling images"):
        deltas += in_parallel(difference, range(begin, min(begin + _BATCH, samples)), len(data_a.detections))
    return np.array([delta for delta in deltas if not np.isnan(delta)])


def lead_by_preset(data_a: Dataset, data_b: Dataset, size: SizeRange = "all") -> pd.Series:
    """b's mAP less a's on objects of one size, under every preset, each at its own thresholds."""
    sized = {name: replace(rules, size=size) for name, rules in data_a.protocols.items()}
    return pd.Series(
        {name: evaluate(data_b, rules).map - evaluate(data_a, rules).map for name, rules in sized.items()}
    )


def who_wins(lead: pd.Series, name_a: str, name_b: str) -> str:
    """Whether the winner of `lead_by_preset` depends on the protocol."""
    for_a, for_b = list(lead.index[lead < -1e-12]), list(lead.index[lead > 1e-12])
    if for_a and for_b:
        return (
            f"The winner depends on the protocol: {name_a} under {words.some(for_a, 2)}; {name_b} under "
            f"{words.some(for_b, 2)}."
        )
    if not for_a and not for_b:
        return "No preset tells the two runs apart."
    return f"No preset puts {name_b if for_a else name_a} ahead."


def _require_same_truth(a: Dataset, b: Dataset) -> None:
    def identity(data: Dataset) -> list[tuple[Key, Key, bool, bool]]:
        objects = data.objects
        columns = (
            column.tolist() for column in (objects.image, objects.label, objects.crowd, objects.difficult)
        )
        return [(data.images.ids[i], data.classes.ids[k], c, d) for i, k, c, d in zip(*columns, strict=True)]

    if a.geometry is not b.geometry:
        raise InputError(
            f"One run is scored by {a.geometry.noun} and the other by {b.geometry.noun}. Load both the "
            "same way."
        )
    in_same_units = not (a.images.relative.any() or b.images.relative.any())
    if (
        identity(a) != identity(b)
        or _verified(a) != _verified(b)
        or (in_same_units and not _same_shapes(a.objects.geometry, b.objects.geometry))
    ):
        raise InputError(
            "The two runs have different ground truths. Load both against the same one, and apply any repair "
            "of the ground truth to both."
        )


def _verified(data: Dataset) -> list[dict[Key, set[Key]]]:
    return [
        {
            image: set(classes)
            for image, classes in zip(data.images.ids, by_image or (), strict=False)
            if classes
        }
        for by_image in (data.images.checked, data.images.incomplete)
    ]


def _same_shapes(a: Geometry, b: Geometry) -> bool:
    """Coordinates may differ by rounding, and settings such as sigmas not at all. Masks go by their boxes."""

    def same(own: object, other: object) -> bool:
        if not (isinstance(own, np.ndarray) and isinstance(other, np.ndarray)):
            return own == other
        return own.dtype.kind != "f" or (own.shape == other.shape and np.allclose(own, other, equal_nan=True))

    return all(same(getattr(a, field.name), getattr(b, field.name)) for field in fields(a))
