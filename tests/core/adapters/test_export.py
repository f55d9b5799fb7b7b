import json

import pytest

import aplens
from aplens import InputError
from aplens.adapters.export import to_coco
from tests.simulate import load, one_image

BOX = [10, 20, 50, 40]


def map50(data, protocol="coco"):
    return aplens.evaluate(data, protocol, 0.5).map


def test_export_keeps_the_numbers(tmp_path, scenes):
    again = aplens.load(*aplens.save_coco(scenes, tmp_path))
    assert [map50(again, name) for name in aplens.PROTOCOLS] == [
        map50(scenes, name) for name in aplens.PROTOCOLS
    ]
    with pytest.raises(InputError, match="exists already"):
        aplens.save_coco(scenes, tmp_path)


def test_a_stray_text_id_does_not_renumber_the_export():
    truth, results = one_image([(BOX, {"category_id": 2})], [(BOX, {"category_id": "x"})])
    exported, rows = to_coco(load(truth | {"categories": truth["categories"][1:]}, results))
    assert (exported["categories"][0]["id"], rows[0]["category_id"]) == (2, 3)


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ([7, 0, 900100259690], [7, 0, 900100259690]),
        ([5, None, -2], [5, 6, -2]),
        (["a", None, 3], ["a", 4, 3]),
    ],
)
def test_annotation_ids_are_kept(tmp_path, written, saved):
    data = load(*one_image([(BOX, {"id": key}) for key in written], [BOX]))
    truth, _ = aplens.save_coco(data, tmp_path)
    assert [row["id"] for row in json.loads(truth.read_text())["annotations"]] == saved
    assert aplens.cross_check(data)["agree"].all()


def test_both_files_are_written_or_neither(tmp_path, scenes):
    (tmp_path / "gt.json").write_text("earlier")
    (tmp_path / "results.json").mkdir()
    with pytest.raises(InputError, match="no plain file"):
        aplens.save_coco(scenes, tmp_path, overwrite=True)
    assert (tmp_path / "gt.json").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2
