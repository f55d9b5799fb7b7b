"""The lines in which MMDetection and Detectron2 repeat COCO's figures."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from aplens.analysis.identify.printed import Printed
from aplens.data import Dataset
from aplens.protocols.protocol import COCO_THRESHOLDS

_TASK = "bbox|segm|keypoints"
_SUFFIX = "(?:50|75|[smlrcf])"
_VALUE = r"(?:-?[0-9]{1,3}\.[0-9]{1,24}|nan)"
_BETWEEN_CELLS = r"(?: ?[|,] ?| )"
_IS = r"""['"]? ?[:=,] ?['"]?(?:np\.float64\()?"""  # in a log, a dict or JSON
_PIECE = re.compile(
    rf"(?:results for|Task:|Per-category) (?P<heading>{_TASK})"
    rf"|'(?P<dict>{_TASK})'[,:] \{{(?P<items>'AP'[^{{}}]*)\}}"
    rf"|(?P<row>{_TASK})_mAP_copypaste{_IS}(?P<six>{_VALUE}(?: {_VALUE}){{5}})"
    rf"|(?P<key>{_TASK})(?P<style>_mAP_?|/AP)(?P<suffix>{_SUFFIX}?){_IS}(?P<value>{_VALUE})"
    # A table's rule and a logger's prefix stand between the names and their numbers.
    rf"|(?P<copy>copypaste: )?\b(?P<names>AP(?:{_BETWEEN_CELLS}AP{_SUFFIX}){{1,8}})\b.{{1,400}}?"
    rf"(?<![\w.:-])(?P<cells>{_VALUE}(?:{_BETWEEN_CELLS}{_VALUE}){{1,20}})"
    r"|(?P<classes>\| category \| AP (?=\|))"
    rf"|\| (?P<label>[^|]{{1,200}}) \| (?P<ap>{_VALUE})(?= \|)"
)
_ITEM = re.compile(rf"'(AP{_SUFFIX}?)'{_IS}({_VALUE})")
_SIX = ("AP", "AP50", "AP75", "APs", "APm", "APl")
_THRESHOLDS = {"AP50": (0.5,), "AP75": (0.75,)}


@dataclass
class Results:
    """The last evaluation of one geometry."""

    numbers: dict[tuple[str | None, str | None], Printed] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)  # enough of the output to be read the same way again
    has_earlier: bool = False


def results_in(text: str, data: Dataset) -> dict[str, Results]:
    """By "bbox", "segm" or "keypoints", or "" where nothing says. `text` is on one line."""
    found: dict[str, Results] = {}
    for task, lines, numbers in _pieces(text, data):
        results = found.setdefault(task, Results())
        new = {(number.figure, number.class_name): number for number in numbers}
        if repeats := [(new[key], old) for key, old in results.numbers.items() if key in new]:
            # Both tools print each evaluation twice.
            differs = any(abs(a.value - b.value) > a.tolerance + b.tolerance for a, b in repeats)
            results = found[task] = Results(has_earlier=results.has_earlier or differs)
        results.numbers |= new
        results.lines += lines
    return {task: results for task, results in found.items() if results.numbers}


def _pieces(text: str, data: Dataset) -> Iterator[tuple[str, list[str], list[Printed]]]:
    labels = {" ".join(label.split()): label for label in data.classes.labels}
    task, heading, is_of_classes = "", list[str](), False
    for piece in _PIECE.finditer(text):
        if piece["heading"]:
            task, heading, is_of_classes = piece["heading"], [piece[0]], False
        elif piece["classes"]:
            heading, is_of_classes = [*heading, piece[0] + "|"], True
        elif piece["dict"]:
            items = _ITEM.findall(piece["items"])
            yield piece["dict"], [piece[0]], _named([n for n, _ in items], [v for _, v in items], _in_points)
        elif piece["row"]:
            yield piece["row"], [piece[0]], _named(_SIX, piece["six"].split(), _rounded_share)
        elif piece["key"]:
            read = _in_points if piece["style"] == "/AP" else _rounded_share
            yield piece["key"], [piece[0]], _named(["AP" + piece["suffix"]], [piece["value"]], read)
        elif piece["names"]:
            names, cells = (re.split(_BETWEEN_CELLS, piece[part]) for part in ("names", "cells"))
            if len(cells) == len(names):
                # Detectron2 prints points, but a table without its words may be anyone's.
                is_points = task or piece["copy"] or any(float(cell) > 1 for cell in cells)
                read = _in_points if is_points else Printed.read
                yield task, [*heading, piece[0]], _named(names, cells, read)
                heading = []
        elif is_of_classes and piece["label"] in labels:
            numbers = _named(["AP"], [piece["ap"]], _in_points)
            label = labels[piece["label"]]
            yield task, [*heading, piece[0] + " |"], [replace(own, class_name=label) for own in numbers]
            heading = []


def _named(
    figures: Sequence[str], texts: Sequence[str], read: Callable[[str], Printed | None]
) -> list[Printed]:
    return [
        replace(number, figure=figure, iou=_THRESHOLDS.get(figure, COCO_THRESHOLDS))
        for figure, text in zip(figures, texts, strict=True)
        if (number := read(text))
    ]


def _in_points(text: str) -> Printed | None:
    """Also where it is below 1."""
    number = Printed.read(text if text == "nan" else f"{text}%")
    return number and replace(number, text=text)


def _rounded_share(text: str) -> Printed | None:
    """MMDetection rounds to three decimals. Its logger then pads them to four, and a dict drops zeros."""
    number = Printed.read(text)
    return number and replace(number, decimals=max(3, len(text.partition(".")[2].rstrip("0"))))
