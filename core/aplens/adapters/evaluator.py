"""Evaluation inside a training loop."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np

from aplens._util.arrays import Floats, Ints, as_array
from aplens._util.errors import InputError
from aplens.adapters.export import save_coco
from aplens.analysis.sweep import Sweep, sweep
from aplens.checks.units import has_unit_boxes
from aplens.data import Classes, Dataset, Images, Instances, Key, Origin, as_key
from aplens.data.instances import require_one_size
from aplens.engine import Evaluation, evaluate
from aplens.geometry import Boxes, Geometry, Masks
from aplens.geometry.boxes import box_area, to_xywh
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

_TARGET_COLUMNS = {"iscrowd": "crowd", "difficult": "difficult", "area": "stated_area"}


_CLASS = "class"  # the attribute that holds a row's own class number, until all classes are known

Batch = Iterable[Mapping[str, Any]]


class Evaluator:
    """Gathers batches in torchvision's convention, and evaluates them as `load` and `evaluate` would.

    Args:
        protocol: a preset's name, or a `Protocol`.
        iou: one or more thresholds, in place of the protocol's own.
        masks: evaluate instance masks, not boxes.
        names: the class names, as a list or by label.

    Example:
        >>> evaluator = aplens.Evaluator("coco")
        >>> target = {"boxes": [[10, 10, 50, 50]], "labels": [1]}
        >>> evaluator.update([target | {"scores": [0.9]}], [target])
        >>> evaluator.compute().map
        1.0
    """

    def __init__(
        self,
        protocol: str | Protocol = "coco",
        iou: IoU | None = None,
        masks: bool = False,
        names: Sequence[str] | Mapping[int, str] | None = None,
    ) -> None:
        self.protocol = resolve(protocol, iou)
        self.masks = bool(masks)
        self.names = _names_by_label(names)
        self.reset()

    def reset(self) -> None:
        """Forget every image, as at the start of an epoch."""
        # An image without an id is keyed by random bytes, so that no other worker's image can equal it.
        self._images: dict[Key | bytes, tuple[Instances, Instances]] = {}

    def __len__(self) -> int:
        return len(self._images)

    def update(self, predictions: Batch, targets: Batch) -> None:
        """Add a batch. One with a fault adds nothing, and an `image_id` that was seen before is passed over.

        Args:
            predictions: a dict for each image, of arrays or CPU tensors: `boxes` (x1, y1, x2, y2), `labels`,
                `scores`, and `masks` if masks are evaluated.
            targets: the same without `scores`. They may add `image_id`, `iscrowd`, `difficult` and `area`.
        """
        sides = [list(s) for s in (predictions, targets) if np.iterable(s) and not isinstance(s, Mapping)]
        if len(sides) != 2 or len(sides[0]) != len(sides[1]):
            raise InputError("update takes two lists of equal length, with a dict for each image.")
        batch = []
        for index, (predicted, target) in enumerate(zip(*sides, strict=True)):
            objects = _read(target, f"targets[{index}]", self.masks, scored=False)
            detections = _read(predicted, f"predictions[{index}]", self.masks, scored=True)
            if self.masks:
                require_one_size([objects, detections], partial("Image {} of the batch".format, index))
            batch.append((_image_key(target, predicted, index), (objects, detections)))
        for key, rows in batch:
            self._images.setdefault(key, rows)

    def merge(self, *others: "Evaluator | Iterable[Evaluator]") -> Self:
        """Add what other workers gathered.

        Args:
            others: their evaluators, one by one or as a list.

        Returns:
            This evaluator.
        """
        workers = [each for other in others for each in (other if isinstance(other, Iterable) else [other])]
        for worker in workers:
            if not isinstance(worker, Evaluator):
                raise InputError(f"merge takes evaluators, not {type(worker).__name__}.")
            if (worker.protocol, worker.masks) != (self.protocol, self.masks):
                raise InputError("Only evaluators with the same protocol and the same `masks` can be merged.")
        for worker in workers:
            self.names = worker.names | self.names
            for key, rows in worker._images.items():
                self._images.setdefault(key, rows)
        return self

    def compute(self) -> Evaluation:
        """Evaluate all that was gathered. Under a +1 pixel rule, boxes in 0-1 units give NaN."""
        data = self.dataset()
        if self.protocol.pixels == "inclusive" and has_unit_boxes(data):
            data = replace(data, images=replace(data.images, relative=np.ones(len(data.images), bool)))
        return evaluate(data, self.protocol)

    def sweep(self, one_to_one: bool = True) -> Sweep:
        """Kaggle's score of all that was gathered.

        Args:
            one_to_one: False gives the widely copied notebook version, which does no matching.

        Returns:
            As `aplens.sweep` does.
        """
        return sweep(self.dataset(), one_to_one)

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write gt.json and results.json, for `aplens show FOLDER`.

        Args:
            folder: it is made if it is not there.
            overwrite: replace files of those names.

        Returns:
            The two paths.
        """
        return save_coco(self.dataset(), folder, overwrite)

    def dataset(self) -> Dataset:
        """All that was gathered, for `check`, `explain` and the other analyses."""
        keys = list(self._images)
        stated = sorted((k for k in keys if not isinstance(k, bytes)), key=lambda k: (isinstance(k, str), k))
        first_free = max((key for key in stated if isinstance(key, int)), default=0) + 1
        position = {key: k for k, key in enumerate([*stated, *(k for k in keys if isinstance(k, bytes))])}
        ids = [*stated, *range(first_free, first_free + len(keys) - len(stated))]
        images = np.array([position[key] for key in keys], np.int32)
        objects, detections = (self._gathered(side, images) for side in (0, 1))
        actual, predicted = (
            rows.attributes.get(_CLASS, np.zeros(0, np.int64)) for rows in (objects, detections)
        )
        labels = np.unique(np.concatenate([actual, predicted, np.array(list(self.names), np.int64)]))
        class_ids = tuple(labels.tolist())
        names = tuple(self.names.get(key, str(key)) for key in class_ids)
        declared = np.isin(labels, [*self.names, *np.unique(actual)]) | (not self.names)
        return Dataset(
            Images.plain(ids, np.full((len(ids), 2), np.nan)),
            Classes(class_ids, names, declared),
            replace(objects, attributes={}).with_columns(label=np.searchsorted(labels, actual)),
            replace(detections, attributes={}).with_columns(label=np.searchsorted(labels, predicted)),
            Origin("Gathered batches"),
        )

    def _gathered(self, side: int, images: Ints) -> Instances:
        parts = [sides[side] for sides in self._images.values()]
        image = np.repeat(images, np.array(list(map(len, parts)), np.int64))
        return Instances.concatenate(parts, Masks if self.masks else Boxes).with_columns(image=image)


