"""The score cut, NMS and detection cap with which results were written, as far as the rows show them.

A setting leaves an abrupt edge in its own file, where a model's own values would thin out. Failing that,
two files of one model show it by which rows one of them lacks.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats
from aplens._util.caching import cached
from aplens.checks.sign_test import FALSE_ALARM_RATE, binomial_tail
from aplens.data import Dataset
from aplens.data.ranking import by_score
from aplens.data.transforms import NMS, DetectionCap, DropsDetections, ScoreCut

# In the order in which a detector applies them.
KINDS = ("score_cut", "nms", "nms_across_classes", "detection_cap")

_SAMPLE = 20_000  # detections, for whatever needs their overlaps
_FEWEST = 10  # distinct scores, shared rows or removed rows that are more than an accident
_WINDOWS = (32, 48, 64, 96, 128, 192, 256, 512, 1024, 2048, 4096, 8192, 16384)
_CLEAR = -math.log(FALSE_ALARM_RATE)  # as log odds
_USUAL_NMS = tuple(k / 20 for k in range(2, 19))
_AT_BORDER = 0.002  # of the image's size
# Boxes are rounded after NMS, which blurs its edge and lets a few pairs past it.
_NMS_BLUR, _NMS_REACH, _MOST_LEAKED = 0.02, 0.15, 0.05
_LEAST_EXPLAINED = 0.9  # of the rows that one of two files of a model lacks


class Setting(NamedTuple):
    kind: str
    transform: DropsDetections
    evidence: str  # completes "In this file, ..."
    doubt: float = 0.0  # how far past its value the real edge may lie

    @property
    def value(self) -> str:
        match self.transform:
            case ScoreCut(score):
                return f"{score:.6g}"
            case NMS(iou):
                return f"IoU {words.threshold(round(iou, 4))}"
            case DetectionCap(most):
                return f"{most:,} an image"
        return str(self.transform)


class Levelling(NamedTuple):
    setting: Setting
    kept: Flags  # the looser file's detections that are left after this setting and those before it


def levellings(loose: Dataset, strict: Dataset, shared_classes: Flags | None = None) -> list[Levelling]:
    """Each setting that `strict` clearly has and `loose` lacks.

    The two have the same images. `shared_classes` flags those of `loose` that `strict` has, if not all.
    """
    if not all(len(data.detections) and data.origin.scored for data in (loose, strict)):
        return []
    shown = {setting.kind: setting for setting in _at_edges(strict) if _passes_edge(loose, setting)}
    found, kept = [], np.ones(len(loose.detections), bool)
    shared_classes = np.ones(len(loose.classes), bool) if shared_classes is None else shared_classes
    for setting in _with_those_of_one_model(shown, loose, strict, shared_classes):
        left = _kept_by([setting.transform], loose, kept)
        if kept.sum() - left.sum() >= (_FEWEST if setting.kind in shown else 1):
            found.append(Levelling(setting, kept := left))
    return found


def _kept_by(transforms: Iterable[DropsDetections], data: Dataset, kept: Flags) -> Flags:
    kept, whole = kept.copy(), _as_suppressed(data)
    for transform in transforms:
        rest = whole if kept.all() else replace(whole, detections=whole.detections.take(kept))
        kept[kept] = transform.kept(rest)
    return kept


def _as_suppressed(data: Dataset) -> Dataset:
    return replace(data, detections=data.detections.as_boxes()) if data.geometry.suppressed_as_box else data


def first_images(data: Dataset, like: Dataset) -> Dataset:
    """With the detections of the first images, as many as `like` has a sample's worth on."""
    so_far = np.cumsum(np.bincount(like.detections.image, minlength=len(like.images)))
    chosen = data.detections.image <= np.searchsorted(so_far, _SAMPLE)
    return _as_suppressed(replace(data, detections=data.detections.take(chosen)))


# A file's own edges


@cached(keep=1)
def _at_edges(data: Dataset) -> tuple[Setting, ...]:
    ascending = data.detections.score[by_score(data, True)[::-1]]
    # Where every image is full, the cap alone accounts for where the scores stop.
    caps, found = tuple(_count_edge(data)), np.bincount(data.detections.image, minlength=len(data.images))
    cuts = () if caps and (found[data.images.known] == found.max()).all() else _score_edge(ascending)
    return *cuts, *_nms_edges(_unclipped_overlaps(data)), *caps


def _passes_edge(data: Dataset, setting: Setting) -> bool:
    """False if only chance, rounding or clipping could have put its rows past that setting's edge."""
    match setting.transform:
        case ScoreCut(score):
            is_past = data.detections.score < score - setting.doubt
        case NMS(iou, across_classes):
            is_past = _unclipped_overlaps(data)[across_classes] > iou + setting.doubt
        case _:
            return True
    return bool(is_past.sum() >= _FEWEST)


