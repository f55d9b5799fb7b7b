"""Shapes as files write them, against their pixels."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import aplens
from aplens import InputError
from aplens.geometry import rle
from tests.simulate import in_memory, load, one_image

RESULTS = in_memory("r.json", [])


def cvat(shapes, masks):
    xml = f'<annotations><image name="a" width="60" height="40">{shapes}</image></annotations>'
    return aplens.load(in_memory("a.xml", xml), RESULTS, masks=masks)


def spans_of(pixels):
    edges = np.flatnonzero(np.diff(pixels.ravel(), prepend=False, append=False)).reshape(-1, 2)
    return np.column_stack([edges[:, 0], edges[:, 1] - edges[:, 0]])


@pytest.mark.parametrize("seed", range(30))
def test_unions_and_row_order(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, 9, 2).tolist())
    stack = rng.random((3, *size)) < rng.random((3, 1, 1)) ** 2
    assert rle.union(list(map(rle.encode_array, stack)), size) == rle.encode_array(stack.any(axis=0))
    assert rle.encode_spans(spans_of(stack[0]), size, (0, 0, size[1])) == rle.encode_array(stack[0])


def test_cvats_masks_ellipses_and_groups():
    shapes = """
        <mask label="x" rle="1, 4, 1" left="10" top="20" width="3" height="2"/>
        <ellipse label="x" cx="30" cy="20" rx="15" ry="10" rotation="90"/>
        <polygon label="x" group_id="1" points="0,0;4,0;4,4;0,4"/>
        <polygon label="x" group_id="1" points="6,0;10,0;10,4;6,4"/>
        <polyline label="x" points="0,0;9,9"/>
    """
    data = cvat(shapes, masks=False)
    assert data.objects.geometry.box.tolist() == [[10, 20, 3, 2], [20, 5, 20, 30], [0, 0, 10, 4]]
    assert [(entry.count, entry.severity) for entry in data.origin.account.left_out] == [(1, "warning")]
    masks = cvat(shapes, masks=True).objects.geometry
    assert masks.area == pytest.approx([4, np.pi * 150, 32], rel=0.02)
    patch = np.zeros((40, 60))
    patch[20:22, 10:13] = [[0, 1, 1], [1, 1, 0]]
    assert masks.to_coco()["segmentation"][0]["counts"] == rle.encode_array(patch)


def test_a_part_of_two_points_is_left_out():
    square = [0, 0, 9, 0, 9, 9, 0, 9]
    rows = [[([0, 0, 9, 9], {"segmentation": parts})] for parts in ([[1, 1, 30, 30], square], [square])]
    data = load(*one_image(*rows), masks=True)
    assert aplens.evaluate(data).map == 1
    assert "1 polygon part" in str(data.origin.account.left_out[0])


def test_polygons_of_several_parts_equal_pycocotools():
    parts = (np.random.default_rng(0).random((4, 10)) * 50).tolist()
    assert (
        rle.encode_polygons(parts, (40, 60))
        == coco_mask.merge(coco_mask.frPyObjects(parts, 40, 60))["counts"].decode()
    )


def test_a_huge_image_costs_only_what_its_masks_need():
    side = 40_000
    table = f"id,annotation,width,height\na,1 5 {side + 1} 5,{side},{side}"
    assert aplens.sweep(aplens.load(in_memory("t.csv", table), in_memory("s.csv", table))).score == 1
    zigzag = [value for k in range(3000) for value in (k % 2 * (side - 1), k)]
    truth, results = one_image([([0, 0, 9, 9], {"segmentation": [zigzag]})], [])
    truth["images"][0] |= {"width": side, "height": side}
    with pytest.raises(InputError, match="outline is longer than the limit"):
        load(truth, results, masks=True)
