"""A box in one cell of a table, as Python prints a list, tuple, array, tensor or dict."""

import re
from dataclasses import replace

import pandas as pd

from aplens._util.errors import InputError
from aplens.formats.columns import BOX_NUMBERS, box_columns
from aplens.formats.fields import NOTHING
from aplens.formats.sheet import Sheet, plain_name

_WRAPPING = re.compile(r"\b(?:dtype|device)=[^,)]*|[A-Za-z_][\w.]*+\(|[][(){};,\"']")
_KEY = re.compile(r"([A-Za-z]\w*+)\s*+:")


def unpack_boxes(sheet: Sheet, column: str) -> tuple[Sheet, str | None]:
    """The sheet with the columns `BOX_NUMBERS`, and their layout if the cells name their numbers."""
    rows, layouts = [], set()
    for row, cell in enumerate(sheet.cells[column]):
        text = _WRAPPING.sub(" ", cell)
        keys, numbers = list(map(plain_name, _KEY.findall(text))), _KEY.sub(" ", text).split()
        if not numbers or cell in NOTHING:
            rows.append([""] * 4)
            continue
        named = box_columns(keys)
        if len(numbers) != 4 or (keys and not (named and len(keys) == 4)):
            raise InputError(
                f"{sheet.place(row)}: {column} {cell!r:.60} is not the four numbers of one upright box. "
                "Write one box in each row."
            )
        rows.append([numbers[keys.index(key)] for key in named[1]] if named else numbers)
        layouts.add(named[0] if named else None)
        if len(layouts) > 1:
            raise InputError(f"{sheet.place(row)}: {column} names its numbers unlike the rows above. Fix it.")
    four = pd.DataFrame(rows, sheet.cells.index, BOX_NUMBERS, dtype=str)
    return replace(sheet, cells=pd.concat([sheet.cells, four], axis=1)), next(iter(layouts), None)