def _is_dense_at_edge(depth: Floats, reach: float, blur: float = 0.0) -> bool:
    """Whether values stay dense up to an edge. `depth` is how far inside it each one lies.

    Ever more of the nearest are weighed, evenly spread against thinning out in a straight line, until
    one of the two is a thousand times as likely.
    """
    depth = depth[np.abs(depth) <= reach]
    inside, outside = np.sort(depth[depth >= 0]), -depth[depth < 0]
    for count in (count for count in _WINDOWS if count < len(inside)):
        width = inside[count]
        if width <= blur or (outside <= width).sum() > _MOST_LEAKED * count:
            continue
        beyond = 1 / math.sqrt(count)  # a tail that thins out ends a little past its last value
        log_odds = -np.log((inside[:count] / width + beyond) / (0.5 + beyond)).sum()
        if abs(log_odds) > _CLEAR:
            return bool(log_odds > 0)
    return False


def _log_odds_against_a_tail(lowest: Floats) -> float:
    """A sigmoid's scores crowd towards 0, which looks like an edge. Their logarithms still thin out.

    In such a tail the k-th gap is about 1/k of the first, where at an edge all gaps are alike.
    """
    gaps = np.diff(np.log(lowest) if lowest[0] > 0 else lowest)
    k = np.arange(1, len(gaps) + 1)
    return float(len(gaps) * np.log(k @ gaps / gaps.sum()) - np.log(k).sum())