def _names_by_label(names: Any) -> dict[int, str]:
    if names is not None and (isinstance(names, str) or not np.iterable(names)):
        raise InputError(
            f"names must be a list of class names, or a dict of them by label, not {names!r:.40}."
        )
    pairs = names.items() if isinstance(names, Mapping) else enumerate(() if names is None else names)
    by_label = {}
    for written, name in pairs:
        # JSON turns a dict's whole-number keys into text.
        if not isinstance(label := as_key(written), int) or abs(label) >= 2**53:
            raise InputError(
                f"names must go from whole-number labels to names, and has the label {written!r:.40}."
            )
        by_label[label] = str(name)
    return by_label


def _image_key(target: Mapping[str, Any], predicted: Mapping[str, Any], index: int) -> Key | bytes:
    keys = set()
    for side in (target, predicted):
        if side.get("image_id") is not None:
            keys |= {as_key(value) for value in as_array(side["image_id"]).ravel().tolist()}
    if len(keys) > 1:
        raise InputError(f"Image {index} of the batch has more than one image_id: {sorted(map(str, keys))}.")
    return keys.pop() if keys else uuid4().bytes


def _read(fields: Mapping[str, Any], name: str, with_masks: bool, scored: bool) -> Instances:
    if not isinstance(fields, Mapping):
        raise InputError(f"{name} must be a dict of arrays, not {type(fields).__name__}.")
    fields = {key: value for key, value in fields.items() if value is not None}

    def column(key: str, shape: tuple[int, ...] | None = None) -> Floats:
        if key not in fields:
            raise InputError(f"{name} has no {key!r}.")
        try:
            values = np.array(as_array(fields[key]), np.float64)  # a copy: loops reuse their buffers
        except (TypeError, ValueError):
            raise InputError(f"{name}[{key!r}] is not an array of numbers.") from None
        if shape is None or values.size == 0 == shape[0]:
            values = values.reshape(shape or -1)
        elif values.shape != shape:
            raise InputError(
                f"{name}[{key!r}] has the shape {values.shape}, and its labels call for {shape}."
            )
        if not np.isfinite(values).all():
            raise InputError(f"{name}[{key!r}] holds NaN or infinity.")
        return values

    label = column("labels")
    rows = len(label)
    if (label % 1).any() or np.abs(label).max(initial=0) >= 2**53:
        raise InputError(f"{name}['labels'] must be whole numbers below 2**53.")
    geometry: Geometry
    stated: dict[str, Any] = {}
    if with_masks:
        geometry = Masks.from_arrays(fields.get("masks", []), name)
        if len(geometry) != rows:
            raise InputError(f"{name} has {rows} labels and {len(geometry)} masks. Give a mask for each.")
        if "boxes" in fields:
            geometry = replace(geometry, box=to_xywh(column("boxes", (rows, 4)), "corners"))
            if scored:  # as pycocotools does
                stated["stated_area"] = box_area(geometry.box)
    else:
        geometry = Boxes(to_xywh(column("boxes", (rows, 4)), "corners"))
    if scored:
        stated["score"] = column("scores", (rows,))
    else:
        stated |= {own: column(key, (rows,)) for key, own in _TARGET_COLUMNS.items() if key in fields}
    return Instances.of(geometry, {_CLASS: label.astype(np.int64)}, **stated)
