"""From a list's columns of text to its verdicts in order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aplens._util.arrays import Flags, Floats
from aplens._util.errors import InputError
from aplens.data.account import LeftOut
from aplens.formats.ranked_list.cells import Cells
from aplens.formats.side import truth_value

Place = Callable[[int], str]  # where a row is, for a message

_HOW_TO_WRITE = "Write TP and FP, or 1 and 0, with spaces or commas between."


class Ranking(NamedTuple):
    correct: Flags
    scores: Floats | None  # without them, `correct` is in ranked order
    order: str  # what decides the order, in words
    left_out: tuple[LeftOut, ...] = ()

    @property
    def best_first(self) -> Flags:
        return self.correct if self.scores is None else self.correct[np.argsort(-self.scores, kind="stable")]


def as_verdicts(cells: Cells, place: Place) -> Flags:
    meaning = {cell: truth_value(cell) for cell in set(cells)}
    if None in meaning.values():
        k = next(k for k, cell in enumerate(cells) if meaning[cell] is None)
        advice = " Start a title with #, and name any other columns in a header." if k == 0 else ""
        raise InputError(f"{place(k)}: {cells[k]!r:.40} is neither right nor wrong. {_HOW_TO_WRITE}{advice}")
    return np.array([meaning[cell] for cell in cells], bool)


def as_numbers(cells: Cells, place: Place) -> Floats:
    def value(cell: str) -> float:
        try:
            return float(cell.replace(",", ".").replace(" %", "%").replace("%", "e-2"))
        except ValueError:
            return np.nan

    values = np.array(list(map(value, cells)), float)
    if not np.isfinite(values).all():
        k = int(np.argmin(np.isfinite(values)))
        raise InputError(f"{place(k)}: {cells[k]!r:.40} is not a number. Fix or remove the row.")
    return values


def in_order(correct: Flags, scores: Floats | None, ranks: Floats | None, place: Place) -> Ranking:
    if scores is not None and (ranks is None or len(np.unique(ranks)) < len(ranks)):
        return Ranking(correct, scores, "ordered by score, highest first")  # ranks that repeat are per image
    if ranks is None:
        return Ranking(correct, None, "in the order written")
    order = np.argsort(ranks, kind="stable")
    if scores is None:
        expected = np.arange(len(ranks)) + ranks.min(initial=1)
        if (skipped := ranks[order] > expected).any():
            k = int(np.argmax(skipped))
            raise InputError(
                f"{place(order[k])}: it has rank {ranks[order[k]]:g}, but no line has rank {expected[k]:g}. "
                "List every detection, the wrong ones too."
            )
        return Ranking(correct[order], None, "ordered by rank")
    if (rising := np.diff(scores[order]) > 0).any():
        before, row = order[np.argmax(rising) :][:2]
        raise InputError(
            f"{place(row)}: rank {ranks[row]:g} has a higher score than rank {ranks[before]:g}, "
            f"{scores[row]:g} against {scores[before]:g}. Remove the ranks or the scores."
        )
    return Ranking(correct[order], scores[order], "ordered by rank and score, which agree")
