"""`evaluate`, and the `Evaluation` that it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from aplens import metrics
from aplens._util import words
from aplens._util.arrays import Floats, Ints, mean_of_defined
from aplens._util.caching import cached, frozen_property
from aplens._util.errors import InputError
from aplens._util.threads import all_at_once, in_parallel
from aplens.data import Dataset, Key
from aplens.data.ranking import places_in_image
from aplens.engine.caveats import mismatch_of, why_inapplicable
from aplens.engine.codes import Reason
from aplens.engine.influence import Influence, influence
from aplens.engine.matcher import listed_reasons, matcher_for
from aplens.engine.matches import Matches
from aplens.engine.resample import Resampler
from aplens.engine.select import cap_in_force
from aplens.metrics import Curve
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol, SizeRange

COCO_SIZES: Mapping[str, SizeRange] = MappingProxyType({"s": "small", "m": "medium", "l": "large"})


def evaluate(data: Dataset, protocol: str | Protocol = "coco", iou: IoU | None = None) -> "Evaluation":
    """Score the detections as one evaluator would.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name, which stands for its rules for this geometry, or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.

    Returns:
        The mAP, with each class's AP, curve and matches.

    Example:
        >>> [round(aplens.evaluate(data, name, iou=0.5).map, 3) for name in ("voc2007", "coco", "yolov5")]
        [0.535, 0.539, 0.585]
    """
    rules = resolve(protocol, iou, data.geometry.key)
    return Evaluation(data, rules, *_score(data, rules))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A dataset scored under one protocol. Get one from `evaluate`. All figures run from 0 to 1.

    Attributes:
        data: what was scored.
        protocol: the rules, with the thresholds that were used.
        ap_by_threshold: (thresholds, classes) from `metrics.average_precision`; NaN if not in the mean.
        recall_by_threshold: (thresholds, classes) the last recall reached; NaN without objects.
        objects: for each class, how many count towards recall.
        detections: for each class, how many take part.

    Example:
        >>> result = aplens.evaluate(data, "coco")
        >>> round(result.map, 3), round(result.summary["AP75"], 3)
        (0.291, 0.27)
    """

    data: Dataset
    protocol: Protocol
    ap_by_threshold: Floats
    recall_by_threshold: Floats
    objects: Ints
    detections: Ints

    def __repr__(self) -> str:
        return f"<Evaluation mAP {self.map:.4f} at IoU {words.thresholds(self.protocol.thresholds)}>"

    @property
    def map(self) -> float:
        """The mean of `ap_by_threshold` over classes and then thresholds. If NaN, `undefined` says why."""
        return float(mean_of_defined(self.map_by_threshold, axis=0))

    @frozen_property
    def map_by_threshold(self) -> Floats:
        """The mean over classes, at each of the protocol's thresholds."""
        return mean_of_defined(self.ap_by_threshold, axis=1)

    @property
    def ap(self) -> Floats:
        """Each class's AP, over all thresholds."""
        return mean_of_defined(self.ap_by_threshold, axis=0)

    @property
    def average_recall(self) -> float:
        """AR: the mean of `recall_by_threshold`."""
        return _mean(self.recall_by_threshold)

    @property
    def true_positives(self) -> list[Ints]:
        """At each threshold, the detections that found an object, as rows of the results."""
        detection = matcher_for(self.data, self.protocol, self.protocol.thresholds[0]).listed.detection
        reasons = listed_reasons(self.data, self.protocol)
        return [detection.compress(reason == Reason.MATCHED.value) for reason in reasons]

    @property
    def influence(self) -> Influence:
        """What each object and each false positive does to its class's AP."""
        self._require_applicable()
        return influence(self.data, self.protocol)

    @property
    def similarity(self) -> str:
        """What the thresholds measure here: "IoU", "OKS" or "ProbIoU"."""
        return self.data.similarity(self.protocol)

    @property
    def inapplicable(self) -> str | None:
        """What keeps the protocol from being applied to this data at all, or None."""
        return why_inapplicable(self.data, self.protocol)

    @property
    def undefined(self) -> str | None:
        """Why `map` is NaN, or None."""
        if not np.isnan(self.map):
            return None
        size = self.protocol.size
        kind = (
            "objects"
            if size == "all"
            else f"{size} objects"
            if isinstance(size, str)
            else "objects of that size"
        )
        where = " in this slice" if self.data.origin.slices else ""
        return self.inapplicable or f"There are no {kind} to find{where}."

    @property
    def notes(self) -> list[str]:
        """What a reader of the number should know."""
        notes = [self.undefined] if self.undefined else []
        for name, fixed in self.data.geometry.fixed_rules.items():
            if fixed.note and getattr(self.protocol, name) != fixed.value:
                notes.append(fixed.note)
        return [*notes, *filter(None, [self.mismatch])]

    @property
    def mismatch(self) -> str | None:
        """What these rules get wrong about files that are made for others, such as LVIS', or None."""
        return mismatch_of(self.data, self.protocol)

    @property
    def per_class(self) -> pd.DataFrame:
        """A row for each class, with `ap`, `recall`, `objects` and `detections`."""
        columns = {"ap": self.ap, "recall": self.recall_by_threshold.mean(axis=0)}
        index = pd.Index(self.data.classes.labels, name="class")
        return pd.DataFrame(columns | {"objects": self.objects, "detections": self.detections}, index=index)

    @property
    def summary(self) -> dict[str, float]:
        """COCO's twelve figures under this protocol's rules, where the third AR is named after the cap.

        For keypoints they are its ten. Under LVIS' rules, APr, APc and APf follow.
        """
        return dict(_coco_summary(self.data, self.protocol))

    def summarize(
        self, sizes: Mapping[str, SizeRange] = COCO_SIZES, caps: Sequence[int] = (1, 10)
    ) -> dict[str, float]:
        """Like `summary`, for any size ranges and caps.

        Args:
            sizes: each range by the suffix of its figures, as a name or as the least and the greatest area.
            caps: the detections of an image and class at which AR is given. The protocol's own cap holds
                too, so one above it changes nothing.

        Returns:
            AP, AP50 and AP75; AP and AR for each size; AR for each cap and for the protocol's own.
        """
        figures = {"AP": self.map, "AP50": self.map_at(0.5), "AP75": self.map_at(0.75)}
        jobs: list[Callable[[], Any]] = [partial(self.of_size, size) for size in sizes.values()]
        # The caps go first, or two threads would each prepare what all sizes share.
        capped, *by_size = all_at_once(
            [lambda: {most: _mean(self.capped_recall(most)) for most in caps}, *jobs],
            len(self.data.detections),
        )
        sized = dict(zip(sizes, by_size, strict=True))
        figures |= {f"AP{suffix}": result.map for suffix, result in sized.items()}
        figures |= {f"AR{most}": recall for most, recall in capped.items()}
        cap = cap_in_force(self.data, self.protocol)
        figures[f"AR{cap.most if cap else ''}"] = self.average_recall
        return figures | {f"AR{suffix}": result.average_recall for suffix, result in sized.items()}

    def of_size(self, size: SizeRange) -> "Evaluation":
        """The same evaluation for objects of one size.

        Args:
            size: "small", "medium" or "large", or the least and the greatest area in square pixels.

        Returns:
            The evaluation with this range in place of the protocol's own. Both ends are included.
        """
        return evaluate(self.data, replace(self.protocol, size=size))

    def map_at(self, iou: float) -> float:
        """mAP at one threshold.

        Args:
            iou: the threshold, which need not be one of the protocol's.

        Returns:
            The mean over classes, or NaN if it is undefined.
        """
        if iou in self.protocol.thresholds:
            return float(self.map_by_threshold[self.protocol.thresholds.index(iou)])
        return evaluate(self.data, self.protocol, iou).map

    @property
    def tie_range(self) -> tuple[float, float]:
        """mAP with equal scores in the worst order, and in the best."""
        worst = evaluate(self.data, replace(self.protocol, equal_scores="fp-first"))
        best = evaluate(self.data, replace(self.protocol, equal_scores="tp-first"))
        return worst.map, best.map

    def curve(self, name: Key, iou: float | None = None) -> Curve:
        """One class's precision-recall curve.

        Args:
            name: the class's name or id.
            iou: the threshold. None takes the protocol's first.

        Returns:
            The raw curve, with its scores and its envelope.
        """
        threshold = self.matches_at(iou).threshold
        matcher = matcher_for(self.data, self.protocol, threshold).of_class(self.data.classes.find(name))
        ranked = matcher.rank_verdicts(matcher.match(threshold).reason)
        return ranked.curve(self.data, int(matcher.accumulator.objects[0]))

    def class_ap_at(self, name: Key, thresholds: Sequence[float]) -> Floats:
        """One class's AP at several thresholds, without matching the other classes.

        Args:
            name: the class's name or id.
            thresholds: any IoU thresholds.

        Returns:
            An AP for each distinct threshold, from the lowest threshold up.
        """
        self._require_applicable()
        return _class_ap(self.data, self.protocol.at(thresholds), self.data.classes.find(name))

    def matches_at(self, iou: float | None = None) -> Matches:
        """What became of every detection and object.

        Args:
            iou: the threshold. None takes the protocol's first.

        Returns:
            The verdicts of all classes, as arrays.
        """
        self._require_applicable()
        return Matches(self.data, self.protocol.at(self.protocol.at(iou).thresholds[0]))

    def matches(self, name: Key, iou: float | None = None) -> pd.DataFrame:
        """What became of one class's detections.

        Args:
            name: the class's name or id.
            iou: the threshold. None takes the protocol's first.

        Returns:
            A `Matches.table` in ranked order, with the detections that were left out at the end.
        """
        matches = self.matches_at(iou)
        return matches.table(matches.of_class(self.data.classes.find(name)))

    def resampled_map(self, copies: Ints) -> float:
        """mAP on a resample of the images, as in a bootstrap, without matching again.

        Args:
            copies: for each image, how many times it is drawn.

        Returns:
            The mAP, or NaN if no class is in the mean.
        """
        return float(mean_of_defined(mean_of_defined(self.resampled(copies)[0], axis=1), axis=0))

    def resampled(self, copies: Ints) -> tuple[Floats, Floats]:
        """Like `resampled_map`, before any mean is taken.

        Args:
            copies: for each image, how many times it is drawn.

        Returns:
            That resample's `ap_by_threshold` and `recall_by_threshold`.
        """
        self._require_applicable()
        return self._resampler.scores(copies)

    def capped_recall(self, most: int, copies: Ints | None = None) -> Floats:
        """Each class's recall with few detections, as in COCO's AR1 and AR10.

        Args:
            most: how many of the best detections of an image and class count. The protocol's cap holds too.
            copies: for a resample, how many times each image is drawn.

        Returns:
            The mean over the thresholds; NaN for a class without objects.
        """
        if self.inapplicable:
            return np.full(len(self.objects), np.nan)
        detection, label, place, times_tp = _finds(self.data, self.protocol)
        found, objects = times_tp * (place < most), self.objects
        if copies is not None:
            found, objects = (
                found * copies[self.data.detections.image[detection]],
                self._resampler.objects(copies),
            )
        most_tp = objects * len(self.protocol.thresholds)
        return np.asarray(metrics.recall(np.bincount(label, found, len(objects)), most_tp))

    @frozen_property
    def _resampler(self) -> Resampler:
        return Resampler(self.data, self.protocol)

    def _require_applicable(self) -> None:
        if self.inapplicable:
            raise InputError(self.inapplicable)


