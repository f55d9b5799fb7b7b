"""How often `check` blames sound files, and how many planted mistakes it finds. All runs are simulated."""

from collections import Counter
from dataclasses import replace

import numpy as np

import aplens
from aplens.checks import apply_repairs, repairs_up_to
from aplens.data import Classes, Dataset, Images, Instances
from aplens.geometry import Boxes
from benchmarks.table import show

# Tune `check` only on seeds below the first one here.
FIRST_SEED, SOUND_RUNS, PLANTED_RUNS = 200_000, 500, 20
SET_SIZES = (3, 10, 20, 50, 200)
SIZE = np.array([640.0, 480.0])
# Objects an image, and the shortest and longest side of a box.
SCENES = {
    "ordinary": (5, 20, 220),
    "sparse": (1, 30, 350),
    "dense and small": (80, 6, 30),
    "dense and large": (50, 90, 260),
    "fixed camera": (8, 30, 160),
    "centred": (1, 180, 400),
}
SUSPICIONS = {
    "box_layout",
    "box_scale",
    "class_mapping",
    "class_spelling",
    "inverted_scores",
    "unknown_images",
}


def random_boxes(rng, count, scene):
    size = np.exp(rng.uniform(*np.log(SCENES[scene][1:]), (count, 2)))
    place = rng.normal(0.5, 0.05, (count, 2)) if scene == "centred" else rng.random((count, 2))
    return np.hstack([place * (SIZE - size), size])


def blurred(rng, box, error):
    size = box[:, 2:] * np.exp(rng.normal(0, error, (len(box), 2)))
    centre = box[:, :2] + box[:, 2:] * (0.5 + rng.normal(0, error, (len(box), 2)))
    return np.hstack([centre - size / 2, size])


def simulate(rng, images, scene, classes, error, recall, false, confused=0.0, scores="informative", cut=0.0):
    """`error` is relative to a box's size, and `false` is the false positives for each object."""
    usual, weight = SCENES[scene][0], np.arange(1.0, classes + 1) ** -rng.choice([0, 1, 2])
    counts = np.full(images, usual) if scene in ("fixed camera", "centred") else rng.poisson(usual, images)
    image = np.repeat(np.arange(images), counts)
    box, label = (
        random_boxes(rng, len(image), scene),
        rng.choice(classes, len(image), p=weight / weight.sum()),
    )
    strays = rng.poisson(false * len(image))
    stray_box, stray_image = random_boxes(rng, strays, scene), rng.integers(images, size=strays)
    stray_label = rng.choice(classes, strays, p=weight / weight.sum())
    # A detector confuses a class with any other or with one neighbour.
    wrong = rng.integers(classes, size=len(image)) if rng.random() < 0.5 or confused > 0.5 else label ^ 1
    predicted = np.where(rng.random(len(image)) < confused, wrong % classes, label)
    if scene == "fixed camera":  # the same objects, confusions and false positives in every image
        box = blurred(rng, np.tile(box[:usual], (images, 1)), 0.01)
        label, predicted = (np.tile(column[:usual], images) for column in (label, predicted))
        place = rng.integers(max(1, min(strays, round(2 * false * usual))), size=strays)
        stray_box, stray_label = blurred(rng, stray_box[place], 0.03), stray_label[place]
    objects = Instances.of(Boxes(box), image=image, label=label)

    seen = np.flatnonzero(rng.random(len(image)) < recall)
    bias = [0, 0, *np.exp(rng.normal(0, error / 4, 2)) - 1]
    box = np.vstack([blurred(rng, box[seen] * np.add(1, bias), error), stray_box])
    image, label = np.append(image[seen], stray_image), np.append(predicted[seen], stray_label)
    score = np.append(rng.beta(4, 2, len(seen)), rng.beta(1.5, 4, strays))
    copies = np.flatnonzero(rng.random(len(box)) < rng.choice([0, 0, 0.5]))  # what NMS left over
    box, score = np.vstack([box, blurred(rng, box[copies], 0.15)]), np.append(score, 0.6 * score[copies])
    score = {"informative": score, "random": rng.random(len(box)), "equal": np.ones(len(box))}[scores]
    detections = Instances.of(
        Boxes(box), image=np.append(image, image[copies]), label=np.append(label, label[copies]), score=score
    )
    names = tuple(f"class {k + 1}" for k in range(classes))
    return Dataset(
        Images.plain(range(1, images + 1), np.tile(SIZE, (images, 1))),
        Classes(names if rng.random() < 0.3 else tuple(range(1, classes + 1)), names, np.ones(classes, bool)),
        objects,
        detections.take(score >= cut),
    )


