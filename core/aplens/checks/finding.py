"""What `check` reports."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

from aplens._util import words
from aplens.checks.sign_test import SignTest
from aplens.data import Dataset
from aplens.data.account import Severity
from aplens.data.transforms import Transform
from aplens.engine import Evaluation, evaluate

SEVERITIES = get_args(Severity)


@dataclass(frozen=True)
class Finding:
    """Something in a pair of files that makes mAP wrong, or easy to misread. `check` lists them.

    Attributes:
        code: its kind, such as "box_layout".
        severity: "error" if the number is wrong, "warning" if it may be, and "note" for what was assumed.
        title: a few words, for a list.
        message: what was seen, and what it costs.
        repair: the `Transform` that mends the loaded data, or None. It changes no file.
        repaired_map: mAP50 under the files' own protocol, which is mostly "coco", from 0 to 1, after this
            repair and the earlier ones that the finding was judged with. NaN without a repair.

    Example:
        >>> mistaken = aplens.load("gt.json", "../mistakes/planted.json")
        >>> finding = aplens.check(mistaken)[0]
        >>> finding.severity, finding.title
        ('error', 'Boxes in another layout')
        >>> aplens.evaluate(finding.repair(mistaken), iou=0.5).map == finding.repaired_map
        True
    """

    code: str
    severity: Severity
    title: str
    message: str
    repair: Transform | None = None
    repaired_map: float = math.nan

    @property
    def serious(self) -> bool:
        """Errors and warnings are shown beside the number; notes are not."""
        return self.severity != "note"


class Suspicion(NamedTuple):
    """A reading of the files that fits better than the stated one. Its test decides how severe that is."""

    code: str
    title: str
    message: str
    repair: Transform
    test: SignTest


def at_50(data: Dataset) -> Evaluation:
    """Findings state their cost under the files' own protocol, and call it mAP50."""
    return evaluate(data, next(iter(data.protocols)), 0.5)


def own_protocol(data: Dataset) -> str:
    """The name of that protocol, as a sentence has it."""
    return next(iter(data.protocols)).replace("coco", "COCO")


def map50(data: Dataset) -> float:
    return at_50(data).map


def cost(before: float, after: float, change: str) -> str:
    """As in "Without them, mAP50 goes from 31.2 to 33.0."."""
    if math.isnan(before + after):
        return ""
    if abs(after - before) < words.VISIBLE:
        return f" {change}, mAP50 stays at {words.percent(before)}."
    return f" {change}, mAP50 goes from {words.percent(before)} to {words.percent(after)}."


def with_repair(finding: Finding, data: Dataset, repair: Transform, change: str) -> tuple[Finding, Dataset]:
    """The finding with its repair and what that is worth, and the repaired data."""
    mended = repair(data)
    message = finding.message + cost(map50(data), map50(mended), change)
    return replace(finding, message=message, repair=repair, repaired_map=map50(mended)), mended
