"""Both sides in 0-1 units. They overlap as they should, until a rule counts pixels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aplens._util import words
from aplens.checks.finding import Finding, map50
from aplens.checks.repairs import ToPixels
from aplens.checks.scales import in_unit_range
from aplens.data import Dataset, Instances
from aplens.engine import evaluate
from aplens.protocols.presets import PROTOCOLS

_PLUS_ONE = PROTOCOLS["voc2012"]


def unit_boxes(data: Dataset) -> Iterator[Finding]:
    # Where the format itself states 0-1 units, the engine refuses the rules that count pixels.
    if data.images.relative.any() or not has_unit_boxes(data):
        return
    message = (
        "The boxes of both sides are in 0-1 units, but are read as pixels. The +1 pixel rule of voc2007, "
        "voc2012 and others then adds a whole image to every width and height, so that boxes far apart "
        "match. COCO's mAP holds, but an object without an area in pixels counts as small."
    )
    finding = Finding("unit_boxes", "warning", "Both sides in 0-1 units", message)
    if (data.images.size[data.objects.image] > 1).all():
        repair = ToPixels()
        finding = replace(finding, repair=repair, repaired_map=map50(repair(data)))
        right, how, advice = evaluate(repair(data), _PLUS_ONE).map, "in pixels", ""
    else:
        right = evaluate(data, replace(_PLUS_ONE, pixels="continuous")).map
        how, advice = "without the +1", " Give the boxes in pixels, or use a protocol without that rule."
    if data.origin.scored:
        stated = words.percent(evaluate(data, _PLUS_ONE).map)
        message += f" Under voc2012, mAP50 is {stated} as stated, and {words.percent(right)} {how}."
    yield replace(finding, message=message + advice)


def has_unit_boxes(data: Dataset) -> bool:
    return data.geometry.has_layouts and _is_in_units(data.objects) and _is_in_units(data.detections)


def _is_in_units(rows: Instances) -> bool:
    """Whole numbers that small are boxes of one pixel."""
    box = rows.geometry.box
    return bool(len(box) and in_unit_range(box).mean() >= 0.99 and (box != np.round(box)).any())
