"""Seeded ground truths and detectors as COCO's dicts, and what exports and conversions do to them."""

import json
from collections import defaultdict

import numpy as np
from pycocotools import mask as coco_mask

from aplens_samples import CONVERTED_RESULTS, CONVERTED_TRUTH

CLASSES = ["dog", "cat", "bus", "kite"]


def ground_truth(seed, images=120):
    rng, annotations = np.random.default_rng(seed), []
    for image in range(1, images + 1):
        for _ in range(rng.poisson(4)):
            box = [*rng.uniform(0, 300, 2), *rng.uniform(12, 150) * rng.uniform(0.7, 1.3, 2)]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": int(rng.integers(1, len(CLASSES) + 1)),
                    "bbox": [round(float(value), 2) for value in box],
                    "area": round(0.6 * float(box[2] * box[3]), 2),
                    "iscrowd": int(rng.random() < 0.05),
                }
            )
    return {
        "info": {},
        "images": [
            {"id": k, "file_name": f"im{k:04}.jpg", "width": 512, "height": 512} for k in range(1, images + 1)
        ],
        "categories": [{"id": k, "name": name} for k, name in enumerate(CLASSES, 1)],
        "annotations": annotations,
    }


def detector(truth, seed, bias=0.0, error=0.07):
    """Before any cut, NMS or cap: several boxes about each object, and clutter. `bias` shifts its logits."""
    rng, rows = np.random.default_rng([seed, 1]), []

    def add(image, label, box, logit):
        score = float(1 / (1 + np.exp(-logit - bias)))
        rows.append(
            {
                "image_id": image,
                "category_id": int(label),
                "bbox": [round(float(v), 2) for v in box],
                "score": score,
            }
        )

    for row in truth["annotations"]:
        box, best = np.array(row["bbox"]), rng.normal(0.3, 1.8)
        for k in range(rng.integers(1, 9)):
            spread = error * (1 + 2 * bool(k))
            near = box + box[[2, 3, 2, 3]] * np.clip(rng.normal(0, spread, 4), -0.8, 0.8)
            label = row["category_id"] if rng.random() < 0.8 else rng.integers(1, len(CLASSES) + 1)
            add(row["image_id"], label, near, best - bool(k) * rng.uniform(0, 2.5))
    for image in truth["images"]:
        for _ in range(rng.poisson(8)):
            box = [*rng.uniform(0, 350, 2), *rng.uniform(10, 150, 2)]
            add(image["id"], rng.integers(1, len(CLASSES) + 1), box, rng.normal(-2.5, 1.3))
    return rows


def exported(rows, cut=None, nms=None, cap=None, across_classes=False):
    by_image = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row["score"]):
        better = by_image[row["image_id"]]
        if row["score"] < (cut or 0) or len(better) == cap:
            continue
        rivals = [
            b["bbox"] for b in better if nms and (across_classes or b["category_id"] == row["category_id"])
        ]
        if not rivals or coco_mask.iou([row["bbox"]], rivals, [0] * len(rivals)).max() <= nms:
            better.append(row)
    kept = {id(row) for better in by_image.values() for row in better}
    return [row for row in rows if id(row) in kept]


def edited(truth, edit):
    """`edit` gives an annotation's new fields, or None to drop it."""
    edits = ((row, edit(row)) for row in truth["annotations"])
    return truth | {"annotations": [row | new for row, new in edits if new is not None]}


def on_images(truth, rows, wanted):
    images = [image for image in truth["images"] if wanted(image["id"])]
    truth = edited(truth, lambda row: {} if wanted(row["image_id"]) else None) | {"images": images}
    return truth, [row for row in rows if wanted(row["image_id"])]


def of_classes(truth, rows, wanted):
    categories = [category for category in truth["categories"] if wanted(category["id"])]
    truth = edited(truth, lambda row: {} if wanted(row["category_id"]) else None) | {"categories": categories}
    return truth, [row for row in rows if wanted(row["category_id"])]


def converted_sample():
    """The sample's second pipeline, with the keys that pycocotools needs."""
    truth, rows = (json.loads(path.read_text("utf-8")) for path in (CONVERTED_TRUTH, CONVERTED_RESULTS))
    return edited(truth, lambda row: {"iscrowd": 0, "area": row["bbox"][2] * row["bbox"][3]}), rows
