"""What a file states outranks a guess, and what is left out is said."""

import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import aplens
from aplens import InputError
from aplens._util.files import MemoryPath
from tests.simulate import in_memory, load, one_image
from tests.writers import write

LABEL, FOUND, ELSEWHERE = "0 0.5 0.5 0.2 0.2", "0 0.5 0.5 0.2 0.2 0.9", "0 0.1 0.1 0.1 0.1"
BOX = [40, 40, 20, 20]
SPLITS = {"ds/labels/val/a.txt": LABEL, "ds/labels/test/t.txt": LABEL, "ds/labels/train/a.txt": ELSEWHERE}
YAML = "train: images/train\nval: images/val\ntest: images/test\nnames: [cat]"


def picture(format="PNG"):
    Image.new("RGB", (100, 100)).save(stream := io.BytesIO(), format)
    return stream.getvalue()


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(files, truth, results="run", **options):
        write(tmp_path, files)
        return aplens.load(tmp_path / truth, results and tmp_path / results, **options)

    return read


def map50(data):
    return aplens.evaluate(data, "coco", 0.5).map


def left_out(data, severity):
    return " ".join(str(entry) for entry in data.origin.account.left_out if entry.severity == severity)


def test_path_outranks_the_labels_beside_the_yaml(read, tmp_path):
    files = {"v2/labels/val/a.txt": LABEL, "old/labels/val/a.txt": ELSEWHERE, "run/a.txt": FOUND}
    for stated in (tmp_path / "v2", "../v2"):
        data = read(
            files | {"old/data.yaml": f"path: {stated}\nval: images/val\nnames: [cat]"}, "old/data.yaml"
        )
        assert (map50(data), "not here" in data.describe()) == (1, False)


@pytest.mark.parametrize(
    ("stated", "said"),
    [
        ("path: /content/ds\nval: images/val", "/content/ds is not here, so .*ds is used in its place"),
        ("val: C:/ds/images/val", "C:/ds/images/val is not here, so .*val is used in its place"),
        (
            "val: pictures/check",
            "states pictures/check as val, which leads to no labels here, so .*val is used",
        ),
    ],
)
def test_a_path_that_is_not_here_is_named_with_its_stand_in(read, stated, said):
    files = {"ds/labels/val/a.txt": LABEL, "run/a.txt": FOUND, "ds/data.yaml": stated + "\nnames: [cat]"}
    assert re.search(said, read(files, "ds/data.yaml").describe())


def test_part_of_a_split_is_never_taken_for_the_whole(read):
    files = SPLITS | {"run/a.txt": FOUND, "ds/data.yaml": "val: [images/val, images/night]\nnames: [cat]"}
    with pytest.raises(InputError, match="'images/night', which is part of val, is not here"):
        read(files, "ds/data.yaml")


def test_another_split_is_taken_on_request_or_where_the_results_name_only_it(read):
    files = SPLITS | {"ds/data.yaml": YAML, "run/t.txt": FOUND, "other/a.txt": FOUND}
    assert "split test of data.yaml, since the results name" in read(files, "ds/data.yaml").describe()
    assert [
        map50(read(files, "ds", "other", split=split, score_column="last"))
        for split in (None, "valid", "train")
    ] == [1, 1, 0]
    with pytest.raises(InputError, match=r"no split 'dev'.*val, test, train"):
        read(files, "ds", split="dev")


def test_without_a_yaml_a_split_is_chosen_by_name_with_a_warning_or_asked_for(read):
    files = SPLITS | {"run/t.txt": FOUND, "other/a.txt": FOUND}
    assert "2 files (labels/train/a.txt, labels/val/a.txt): another split" in left_out(
        read(files, "ds"), "warning"
    )
    with pytest.raises(InputError, match="`split=` to one of"):
        read(files, "ds", "other")
    data = read(files, "ds", "other", split="val")
    assert (map50(data), left_out(data, "warning")) == (1, "")


def test_split_picks_a_coco_file_or_a_voc_list(read):
    truth, results = one_image([BOX], [BOX])
    files = {f"ds/instances_{name}2017.json": json.dumps(truth) for name in ("val", "train")}
    files["run.json"] = json.dumps(results)
    with pytest.raises(InputError, match="`split=`"):
        read(files, "ds", "run.json")
    assert "instances_val2017" in read(files, "ds", "run.json", split="val").origin.account.used[0].path
    with pytest.raises(InputError, match="this is one file"):
        read(files, "ds/instances_val2017.json", "run.json", split="val")

    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    files = {
        f"voc/Annotations/{k}.xml": f"<annotation><object><name>x</name>{box}</object></annotation>"
        for k in "ab"
    }
    data = read(files | {"voc/ImageSets/Main/val.txt": "a", "run/a.txt": "x 0.9 1 1 9 9"}, "voc", split="val")
    assert (map50(data), left_out(data, "warning")) == (1, "")


