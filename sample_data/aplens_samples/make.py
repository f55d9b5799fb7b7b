"""Draws the samples and simulates two detectors on each: `python -m aplens_samples.make`.

The scenes have a weak slice and six wrong labels to find. Both are planted, after the fact: the
simulated detectors never see a picture.

- `timeofday` is night in the 20 scenes of `NIGHT`, which were picked because both detectors happen to
  do badly on them. Dusk, `camera` and `speed` are drawn at random, and explain nothing.
- At the six confident false positives of `WRONG_LABELS`, the picture shows what detector A says and
  not what the label says. Every other false positive is the detector's own mistake.
"""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw

import aplens_samples as samples
from aplens.data import Floats
from aplens.geometry import Masks
from aplens.geometry.rle import encode_polygons
from aplens_samples import drawing, harbour, people
from aplens_samples.drawing import HEIGHT, SMOOTHING, WIDTH, Detector, Row, Sample
from aplens_samples.things import THINGS, Thing

SEED = 4
SCENES = 80
_CLASS_ID = {thing.name: position for position, thing in enumerate(THINGS, 1)}
_PERSON = THINGS[_CLASS_ID["person"] - 1]

NIGHT = (4, 5, 8, 12, 17, 20, 26, 29, 36, 42, 47, 58, 60, 61, 64, 65, 72, 73, 75, 77)
_DUSKS = 18
_LIGHT = {"day": "#ffffff", "dusk": "#f5bfa6", "night": "#7885b0"}
# From a row of detector A's results, counted from 0, to the id of the object that is drawn as that row says.
WRONG_LABELS = {
    334: None,  # a dog with no label, in scene 36
    398: None,  # a kite with no label, in scene 43
    62: 51,  # a bus labelled as a car, in scene 8
    649: 489,  # another, in scene 74
    29: 24,  # a person whose box fits badly, in scene 4
    230: 180,  # a house whose box fits badly, in scene 26
}


class Instance(NamedTuple):
    thing: Thing
    box: Floats
    difficult: bool = False
    crowd: tuple[Floats, ...] = ()  # the boxes of its members


class Figure(NamedTuple):
    thing: Thing
    box: Floats
    colour: str


class Stage(NamedTuple):
    """What a scene's picture will show."""

    backdrop: Image.Image
    figures: dict[int, list[Figure]]  # by the id of their object; below 0 where there is none


def _place(thing: Thing, rng: np.random.Generator, shrink: float = 1) -> Floats:
    nearness = rng.random()
    width = np.interp(nearness, [0, 1], thing.width) * rng.uniform(0.85, 1.1) * shrink
    height, foot = width * thing.aspect, np.interp(nearness, [0, 1], thing.foot) * HEIGHT
    return np.array([rng.uniform(0, WIDTH - width), foot - height, width, height]).round(1)


def _any_thing(rng: np.random.Generator) -> Thing:
    weight = np.array([thing.frequency for thing in THINGS])
    return THINGS[rng.choice(len(THINGS), p=weight / weight.sum())]


def _scene(rng: np.random.Generator) -> list[Instance]:
    instances = []
    for _ in range(rng.integers(4, 10)):
        thing, difficult = _any_thing(rng), rng.random() < 0.07
        instances.append(Instance(thing, _place(thing, rng, 0.55 if difficult else 1), difficult))
    if rng.random() < 0.14:
        left = rng.uniform(0, WIDTH - 120)
        members = np.array([[left + 11 * k, 172 + rng.uniform(0, 9), 14, 36] for k in range(9)]).round(1)
        corner = members[:, :2].min(axis=0)
        extent = np.concatenate([corner, (members[:, :2] + members[:, 2:]).max(axis=0) - corner]).round(1)
        instances.append(Instance(_PERSON, extent, crowd=tuple(members)))
    return sorted(instances, key=lambda instance: instance.box[1] + instance.box[3])


def _outlines(thing: Thing, box: Floats) -> list[list[float]]:
    return [(box[:2] + np.array(outline) * box[2:]).ravel().tolist() for _, outline in thing.parts]


