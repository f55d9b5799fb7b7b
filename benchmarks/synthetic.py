"""Seeded, simulated inputs for the benchmarks. Files are written once, under benchmarks/data."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from aplens.geometry import OrientedBoxes

FOLDER = Path(__file__).with_name("data")
WIDTH, HEIGHT = 640, 480
POSE = np.random.default_rng(0).random((17, 2))


@dataclass(frozen=True)
class Shape:
    images: int
    detections: int  # for each image
    objects: float  # for each image, on average
    classes: int
    task: str = "boxes"  # or "masks", "keypoints", "oriented" or "lvis"
    largest: float = 320.0  # the longest side of a box


SHAPES = {
    "tiny": Shape(20, 10, 3, 3),
    "standard": Shape(5_000, 100, 7.3, 80),
    "tenfold": Shape(50_000, 100, 7.3, 80),
    "many-classes": Shape(5_000, 100, 12, 1_200),
    "one-class": Shape(5_000, 100, 7.3, 1),
    "crowded": Shape(100, 3_000, 1_000, 3, largest=30.0),
    "masks": Shape(1_000, 100, 7.3, 80, "masks"),
}
TASKS = {
    "keypoints": Shape(5_000, 20, 2.2, 1, "keypoints"),
    "oriented": Shape(5_000, 100, 12, 15, "oriented"),
    "lvis": Shape(20_000, 300, 12, 1_200, "lvis"),
}
INPUTS = SHAPES | TASKS


def switches(name):
    """Those that `aplens.load` needs for this input. It finds the other tasks by itself."""
    return {switch: True for switch in ("masks", "keypoints") if INPUTS[name].task == switch}


def random_boxes(rng, count, shape):
    size = np.exp(rng.uniform(np.log(8), np.log(shape.largest), (count, 1))) * rng.uniform(0.6, 1, (count, 2))
    return np.hstack([rng.random((count, 2)) * ([WIDTH, HEIGHT] - size), size])


def random_labels(rng, count, shape):
    """Long-tailed: the k-th class is 1/k as common as the first."""
    weight = 1 / np.arange(1, shape.classes + 1)
    return rng.choice(shape.classes, count, p=weight / weight.sum())


def simulate(shape, seed=0):
    """Columns of objects and of detections. About a quarter of the detections lie near an object."""
    rng = np.random.default_rng(0)
    per_image = rng.poisson(shape.objects, shape.images)
    home = np.repeat(np.arange(shape.images), per_image)
    box, label = random_boxes(rng, len(home), shape), random_labels(rng, len(home), shape)
    objects = {"image": home, "label": label, "box": box.round(2), "crowd": rng.random(len(home)) < 0.01}

    rng = np.random.default_rng([1, seed])
    image = np.repeat(np.arange(shape.images), shape.detections)
    count = len(image)
    aimed = rng.random(count) < np.minimum(0.8, 3.5 * per_image[image] / shape.detections)
    target = (np.cumsum(per_image) - per_image)[image] + (rng.random(count) * per_image[image]).astype(int)
    target = np.minimum(target, len(home) - 1)
    error = rng.uniform(0.02, 0.3, (count, 1))
    near = box[target] + rng.normal(0, 1, (count, 4)) * error * np.tile(box[target, 2:], 2) * 0.7
    near[:, 2:] = np.maximum(near[:, 2:], 2)
    right_class = aimed & (rng.random(count) < 0.85)
    quality = np.where(right_class, 1.5 - 12 * error[:, 0], -3)
    detections = {
        "image": image,
        "label": np.where(right_class, label[target], random_labels(rng, count, shape)),
        "box": np.where(aimed[:, None], near, random_boxes(rng, count, shape)).round(2),
        "score": (1 / (1 + np.exp(-quality - rng.normal(0, 1.2, count)))).round(5),
    }
    return objects, detections


def ellipse(box):
    x, y, w, h = box
    angle = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    return (
        np.stack([x + w / 2 * (1 + np.cos(angle)), y + h / 2 * (1 + np.sin(angle))], 1)
        .round(2)
        .ravel()
        .tolist()
    )


def pose(box, rng, is_object):
    """Points at the same places in every box. Three objects in ten have none labelled."""
    xy = (box[:2] + POSE * box[2:]).round(2)
    if not is_object:
        return {"keypoints": np.column_stack([xy, np.ones(17)]).ravel().tolist()}
    labelled = (rng.random(17) < 0.8) & (rng.random() < 0.7)
    points = np.column_stack([xy, np.full(17, 2)]) * labelled[:, None]
    return {"keypoints": points.ravel().tolist(), "num_keypoints": int(labelled.sum())}


def turned(box, angle):
    """`obb` is hotcoco's form of the same box. `bbox` stays unturned, so that every tool takes its area."""
    x, y, w, h = box
    numbers = [x + w / 2, y + h / 2, w, h, angle]
    return {"obb": numbers, "poly": OrientedBoxes.from_centres(np.array(numbers)).corners.ravel().tolist()}


