"""Simulated poses, oriented boxes and partly labelled images, as the batches of a training loop."""

import numpy as np

import aplens

PAW_SIGMAS = (0.1, 0.15, 0.2, 0.25, 0.3)


def gathered(batches, *arguments, **options):
    evaluator = aplens.Evaluator(*arguments, **options)
    evaluator.update(*batches)
    return evaluator


def batches(draw, images=30, seed=0):
    """`draw(rng, centres)` gives the fields of the objects there, and of a detection for each."""
    rng, predictions, targets = np.random.default_rng(seed), [], []
    for image in range(images):
        truth, found = draw(rng, rng.uniform(100, 900, (4, 2)))
        labels = rng.integers(1, 4, 4)
        guessed = np.where(rng.random(4) < 0.8, labels, rng.integers(1, 5, 4))
        targets.append(truth | {"labels": labels, "image_id": image + 1})
        predictions.append(found | {"labels": guessed, "scores": rng.random(4) ** 2})
    return predictions, targets


def poses(count=17, **options):
    def draw(rng, centres):
        xy = centres[:, None] + rng.uniform(-50, 50, (4, count, 2))
        visibility = 2.0 * (rng.random((4, count, 1)) < 0.8) * (rng.random((4, 1, 1)) < 0.9)
        truth = {
            "keypoints": np.dstack([xy * (visibility > 0), visibility]),
            "boxes": np.hstack([centres - 50, centres + 50]),
            "area": rng.uniform(4000, 9900, 4),
            "iscrowd": rng.random(4) < 0.05,
        }
        return truth, {"keypoints": xy + rng.normal(0, 1, xy.shape) * rng.uniform(1, 7, (4, 1, 1))}

    return batches(draw, **options)


def ships(**options):
    def draw(rng, centres):
        boxes = np.column_stack([centres, rng.uniform((60, 15, 0), (120, 30, np.pi), (4, 3))])
        found = boxes + rng.normal(0, 1, (4, 5)) * (3, 3, 4, 2, 0.05)
        return {"boxes": boxes, "difficult": rng.random(4) < 0.1}, {"boxes": found}

    return batches(draw, **options)


def partly_labelled(groups=False, **options):
    """With LVIS' two lists or, with `groups`, as Open Images has them."""

    def draw(rng, centres):
        boxes = np.hstack([centres - 40, centres + 40])
        truth = {"boxes": boxes, "neg_category_ids": [4] * (rng.random() < 0.4)}
        if groups:
            truth["iscrowd"] = rng.random(4) < 0.25
        else:
            truth["not_exhaustive_category_ids"] = [1] * (rng.random() < 0.4)
        return truth, {"boxes": boxes + rng.normal(0, 9, (4, 4))}

    return batches(draw, **options)


# Each kind of data, with the options that load its saved files.
KINDS = {
    "people": (lambda: gathered(poses(), keypoints=True), {"keypoints": True}),
    "paws": (lambda: gathered(poses(5), keypoints=True, sigmas=PAW_SIGMAS), {"keypoints": True}),
    "paws without sigmas": (lambda: gathered(poses(5), "ultralytics", keypoints=True), {"keypoints": True}),
    "ships": (lambda: gathered(ships(), "dota", oriented=True), {}),
    "lvis": (lambda: gathered(partly_labelled(), "lvis", frequency={1: "r", 2: "c", 3: "f"}), {}),
    "open-images": (lambda: gathered(partly_labelled(groups=True), "open-images"), {}),
}


def dataset(kind):
    return KINDS[kind][0]().dataset()
