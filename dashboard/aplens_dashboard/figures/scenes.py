"""Boxes and masks on their picture, as SVG."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from aplens.data import Dataset, Floats, Instances
from aplens.loading import pictures_of
from aplens_dashboard.markup import joined, tag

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


@dataclass(frozen=True)
class Canvas:
    """An image's own coordinates. Without a picture, marks stand on a blank of the image's size."""

    data: Dataset
    image: int

    @property
    def name(self) -> str:
        return self.data.images.names[self.image]

    @property
    def has_picture(self) -> bool:
        return bool((pictures := pictures_of(self.data)) and pictures.find(self.name))

    @cached_property
    def size(self) -> Floats:
        data, image, pictures = self.data, self.image, pictures_of(self.data)
        sides = [
            (rows.geometry, np.flatnonzero(rows.image == image)) for rows in (data.objects, data.detections)
        ]
        known = [data.images.size[image], pictures.size(self.name) if pictures else None]
        known += [shapes.image_size[own[0]] for shapes, own in sides if len(own)]
        for size in known:
            if size is not None and not np.isnan(size).any():
                return np.array(size, float)
        if data.images.relative[image]:
            return np.array([640.0, 480.0])
        boxes = np.vstack([shapes.bounds[own] for shapes, own in sides])
        return np.asarray((boxes[:, :2] + boxes[:, 2:]).max(axis=0, initial=10) * 1.03)

    @property
    def scale(self) -> Floats:
        """For a box. Those in 0-1 units are stretched over the canvas."""
        return np.tile(self.size, 2) if self.data.images.relative[self.image] else np.ones(4)

    def picture(self, longest: int) -> Markup:
        """With at most this many pixels along a side."""
        width, height = self.size
        blank, pictures = tag("rect.ap-canvas", width=width, height=height), pictures_of(self.data)
        if not (pictures and (picture := pictures.thumbnail(self.name, longest))):
            return blank
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=85)
        href = "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
        return blank + tag("image", href=href, width=width, height=height, preserveAspectRatio="none")

    def shape(self, mark: Mark) -> Markup:
        scale, parts = self.scale, []
        stroked, filled, dots = mark.rows.geometry.outline(mark.row)
        if filled and not mark.faint:
            parts.append(tag("path", d=_path(filled, scale), fill=mark.colour, opacity=0.5))
        outline = _path([*stroked, *(dots[:, None] + _DOT * self.size.max() / scale[:2])], scale)
        kind = "faint" if mark.faint else "dashed" if mark.dashed else "solid"
        weight = ".thin" if len(dots) else ""
        if not mark.faint:
            parts.append(tag(f"path.ap-halo{weight}", d=outline))
        return joined([*parts, tag(f"path.ap-box.{kind}{weight}", d=outline, stroke=mark.colour)])

    def tag_on(self, mark: Mark, text: str) -> Markup:
        """Inside the top of a detection's box, or the bottom of an object's, so that a pair can be read."""
        x, y, _, height = mark.box * self.scale
        x, y = np.clip([x, y + height * mark.dashed], 0, self.size)
        shift = {"dx": "0.25em", "dy": "-0.35em" if mark.dashed else "1.05em"}
        return tag("text.ap-tag", text, x=f"{x:g}", y=f"{y:g}", stroke=mark.colour, **shift)

    def svg(self, kind: str, *parts: Markup, view: Sequence[float] | None = None) -> Markup:
        box = " ".join(f"{value:g}" for value in view or (0, 0, *self.size))
        return tag(f"svg.{kind}", *parts, viewBox=box, role="img", aria_label=self.name)


def scene(data: Dataset, image: int, marks: Sequence[Mark], zoom: bool = False) -> Markup:
    canvas = Canvas(data, image)
    parts = canvas.picture(_LONGEST), *map(canvas.shape, marks)
    if focus := [mark.box * canvas.scale for mark in marks if zoom and not mark.faint]:
        return canvas.svg("ap-scene", *parts, view=_around(np.array(focus), canvas.size))
    return canvas.svg("ap-scene.whole", *parts)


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
