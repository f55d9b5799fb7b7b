"""Label Studio's regions: their numbers are percent of the image's width and height."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from aplens._util.errors import InputError
from aplens.formats.drawings import Drawing
from aplens.formats.shapes import ellipse


class Value(msgspec.Struct, frozen=True):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = msgspec.field(name="radiusX", default=None)
    radius_y: float | None = msgspec.field(name="radiusY", default=None)
    rotation: float | None = None
    points: tuple[tuple[float, float], ...] = ()
    format: str | None = None  # only a brush has one
    bitmask: str | None = msgspec.field(name="imageDataURL", default=None)
    vertices: msgspec.Raw = msgspec.Raw()
    score: float | None = None
    labels: tuple[str | int, ...] = ()
    rectanglelabels: tuple[str | int, ...] = ()
    polygonlabels: tuple[str | int, ...] = ()
    ellipselabels: tuple[str | int, ...] = ()

    @property
    def kind(self) -> str | None:
        """None for what is said of the whole image."""
        if self.points:
            return "polygon"
        if self.radius_x is not None:
            return "ellipse"
        if self.height is not None:
            return "rectangle"
        if self.x is not None:
            return "keypoint"
        return "brush" if self.format or self.bitmask else "vector" if len(self.vertices) else None


class Result(msgspec.Struct):
    """What one control of the labelling form says of one region."""

    value: Value = Value()
    id: str | int | None = None
    from_name: str | None = None
    to_name: str | None = None
    item_index: int | None = None
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


def regions(results: Iterable[Result]) -> list[list[Result]]:
    """Each control repeats the shape. Ids alone do not do: JSON-MIN has none, and scripts reuse them."""
    seen: Counter[object] = Counter()
    by_region: dict[object, list[Result]] = {}
    for result in results:
        value = result.value
        shape = result.id, value.kind, value.x, value.y, value.width, value.height, value.points
        seen[shape, result.from_name] += 1
        by_region.setdefault((shape, seen[shape, result.from_name]), []).append(result)
    return list(by_region.values())


def labels_of(region: Sequence[Result]) -> list[str]:
    return [
        str(label)
        for value in (result.value for result in region)
        for label in (*value.rectanglelabels, *value.polygonlabels, *value.ellipselabels, *value.labels)
    ]


def drawing_of(value: Value, width: float, height: float, place: str) -> Drawing:
    """In 0-1 units. A shape turns clockwise about its x, y, and does so in pixels."""
    if value.points:
        return Drawing.polygon([number / 100 for point in value.points for number in point])
    is_ellipse = value.kind == "ellipse"
    extent = (value.radius_x, value.radius_y) if is_ellipse else (value.width, value.height)
    x, y, w, h = (math.nan if number is None else number / 100 for number in (value.x, value.y, *extent))
    if not value.rotation:
        return (
            Drawing.polygon(ellipse(x, y, w, h)) if is_ellipse else Drawing.box_around([x, y, x + w, y + h])
        )
    if not (width > 0 and height > 0):
        raise InputError(f"{place}: it is rotated, and has no original_width and original_height. Add them.")
    outline = ellipse(0, 0, w, h) if is_ellipse else [0, 0, w, 0, w, h, 0, h]
    with np.errstate(all="ignore"):  # an infinite number is refused with its row
        pixels = (np.reshape(outline, (-1, 2)) * (width, height)).view(np.complex128)
        turned = (pixels * np.exp(1j * np.radians(value.rotation))).view(np.float64)
        points = (turned / (width, height) + (x, y)).ravel().tolist()
    if is_ellipse:
        return Drawing.polygon(points)
    return Drawing.rotated(points) if value.rotation % 90 else Drawing.box_around(points)
