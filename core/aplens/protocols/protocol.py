"""An evaluator as data: one frozen value whose fields are its rules, in pipeline order."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, NewType, Self

import numpy as np

from aplens._util.arrays import Floats, read_only
from aplens._util.errors import InputError
from aplens.protocols.rules import RULES

COCO_THRESHOLDS = tuple(k / 100 for k in range(50, 100, 5))
MOST_THRESHOLDS = 1000

IoU = float | Iterable[float]

FlaggedRole = Literal["normal", "drop", "rival", "fallback", "region", "group"]
SizeRange = Literal["all", "small", "medium", "large"] | tuple[float, float]
NPoints = NewType("NPoints", str)  # such as "21-point"
Integration = Literal["area", "11-point", "101-point", "drop", "ramp", "tutorial-trapezoid"] | NPoints
RecallGrid = Literal["step", "two-ended", "exact", "float32"]

# In square pixels. Both ends are included.
SIZE_RANGES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}


class Cap(NamedTuple):
    """A limit on the detections that are evaluated in each image. The best-scoring ones stay.

    Args:
        most: how many stay.
        per: "class" counts each class of an image apart, and "image" counts them together. "dataset" counts
            each class over all images.
        grows: where an image has more than `most` counted objects, the cap rises to the most in any image.

    Example:
        >>> aplens.PROTOCOLS["ultralytics"].cap
        Cap(most=300, per='image', grows=True)
    """

    most: int
    per: Literal["class", "image", "dataset"] = "class"
    grows: bool = False


@dataclass(frozen=True)
class Protocol:
    """The rules of one evaluator, in pipeline order. Make variants with `dataclasses.replace`.

    `aplens.RULES` has each rule and its values in words.

    Args:
        score_floor: only detections that score above it are evaluated. None keeps all.
        cap: the most detections that are evaluated in an image. None keeps all.
        unverified: whether a detection of a class that was not checked in its image is counted or skipped.
        zero_area: whether a detection without area is kept or dropped.
        crowd: what a crowd object does. "normal" counts it and "drop" removes it. With the others it is
            not counted, and a detection is ignored if the object is its best match ("rival"), is its only
            match ("fallback"), or covers it while it matches nothing ("region"). A "group" counts as one
            object, which the best detection inside it finds; the others inside it are ignored.
        difficult: the same for a difficult object.
        unlabelled: whether an object with no labelled keypoint has a detection ignored, or is dropped. With
            "drop-unless-yolo", one that stands in YOLO's label files counts, and is always missed.
        not_exhaustive: whether an unmatched detection counts or is ignored where its class is part labelled.
        size: the objects that count: a name, or the least and the greatest area in square pixels.
        object_size: whether an object is sized by its `area` field, where it has one, or by its box.
        mask_size: whether a detected mask is sized by its pixels or by the box written beside it.
        pixels: "inclusive" adds 1 to every box's width and height.
        oks_area: whether OKS is scaled by the object's `area` field, or by 0.53 of its box.
        oks_sigmas: the sigmas of other than 17 keypoints, unless the user gave some: "none" or "equal".
        rotated_iou: whether oriented boxes are compared as polygons, or as Gaussians ("probiou").
        thresholds: the IoU thresholds over which AP is averaged.
        threshold_floats: how they are rounded, which decides an IoU that sits exactly on one.
        iou_test: whether an IoU equal to the threshold passes.
        matcher: a detection goes to its best object even if that is taken ("any"), or to the best "free" one.
        equal_iou: which of two objects with equal IoU is taken.
        id_zero: "miss" loses a match with annotation id 0, as pycocotools does.
        equal_scores: the order in which equal scores enter the curve.
        integration: how the curve becomes one number. Any "N-point" is allowed too.
        recall_grid: how the recalls at which the curve is read are rounded.
        classes: which classes are in the mean.

    Example:
        >>> rules = aplens.Protocol(thresholds=(0.75,), integration="11-point")
        >>> round(aplens.evaluate(data, rules).map, 3)
        0.281
    """

    score_floor: float | None = None
    cap: Cap | None = None
    unverified: Literal["count", "skip"] = field(default="count", kw_only=True)
    zero_area: Literal["keep", "drop"] = "keep"
    crowd: FlaggedRole = "rival"
    difficult: FlaggedRole = "rival"
    unlabelled: Literal["ignore", "drop", "drop-unless-yolo"] = field(default="ignore", kw_only=True)
    not_exhaustive: Literal["count", "ignore"] = field(default="count", kw_only=True)
    size: SizeRange = "all"
    object_size: Literal["field", "box"] = field(default="field", kw_only=True)
    mask_size: Literal["mask", "box"] = "mask"
    pixels: Literal["continuous", "inclusive"] = "continuous"
    oks_area: Literal["field", "box"] = field(default="field", kw_only=True)
    oks_sigmas: Literal["none", "equal"] = field(default="none", kw_only=True)
    rotated_iou: Literal["polygon", "probiou"] = field(default="polygon", kw_only=True)
    thresholds: tuple[float, ...] = (0.5,)
    threshold_floats: Literal["exact", "linspace", "float32"] = "exact"
    iou_test: Literal[">=", ">", "> for regions"] = ">="
    matcher: Literal["any", "free"] = "any"
    equal_iou: Literal["first", "last", "ordinary-first"] = "first"
    id_zero: Literal["match", "miss"] = "match"
    equal_scores: Literal["file", "image", "tp-first", "fp-first"] = "image"
    integration: Integration = "area"
    recall_grid: RecallGrid = "step"
    classes: Literal["objects", "objects-or-detections", "declared"] = "objects"

    def __post_init__(self) -> None:
        floor = self.score_floor
        if floor is not None and not (isinstance(floor, Real) and math.isfinite(floor)):
            raise InputError(f"score_floor must be a finite number or None, not {floor!r}.")
        object.__setattr__(self, "cap", _checked_cap(self.cap))
        object.__setattr__(self, "thresholds", _checked_thresholds(self.thresholds))
        if isinstance(self.size, tuple | list):
            object.__setattr__(self, "size", _checked_range(self.size))
        for name, rule in RULES.items():
            value = getattr(self, name)
            is_open = (
                isinstance(value, tuple)
                if name == "size"
                else name == "integration" and sample_count(str(value))
            )
            if rule.choices and not is_open and value not in list(rule.choices):
                raise InputError(
                    f"{name} must be one of {', '.join(map(repr, rule.choices))}, not {value!r}."
                )

    def at(self, iou: IoU | None) -> Self:
        """The same rules at other IoU thresholds.

        Args:
            iou: one threshold or several. None keeps its own.

        Returns:
            A protocol with those thresholds, in rising order.
        """
        return self if iou is None else replace(self, thresholds=_checked_thresholds(iou))

    def differences(self, other: "Protocol") -> list[str]:
        """The rules in which two protocols differ.

        Args:
            other: the protocol to compare with.

        Returns:
            The rules' names, in pipeline order.
        """
        return [f.name for f in fields(self) if getattr(self, f.name) != getattr(other, f.name)]

    def float_of(self, threshold: float) -> float:
        """The float that this evaluator really compares an IoU with.

        Args:
            threshold: an IoU threshold as it is written, such as 0.9.

        Returns:
            The threshold, rounded as `threshold_floats` says.
        """
        if self.threshold_floats == "float32":
            return float(np.float32(threshold))
        if self.threshold_floats == "linspace":
            return _LINSPACE.get(threshold, threshold)
        return threshold

    @property
    def area_range(self) -> tuple[float, float] | None:
        """The least and the greatest area that `size` lets count, or None for all."""
        return self.size if isinstance(self.size, tuple) else SIZE_RANGES.get(self.size)

    @property
    def recall_points(self) -> Floats:
        """The recalls at which this evaluator reads the curve, as the very floats that it gets."""
        return recall_grid(sample_count(self.integration) or 101, self.recall_grid)


# np.linspace's 0.9 is one step low, and pycocotools never asks for more than 1 - 1e-10.
_LINSPACE = dict(zip(COCO_THRESHOLDS, np.linspace(0.5, 0.95, 10).tolist(), strict=True)) | {1.0: 1 - 1e-10}


@lru_cache(maxsize=64)
def recall_grid(points: int, built: RecallGrid) -> Floats:
    """0 to 1 in equal steps."""
    k, last = np.arange(points), points - 1
    if built == "exact":
        return read_only(k / last)
    if built == "step":
        return read_only(np.linspace(0, 1, points))
    step = float(np.float32(1 / last)) if built == "float32" else 1 / last
    grid = np.where(k < points // 2, k * step, 1 - (last - k) * step)
    return read_only(grid.astype(np.float32).astype(np.float64) if built == "float32" else grid)


def sample_count(integration: str) -> int:
    """N for an integration rule "N-point" from 2 to 99,999, and 0 for any other."""
    found = re.fullmatch(r"([2-9]|[1-9][0-9]{1,4})-point", integration)
    return int(found[1]) if found else 0


def parse_thresholds(text: str) -> tuple[float, ...]:
    """From "0.5", "0.5, 0.75", or "0.5:0.95", which goes in steps of 0.05."""
    values = []
    for part in text.split(","):
        try:
            low, high = map(float, part.split(":") if ":" in part else [part, part])
        except ValueError:
            low = high = 0
        if not 0 < low <= high <= 1:
            raise InputError(
                "IoU thresholds lie above 0 and at most at 1, written as 0.5 or 0.5,0.75 or 0.5:0.95, not "
                f"{text!r:.40}."
            )
        values += [low + 0.05 * step for step in range(int((high - low) / 0.05 + 1e-6) + 1)]
    return _checked_thresholds(values)


def _checked_range(size: Any) -> tuple[float, float]:
    if len(size) != 2 or not all(isinstance(end, Real) for end in size) or not 0 <= size[0] <= size[1]:
        raise InputError(f"size must be a name, or the least and the greatest area, not {size!r:.80}.")
    return float(size[0]), float(size[1])


def _checked_cap(cap: Any) -> Cap | None:
    if cap is None:
        return None
    parts = tuple(cap) if isinstance(cap, tuple | list) else (cap, "class")
    if (
        len(parts) not in (2, 3)
        or not isinstance(parts[0], Integral)
        or int(parts[0]) < 1
        or parts[1] not in ("class", "image", "dataset")
    ):
        raise InputError(
            f'cap must be None, or a count from 1 with "class", "image" or "dataset", not {cap!r}.'
        )
    return Cap(int(parts[0]), parts[1], any(parts[2:]))


def _checked_thresholds(iou: Any) -> tuple[float, ...]:
    try:
        # Rounding makes 0.55 the same threshold however it was computed; `float_of` adds the quirks.
        values = sorted({round(float(value), 9) for value in (iou if np.iterable(iou) else [iou])})
    except (TypeError, ValueError):
        values = []
    if not 0 < len(values) <= MOST_THRESHOLDS or not all(0 < value <= 1 for value in values):
        raise InputError(
            f"IoU thresholds must be 1 to {MOST_THRESHOLDS:,} numbers above 0 and at most 1, not {iou!r:.80}."
        )
    return tuple(values)
