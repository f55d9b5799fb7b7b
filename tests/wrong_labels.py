"""A good but imperfect simulated detector, and a ground truth with planted label errors."""

import numpy as np

from tests.slow_reference import overlap

KINDS = ("missing label", "other class", "bad fit", "written twice")
WIDTH, HEIGHT, CLASSES = 640, 480, 8


def planted_pair(seed, errors=50, images=200):
    """The truth, the results, and each planted error as its kind and the label that would be right."""
    rng = np.random.default_rng(seed)

    def anywhere():
        size = np.exp(rng.uniform(np.log(24), np.log(220))) * rng.uniform(0.6, 1, 2)
        return np.append(rng.random(2) * ([WIDTH, HEIGHT] - size), size)

    def near(box, error):
        moved = box + rng.normal(0, error, 4) * np.tile(box[2:], 2)
        return np.append(moved[:2], np.maximum(moved[2:], 2))

    def another(label):
        return (label + rng.integers(1, CLASSES)) % CLASSES

    def row(image, label, box):
        return {"image_id": image, "category_id": int(label) + 1, "bbox": box.round(2).tolist()}

    def detect(image, label, box, logit):
        results.append(row(image, label, box) | {"score": float(1 / (1 + np.exp(-logit)))})

    things, results = [], []
    for image in range(1, images + 1):
        for _ in range(rng.poisson(6)):
            things.append((image, label := rng.integers(CLASSES), box := anywhere()))
            logit, fate = rng.normal(2, 1.2), rng.random()
            if fate < 0.02:  # missed
                continue
            if fate < 0.03:  # taken for another class
                detect(image, another(label), near(box, 0.05), logit - 2)
            elif fate < 0.05:  # badly placed
                detect(image, label, near(box, 0.25), logit - 2)
            else:
                detect(image, label, near(box, 0.05), logit)
            for _ in range(rng.poisson(0.6)):  # what NMS left, and second guesses
                guess = label if rng.random() < 0.6 else another(label)
                detect(image, guess, near(box, 0.15), logit - rng.uniform(1.5, 6))
        for _ in range(rng.poisson(4)):
            detect(image, rng.integers(CLASSES), anywhere(), rng.normal(-3, 1.4))

    chosen = rng.choice(len(things), errors, replace=False).tolist()
    kinds = {thing: KINDS[k % 4] for k, thing in enumerate(chosen)}
    labels = []
    for k, (image, label, box) in enumerate(things):
        right = written = row(image, label, box)
        if kinds.get(k) == "other class":
            written = row(image, another(label), box)
        while kinds.get(k) == "bad fit" and not 0.15 < overlap(written, right) < 0.45:
            written = row(image, label, near(box, 0.3))
        if kinds.get(k) != "missing label":
            labels.append(written)
        if kinds.get(k) == "written twice":
            labels.append(row(image, label, near(box, rng.choice([0, 0.03]))))
    truth = {
        "info": {},
        "images": [
            {"id": k, "file_name": f"{k}.jpg", "width": WIDTH, "height": HEIGHT} for k in range(1, images + 1)
        ],
        "categories": [{"id": k + 1, "name": f"class {k + 1}"} for k in range(CLASSES)],
        "annotations": [
            own | {"id": k + 1, "iscrowd": 0, "area": own["bbox"][2] * own["bbox"][3]}
            for k, own in enumerate(labels)
        ],
    }
    return truth, results, [(kinds[k], row(*things[k])) for k in chosen]


def found_among(table, planted):
    """How many of the planted errors these suspects show, each as its own kind and in its own place."""

    def shows(suspect, kind, right):
        prefix = "" if kind == "written twice" else "suggested "
        box = [suspect[prefix + side] for side in ("x", "y", "width", "height")]
        is_there = suspect["image"] == f"{right['image_id']}.jpg" and overlap({"bbox": box}, right) > 0.5
        return is_there and suspect[f"{prefix}class"] == f"class {right['category_id']}"

    rows = table.to_dict("records")
    return sum(
        any(row["kind"] == kind and shows(row, kind, right) for row in rows) for kind, right in planted
    )