@cached(keep=2)
def _finds(data: Dataset, rules: Protocol) -> tuple[Ints, Ints, Ints, Ints]:
    """Each listed detection, its class, its place in its image and class, and how often it is a TP.

    A lower cap leaves the matches of the detections that it keeps as they were.
    """
    listed = matcher_for(data, rules, rules.thresholds[0]).listed
    times_tp = np.sum([reason == Reason.MATCHED.value for reason in listed_reasons(data, rules)], 0, np.int16)
    place = places_in_image(
        listed.ranking.order, listed.ranking.start, data.detections.image, len(data.images)
    )
    label = np.repeat(np.arange(len(data.classes)), np.diff(listed.start))
    return listed.detection, label, place[listed.position], np.asarray(times_tp)


def _mean(values: Floats) -> float:
    return float(mean_of_defined(values.ravel(), axis=0))


@cached(keep=512)
def _score(data: Dataset, rules: Protocol) -> tuple[Floats, Floats, Ints, Ints]:
    matcher = matcher_for(data, rules, rules.thresholds[0])
    accumulator, listed = matcher.accumulator, matcher.listed
    if why_inapplicable(data, rules):
        ap = recall = np.full((len(rules.thresholds), len(data.classes)), np.nan)
    else:
        scores = in_parallel(accumulator.score, listed_reasons(data, rules), len(listed.position))
        ap, recall = np.array(scores).swapaxes(0, 1)
    return ap, recall, accumulator.objects, np.diff(listed.ranking.start)


