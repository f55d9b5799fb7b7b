"""A ranked list as a table whose first line names the columns."""

from collections.abc import Sequence
from itertools import chain

from aplens.formats.columns import CORRECT, KNOWN, RUNS, SCORE, has_boxes
from aplens.formats.ranked_list.cells import Cells, cells_of, first_lines, has_verdict, is_number, is_verdict
from aplens.formats.ranked_list.columns import Ranking, as_numbers, in_order
from aplens.formats.sheet import Header, find_header, first_of, plain_name, read_sheet

_RANK = ("rank", "ranking", "position", "order")
_VERDICT = (*CORRECT, "tporfp")
_VAGUE_VERDICT = ("result", "outcome", "status", "label")  # only beside a score or a rank
# Names of a column that are also verdicts, each with the words of a list that uses it as one.
_ALSO_VERDICTS = {
    "tp": {"tp", "fp"},
    "correct": {"correct", "incorrect", "wrong"},
    "right": {"right", "wrong"},
    "hit": {"hit", "miss"},
}
_OTHER_COLUMNS = {*KNOWN, *_RANK, "detection"} - set(_ALSO_VERDICTS)


def _verdict_column(names: Sequence[str]) -> str | None:
    if has_boxes(names) or first_of(RUNS, names):
        return None
    return first_of(_VERDICT + _VAGUE_VERDICT if first_of(SCORE + _RANK, names) else _VERDICT, names)


def header_of(lines: Sequence[str]) -> Header | None:
    """The line that names the columns, if one comes before the first detection."""
    start = first_lines(lines)
    rows = [cells_of(line) for line in start]
    spaced = None
    for number, (line, cells) in enumerate(zip(start, rows, strict=True)):
        header = find_header(lines[number], lambda names: bool(_verdict_column(names)))
        below = {cell.lower() for cell in chain(*rows[number + 1 :])}
        if header and not _could_be_detections(cells, header.names, below):
            return header._replace(line=number)
        names = [plain_name(name) for name in line.split()]
        if not spaced and _verdict_column(names) and first_of(SCORE + _RANK, names):
            spaced = Header(number, " ", names)
        if has_verdict(cells) and all(is_verdict(cell) or is_number(cell) for cell in cells):
            break
    return spaced


def _could_be_detections(cells: Cells, names: Sequence[str], below: set[str]) -> bool:
    """A line "TP" heads a column of 1 and 0, but above "FP" it is the first detection."""
    own = [_ALSO_VERDICTS[word] for word in map(plain_name, cells) if word in _ALSO_VERDICTS]
    if not own or first_of(_OTHER_COLUMNS, names):
        return False
    if any(map(is_number, cells)) or not has_verdict(list(below)) or len(set(names)) < len(names):
        return True
    spells_it_otherwise = "right" in below and not below & set(names)
    return bool(below & set().union(*own)) and not spells_it_otherwise


def read_table(lines: list[str], header: Header, source: str) -> Ranking:
    if header.separator == " ":
        lines = ["\t".join(line.split()) if not line.startswith("# ") else line for line in lines]
    sheet = read_sheet("\n".join(lines), source, lambda names: names == header.names, "score, correct")
    verdict, score, rank = _verdict_column(header.names) or "", sheet.column(SCORE), sheet.column(_RANK)
    correct = sheet.flags(verdict, blank=None)
    scores, ranks = (as_numbers(sheet.text(name), sheet.place) if name else None for name in (score, rank))
    return in_order(correct, scores, ranks, sheet.place)._replace(left_out=sheet.left_out)
