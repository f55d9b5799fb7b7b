"""The repairs that findings offer. Each is a `Transform`, so it can be applied again after a reload."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aplens._util.arrays import Flags, Floats, present
from aplens.checks.scales import Scale
from aplens.data import Dataset, Instances, Key
from aplens.data.transforms import Transform, keep_only
from aplens.geometry import Boxes
from aplens.geometry.boxes import LAYOUTS, to_xywh

AS_STATED = "xywh"
# With the reverse mistakes: a conversion applied to boxes that did not need it.
MISREADINGS = LAYOUTS | {
    "sizes": "x, y, width, height, in the place of corners",
    "shifted": "shifted up and left by half their size",
}

Moves = tuple[tuple[Key, Key], ...]  # from the id as stated to the id that is meant


@dataclass(frozen=True)
class RereadBoxes(Transform):
    """Reads one side's boxes in another layout, at another scale, or both."""

    layout: str
    scale: Scale | None
    in_truth: bool = False

    def __str__(self) -> str:
        how = [] if self.layout == AS_STATED else [f"as {MISREADINGS[self.layout]}"]
        how += [f"in {self.scale}"] if self.scale else []
        return f"{'objects' if self.in_truth else 'detections'} repaired by reading them {' '.join(how)}"

    def boxes(self, rows: Instances, size: Floats) -> Floats:
        if self.layout == "sizes":
            box = np.hstack([rows.geometry.box[:, :2], rows.geometry.box[:, :2] + rows.geometry.box[:, 2:]])
        elif self.layout == "shifted":
            box = np.hstack(
                [rows.geometry.box[:, :2] + rows.geometry.box[:, 2:] / 2, rows.geometry.box[:, 2:]]
            )
        else:
            box = to_xywh(rows.geometry.box, self.layout)
        return self.scale.undo(box, size[rows.image]) if self.scale else box

    def _apply(self, data: Dataset) -> Dataset:
        rows = data.objects if self.in_truth else data.detections
        moved = replace(rows, geometry=Boxes(self.boxes(rows, data.images.size)))
        moved = moved.with_columns(stated_area=np.full(len(rows), np.nan))
        return replace(data, objects=moved) if self.in_truth else replace(data, detections=moved)


@dataclass(frozen=True)
class MoveClasses(Transform):
    """Gives detections other classes. An undeclared class that is left with no rows goes."""

    moves: Moves

    def __str__(self) -> str:
        return "the results' classes repaired"

    def _apply(self, data: Dataset) -> Dataset:
        label = _moved(data.classes.ids, self.moves)[data.detections.label]
        used = present(np.concatenate([label, data.objects.label]), len(data.classes))
        data = replace(data, detections=data.detections.with_columns(label=label))
        return keep_only(data, np.ones(len(data.images), bool), data.classes.declared | used)


@dataclass(frozen=True)
class MoveImages(Transform):
    """Puts detections on other images."""

    moves: Moves

    def __str__(self) -> str:
        return "the results' image ids repaired"

    def _apply(self, data: Dataset) -> Dataset:
        image = _moved(data.images.ids, self.moves)[data.detections.image]
        return replace(data, detections=data.detections.with_columns(image=image))


def _moved(ids: tuple[Key, ...], moves: Moves) -> np.ndarray:
    position, meant = {key: k for k, key in enumerate(ids)}, dict(moves)
    return np.array([position.get(meant.get(key, key), k) for k, key in enumerate(ids)], np.int32)


class DropRows(Transform):
    """Drops faulty rows from both sides."""

    @abstractmethod
    def faulty(self, rows: Instances, scored: bool) -> Flags:
        """`scored` says whether the rows have real scores."""

    def _apply(self, data: Dataset) -> Dataset:
        objects = data.objects.take(~self.faulty(data.objects, False))
        detections = data.detections.take(~self.faulty(data.detections, data.origin.scored))
        return replace(data, objects=objects, detections=detections)


@dataclass(frozen=True)
class DropRepeats(DropRows):
    """Drops the rows that repeat an earlier one exactly."""

    def __str__(self) -> str:
        return "repeated rows dropped"

    def faulty(self, rows: Instances, scored: bool) -> Flags:
        columns = [
            rows.image,
            rows.label,
            *rows.geometry.box.T,
            *([rows.score] if scored else []),
        ]
        digest = np.zeros(len(rows), np.uint64)
        for column in columns:
            digest = digest * np.uint64(1_000_003) + pd.util.hash_array(column)
        suspects = np.flatnonzero(pd.Series(digest).duplicated(keep=False))
        table = pd.DataFrame({k: column[suspects] for k, column in enumerate(columns)})
        table["shape"] = pd.Series([rows.geometry.identity(row) for row in suspects.tolist()], dtype=object)
        repeats = np.zeros(len(rows), bool)
        repeats[suspects] = table.duplicated()
        return repeats


@dataclass(frozen=True)
class DropEmpty(DropRows):
    """Drops the rows with no area."""

    def __str__(self) -> str:
        return "rows with no area dropped"

    def faulty(self, rows: Instances, scored: bool) -> Flags:
        return rows.geometry.empty


@dataclass(frozen=True)
class RenumberObjects(Transform):
    """Gives the annotations the ids 1, 2, 3 and so on."""

    def __str__(self) -> str:
        return "annotations renumbered"

    def _apply(self, data: Dataset) -> Dataset:
        return replace(data, objects=data.objects.with_columns(id=np.arange(1, len(data.objects) + 1)))


@dataclass(frozen=True)
class MeasureAreas(Transform):
    """Takes each object's area from its shape, not from its `area` field."""

    def __str__(self) -> str:
        return "areas measured anew"

    def _apply(self, data: Dataset) -> Dataset:
        return replace(data, objects=data.objects.with_columns(stated_area=data.objects.geometry.area))
