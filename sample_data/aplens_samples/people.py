"""Jointed people with COCO's 17 keypoints, and two pose detectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from aplens.data import Floats
from aplens.geometry.keypoints import COCO_SIGMAS
from aplens_samples import drawing
from aplens_samples.drawing import HEIGHT, SMOOTHING, WIDTH, Detector, Row, Sample
from aplens_samples.things import DARK, PAINT, SKIN

PICTURES = 30
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_NAMES = ["nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right"))]
_ARMS, _LEGS, _TRUNK = ([5, 7, 9], [6, 8, 10]), ([11, 13, 15], [12, 14, 16]), [5, 6, 12, 11]
_LANES = 4  # people stand side by side, so that each can be seen
_TOO_FAR = 50  # people shorter than this, in pixels, have no labelled point


class Person(NamedTuple):
    points: Floats  # (17, 2)
    height: float


Group = list[Person]  # one object: a person, or a crowd


def _person(height: float, x: float, foot: float, rng: np.random.Generator, energy: float = 1) -> Person:
    points = np.zeros((17, 2))
    points[0] = 0, -0.9
    for side, arm, leg in zip((1, -1), _ARMS, _LEGS, strict=True):
        points[arm[0] - 4], points[arm[0] - 2] = (0.03 * side, -0.93), (0.07 * side, -0.915)
        points[arm[0]], points[leg[0]] = (0.1 * side, -0.79), (0.06 * side, -0.5)
        for (root, middle, end), length, lift, bend in ((arm, 0.16, 1.7, 1.2), (leg, 0.235, 0.5, -0.5)):
            upper = energy * lift * rng.random()
            lower = upper + energy * bend * rng.random()
            points[middle] = points[root] + length * np.array([side * np.sin(upper), np.cos(upper)])
            points[end] = points[middle] + length * np.array([side * np.sin(lower), np.cos(lower)])
    return Person(points * height + [x, foot], height)


def _anybody(lane: int, rng: np.random.Generator) -> Person:
    nearness = rng.random()
    height = 85 + 125 * nearness
    x = np.interp(lane, [0, _LANES - 1], [0.45 * height + 15, WIDTH - 0.45 * height - 15]) + rng.uniform(
        -15, 15
    )
    return _person(height, x, (0.7 + 0.28 * nearness) * HEIGHT, rng)


def _scene(rng: np.random.Generator) -> list[Group]:
    groups = [[_anybody(lane, rng)] for lane in rng.choice(_LANES, rng.integers(2, 5), replace=False)]
    if rng.random() < 0.5:
        groups.append([_person(rng.uniform(36, 48), rng.uniform(30, WIDTH - 30), 0.6 * HEIGHT, rng)])
    if rng.random() < 0.25:
        left = rng.uniform(20, WIDTH - 130)
        groups.append([_person(44, left + 13 * k, rng.uniform(190, 200), rng, 0.3) for k in range(8)])
    return sorted(groups, key=lambda group: group[0].height)


def _paint(picture: Image.Image, person: Person, shirt: str | None) -> None:
    """Without a shirt's colour, the silhouette."""
    pen, points, height = ImageDraw.Draw(picture), person.points * SMOOTHING, person.height * SMOOTHING

    def disc(centre: Floats, radius: float, colour: str | None) -> None:
        pen.ellipse([*(centre - radius * height), *(centre + radius * height)], colour if shirt else "white")

    for limbs, thickness, colour in ((_LEGS, 0.1, DARK), (_ARMS, 0.075, shirt)):
        for limb in limbs:
            pen.line(points[limb].ravel().tolist(), colour if shirt else "white", round(thickness * height))
            for joint in points[limb]:
                disc(joint, thickness / 2, colour)
    pen.polygon(points[_TRUNK].ravel().tolist(), shirt or "white")
    pen.line(points[_TRUNK[:2]].ravel().tolist(), shirt or "white", round(0.075 * height))
    disc(points[3:5].mean(axis=0), 0.085, SKIN)
    for hand, eye in zip(points[9:11], points[1:3], strict=True):
        disc(hand, 0.04, SKIN)
        disc(eye, 0.011, DARK)


def _picture(groups: list[Group], rng: np.random.Generator) -> Image.Image:
    picture = drawing.landscape(rng)
    for group in groups:
        for person in group:
            _paint(picture, person, str(rng.choice(PAINT)))
    return drawing.finished(picture)


def _box(points: Floats, height: float) -> list[float]:
    low, high = points.min(axis=0) - 0.05 * height, points.max(axis=0) + 0.05 * height
    return list(np.concatenate([low, high - low]).round(1).tolist())


def _annotation(group: Group, rng: np.random.Generator) -> Row:
    silhouette = drawing.canvas("black")
    for person in group:
        _paint(silhouette, person, None)
    points, height = group[0]
    labelled = (rng.random(17) > 0.08) & (height > _TOO_FAR)
    return {
        "category_id": 1,
        "bbox": _box(np.concatenate([person.points for person in group]), height),
        "area": int(np.count_nonzero(np.asarray(silhouette)[:, :, 0])) // SMOOTHING**2,
        "iscrowd": int(len(group) > 1),
        "num_keypoints": int(labelled.sum()),
        "keypoints": [
            value
            for (x, y), shown in zip(points.round(1).tolist(), labelled, strict=True)
            for value in ((x, y, 2) if shown else (0, 0, 0))
        ],
    }


def _detect(groups: list[Group], detector: Detector, rng: np.random.Generator) -> Iterator[Row]:
    def row(person: Person, blur: float, confidence: float) -> Row:
        points = person.points + rng.normal(0, blur, (17, 2)) * person.height * np.c_[list(COCO_SIGMAS)]
        return {
            "category_id": 1,
            "bbox": _box(points, person.height),
            "score": drawing.score(confidence, rng),
            "keypoints": [value for x, y in points.round(1).tolist() for value in (x, y, 1)],
        }

    for group in groups:
        for person in group[::3]:
            if rng.random() < 0.84 + detector.reach:
                blur = detector.blur * rng.lognormal(0, 0.4)
                yield row(person, blur, 3 - 3 * blur)
                if rng.random() < 0.15:
                    yield row(person, 1.6 * blur, -0.6)
    for _ in range(rng.poisson(detector.clutter)):
        yield row(_anybody(int(rng.integers(_LANES)), rng), 1, -1.4)


def sample(rng: np.random.Generator) -> Sample:
    scenes = dict(enumerate((_scene(rng) for _ in range(PICTURES)), 1))
    return Sample(
        [_picture(scene, rng) for scene in scenes.values()],
        [{"id": 1, "name": "person", "keypoints": _NAMES}],
        [{"image_id": k} | _annotation(group, rng) for k, scene in scenes.items() for group in scene],
        [
            [{"image_id": k} | row for k, scene in scenes.items() for row in _detect(scene, detector, rng)]
            for detector in (Detector(0.0, 0.4, 1.2), Detector(0.14, 0.52, 1.2))
        ],
    )
