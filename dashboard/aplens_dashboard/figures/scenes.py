"""Boxes and masks on their picture, as SVG."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from aplens.data import Dataset, Floats, Instances
from aplens.loading import Pictures
from aplens_dashboard.markup import tag

_LONGEST = 900
_VIEW_ASPECT = 1.9
_DOT = 0.004 * np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])  # as a share of the picture


class Mark(NamedTuple):
    rows: Instances
    row: int
    colour: str
    dashed: bool = False
    faint: bool = False

    @property
    def box(self) -> Floats:
        return np.asarray(self.rows.geometry.bounds[self.row])


def scene(
    data: Dataset, image: int, marks: Sequence[Mark], pictures: Pictures | None, zoom: bool = False
) -> Markup:
    """Without a picture, the marks stand on a blank canvas of the image's size."""
    name = data.images.names[image]
    size = _canvas(data, image, marks, pictures)
    # Boxes in 0-1 units are stretched over the canvas.
    scale = np.tile(size, 2) if data.images.relative[image] else np.ones(4)
    parts = [tag("rect.ap-canvas", width=size[0], height=size[1])]
    if pictures and (picture := pictures.thumbnail(name, _LONGEST)):
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=85)
        href = "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
        parts.append(tag("image", href=href, width=size[0], height=size[1], preserveAspectRatio="none"))
    for mark in marks:
        stroked, filled, dots = mark.rows.geometry.outline(mark.row)
        if filled and not mark.faint:
            parts.append(tag("path", d=_path(filled, scale), fill=mark.colour, opacity=0.5))
        outline = _path([*stroked, *(dots[:, None] + _DOT * size.max() / scale[:2])], scale)
        kind = "faint" if mark.faint else "dashed" if mark.dashed else "solid"
        weight = ".thin" if len(dots) else ""
        if not mark.faint:
            parts.append(tag(f"path.ap-halo{weight}", d=outline))
        parts.append(tag(f"path.ap-box.{kind}{weight}", d=outline, stroke=mark.colour))
    focus = [mark.box * scale for mark in marks if zoom and not mark.faint]
    view = _around(np.array(focus), size) if focus else (0, 0, *size)
    return tag(
        "svg.ap-scene" if focus else "svg.ap-scene.whole",
        *parts,
        viewBox=" ".join(f"{v:g}" for v in view),
        role="img",
        aria_label=name,
    )


def _canvas(data: Dataset, image: int, marks: Sequence[Mark], pictures: Pictures | None) -> Floats:
    known = [data.images.size[image], pictures.size(data.images.names[image]) if pictures else None]
    known += [mark.rows.geometry.image_size[mark.row] for mark in marks[:1]]
    for size in known:
        if size is not None and not np.isnan(size).any():
            return np.array(size, float)
    if data.images.relative[image]:
        return np.array([640.0, 480.0])
    boxes = np.vstack([rows.geometry.bounds[rows.image == image] for rows in (data.objects, data.detections)])
    return np.asarray((boxes[:, :2] + boxes[:, 2:]).max(axis=0, initial=10) * 1.03)


def _around(boxes: Floats, size: Floats) -> tuple[float, ...]:
    """A window on small boxes, with some of their surroundings."""
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    width = max(2.2 * (high - low)[0], 1.6 * _VIEW_ASPECT * (high - low)[1], 0.45 * size[0])
    extent = np.minimum([width, width / _VIEW_ASPECT], size)
    return *np.clip((low + high - extent) / 2, 0, size - extent), *extent


def _path(polygons: Sequence[Floats], scale: Floats) -> str:
    return "".join(
        "M" + " ".join(f"{value:g}" for value in (polygon * scale[:2]).ravel().tolist()) + "z"
        for polygon in polygons
    )
