"""What the samples share: the size of a picture, how one is painted, and a detector's traits."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 480, 320
SMOOTHING = 2  # pictures are painted this many times too large

Row = dict[str, Any]


class Detector(NamedTuple):
    reach: float  # added to each thing's ease
    blur: float  # of its boxes, as a share of their size
    clutter: float  # detections of nothing, for each scene


class Sample(NamedTuple):
    """A ground truth and two detectors' results, as COCO's rows. Image ids count the pictures from 1."""

    pictures: list[Image.Image]
    categories: list[Row]
    annotations: list[Row]
    runs: list[list[Row]]
    image_fields: list[Row] | None = None


def canvas(colour: str) -> Image.Image:
    return Image.new("RGB", (WIDTH * SMOOTHING, HEIGHT * SMOOTHING), colour)


def landscape(rng: np.random.Generator) -> Image.Image:
    picture = canvas(str(rng.choice(["#bfe0f5", "#d6e6f2", "#fbe3c8"])))
    (width, height), pen = picture.size, ImageDraw.Draw(picture)
    for centre in rng.uniform(0, width, 3):
        pen.ellipse((centre - 420, height * rng.uniform(0.36, 0.48), centre + 420, height), "#b4d3a8")
    pen.rectangle((0, 0.54 * height, width, height), "#9cc687")
    pen.rectangle((0, 0.68 * height, width, 0.93 * height), "#b9bcc2")
    return picture


def finished(picture: Image.Image) -> Image.Image:
    return picture.reduce(SMOOTHING).quantize(96, Image.Quantize.MAXCOVERAGE)


def score(confidence: float, rng: np.random.Generator) -> float:
    """Around a confidence given as log-odds."""
    return round(float(1 / (1 + np.exp(-rng.normal(confidence, 1.1)))), 5)
