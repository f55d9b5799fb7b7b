import json

import pytest

import aplens
from aplens import InputError
from aplens.formats.image_labels import holds_image_labels

BOXES = """ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf
a,/m/dog,0.1,0.3,0.1,0.3,0
b,/m/cat,0.1,0.9,0.1,0.9,1
"""
LABELS = "ImageID,Source,LabelName,Confidence\na,verification,/m/dog,1\nc,verification,/m/dog,0\n"
# The best dog is in an image that was not checked for dogs, and the next in one that has none.
FOUND = "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n" + "".join(
    f"{image},/m/dog,{score},0.1,0.3,0.1,0.3\n" for image, score in (("b", 0.9), ("c", 0.8), ("a", 0.7))
)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "ds").mkdir()
    for name, text in {"val-bbox.csv": BOXES, "val-labels.csv": LABELS, "predictions.csv": FOUND}.items():
        (folder / name).write_text(text)
    return folder


def load(folder, **options):
    return aplens.load(folder / "val-bbox.csv", folder / "predictions.csv", **options)


def test_labels_are_given_or_found(folder):
    (folder / "train-labels.csv").write_text(LABELS.replace("c,", "z,"))
    found = [load(folder), aplens.load(folder)]
    given = (folder / "val-labels.csv").rename(folder.parent / "elsewhere.csv")
    for data in (*found, load(folder, image_labels=given)):
        assert (data.origin.protocol, data.images.names) == ("open-images", ("a", "b", "c"))
        assert data.images.checked == (("/m/dog",), (), ("/m/dog",))
        assert data.objects.crowd.tolist() == [False, True]
        assert aplens.evaluate(data, "open-images").map == (1 / 2 + 0) / 2
        assert "adds 1 image without objects" in data.describe()
        assert any("checked in each image" in line for line in data.origin.account.helpers)


@pytest.mark.parametrize("labels", [None, LABELS.replace("a,", "z,"), LABELS.replace(",1", ",0.8")])
def test_without_usable_labels_every_class_is_checked(folder, labels):
    file = folder / "val-labels.csv"
    file.write_text(labels) if labels else file.unlink()
    data = load(folder)
    assert (data.origin.protocol, data.images.checked) == ("open-images", None)
    assert "no verified labels" in data.describe()
    assert len(data.origin.doubts) == bool(labels)
    if labels:
        with pytest.raises(InputError, match=r"val-labels\.csv"):
            load(folder, image_labels=file)


def test_labels_are_not_a_side(folder):
    assert [file.name for file in folder.iterdir() if holds_image_labels(file)] == ["val-labels.csv"]
    with pytest.raises(InputError, match="verified labels, which hold no boxes"):
        aplens.load(folder / "val-labels.csv", folder / "predictions.csv")


@pytest.mark.parametrize(
    ("masks", "info", "protocol"),
    [(False, {}, "lvis"), (True, {}, "lvis"), (False, {"protocol": "open-images"}, "open-images")],
)
def test_lvis_fields(tmp_path, masks, info, protocol):
    row = {"image_id": 2, "category_id": 7, "bbox": [0, 0, 4, 4], "segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]}
    images = [
        {"id": key, "width": 9, "height": 9, "coco_url": f"http://images.cocodataset.org/val2017/0{key}.jpg"}
        | {"neg_category_ids": absent, "not_exhaustive_category_ids": partial}
        for key, absent, partial in ((2, [3], [7]), (1, [7], []))
    ]
    categories = [{"id": 7, "name": "dog", "frequency": "f"}, {"id": 3, "name": "yak", "frequency": "r"}]
    truth = {"info": info, "images": images, "categories": categories, "annotations": [row]}
    (tmp_path / "gt.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps([row | {"score": 1}]))
    data = aplens.load(tmp_path / "gt.json", tmp_path / "found.json", masks=masks)
    assert data.images.names == ("01.jpg", "02.jpg")
    assert (data.images.checked, data.images.incomplete) == (((7,), (3,)), ((), (7,)))
    assert (data.classes.names, data.classes.frequency) == (("yak", "dog"), ("r", "f"))
    assert data.origin.protocol == protocol