def _mask(thing: Thing, *boxes: Floats) -> dict[str, Any]:
    outlines = [outline for box in boxes for outline in _outlines(thing, box)]
    return {"size": [HEIGHT, WIDTH], "counts": encode_polygons(outlines, (HEIGHT, WIDTH))}


def _figures(instance: Instance, rng: np.random.Generator) -> list[Figure]:
    thing = instance.thing
    return [Figure(thing, box, str(rng.choice(thing.colours))) for box in instance.crowd or [instance.box]]


def _plant_wrong_labels(stages: dict[int, Stage], detections: list[Row]) -> None:
    for position, object_id in WRONG_LABELS.items():
        row = detections[position]
        thing = THINGS[row["category_id"] - 1]
        figure = Figure(thing, np.array(row["bbox"]), thing.colours[0])
        stages[row["image_id"]].figures[object_id or -position] = [figure]


def _picture(stage: Stage, timeofday: str) -> Image.Image:
    pen = ImageDraw.Draw(stage.backdrop)
    for figures in sorted(stage.figures.values(), key=lambda own: max(f.box[1] + f.box[3] for f in own)):
        for thing, box, body in figures:
            for (colour, _), outline in zip(thing.parts, _outlines(thing, box), strict=True):
                pen.polygon([value * SMOOTHING for value in outline], colour or body)
    return drawing.finished(ImageChops.multiply(stage.backdrop, drawing.canvas(_LIGHT[timeofday])))


def _image_fields() -> list[Row]:
    """From a generator of their own, so that they move no box."""
    rng, numbers = np.random.default_rng(SEED), range(1, SCENES + 1)
    dusk = rng.choice([number for number in numbers if number not in NIGHT], _DUSKS, replace=False)
    return [
        {
            "timeofday": "night" if number in NIGHT else "dusk" if number in dusk else "day",
            "camera": str(rng.choice(["left", "right"])),
            "speed": int(rng.integers(0, 61)),
        }
        for number in numbers
    ]


