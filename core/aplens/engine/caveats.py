"""Where a protocol does not suit the data, in words."""

import numpy as np

from aplens._util import words
from aplens._util.arrays import present
from aplens._util.caching import cached
from aplens.data import Dataset
from aplens.data.dataset import measure_of
from aplens.data.verified import of_checked_class
from aplens.engine.select import area_ranges
from aplens.protocols.protocol import Protocol


@cached(keep=16)
def why_inapplicable(data: Dataset, rules: Protocol) -> str | None:
    if not data.origin.scored:
        return "The results have no scores, so there is no ranking and no curve. The Kaggle sweep needs none."
    with_objects, with_detections = (
        data.images.relative & present(rows.image, len(data.images))
        if data.images.relative.any()
        else data.images.relative
        for rows in (data.objects, data.detections)
    )
    in_pixels = not (with_objects & with_detections).any()
    if problem := data.objects.geometry.why_unmeasurable(measure_of(rules), in_pixels):
        return problem
    if area_ranges(data, rules) and (with_objects | with_detections).any():
        return "Size ranges need image sizes, and these boxes are in 0-1 units. Give the sizes."
    return None


@cached(keep=16)
def mismatch_of(data: Dataset, rules: Protocol) -> str | None:
    made_for, faults = data.origin.protocol, []
    has_no_areas = len(data.objects) and np.isnan(data.objects.stated_area).all()
    if data.similarity() == "OKS" and rules.oks_area == "field" and has_no_areas:
        return (
            "These files state no object areas, so this protocol's OKS is scaled by the whole box. That is "
            "more lenient than on COCO's own files, where the area is the mask's."
        )
    if made_for == "open-images" and data.images.checked is None and rules.unverified == "skip":
        return (
            "Without the verified labels, every class counts as checked in every image, so this is too low."
        )
    if rules.unverified == "count" and (unchecked := int(np.sum(~of_checked_class(data)))):
        faults.append(
            f"counts {words.count(unchecked, 'detection')} of classes that nobody checked in their image"
        )
    if rules.not_exhaustive == "count" and any(data.images.incomplete or ()):
        faults.append("counts unmatched detections where a class is only partly labelled")
    if made_for == "open-images" and rules.crowd != "group" and data.objects.crowd.any():
        faults.append("does not count a group as one object")
    return f"These files are made for {made_for}. This protocol {', and '.join(faults)}." if faults else None
