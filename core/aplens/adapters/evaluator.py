"""Evaluation inside a training loop."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self
from uuid import uuid4

import numpy as np

from aplens._util.arrays import Ints, as_array
from aplens._util.errors import InputError
from aplens.adapters.export import save_coco
from aplens.adapters.image_dict import CLASS, ImageDict
from aplens.analysis.sweep import Sweep, sweep
from aplens.checks.units import has_unit_boxes
from aplens.data import Classes, Dataset, Images, Instances, Key, Origin, as_key
from aplens.data.instances import require_one_size
from aplens.engine import Evaluation, evaluate
from aplens.formats.keypoint_rows import Sigmas
from aplens.geometry import Boxes, Geometry, Keypoints, Masks, OrientedBoxes
from aplens.protocols.presets import resolve
from aplens.protocols.protocol import IoU, Protocol

Batch = Iterable[Mapping[str, Any]]


class _Image(NamedTuple):
    objects: Instances
    detections: Instances
    checked: tuple[int, ...] | None
    incomplete: tuple[int, ...] | None


class Evaluator:
    """Gathers batches in torchvision's convention, and evaluates them as `load` and `evaluate` would.

    Args:
        protocol: a preset's name, which stands for its rules for the geometry, or a `Protocol`.
        iou: one or more thresholds, in place of the protocol's own.
        masks: evaluate instance masks, not boxes.
        names: the class names, as a list or by label.
        keypoints: evaluate keypoints, by OKS.
        sigmas: one for each keypoint or one for all, in place of the protocol's own.
        oriented: evaluate oriented boxes.
        frequency: LVIS' "r", "c" or "f" for each class, as a list or by label, which gives APr, APc and APf.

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
        *,
        keypoints: bool = False,
        sigmas: Sequence[float] | None = None,
        oriented: bool = False,
        frequency: Sequence[str] | Mapping[int, str] | None = None,
    ) -> None:
        asked: dict[type[Geometry], bool] = {Masks: masks, Keypoints: keypoints, OrientedBoxes: oriented}
        if sum(map(bool, asked.values())) > 1:
            raise InputError("An evaluator has one geometry. Choose `masks=`, `keypoints=` or `oriented=`.")
        if sigmas is not None and not keypoints:
            raise InputError("Sigmas are for keypoints. Pass `keypoints=` too.")
        self._geometry = next((kind for kind, wanted in asked.items() if wanted), Boxes)
        self.protocol = resolve(protocol, iou, self._geometry.key)
        self.masks = bool(masks)
        self.sigmas = None if sigmas is None else Sigmas(sigmas, "`sigmas=`").values()
        self.names = _by_label(names, "names", "class names")
        self.frequency = _by_label(frequency, "frequency", "letters")
        if odd := set(self.frequency.values()) - set("rcf"):
            raise InputError(f'frequency must be "r", "c" or "f" for each class, not {min(odd)!r:.40}.')
        self.reset()

    def reset(self) -> None:
        """Forget every image, as at the start of an epoch."""
        # An image without an id is keyed by random bytes, so that no other worker's image can equal it.
        self._images: dict[Key | bytes, _Image] = {}
        # How many each pose has, or 0 until that is known.
        self._points = len(self.sigmas) if self.sigmas and len(self.sigmas) > 1 else 0

    def __len__(self) -> int:
        return len(self._images)

    def update(self, predictions: Batch, targets: Batch) -> None:
        """Add a batch. One with a fault adds nothing, and an `image_id` that was seen before is passed over.

        Args:
            predictions: a dict for each image, of arrays or CPU tensors: `boxes` (x1, y1, x2, y2), `labels`,
                `scores`, and `masks` or `keypoints` if those are evaluated. Keypoints are (N, K, 3) x, y and
                visibility, or (N, K, 2). Oriented `boxes` are (N, 5) cx, cy, w, h and radians, or corners.
            targets: the same without `scores`. They may add `image_id`, `iscrowd`, `difficult` and `area`,
                and LVIS' `neg_category_ids` and `not_exhaustive_category_ids`.
        """
        sides = [list(s) for s in (predictions, targets) if np.iterable(s) and not isinstance(s, Mapping)]
        if len(sides) != 2 or len(sides[0]) != len(sides[1]):
            raise InputError("update takes two lists of equal length, with a dict for each image.")
        batch = []
        for index, (predicted, target) in enumerate(zip(*sides, strict=True)):
            truth = ImageDict(target, f"targets[{index}]", scored=False)
            objects = truth.rows(self._geometry)
            detections = ImageDict(predicted, f"predictions[{index}]", scored=True).rows(self._geometry)
            if self.masks:
                require_one_size([objects, detections], partial("Image {} of the batch".format, index))
            verified = map(truth.class_list, ("neg_category_ids", "not_exhaustive_category_ids"))
            batch.append((_image_key(target, predicted, index), _Image(objects, detections, *verified)))
        self._points = self._one_count(
            rows.geometry.count
            for _, image in batch
            for rows in image[:2]
            if isinstance(rows.geometry, Keypoints) and len(rows)
        )
        for key, rows in batch:
            self._images.setdefault(key, rows)

    def _one_count(self, counts: Iterable[int]) -> int:
        """The number of keypoints that these counts share with all that was gathered."""
        distinct = sorted({self._points, *counts} - {0})
        if len(distinct) > 1:
            sources = "The sigmas and the poses" if len(self.sigmas or ()) > 1 else "The poses"
            numbers = " and ".join(map(str, distinct))
            raise InputError(f"{sources} have {numbers} keypoints. All must have one number, on both sides.")
        return max(distinct, default=0)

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
            if (worker.protocol, worker._geometry, worker.sigmas) != (
                self.protocol,
                self._geometry,
                self.sigmas,
            ):
                raise InputError("Only evaluators with the same protocol, geometry and sigmas can be merged.")
        self._points = self._one_count(worker._points for worker in workers)
        for worker in workers:
            self.names, self.frequency = worker.names | self.names, worker.frequency | self.frequency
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
        gathered = list(self._images.values())
        objects = self._joined([image.objects for image in gathered], images)
        detections = self._joined([image.detections for image in gathered], images)
        checked = _listed([self._images[key].checked for key in position])
        incomplete = _listed([self._images[key].incomplete for key in position])
        actual, predicted = (
            rows.attributes.get(CLASS, np.zeros(0, np.int64)) for rows in (objects, detections)
        )
        labels = np.unique(np.concatenate([actual, predicted, np.array(list(self.names), np.int64)]))
        class_ids = tuple(labels.tolist())
        names = tuple(self.names.get(key, str(key)) for key in class_ids)
        declared = np.isin(labels, [*self.names, *np.unique(actual)]) | (not self.names)
        frequency = tuple(self.frequency.get(key, "") for key in class_ids) if self.frequency else None
        plain = Images.plain(ids, np.full((len(ids), 2), np.nan))
        made_for = (
            "open-images" if self.protocol.crowd == "group" else "lvis" if checked or incomplete else ""
        )
        return Dataset(
            replace(plain, checked=checked, incomplete=incomplete),
            Classes(class_ids, names, declared, frequency),
            replace(objects, attributes={}).with_columns(label=np.searchsorted(labels, actual)),
            replace(detections, attributes={}).with_columns(label=np.searchsorted(labels, predicted)),
            Origin("Gathered batches", protocol=made_for),
        )

    def _joined(self, parts: Sequence[Instances], images: Ints) -> Instances:
        image = np.repeat(images, np.array(list(map(len, parts)), np.int64))
        rows = Instances.concatenate(parts, self._geometry).with_columns(image=image)
        if not isinstance(rows.geometry, Keypoints):
            return rows
        # A side without rows has as many keypoints as the other.
        points = rows.geometry.points.reshape(len(rows), self._points, 3)
        sigmas = self.sigmas and self.sigmas * (self._points // len(self.sigmas))
        return replace(rows, geometry=replace(rows.geometry, points=points, sigmas=sigmas))


def _listed(by_image: Sequence[tuple[int, ...] | None]) -> tuple[tuple[int, ...], ...] | None:
    """None if no image has the list."""
    return None if all(ids is None for ids in by_image) else tuple(ids or () for ids in by_image)


def _by_label(given: Any, option: str, what: str) -> dict[int, str]:
    if given is not None and (isinstance(given, str) or not np.iterable(given)):
        raise InputError(f"{option} must be a list of {what}, or a dict of them by label, not {given!r:.40}.")
    pairs = given.items() if isinstance(given, Mapping) else enumerate(() if given is None else given)
    by_label = {}
    for written, name in pairs:
        # JSON turns a dict's whole-number keys into text.
        if not isinstance(label := as_key(written), int) or abs(label) >= 2**53:
            raise InputError(
                f"{option} must go from whole-number labels to {what}, and has the label {written!r:.40}."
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
