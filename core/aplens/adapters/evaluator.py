"""Evaluation inside a training loop."""

from collections.abc import Mapping, Sequence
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
from aplens.data import Classes, Dataset, Images, Instances, Key, Origin, as_key
from aplens.data.instances import require_one_size
from aplens.engine import Evaluation, evaluate
from aplens.geometry import Boxes, Geometry, Masks
from aplens.geometry.boxes import box_area, to_xywh
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

_TARGET_COLUMNS = {"iscrowd": "crowd", "difficult": "difficult", "area": "stated_area"}


class Evaluator:
    """Gathers batches in torchvision's convention, and evaluates them as `load` and `evaluate` would.

    `names` lists the class names by label. An image whose `image_id` was seen before is passed over.
    """

    def __init__(
        self,
        protocol: str | Protocol = "coco",
        iou: IoU | None = None,
        masks: bool = False,
        names: Sequence[str] | Mapping[int, str] | None = None,
    ) -> None:
        self.protocol = resolve(protocol, iou)
        self.masks = masks
        self.names = (
            dict(names)
            if isinstance(names, Mapping)
            else dict(enumerate(() if names is None else map(str, names)))
        )
        self.reset()

    def reset(self) -> None:
        # An image without an id is keyed by random bytes, so that no other worker's image can equal it.
        self._images: dict[Key | bytes, tuple[Instances, Instances]] = {}

    def __len__(self) -> int:
        return len(self._images)

    def update(self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]) -> None:
        """Add a batch: a dict for each image, of arrays or CPU tensors. A batch with a fault adds nothing.

        Both sides have `boxes` (x1, y1, x2, y2) and `labels`, and `masks` if masks are evaluated.
        Predictions have `scores`. Targets may have `image_id`, `iscrowd`, `difficult` and `area`.
        """
        if (
            isinstance(predictions, Mapping)
            or isinstance(targets, Mapping)
            or len(predictions) != len(targets)
        ):
            raise InputError("update takes two lists of equal length, with a dict for each image.")
        batch = []
        for index, (predicted, target) in enumerate(zip(predictions, targets, strict=True)):
            truth = _read(target, f"targets[{index}]", self.masks, scored=False)
            found = _read(predicted, f"predictions[{index}]", self.masks, scored=True)
            require_one_size([truth, found], partial("Image {} of the batch".format, index))
            batch.append((_image_key(target, predicted, index), (truth, found)))
        for key, sides in batch:
            self._images.setdefault(key, sides)

    def merge(self, *others: "Evaluator") -> Self:
        """Add what other workers gathered, and return this evaluator."""
        if any((other.protocol, other.masks) != (self.protocol, self.masks) for other in others):
            raise InputError("Only evaluators with the same protocol and the same `masks` can be merged.")
        for other in others:
            self.names = other.names | self.names
            for key, sides in other._images.items():
                self._images.setdefault(key, sides)
        return self

    def compute(self) -> Evaluation:
        return evaluate(self.dataset(), self.protocol)

    def sweep(self, one_to_one: bool = True) -> Sweep:
        return sweep(self.dataset(), one_to_one)

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write gt.json and results.json, for `aplens show FOLDER`."""
        return save_coco(self.dataset(), folder, overwrite)

    def dataset(self) -> Dataset:
        keys = list(self._images)
        stated = sorted((k for k in keys if not isinstance(k, bytes)), key=lambda k: (isinstance(k, str), k))
        first_free = max((key for key in stated if isinstance(key, int)), default=0) + 1
        position = {key: k for k, key in enumerate([*stated, *(k for k in keys if isinstance(k, bytes))])}
        ids = [*stated, *range(first_free, first_free + len(keys) - len(stated))]
        images = np.array([position[key] for key in keys], np.int32)
        objects, detections = (self._gathered(side, images) for side in (0, 1))
        # Until here a row's label is the class's own number.
        labels = np.unique(
            np.concatenate([objects.label, detections.label, np.array(list(self.names), np.int64)])
        )
        class_ids = tuple(labels.tolist())
        names = tuple(self.names.get(key, str(key)) for key in class_ids)
        declared = np.isin(labels, [*self.names, *np.unique(objects.label)]) | (not self.names)
        return Dataset(
            Images.plain(ids, np.full((len(ids), 2), np.nan)),
            Classes(class_ids, names, declared),
            objects.with_columns(label=np.searchsorted(labels, objects.label)),
            detections.with_columns(label=np.searchsorted(labels, detections.label)),
            Origin("Gathered batches"),
        )

    def _gathered(self, side: int, images: Ints) -> Instances:
        parts = [sides[side] for sides in self._images.values()]
        image = np.repeat(images, np.array(list(map(len, parts)), np.int64))
        return Instances.concatenate(parts, Masks if self.masks else Boxes).with_columns(image=image)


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
    if (label != np.round(label)).any() or (np.abs(label) >= 2**31).any():
        raise InputError(f"{name}['labels'] must be whole numbers below 2**31.")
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
    return Instances.of(geometry, label=label, **stated)
