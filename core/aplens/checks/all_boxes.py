"""A side whose boxes are all in another layout, upside down, or at another scale."""

from collections.abc import Iterator
from dataclasses import replace

from aplens.checks.box_fit import Fits, perfect_fit
from aplens.checks.box_search import best_guess
from aplens.checks.finding import Suspicion
from aplens.checks.layouts import AS_STATED
from aplens.checks.repairs import RereadBoxes
from aplens.checks.sign_test import IMAGES_TO_TEST
from aplens.data import Dataset
from aplens.data.sample import OverlapSample

_JUDGE_OBJECTS, _TEST_OBJECTS = 2000, 10_000
# With this much of a perfect fit, no alternative can be clearly better.
_SOUND = 0.65


def box_mistakes(data: Dataset) -> Iterator[Suspicion]:
    """A wrong layout or y axis, and then a wrong scale."""
    if not data.geometry.has_layouts:
        return
    images, size = len(data.images), data.images.size
    judge = OverlapSample(data.objects, data.detections, images, _JUDGE_OBJECTS)
    if judge.fit() >= _SOUND * perfect_fit(judge):
        return
    guess, alternatives = best_guess(data, judge)
    if not Fits.of(guess, judge, size).is_clear:
        return
    sample = OverlapSample(data.objects, data.detections, images, _TEST_OBJECTS, IMAGES_TO_TEST)
    test = Fits.of(guess, sample, size).test(alternatives)
    if guess.layout != AS_STATED or guess.flip:
        repair = replace(guess, scale=None)
        message = _message(data, repair)
        if guess.flip:
            message += " The same flip on the other side would look alike."
        title = "The y axis is flipped" if guess.flip else "Boxes in another layout"
        yield Suspicion("box_layout", title, message, repair, test)
    if guess.scale:
        repair = RereadBoxes(scale=guess.scale, in_truth=guess.in_truth)
        message = _message(data, repair)
        if any(decision.startswith("sizes ") for decision in data.origin.decisions):
            message += " Wrong image sizes look the same, so check those first."
        yield Suspicion("box_scale", "Boxes at another scale", message, repair, test)


def _message(data: Dataset, repair: RereadBoxes) -> str:
    side, rows = ("ground truth's", data.objects) if repair.in_truth else ("results'", data.detections)
    first = ", ".join(f"{value:g}" for value in rows.geometry.box[0])
    affected = f"All {len(rows):,} rows are affected; the first" if len(rows) > 1 else "The only row"
    return f"The {side} boxes fit the other side best when read {repair.reading}. {affected} is [{first}]."