def test_a_label_without_a_picture_counts_only_if_the_results_name_it(read):
    files = {"ds/data.yaml": YAML, "ds/images/val/a.png": picture(), "run/a.txt": FOUND}
    files |= {"ds/labels/val/a.txt": LABEL, "ds/labels/val/gone.txt": LABEL}
    data = read(files, "ds/data.yaml")
    assert (map50(data), "(gone.txt): no picture" in left_out(data, "warning")) == (1, True)
    assert len(read(files | {"run/gone.txt": FOUND}, "ds/data.yaml").objects) == 2


def test_a_run_saved_twice_is_one_run_in_whichever_form_loads(read):
    row = {"image_id": "a", "file_name": "a.png", "category_id": 1, "bbox": BOX, "score": 0.9}
    files = {"labels/a.txt": LABEL, "run/labels/a.txt": FOUND, "run/predictions.json": json.dumps([row])}
    assert "YOLO with YOLO" in read(files, "labels").describe()
    data = read(files, "labels", sizes="100x100")
    assert (map50(data), len(data.detections)) == (1, 1)
    assert "(labels/a.txt): the same run" in left_out(data, "note")


def test_two_runs_in_one_folder_are_not_merged(read):
    files = {"labels/a.txt": LABEL, "runs/first/labels/a.txt": FOUND, "runs/second/labels/a.txt": FOUND}
    with pytest.raises(InputError, match="several images go by the name 'a'"):
        read(files, "labels", "runs")
    with pytest.raises(InputError, match="several could be the results"):
        read(files, ".", None)


def test_each_path_that_is_offered_settles_which_results_are_meant(read):
    row = {"image_id": "a", "category_id": 0, "bbox": BOX, "score": 0.9}
    files = {"labels/a.txt": LABEL, "runs/json/found.json": json.dumps([row])}
    files |= {"runs/first/a.txt": FOUND, "runs/second/a.txt": FOUND}
    with pytest.raises(InputError, match="several could be the results") as refusal:
        read(files, "labels", "runs")
    offered = re.search(r"results \((.*?)\)", str(refusal.value))[1].split(", ")
    assert sorted(offered) == ["first", "json/found.json", "second"]
    assert [map50(read(files, "labels", f"runs/{path}", sizes="100x100")) for path in offered] == [1, 1, 1]


def test_stems_are_text(read):
    files = {"labels/01.txt": LABEL, "labels/1617.txt": LABEL, "run/1.txt": FOUND, "run/1617.000.txt": FOUND}
    assert sorted(read(files, "labels", score_column="last").origin.unlabelled) == ["1", "1617.000"]


def test_a_spreadsheet_may_have_dropped_leading_zeros(read):
    files = {
        "truth/007.txt": "cat 1 1 9 9",
        "r.csv": "image,class,score,xmin,ymin,xmax,ymax\n7,cat,1,1,1,9,9",
    }
    assert map50(read(files, "truth", "r.csv")) == 1


def test_a_number_in_a_class_column_may_be_a_name():
    truth, _ = one_image([BOX, ([0, 0, 9, 9], {"category_id": 2})], [])
    truth["categories"] = [{"id": 1, "name": "2"}, {"id": 2, "name": "1"}]
    table = in_memory("r.csv", "image,class,score,x,y,w,h\na.jpg,2,1,40,40,20,20\na.jpg,1,1,0,0,9,9")
    assert map50(aplens.load(in_memory("gt.json", truth), table)) == 1


def test_text_ids_join_as_ids():
    truth, results = one_image([(BOX, {"category_id": "/m/01g317"})], [(BOX, {"category_id": "/m/01g317"})])
    truth["categories"] = [{"id": "/m/01g317", "name": "person"}]
    table = in_memory("r.csv", "ImageID,LabelName,Score,x,y,w,h\na,/m/01g317,1,40,40,20,20")
    assert map50(load(truth, results)) == map50(aplens.load(in_memory("gt.json", truth), table)) == 1


@pytest.mark.parametrize("names", [{}, {"run/classes.txt": "cat\ndog"}])
def test_roboflows_empty_root_class(read, names):
    truth, _ = one_image([BOX], [])
    truth["images"][0] |= {"width": 100, "height": 100}
    truth["categories"] = [{"id": k, "name": name} for k, name in enumerate(["cat", "cat", "dog"])]
    assert map50(read({"gt.json": json.dumps(truth), "run/a.txt": FOUND} | names, "gt.json")) == 1


