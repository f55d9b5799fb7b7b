"""YOLO's longer rows: a class, a box or a polygon, and then any keypoints, score and track id."""

import math
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags, Floats, ranges
from aplens._util.errors import InputError
from aplens.formats.format import Request
from aplens.formats.keypoint_rows import Poses
from aplens.formats.lines import Lines
from aplens.formats.shapes import Polygons
from aplens.formats.side import RELATIVE_BELOW
from aplens.geometry.boxes import to_xywh

ROW_KINDS = ("polygon", "pose")
_ROWS_TO_JUDGE = 2000


class Trimmed(NamedTuple):
    lines: Lines  # with nothing but boxes or polygons, and scores
    had_keypoints: bool
    poses: Poses | None  # if they are to be scored
    decisions: tuple[str, ...]


def trim(lines: Lines, request: Request) -> Trimmed:
    """Take keypoints and track ids off the rows."""
    lengths = lines.lengths
    if lengths.max(initial=0) <= 4 or np.median(_sample(lines, 4).max(axis=1)) >= RELATIVE_BELOW:
        return Trimmed(lines, False, None, ())
    decisions, poses = [], None
    shape = None if request.layout == "polygon" else request.keypoint_shape
    stated = math.prod(shape) if shape else 0
    if stated and lengths.max() > 6:
        most = 4 + stated + 2 * request.results
        lines.require(
            (lengths >= 4 + stated) & (lengths <= most), f"a box and the {stated} numbers of kpt_shape"
        )
    if not shape or lengths.min() < 4 + stated:
        shape = _keypoint_shape(lines, request)
    if shape:
        keypoints = math.prod(shape)
        if request.keypoints:
            poses = Poses(
                lines.numbers[lines.start[:-1, None] + 4 + np.arange(keypoints)].reshape(-1, *shape)
            )
        lines = lines.without(np.full(len(lengths), 4), np.full(len(lengths), keypoints))
        lengths = lines.lengths
        if not stated:
            what = "results" if request.results else "labels"
            decisions.append(f"{what} read as a box and {words.count(shape[0], 'keypoint')}")
    if request.results:
        # A box or a polygon and a score make an odd count, so an even one ends in a track id.
        has_id = (lengths > 4) & (lengths % 2 == 0)
        if has_id.any() and _are_ids(lines.last(1)[has_id, 0]).all():
            lines = lines.without(lengths - 1, has_id.astype(np.int64))
            decisions.append("track ids after the scores passed over")
        elif not request.score_column and (lengths % 2).all():
            _require_scores(lines)
    return Trimmed(lines, bool(shape), poses, tuple(decisions))


