"""Each fault gets one message with the file, the place and the cause; hostile files do no harm."""

import json
import struct
import zlib

import pytest
from PIL import Image

import aplens
from aplens import InputError
from aplens._util.files import MemoryPath, child, read_text
from aplens.loading.pictures import Pictures
from tests.simulate import awkward_pair, in_memory, load, one_image

BOX = [10, 20, 50, 40]
TRUTH, RESULTS = one_image([BOX], [BOX, BOX])
TEXT = json.dumps(RESULTS, indent=1)
HEADER = "filename,class,score,xmin,ymin,xmax,ymax\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.json", TEXT[:-20], r"r.json: .*truncated"),
        ("r.json", "", r"r.json: the file is empty"),
        ("r.json", TEXT.replace("0.8", "NaN"), r"r.json, row 2: the score is missing, NaN"),
        ("r.json", TEXT.replace('"score": 0.8', '"x": 1'), r"r.json, row 2: the score is missing"),
        ("r.json", TEXT.replace("score", "conf"), r"r.json, row 1: the results have no score"),
        ("r.json", [RESULTS[0], RESULTS[1] | {"bbox": [1, 2, 3]}], r"row 2: bbox has 3 numbers"),
        ("r.json", [RESULTS[0], RESULTS[1] | {"bbox": "x"}], r"r.json, row 2, bbox: "),
        ("r.json", [{"category_id": 1}], r"row 1: .*image_id"),
        ("r.json", '[{"x":' + "[" * 200_000, "nested"),
        ("r.pkl", "x", "pickles can run code"),
        ("a.txt", "0 0.5 0.5 0.2 0.2", r"a.txt, line 1: .*no score.*save_conf"),
        ("a.txt", "dog 0.9 1 1 5 5\ndog 0.8 1", r"a.txt, line 2: "),
        ("a.txt", "dog 0.9 1 x 5 5\ndog 0.8 1 1 5 5", r"a.txt, line 1: "),
        ("a.txt", "dog 0.9 1 nan 5 5", r"a.txt, line 1: the box"),
        (
            "r.csv",
            "Title\n" + HEADER + "\na.jpg,dog,high,1,1,5,5",
            r"r.csv, line 4: score 'high' is not a number",
        ),
        (
            "r.csv",
            HEADER + 'a.jpg,dog,1,5,5,"1,200",50',
            r"line 2: xmax '1,200' could hold a decimal comma or a thousands",
        ),
        ("r.csv", HEADER + "a.jpg,dog,0,9,1,1,5,5", r"line 2: it has more cells"),
        ("r.csv", HEADER.replace("class", "species") + "a.jpg,dog,1,1,1,5,5", "species"),
        (
            "a.txt",
            "0 .5 .5 .2 .2 .9\n0 .5 .5 .2 .2 .8\n0 50 50 20 20 .7",
            r"line 3: .*other rows are in 0-1 units",
        ),
        ("r.json", '{"predictions": []}', "one list of results"),
        ("r.csv", "a,b\n1,2", "no header row"),
        (
            "r.xml",
            '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><annotation>&y;</annotation>',
            "entities",
        ),
        ("r.xml", "<a>" * 100_000 + "</a>" * 100_000, "neither Pascal VOC nor CVAT"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_message(name, content, message):
    with pytest.raises(InputError, match=message):
        aplens.load(in_memory("gt.json", TRUTH), in_memory(name, content))


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.json: there is no such file"):
        aplens.load(tmp_path / "nothing.json", tmp_path)


@pytest.mark.parametrize(
    ("first", "second"),
    [(("r.json", RESULTS), ("gt.json", TRUTH)), (("a.txt", "dog 0.9 1 1 5 5"), ("a.txt", "dog 1 1 5 5"))],
)
def test_swapped_files(first, second):
    with pytest.raises(InputError, match="ground truth first"):
        aplens.load(in_memory(*first), in_memory(*second))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "JSON_BYTES", "ROWS", "CLASSES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(f"aplens._util.limits.{limit}", 3)
    with pytest.raises(InputError, match="over the limit of 3"):
        load(*awkward_pair(0))


def test_yaml_aliases_do_not_expand():
    levels = "".join(f"l{k}: &l{k} [{', '.join([f'*l{k - 1}'] * 9)}]\n" for k in range(1, 30))
    with pytest.raises(InputError, match="list of names"):
        load(TRUTH, RESULTS, names=in_memory("data.yaml", "l0: &l0 [a]\n" + levels + "names: *l29"))


def test_a_huge_picture_header_is_never_decoded(tmp_path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 10**6, 10**6, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    assert Pictures(tmp_path).thumbnail("a.png", 100) is None


def test_pictures_come_only_from_inside_their_folder(tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for path in (tmp_path / "secret.png", folder / "own.png"):
        Image.new("RGB", (4, 4)).save(path)
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    found = [
        Pictures(folder).size(name)
        for name in ("../secret.png", str(tmp_path / "secret.png"), "link.png", r"C:\x\own.png")
    ]
    assert found == [None, None, None, (4, 4)]


def test_an_upload_name_is_only_a_label():
    assert read_text(child(MemoryPath.tree({"../../etc/a.json": b"[]"}), "etc", "a.json")) == "[]"
