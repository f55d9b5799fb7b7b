"""What to try for a weak class. Each suggestion comes with the AP that was measured for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aplens._util import words
from aplens.analysis.image_costs import image_costs
from aplens.analysis.shipping import best_nms, map_by_nms
from aplens.data.transforms import arranged
from aplens.engine import Evaluation, evaluate

if TYPE_CHECKING:
    from aplens.analysis.diagnosis.diagnosis import Diagnosis

_WORTH_TRYING = 0.005
_USUAL_LOWEST_SCORE = 0.05
_TIMES_USUAL = 4  # of an image with any such error


class Advice(NamedTuple):
    """One thing to try. `Diagnosis.advice` lists them.

    Attributes:
        cause: a kind of error, "slice", "NMS" or "one image".
        gain: the AP that the class gains by it, from 0 to 1. For a kind of error, by fixing every one.
        text: the suggestion and its gain, in words.
        image: the name of the one that it points at, if any.

    Example:
        >>> advice = aplens.diagnose(data, "dog", iou=0.5).advice[0]
        >>> advice.cause, round(advice.gain, 3)
        ('missed', 0.197)
    """

    cause: str
    gain: float
    text: str
    image: str | None = None


def advice_for(diagnosis: "Diagnosis", own: Evaluation) -> list[Advice]:
    """The costliest kind of error, and then the best narrower lead, or else the next kind.

    `own` is the evaluation of the class alone.
    """
    if not diagnosis.objects:
        return []
    kinds, changes = (
        sorted((advice for advice in tried if advice.gain >= _WORTH_TRYING), key=lambda advice: -advice.gain)
        for tried in (
            _fixes(diagnosis),
            (*_weak_slices(diagnosis), *_stricter_nms(own), *_one_image(diagnosis, own)),
        )
    )
    return [*kinds[:1], *changes, *kinds[1:]][:2]


def _fixes(diagnosis: "Diagnosis") -> Iterator[Advice]:
    rivals = diagnosis.confused_with.index
    between = f" between it and {words.some(f'“{name}”' for name in rivals[:2])}" if len(rivals) else ""
    shapes = words.plural(diagnosis.result.data.geometry.noun)
    # What to do, and the fix whose gain was measured.
    remedies = {
        "wrong class": (
            f"Check the labels, and add examples that show the difference{between}",
            "With the right class on every object",
        ),
        "poor localisation": (
            f"Check that its labels are drawn alike, or train at a higher resolution, for tighter {shapes}",
            "With every near miss in place",
        ),
        "both": (
            "Check its labels where classes lie close together",
            "Without the loose detections on other classes",
        ),
        "duplicate": ("Suppress duplicates with a stricter NMS", "Without any duplicate"),
        "background": (
            "Look for unlabelled objects under its false positives, and train on the rest as background",
            "Without false positives on background",
        ),
        "missed": (
            _for_misses(diagnosis),
            "Without these misses" if diagnosis.ap else "With its missed objects found",
        ),
    }
    for kind, gain in diagnosis.lost.dropna().items():
        action, fix = remedies[str(kind)]
        yield Advice(str(kind), gain, f"{action}. {fix}, AP gains {words.percent(gain)} points.")


def _for_misses(diagnosis: "Diagnosis") -> str:
    data = diagnosis.result.data
    if not (data.detections.label == diagnosis.label).any():
        return "The results have no detection of this class: check that the model knows it, and add examples"
    may_be_cut = data.detections.score.min() > _USUAL_LOWEST_SCORE
    return "Add examples like the missed ones" + (", or export with a lower score cut" if may_be_cut else "")


def _weak_slices(diagnosis: "Diagnosis") -> Iterator[Advice]:
    for weak in diagnosis.weak_slices:
        is_small = (weak.slice.field, weak.slice.value) == ("size", "small")
        action = "Try a higher resolution for" if is_small else "Add examples of"
        gain, objects = weak.rest - diagnosis.ap, words.count(weak.objects, "object")
        yield Advice(
            "slice",
            gain,
            f"{action} “{weak.slice.name}”, where its AP is {words.percent(weak.map)} on {objects}. "
            f"Without that slice, AP gains {words.percent(gain)} points.",
        )


def _stricter_nms(own: Evaluation) -> Iterator[Advice]:
    if (best := best_nms(map_by_nms(own.data, own.protocol))) is not None:
        gain, setting = (
            float(best["gain"]),
            f"{own.data.similarity()} {words.threshold(best['NMS threshold'])}",
        )
        yield Advice(
            "NMS", gain, f"Run NMS on this class at {setting}: here that gains {words.percent(gain)} points."
        )


def _one_image(diagnosis: "Diagnosis", own: Evaluation) -> Iterator[Advice]:
    """One that has several times its share of the errors."""
    table = image_costs(own.data, own.protocol).table(own.data.classes.ids[0], diagnosis.score)
    at = f"{own.similarity} {words.threshold(own.protocol.thresholds[0])}"
    for errors in ("false positives", "misses"):
        counts = table[errors][table[errors] > 0]
        if len(counts) < 2 or counts.max() < _TIMES_USUAL * counts.median():
            continue
        name = str(counts.idxmax())
        others = np.delete(np.arange(len(own.data.images)), table["position"][name])
        gain = evaluate(arranged(own.data, others), own.protocol).map - own.map
        yield Advice(
            "one image",
            gain,
            f"Look at {name}, which has {counts.max():,} of its {counts.sum():,} {errors} from confidence "
            f"{words.exact(diagnosis.score)} at {at}. "
            f"Without that image, AP gains {words.percent(gain)} points.",
            name,
        )
