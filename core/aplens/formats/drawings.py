"""What people draw in annotation tools, and how it becomes objects."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from aplens.data.account import Omissions
from aplens.formats.shapes import Joined, Shape

Member = TypeVar("Member")


class Drawing(NamedTuple):
    corners: list[float]  # x1, y1, x2, y2
    shape: Shape | None = None  # None for an upright box
    oriented: list[float] | None = None  # the four points of a rotated rectangle

    @classmethod
    def box_around(cls, points: Sequence[float]) -> "Drawing":
        """From a flat x, y list. Its corners are NaN if a number is NaN or missing."""
        x, y = points[::2], points[1::2]
        if len(x) < 2 or len(x) != len(y) or math.isnan(sum(points)):
            return cls([math.nan] * 4)
        return cls([min(x), min(y), max(x), max(y)])

    @classmethod
    def polygon(cls, points: list[float]) -> "Drawing":
        return cls(cls.box_around(points).corners, [points])

    @classmethod
    def rotated(cls, points: list[float]) -> "Drawing":
        """From its four corners. Any other number of points is a polygon."""
        return cls.polygon(points)._replace(oriented=points if len(points) == 8 else None)

    @classmethod
    def union(cls, parts: Sequence["Drawing"]) -> "Drawing":
        if len(parts) == 1:
            return parts[0]
        shapes = [part.shape for part in parts if part.shape is not None]
        corners = cls.box_around([value for part in parts for value in part.corners]).corners
        return cls(corners, Joined(shapes) if shapes else None)


def objects_of(
    groups: Iterable[list[Member]], is_box: Callable[[Member], bool], omissions: Omissions, image: str
) -> list[list[Member]]:
    """The shapes of a group are one object, as in the tools' COCO exports, unless all are boxes."""
    objects = []
    for members in groups:
        if len(members) > 1 and all(map(is_box, members)):
            reason = "each box of a group is taken as an object, where the tool's COCO export makes them one"
            omissions.add("group", reason, [image], "warning")
            objects += [[member] for member in members]
        else:
            objects.append(members)
    return objects


def omit_without_area(kind: str, omissions: Omissions, image: str) -> None:
    omissions.add(
        "object", f"a shape of the kind {kind!r:.40} is not read as a box or mask", [image], "warning"
    )


def one_label(labels: Sequence[str], omissions: Omissions, image: str) -> str | None:
    """The class of a shape that its tool lets people give any number of labels."""
    if not labels:
        omissions.add("object", "a shape with no label is in no class", [image], "warning")
        return None
    omissions.add("label", "a shape with several labels counts under its first", labels[1:], "warning")
    return labels[0]