def _sample(lines: Lines, length: int) -> Floats:
    """The first numbers of some rows from all over."""
    first = lines.start[:-1][:: len(lines.head) // _ROWS_TO_JUDGE + 1]
    return np.asarray(np.nan_to_num(lines.numbers[first[:, None] + np.arange(length)]).clip(-1e9, 1e9))


def _are_ids(values: Floats) -> Flags:
    return np.asarray((values >= 1) & (values == np.round(values)))


def _require_scores(lines: Lines) -> None:
    """Tracking without save_conf leaves an id where the score would be."""
    last = lines.last(1)[:, 0]
    if not _are_ids(last).all() or last.min() == last.max():
        return
    # Scores out of 100 are whole too. But no two boxes of one image have the same id.
    rows = np.unique(np.column_stack([lines.file, last, lines.numbers[lines.start[:-1]]]), axis=0)
    if last.max() > 100 or not (rows[1:, :2] == rows[:-1, :2]).all(axis=1).any():
        raise InputError(
            f"{lines.place(0)}: every row ends in a whole number, as a track id does, so there may be no "
            "score. Track again with save_conf=True or, if they are scores, set `score_column=` to last."
        )


def _keypoint_shape(lines: Lines, request: Request) -> tuple[int, int] | None:
    """The points of a row and the numbers of a point, where no kpt_shape says so; None for polygons."""
    lengths = lines.lengths
    length = int(lengths.min())
    if (
        request.layout == "polygon"
        or request.oriented
        or length < 6
        or lengths.max() > length + request.results
    ):
        return None
    rows = _sample(lines, length)
    # What may follow the keypoints: a score and a track id, one of them, or nothing.
    tails = [2, 1, 0] if request.results and _are_ids(rows[:, -1]).all() else [1, 0]
    fits = {
        (length - 4 - tail, each): _pose_share(rows[:, : length - tail], each)
        for tail in tails
        for each in (3, 2)
        if length - 4 - tail >= each and (length - 4 - tail) % each == 0
    }
    if not fits:
        return None
    if not request.results:  # a label's visibility is a whole number, which tells threes from pairs
        for numbers, each in list(fits):
            if each == 3 and fits.get((numbers, 2), 0) >= 0.8 and (rows[:, 6 : 4 + numbers : 3] % 1).any():
                del fits[numbers, each]
    numbers, each = max(fits, key=lambda shape: round(fits[shape], 1))
    if request.layout == "pose":
        return numbers // each, each
    if fits[numbers, each] < 0.8:
        return None
    points = rows[:, : length // 2 * 2].reshape(len(rows), -1, 2)
    if points.shape[1] == 4 and _are_parallelograms(points):
        return None
    if (
        request.keypoints
        or _polygon_share(points) < 0.9
        or (fits.get((numbers, 2), 0) < 0.8 and _zigzags(points))
    ):
        return numbers // each, each
    option = "result_layout" if request.results else "gt_layout"
    raise InputError(
        f"{lines.place(0)}: these rows could be polygons, or a box and keypoints. Give the data.yaml with "
        f"their kpt_shape as `names=`, or set `{option}=` to polygon or pose."
    )


def _pose_share(rows: Floats, each: int) -> float:
    """The share of the rows whose points, of `each` numbers, spread over the box before them."""
    centre, size, points = rows[:, None, :2], rows[:, None, 2:4], rows[:, 4:].reshape(len(rows), -1, each)
    labelled = np.asarray(points[..., :2].any(axis=2))
    if not labelled.any() or (each == 3 and not ((points[..., 2] >= 0) & (points[..., 2] <= 2)).all()):
        return 0.0
    offset = (np.abs(points[..., :2] - centre) / np.maximum(size, 1e-9)).max(axis=2) * labelled
    inside = ((offset < 0.65) & labelled).sum(axis=1) >= 0.75 * labelled.sum(axis=1)
    fits = inside & (np.abs(centre - 0.5) + size / 2 < 0.6).all(axis=(1, 2))
    is_spread = labelled.sum(axis=1).max() < 3 or np.median(offset.max(axis=1)[labelled.any(axis=1)]) > 0.2
    return float(fits.mean()) if is_spread else 0.0


def _polygon_share(points: Floats) -> float:
    """The share of the rows whose second point, which in a pose is the box's size, lies near the others."""
    others = np.delete(points, 1, axis=1)
    low, high = others.min(axis=1), others.max(axis=1)
    margin = 0.5 * (high - low).max(axis=1, keepdims=True)
    is_near = ((points[:, 1] >= low - margin) & (points[:, 1] <= high + margin)).all(axis=1)
    return float(
        (is_near & (points < RELATIVE_BELOW).all(axis=(1, 2)) & np.all(points.any(axis=2), axis=1)).mean()
    )


def _are_parallelograms(corners: Floats) -> bool:
    """An oriented box is one in 0-1 units too: its diagonals have the same middle."""
    a, b, c, d = corners.swapaxes(0, 1)
    return bool(np.median(np.abs(a + c - b - d).max(axis=1) - 0.02 * np.ptp(corners, axis=1).max(axis=1)) < 0)


def _zigzags(points: Floats) -> bool:
    """Read in pairs, x, y and visibility jump about. A convex outline goes across and down exactly twice."""
    travelled = np.abs(points - np.roll(points, 1, axis=1)).sum(axis=(1, 2))
    return bool(np.median(travelled - 2.4 * np.ptp(points, axis=1).sum(axis=1)) > 0)


def corners(lines: Lines, scored: bool) -> Floats | None:
    """Four points in every row are an oriented box."""
    return lines.last(8 + scored)[:, :8].reshape(-1, 4, 2) if (lines.lengths == 8 + scored).all() else None


def outlines(lines: Lines, scored: bool, with_shapes: bool) -> tuple[Floats, list[Polygons | None] | None]:
    """Each row's box and outline. Box rows and polygon rows mix within one file."""
    points = (lines.lengths - scored) // 2
    xy = lines.numbers[ranges(lines.start[:-1], 2 * points)].reshape(-1, 2)
    first = np.cumsum(points) - points
    box = to_xywh(np.hstack([np.minimum.reduceat(xy, first), np.maximum.reduceat(xy, first)]), "corners")
    is_box = points == 2
    box[is_box] = to_xywh(np.hstack([xy[first[is_box]], xy[first[is_box] + 1]]), "centre")
    if not with_shapes:
        return box, None
    shapes: list[Polygons | None] = [[part.ravel().tolist()] for part in np.split(xy, first[1:])]
    for row in np.flatnonzero(is_box):
        x, y, w, h = box[row].tolist()
        shapes[row] = [[x, y, x + w, y, x + w, y + h, x, y + h]]
    return box, shapes
