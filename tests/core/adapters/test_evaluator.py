import pickle
import random

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
from aplens import Evaluator, InputError
from tests.simulate import HEIGHT, WIDTH, awkward_pair, load, with_masks

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def pixels(segmentation):
    if isinstance(segmentation, list):
        segmentation = coco_mask.frPyObjects(segmentation, HEIGHT, WIDTH)[0]
    elif isinstance(segmentation["counts"], list):
        segmentation = coco_mask.frPyObjects(segmentation, HEIGHT, WIDTH)
    return coco_mask.decode(segmentation)


def batches_of(truth, results):
    """A (prediction, target) for each image."""

    def fields(rows, image, **extra):
        own = [row for row in rows if row["image_id"] == image]
        boxes = np.array([row["bbox"] for row in own], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        made = {
            "boxes": boxes,
            "labels": np.array([row["category_id"] for row in own], int),
            "image_id": np.array([image]),
        }
        made["masks"] = np.array([pixels(row["segmentation"]) for row in own]).reshape(-1, 1, HEIGHT, WIDTH)
        return made | {name: np.array([row[key] for row in own]) for name, key in extra.items()}

    flags = {"iscrowd": "iscrowd", "difficult": "difficult", "area": "area"}
    return [
        (fields(results, i["id"], scores="score"), fields(truth["annotations"], i["id"], **flags))
        for i in truth["images"]
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("masks", [False, True])
def test_any_batching_and_merging_equals_load(tmp_path, seed, masks):
    truth, results = with_masks(*awkward_pair(seed), keep_boxes=True)
    rng, images = random.Random(seed), batches_of(truth, results)
    images += rng.sample(images, 2)  # a distributed sampler pads with repeats
    rng.shuffle(images)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    workers = [Evaluator("coco", masks=masks, names=names) for _ in range(3)]
    while images:
        size = rng.randint(1, 3)
        rng.choice(workers).update(*zip(*images[:size], strict=True))
        del images[:size]
    merged = workers[0].merge(*pickle.loads(pickle.dumps(workers[1:])))

    data = load(truth, results, masks=masks)
    expected = aplens.evaluate(data, "coco")
    np.testing.assert_equal(merged.compute().summary, expected.summary)
    assert merged.compute().per_class.equals(expected.per_class)
    assert merged.sweep().score == aplens.sweep(data).score
    assert aplens.evaluate(aplens.load(*merged.save(tmp_path), masks=masks)).map == expected.map


TARGET = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
PREDICTION = TARGET | {"scores": [0.9]}


def test_images_without_ids_are_all_different():
    first, second = Evaluator(), Evaluator()
    first.update([PREDICTION], [TARGET])
    second.update([{"boxes": [], "labels": [], "scores": []}], [TARGET])
    assert first.merge(second, second).compute().summary["AR100"] == 0.5
    first.reset()
    assert np.isnan(first.compute().map)


def test_buffers_may_be_reused():
    evaluator, boxes = Evaluator(), np.array(TARGET["boxes"], float)
    evaluator.update([PREDICTION | {"boxes": boxes}], [TARGET])
    boxes += 100
    assert evaluator.compute().map == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"scores": [np.nan]}, "NaN"),
        ({"boxes": [[1, 2, 3]]}, "shape"),
        ({"scores": [1, 2]}, "shape"),
        ({"labels": ["dog"]}, "not an array of numbers"),
    ],
)
def test_a_faulty_batch_adds_nothing(fault, message):
    evaluator = Evaluator()
    with pytest.raises(InputError, match=rf"predictions\[1\].*{message}"):
        evaluator.update([PREDICTION, PREDICTION | fault], [TARGET, TARGET])
    assert len(evaluator) == 0


def test_what_training_scripts_really_pass():
    first, second = (Evaluator(masks=None, names={"1": "dog", np.int64(2**40): "cat"}) for _ in range(2))
    first.update((p for p in [PREDICTION | {"masks": None}]), iter([TARGET | {"masks": None, "area": None}]))
    second.update([PREDICTION | {"labels": [2**40]}], [TARGET | {"labels": [2**40]}])
    assert first.merge([second]).compute().per_class["ap"].to_dict() == {"dog": 1, "cat": 1}


@pytest.mark.parametrize(
    "call",
    [
        lambda: Evaluator(names={"dog": 1}),
        lambda: Evaluator(names="dog"),
        lambda: Evaluator(names=3),
        lambda: Evaluator().merge(None),
        lambda: Evaluator().merge([TARGET]),
        lambda: Evaluator().update(None, None),
        lambda: Evaluator().update(PREDICTION, TARGET),
        lambda: Evaluator(masks=True).update([PREDICTION | {"masks": None}], [TARGET | {"masks": None}]),
        lambda: Evaluator(masks=True).update([PREDICTION], [TARGET | {"masks": 1}]),
        lambda: Evaluator(masks=True).update([PREDICTION], [TARGET | {"masks": [[[1], [1, 0]]]}]),
        lambda: aplens.sweep_masks(None, []),
    ],
)
def test_a_wrong_argument_is_an_input_error(call):
    with pytest.raises(InputError):
        call()


def test_unit_boxes_never_match_through_the_extra_pixel():
    far_apart = (
        [PREDICTION | {"boxes": [[0.1, 0.1, 0.15, 0.15]]}],
        [TARGET | {"boxes": [[0.2, 0.2, 0.25, 0.25]]}],
    )
    voc, coco = Evaluator("voc2012"), Evaluator("coco")
    for evaluator in (voc, coco):
        evaluator.update(*far_apart)
    assert (coco.compute().map, "0-1 units" in voc.compute().undefined) == (0, True)
