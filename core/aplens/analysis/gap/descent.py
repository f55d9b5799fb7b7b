"""One pipeline, brought down step by step to what it has in common with another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from aplens._util import words
from aplens._util.arrays import Flags
from aplens.analysis.export_settings import Setting, levellings
from aplens.analysis.gap.change import Change, Move, Names, Touched
from aplens.data import Dataset
from aplens.data.transforms import arranged

_SETTINGS = {
    "score_cut": (
        "Score cut",
        "score cut",
        "Detections under a confidence were never written, which costs recall.",
    ),
    "nms": (
        "NMS",
        "NMS",
        "NMS drops a detection that overlaps a better one: a duplicate, or a close neighbour.",
    ),
    "nms_across_classes": (
        "NMS across classes",
        "NMS across classes",
        "Such an NMS also drops a detection that overlaps a better one of another class.",
    ),
    "detection_cap": (
        "Exported detections",
        "export limit",
        "Only the best detections of each image were written.",
    ),
}
# An evaluator can have a cut and a cap too, so these two say whose they are.
_CAUSES = {"score_cut": "the export's score cut at", "detection_cap": "the export's limit of"}


class Descent:
    """One pipeline's way down. The second's is walked backwards, so its changes are worded for that."""

    def __init__(self, data: Dataset, names: Names, is_second: bool) -> None:
        self.top = self.data = data
        self.names, self.is_second = names, is_second
        self.name, self.other_name = names[::-1] if is_second else names
        self.moves: list[Move] = []
        self.shared_classes = np.ones(len(data.classes), bool)

    def go(self, data: Dataset, change: Change | None = None, is_certain: bool = True) -> None:
        self.moves.append(Move(data, change, is_certain))
        self.data = data

    def ascent(self) -> Iterator[Move]:
        above = [self.top, *(move.data for move in self.moves)]
        return (
            move._replace(data=data) for move, data in reversed(list(zip(self.moves, above, strict=False)))
        )

    def _in_order(self, with_rows: str, without: str) -> tuple[str, str]:
        return (without, with_rows) if self.is_second else (with_rows, without)

    def _touched(self, objects: Flags | None, detections: Flags, note: str) -> tuple[Touched, ...]:
        side: Literal["before", "after"] = "after" if self.is_second else "before"
        of_objects = () if objects is None else (Touched("objects", side, np.flatnonzero(objects), note),)
        return *of_objects, Touched("detections", side, np.flatnonzero(detections), note)

    def drop(self, noun: str, is_shared: Flags) -> None:
        """The images or the classes that the other pipeline lacks."""
        if is_shared.all():
            return
        data, column = self.data, "image" if noun == "image" else "label"
        labels = data.images.names if noun == "image" else data.classes.labels
        objects, detections = (~is_shared[getattr(rows, column)] for rows in (data.objects, data.detections))
        count, plural = words.count((~is_shared).sum(), noun), words.plural(noun)
        change = Change(
            "ground truth",
            f"{plural}_{'added' if self.is_second else 'lost'}",
            f"{plural.capitalize()} {'added' if self.is_second else 'lost'}",
            self._in_order(words.count(len(is_shared), noun), words.count(is_shared.sum(), noun)),
            f"The two numbers are over different {plural}. The models are compared on those that both have.",
            f"{count} that {self.other_name} lacks",
            f"Only {self.name} has {count} ({words.some(labels[k] for k in np.flatnonzero(~is_shared))}), "
            f"with {words.count(objects.sum(), 'object')}.",
            self._touched(objects, detections, f"only {self.name} has its {noun}"),
        )
        self.go(arranged(data, **{plural: np.flatnonzero(is_shared)}), change)

    def merge(self, into: Mapping[int, int]) -> None:
        """Objects and detections of these classes go to those that hold them in the other pipeline."""
        if not into:
            return
        data, labels = self.data, self.data.classes.labels
        new = np.array([into.get(k, k) for k in range(len(labels))])
        objects, detections = (
            rows.with_columns(label=new[rows.label]) for rows in (data.objects, data.detections)
        )
        merges = words.some(f"{labels[old]} in {labels[kept]}" for old, kept in into.items())
        count = words.count(len(into), "class")
        change = Change(
            "ground truth",
            "classes_split" if self.is_second else "classes_merged",
            "Classes split" if self.is_second else "Classes merged",
            self._in_order(f"{count} apart", f"{count} merged"),
            "Within a merged class no confusion is an error, and the mean is over fewer classes.",
            f"{count} that {self.other_name} merges into others",
            f"{self.other_name} has the objects of {merges}. Their detections go with them here.",
            self._touched(
                objects.label != data.objects.label,
                detections.label != data.detections.label,
                f"{self.other_name} merges its class",
            ),
        )
        self.go(replace(data, objects=objects, detections=detections), change)

    def level(self, loose: Dataset, strict: Dataset) -> None:
        """Down to the other's export settings. A cap counts the classes that only one side has, too."""
        rows = np.flatnonzero(self.shared_classes[loose.detections.label])
        for setting, kept in levellings(loose, strict, self.shared_classes):
            if not (stays := kept[rows]).all():
                detections = self.data.detections.take(stays)
                self.go(replace(self.data, detections=detections), self._export(setting, ~stays))
                rows = rows[stays]

    def _export(self, setting: Setting, removed: Flags) -> Change:
        title, noun, sentence = _SETTINGS[setting.kind]
        cause = _CAUSES.get(setting.kind, f"the {noun} at")
        return Change(
            "export",
            setting.kind + ("_lifted" if self.is_second else ""),
            title,
            self._in_order(f"as in {self.name}", f"{setting.value}, as in {self.other_name}"),
            f"{sentence} What a file has thrown away cannot be recovered, so the other is cut alike.",
            f"{cause} {setting.value} in {self.other_name}",
            f"In {self.other_name}, {setting.evidence}. The same removes "
            f"{words.count(removed.sum(), 'detection')} from {self.name}.",
            self._touched(None, removed, f"the {noun} removes it from {self.name}"),
        )
