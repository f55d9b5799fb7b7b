import random

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
from aplens import InputError
from aplens.geometry import Masks
from tests.simulate import HEIGHT, WIDTH, in_memory, load, one_image

BOX = [10, 10, 20, 20]
SQUARE = [[10, 10, 30, 10, 30, 30, 10, 30]]


def strings(masks):
    return [rle["counts"] for rle in masks.to_coco()["segmentation"]]


@pytest.mark.parametrize("seed", range(20))
def test_areas_boxes_and_runs_agree_with_the_pixels(seed):
    rng = np.random.default_rng(seed)
    stack = rng.random((6, rng.integers(1, 9), rng.integers(1, 9))) < rng.random((6, 1, 1)) ** 2
    masks = Masks.from_arrays(stack, "masks")
    assert masks.area.tolist() == stack.sum(axis=(1, 2)).tolist()
    theirs = coco_mask.encode(np.asfortranarray(stack.transpose(1, 2, 0), np.uint8))
    assert masks.bounds.tolist() == coco_mask.toBbox(theirs).tolist()
    assert strings(masks) == [rle["counts"].decode() for rle in theirs]
    for row, pixels in enumerate(stack):
        drawn = np.zeros(pixels.shape, int)
        for (left, top), _, (right, bottom), _ in np.array(masks.outline(row).filled, int):
            drawn[top:bottom, left:right] += 1
        assert drawn.tolist() == pixels.tolist()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("order", "CF")
def test_any_dtype_and_order(dtype, order):
    stack = np.random.default_rng(0).random((2, 5, 7)) < 0.5
    other = np.array(stack * 255, dtype, order=order)
    assert aplens.sweep_masks(other[::-1], stack).score == 1


@pytest.mark.parametrize(
    ("segmentation", "message"),
    [
        ([[10, 10, 30, 30]], "row 1: a polygon needs three"),
        ([[0, 0, 1e9, 0, 5, 5]], "row 1: a polygon reaches far outside"),
        ([], "holds no masks|has no mask"),
        ({"size": [HEIGHT, WIDTH], "counts": "zz!"}, "row 1: the run lengths are corrupt"),
        ({"size": [HEIGHT, WIDTH], "counts": "55"}, "row 1: the run lengths are corrupt"),
        ({"size": [HEIGHT, WIDTH], "counts": [5, -5, 32000]}, "row 1: the run lengths do not add up"),
        ({"size": [10**6, 10**6], "counts": [10**12]}, "outside the limits"),
        ({"size": [4, 4], "counts": [0, 16]}, "different sizes, 200x160 and 4x4"),
    ],
)
def test_bad_masks(segmentation, message):
    with pytest.raises(InputError, match=message):
        load(
            *one_image([(BOX, {"segmentation": SQUARE})], [(BOX, {"segmentation": segmentation})]), masks=True
        )


def test_a_damaged_string_is_refused_or_sound():
    rng = random.Random(0)
    sound, refused = Masks.from_arrays(np.random.default_rng(0).random((1, 30, 30)) < 0.3, ""), 0
    (sound,) = strings(sound)
    for _ in range(500):
        at = rng.randrange(len(sound))
        text = (
            sound[:at] + rng.choice(["", "o" * 9, "é", "\0", chr(rng.randrange(40, 120))]) + sound[at + 1 :]
        )
        try:
            masks = Masks.from_compressed([text], [(30, 30)], str)
        except InputError:
            refused += 1
        else:
            assert masks.area[0] == coco_mask.area({"size": [30, 30], "counts": text})
    assert refused > 400


def test_yolo_polygons():
    polygon = "0 0.1 0.1 0.5 0.1 0.1 0.5"
    other_half = "0 0.5 0.5 0.5 0.1 0.1 0.5 0.9"
    for results, masks, ap in [(polygon + " 0.9", True, 1), (other_half, True, 0), (other_half, False, 1)]:
        data = aplens.load(
            in_memory("a.txt", polygon), in_memory("a.txt", results), masks=masks, sizes="100x100"
        )
        assert aplens.evaluate(data).map == ap


@pytest.mark.parametrize("order", "FC")
def test_kaggle_run_lengths_in_either_order(order):
    pixels = np.zeros((HEIGHT, WIDTH), int)
    pixels[10:30, 50:120] = 1
    edges = np.flatnonzero(np.diff(pixels.ravel(order), prepend=0, append=0)).reshape(-1, 2)
    table = "ImageId,EncodedPixels\na," + " ".join(f"{a + 1} {b - a}" for a, b in edges)
    truth, _ = one_image([([50, 10, 70, 20], {"segmentation": [[50, 10, 120, 10, 120, 30, 50, 30]]})], [])
    data = aplens.load(in_memory("gt.json", truth), in_memory("submission.csv", table), masks=True)
    assert aplens.sweep(data).score == 1
    assert "no scores" in aplens.evaluate(data).undefined


def test_two_run_length_files():
    truth, found = (
        in_memory("t.csv", "id,annotation\na,1 10\nb,\nc,"),
        in_memory("s.csv", "id,predicted\na,1 8\nb,5 5"),
    )
    with pytest.raises(InputError, match="sizes"):
        aplens.load(truth, found)
    # IoU 0.8 passes six thresholds; b has only a detection; c is empty on both sides.
    assert aplens.sweep(aplens.load(truth, found, sizes="10x10")).score == pytest.approx((0.6 + 0) / 2)


def test_the_extra_pixel_says_that_it_means_nothing():
    row = (BOX, {"segmentation": SQUARE})
    assert (
        "means nothing for masks"
        in aplens.evaluate(load(*one_image([row], [row]), masks=True), "voc2012").notes[0]
    )


def test_touching_runs_are_one_run():
    truth, found = (
        in_memory("t.csv", "id,annotation\na,1 10 11 10"),
        in_memory("s.csv", "id,predicted\na,1 10 11 15"),
    )
    assert aplens.sweep(aplens.load(truth, found, sizes="10x10")).score == pytest.approx(0.6)
    split, whole = (
        coco_mask.frPyObjects({"size": [5, 5], "counts": c}, 5, 5)["counts"].decode()
        for c in ([0, 5, 0, 5, 15], [0, 10, 15])
    )
    assert strings(Masks.from_compressed([split], [(5, 5)], str)) == [whole]
