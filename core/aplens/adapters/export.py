"""A `Dataset` as the two COCO files that pycocotools takes."""

from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from aplens._util.arrays import Flags
from aplens._util.errors import InputError
from aplens._util.writing import write_whole
from aplens.data import Dataset, Instances, Key
from aplens.data.attributes import Attributes
from aplens.data.instances import FIRST_STAND_IN, NO_ID, WRITTEN_ID
from aplens.geometry import Keypoints, Masks


def to_coco(data: Dataset) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The ground truth and the results. Rows on images that the ground truth lacks are left out."""
    images, classes = data.images, data.classes
    if images.relative.any():
        raise InputError("COCO files are in pixels, and some of these boxes are in 0-1 units. Give `sizes=`.")
    image_ids, class_ids = (
        _whole_numbers(images.ids, images.known),
        _whole_numbers(classes.ids, classes.declared),
    )

    def rows_of(rows: Instances, **columns: Any) -> list[dict[str, Any]]:
        columns = {"image_id": image_ids[rows.image], "category_id": class_ids[rows.label]} | columns
        lists = {name: column.tolist() for name, column in columns.items()} | rows.geometry.to_coco()
        return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]

    objects = data.objects.take(images.known[data.objects.image])
    found = data.detections.take(images.known[data.detections.image])
    size = images.size.copy()
    for rows in (objects, found):
        sized = ~np.isnan(rows.geometry.image_size[:, 0])
        size[rows.image[sized]] = rows.geometry.image_size[sized]
    written_id = dict(zip(classes.ids, class_ids.tolist(), strict=True))
    verified = {"neg_category_ids": images.checked, "not_exhaustive_category_ids": images.incomplete}
    truth = {
        "info": {"protocol": data.origin.protocol} if data.origin.protocol else {},
        "images": [
            {"id": image_ids[k], "file_name": images.names[k]}
            | ({} if np.isnan(size[k, 0]) else {"width": round(size[k, 0]), "height": round(size[k, 1])})
            | {
                field: [written_id[key] for key in by_image[k] if key in written_id]
                for field, by_image in verified.items()
                if by_image is not None
            }
            for k in np.flatnonzero(images.known)
        ],
        "categories": [
            {"id": class_ids[k], "name": classes.names[k]} | _class_fields(data, k)
            for k in np.flatnonzero(classes.declared).tolist()
        ],
        "annotations": rows_of(
            objects,
            id=_annotation_ids(objects),
            area=objects.area,
            iscrowd=objects.crowd.astype(int),
            difficult=objects.difficult.astype(int),
        ),
    }
    results = rows_of(found, score=found.score) if data.origin.scored else rows_of(found)
    if _came_without_boxes(found):
        for row in results:  # a box would change their size range, or be scored in place of their keypoints
            del row["bbox"]
    return truth, results


def _came_without_boxes(found: Instances) -> bool:
    if isinstance(shapes := found.geometry, Keypoints):
        return bool((shapes.box == Keypoints.of(shapes.points).box).all())
    return isinstance(shapes, Masks) and bool(np.isnan(found.stated_area).all())


def _class_fields(data: Dataset, label: int) -> dict[str, Any]:
    """Those that are known, of the fields that LVIS and keypoints add to a category."""
    shapes, frequency = data.objects.geometry, data.classes.frequency
    fields: dict[str, Any] = {"frequency": frequency and frequency[label]}
    if isinstance(shapes, Keypoints):
        fields |= {"sigmas": shapes.sigmas, "skeleton": [[a + 1, b + 1] for a, b in shapes.skeleton]}
    return {name: value for name, value in fields.items() if value}


def _annotation_ids(objects: Instances) -> np.ndarray:
    """As they were written. Objects without one count on from the highest."""
    ids, missing = objects.id.astype(object), objects.id == NO_ID
    is_text = objects.id >= FIRST_STAND_IN
    ids[missing] = objects.id[~is_text].max(initial=0) + np.arange(1, missing.sum() + 1)
    if is_text.any():
        ids[is_text] = objects.attributes[WRITTEN_ID][is_text]
    return ids


def _whole_numbers(ids: tuple[Key, ...], listed: Flags) -> np.ndarray:
    """Integer ids stay, and stray text ids get new ones. If listed ids are text, all count from 1."""
    if not all(isinstance(ids[k], int) for k in np.flatnonzero(listed)):
        return np.array(range(1, len(ids) + 1), object)
    fresh = count(max((key for key in ids if isinstance(key, int)), default=0) + 1)
    return np.array([key if isinstance(key, int) else next(fresh) for key in ids], object)


def coco_files(data: Dataset) -> dict[str, bytes]:
    truth, results = to_coco(data)
    known = data.images.known
    _add_fields(truth["images"], data.images.attributes, known)
    _add_fields(truth["annotations"], data.objects.attributes, known[data.objects.image])
    return {"gt.json": msgspec.json.encode(truth), "results.json": msgspec.json.encode(results)}


def _add_fields(rows: list[dict[str, Any]], fields: Attributes, written: Flags) -> None:
    """In a dict of their own, as CVAT has them, where none can be taken for one of COCO's keys."""
    for name, column in fields.items():
        if name != WRITTEN_ID:
            for row, value in zip(rows, column[written].tolist(), strict=True):
                if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
                    value = int(value)
                if not pd.isna(value):
                    row.setdefault("attributes", {})[name] = value


def save_coco(data: Dataset, folder: str | Path, overwrite: bool = False) -> list[Path]:
    """Write a dataset as the two files that pycocotools takes: both whole, or neither.

    Args:
        data: with its repairs. Annotation ids are kept, and rows on unknown images are left out.
            Oriented boxes get an upright `bbox`, and their corners as `poly`. Fields go in `attributes`.
        folder: where gt.json and results.json go. It is made if it is not there.
        overwrite: replace files of those names.

    Returns:
        The two paths.

    Example:
        >>> [path.name for path in aplens.save_coco(data, "copy")]
        ['gt.json', 'results.json']
    """
    files = {Path(folder, name): content for name, content in coco_files(data).items()}
    for path in files:
        if path.exists() and not overwrite:
            raise InputError(f"{path}: it exists already. Choose another folder, or pass overwrite=True.")
    write_whole(files)
    return list(files)
