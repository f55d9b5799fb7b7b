"""What `load` decides by itself, and where it stops to ask."""

import json
import math

import pytest
from PIL import Image

import aplens
from aplens import InputError
from aplens.adapters.export import to_coco
from aplens.data import COCO_IDS
from tests.simulate import in_memory, load, one_image
from tests.writers import write

BOX = [10, 20, 50, 40]
LABEL = "0 0.35 0.4 0.5 0.4\n"  # BOX on a 100x100 image


def predictions(*rows):
    return json.dumps([{"image_id": "a", "category_id": 0, "bbox": BOX, "score": 0.9} | row for row in rows])


def load_files(folder, files, **options):
    write(folder, files)
    first, second = list(dict.fromkeys(name.split("/")[0] for name in files))[:2]
    return aplens.load(folder / first, folder / second, **options)


def map50(data, protocol="coco"):
    return aplens.evaluate(data, protocol, 0.5).map


@pytest.mark.parametrize("written", [41, 42, COCO_IDS[41]])
def test_ultralytics_class_numbers(tmp_path, written):
    files = {
        "labels/a.txt": "41" + LABEL[1:],
        "p.json": predictions({"category_id": written}),
        "classes.txt": "\n".join(f"c{k}" for k in range(80)),
    }
    assert aplens.evaluate(load_files(tmp_path, files, sizes="100x100")).per_class.loc["c41", "ap"] == 1


def test_an_offset_that_nothing_decides_is_asked_for(tmp_path):
    files = {
        "labels/a.txt": LABEL,
        "p.json": predictions({"category_id": 1, "bbox": [90, 90, 5, 5]}),
        "classes.txt": "x\ny",
    }
    with pytest.raises(InputError, match="class_offset"):
        load_files(tmp_path, files, sizes="100x100")
    assert load_files(tmp_path, files, sizes="100x100", class_offset=1).detections.label.tolist() == [0]


def test_a_score_column_that_nothing_decides_is_asked_for(tmp_path):
    files = {"labels/a.txt": "0 0.5 0.5 0.5 0.5", "found/a.txt": "0 0.5 0.5 0.5 0.5 0.5"}
    with pytest.raises(InputError, match="score_column"):
        load_files(tmp_path, files)
    assert map50(load_files(tmp_path, files, score_column="last", result_layout="centre")) == 1


def test_sizes_come_from_pictures_as_they_are_shown(tmp_path):
    (tmp_path / "images").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "images" / "a.jpg", exif=exif)
    data = load_files(tmp_path, {"labels/a.txt": "0 0.35 0.2 0.5 0.2", "p.json": predictions({})})
    assert data.images.size.tolist() == [[100, 200]]
    assert map50(data) == 1


def test_mixed_units_need_sizes_only_where_both_sides_have_rows(tmp_path):
    files = {"labels/a.txt": LABEL, "p.json": predictions({}, {"image_id": "background", "score": 0.95})}
    with pytest.raises(InputError, match=r"1 image is needed \(a\).*`sizes=`"):
        load_files(tmp_path, files)
    assert (
        map50(load_files(tmp_path, files, sizes=in_memory("s.csv", "file_name,width,height\na.jpg,100,100")))
        == 0.5
    )


def test_without_sizes_only_pixel_rules_are_undefined(tmp_path):
    data = load_files(tmp_path, {"labels/a.txt": LABEL, "found/a.txt": LABEL.strip() + " 0.9"})
    assert map50(data) == 1
    assert math.isnan(aplens.evaluate(data).summary["APs"])
    assert math.isnan(map50(data, "voc2012"))
    assert "sizes" in aplens.evaluate(data, "voc2012").undefined


def test_polygon_rows_and_box_rows_mix(tmp_path):
    files = {"labels/a.txt": LABEL + "0 0.1 0.2 0.6 0.2 0.3 0.6\n", "p.json": predictions({})}
    assert load_files(tmp_path, files, sizes="100x100").objects.geometry.box.round(9).tolist() == [BOX, BOX]


def test_dots_and_zeros_in_names(tmp_path):
    files = {"labels/000139.txt": LABEL, "labels/a_JPG.rf.3f.txt": LABEL}
    files["p.json"] = predictions(
        {"image_id": 139}, {"image_id": "a_JPG.rf.3f", "file_name": "a_JPG.rf.3f.jpg"}
    )
    assert map50(load_files(tmp_path, files, sizes="100x100")) == 1


