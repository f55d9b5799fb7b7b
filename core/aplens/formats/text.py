"""Text with a file for each image: YOLO, Cartucho, Padilla.

Rows do not say what their numbers mean, so the reader returns every reading that they allow.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens.data import Instances
from aplens.formats import devkit, yolo_rows
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.lines import NO_ROWS, Lines, holds_rows, numbers_in_first_row, read_lines
from aplens.formats.side import (
    BOXES,
    KEYPOINTS,
    MASKS,
    ORIENTED,
    RELATIVE_BELOW,
    ClassRef,
    ImageRef,
    Numbering,
    Side,
    class_key,
    class_numbering,
    is_relative,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import LAYOUTS, to_xywh

YOLO, TEXT = "YOLO", "Text files"


def _read(source: Source, request: Request) -> list[Side]:
    lines = read_lines(list(source.files), source.path.name)
    if source.files and not lines.files:
        raise InputError(f"{source.path}: {NO_ROWS}. Check that it is the right file or folder.")
    if devkit.is_by_class(lines, request):
        return [devkit.read_by_class(source.path, lines)]
    indexed = all(
        isinstance(class_key(head), int) or (head.isdecimal() and len(head) < 30) for head in set(lines.head)
    )
    if not indexed:
        return _readings(source, lines, request, indexed)
    lines, had_keypoints, poses, decisions = yolo_rows.trim(lines, request)
    if had_keypoints or decisions:  # only YOLO writes such rows
        request = request._replace(layout="centre", score_column="last")
    return [
        replace(
            side,
            geometries=side.geometries | {KEYPOINTS} if had_keypoints else side.geometries,
            poses=poses,
            decisions=decisions + side.decisions,
        )
        for side in _readings(source, lines, request, indexed)
    ]


def _readings(source: Source, lines: Lines, request: Request, indexed: bool) -> list[Side]:
    lengths = lines.lengths
    has_polygons = indexed and lengths.max(initial=0) > 5
    has_polygons = has_polygons and is_relative(
        np.maximum.reduceat(np.abs(lines.numbers), lines.start[:-1]), lines.place
    )
    scored = _is_scored(lines, request, has_polygons)
    if has_polygons:
        lines.require(lengths % 2 == scored, "a class and x, y pairs, with a score on every row or on none")
    else:
        sound = lengths == 4 + scored if indexed else lengths >= 4 + scored
        lines.require(sound, "a class, a score and a box" if scored else "a class and a box")

    classes = (
        Numbering(int) if all(map(str.isdecimal, set(lines.head))) and indexed else class_numbering(indexed)
    )
    label = classes.of(lines.head if indexed else lines.names(4 + scored))
    difficult = np.zeros(len(label), bool)
    difficult[lines.flagged] = True
    side = partial(
        Side,
        path=source.path,
        place=lines.place,
        images=[ImageRef(None, source.files[file]) for file in lines.files],
        classes=[ClassRef.written(key) for key in classes.seen],
        scored=scored,
        left_out=lines.left_out,
    )
    rows = partial(Instances.of, image=lines.file, label=label, difficult=difficult)
    if has_polygons:
        box, shapes = yolo_rows.outlines(lines, scored, request.masks)
        corners = yolo_rows.corners(lines, scored)
        boxes = int((lengths < 6).sum()) if request.masks else 0
        return [
            side(
                YOLO,
                rows=rows(Boxes(box), score=lines.last(1)[:, 0] if scored else None),
                relative=True,
                indexed=True,
                geometries=frozenset({MASKS} if corners is None else {BOXES, MASKS, ORIENTED}),
                corners=corners,
                shapes=shapes,
                decisions=(f"{words.count(boxes, 'box row')} taken as rectangular masks",) if boxes else (),
            )
        ]

    numbers, sides, refusals = lines.last(4 + scored), [], []
    for column in _score_columns(numbers, request) if scored else [None]:
        coordinates = numbers[:, 1:] if column == "second" else numbers[:, :4]
        score = None if column is None else numbers[:, 0 if column == "second" else 4]
        try:
            relative = is_relative(np.abs(coordinates).max(axis=1), lines.place)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        for layout in [request.layout] if request.layout in LAYOUTS else _layouts(coordinates, relative):
            reading = {"result_layout" if request.results else "gt_layout": layout}
            reading |= {"score_column": column} if column else {}
            is_yolo = indexed and relative and layout == "centre" and column != "second"
            own = rows(Boxes(to_xywh(coordinates, layout)), score=score)
            sides.append(
                side(
                    YOLO if is_yolo else TEXT,
                    rows=own,
                    relative=relative,
                    indexed=indexed and relative,
                    reading=reading,
                )
            )
    if not sides:
        raise refusals[-1]
    return sides


def _is_scored(lines: Lines, request: Request, has_polygons: bool) -> bool:
    lengths = lines.lengths
    if not len(lengths):
        return request.results
    if has_polygons:  # points come in pairs, so an odd count includes a score
        if not request.results and (lengths % 2).all():
            raise InputError(
                f"{lines.place(0)}: these rows are not polygons. If they are results, give the ground truth "
                "first. If they hold keypoints, give the data.yaml with their kpt_shape as `names=`."
            )
        return bool(request.results and (lengths % 2).mean() >= 0.5)
    if request.results:
        return bool((lengths > 4).mean() >= 0.5)
    if lengths.min() < 5:
        return False
    # In ground truth a fifth number ends a name, unless it looks like a score from swapped sides.
    ends = lines.last(5)[:, [0, 4]]
    return bool((((ends >= 0) & (ends <= 1)).all(axis=0) & ((ends > 0) & (ends < 1)).any(axis=0)).any())


def _score_columns(numbers: Floats, request: Request) -> list[str]:
    if request.score_column or not len(numbers):
        return [request.score_column or "last"]
    if (np.abs(numbers[:, :4]) < RELATIVE_BELOW).all() and (numbers[:, 4] >= RELATIVE_BELOW).any():
        return ["last"]  # YOLO's rows, with scores out of 100
    columns = {"second": numbers[:, 0], "last": numbers[:, 4]}
    in_range = [name for name, values in columns.items() if not ((values < 0) | (values > 1)).any()]
    return in_range or list(columns)


def _layouts(coordinates: Floats, relative: bool) -> list[str]:
    """The likeliest first."""
    if not len(coordinates):
        return ["corners"]
    could_be_corners = (coordinates[:, 2:] >= coordinates[:, :2]).all(axis=1).mean() >= 0.9
    if not relative:
        return ["corners", "xywh"] if could_be_corners else ["xywh"]
    if not could_be_corners:
        return ["centre"]
    sticks_out = (np.abs(coordinates[:, :2] - 0.5) + coordinates[:, 2:] / 2 > 0.52).any(axis=1)
    is_all_corners = (coordinates[:, 2:] > coordinates[:, :2]).all() and coordinates.max() <= 1.02
    return (
        ["corners", "centre"]
        if is_all_corners and sticks_out.sum() >= max(2, 0.1 * len(coordinates))
        else ["centre", "corners"]
    )


def _holds_results(start: FileStart) -> bool | None:
    if not start.text.strip():
        return None
    try:
        sides = _read(
            Source(start.file, {start.file: start.file.stem}), Request(results=True, score_column="last")
        )
    except InputError:
        return numbers_in_first_row(start.text) % 2 == 1  # coordinates come in pairs
    return sides[0].scored


FORMAT = Format(
    TEXT,
    (".txt",),
    recognises=lambda start: not start.text.strip() or holds_rows(*start),
    holds_results=_holds_results,
    read=_read,
    many_files=True,
)
