import pytest

import aplens
from aplens import InputError
from tests.simulate import in_memory, load, one_image

BOX = [0, 0, 10, 10]


def serious(data):
    return {finding.code: finding for finding in aplens.check(data) if finding.serious}


def test_objects_that_are_left_out_are_a_warning():
    shapes = '<box label="x" xtl="5" ytl="5" xbr="9" ybr="9"/><polyline label="x" points="0,0;9,9"/><tag/>'
    truth = in_memory("a.xml", f'<annotations><image name="a">{shapes}</image></annotations>')
    (finding,) = serious(aplens.load(truth, in_memory("a.txt", "x 0.9 5 5 9 9"))).values()
    assert (finding.severity, finding.title) == ("warning", "1 object of the ground truth left out")


def test_repeated_image_ids_are_an_error():
    truth, results = one_image([BOX], [BOX])
    truth["images"] *= 2
    assert not serious(load(truth, results))
    truth["images"].append({"id": 1, "file_name": "b.jpg"})
    finding = serious(load(truth, results))["left_out"]
    assert (finding.severity, "a.jpg" in finding.message, "same image id" in finding.message) == (
        "error",
        True,
        True,
    )


def test_images_that_the_user_left_out_are_no_mistake(scenes_json):
    names = [image["file_name"] for image in scenes_json[0]["images"]]
    data = load(*scenes_json, image_list=in_memory("list.txt", "\n".join(names[:25])))
    assert not serious(data)
    assert [(entry.side, entry.noun) for entry in data.origin.account.left_out] == [
        ("ground truth", "object"),
        ("results", "detection"),
    ]
    account = data.origin.account
    assert [used.rows + out.count for used, out in zip(account.used, account.left_out, strict=True)] == [
        529,
        714,
    ]


def test_a_search_that_is_over_a_limit_does_not_cost_the_number(monkeypatch):
    pair = one_image([BOX] * 20, [(BOX, {"score": 1 - k / 2000}) for k in range(1100)])
    aplens.check(load(*pair))  # compiled first, with the real limit
    monkeypatch.setattr("aplens.limits.OVERLAPS", 2000)
    assert "over the limit" in serious(load(*pair))["unchecked"].message
    monkeypatch.setattr("aplens.limits.OVERLAPS", 1000)
    with pytest.raises(InputError, match="over the limit"):
        aplens.check(load(*pair))
