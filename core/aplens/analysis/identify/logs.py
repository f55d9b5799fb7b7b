"""The numbers in pasted output: pycocotools' or LVIS' summary, Ultralytics' table, or a framework's lines."""

import math
import re
from dataclasses import dataclass, field, replace

from aplens._util import words
from aplens._util.errors import InputError
from aplens.analysis.identify.frameworks import results_in
from aplens.analysis.identify.printed import UNDEFINED, Block, Printed, Printout
from aplens.data import Dataset
from aplens.geometry import GEOMETRIES
from aplens.protocols.protocol import COCO_THRESHOLDS, parse_thresholds

# A terminal's codes, also where the escape character was lost or spelled out on the way.
_TERMINAL_CODE = re.compile(r"(?:\x1b|␛|\ufffd|\^\[|\\x1b|\\033|\\u001b)\[[0-9;?]*[A-Za-z]|\[[0-9;]{1,12}m")
_LONGEST_ROW = 600
_SUMMARY_LINE_OR_HEADING = re.compile(
    r"\((?P<measure>AP|AR)\) ?@ ?\[ ?IoU ?= ?(?P<iou>[0-9.:]+) ?\| ?area ?= ?(?P<size>all|s|m|l)[a-z]* ?\| ?"
    r"maxDets ?= ?(?P<cap>-1|[1-9][0-9]{0,5})(?: ?catIds ?= ?(?P<group>all|r|c|f))? ?\] ?= ?"
    r"(?P<value>-?[0-9]+\.[0-9]+|nan)"
    r"|(?:annotation type \*?|IoU metric: |Evaluating )(?P<heading>bbox|segm|keypoints)"
)
_TABLE_HEADING = re.compile(r"Class Images (?:Instances|Labels|Targets) ")
_CELL = r"(?:[01](?:\.[0-9]+)?|[1-9](?:\.[0-9]+)?e-[0-9]{2})"
_TABLE_ROW = re.compile(
    rf"(?P<name>.*?\S) [0-9]+ (?P<objects>[0-9]{{1,9}})(?P<cells>(?:(?: {_CELL}){{4}}){{1,2}})(?: \|)?"
)
_COLUMNS = (("precision", (0.5,)), ("recall", (0.5,)), ("AP50", (0.5,)), ("AP", COCO_THRESHOLDS))
_GEOMETRIES = {
    "bbox": ("boxes",),
    "segm": ("masks",),
    "keypoints": ("keypoints",),
    "Box": ("oriented", "boxes"),
    "Mask": ("masks",),
    "Pose": ("keypoints",),
}


@dataclass
class _Summary:
    """One call of pycocotools' `summarize`."""

    heading: str  # a key of `_GEOMETRIES`, or ""
    lines: list[str]
    numbers: list[Printed] = field(default_factory=list)


@dataclass
class _Table:
    """One of Ultralytics' validations."""

    heading: str  # the whole line, or ""
    rows: list[re.Match[str]] = field(default_factory=list)


def read_log(text: str, data: Dataset) -> Printout | None:
    """None if it has no line of these tools."""
    lines = [" ".join(line.split()) for line in _TERMINAL_CODE.sub("", text).splitlines()]
    summaries, tables = _summaries(" ".join(lines)), _tables(lines)
    if not (summaries or tables):
        return _of_a_framework(" ".join(lines), data)
    printout = Printout()
    if tables:
        _add_table(printout, tables, data)
        if summaries:
            printout.lines[:0] = summaries[-1].lines
            printout.notes.append(
                "The output has both Ultralytics' table and pycocotools' summary, which are two evaluators. "
                "This is about the table. Give the summary alone to identify it."
            )
    else:
        _add_summaries(printout, summaries, data)
    return printout


def _of_a_framework(text: str, data: Dataset) -> Printout | None:
    found, printout = results_in(text, data), Printout()
    for task, results in found.items():
        printout.blocks.append(Block(tuple(results.numbers.values()), _GEOMETRIES.get(task, ())))
        printout.lines += results.lines
    if any(results.has_earlier for results in found.values()):
        printout.notes.append("The output has several evaluations, and the last is used.")
    return printout if found else None


def _summaries(text: str) -> list[_Summary]:
    """Line ends do not matter, since mail and chat add some and lose others."""
    summaries, seen = [_Summary("", [])], set[tuple[str, ...]]()
    for found in _SUMMARY_LINE_OR_HEADING.finditer(text):
        label = found.group("measure", "iou", "size", "cap", "group")
        # AR lines repeat a label if maxDets does, so only an AP line can start the next summary.
        if found["heading"] or (label in seen and found["measure"] == "AP"):
            summaries.append(_Summary(found["heading"] or "", []))
            seen = set()
        seen.add(label)
        summaries[-1].lines.append(found[0])
        if not found["heading"] and (number := _summary_number(found)):
            summaries[-1].numbers.append(number)
    return [summary for summary in summaries if summary.numbers]


