"""A harbour from above, with an oriented box on each vessel and vehicle, and two detectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from aplens.data import Floats
from aplens.geometry import OrientedBoxes
from aplens_samples import drawing
from aplens_samples.drawing import HEIGHT, SMOOTHING, WIDTH, Detector, Row, Sample
from aplens_samples.things import HARBOUR, Craft

PICTURES = 30
_SHORE = 0.7 * HEIGHT


class Instance(NamedTuple):
    craft: Craft
    pose: Floats  # cx, cy, length, width, angle


def _anything(rng: np.random.Generator) -> Instance:
    craft = HARBOUR[rng.integers(len(HARBOUR))]
    length = rng.uniform(*craft.length)
    top, bottom = (0, _SHORE) if craft.floats else (_SHORE, HEIGHT)
    x, y = rng.uniform(np.array([0, top]) + 0.55 * length, np.array([WIDTH, bottom]) - 0.55 * length)
    return Instance(craft, np.array([x, y, length, length * craft.aspect, rng.uniform(-np.pi, np.pi)]))


def _scene(rng: np.random.Generator) -> list[Instance]:
    placed: list[Instance] = []
    for new in (_anything(rng) for _ in range(12)):
        if all(np.hypot(*(new.pose - old.pose)[:2]) > (new.pose[2] + old.pose[2]) / 2 for old in placed):
            placed.append(new)
    return placed


def _picture(instances: list[Instance], rng: np.random.Generator) -> Image.Image:
    picture = drawing.canvas(str(rng.choice(["#a9d3e8", "#9fcbdc", "#b5d9e6"])))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, _SHORE * SMOOTHING, *picture.size), "#c9cbcf")
    pen.line((0, _SHORE * SMOOTHING, picture.width, _SHORE * SMOOTHING), "#8a8f98", 3 * SMOOTHING)
    for craft, pose in instances:
        body = str(rng.choice(craft.colours))
        origin, along, _, across = OrientedBoxes.from_centres(pose).corners[0] * SMOOTHING
        for colour, outline in craft.parts:
            placed = origin + np.array(outline) @ np.array([along - origin, across - origin])
            pen.polygon(placed.ravel().tolist(), colour or body)
    return drawing.finished(picture)


def _row(craft: Craft, pose: Floats) -> Row:
    shape = OrientedBoxes.from_corners(OrientedBoxes.from_centres(pose).corners.round(1))
    return {
        "category_id": HARBOUR.index(craft) + 1,
        "bbox": shape.box[0].round(1).tolist(),
        "poly": shape.corners.ravel().tolist(),
    }


def _detect(instances: list[Instance], detector: Detector, rng: np.random.Generator) -> Iterator[Row]:
    def row(instance: Instance, blur: float, confidence: float) -> Row:
        craft, (x, y, length, width, angle) = instance
        error = rng.normal(0, blur, 5)
        centre = np.array([x, y]) + 1.3 * width * error[:2]
        size = np.array([length, width]) * np.exp(error[2:4])
        pose = np.array([*centre, *size, angle + 1.5 * error[4]])
        return _row(craft, pose) | {"score": drawing.score(confidence, rng)}

    for instance in instances:
        if rng.random() < instance.craft.ease + detector.reach:
            blur = detector.blur * rng.lognormal(0, 0.5)
            yield row(instance, blur, 2 - 4 * blur)
            if rng.random() < 0.15:
                yield row(instance, 1.6 * blur, -0.6)
    for _ in range(rng.poisson(detector.clutter)):
        yield row(_anything(rng), 0.1, -1.4)


def sample(rng: np.random.Generator) -> Sample:
    scenes = dict(enumerate((_scene(rng) for _ in range(PICTURES)), 1))
    return Sample(
        [_picture(scene, rng) for scene in scenes.values()],
        [{"id": key, "name": craft.name} for key, craft in enumerate(HARBOUR, 1)],
        [
            {"image_id": k, "area": round(pose[2] * pose[3]), "iscrowd": 0} | _row(craft, pose)
            for k, scene in scenes.items()
            for craft, pose in scene
        ],
        [
            [{"image_id": k} | row for k, scene in scenes.items() for row in _detect(scene, detector, rng)]
            for detector in (Detector(0.0, 0.11, 2.0), Detector(0.14, 0.15, 2.0))
        ],
    )
