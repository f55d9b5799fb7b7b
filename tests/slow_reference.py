"""Every rule, written the slow and obvious way. It shares no code with the engine."""

import math

import numpy as np


def overlap(detection, truth, extra, by_detection_area):
    (x, y, w, h), (u, v, s, t) = detection, truth
    width, height = min(x + w, u + s) - max(x, u) + extra, min(y + h, v + t) - max(y, v) + extra
    if width <= 0 or height <= 0:
        return 0
    inside, own = width * height, (w + extra) * (h + extra)
    return inside / own if by_detection_area else inside / (own + (s + extra) * (t + extra) - inside)


def selected(results, rules):
    rows = [r for r in results if rules.score_floor is None or r["score"] > rules.score_floor]
    rows = [r for r in rows if rules.zero_area == "keep" or min(r["bbox"][2:]) > 0]
    rows.sort(key=lambda r: (-r["score"], 0 if rules.equal_scores == "file" else r["image_id"]))
    kept = []
    for row in rows:
        keys = ["image_id"] if rules.cap and rules.cap.per == "image" else ["image_id", "category_id"]
        rivals = [other for other in kept if all(other[key] == row[key] for key in keys)]
        if not rules.cap or len(rivals) < rules.cap.most:
            kept.append(row)
    return kept


def role(annotation, rules):
    return rules.crowd if annotation["iscrowd"] else rules.difficult if annotation["difficult"] else "normal"


def verdict(row, objects, taken, rules, threshold):
    """True, False, or None for ignored."""

    def passing(*roles):
        region = roles == ("region",)
        strict = rules.iou_test == ">" or (region and rules.iou_test == "> for regions")
        here = [a for a in objects if a["image_id"] == row["image_id"] and role(a, rules) in roles]
        scored = [(overlap(row["bbox"], a["bbox"], rules.pixels == "inclusive", region), a) for a in here]
        return [(iou, a) for iou, a in scored if (iou > threshold if strict else iou >= threshold)]

    options = [
        (iou, a) for iou, a in passing("normal", "rival") if rules.matcher == "any" or a["id"] not in taken
    ]
    if options:
        tied = [a for iou, a in options if iou == max(iou for iou, _ in options)]
        if rules.equal_iou == "ordinary-first":
            tied.sort(key=lambda a: role(a, rules) != "normal")
        best = tied[-1 if rules.equal_iou == "last" else 0]
        if role(best, rules) == "rival":
            return None
        if best["id"] not in taken:
            taken.add(best["id"])
            return True
    return None if passing("region") or (passing("fallback") and not passing("normal")) else False


def average_precision(hits, objects, integration):
    recall = [sum(hits[: k + 1]) / objects for k in range(len(hits))]
    precision = [sum(hits[: k + 1]) / (k + 1) for k in range(len(hits))]
    envelope = [max(precision[k:]) for k in range(len(hits))]
    if not hits:
        return 0
    if integration == "area":
        return sum(height for height, hit in zip(envelope, hits, strict=True) if hit) / objects
    if integration == "tutorial-trapezoid":
        return np.trapezoid(envelope, recall)
    if integration in ("drop", "ramp"):
        tail = [recall[-1], 1] if integration == "drop" else [1]
        grid = np.linspace(0, 1, 101)
        return np.trapezoid(np.interp(grid, [0, *recall, *tail], [1, *envelope, *[0] * len(tail)]), grid)
    points = int(integration.split("-")[0])
    at = [
        [p for p, r in zip(precision, recall, strict=True) if r >= level]
        for level in np.linspace(0, 1, points)
    ]
    return sum(max(reached, default=0) for reached in at) / points


def class_ap(truth, results, rules, category, threshold):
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
    if counted := sum(role(a, rules) == "normal" for a in objects):
        return average_precision([hit for _, hit in judged], counted, rules.integration)
    return (
        0
        if rules.classes == "declared" or (rules.classes == "objects-or-detections" and judged)
        else math.nan
    )
