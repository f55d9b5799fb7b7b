"""A row that could be two things is recognised, or refused with the option that settles it."""

import numpy as np
import pytest

import aplens
from aplens import InputError
from aplens._util.files import MemoryPath, child
from tests.simulate import in_memory, load, one_image, with_masks

BOX = [10, 20, 50, 40]


def read(truth, results, **options):
    """Rows of numbers, three to an image."""

    def files(folder, rows):
        lines = [" ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in row) for row in rows]
        return {f"{folder}/{k}.txt": "\n".join(lines[k : k + 3]).encode() for k in range(0, len(lines), 3)}

    root = MemoryPath.tree(files("labels", truth) | files("run", results))
    return aplens.load(child(root, "labels"), child(root, "run"), **options)


def random_boxes(rng, count, largest=0.5):
    size = rng.uniform(0.03, largest, (count, 2))
    return np.hstack([size / 2 + rng.random((count, 2)) * (1 - size), size]).round(4)


def boxes_read(rows):
    box = rows.geometry.box
    return np.hstack([box[:, :2] + box[:, 2:] / 2, box[:, 2:]])


@pytest.mark.parametrize("seed", range(60))
def test_pose_rows_and_track_ids_without_a_yaml(seed):
    rng = np.random.default_rng(seed)
    boxes, each, points = random_boxes(rng, 12), 2 + seed % 2, [4, 5, 12, 17, 21][seed % 5]

    def row(box, predicted):
        xy = box[:2] + rng.uniform(-0.5, 0.5, (points, 2)) * box[2:]
        seen = rng.random((points, 1)) if predicted else rng.integers(0, 3, (points, 1))
        numbers = np.hstack([xy * (seen > 0), seen]) if each == 3 else xy
        return [0, *box.tolist(), *numbers.ravel().tolist()]

    scores = rng.random(12).round(4).tolist()
    results = [
        [*row(box, True), scores[k], *([k + 1] if seed % 3 == 0 else [])] for k, box in enumerate(boxes)
    ]
    data = read([row(box, False) for box in boxes], results)
    for rows in (data.objects, data.detections):
        np.testing.assert_allclose(np.sort(boxes_read(rows), axis=0), np.sort(boxes, axis=0), atol=1e-9)
    assert sorted(data.detections.score) == sorted(scores)
    assert "the files also hold keypoints" in data.describe()


@pytest.mark.parametrize("seed", range(60))
def test_polygons_with_equally_many_points_are_not_poses(seed):
    rng = np.random.default_rng(seed)
    boxes, points = random_boxes(rng, 9, [0.1, 0.5, 0.95][seed % 3]), [4, 8, 12, 40][seed % 4]
    angle = (np.arange(points) + seed) * 2 * np.pi / points
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) / 2
    rows = [[0, *(box[:2] + ring * box[2:]).round(6).ravel().tolist()] for box in boxes]
    data = read(rows, [[*row, 0.5, *([k + 1] if seed % 2 else [])] for k, row in enumerate(rows)])
    np.testing.assert_allclose(np.sort(boxes_read(data.objects), axis=0), np.sort(boxes, axis=0), atol=1e-5)
    assert (aplens.evaluate(data).map, set(data.detections.score)) == (1, {0.5})


def test_rows_that_fit_both_are_asked_about():
    rows = [[0, 0.5, 0.5, 0.8, 0.8, 0.2, 0.7, 0.2, 0.2, 0.8, 0.2]] * 2
    results = [[0, 0.5, 0.5, 0.8, 0.8, 0.9]]
    with pytest.raises(InputError, match=r"kpt_shape.*`gt_layout=` to polygon or pose"):
        read(rows, results)
    widths = [read(rows, results, gt_layout=kind).objects.geometry.box[0, 2] for kind in ("pose", "polygon")]
    assert widths == pytest.approx([0.8, 0.6])


def test_rows_that_contradict_kpt_shape_are_refused():
    yaml = in_memory("data.yaml", "names: [x]\nkpt_shape: [17, 3]")
    with pytest.raises(InputError, match="the 51 numbers of kpt_shape"):
        read([[0, 0.5, 0.5, 0.2, 0.2, 0.5, 0.5, 2, 0.5, 0.5, 2]], [[0, 0.5, 0.5, 0.2, 0.2, 0.9]], names=yaml)


BOXES = [[0, 0.2, 0.2, 0.1, 0.1], [0, 0.5, 0.5, 0.1, 0.1], [0, 0.8, 0.8, 0.1, 0.1]]


def test_only_some_rows_may_have_a_track_id():
    data = read(BOXES, [[*BOXES[0], 0.7], [*BOXES[1], 0.8, 1], [*BOXES[2], 0.9, 12]])
    assert data.detections.score.tolist() == [0.7, 0.8, 0.9]


def test_whole_numbers_are_scores_only_where_they_cannot_be_track_ids():
    def with_last(*last, **options):
        return read(BOXES, [[*box, value] for box, value in zip(BOXES, last, strict=True)], **options)

    with pytest.raises(InputError, match=r"track id.*save_conf.*`score_column=`"):
        with_last(3, 1, 2)
    assert with_last(3, 1, 2, score_column="last").detections.score.tolist() == [3, 1, 2]
    assert with_last(90, 40, 40).detections.score.tolist() == [90, 40, 40]


def test_named_rows_in_unit_corners():
    boxes = random_boxes(np.random.default_rng(0), 12)
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]).tolist()
    data = read([["cat", *box] for box in corners], [["cat", 0.9, *box] for box in corners])
    np.testing.assert_allclose(np.sort(boxes_read(data.objects), axis=0), np.sort(boxes, axis=0), atol=1e-9)
    rows = [["cat", 0.3, 0.3, 0.5, 0.5]], [["cat", 0.99, 0.3, 0.3, 0.5, 0.5]]
    with pytest.raises(InputError, match="_layout="):
        read(*rows, score_column="second")
    settled = read(*rows, score_column="second", gt_layout="corners", result_layout="corners")
    assert settled.objects.geometry.box[0] == pytest.approx([0.3, 0.3, 0.2, 0.2])


def test_the_line_names_the_geometry_that_is_scored_and_the_others(tmp_path):
    truth, results = one_image([(BOX, {"iscrowd": 0})], [BOX])
    assert "scored as boxes:" in load(truth, results).describe()
    masked = with_masks(truth, results, keep_boxes=True)
    assert "scored as boxes (the ground truth also holds masks)" in load(masked[0], results).describe()
    data = load(*masked, masks=True)
    assert "scored as masks (the files also hold boxes)" in data.describe()
    aplens.save_coco(data, tmp_path)
    assert "scored as boxes (the files also hold masks)" in aplens.load(tmp_path).describe()


def test_nan_is_harmless_where_it_is_not_used():
    nan = float("nan")
    truth, results = one_image(
        [(BOX, {"area": nan, "iscrowd": nan, "x": [nan, -np.inf]})], [(BOX, {"x": nan})]
    )
    truth["categories"][0]["name"] = 'say "NaN": NaN'
    assert aplens.evaluate(load(truth, results)).per_class.loc['say "NaN": NaN', "ap"] == 1
    with pytest.raises(InputError, match="row 1: the box is missing, NaN"):
        load(*one_image([BOX], [[1, 2, nan, 4]]))