def _summary_number(line: re.Match[str]) -> Printed | None:
    number, iou, cap = Printed.read(line["value"]), parse_thresholds(line["iou"]), int(line["cap"])
    if line["size"] != "all":
        suffix = line["size"]
    elif line["group"] not in (None, "all"):
        suffix = line["group"]
    elif iou in ((0.5,), (0.75,)):
        suffix = f"{100 * iou[0]:.0f}"
    else:  # AR50 and AR75 name thresholds
        suffix = str(cap) if line["measure"] == "AR" and cap not in (-1, 50, 75) else ""
    return number and replace(number, figure=line["measure"] + suffix, iou=iou, cap=cap if cap > 0 else None)


def _add_summaries(printout: Printout, summaries: list[_Summary], data: Dataset) -> None:
    """A training log has one for each epoch and geometry, and the files are most likely of the last."""
    headed = {summary.heading: summary for summary in summaries if summary.heading}
    # Boxes come first, so theirs is the heading that a selection most often leaves out.
    room = 0 if "bbox" in headed else max(1, len(data.geometries) - len(headed))
    bare = [summary for summary in summaries if not summary.heading]
    kept = [*bare[max(0, len(bare) - room) :], *headed.values()]
    if len(kept) < len(summaries):
        which = "the last is" if len(kept) == 1 else f"the last {len(kept)} are"
        printout.notes.append(f"The output has {len(summaries)} summaries, and {which} used.")
    for summary in kept:
        first, *rest = numbers = summary.numbers
        if first.value == UNDEFINED and first.cap == 100 and rest and all(n.cap != 100 for n in rest):
            numbers = rest
            printout.notes.append(
                "AP is -1 because maxDets was changed: pycocotools looks for AP at 100 detections, and "
                "prints -1 if 100 is not among them. It says nothing about the detector, and is left out."
            )
        printout.blocks.append(Block(tuple(numbers), _GEOMETRIES.get(summary.heading, ())))
        printout.lines += summary.lines


def _tables(lines: list[str]) -> list[_Table]:
    tables: list[_Table] = []
    heading = ""
    for line in lines:
        if found := _TABLE_HEADING.search(line):
            heading = line[found.start() :].partition(":")[0]  # a progress bar follows
        if row := _TABLE_ROW.fullmatch(line[-_LONGEST_ROW:]):
            if not tables or _is_of_all_classes(row):
                tables.append(_Table(heading))
            tables[-1].rows.append(row)
    return tables


def _is_of_all_classes(row: re.Match[str]) -> bool:
    return row["name"].split()[-1] == "all"


def _add_table(printout: Printout, tables: list[_Table], data: Dataset) -> None:
    table = tables[-1]
    if len(tables) > 1:
        printout.notes.append(f"The output has {len(tables)} validations, and the last is used.")
    by_geometry: list[list[Printed]] = [[], []]
    classes, unknown = {" ".join(label.split()): label for label in data.classes.labels}, []
    for row in table.rows:
        parts = row["name"].split()  # a log's prefix may stand before the name
        endings = (" ".join(parts[k:]) for k in range(len(parts)))
        class_name = next((classes[ending] for ending in endings if ending in classes), None)
        if _is_of_all_classes(row):
            class_name = None
            printout.notes += _other_count(int(row["objects"]), data)
        elif class_name is None:
            unknown.append(row["name"])
            continue
        for k, cell in enumerate(row["cells"].split()):
            figure, iou = _COLUMNS[k % 4]
            by_geometry[k // 4].append(Printed(cell, float(cell), _decimals(cell), figure, iou, class_name))
    if unknown:
        lacking = f"These files have no class {words.some(unknown)}"
        if not by_geometry[0]:
            raise InputError(f"{lacking}. Give the output's row for all classes too.")
        printout.notes.append(f"{lacking}, so {words.count(len(unknown), 'row')} of the table went unused.")
    second = re.search(r"(Mask|Pose)\(", table.heading)
    geometries = _GEOMETRIES["Box"], _GEOMETRIES[second[1]] if second else ("masks", "keypoints")
    printout.blocks += (Block(tuple(own), of) for own, of in zip(by_geometry, geometries, strict=True) if own)
    printout.lines += [table.heading, *(row[0] for row in table.rows)]


def _decimals(cell: str) -> int:
    """Ultralytics prints three significant digits, and drops the zeros at their end."""
    value = float(cell)
    return max(3, 2 - math.floor(math.log10(value))) if value else 6


def _other_count(printed: int, data: Dataset) -> list[str]:
    objects = data.objects
    if printed in (len(objects), (~objects.crowd).sum(), (~objects.crowd & ~objects.difficult).sum()):
        return []
    return [
        f"The output counts {words.count(printed, 'object')} and these files hold {len(objects):,}, so it "
        "may be of another split or another version of the labels."
    ]


def within_geometries(printout: Printout, data: Dataset) -> Printout:
    """Without the blocks of geometries that the files lack."""
    blocks, notes = [], list(printout.notes)
    for block in printout.blocks:
        if held := tuple(key for key in block.geometries if key in data.geometries):
            blocks.append(replace(block, geometries=held))
        elif block.geometries:
            lacking = " or ".join(words.plural(GEOMETRIES[key].noun) for key in block.geometries)
            notes.append(
                f"The numbers for {lacking} cannot be checked, since the two files do not both hold them."
            )
        else:
            blocks.append(block)
    if not blocks:
        raise InputError(notes[-1])
    return Printout(blocks, notes, printout.lines)