def test_the_devkit_finds_its_split_and_leaves_other_images_out(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    xml = f"<annotation><object><name>dog</name>{box}</object></annotation>"
    files = {
        "Annotations/001.xml": xml,
        "Annotations/002.xml": xml,
        "results/comp4_det_val_dog.txt": "003 .9 1 1 9 9\n001 .8 1 1 9 9",
    }
    data = load_files(tmp_path, files | {"ImageSets/Main/val.txt": "001\n"})
    assert map50(data, "voc2007") == 1
    assert "unknown_images" in [finding.code for finding in aplens.check(data)]


def test_text_names_with_spaces_digits_and_the_difficult_flag(tmp_path):
    files = {
        "truth/a.txt": "class 2 10 20 60 60\ntraffic light 1 1 9 9 difficult",
        "found/a.txt": "class 2 0.9 10 20 60 60",
    }
    data = load_files(tmp_path, files)
    assert (data.classes.names, data.objects.difficult.tolist()) == (
        ("class 2", "traffic light"),
        [False, True],
    )
    assert map50(data, "voc2012") == 1


def test_numbers_against_names_need_a_list(tmp_path):
    files = {"truth/a.txt": "dog 10 20 60 60", "found/a.txt": "1 0.9 10 20 60 60"}
    with pytest.raises(InputError, match="result_names"):
        load_files(tmp_path, files)
    assert map50(load_files(tmp_path, files, result_names=in_memory("n.txt", "cat\ndog"))) == 1


def test_coco_with_the_least_that_it_can_hold():
    row = {"image_id": "x", "category_id": 5, "bbox": BOX}
    data = load({"annotations": [row]}, [row | {"score": 1}])
    assert aplens.evaluate(data).summary["APm"] == 1
    assert [finding.code for finding in aplens.check(data)] == ["filled_fields"]


def test_stated_ids_are_not_repaired_on_the_way_in():
    data = load(*one_image([BOX], [(BOX, {"category_id": 0})]))
    assert (map50(data), len(data.detections)) == (0, 1)


def test_a_long_list_reads_the_same_wherever_it_is_cut(monkeypatch):
    truth, results = one_image([BOX], [(BOX, {"note": '}, {"image_id": 7', "parts": [{}, {}]}), BOX, BOX] * 2)
    for piece in range(20, 400, 7):
        monkeypatch.setattr("aplens.formats.coco._PIECE", piece)
        assert load(truth, results).detections.score.tolist() == [row["score"] for row in results]


@pytest.mark.parametrize(
    "text",
    [
        "score,correct\n.5,0\n.9,1\n.1,1",
        "Score;Correct\r\n0,9;TP\r\n0,5;FP\r\n0,1;TP",
        "TP FP TP",
        "1,0,1",
        "0.9 yes\n0.5 no\n0.1 yes",
    ],
)
def test_ranked_lists(text):
    assert map50(aplens.load(in_memory("list.csv", text), objects=2), "voc2012") == pytest.approx(
        (1 + 2 / 3) / 2
    )


def test_export_gives_names_whole_number_ids(tmp_path):
    truth, results = to_coco(
        load_files(tmp_path, {"truth/a.txt": "dog 10 20 60 60", "found/a.txt": "dog 0.9 10 20 60 60"})
    )
    assert results == [{"image_id": 1, "category_id": 1, "bbox": BOX, "score": 0.9}]
    assert truth["categories"] == [{"id": 1, "name": "dog"}]


FOUND = LABEL.strip() + " 0.9"
CSV = "filename,class,xmin,ymin,xmax,ymax\n"
PERFECT = {
    "pose rows": {
        "labels/a.txt": LABEL.strip() + " 0.9 0.9 2 0.1 0.1 1",
        "found/a.txt": LABEL.strip() + " 0.2 0.2 0.7 0.3 0.3 0.6 0.9",
        "pose.yaml": "names: [x]\nkpt_shape: [2, 3]",
    },
    "subfolders": {
        "labels/a.txt": LABEL,
        "labels/more/b.txt": LABEL,
        "found/a.txt": FOUND,
        "found/b.txt": FOUND + "9",
    },
    "the split that the results name": {
        "ds/labels/train/b.txt": LABEL,
        "ds/labels/val/a.txt": LABEL,
        "found/a.txt": FOUND,
    },
    "scores out of 100": {"labels/a.txt": LABEL, "found/a.txt": LABEL.strip() + " 90"},
    "np.savetxt": {"labels/a.txt": "0.000000000000000000e+00" + LABEL[1:], "found/a.txt": FOUND},
    "a file for each class": {
        "truth/a.txt": "cat 1 1 9 9",
        "found/cat.txt": "a .9 1 1 9 9",
        "found/dog.txt": "a .9 1 1 9 9",
    },
    "a row number before the image": {
        "g.csv": CSV + "a.jpg,dog,1,1,9,9",
        "r.csv": "id,name,cls,conf,x0,y0,x1,y1\n1,a.jpg,dog,.9,1,1,9,9",
    },
    "spellings of one class": {
        "g.csv": CSV + "a.jpg,Café table,1,1,9,9\nb.jpg,cafe\u0301\xa0table,1,1,9,9",
        "r.csv": CSV.strip() + ",score\na.jpg,café table,1,1,9,9,1\nb.jpg,café table,1,1,9,9,1",
    },
}


@pytest.mark.parametrize("case", PERFECT)
def test_a_perfect_detector_in_an_awkward_form(tmp_path, case):
    data = load_files(tmp_path, PERFECT[case])
    assert (map50(data), data.origin.unlabelled) == (1, ())


def test_a_class_may_be_called_object_and_a_missing_class_column_is_refused(tmp_path):
    results = CSV.strip() + ",score\na.jpg,hand,1,1,9,9,1\na.jpg,object,50,50,60,60,1"
    assert map50(load_files(tmp_path, {"g.csv": CSV + "a.jpg,object,1,1,9,9", "r.csv": results})) == 0
    with pytest.raises(InputError, match="no class column"):
        load_files(tmp_path, {"g.csv": CSV.replace("class,", "") + "a.jpg,1,1,9,9", "r.csv": results})


def test_many_images_without_labels_are_a_finding(tmp_path):
    data = load_files(tmp_path, {"labels/a.txt": LABEL} | {f"found/{name}.txt": FOUND for name in "abcd"})
    assert "3 of the 4 images" in aplens.check(data)[0].message
