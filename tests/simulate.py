"""Seeded COCO-style pairs that are small, and full of awkward cases."""

import json
import random

import numpy as np
from pycocotools import mask as coco_mask

import aplens
from aplens._util.files import MemoryPath

WIDTH, HEIGHT = 200, 160


def awkward_pair(seed, flags=True, tied=True, images=6):
    """Boxes on a coarse grid, so that IoUs tie and sit on thresholds; with crowds and empty images."""
    rng = random.Random(seed)

    def box():
        sizes = [8, 16, 32, 32, 40, 64, 96, 104]
        return [rng.randrange(0, 64, 8), rng.randrange(0, 48, 8), rng.choice(sizes), rng.choice(sizes)]

    def near(other):
        return [max(value + rng.choice([0, 0, 0, 4, -4, 8]), 0) for value in other]

    def score():
        return rng.choice([0.2, 0.5, 0.5, 0.9, round(rng.random(), 3)]) if tied else rng.random()

    ids = rng.sample(range(1, 1000), images)
    annotations, results = [], []
    for image in ids:
        place = box()
        for _ in range(rng.choice([0, 2, 5, 8])):
            place = rng.choice([box(), near(place), place])
            row = {"image_id": image, "category_id": rng.choice([1, 1, 3, 7]), "bbox": place}
            crowd, difficult = (int(flags and rng.random() < 0.15) for _ in range(2))
            area = place[2] * place[3] * rng.choice([1, 1, 0.6])
            annotations.append(
                row | {"id": len(annotations) + 1, "area": area, "iscrowd": crowd, "difficult": difficult}
            )
            for _ in range(rng.choice([0, 1, 1, 3])):
                wrong = {"category_id": rng.choice([1, 3, 7, 9])} if rng.random() < 0.2 else {}
                results.append(row | wrong | {"bbox": near(place), "score": score()})
        for _ in range(rng.choice([0, 3])):
            results.append(
                {"image_id": image, "category_id": rng.choice([1, 3, 9]), "bbox": box(), "score": score()}
            )
    rng.shuffle(results)
    truth = {
        "info": {},
        "images": [
            {"id": k, "file_name": f"{k + 2000:06}.jpg", "width": WIDTH, "height": HEIGHT} for k in ids
        ],
        "categories": [
            {"id": k, "name": name}
            for k, name in {1: "dog", 3: "café table", 7: "tv", 9: "kite", 12: "bus"}.items()
        ],
        "annotations": annotations,
    }
    return truth, results


def with_masks(truth, results, keep_boxes=False):
    """Each box becomes a shape: polygons for objects, raw runs for crowds, compressed runs for results."""

    def polygon(box):
        x, y, w, h = box
        return [x, y, x + w, y + h / 4, x + 0.8 * w, y + h, x + w / 5, y + 0.9 * h]

    def rle(box):
        return coco_mask.frPyObjects([polygon(box)], HEIGHT, WIDTH)[0]

    def raw_runs(box):
        x, y, w, h = box
        pixels = np.zeros((HEIGHT, WIDTH), int)
        pixels[y : y + h, x : x + w] = 1
        edges = np.flatnonzero(np.diff(pixels.ravel("F"), prepend=0))
        return {"size": [HEIGHT, WIDTH], "counts": np.diff(edges, prepend=0, append=pixels.size).tolist()}

    annotations = [
        a | {"segmentation": raw_runs(a["bbox"]) if a["iscrowd"] else [polygon(a["bbox"])]}
        for a in truth["annotations"]
    ]
    masked = [
        {key: value for key, value in row.items() if keep_boxes or key != "bbox"}
        | {"segmentation": {"size": [HEIGHT, WIDTH], "counts": rle(row["bbox"])["counts"].decode()}}
        for row in results
    ]
    return truth | {"annotations": annotations}, masked


def with_keypoints(truth, results, count=17, keep_boxes=True):
    """Points at fixed places in each box, so equal boxes tie. Some points and objects are unlabelled."""
    rng = random.Random(len(results))
    places = [(rng.random(), rng.random()) for _ in range(count)]

    def points(box, visibilities, error=0):
        x, y, w, h = box
        flat = []
        for (u, v), visibility in zip(places, visibilities, strict=True):
            at = [x + w * (u + rng.gauss(0, error)), y + h * (v + rng.gauss(0, error))]
            flat += [*at, visibility] if visibility else [0, 0, 0]
        return flat

    def annotation(row):
        choices = rng.choice([[0], [2], [0, 1, 2], [0, 2, 2]])
        visibilities = [rng.choice(choices) for _ in places]
        labelled = sum(map(bool, visibilities))
        return row | {"keypoints": points(row["bbox"], visibilities), "num_keypoints": labelled}

    posed = [
        {key: value for key, value in row.items() if keep_boxes or key != "bbox"}
        | {"keypoints": points(row["bbox"], [1] * count, rng.choice([0, 0.03, 0.1]))}
        for row in results
    ]
    return truth | {"annotations": list(map(annotation, truth["annotations"]))}, posed


def with_angles(truth, results):
    """Each box is turned about its centre. Only equal objects tie, as rounding would decide other ties."""

    def turned(row, seed):
        rng, (x, y, w, h) = random.Random(seed), row["bbox"]
        angle = 0.4 * row["image_id"] + rng.gauss(0, 0.1)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        size = np.array([w, h]) * rng.uniform(0.97, 1.03)
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2 @ turn + [x + w / 2, y + h / 2]
        upright = [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()]
        return row | {"bbox": upright, "poly": corners.ravel().tolist()}

    annotations = [turned(a, str(a["bbox"])) for a in truth["annotations"]]
    return truth | {"annotations": annotations}, [turned(row, k) for k, row in enumerate(results)]


def with_checked_classes(truth, results):
    """As in LVIS: each image lists some classes that it lacks, and some that are only partly labelled."""
    rng = random.Random(len(results))

    def listed(image):
        present = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        chosen = [c["id"] for c in truth["categories"] if rng.random() < 0.4]
        return image | {
            "neg_category_ids": [key for key in chosen if key not in present],
            "not_exhaustive_category_ids": [key for key in chosen if key in present],
        }

    categories = [c | {"frequency": "fcr"[k % 3]} for k, c in enumerate(truth["categories"])]
    return truth | {"images": list(map(listed, truth["images"])), "categories": categories}, results


def in_memory(name, content):
    return MemoryPath.file(name, (content if isinstance(content, str) else json.dumps(content)).encode())


def load(truth, results, **options):
    return aplens.load(in_memory("gt.json", truth), in_memory("results.json", results), **options)


def one_image(objects, detections):
    """From boxes, or (box, extra fields) pairs. Detections are given best score first."""

    def row(item, **fields):
        box, extra = item if isinstance(item, tuple) else (item, {})
        return {"image_id": 1, "category_id": 1, "bbox": box} | fields | extra

    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}],
        "annotations": [row(item, id=k + 1) for k, item in enumerate(objects)],
    }
    return truth, [row(item, score=round(0.9 - 0.1 * k, 2)) for k, item in enumerate(detections)]
