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
