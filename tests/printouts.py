"""What other tools print: live pycocotools, and a slow version of Ultralytics' table."""

import copy
import io
import json
from contextlib import redirect_stdout
from itertools import pairwise

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import aplens
import aplens_samples as samples


def scenes_json():
    return tuple(json.loads(path.read_text("utf-8")) for path in (samples.SCENES_TRUTH, samples.DETECTOR_A))


def pycocotools_run(truth, results, kind="bbox", **params):
    """Its `stats`, and all that it prints."""
    with redirect_stdout(io.StringIO()) as printed:
        gt = COCO()
        gt.dataset = copy.deepcopy(truth)
        gt.createIndex()
        run = COCOeval(gt, gt.loadRes(copy.deepcopy(results)), kind)
        vars(run.params).update(params)
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run.stats, printed.getvalue()


def _read_at(points, confidence, above_all):
    """On the straight line between the two (score, value) points around a confidence."""
    if not points:
        return 0.0
    if confidence > points[0][0]:
        return above_all
    for (high, before), (low, after) in pairwise(points):
        if high >= confidence > low:
            return before + (after - before) * (high - confidence) / (high - low)
    return points[-1][1]


def ultralytics_rows(data, preset="ultralytics"):
    """P, R, mAP50 and mAP50-95 for "all" and for each class with objects."""
    result, curves = aplens.evaluate(data, preset), {}
    for name, objects in zip(data.classes.labels, result.objects, strict=True):
        counted = result.matches(name).dropna(subset="rank")
        hits = np.cumsum(counted["verdict"] == "TP").tolist()
        precisions = [(score, hits[k] / (k + 1)) for k, score in enumerate(counted["score"])]
        recalls = [(score, hits[k] / max(objects, 1)) for k, score in enumerate(counted["score"])]
        if objects:
            curves[name] = [
                (_read_at(precisions, k / 999, 1), _read_at(recalls, k / 999, 0)) for k in range(1000)
            ]
    f1 = np.mean([[2 * p * r / (p + r) if r else 0 for p, r in own] for own in curves.values()], axis=0)
    best = max(range(1000), key=lambda k: f1[np.clip(np.arange(k - 50, k + 51), 0, 999)].sum())
    rows = {}
    for name, own in curves.items():
        by_threshold = result.ap_by_threshold[:, data.classes.find(name)]
        rows[name] = [*own[best], by_threshold[0], by_threshold.mean()]
    return {"all": np.mean(list(rows.values()), axis=0).tolist(), **rows}


def ultralytics_table(data, second=None, preset="ultralytics"):
    """With `second`, a dataset of masks or keypoints, it has their four columns too."""
    parts = [ultralytics_rows(own, preset) for own in (data, second) if own]
    titles = ["Class", "Images", "Instances"]
    for own in ["Box", *([{"masks": "Mask", "keypoints": "Pose"}[second.geometry.key]] if second else [])]:
        titles += [f"{own}(P", "R", "mAP50", "mAP50-95)"]
    lines = [f"{titles[0]:>22}" + "".join(f"{title:>11}" for title in titles[1:])]
    lines[0] += ": 100%|██████████| 5/5 [00:02<00:00,  2.31it/s]"
    counts = dict(zip(data.classes.labels, aplens.evaluate(data, preset).objects, strict=True))
    for name in parts[0]:
        cells = "".join(f"{value:11.3g}" for rows in parts for value in rows[name])
        lines.append(f"{name:>22}{len(data.images):11}{counts.get(name, sum(counts.values())):11}{cells}")
    return "\n".join(
        [*lines, "Speed: 0.2ms preprocess, 4.1ms inference, 0.0ms loss, 1.3ms postprocess per image"]
    )