def _score_edge(score: Floats) -> Iterator[Setting]:
    """From all scores, lowest first."""
    first = np.flatnonzero(np.diff(score, prepend=-np.inf))  # of each distinct score
    if len(first) <= _FEWEST:
        return
    # Scores that were rounded to one value are spread evenly up to the next.
    spread = np.interp(np.arange(min(first[-1], _WINDOWS[-1] + 1)), first, score[first])
    depth, fewest = spread - score[0], _WINDOWS[0]
    windows = (spread[:count] for count in _WINDOWS if count <= max(len(score) // 4, _WINDOWS[1]))
    is_dense = _is_dense_at_edge(depth, reach=score[len(score) // 2] - score[0])
    if is_dense and any(_log_odds_against_a_tail(lowest) > _CLEAR for lowest in windows):
        longest_gap = 8 * depth[fewest] / fewest
        cut = next(cut for cut in _cuts_below(score[0]) if score[0] - cut.score <= longest_gap)
        near = f"{(score <= spread[fewest]).sum():,} of them within {depth[fewest]:.1g} of that"
        evidence = f"scores stop abruptly at {score[0]:.4g}, with {near}"
        yield Setting("score_cut", cut, evidence, doubt=longest_gap - (score[0] - cut.score))


def _cuts_below(lowest: float) -> list[ScoreCut]:
    """Roundest first, and `lowest` itself last."""
    first_digit = 10.0 ** math.floor(math.log10(abs(lowest) or 1))
    steps = (first_digit / parts for parts in (1, 2, 10, 100, 1000))
    # In float32, 0.7 is a little less than 0.7.
    return [
        *(ScoreCut(round(math.floor(lowest / step + 1e-6) * step, 12)) for step in steps),
        ScoreCut(float(lowest)),
    ]


def _overlaps_within(sample: Dataset) -> tuple[Floats, Floats]:
    """The IoUs of two detections of an image: of one class, and of two."""
    rows = sample.detections
    pairs = rows.overlaps(rows, len(sample.images), _USUAL_NMS[0] / 2, any_class=True)
    pairs = pairs.take(pairs.detection < pairs.object)
    same = rows.label[pairs.detection] == rows.label[pairs.object]
    return pairs.iou[same], pairs.iou[~same]


@cached(keep=1)
def _unclipped_overlaps(data: Dataset) -> tuple[Floats, Floats]:
    """Boxes at the border are left out: many tools clip them after NMS, which raises their overlaps."""
    sample = first_images(data, data)
    rows = sample.detections
    size = np.where(sample.images.relative[:, None], 1.0, sample.images.size)[rows.image]
    corner, far_corner = rows.geometry.box[:, :2], rows.geometry.box[:, :2] + rows.geometry.box[:, 2:]
    is_clipped = (corner == 0) | (np.minimum(np.abs(corner), np.abs(size - far_corner)) < _AT_BORDER * size)
    return _overlaps_within(replace(sample, detections=rows.take(~is_clipped.any(axis=1))))


def _nms_edges(ious: tuple[Floats, Floats]) -> Iterator[Setting]:
    within, across = (
        next((edge for edge in _USUAL_NMS if _is_dense_at_edge(edge - iou, _NMS_REACH, _NMS_BLUR)), None)
        for iou in ious
    )

    def evidence(iou: Floats, edge: float, pairs: str) -> str:
        below, above = (((iou > low) & (iou <= low + 0.1)).sum() for low in (edge - 0.1, edge))
        return (
            f"overlaps between detections of {pairs} stop abruptly at IoU {words.threshold(edge)}, with "
            f"{words.count(below, 'pair')} seen in the 0.1 below that and {above:,} in the 0.1 above"
        )

    if within and not (across and across <= within):
        yield Setting("nms", NMS(within), evidence(ious[0], within, "one class"), 2 * _NMS_BLUR)
    if across and (ious[0] > across).sum() <= _MOST_LEAKED * len(ious[0]):
        said = evidence(ious[1], across, "two classes")
        yield Setting("nms_across_classes", NMS(across, True), said, 2 * _NMS_BLUR)


def _count_edge(data: Dataset) -> Iterator[Setting]:
    """A cap piles images up at one round count. So does a good model, where that many objects are usual."""
    found, objects = (
        np.bincount(rows.image, minlength=len(data.images)) for rows in (data.detections, data.objects)
    )
    most = int(found.max())
    counts_below = max(most // 10, 1)
    at = int(((found == most) & (objects != most)).sum())
    below = int(((found < most) & (found >= most - counts_below)).sum())
    if most % 5 == 0 and binomial_tail(at, at + below, 1 / (counts_below + 1)) <= FALSE_ALARM_RATE:
        images = words.count((found == most).sum(), "image")
        evidence = f"there are exactly {most:,} detections in {images}, and never more"
        yield Setting("detection_cap", DetectionCap(most), evidence)


# Two files of one model


def _with_those_of_one_model(
    shown: dict[str, Setting], loose: Dataset, strict: Dataset, shared_classes: Flags
) -> list[Setting]:
    """`shown`, and the fewest further settings that turn the one file into the other, if any do."""
    only_shown = [shown[kind] for kind in KINDS if kind in shown]
    ours, theirs = first_images(loose, loose), first_images(strict, loose)
    lacking = ~np.isin(_fingerprints(ours), _fingerprints(theirs))
    expected = shared_classes[ours.detections.label]
    if not (lacking & expected).any() or (~lacking).sum() < max(
        _FEWEST, min(len(lacking), len(theirs.detections)) / 5
    ):
        return only_shown

    def left_by(settings: Iterable[Setting]) -> Flags:
        return _kept_by((setting.transform for setting in settings), ours, np.ones(len(lacking), bool))

    def differences(settings: Iterable[Setting]) -> int:
        return int((expected & (left_by(settings) == lacking)).sum())

    evidence = "the rows are the other file's own, less just those that this setting removes"
    settings: list[Setting] = []
    possible = dict(zip(KINDS, _possible_settings(strict, theirs), strict=True))
    for kind in KINDS:
        if kind in shown:
            settings.append(shown[kind])
            continue
        kept = left_by(settings)
        removed = kept & ~_kept_by(possible[kind][-1:], ours, kept)
        if removed.any() and lacking[removed].all():
            settings.append(Setting(kind, possible[kind][-1], evidence))
    for setting in [setting for setting in reversed(settings) if setting.kind not in shown]:
        # It goes if the others do as well without it, and else gets the roundest value that does.
        place, best = settings.index(setting), differences(settings)
        stand_ins = [[], *([setting._replace(transform=own)] for own in possible[setting.kind])]
        variants = ([*settings[:place], *own, *settings[place + 1 :]] for own in stand_ins)
        settings = next(variant for variant in variants if differences(variant) <= best)
    is_explained = differences(settings) <= (1 - _LEAST_EXPLAINED) * differences(only_shown)
    return settings if is_explained else only_shown


def _possible_settings(strict: Dataset, sample: Dataset) -> Iterator[list[DropsDetections]]:
    """For each of `KINDS`, those that leave `strict` as it is: roundest first, and the tightest last."""
    yield [*_cuts_below(strict.detections.score.min())]
    within, across = (float(iou.max(initial=_USUAL_NMS[0] / 2)) for iou in _overlaps_within(sample))
    for highest, across_classes in ((within, False), (max(within, across), True)):
        ious = [*(math.ceil(highest * parts) / parts for parts in (10, 20, 100)), highest + 1e-12]
        yield [NMS(min(iou, 1.0), across_classes) for iou in ious]
    yield [DetectionCap(int(np.bincount(strict.detections.image).max()))]


def _fingerprints(data: Dataset) -> np.ndarray:
    """Equal for rows with the same image, score and box. The two files may number their classes apart."""
    rows = data.detections
    numbers = np.column_stack([rows.image, rows.score, rows.geometry.box])
    return numbers.view(f"V{numbers.shape[1] * numbers.itemsize}").ravel()