def test_the_size_of_a_real_heif_picture(read):
    files = {"labels/a.txt": LABEL, "images/a.heif": (Path(__file__).parent / "grey.heif").read_bytes()}
    assert read(files | {"run/a.txt": FOUND}, "labels").images.size.tolist() == [[100, 80]]


def test_a_zip_is_a_folder_on_disk_and_in_an_upload(read, tmp_path):
    archive = zipped(
        {f"project/{k}": v for k, v in (SPLITS | {"ds/data.yaml": YAML, "run/a.txt": FOUND}).items()}
    )
    assert map50(read({"all.zip": archive}, "all.zip", None)) == 1
    assert (
        map50(aplens.load(MemoryPath.tree({"all.zip": archive})))
        == map50(aplens.load(MemoryPath.file("all.zip", archive)))
        == 1
    )
    assert list(tmp_path.iterdir()) == [tmp_path / "all.zip"]


def test_a_yaml_in_a_zip_never_leads_to_the_disk(read, tmp_path):
    for stated in (tmp_path / "ds", "../ds", "../" * 30 + str(tmp_path / "ds")):
        archive = zipped({"data.yaml": f"path: {stated}\nval: labels/val\nnames: [cat]"})
        with pytest.raises(InputError, match="leads to no labels"):
            read(SPLITS | {"up.zip": archive, "run/a.txt": FOUND}, "up.zip")


def test_bad_zips(read, monkeypatch):
    files = {"run/a.txt": FOUND, "good.zip": zipped({"a.txt": (LABEL + "\n") * 500})}
    flipped = bytearray(files["good.zip"])
    flipped[45] ^= 255
    for content, message in [(files["good.zip"][:-30], "damaged or cut short"), (bytes(flipped), "a.txt")]:
        with pytest.raises(InputError, match=message):
            read(files | {"bad.zip": content}, "bad.zip")
    monkeypatch.setattr("aplens.limits.ZIP_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked annotations is over the limit"):
        read(files, "good.zip")


def test_a_label_that_cannot_be_read_is_never_passed_over(read, tmp_path):
    write(tmp_path, files := {"labels/a.txt": LABEL, "run/a.txt": FOUND})
    (tmp_path / "labels" / "b.txt").symlink_to(tmp_path / "gone")
    assert "(b.txt): it cannot be read" in left_out(read(files, "labels"), "warning")


def test_a_link_back_up_is_followed_once(read, tmp_path):
    write(tmp_path, files := {"labels/a.txt": LABEL, "run/a.txt": FOUND})
    (tmp_path / "labels" / "again").symlink_to(tmp_path / "labels")
    assert len(read(files, "labels").objects) == 1


def test_a_stand_in_never_holds_several_splits(read):
    files = SPLITS | {"ds/data.yaml": "val: ../valid/images\nnames: [cat]", "run/t.txt": FOUND}
    assert len(read(files, "ds/data.yaml").objects) == 1


def test_roboflows_spare_dots_are_refused_where_both_folders_exist(read):
    files = {"ds/data.yaml": "val: ../valid/images\nnames: [cat]", "run/a.txt": FOUND}
    files |= {"ds/valid/labels/a.txt": LABEL, "valid/labels/a.txt": ELSEWHERE}
    with pytest.raises(InputError, match=r"could be .* or, as Roboflow means it"):
        read(files, "ds")
    data = read(files, "ds/valid/labels")
    assert (map50(data), data.classes.names) == (1, ("cat",))


@pytest.mark.parametrize("position", [0, 10, 29])
@pytest.mark.parametrize("count", [1, 30])
def test_a_damaged_label_is_refused_wherever_it_stands(read, position, count):
    files = {f"labels/{k:02}.txt": LABEL for k in range(count)} | {f"labels/{position:02}x.txt": "0 0.5 0.5"}
    with pytest.raises(InputError, match=r"x\.txt, line 1"):
        read(files | {"run/00.txt": FOUND}, "labels")


def test_a_damaged_label_alone_in_its_folder_is_a_warning(read):
    data = read({"labels/a.txt": LABEL, "labels/more/b.txt": "0 0.5 0.5", "run/a.txt": FOUND}, "labels")
    assert "more/b.txt" in left_out(data, "warning")


@pytest.mark.parametrize("val", ["images/val", "val.txt"])
@pytest.mark.parametrize("label", ["a.TXT", "a.png.txt"])
def test_a_stated_label_in_another_spelling(read, val, label):
    files = {"ds/data.yaml": f"val: {val}\nnames: [cat]\nkpt_shape: null", "ds/val.txt": "./images/val/a.png"}
    files |= {"ds/images/val/a.png": picture(), f"ds/labels/val/{label}": LABEL, "run/a.txt": FOUND}
    assert map50(read(files, "ds/data.yaml")) == 1


