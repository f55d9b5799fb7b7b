"""-1, which is no score but pycocotools' mark for a figure that it could not compute."""

from aplens._util import words
from aplens.analysis.identify import settings
from aplens.analysis.identify.candidate import Candidate
from aplens.analysis.identify.fitting import Fitter
from aplens.analysis.identify.printed import Block, Printed, Printout
from aplens.analysis.identify.rounds import Trial
from aplens.analysis.identify.scorer import Scorer
from aplens.analysis.identify.settings import UNCHANGED, Setting
from aplens.engine import evaluate

MEANING = "-1 is not a score: pycocotools prints it for a figure that has no objects to find."
_CHANGED_CAPS = (
    "pycocotools' first line, AP, is also -1 whenever maxDets is changed so that 100 is not among them. "
    "That says nothing about the detector: keep 100 in maxDets."
)
_SIZES = "Small objects have an area up to 32² pixels, and large ones from 96²."


def undefined_figures(scorer: Scorer, number: Printed) -> tuple[list[Candidate], list[str]]:
    """The figures that are -1 on this data, and what there is to say about them."""
    data = scorer.data
    geometry, fitter = data.geometry.key, Fitter(scorer, Printout([Block((number,))]))
    presets = scorer.presets(geometry)
    names = [name for name in settings.likely_presets(presets) if settings.is_like_coco(presets[name])]
    figures = [
        *settings.mean_aps(number.class_name),
        *scorer.other_figures(geometry, names[0], number.class_name),
    ]
    trials = [
        Trial(geometry, Setting(name, UNCHANGED), statistic)
        for statistic in settings.stated_figures(number)[:1] or figures
        for name in names
    ]
    notes = [_SIZES, _CHANGED_CAPS]
    result = evaluate(data, presets[names[0]])
    if problem := result.of_size("small").inapplicable:
        notes[0] = problem
    empty = [label for label, count in zip(data.classes.labels, result.objects, strict=True) if not count]
    if empty and number.class_name is None:
        notes.append(f"A list of each class's AP has -1 for those without objects: {words.some(empty)}.")
    return list(filter(None, map(fitter.match, trials))), notes
