"""Every rule, written the slow and obvious way. It shares no code with the engine.

It takes COCO's rows. A row that has "pixels", an array of booleans, is a mask. One with "keypoints" is a
pose, one with "poly" an oriented box, and any other a box.
"""

import math
from functools import cache
from itertools import combinations

import numpy as np
import shapely

SIZES = {"all": (0, math.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}
CAP_KEYS = {"image": ["image_id"], "class": ["image_id", "category_id"], "dataset": ["category_id"]}
SIGMAS = [s / 1000 for s in (26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89)]


def trapezoid(y, x):
    """numpy calls it `trapz` before 2.0, and `trapezoid` since."""
    return sum((x[k] - x[k - 1]) * (y[k] + y[k - 1]) / 2 for k in range(1, len(x)))


def polygon(corners):
    """What the outline encloses. That of a bow tie is its two triangles."""
    return shapely.make_valid(shapely.Polygon(np.reshape(corners, (4, 2))))


def gaussian(corners):
    """The mean and the covariance of the smallest rectangle around the corners."""
    points = np.reshape(corners, (4, 2))
    rectangles = []
    for a, b in combinations(points, 2):
        along = (b - a) / np.linalg.norm(b - a)
        axes = np.array([along, [-along[1], along[0]]])
        low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
        covariance = axes.T @ np.diag((high - low) ** 2 / 12) @ axes
        rectangles.append(((high - low).prod(), (low + high) / 2 @ axes, covariance))
    return min(rectangles, key=lambda rectangle: rectangle[0])[1:]


def probiou(first, second):
    """Of two Gaussians."""
    apart, both = first[0] - second[0], (first[1] + second[1]) / 2
    spreads = np.linalg.det(both) / math.sqrt(np.linalg.det(first[1]) * np.linalg.det(second[1]))
    bhattacharyya = apart @ np.linalg.inv(both) @ apart / 8 + math.log(spreads) / 2
    return 1 - math.sqrt(max(1 - math.exp(-bhattacharyya), 0))


def points_of(row):
    return [row["keypoints"][k : k + 3] for k in range(0, len(row["keypoints"]), 3)]


def is_unlabelled(annotation):
    return "keypoints" in annotation and not any(annotation["keypoints"][2::3])


def oks(detection, truth, oks_area):
    x, y, w, h = truth["bbox"]
    count, size = len(points_of(truth)), truth["area"] if oks_area == "field" else 0.53 * w * h
    sigmas = SIGMAS if count == 17 else [1 / count] * count
    terms = []
    for (u, v, _), (s, t, visible), sigma in zip(points_of(detection), points_of(truth), sigmas, strict=True):
        if is_unlabelled(truth):  # the nearest point of the grown box
            s, t = min(max(u, x - w), x + 2 * w), min(max(v, y - h), y + 2 * h)
        elif not visible:
            continue
        terms.append(math.exp(-((u - s) ** 2 + (v - t) ** 2) / (8 * sigma**2 * size)))
    return sum(terms) / len(terms)


_polygon, _gaussian = cache(polygon), cache(gaussian)


def area(row, extra=0):
    if "poly" in row:
        return _polygon(tuple(row["poly"])).area
    if "pixels" in row:
        return np.count_nonzero(row["pixels"])
    return (row["bbox"][2] + extra) * (row["bbox"][3] + extra)


def intersection(detection, truth, extra):
    if "poly" in detection:
        own, other = _polygon(tuple(detection["poly"])), _polygon(tuple(truth["poly"]))
        return own.area if other.covers(own) else own.intersection(other).area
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


def similarity(detection, truth, rules, is_region):
    if "keypoints" in detection:
        return oks(detection, truth, rules.oks_area)
    if "poly" in detection and rules.rotated_iou == "probiou" and not is_region:
        return probiou(_gaussian(tuple(detection["poly"])), _gaussian(tuple(truth["poly"])))
    return overlap(detection, truth, rules.pixels == "inclusive", is_region)


def image_of(row, truth):
    return next(image for image in truth["images"] if image["id"] == row["image_id"])


def was_checked(row, truth):
    """A ground truth that lists no negative classes has every class checked everywhere."""
    if not any("neg_category_ids" in image for image in truth["images"]):
        return True
    present = [a["category_id"] for a in truth["annotations"] if a["image_id"] == row["image_id"]]
    return row["category_id"] in present + image_of(row, truth)["neg_category_ids"]


def selected(truth, results, rules):
    rows = [r for r in results if rules.score_floor is None or r["score"] > rules.score_floor]
    rows = [r for r in rows if rules.zero_area == "keep" or "keypoints" in r or area(r) > 0]
    rows.sort(key=lambda r: (-r["score"], 0 if rules.equal_scores == "file" else r["image_id"]))
    kept = []
    for row in rows:
        keys = CAP_KEYS[rules.cap.per] if rules.cap else []
        rivals = [other for other in kept if all(other[key] == row[key] for key in keys)]
        if not rules.cap or len(rivals) < rules.cap.most:
            kept.append(row)
    return [row for row in kept if rules.unverified == "count" or was_checked(row, truth)]


def in_range(size, rules):
    low, high = SIZES.get(rules.size, rules.size)
    return low <= size <= high


def object_size(annotation, rules):
    return (
        annotation["area"] if rules.object_size == "field" else annotation["bbox"][2] * annotation["bbox"][3]
    )


def detection_size(row, rules):
    return (
        row["bbox"][2] * row["bbox"][3]
        if rules.mask_size == "box" and "segmentation" in row and "bbox" in row
        else area(row)
    )


def role(annotation, rules):
    if annotation["iscrowd"]:
        named = rules.crowd
    elif is_unlabelled(annotation):
        by_ultralytics = "missed" if annotation.get("in_yolo_labels") else "drop"
        named = {"ignore": "excuses one", "drop": "drop", "drop-unless-yolo": by_ultralytics}[
            rules.unlabelled
        ]
    else:
        named = rules.difficult if annotation["difficult"] else "normal"
    if in_range(object_size(annotation, rules), rules):
        return named
    return {"normal": "excuses one", "group": "region", "missed": "drop"}.get(named, named)


def as_float(threshold, built):
    if built == "float32":
        return float(np.float32(threshold))
    if built == "linspace":
        same = [t for t in np.linspace(0.5, 0.95, 10) if math.isclose(t, threshold)]
        return same[0] if same else min(threshold, 1 - 1e-10)  # pycocotools never asks for a full 1
    return threshold


def verdict(row, image, objects, taken, rules, threshold):
    """True, False, or None for ignored."""
    threshold = as_float(threshold, rules.threshold_floats)
    unmatched = False if in_range(detection_size(row, rules), rules) else None
    if rules.not_exhaustive == "ignore" and row["category_id"] in image.get(
        "not_exhaustive_category_ids", []
    ):
        unmatched = None

    def passing(*roles):
        found = []
        for a in objects:
            if a["image_id"] == row["image_id"] and role(a, rules) in roles:
                region = role(a, rules) in ("region", "group")
                strict = rules.iou_test == ">" or (region and rules.iou_test == "> for regions")
                iou = similarity(row, a, rules, region)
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

    # As in pycocotools, an object that excuses one is used up only if it is the best of the excuses.
    roles = ["region", "group", "excuses one"] + ([] if passing("normal") else ["fallback"])
    excuses = [
        (iou, a) for iou, a in passing(*roles) if role(a, rules) != "excuses one" or a["id"] not in taken
    ]
    if not excuses:
        return unmatched
    best = best_of(excuses)
    finds_group = role(best, rules) == "group" and best["id"] not in taken
    taken.add(best["id"])
    return True if finds_group else None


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
        (r["score"], verdict(r, image_of(r, truth), objects, taken, rules, threshold))
        for r in selected(truth, results, rules)
        if r["category_id"] == category
    ]
    judged = [(score, hit) for score, hit in judged if hit is not None]
    if rules.equal_scores in ("tp-first", "fp-first"):
        judged.sort(key=lambda pair: (-pair[0], pair[1] == (rules.equal_scores == "fp-first")))
    return judged, sum(role(a, rules) in ("normal", "group", "missed") for a in objects)


def class_ap(truth, results, rules, category, threshold):
    if rules.oks_sigmas == "none" and any(
        len(a.get("keypoints", [])) not in (0, 3 * 17) for a in truth["annotations"]
    ):
        return math.nan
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
