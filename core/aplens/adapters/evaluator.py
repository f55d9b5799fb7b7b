"""Evaluation inside a training loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np

from aplens._util.arrays import Flags, Floats, Ints
from aplens._util.errors import InputError
from aplens.adapters.export import save_coco
from aplens.analysis.sweep import Sweep, sweep
from aplens.data.dataset import NO_ID, Classes, Dataset, Detections, Images, Key, Objects, Origin
from aplens.engine.evaluation import Evaluation, evaluate
from aplens.formats.side import as_key
from aplens.geometry import masks as rle
from aplens.geometry.boxes import box_area, to_xywh
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol


@dataclass(frozen=True)
class _Instances:
    """One side of one image."""

    label: Ints
    box: Floats
    area: Floats
    score: Floats
    crowd: Flags
    difficult: Flags
    masks: rle.Masks | None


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
        self._images: dict[Key | bytes, tuple[_Instances, _Instances]] = {}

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
            if truth.masks and found.masks:
                size = np.concatenate([truth.masks.size, found.masks.size])
                rle.require_one_size(np.full(len(size), index), size, "Image {} of the batch".format)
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
        homes = np.array([position[key] for key in keys], np.int32)
        (truth_image, truth), (found_image, found) = (
            _joined([sides[side] for sides in self._images.values()], homes, self.masks) for side in (0, 1)
        )
        labels = np.unique(np.concatenate([truth.label, found.label, np.array(list(self.names), np.int64)]))
        class_ids = tuple(labels.tolist())
        names = tuple(self.names.get(key, str(key)) for key in class_ids)
        return Dataset(
            Images.plain(ids, np.full((len(ids), 2), np.nan)),
            Classes(
                class_ids, names, np.isin(labels, [*self.names, *np.unique(truth.label)]) | (not self.names)
            ),
            Objects(
                truth_image,
                np.searchsorted(labels, truth.label),
                truth.box,
                truth.area,
                truth.masks,
                truth.crowd,
                truth.difficult,
                np.full(len(truth_image), NO_ID),
            ),
            Detections(
                found_image,
                np.searchsorted(labels, found.label),
                found.box,
                found.area,
                found.masks,
                found.score,
            ),
            Origin("Gathered batches"),
        )


def _image_key(target: Mapping[str, Any], predicted: Mapping[str, Any], index: int) -> Key | bytes:
    keys = set()
    for side in (target, predicted):
        if side.get("image_id") is not None:
            keys |= {as_key(value) for value in rle.as_array(side["image_id"]).ravel().tolist()}
    if len(keys) > 1:
        raise InputError(f"Image {index} of the batch has more than one image_id: {sorted(map(str, keys))}.")
    return keys.pop() if keys else uuid4().bytes


def _read(fields: Mapping[str, Any], name: str, with_masks: bool, scored: bool) -> _Instances:
    if not isinstance(fields, Mapping):
        raise InputError(f"{name} must be a dict of arrays, not {type(fields).__name__}.")

    def column(key: str, shape: tuple[int, ...] | None = None) -> Floats:
        if key not in fields:
            raise InputError(f"{name} has no {key!r}.")
        try:
            values = np.array(rle.as_array(fields[key]), np.float64)  # a copy: loops reuse their buffers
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
    if (label != np.round(label)).any():
        raise InputError(f"{name}['labels'] must be whole numbers.")
    masks = None
    if with_masks:
        masks = rle.encode_arrays(fields.get("masks", []), name)
        if len(masks.area) != rows:
            raise InputError(f"{name} has {rows} labels and {len(masks.area)} masks. Give a mask for each.")
    boxless = masks is not None and "boxes" not in fields
    box = masks.box if masks and boxless else to_xywh(column("boxes", (rows, 4)), "corners")
    area = masks.area if masks and (boxless or not scored) else box_area(box)

    def optional(key: str, default: Floats) -> Floats:
        return column(key, (rows,)) if key in fields and not scored else default

    zeros = np.zeros(rows)
    score = column("scores", (rows,)) if scored else zeros
    crowd, difficult = optional("iscrowd", zeros) != 0, optional("difficult", zeros) != 0
    return _Instances(label.astype(np.int64), box, optional("area", area), score, crowd, difficult, masks)


def _joined(parts: list[_Instances], homes: Ints, with_masks: bool) -> tuple[Ints, _Instances]:
    """Each row's image, and the images' rows end to end."""
    image = np.repeat(homes, np.array([len(part.label) for part in parts], np.int64))
    parts = [_read({"labels": [], "boxes": []}, "", False, False), *parts]
    columns = {
        name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0]) if name != "masks"
    }
    masks = rle.concatenate([part.masks for part in parts if part.masks]) if with_masks else None
    return image, _Instances(**columns, masks=masks)
