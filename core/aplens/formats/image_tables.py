"""A CSV for each image, named after it: YOLOv5's `pandas().xyxy`, Ultralytics' `to_csv()`, and the like."""

import io
import re
from dataclasses import replace

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import PICTURE_SUFFIXES, Node
from aplens.data.account import Omissions
from aplens.formats.columns import SCORE, has_boxes, image_column
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.image_files import own_files, require_image_name
from aplens.formats.sheet import Header, find_header, first_of, omit_titles, read_sheet
from aplens.formats.side import ImageRef, Side
from aplens.formats.table_boxes import read_boxes

NAME = "CSV for each image"
# A table that names pictures has an image column, under a name that is not known.
_PICTURE = rf"(?i)({'|'.join(map(re.escape, sorted(PICTURE_SUFFIXES)))})\b"


def _is_header(names: list[str]) -> bool:
    return has_boxes(names) and not image_column(names)


def _is_empty(text: str) -> bool:
    return text.strip() in ("", '""')  # the second is how pandas writes a table with no columns


def _recognises(start: FileStart) -> bool:
    return _is_empty(start.text) or (bool(find_header(start.text, _is_header)) and not start.has(_PICTURE))


def _holds_results(start: FileStart) -> bool | None:
    header = find_header(start.text, _is_header)
    return bool(first_of(SCORE, header.names)) if header else None


def _read(source: Source, request: Request) -> list[Side]:
    """The files are read as one table, since pandas takes as long to start as to read thousands of rows."""
    omissions = Omissions()
    lines, origins, images = _joined(source, omissions)
    if not lines:
        raise InputError(
            f"{source.path}: there is no header row, and no box. Check that it is the right one."
        )
    require_image_name(source, request)

    def place(line: int) -> str:
        return "{}, line {}".format(*origins[line - 1])

    sheet = read_sheet("\n".join(lines), str(source.path), _is_header, "", place)
    names = [source.files[origins[line - 1][0]] for line in sheet.cells.index]
    sheet = replace(
        sheet, cells=sheet.cells.assign(filename=names), left_out=omissions.entries() + sheet.left_out
    )
    with_rows = set(names)
    backgrounds = [ImageRef(None, name) for name in images if name not in with_rows]
    return [
        replace(side, images=side.images + backgrounds)
        for side in read_boxes(NAME, source.path, sheet, request)
    ]


def _joined(source: Source, omissions: Omissions) -> tuple[list[str], list[tuple[Node, int]], list[str]]:
    """One header and every file's rows, the file and line of each, and the names of the images."""
    lines: list[str] = []
    origins: list[tuple[Node, int]] = []
    images: list[str] = []
    first: Header | None = None
    for file, name, text in own_files(source, NAME, _recognises, omissions):
        images.append(name)
        if not (header := find_header(text, _is_header)):
            continue
        own = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
        omit_titles(own[: header.line], str(file), omissions)
        rows = {k: line for k, line in enumerate(own, 1) if k > header.line + 1 and line.strip()}
        if len(lines) < 2:  # a header with no rows under it binds no other file
            first, lines, origins = header, [own[header.line]], [(file, header.line + 1)]
        elif rows and first and (header.separator, header.names) != (first.separator, first.names):
            raise InputError(
                f"{file}: its columns differ from those of {origins[0][0].name}. Make them alike."
            )
        # A quote left open would join two lines, and move every later row to another image.
        if broken := [k for k, line in rows.items() if line.count('"') % 2]:
            raise InputError(f"{file}, line {broken[0]}: a quote is not closed. Fix or remove the row.")
        lines += rows.values()
        origins += [(file, k) for k in rows]
        limits.enforce(len(lines), limits.ROWS, "or more rows", str(source.path))
    return lines, origins, images


FORMAT = Format(NAME, (".csv", ".tsv"), _recognises, _holds_results, _read, many_files=True)