def federate(truth, shape, rng):
    """LVIS' fields: seven absent classes for each image, and one in ten of the others partly labelled."""
    present = {image["id"]: set() for image in truth["images"]}
    for annotation in truth["annotations"]:
        present[annotation["image_id"]].add(annotation["category_id"])
        del annotation["iscrowd"]
    for image, own in zip(truth["images"], present.values(), strict=True):
        image["neg_category_ids"] = sorted(set(rng.integers(1, shape.classes + 1, 7).tolist()) - own)
        image["not_exhaustive_category_ids"] = [key for key in sorted(own) if rng.random() < 0.1]
    for k, category in enumerate(truth["categories"]):
        category["frequency"] = "fcr"[3 * k // shape.classes]


def rows_of(columns):
    return zip(*(column.tolist() for column in columns.values()), strict=True)


def coco_pair(name, seed=0):
    """The paths of a ground truth and its results. Another seed is another run on the same truth."""
    shape = INPUTS[name]
    truth_path, results_path = FOLDER / name / "gt.json", FOLDER / name / f"results-{seed}.json"
    if results_path.exists():
        return truth_path, results_path
    objects, detections = simulate(shape, seed)
    rng = np.random.default_rng(2)

    def geometry(image, box, is_object):
        if shape.task == "keypoints":
            return {"bbox": box} | pose(np.array(box), rng, is_object)
        if shape.task == "oriented":  # the things in one image point much the same way
            return {"bbox": box} | turned(box, round(image % 3 + rng.normal(0, 0.07), 4))
        if shape.task != "masks":
            return {"bbox": box}
        if is_object:
            return {"segmentation": [ellipse(box)]}
        rle = coco_mask.frPyObjects([ellipse(box)], HEIGHT, WIDTH)[0]
        return {"segmentation": {"size": rle["size"], "counts": rle["counts"].decode()}}

    truth = {
        "info": {},
        "images": [
            {"id": k + 1, "file_name": f"{k + 1:06}.jpg", "width": WIDTH, "height": HEIGHT}
            for k in range(shape.images)
        ],
        "categories": [{"id": k + 1, "name": f"class {k + 1}"} for k in range(shape.classes)],
        "annotations": [
            {"id": k + 1, "image_id": image + 1, "category_id": label + 1, "bbox": box, "iscrowd": int(crowd)}
            | {"area": round(box[2] * box[3] * (np.pi / 4 if shape.task == "masks" else 1), 2)}
            | geometry(image, box, True)
            for k, (image, label, box, crowd) in enumerate(rows_of(objects))
        ],
    }
    if shape.task == "lvis":
        federate(truth, shape, rng)
    results = [
        {"image_id": image + 1, "category_id": label + 1, **geometry(image, box, False), "score": score}
        for image, label, box, score in rows_of(detections)
    ]
    truth_path.parent.mkdir(parents=True, exist_ok=True)
    truth_path.write_text(json.dumps(truth))
    results_path.write_text(json.dumps(results))
    return truth_path, results_path


def label_folders():
    """The standard input as 5,000 YOLO labels, 5,000 YOLO results and 5,000 VOC files."""
    root = FOLDER / "folders"
    folders = {name: root / name for name in ("labels", "predictions", "Annotations")}
    if root.exists():
        return folders
    shape = SHAPES["standard"]
    texts = {name: [[] for _ in range(shape.images)] for name in folders}

    def yolo(label, box):
        x, y, w, h = box
        return (
            f"{label} {(x + w / 2) / WIDTH:.6f} {(y + h / 2) / HEIGHT:.6f} {w / WIDTH:.6f} {h / HEIGHT:.6f}"
        )

    objects, detections = simulate(shape)
    for image, label, (x, y, w, h), _ in rows_of(objects):
        texts["labels"][image].append(yolo(label, (x, y, w, h)))
        texts["Annotations"][image].append(
            "<object><name>class "
            f"{label + 1}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
            f"<xmax>{x + w:.2f}</xmax><ymax>{y + h:.2f}</ymax></bndbox></object>"
        )
    for image, label, box, score in rows_of(detections):
        texts["predictions"][image].append(f"{yolo(label, box)} {score}")
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    for name, folder in folders.items():
        folder.mkdir(parents=True)
        for image, lines in enumerate(texts[name], 1):
            if name == "Annotations":
                (folder / f"{image:06}.xml").write_text(f"<annotation>{size}{''.join(lines)}</annotation>")
            else:
                (folder / f"{image:06}.txt").write_text("\n".join(lines))
    (root / "classes.txt").write_text("\n".join(f"class {k + 1}" for k in range(shape.classes)))
    return folders