@cached(keep=8)
def _coco_summary(data: Dataset, rules: Protocol) -> dict[str, float]:
    result = evaluate(data, rules)
    if not data.geometry.has_small_objects:
        return _keypoint_summary(result)
    figures = result.summarize()
    if data.classes.frequency and rules.unverified == "skip":
        frequency = np.array(data.classes.frequency)
        figures |= {f"AP{group}": _mean(result.ap[frequency == group]) for group in "rcf"}
    return figures


def _keypoint_summary(result: Evaluation) -> dict[str, float]:
    figures = {"": (result.map, result.average_recall)}
    for suffix, iou in (("50", 0.5), ("75", 0.75)):
        part = result if iou in result.protocol.thresholds else evaluate(result.data, result.protocol, iou)
        figures[suffix] = (
            part.map_at(iou),
            _mean(part.recall_by_threshold[part.protocol.thresholds.index(iou)]),
        )
    by_size = in_parallel(
        result.of_size, [COCO_SIZES[suffix] for suffix in "ml"], len(result.data.detections)
    )
    for suffix, part in zip("ml", by_size, strict=True):
        figures[suffix] = part.map, part.average_recall
    return {f"AP{suffix}": ap for suffix, (ap, _) in figures.items()} | {
        f"AR{suffix}": recall for suffix, (_, recall) in figures.items()
    }


@cached(keep=16)
def _class_ap(data: Dataset, rules: Protocol, label: int) -> Floats:
    matcher = matcher_for(data, rules, rules.thresholds[0]).of_class(label)
    return np.array(
        in_parallel(lambda iou: matcher.score(iou).ap[0], rules.thresholds, len(matcher.listed.position))
    )
