"""Two runs on one ground truth: is the difference more than the luck of the images?"""

from dataclasses import dataclass, fields, replace
from hashlib import blake2b

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens._util.progress import part, report, tracked
from aplens.analysis.bootstrap import SAMPLES, centred, has_enough_images, interval_95, resampled
from aplens.analysis.figure import MAP, Figure
from aplens.data import Dataset
from aplens.engine import Evaluation, evaluate
from aplens.geometry import Geometry
from aplens.protocols.protocol import IoU, Protocol, SizeRange

ROUNDING = 1e-12  # a smaller difference in mAP is a tie
NOISE = 1e-9  # of a coordinate that went through a sum or a product
_WRITTEN_DIGITS = 1e-5  # the share by which two copies of one ground truth may be rounded apart


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two runs on one ground truth, with a paired bootstrap of their difference. Get one from `compare`.

    Attributes:
        a: the first run's evaluation.
        b: the second run's.
        deltas: b's mAP less a's, on each resample where both are defined, moved so that their median is
            `delta`.
        figure: what is compared in place of mAP, if anything.

    Example:
        >>> comparison = aplens.compare(data, other, samples=200)
        >>> round(comparison.delta, 3), [round(end, 3) for end in comparison.interval]
        (-0.04, [-0.084, 0.003])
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
        """The 95% interval: as far both ways as the middle 95% of `deltas` reach either way."""
        return interval_95(self.deltas, -1)

    @property
    def significant(self) -> bool:
        """Whether `interval` excludes 0, with objects in more than five images."""
        low, high = self.interval
        return (low > 0 or high < 0) and has_enough_images(self.a.data)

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
        if not has_enough_images(self.a.data):
            return f"{lead}, on too few images to tell that from noise."
        low, high = sorted(self.direction * end for end in self.interval)
        meaning = "which is more than noise" if self.significant else "and the difference could be noise"
        return f"{lead}, {meaning} (95% interval {words.interval(low, high)})."

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict()}>"


