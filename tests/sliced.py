"""Simulated detectors on images with fields, with or without a weak slice."""

from dataclasses import replace

import numpy as np

from aplens.data import Classes, Dataset, Images, Instances
from aplens.geometry import Boxes

SIDE = 1000


def given(data, images=None, objects=None):
    """With more fields. A list is of texts."""

    def extended(rows, more):
        columns = {
            name: np.array(own, object) if isinstance(own, list) else own
            for name, own in (more or {}).items()
        }
        return replace(rows, attributes={**rows.attributes, **columns})

    return replace(data, images=extended(data.images, images), objects=extended(data.objects, objects))


def with_fields(seed, images=200, classes=8, skill=1.0, weak=None):
    """No field has any bearing on the detector, unless `weak` is "night", "ghosts" or "occluded".

    Yet much invites a false alarm. The objects of an image share its difficulty. Classes differ in how well
    they are found and in their false positives, and each place has its own mix of them, as has `occluded`.
    The slices of `camera` range from half of the images to a few.
    """
    rng = np.random.default_rng(seed)
    place, light = (
        rng.integers(3, size=images),
        rng.choice(["day", "dusk", "night"], images, p=[0.5, 0.3, 0.2]),
    )
    share = 0.5 ** np.arange(8)
    image_fields = {
        "light": light.astype(object),
        "place": np.array(["city", "farm", "port"], object)[place],
        "camera": rng.choice(list("abcdefgh"), images, p=share / share.sum()).astype(object),
        "speed": np.where(rng.random(images) < 0.1, np.nan, rng.gamma(2, 20, images)),
    }
    image = np.repeat(np.arange(images), rng.negative_binomial(2, 0.3, images))
    count = len(image)
    mix = np.cumsum(rng.dirichlet(np.full(classes, 0.5), 3), axis=1)
    label = np.minimum((rng.random((count, 1)) > mix[place[image]]).sum(axis=1), classes - 1)
    occluded = rng.random(count) < rng.beta(1, 3, images)[image] * rng.uniform(0.3, 1.7, classes)[label]

    def boxes(count):
        size = np.exp(rng.uniform(np.log(15), np.log(150), (count, 1))) * rng.uniform(0.5, 1, (count, 2))
        return np.hstack([rng.random((count, 2)) * (SIDE - size), size])

    box = boxes(count)
    ease = (
        skill + rng.normal(0, 1, classes)[label] + rng.normal(0, 1, images)[image] + rng.normal(0, 1, count)
    )
    ease -= 2 * {"night": light[image] == "night", "occluded": occluded}.get(weak, 0)
    seen = np.flatnonzero(ease > 0)
    near = box[seen] + rng.normal(0, 0.12, (len(seen), 4)) * np.tile(box[seen, 2:], 2) / (
        1 + ease[seen, None]
    )

    # False positives: some in any image, and some that come with the objects of a class.
    clutter = rng.gamma(1, 1.5, images) + 8 * (light == "night") * (weak == "ghosts")
    anywhere = np.repeat(np.arange(images), rng.poisson(clutter))
    beside = np.repeat(np.arange(count), rng.poisson(rng.gamma(1, 0.4, classes)[label]))
    false = len(anywhere) + len(beside)
    detections = Instances.of(
        Boxes(np.vstack([near, boxes(false)])),
        image=np.concatenate([image[seen], anywhere, image[beside]]),
        label=np.concatenate([label[seen], rng.integers(classes, size=len(anywhere)), label[beside]]),
        score=1 / (1 + np.exp(-np.append(ease[seen], np.zeros(false)) - rng.normal(0, 1, len(seen) + false))),
    )
    plain = Images.plain(range(1, images + 1), np.full((images, 2), float(SIDE)))
    return Dataset(
        Images(plain.ids, plain.names, plain.size, plain.known, plain.relative, image_fields),
        Classes(
            tuple(range(1, classes + 1)), tuple(f"class {k}" for k in range(classes)), np.ones(classes, bool)
        ),
        Instances.of(Boxes(box), {"occluded": occluded}, image=image, label=label),
        detections,
    )
