"""What becomes of a stated `area` when its box is repaired."""

import numpy as np

from aplens._util.arrays import Flags, Floats, ratio
from aplens.data import Instances
from aplens.geometry import Boxes


def areas_after(rows: Instances, repaired: Boxes, rescaled: bool) -> Floats:
    """Each stated area, or NaN, so that the box is measured, where it came from the wrong numbers.

    An area that fits neither box outlasts a change of layout, since a change of scale may follow.
    """
    area, before, after = rows.stated_area, rows.geometry.area, repaired.area
    is_wrong = (_is_product(area, before) | _is_product(-area, before)) & ~_is_product(area, after)
    if rescaled:
        moved = (rows.geometry.box != repaired.box).any(axis=1)
        was_scaled = _scaled_with_boxes(area[moved], before[moved], after[moved])
        is_wrong = moved & (was_scaled | repaired.contradicts(area))
    return np.where(is_wrong, np.nan, area)


def _is_product(area: Floats, product: Floats) -> Flags:
    """Up to the rounding of a box's numbers."""
    return np.isclose(area, product, rtol=0.005, atol=0)


def _scaled_with_boxes(area: Floats, before: Floats, after: Floats) -> bool:
    """One mask's area can suit the box at either scale, but the fullest nearly fill their true boxes."""
    usable = (area > 0) & (before > 0) & (after > 0)
    if not usable.any():
        return False
    fill_before, fill_after = (np.quantile(ratio(area, box)[usable], 0.9) for box in (before, after))
    return bool(fill_before < 1.05 and abs(np.log(fill_before)) < abs(np.log(fill_after)))
