"""DOTA: labels with a file for each image, and results with a file for each class."""

import re
from array import array

import numpy as np

from aplens._util import limits
from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens._util.progress import tracked
from aplens.data import Instances
from aplens.data.account import Omissions
from aplens.formats import devkit
from aplens.formats.angles import bounds_of
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.lines import numbers_in_first_row, read_lines
from aplens.formats.side import (
    BOXES,
    NUMBER,
    ORIENTED,
    ClassRef,
    ImageRef,
    Side,
    class_numbering,
    is_relative,
)
from aplens.geometry import Boxes

LABELS, RESULTS = "DOTA", "DOTA results"
_PROTOCOL = "dota"
_RESULT_FILE = re.compile(r"task1_(?P<name>.+)", re.IGNORECASE)
_HEADER = re.compile(r"\W*(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
_ROW = re.compile(rf"(?:{NUMBER} ){{8}}[^\W\d]")
_LINES_TO_SEARCH = 30


def _cells(line: str) -> list[str]:
    """A comma between digits is a decimal mark where something else separates the cells."""
    if "," not in line and ";" not in line and '"' not in line:
        return line.split()
    cells = re.sub(r'[;"]|,(?=\s|$)', " ", line).split()
    return " ".join(cells).replace(",", "." if len(cells) > 8 else " ").split()


def _holds_labels(start: FileStart) -> bool:
    lines = start.text.lstrip().split("\n", _LINES_TO_SEARCH)[:_LINES_TO_SEARCH]
    return any(_HEADER.match(line) or _ROW.match(" ".join(_cells(line))) for line in lines)


def _read_labels(source: Source, request: Request) -> list[Side]:
    if request.results:
        raise InputError(
            f"{source.path}: these are DOTA's labels, which have no scores. Give the ground truth first, and "
            "then the folder of Task1_<class>.txt."
        )
    files, omissions, classes = list(source.files), Omissions(), class_numbering()
    numbers, image, label, difficult, line_of = array("d"), array("i"), array("i"), array("b"), array("i")
    for position, file in enumerate(tracked(files, f"Reading {source.path.name}")):
        passed_over = []
        for line_number, line in enumerate(read_text(file).splitlines(), 1):
            if not (cells := _cells(line)):
                continue
            try:
                corners = list(map(float, cells[:8])) if len(cells) > 8 else None
            except ValueError:
                corners = None
            has_flag = len(cells) > 9 and cells[-1].isdecimal()
            name = " ".join(cells[8 : len(cells) - has_flag])
            if corners and (len(cells) == 9 + has_flag or not re.fullmatch(NUMBER, cells[8])):
                numbers.fromlist(corners)
                image.append(position)
                label.append(classes[name])
                difficult.append(has_flag and bool(cells[-1].strip("0")))
                line_of.append(line_number)
            elif _HEADER.match(line) or line.lstrip()[0] == "#" or _is_title(cells, position in image[-1:]):
                passed_over.append(f"{file.name}, line {line_number}")
            else:
                raise InputError(
                    f"{file}, line {line_number}: {line.strip()!r:.80} is not `x1 y1 x2 y2 x3 y3 x4 y4 class "
                    "difficult`. Fix or remove the line."
                )
        omissions.add("line", "a header or a comment", passed_over)
        limits.enforce(len(image), limits.ROWS, "or more rows", str(source.path))

    def place(row: int) -> str:
        return f"{files[image[row]]}, line {line_of[row]}"

    points: Floats = np.asarray(numbers).reshape(-1, 8)
    return [
        Side(
            LABELS,
            source.path,
            place,
            [ImageRef(None, name) for name in source.files.values()],
            [ClassRef.written(key) for key in classes.seen],
            Instances.of(Boxes(bounds_of(points)), image=image, label=label, difficult=difficult),
            relative=is_relative(np.abs(points).max(axis=1), place),
            geometries=frozenset({BOXES, ORIENTED}),
            corners=points.reshape(-1, 4, 2),
            protocol=_PROTOCOL,
            left_out=omissions.entries(),
        )
    ]


def _is_title(cells: list[str], follows_rows: bool) -> bool:
    """A damaged row must not pass for one."""
    are_numbers = [bool(re.fullmatch(NUMBER, cell)) for cell in cells]
    return not follows_rows and not are_numbers[0] and sum(are_numbers) < 3


def _holds_results(start: FileStart) -> bool:
    """A picture may be called task1_a.jpg too. The rows of its labels begin with a class index."""
    if not _RESULT_FILE.fullmatch(start.file.stem) or _holds_labels(start):
        return False
    if not start.text.strip():
        return start.file.stem.startswith("Task1_")
    return numbers_in_first_row(start.text) == 9 and not start.has(r"\A\s*\d{1,3}(\s+[01]\.\d+){5}")


def _read_results(source: Source, request: Request) -> list[Side]:
    lines = read_lines(list(source.files), source.path.name)
    lines.require(lines.lengths == 9, "`image score x1 y1 x2 y2 x3 y3 x4 y4`")
    corners = lines.last(8).reshape(-1, 4, 2)
    side = devkit.side_by_class(
        RESULTS,
        source.path,
        lines,
        _RESULT_FILE,
        bounds_of(corners),
        numbers=9,
        geometries=frozenset({BOXES, ORIENTED}),
        corners=corners,
        protocol=_PROTOCOL,
    )
    return [side]


FORMATS = (
    Format(
        RESULTS,
        (".txt",),
        _holds_results,
        lambda _: True,
        _read_results,
        many_files=True,
    ),
    Format(LABELS, (".txt",), _holds_labels, lambda _: False, _read_labels, many_files=True),
)