def _detect(
    instances: list[Instance], detector: Detector, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    def row(thing: Thing, name: str, box: Floats, blur: float, confidence: float) -> dict[str, Any]:
        box = box + rng.normal(0, blur, 4) * np.tile(box[2:], 2) * [0.7, 0.7, 1, 1] + rng.normal(0, 0.5, 4)
        box[2:] = np.maximum(box[2:], 4)
        return {
            "category_id": _CLASS_ID[name],
            "bbox": box.round(1).tolist(),
            "score": drawing.score(confidence, rng),
            "segmentation": _mask(thing, box),
        }

    for instance in instances:
        thing = instance.thing
        for box in instance.crowd[::3] or [instance.box]:
            if rng.random() > thing.ease + detector.reach - 0.25 * instance.difficult:
                continue
            blur = detector.blur * rng.lognormal(0, 0.5)
            name = thing.mistaken_for if rng.random() < 0.14 else thing.name
            yield row(thing, name, box, blur, 3 * thing.ease - 0.7 - 6 * blur)
            if rng.random() < 0.18:
                yield row(thing, name, box, 1.6 * blur, -0.6)
    for _ in range(rng.poisson(detector.clutter)):
        thing = THINGS[rng.integers(len(THINGS))]
        yield row(thing, thing.name, _place(thing, rng), 0.1, 0.4 - 2.6 * thing.ease)


def _scenes(rng: np.random.Generator) -> Sample:
    scenes = {number: _scene(rng) for number in range(1, SCENES + 1)}
    ids = count(1)
    stages = {
        number: Stage(drawing.landscape(rng), {next(ids): _figures(instance, rng) for instance in instances})
        for number, instances in scenes.items()
    }
    objects = [(number, instance) for number, instances in scenes.items() for instance in instances]
    masks = [_mask(instance.thing, *(instance.crowd or [instance.box])) for _, instance in objects]
    areas = Masks.from_compressed(
        [mask["counts"] for mask in masks], [mask["size"] for mask in masks], str
    ).area
    annotations = [
        {
            "image_id": number,
            "category_id": _CLASS_ID[instance.thing.name],
            "bbox": instance.box.tolist(),
            "area": areas[row],
            "iscrowd": int(bool(instance.crowd)),
            "difficult": int(instance.difficult),
            "segmentation": masks[row],
        }
        for row, (number, instance) in enumerate(objects)
    ]
    categories = [{"id": key, "name": name} for name, key in _CLASS_ID.items()]

    def run(detector: Detector) -> list[dict[str, Any]]:
        return [{"image_id": k} | row for k, scene in scenes.items() for row in _detect(scene, detector, rng)]

    # A draws tight boxes and misses more. B finds more, loosely. So the winner depends on the protocol.
    runs = [
        run(Detector(reach=0.0, blur=0.08, clutter=3.0)),
        run(Detector(reach=0.26, blur=0.115, clutter=3.0)),
    ]
    _plant_wrong_labels(stages, runs[0])
    fields = _image_fields()
    pictures = [_picture(stage, own["timeofday"]) for stage, own in zip(stages.values(), fields, strict=True)]
    return Sample(pictures, categories, annotations, runs, fields)


def make(folder: Path = samples.FOLDER) -> None:
    def target(path: Path) -> Path:
        moved = folder / path.relative_to(samples.FOLDER)
        moved.parent.mkdir(parents=True, exist_ok=True)
        return moved

    def write(path: Path, content: object) -> None:
        target(path).write_text(json.dumps(content, separators=(",", ":")), "utf-8")

    def save(sample: Sample, stem: str, truth: Path, *results: Path) -> None:
        images = []
        for k, picture in enumerate(sample.pictures, 1):
            name = f"{stem}-{k:02}.png"
            fields = sample.image_fields[k - 1] if sample.image_fields else {}
            images.append({"id": k, "file_name": name, "width": WIDTH, "height": HEIGHT} | fields)
            picture.save(target(truth.parent / "images" / name))
        annotations = [{"id": k} | row for k, row in enumerate(sample.annotations, 1)]
        info = {"description": "Simulated scenes, drawn by aplens_samples.make"}
        write(
            truth,
            {"info": info, "images": images, "categories": sample.categories, "annotations": annotations},
        )
        for path, run in zip(results, sample.runs, strict=True):
            write(path, run)

    scenes, poses, vessels = (
        draw(np.random.default_rng(SEED)) for draw in (_scenes, people.sample, harbour.sample)
    )
    save(scenes, "scene", samples.SCENES_TRUTH, samples.DETECTOR_A, samples.DETECTOR_B)
    save(poses, "people", samples.POSES_TRUTH, samples.POSES_A, samples.POSES_B)
    save(vessels, "harbour", samples.ORIENTED_TRUTH, samples.ORIENTED_A, samples.ORIENTED_B)
    write(samples.PLANTED_MISTAKES, [_with_mistakes(row) for row in scenes.runs[0]])
    converted = json.loads(target(samples.SCENES_TRUTH).read_text("utf-8"))
    converted["annotations"] = [_only(row, "id") for row in converted["annotations"]]
    write(samples.CONVERTED_TRUTH, converted)
    write(samples.CONVERTED_RESULTS, [_only(row, "score") for row in scenes.runs[1] if row["score"] >= 0.4])
    rows = (f"{0.99 - 0.04 * k:.2f},{int(hit)}\n" for k, hit in enumerate(samples.TEXTBOOK_RANKING))
    target(samples.TEXTBOOK).write_text("score,correct\n" + "".join(rows), "utf-8")


def _only(row: dict[str, Any], field: str) -> dict[str, Any]:
    """Its image, class and box, and this field."""
    return {name: row[name] for name in ("image_id", "category_id", "bbox", field)}


def _with_mistakes(row: dict[str, Any]) -> dict[str, Any]:
    x, y, w, h = row["bbox"]
    corners = [x, y, round(x + w, 1), round(y + h, 1)]
    return {
        "image_id": row["image_id"],
        "category_id": row["category_id"] - 1,
        "bbox": corners,
        "score": row["score"],
    }


if __name__ == "__main__":
    make()
