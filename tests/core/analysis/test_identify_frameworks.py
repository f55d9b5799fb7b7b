"""`identify` on the lines of MMDetection and Detectron2, filled with live pycocotools' numbers."""

from functools import cache

import pytest

import aplens
from aplens import InputError
from aplens.analysis.identify import essential_lines
from tests.core.analysis.test_identify_output import PASTES
from tests.printouts import pycocotools_run, scenes_json
from tests.simulate import load, one_image

NAMES = ["AP", "AP50", "AP75", "APs", "APm", "APl"]
KEYS = ["mAP", "mAP_50", "mAP_75", "mAP_s", "mAP_m", "mAP_l"]
MM, D2 = "06/04 16:54:47 - mmengine - INFO - ", "[06/04 16:54:47 d2.evaluation.testing]: "


@cache
def stats(task="bbox", **params):
    return pycocotools_run(*scenes_json(), task, **params)[0][:6].tolist()


def row(cells):
    return f"| {' | '.join(f'{cell:^6}' for cell in cells)} |"


def mm_line(values, task="bbox"):
    pairs = (f"coco/{task}_{key}: {round(value, 3):.4f}" for key, value in zip(KEYS, values, strict=True))
    return f"{MM}Epoch(val) [12][80/80]    {'  '.join(pairs)}  data_time: 0.0031  time: 0.0136"


def d2_table(values, task="bbox"):
    lines = row(NAMES), "|:------:" * 6 + "|", row(f"{100 * value:.3f}" for value in values)
    return "\n".join([f"{D2}Evaluation results for {task}: ", *lines])


def d2_copy(values, task="bbox"):
    lines = f"Task: {task}", ",".join(NAMES), ",".join(f"{100 * value:.4f}" for value in values)
    return "\n".join(f"{D2}copypaste: {line}" for line in lines)


def in_points(values):
    return {name: 100 * value for name, value in zip(NAMES, values, strict=True)}


FORMS = {
    "MMDetection's line": mm_line,
    "MMDetection's copy": lambda values: f"{MM}bbox_mAP_copypaste: " + " ".join(f"{v:.3f}" for v in values),
    "MMDetection's dict": lambda values: str(
        {f"coco/bbox_{key}": round(value, 3) for key, value in zip(KEYS, values, strict=True)}
    ),
    "Detectron2's table": d2_table,
    "the table alone": lambda values: d2_table(values).partition("\n")[2],
    "Detectron2's copy": d2_copy,
    "Detectron2's dict": lambda values: f"OrderedDict([('bbox', {in_points(values)})])",
    "Detectron2's metrics": lambda values: str({f"bbox/{k}": v for k, v in in_points(values).items()}),
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_however_it_is_pasted(scenes, form, paste):
    text = PASTES[paste](FORMS[form](stats()))
    matches = aplens.identify(scenes, text)
    assert (matches[0].name, [fit.figure for fit in matches[0].fits], matches.notes) == ("coco", NAMES, [])
    assert list(aplens.identify(scenes, essential_lines(text, scenes))) == list(matches)


@pytest.mark.parametrize("form", [mm_line, d2_table, d2_copy])
def test_a_training_log_gives_its_last_boxes_and_masks(scenes, form):
    earlier = [value / 2 for value in stats()]
    log = "\n".join([form(earlier), form(earlier, "segm"), form(stats()), form(stats("segm"), "segm")])
    matches = aplens.identify(scenes, log)
    assert [fit.geometry for fit in matches[0].fits] == ["boxes"] * 6 + ["masks"] * 6
    assert matches.notes == ["The output has several evaluations, and the last is used."]


def test_detectron2s_classes_are_held_against_the_files_too(scenes):
    dog, cat = (f"{100 * stats(catIds=(key,))[0]:.3f}" for key in scenes.classes.ids[:2])
    lines = row(["category", "AP"] * 2), "|:---|:---|:---|:---|", row(["dog", dog, "cat", cat])
    log = "\n".join([d2_table(stats()), f"{D2}Per-category bbox AP: ", *lines])
    for text in (log, essential_lines(log, scenes)):
        assert [fit.class_name for fit in aplens.identify(scenes, text)[0].fits[5:]] == [None, "dog", "cat"]


def test_detectron2_prints_points_even_below_one(scenes):
    nearest = aplens.identify(scenes, d2_copy([value / 100 for value in stats()]))
    assert not nearest


@pytest.mark.parametrize("typed", ["dog {}", "Dog: {}", "AP-dog {}", "dog AP = {}", "AP of dog {}"])
def test_a_number_after_a_class_is_its_ap(scenes, typed):
    text = typed.format(f"{100 * stats(catIds=(scenes.classes.ids[0],))[0]:.2f}")
    best = aplens.identify(scenes, text)[0]
    assert (best.name, best.figure, best.class_name) == ("coco", "AP", "dog")
    both = aplens.identify(scenes, f"{100 * stats()[0]:.2f} {text}")[0]
    assert [fit.class_name for fit in both.fits] == [None, "dog"]


def test_a_class_may_have_several_words_and_a_number_in_its_name():
    truth, results = one_image([[0, 0, 9, 9], [20, 20, 9, 9]], [[0, 0, 9, 9]])
    truth["categories"][0]["name"] = "road sign 2"
    assert aplens.identify(load(truth, results), "road sign 2 50.50")[0].class_name == "road sign 2"


@pytest.mark.parametrize("text", ["AP AP50 AP75", "AP50", "AP50 APs 29.1", "29.1 dog"])
def test_a_name_without_a_number_is_refused_for_that(scenes, text):
    with pytest.raises(InputError, match="has no number"):
        aplens.identify(scenes, text)