def sound_run(seed):
    """The scene's name, and the files of a detector that is anything from good to useless."""
    rng, scene = np.random.default_rng(seed), list(SCENES)[seed % len(SCENES)]
    return scene, simulate(
        rng,
        images=round(np.exp(rng.uniform(np.log(3), np.log(200)))),
        scene=scene,
        classes=rng.choice([1, 2, 3, 5, 20, 80]),
        error=rng.choice([0.03, 0.08, 0.15, 0.3, 0.5]),
        recall=rng.choice([0.03, 0.1, 0.3, 0.6, 0.95]),
        false=rng.choice([0, 0.3, 1, 3, 10]),
        confused=rng.choice([0, 0.1, 0.4, 0.9]),
        scores=rng.choice(["informative", "random", "equal"], p=[0.6, 0.3, 0.1]),
        cut=rng.choice([0, 0, 0.25, 0.5]),
    )


def fair_run(rng, images):
    """The files of a working detector, in which to plant a mistake."""
    scene = rng.choice(list(SCENES), p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    quality = rng.uniform(0.03, 0.1), rng.uniform(0.6, 0.95), rng.choice([0.3, 1, 3])
    return simulate(rng, images, scene, rng.choice([3, 5, 20, 80]), *quality, confused=0.1)


def boxes(change, side="detections", share=1.0):
    def plant(data, rng):
        rows = getattr(data, side)
        chosen = rng.permutation(len(data.images))[rows.image] < share * len(data.images)
        box = np.where(chosen[:, None], np.column_stack(change(*rows.geometry.box.T)), rows.geometry.box)
        return replace(data, **{side: replace(rows, geometry=Boxes(box))})

    return plant


def column(name, change):
    def plant(data, rng):
        values = change(getattr(data.detections, name), data, rng)
        return replace(data, detections=data.detections.with_columns(**{name: values}))

    return plant


def respelled(side, name, share):
    def plant(data, rng):
        rows, classes = getattr(data, side), data.classes
        is_commonest = rows.label == np.bincount(data.objects.label).argmax()
        label = np.where(is_commonest & (rng.random(len(rows)) < share), len(classes), rows.label)
        new = name.format(classes.names[np.bincount(data.objects.label).argmax()])
        classes = Classes((*classes.ids, new), (*classes.names, new), np.append(classes.declared, True))
        return replace(data, classes=classes, **{side: rows.with_columns(label=label)})

    return plant


def another_split(share):
    def plant(data, rng):
        other = fair_run(rng, round(share * len(data.images))).detections
        return replace(data, detections=other.with_columns(label=other.label % len(data.classes)))

    return plant


def next_image(data, rng):
    count = len(data.images) + 1
    images = Images.plain(range(1, count + 1), np.tile(SIZE, (count, 1)))
    detections = data.detections.with_columns(image=data.detections.image + 1)
    return replace(data, images=replace(images, known=np.arange(count) < count - 1), detections=detections)


def corners(x, y, w, h):
    return x, y, x + w, y + h


PLANTED = {
    "corners": ("box_layout", boxes(corners)),
    "corners in the ground truth": ("box_layout", boxes(corners, "objects")),
    "corners in half of the images": ("box_layout", boxes(corners, share=0.5)),
    "centres": ("box_layout", boxes(lambda x, y, w, h: (x + w / 2, y + h / 2, w, h))),
    "flipped y axis": ("box_layout", boxes(lambda x, y, w, h: (x, SIZE[1] - y - h, w, h))),
    "negative heights": ("box_layout", boxes(lambda x, y, w, h: (x, y + h, w, -h), "objects")),
    "0-1 units": ("box_scale", boxes(lambda *box: np.divide(box, np.tile(SIZE, 2)[:, None]))),
    "letterboxed": ("box_scale", boxes(lambda x, y, w, h: (0.65 * x, 0.65 * y + 52, 0.65 * w, 0.65 * h))),
    "class ids off by one": ("class_mapping", column("label", lambda k, d, _: (k + 1) % len(d.classes))),
    "another class order": (
        "class_mapping",
        column("label", lambda k, d, rng: derangement(rng, len(d.classes))[k]),
    ),
    "another name in the results": ("class_spelling", respelled("detections", "thing", 1)),
    "two spellings in the ground truth": ("class_spelling", respelled("objects", "{}.", 0.4)),
    "inverted scores": ("inverted_scores", column("score", lambda score, *_: 1 - score)),
    "image ids off by one": ("unknown_images", next_image),
    "image ids shuffled": (
        "unrelated_files",
        column("image", lambda k, d, rng: derangement(rng, len(d.images))[k]),
    ),
    "another split, shorter": ("unrelated_files", another_split(0.7)),
    "another split, as long": ("unrelated_files", another_split(1)),
}


def derangement(rng, count):
    order = rng.permutation(count)
    return np.roll(order, 1)[np.argsort(order)]


def outcome(kind, images, seed):
    """The severity with which a planted mistake is named, if its repair restores mAP50 to within 2 points."""
    rng, (code, plant) = np.random.default_rng([seed, images]), PLANTED[kind]
    sound = fair_run(rng, images)
    if not len(sound.objects):
        return outcome(kind, images, seed + FIRST_SEED)
    data = plant(sound, rng)
    findings = aplens.check(data)
    for finding in findings:
        if finding.code == code:
            mended = apply_repairs(data, repairs_up_to(findings, finding)) if finding.repair else sound
            if aplens.evaluate(mended, iou=0.5).map > aplens.evaluate(sound, iou=0.5).map - 0.02:
                return finding.severity
    return None


def alarms(data):
    findings = aplens.check(data)
    codes = {finding.code for finding in findings}
    has_error = any(finding.severity == "error" for finding in findings)
    return np.array([1, has_error, bool(codes & SUSPICIONS), "unrelated_files" in codes])


def false_alarms():
    counts = dict.fromkeys([*SCENES, "all", "all, with results for the first 70% of images"], 0)
    for seed in range(FIRST_SEED, FIRST_SEED + SOUND_RUNS):
        scene, data = sound_run(seed)
        counts[scene] += alarms(data)
        partial = data.detections.take(data.detections.image < 0.7 * len(data.images))
        counts["all, with results for the first 70% of images"] += alarms(replace(data, detections=partial))
    counts["all"] = sum(counts[scene] for scene in SCENES)
    header = ["Scene", "Runs", "Any error", "A repair suggested", "`unrelated_files`"]
    show("Sound runs", header, ([row, *totals] for row, totals in counts.items()))

    def shares(kind, images):
        named = Counter(outcome(kind, images, FIRST_SEED + run) for run in range(PLANTED_RUNS))
        return f"{1 - named[None] / PLANTED_RUNS:.0%} ({named['error'] / PLANTED_RUNS:.0%})"

    show(
        f"Planted mistakes that are found (in brackets: as an error), of {PLANTED_RUNS} runs each",
        ["Mistake", *(f"{images} images" for images in SET_SIZES)],
        ([kind, *(shares(kind, images) for images in SET_SIZES)] for kind in PLANTED),
    )
