"""Which form a ranked list has."""

import re
from collections.abc import Sequence
from itertools import chain

from aplens._util import limits
from aplens.data.account import Omissions
from aplens.formats.ranked_list.cells import (
    CELL,
    cells_of,
    has_verdict,
    is_fraction,
    is_number,
    is_verdict,
    lines_of,
)
from aplens.formats.ranked_list.columns import Ranking
from aplens.formats.ranked_list.with_header import header_of, read_table
from aplens.formats.ranked_list.without_header import has_columns, read_rows, read_verdicts, without_titles

# A label file of 0 and 1 alone has a box, or a polygon through the image's corners, on each line.
_NUMBERS_OF_A_LABEL = range(4, 13)


def read_ranking(text: str, source: str) -> Ranking:
    """Every line is used, listed as left out, or named in an error."""
    lines = lines_of(text)
    limits.enforce(len(lines) - 1, limits.RANKED_ROWS, "lines", source)
    if header := header_of(lines):
        return read_table(lines, header, source)
    titles, body = without_titles(lines)
    ranking = read_rows(body, source) if has_columns(body) else read_verdicts(body, source)
    omissions = Omissions()
    omissions.add("line", "a title or a comment", (f"{source}, line {number}" for number in titles))
    return ranking._replace(left_out=omissions.entries())


def is_ranking(text: str) -> bool:
    """Whether a file that starts so is a ranked list, and cannot be labels, class names or image names."""
    lines = lines_of(text[:20_000])
    if header_of(lines):
        return True
    body = list(without_titles(lines)[1].values())
    rows = [cells_of(line) for line in body]
    written = [cell.lower() for cell in chain(*rows) if not is_number(cell)]
    has_scores = any(map(is_fraction, chain(*rows)))
    if not written:
        digits = [CELL.findall(line) for line in body]
        if all(map(is_verdict, chain(*digits))):
            is_label = all(len(line.split()) in _NUMBERS_OF_A_LABEL and "," not in line for line in body)
            return sum(map(len, digits)) > 2 and not is_label
        # VOC's image lists have an id, a space and a flag.
        is_image_list = not has_scores and all(re.fullmatch(r"[\d\s]+", line) for line in body)
        return not is_image_list and _mostly([len(row) in (2, 3) and has_verdict(row) for row in rows])
    has_box = any(len(row) > 4 and all(map(is_number, row[1:])) for row in rows)
    is_name_list = len(set(written)) == len(written) and not has_scores
    return _mostly(list(map(is_verdict, written))) and not (has_box or is_name_list)


def _mostly(flags: Sequence[bool]) -> bool:
    """Not all, so that a list with a typo is still taken for one, and the typo is named."""
    return 3 * sum(flags) >= 2 * len(flags)