def compare(
    data_a: Dataset,
    data_b: Dataset,
    protocol: str | Protocol = "coco",
    iou: IoU | None = None,
    samples: int = SAMPLES,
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
        A is ahead by 4.0 points, and the difference could be noise (95% interval −0.3 to +8.4).
    """
    if problem := why_incomparable(data_a, data_b):
        raise InputError(problem)
    return paired_bootstrap(
        evaluate(data_a, protocol, iou), evaluate(data_b, protocol, iou), MAP, samples, seed
    )


def paired_bootstrap(a: Evaluation, b: Evaluation, figure: Figure, samples: int, seed: int = 0) -> Comparison:
    """For two evaluations under one protocol, on one ground truth."""
    if figure.why_undefined(a) or figure.why_undefined(b):
        return Comparison(a, b, np.zeros(0), figure)
    with part(0, 2):
        of_a = resampled(a, figure, samples, seed)
    with part(1, 2):
        deltas = resampled(b, figure, samples, seed) - of_a
    report("Comparing", 1)  # the second run may have been resampled before
    return Comparison(a, b, centred(deltas, figure.of(b) - figure.of(a)), figure)


def lead_by_preset(data_a: Dataset, data_b: Dataset, size: SizeRange = "all") -> pd.Series:
    """b's mAP less a's on objects of one size, under every preset, each at its own thresholds."""
    sized = {name: replace(rules, size=size) for name, rules in data_a.protocols.items()}
    return pd.Series(
        {
            name: evaluate(data_b, rules).map - evaluate(data_a, rules).map
            for name, rules in tracked(list(sized.items()), "Trying every preset")
        }
    )


def who_wins(data_a: Dataset, data_b: Dataset, name_a: str, name_b: str, size: SizeRange = "all") -> str:
    """One line on whether the winner changes with the preset, and where."""
    lead, presets = lead_by_preset(data_a, data_b, size).dropna(), data_a.protocols
    for_a, for_b = -lead[lead < -ROUNDING], lead[lead > ROUNDING]
    if for_a.empty and for_b.empty:
        return "No preset tells the two runs apart."

    def margin(won: pd.Series) -> str:
        digits = 1 if won.min() >= words.VISIBLE else 2
        return (
            f"by {' to '.join(dict.fromkeys(words.percent(end, digits) for end in (won.min(), won.max())))}"
        )

    if for_a.empty or for_b.empty:
        ahead, behind, won = (name_b, name_a, for_b) if for_a.empty else (name_a, name_b, for_a)
        which = f"all {len(lead)}" if len(won) == len(lead) else f"{len(won)}, and ties under the rest"
        return f"No preset puts {behind} ahead: {ahead} leads {margin(won)} points under {which}."

    def thresholds(won: pd.Series) -> set[str]:
        return {words.thresholds(presets[name].thresholds) for name in won.index}

    thresholds_decide = not thresholds(for_a) & thresholds(for_b)

    def side(name: str, won: pd.Series) -> str:
        which = words.some(won.index, 4)
        if thresholds_decide and len(won) > 1:
            at = " or ".join(sorted(thresholds(won)))
            which = f"the {len(won)} presets at {data_a.similarity()} {at}, such as {won.index[0]}"
        elif len(won) > 4:
            at = words.thresholds(presets[won.index[0]].thresholds)
            which = f"{len(won)} presets, such as {won.index[0]} at {data_a.similarity()} {at}"
        return f"{name} leads {margin(won)} points under {which}"

    return f"The winner depends on the protocol: {side(name_a, for_a)}; {side(name_b, for_b)}."


def why_incomparable(a: Dataset, b: Dataset) -> str | None:
    """None for two runs on one ground truth."""
    if problem := why_geometries_differ(a, b):
        return problem
    if a.origin.slices != b.origin.slices:
        return "The two runs are not narrowed to the same slice. Apply it to both."
    in_same_units = not (a.images.relative.any() or b.images.relative.any())
    own, other = a.objects.geometry, b.objects.geometry
    if _labels_digest(a) != _labels_digest(b) or (
        in_same_units
        and (_settings(own) != _settings(other) or shapes_differ(own, other, _WRITTEN_DIGITS).any())
    ):
        return (
            "The two runs have different ground truths. Load both against the same one, and apply any repair "
            "of the ground truth to both."
        )
    return None


def why_geometries_differ(
    a: Dataset, b: Dataset, names: tuple[str, str] = ("One run", "the other")
) -> str | None:
    if a.geometry is b.geometry:
        return None
    own, other = (words.plural(data.geometry.noun) for data in (a, b))
    advice = "As the geometry, choose one that both have."
    return f"{names[0]} is scored by {own} and {names[1]} by {other}. {advice}"


@cached(keep=1)
def _labels_digest(data: Dataset) -> bytes:
    """Of all that the ground truth says but for its shapes, by ids, since positions differ between runs."""
    objects, images = data.objects, data.images
    columns = (column.tolist() for column in (objects.image, objects.label, objects.crowd, objects.difficult))
    rows = [(images.ids[i], data.classes.ids[k], c, d) for i, k, c, d in zip(*columns, strict=True)]
    verified = [
        sorted(
            (repr(image), sorted(set(map(repr, classes))))
            for image, classes in zip(images.ids, by_image or (), strict=False)
            if classes
        )
        for by_image in (images.checked, images.incomplete)
    ]
    return blake2b(repr((rows, verified)).encode()).digest()


def _settings(shapes: Geometry) -> list[object]:
    """What holds for all rows, such as sigmas."""
    values = (getattr(shapes, field.name) for field in fields(shapes))
    return [value for value in values if not isinstance(value, np.ndarray)]


def shapes_differ(own: Geometry, other: Geometry, relative: float = 0.0) -> Flags:
    """For each row, whether a coordinate differs by more than that share. Masks go by bounds and area."""
    differs = np.zeros(len(own), bool)
    for field in fields(own):
        old, new = getattr(own, field.name), getattr(other, field.name)
        if isinstance(old, np.ndarray) and old.dtype.kind == "f" and len(old):
            if old.shape != new.shape:  # as with another number of keypoints
                return np.ones(len(own), bool)
            is_close = np.isclose(old, new, relative, NOISE, equal_nan=True)
            differs |= ~is_close.reshape(len(own), -1).all(axis=1)
    return differs