def test_a_lone_split_that_the_results_do_not_name_is_left_out(read):
    files = {"labels/a.txt": LABEL, "labels/train/b.txt": LABEL, "run/a.txt": FOUND}
    assert "train/b.txt" in left_out(read(files, "labels"), "warning")
    assert len(read(files | {"run/b.txt": FOUND}, "labels").objects) == 2


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"ds/labels/val/old/b.txt": LABEL}, "The results name no image of old"),
        ({"run/old/a.txt": FOUND}, "The ground truth has no image of old"),
        (
            {
                "ds/images/night/n.png": picture(),
                "ds/data.yaml": "val: [images/val, images/night]\nnames: [x]",
            },
            "images/night",
        ),
    ],
)
def test_a_whole_folder_without_a_counterpart_is_a_warning(read, more, said):
    data = read({"ds/labels/val/a.txt": LABEL, "run/a.txt": FOUND} | more, "ds")
    assert any(f.code == "unmatched_files" and said in f.message for f in aplens.check(data))


def test_a_broken_yaml_nearby_is_not_ours_to_refuse(read):
    files = {"labels/a.txt": LABEL, "run/a.txt": FOUND, "classes.txt": "cat", "other.yaml": "names: [\n:"}
    assert read(files, "labels").classes.names == ("cat",)


VOC = (
    "<annotation><object><name>{}</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    "</bndbox></object></annotation>"
)


def test_vocs_split_is_the_shortest_list_with_every_image_of_the_results(read):
    files = {f"voc/Annotations/{name}.xml": VOC.format("x") for name in "abc"} | {
        "run/a.txt": "x 0.9 1 1 9 9"
    }
    files |= {
        f"voc/ImageSets/Main/{split}.txt": "\n".join(names)
        for split, names in (("val", "ab"), ("trainval", "abc"))
    }
    data = read(files, "voc")
    assert (len(data.objects), "c.xml): another split" in left_out(data, "warning")) == (2, True)
    assert len(read(files | {"run/c.txt": "x 0.9 1 1 9 9"}, "voc").objects) == 3


def test_of_several_coco_splits_the_one_that_the_results_name(read):
    truth, _ = one_image([BOX], [])
    files = {
        f"ds/{split}/_annotations.coco.json": json.dumps(truth).replace("a.jpg", f"{split}1.jpg")
        for split in ("train", "valid")
    }
    assert map50(read(files | {"run/valid1.txt": "dog 0.9 40 40 60 60"}, "ds")) == 1


def test_a_cut_label_of_an_image_with_results_is_refused(read):
    label = json.dumps(
        {
            "version": "5",
            "shapes": [{"label": "x", "points": [[1, 1], [9, 9]], "shape_type": "rectangle"}],
            "imagePath": "a.jpg",
        }
    )
    files = {"gt/a.json": label, "gt/c.json": label, "gt/b.json": label[:12], "run/a.txt": "x 0.9 1 1 9 9"}
    assert "b.json" in left_out(read(files, "gt"), "warning")
    with pytest.raises(InputError, match=r"b\.json"):
        read(files | {"run/b.txt": "x 0.9 1 1 9 9"}, "gt")


def test_a_copy_of_a_label_is_a_warning(read):
    data = read({"labels/a.txt": LABEL, "labels/a copy.txt": LABEL, "run/a.txt": FOUND}, "labels")
    assert any("a copy in" in finding.message for finding in aplens.check(data))


def test_among_names_a_decimal_is_a_name(read):
    files = {"gt/a.xml": VOC.format("1.0"), "gt/b.xml": VOC.format("01"), "classes.txt": "01\n1.0"}
    data = read(files | {"run/a.txt": "1 0.9 1 1 9 9", "run/b.txt": "0 0.9 1 1 9 9"}, "gt")
    assert aplens.evaluate(data).per_class["ap"].to_dict() == {"01": 1, "1.0": 1}


def test_results_of_another_split_are_told_so_and_not_asked_for_an_option(read):
    data = read({"labels/a.txt": LABEL, "run/b.txt": FOUND}, "labels")
    assert any("No image has both" in finding.message for finding in aplens.check(data))


def test_names_in_a_zip_from_a_mac(read):
    archive = zipped({"cafeXX.txt": LABEL}).replace(b"XX", "\u0301".encode())  # UTF-8, without its flag
    assert map50(read({"labels.zip": archive, "run/café.txt": FOUND}, "labels.zip")) == 1
