"""The ground truth as it would be if some suspects were right."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens.analysis.suspects.evidence import BAD_FIT, MISSING, OTHER_CLASS, TWICE
from aplens.data import Dataset, Instances
from aplens.data.transforms import Transform
from aplens.geometry import Geometry, Keypoints


@dataclass(frozen=True)
class Correction(Transform):
    """Corrects suspected labels, in memory only. Get one from `Suspects.correction`.

    A missing label is added with its detection's class and shape. An object of another class takes the
    detection's class, and one that fits badly its shape. A label that is written twice loses its second row.

    Attributes:
        changes: each suspect's kind, object and detection.
        made_for: a checksum of the dataset whose rows those are. Any other is refused.

    Example:
        >>> correction = aplens.suspects(data).of_kind("missing label").take([0, 1]).correction
        >>> str(correction), len(correction(data).objects) - len(data.objects)
        ('2 suspected labels corrected', 2)
    """

    changes: tuple[tuple[int, int, int], ...]
    made_for: int = field(repr=False)

    def __str__(self) -> str:
        return f"{words.count(len(self.changes), 'suspected label')} corrected"

    def _apply(self, data: Dataset) -> Dataset:
        if checksum(data) != self.made_for:
            raise InputError("These suspects were found in other data, so they cannot correct this dataset.")
        kind, row, detection = np.array(self.changes, np.int64).reshape(-1, 3).T
        objects, detections = data.objects, data.detections
        is_redrawn, is_added = kind == BAD_FIT, kind == MISSING

        label = objects.label.copy()
        label[row[kind == OTHER_CLASS]] = detections.label[detection[kind == OTHER_CLASS]]
        redrawn = replace(
            objects.take(row[is_redrawn]),
            geometry=_as_labelled(detections, detection[is_redrawn]),
            stated_area=np.full(is_redrawn.sum(), np.nan),
        )
        added = Instances.of(
            _as_labelled(detections, detection[is_added]),
            {name: _blank(column, int(is_added.sum())) for name, column in objects.attributes.items()},
            image=detections.image[detection[is_added]],
            label=detections.label[detection[is_added]],
        )
        rows = Instances.concatenate([objects.with_columns(label=label), redrawn, added], data.geometry)

        # Each label keeps its place, since file order decides between equal overlaps.
        order = np.arange(len(objects))
        order[row[is_redrawn]] = len(objects) + np.arange(len(redrawn))
        order = np.append(np.delete(order, row[kind == TWICE]), np.arange(len(rows) - len(added), len(rows)))
        return replace(data, objects=rows.take(order))


@cached(keep=1)
def checksum(data: Dataset) -> int:
    """Of all but the shapes, so that it holds for the same run by another geometry."""
    total = 0
    for rows in (data.objects, data.detections):
        for column in (rows.image, rows.label, rows.score):
            total = zlib.crc32(column.data, total)
    return total


def _as_labelled(detections: Instances, rows: Ints) -> Geometry:
    shapes = detections.geometry.take(rows)
    if not isinstance(shapes, Keypoints):
        return shapes
    points = shapes.points.copy()
    points[:, :, 2] = 2  # a detection has a confidence here, where a label has a visibility
    return replace(shapes, points=points)


def _blank(like: np.ndarray, rows: int) -> np.ndarray:
    return np.full(rows, {"f": np.nan, "O": None}.get(like.dtype.kind, 0), like.dtype)
