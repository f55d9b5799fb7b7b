"""KITTI's object labels: a text file for each image. A row's 3D box is not read."""

import re

import numpy as np

from aplens.data import Instances
from aplens.data.account import Omissions
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.lines import read_lines
from aplens.formats.side import (
    NUMBER,
    RELATIVE_BELOW,
    ImageRef,
    Side,
    class_numbering,
    class_refs,
    is_scored,
    loosely,
)
from aplens.geometry import Boxes
from aplens.geometry.boxes import to_xywh

NAME = "KITTI"
# After the class: truncated, occluded, alpha, the box's corners, three sizes, three positions and a rotation.
_NUMBERS, _BOX = 14, slice(3, 7)
_ROW = re.compile(rf"^[ \t]*+[^\s:]++(?: [^\W\d]\S*+)*+((?:[ \t]++{NUMBER}){{8,}})[ \t]*+$", re.MULTILINE)
_OWN_RULES = "KITTI's own rules (difficulty levels, DontCare regions, IoU by class) are not applied"


def _first_row(start: FileStart) -> list[float]:
    """Its numbers, if it is KITTI's, even cut short. A YOLO polygon can be as long, but is not in pixels."""
    if not (row := _ROW.search(start.text.replace(",", ".").replace("\r", "\n"))):
        return []
    numbers = list(map(float, row[1].split()))
    truncated, occluded = numbers[:2]
    is_kitti = -1 <= truncated <= 2 and occluded in range(-1, 4) and max(numbers[_BOX]) > RELATIVE_BELOW
    is_whole = len(numbers) in (_NUMBERS, _NUMBERS + 1)
    return numbers if is_kitti and (is_whole or row[0].strip()[0].isalpha()) else []


def _read(source: Source, request: Request) -> list[Side]:
    lines = read_lines(list(source.files), source.path.name)
    is_region = np.array([loosely(head) == "dontcare" for head in lines.head], bool)
    has_score = lines.lengths == _NUMBERS + 1
    lines.require(has_score | (lines.lengths == _NUMBERS), f"a class, {_NUMBERS} numbers and any score")
    kept = np.flatnonzero(~is_region)
    numbers = lines.numbers[lines.start[kept, None] + np.arange(_NUMBERS)]
    score = np.where(has_score, lines.last(1)[:, 0], np.nan)[kept]
    classes, omissions = class_numbering(), Omissions()
    label = classes.of([lines.head[row] for row in kept])
    omissions.add(
        "DontCare region",
        "KITTI ignores the detections inside one, and here they count",
        (lines.files[k].name for k in np.unique(lines.file[is_region])),
        "warning",
        count=int(is_region.sum()),
    )
    fields = {"truncated": numbers[:, 0].copy(), "occluded": numbers[:, 1].copy()}
    return [
        Side(
            NAME,
            source.path,
            lambda row: lines.place(kept[row]),
            [ImageRef(None, source.files[file]) for file in lines.files],
            class_refs(classes.seen),
            Instances.of(
                Boxes(to_xywh(numbers[:, _BOX], "corners")),
                {} if request.results else fields,
                image=lines.file[kept],
                label=label,
                score=score,
            ),
            scored=is_scored(score, request.results),
            decisions=() if request.results else (_OWN_RULES,),
            left_out=lines.left_out + omissions.entries(),
        )
    ]


FORMAT = Format(
    NAME,
    (".txt",),
    recognises=lambda start: bool(_first_row(start)),
    holds_results=lambda start: len(_first_row(start)) == _NUMBERS + 1,
    read=_read,
    many_files=True,
)
