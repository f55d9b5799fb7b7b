"""What `check` reports."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from aplens._util import words
from aplens.data import Dataset
from aplens.engine import evaluate
from aplens.protocols.presets import PROTOCOLS

Repair = Callable[[Dataset], Dataset]

SEVERITIES = ("error", "warning", "note")
# Findings state their cost under this protocol, and call it mAP50.
COCO_AT_50 = PROTOCOLS["coco"].at(0.5)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str  # one of SEVERITIES
    title: str
    message: str
    repair: Repair | None = None  # returns a new Dataset
    repaired_map: float = math.nan  # mAP50 after this repair and those of the errors listed before it

    @property
    def serious(self) -> bool:
        """Errors and warnings are shown beside the number; notes are not."""
        return self.severity != "note"


def map50(data: Dataset) -> float:
    return evaluate(data, COCO_AT_50).map


def cost(before: float, after: float, change: str) -> str:
    """As in "Without them, mAP50 goes from 31.2 to 33.0."."""
    if math.isnan(before + after):
        return ""
    if abs(after - before) < words.VISIBLE:
        return f" {change}, mAP50 stays at {words.percent(before)}."
    return f" {change}, mAP50 goes from {words.percent(before)} to {words.percent(after)}."


def with_repair(finding: Finding, data: Dataset, repair: Repair, change: str) -> tuple[Finding, Dataset]:
    """The finding with its repair and what that is worth, and the repaired data."""
    noted = partial(_noting, finding.code, repair)
    mended = noted(data)
    message = finding.message + cost(map50(data), map50(mended), change)
    return replace(finding, message=message, repair=noted, repaired_map=map50(mended)), mended


def _noting(code: str, repair: Repair, data: Dataset) -> Dataset:
    decisions = (*data.origin.decisions, f"{code} repaired")
    return replace(repair(data), origin=replace(data.origin, decisions=decisions))
