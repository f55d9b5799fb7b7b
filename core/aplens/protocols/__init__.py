"""An evaluator as data: its rules, their words, and the real evaluators."""

from aplens.protocols.presets import (
    CLASSICS,
    PRESETS,
    PROTOCOLS,
    name_note,
    preset_name,
    preset_title,
    resolve,
)
from aplens.protocols.protocol import (
    COCO_THRESHOLDS,
    Cap,
    Integration,
    IoU,
    NPoints,
    Protocol,
    SizeRange,
    parse_thresholds,
    sample_count,
)
from aplens.protocols.rules import RULES, describe

__all__ = [
    "CLASSICS",
    "COCO_THRESHOLDS",
    "PRESETS",
    "PROTOCOLS",
    "RULES",
    "Cap",
    "Integration",
    "IoU",
    "NPoints",
    "Protocol",
    "SizeRange",
    "describe",
    "name_note",
    "parse_thresholds",
    "preset_name",
    "preset_title",
    "resolve",
    "sample_count",
]
