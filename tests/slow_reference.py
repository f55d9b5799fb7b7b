"""Every rule, written the slow and obvious way. It shares no code with the engine.

It takes COCO's rows. A row that has "pixels", an array of booleans, is a mask; any other is a box.
"""

import math

import numpy as np

SIZES = {"all": (0, math.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}


def trapezoid(y, x):
    """numpy calls it `trapz` before 2.0, and `trapezoid` since."""
    return sum((x[k] - x[k - 1]) * (y[k] + y[k - 1]) / 2 for k in range(1, len(x)))


def area(row, extra=0):
    if "pixels" in row:
        return np.count_nonzero(row["pixels"])
    return (row["bbox"][2] + extra) * (row["bbox"][3] + extra)


def intersection(detection, truth, extra):
    if "pixels" in detection:
        return np.count_nonzero(detection["pixels"] & truth["pixels"])
    (x, y, w, h), (u, v, s, t) = detection["bbox"], truth["bbox"]
    width, height = min(x + w, u + s) - max(x, u) + extra, min(y + h, v + t) - max(y, v) + extra
    return max(width, 0) * max(height, 0)


def overlap(detection, truth, extra=0, by_detection_area=False):
    inside, own = intersection(detection, truth, extra), area(detection, extra)
    if not inside:
        return 0
    return inside / own if by_detection_area else inside / (own + area(truth, extra) - inside)


def selected(results, rules):
    rows = [r for r in results if rules.score_floor is None or r["score"] > rules.score_floor]
    rows = [r for r in rows if rules.zero_area == "keep" or area(r) > 0]
    rows.sort(key=lambda r: (-r["score"], 0 if rules.equal_scores == "file" else r["image_id"]))
    kept = []
    for row in rows:
        keys = ["image_id"] if rules.cap and rules.cap.per == "image" else ["image_id", "category_id"]
        rivals = [other for other in kept if all(other[key] == row[key] for key in keys)]
        if not rules.cap or len(rivals) < rules.cap.most:
            kept.append(row)
    return kept


def in_range(size, rules):
    low, high = SIZES.get(rules.size, rules.size)
    return low <= size <= high


def detection_size(row, rules):
    return row["bbox"][2] * row["bbox"][3] if rules.mask_size == "box" and "bbox" in row else area(row)


def role(annotation, rules):
    named = rules.crowd if annotation["iscrowd"] else rules.difficult if annotation["difficult"] else "normal"
    return "other size" if named == "normal" and not in_range(annotation["area"], rules) else named


def as_float(threshold, built):
    if built == "float32":
        return float(np.float32(threshold))
    if built == "linspace":
        same = [t for t in np.linspace(0.5, 0.95, 10) if math.isclose(t, threshold)]
        return same[0] if same else min(threshold, 1 - 1e-10)  # pycocotools never asks for a full 1
    return threshold


def verdict(row, objects, taken, rules, threshold):
    """True, False, or None for ignored."""
    threshold = as_float(threshold, rules.threshold_floats)
    unmatched = False if in_range(detection_size(row, rules), rules) else None

    def passing(*roles):
        found = []
        for a in objects:
            if a["image_id"] == row["image_id"] and role(a, rules) in roles:
                region = role(a, rules) == "region"
                strict = rules.iou_test == ">" or (region and rules.iou_test == "> for regions")
                iou = overlap(row, a, rules.pixels == "inclusive", region)
                if iou > threshold if strict else iou >= threshold:
                    found.append((iou, a))
        return found

    def best_of(options):
        tied = [a for iou, a in options if iou == max(iou for iou, _ in options)]
        if rules.equal_iou == "ordinary-first":
            tied.sort(key=lambda a: role(a, rules) == "rival")
        return tied[-1 if rules.equal_iou == "last" else 0]

    options = [
        (iou, a) for iou, a in passing("normal", "rival") if rules.matcher == "any" or a["id"] not in taken
    ]
    if options:
        best = best_of(options)
        if role(best, rules) == "rival":
            return None
        if best["id"] not in taken:
            taken.add(best["id"])
            return unmatched if best["id"] == 0 and rules.id_zero == "miss" else True

    # As in pycocotools, an object of another size is used up only if it is the best of the excuses.
    roles = ["region", "other size"] if passing("normal") else ["region", "other size", "fallback"]
    excuses = [(iou, a) for iou, a in passing(*roles) if a["id"] not in taken]
    if not excuses:
        return unmatched
    if role(best := best_of(excuses), rules) == "other size":
        taken.add(best["id"])
    return None


def recall_levels(points, built):
    last = points - 1
    if built == "exact":
        return [k / last for k in range(points)]
    if built == "step":
        return [k * (1 / last) for k in range(last)] + [1]
    step = float(np.float32(1 / last)) if built == "float32" else 1 / last
    levels = [k * step if k < last / 2 else 1 - (last - k) * step for k in range(points)]
    return [float(np.float32(level)) for level in levels] if built == "float32" else levels


def average_precision(hits, objects, integration, recall_grid="step"):
    recall = [sum(hits[: k + 1]) / objects for k in range(len(hits))]
    precision = [sum(hits[: k + 1]) / (k + 1) for k in range(len(hits))]
    envelope = [max(precision[k:]) for k in range(len(hits))]
    if not hits:
        return 0
    if integration == "area":
        return sum(height for height, hit in zip(envelope, hits, strict=True) if hit) / objects
    if integration == "tutorial-trapezoid":
        return trapezoid(envelope, recall)
    if integration in ("drop", "ramp"):
        tail = [recall[-1], 1] if integration == "drop" else [1]
        grid = recall_levels(101, recall_grid)
        return trapezoid(np.interp(grid, [0, *recall, *tail], [1, *envelope, *[0] * len(tail)]), grid)
    points = int(integration.split("-")[0])
    at = [
        [p for p, r in zip(precision, recall, strict=True) if r >= level]
        for level in recall_levels(points, recall_grid)
    ]
    return sum(max(reached, default=0) for reached in at) / points


def judge(truth, results, rules, category, threshold):
    """The score and the verdict of each point of a class's curve, and how many objects count."""
    objects = [a for a in truth["annotations"] if a["category_id"] == category]
    taken = set()
    judged = [
        (r["score"], verdict(r, objects, taken, rules, threshold))
        for r in selected(results, rules)
        if r["category_id"] == category
    ]
    judged = [(score, hit) for score, hit in judged if hit is not None]
    if rules.equal_scores in ("tp-first", "fp-first"):
        judged.sort(key=lambda pair: (-pair[0], pair[1] == (rules.equal_scores == "fp-first")))
    return judged, sum(role(a, rules) == "normal" for a in objects)


def class_ap(truth, results, rules, category, threshold):
    judged, counted = judge(truth, results, rules, category, threshold)
    if counted:
        return average_precision([hit for _, hit in judged], counted, rules.integration, rules.recall_grid)
    return (
        0
        if rules.classes == "declared" or (rules.classes == "objects-or-detections" and judged)
        else math.nan
    )


def ap_by_threshold(truth, results, rules):
    """A row for each threshold, and a column for each class."""
    return np.array(
        [[class_ap(truth, results, rules, c["id"], t) for c in truth["categories"]] for t in rules.thresholds]
    )


def mean_ap(truth, results, rules):
    return np.nanmean(ap_by_threshold(truth, results, rules), axis=1).mean()
