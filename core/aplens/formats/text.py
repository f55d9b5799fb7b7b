"""Text: a file for each image (YOLO, Cartucho, Padilla) or for each class (the VOC devkit).

Rows do not say what their numbers mean, so a reader returns every reading that they allow.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from aplens._util import words
from aplens._util.arrays import Floats, ranges
from aplens._util.errors import InputError
from aplens._util.files import Node, picture_stem
from aplens.data import Instances, as_key
from aplens.formats.lines import Lines, read_lines
from aplens.formats.shapes import Polygons
from aplens.formats.side import (
    RELATIVE_BELOW,
    ClassRef,
    ImageRef,
    Numbering,
    Request,
    Side,
    class_numbering,
    is_relative,
    loosely,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import to_xywh

YOLO, TEXT, DEVKIT = "YOLO", "Text", "VOC devkit results"
DEVKIT_NAME = re.compile(r"(?:comp\d.*?_)?det_(?P<split>[a-z]+\d*)_(?:\d{4}_)?(?P<name>.+)", re.IGNORECASE)


def read_text_files(path: Node, files: Sequence[Node], request: Request) -> list[Side]:
    if request.only_images is not None:
        files = [file for file in files if picture_stem(file.stem) in request.only_images]
    lines = read_lines(files, path.name)
    if request.keypoint_numbers:
        lines = lines.without(4, request.keypoint_numbers)
    if lines.skipped and not lines.files:
        raise InputError(
            f"{path}: no line in it is a class and a box. Check that it is the right file or folder."
        )
    sides = [_by_class(path, lines)] if _is_by_class(lines, request) else _by_image(path, lines, request)
    skipped = (f"passed over {words.some(lines.skipped)}",) if lines.skipped else ()
    return [replace(side, decisions=side.decisions + skipped) if skipped else side for side in sides]


def _is_by_class(lines: Lines, request: Request) -> bool:
    """Named as the devkit does, or with the images in the rows and not in the files' names."""
    stems = [file.stem for file in lines.files]
    if not (request.results and stems):
        return False
    images = {loosely(picture_stem(ref.shown)) for ref in request.truth_images}
    in_rows = images.isdisjoint(map(loosely, stems)) and not images.isdisjoint(map(loosely, set(lines.head)))
    are_indices = all(head.isdigit() and len(head) < 4 for head in set(lines.head))
    return all(map(DEVKIT_NAME.fullmatch, stems)) or (in_rows and not are_indices)


def _by_class(path: Node, lines: Lines) -> Side:
    _require(lines, np.diff(lines.start) >= 5, "`image score xmin ymin xmax ymax`")
    images, classes = Numbering(str), Numbering()
    names = [found["name"] if (found := DEVKIT_NAME.fullmatch(f.stem)) else f.stem for f in lines.files]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"{path}: several files hold results for {repeated[0]!r}. Keep one run in the folder."
        )
    image, label, numbers = images.of(_heads(lines, 5)), classes.of(names)[lines.file], lines.last(5)
    return Side(
        DEVKIT,
        path,
        lines.place,
        [ImageRef(None, str(name)) for name in images.seen],
        [ClassRef.written(key) for key in classes.seen],
        Instances.of(
            Boxes(to_xywh(numbers[:, 1:], "corners")), image=image, label=label, score=numbers[:, 0]
        ),
        scored=True,
    )


def _require(lines: Lines, sound: np.ndarray, expected: str) -> None:
    if not sound.all():
        row = int(np.argmin(sound))
        count = lines.start[row + 1] - lines.start[row]
        raise InputError(
            f"{lines.place(row)}: it has {count} numbers, and should be {expected}. Fix or remove it."
        )


def _heads(lines: Lines, numbers: int) -> list[str]:
    """A name may itself end in numbers, as "class 2" does."""
    heads = list(lines.head)
    for row in np.flatnonzero(np.diff(lines.start) > numbers):
        extra = lines.numbers[lines.start[row] : lines.start[row + 1] - numbers]
        if not (np.isfinite(extra).all() and (extra == np.round(extra)).all()):
            _require(lines, np.arange(len(heads)) != row, f"a name and {numbers} numbers")
        heads[row] += "".join(f" {int(value)}" for value in extra)
    return heads


def _by_image(path: Node, lines: Lines, request: Request) -> list[Side]:
    lengths = np.diff(lines.start)
    indexed = all(isinstance(as_key(head), int) or head.isdigit() for head in set(lines.head))
    has_polygons = indexed and lengths.max(initial=0) > 5
    has_polygons = has_polygons and is_relative(
        np.maximum.reduceat(np.abs(lines.numbers), lines.start[:-1]), lines.place
    )
    scored = _is_scored(lines, request, has_polygons)
    if has_polygons:
        _require(lines, lengths % 2 == scored, "a class and x, y pairs, with a score on every row or on none")
    else:
        sound = lengths == 4 + scored if indexed else lengths >= 4 + scored
        _require(lines, sound, "a class, a score and a box" if scored else "a class and a box")

    classes = Numbering(int) if all(map(str.isdecimal, set(lines.head))) and indexed else class_numbering()
    label = classes.of(lines.head if indexed else _heads(lines, 4 + scored))
    difficult = np.zeros(len(label), bool)
    difficult[lines.flagged] = True
    side = partial(
        Side,
        path=path,
        place=lines.place,
        images=[ImageRef(None, file.stem) for file in lines.files],
        classes=[ClassRef.written(key) for key in classes.seen],
        scored=scored,
    )
    rows = partial(Instances.of, image=lines.file, label=label, difficult=difficult)
    if has_polygons:
        box, shapes = _polygons(lines, scored, request.masks)
        boxes = int((lengths < 6).sum())
        note = (
            (f"{words.count(boxes, 'box row')} taken as rectangular masks",)
            if request.masks and boxes
            else ()
        )
        score = lines.last(1)[:, 0] if scored else None
        return [side(YOLO, rows=rows(Boxes(box), score=score), relative=True, shapes=shapes, decisions=note)]

    numbers, sides, refusals = lines.last(4 + scored), [], []
    for column in _score_columns(numbers, request) if scored else [None]:
        coordinates = numbers[:, 1:] if column == "second" else numbers[:, :4]
        score = None if column is None else numbers[:, 0 if column == "second" else 4].copy()
        try:
            relative = is_relative(np.abs(coordinates).max(axis=1), lines.place)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        for layout in [request.layout] if request.layout else _layouts(coordinates, relative):
            reading = {"result_layout" if request.results else "gt_layout": layout}
            reading |= {"score_column": column} if column else {}
            name = YOLO if relative and layout == "centre" and column != "second" else TEXT
            box = to_xywh(coordinates, layout)
            sides.append(side(name, rows=rows(Boxes(box), score=score), relative=relative, reading=reading))
    if not sides:
        raise refusals[-1]
    return sides


def _is_scored(lines: Lines, request: Request, has_polygons: bool) -> bool:
    lengths = np.diff(lines.start)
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
    if relative:
        return ["centre", "corners"] if could_be_corners else ["centre"]
    return ["corners", "xywh"] if could_be_corners else ["xywh"]


def _polygons(lines: Lines, scored: bool, with_shapes: bool) -> tuple[Floats, list[Polygons | None] | None]:
    """Each row's box and outline. Box rows and polygon rows mix within one file."""
    points = (np.diff(lines.start) - scored) // 2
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
