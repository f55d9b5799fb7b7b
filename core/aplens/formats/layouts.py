"""Boxes whose format does not say what the four numbers are, or whether they are pixels."""

from dataclasses import replace

import numpy as np

from aplens._util.arrays import Floats
from aplens.formats.format import Request
from aplens.formats.side import Side, is_relative
from aplens.geometry import Boxes
from aplens.geometry.boxes import LAYOUTS, to_xywh

_STRAY_SHARE = 0.1  # of the rows, which may be impossible under the right layout
_MARGIN = 0.02  # by which a box may stick out of its image


def with_units(side: Side) -> Side:
    return replace(side, relative=is_relative(np.abs(side.rows.geometry.box).max(axis=1), side.place))


def in_each_layout(side: Side, request: Request) -> list[Side]:
    """Every reading of a side whose boxes still hold the four numbers as written, the likeliest first."""
    side, numbers = with_units(side), side.rows.geometry.box
    option = "result_layout" if request.results else "gt_layout"
    return [
        replace(
            side, rows=replace(side.rows, geometry=Boxes(to_xywh(numbers, layout))), reading={option: layout}
        )
        for layout in ([request.layout] if request.layout in LAYOUTS else _possible(numbers, side.relative))
    ]


def _possible(numbers: Floats, relative: bool) -> list[str]:
    """In the order that text rows have, since two sides are never both taken in their less likely layout."""
    if not len(numbers):
        return ["xywh"]

    def impossible_share(layout: str) -> float:
        box = to_xywh(numbers, layout)
        impossible = box[:, 2:] < 0
        if relative:
            impossible |= (box[:, :2] < -_MARGIN) | (box[:, :2] + box[:, 2:] > 1 + _MARGIN)
        elif layout == "centre":
            impossible |= box[:, :2] < -1
        return float(impossible.any(axis=1).mean())

    if not relative:
        return [
            layout
            for layout in ("corners", "xywh", "centre")
            if layout == "xywh" or impossible_share(layout) <= _STRAY_SHARE
        ]
    shares = {layout: impossible_share(layout) for layout in ("centre", "corners", "xywh")}
    ranked = sorted(shares, key=shares.__getitem__)
    return [layout for layout in ranked if shares[layout] <= _STRAY_SHARE] or ranked
