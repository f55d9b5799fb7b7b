import pytest

from aplens import InputError
from aplens.loading import MemoryPath, purpose_of
from tests.uploads import HEADER, TRUTH, fields, left_out, load


def table(text):
    return MemoryPath.file("weather.csv", text.encode())


def named(*names, **more):
    images = [{"id": k, "file_name": name} | more for k, name in enumerate(names, 1)]
    return {"gt.json": TRUTH["gt.json"] | {"images": images}}


@pytest.mark.parametrize(
    "text",
    [
        "file_name,light,lux\nb.jpg,night,0.5\na.jpg,day,900\n",
        "\ufeffSurvey 7;;\r\n\r\nLIGHT;Image;Lux\r\nday; A.JPG ;900\r\n;;\r\nnight;b.jpg;0,5\r\n",
        "stem\tlight\tlux\na\tday\t900\nb\tnight\t.5",
        ",path,light,lux\n0,C:\\data\\a.png,day,900\n1,C:\\data\\b.png,night,0.5",
        "image_id,light,lux\n2.0,night,0.5\n1.0,day,900\n1.0,day,900",
    ],
)
def test_a_table_as_people_save_it(text):
    data = load(image_attributes=table(text))
    assert fields(data.images) == {"light": ["day", "night"], "lux": [900, 0.5]}
    assert purpose_of(table(text)) == "image_attributes"


@pytest.mark.parametrize(("column", "light"), [("image_id", ["day", "night"]), ("image", ["night", "day"])])
def test_the_header_decides_between_ids_and_stems(column, light):
    results = {"found.csv": HEADER + "002.jpg,dog,0.9,20,10,60,40"}
    data = load(
        named("002.jpg", "001.jpg"), results, image_attributes=table(f"{column},light\n1,day\n2,night")
    )
    assert fields(data.images) == {"light": light}


def test_a_name_outranks_a_row_number():
    data = load(image_attributes=table("id,name,light\n1,b.jpg,night\n2,a.jpg,day"))
    assert fields(data.images)["light"] == ["day", "night"]


def test_it_adds_to_the_files_own_fields_and_outranks_them():
    data = load(named("a.jpg", light="dusk", iso=100), image_attributes=table("file,light\na,day"))
    assert fields(data.images) == {"light": ["day"], "iso": [100]}


def test_unknown_images_and_missing_rows_are_accounted_for():
    data = load(image_attributes=table("file,light\nx,day\nb,night\ny,day"))
    assert fields(data.images) == {"light": [None, "night"]}
    assert left_out(data) == {("row", 2, "note"), ("image", 1, "note")}
    assert "image attributes from weather.csv, for 1 of 2 images" in data.describe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,light\na,day\n\na,night", "line 4: 'a.jpg' is in line 2 too, with other values"),
        (
            "file,light\nx,day",
            "names no image of this data. Its column 'file' has x, and the images are a.jpg",
        ),
        ("file,light\n", "a header and no rows"),
        ("light,lux\nday,900", "no header row .* file_name"),
        ("file,light\n,day", "line 2: file is empty"),
    ],
)
def test_a_table_that_cannot_be_used(text, message):
    with pytest.raises(InputError, match=message):
        load(image_attributes=table(text))


@pytest.mark.parametrize(
    ("header", "purpose"),
    [
        ("file_name,width,height", "sizes"),
        ("filename,class,xmin,ymin,xmax,ymax", None),
        ("filename,class,xmin,ymin,xmax", None),
        ("image,score,correct", None),
        ("id,name", None),
        ("epoch,loss", None),
    ],
)
def test_other_tables_are_not_taken_for_it(header, purpose):
    assert purpose_of(table(header + "\n")) == purpose
