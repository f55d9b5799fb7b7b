"""What `check` reports."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

from aplens._util import words
from aplens.data import Dataset
from aplens.data.transforms import Transform
from aplens.engine import evaluate
from aplens.protocols.presets import PROTOCOLS

Severity = Literal["error", "warning", "note"]

SEVERITIES = get_args(Severity)
# Findings state their cost under this protocol, and call it mAP50.
COCO_AT_50 = PROTOCOLS["coco"].at(0.5)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    title: str
    message: str
    repair: Transform | None = None  # returns a new Dataset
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


def with_repair(finding: Finding, data: Dataset, repair: Transform, change: str) -> tuple[Finding, Dataset]:
    """The finding with its repair and what that is worth, and the repaired data."""
    mended = repair(data)
    message = finding.message + cost(map50(data), map50(mended), change)
    return replace(finding, message=message, repair=repair, repaired_map=map50(mended)), mended
