"""The repairs that findings offer. Each is a `Transform`, so it can be applied again after a reload."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats, present
from aplens.checks.areas import areas_after
from aplens.checks.layouts import AS_STATED, MISREADINGS, read_as
from aplens.checks.scales import UNIT, Flip, Scale
from aplens.data import Dataset, Instances, Key
from aplens.data.transforms import Transform, keep_only
from aplens.geometry import Boxes

Moves = tuple[tuple[Key, Key], ...]  # from the id as stated to the id that is meant


@dataclass(frozen=True)
class RereadBoxes(Transform):
    """Reads one side's boxes in another layout, then flips their y axis, then undoes a scale."""

    layout: str = AS_STATED
    scale: Scale | None = None
    in_truth: bool = False
    flip: Flip | None = None
    images: frozenset[Key] | None = None  # the ids of those to repair; None for all

    @property
    def reading(self) -> str:
        """As in "as corners (x1, y1, x2, y2) in 0-1 units"."""
        parts = [] if self.layout == AS_STATED else [f"as {MISREADINGS[self.layout]}"]
        if self.flip:
            parts.append(f"with {self.flip}")
        if self.scale:
            parts.append(f"in {self.scale}")
        return " ".join(parts)

    def __str__(self) -> str:
        side = "objects" if self.in_truth else "detections"
        where = "" if self.images is None else f" of {words.count(len(self.images), 'image')}"
        return f"{side}{where} repaired by reading them {self.reading}"

    def boxes(self, rows: Instances, size: Floats) -> Floats:
        """Every row's box under this reading. `size` has a row for each image."""
        box, own_size = read_as(rows.geometry.box, self.layout), size[rows.image]
        box = self.flip.undo(box, own_size) if self.flip else box
        return self.scale.undo(box, own_size) if self.scale else box

    def _apply(self, data: Dataset) -> Dataset:
        rows = data.objects if self.in_truth else data.detections
        box = self.boxes(rows, data.images.size)
        if self.images is not None:
            chosen = np.array([key in self.images for key in data.images.ids], bool)
            box = np.where(chosen[rows.image, None], box, rows.geometry.box)
        if data.geometry.has_layouts:
            area = areas_after(rows, Boxes(box), rescaled=self.scale is not None)
        else:  # only a box that is written beside a shape can be misread, and it may size a detection
            is_written = rows.geometry.has_own_box
            box = np.where(is_written[:, None], box, rows.geometry.box)
            is_sized_by_box = is_written & ~np.isnan(rows.stated_area) & (not self.in_truth)
            area = np.where(is_sized_by_box, Boxes(box).area, rows.stated_area)
        rows = replace(rows, geometry=replace(rows.geometry, box=box), stated_area=area)
        return replace(data, objects=rows) if self.in_truth else replace(data, detections=rows)


@dataclass(frozen=True)
class ToPixels(Transform):
    """Takes the boxes of both sides from 0-1 units to pixels."""

    def __str__(self) -> str:
        return "both sides converted from 0-1 units to pixels"

    def _apply(self, data: Dataset) -> Dataset:
        return RereadBoxes(scale=UNIT)(RereadBoxes(scale=UNIT, in_truth=True)(data))


@dataclass(frozen=True)
class InvertScores(Transform):
    """Reverses the ranking: each score becomes 1 minus itself, or its negative if they are not all in 0-1."""

    def __str__(self) -> str:
        return "scores inverted"

    def _apply(self, data: Dataset) -> Dataset:
        score = data.detections.score
        inverted = 1 - score if ((score >= 0) & (score <= 1)).all() else -score
        return replace(data, detections=data.detections.with_columns(score=inverted))


@dataclass(frozen=True)
class MergeClasses(Transform):
    """Moves all rows of some classes, on both sides, to other classes, and drops the emptied ones."""

    moves: Moves

    def __str__(self) -> str:
        return f"{words.count(len(self.moves), 'class')} merged into another spelling"

    def _apply(self, data: Dataset) -> Dataset:
        label = _moved(data.classes.ids, self.moves)
        objects, detections = (
            rows.with_columns(label=label[rows.label]) for rows in (data.objects, data.detections)
        )
        meant = dict(zip(data.classes.ids, (data.classes.ids[k] for k in label), strict=True))
        checked, incomplete = (
            by_image and tuple(tuple(dict.fromkeys(meant.get(key, key) for key in ids)) for ids in by_image)
            for by_image in (data.images.checked, data.images.incomplete)
        )
        images = replace(data.images, checked=checked, incomplete=incomplete)
        data = replace(data, images=images, objects=objects, detections=detections)
        return keep_only(data, np.ones(len(data.images), bool), present(label, len(label)))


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
