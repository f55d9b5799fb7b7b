"""Which evaluator printed these numbers?"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aplens._util.errors import InputError
from aplens.analysis.identify.candidate import Candidate, Group, grouped
from aplens.analysis.identify.identification import Identification
from aplens.analysis.identify.logs import read_log, within_geometries
from aplens.analysis.identify.printed import UNDEFINED, Printout, figure_name, read_typed
from aplens.analysis.identify.rates import RATES
from aplens.analysis.identify.scorer import Scorer
from aplens.analysis.identify.search import Search
from aplens.analysis.identify.trials import Trials
from aplens.analysis.identify.undefined import MEANING, undefined_figures
from aplens.analysis.identify.waterfall import Waterfall, waterfall_of
from aplens.analysis.tables import tie_note
from aplens.data import Dataset, Key, as_key
from aplens.data.dataset import measure_of
from aplens.geometry import GEOMETRIES
from aplens.protocols.protocol import Protocol

__all__ = [
    "RATES",
    "Candidate",
    "Group",
    "Identification",
    "Waterfall",
    "essential_lines",
    "identify",
    "waterfall_of",
]


def identify(
    data: Dataset,
    number: str | float | Iterable[str | float],
    figure: str | None = None,
    class_name: Key | None = None,
    *,
    other: Dataset | None = None,
    names: tuple[str, str] = ("A", "B"),
) -> Identification:
    """Find the evaluators and the figures that give some numbers on this data, to the digits typed.

    Other geometries that the files hold are tried too, for which the files are read again.

    Args:
        data: the ground truth and the detections.
        number: as the tool printed it: "48.5", "0.485", "48.5%", "0,485" or "-1". Text keeps its trailing
            zeros. Or several numbers, in a list or in one text, or the output of pycocotools, Ultralytics,
            MMDetection or Detectron2. One candidate must then give them all.
        figure: try only this one, such as "APs", "AR100" or "precision".
        class_name: try only this class's figures. It is a name or an id.
        other: a second pipeline's files, which are tried too. Its matches lead where the odds are equal.
        names: what to call `data` and `other`. Each match has one of them as its `pipeline`.

    Returns:
        The candidates that match, the likeliest first: mAP before other figures, presets as they are before
        changed ones, common tools before rare ones, and then the closest.

    Example:
        >>> [(match.name, match.iou) for match in aplens.identify(data, "58.517")]
        [('ultralytics-8.4.36', (0.5,)), ('yolov5', (0.5,))]
        >>> [fit.figure for fit in aplens.identify(data, "29.1 32.4 47.2")[0].fits]
        ['AP', 'APm', 'APl']
        >>> aplens.identify(data, "25.097", other=other, names=("mine", "yours"))[0].pipeline
        'yours'
    """
    text = "\n".join(map(str, number)) if np.iterable(number) and not isinstance(number, str) else str(number)
    if other is not None and names[0] == names[1]:
        raise InputError(f"The two pipelines need two names, and both are called {names[0]!r}.")
    runs = {"": data} if other is None else {names[1]: other, names[0]: data}
    printouts, refusals = _printouts(text, runs, figure, class_name)
    scorers = {name: Scorer(runs[name], name) for name in printouts}
    numbers, geometry = next(iter(printouts.values())).numbers, data.geometry.key
    digits = max(2, max(own.decimals for own in numbers if own.is_telling or own is numbers[0]) - 1)

    if all(own.value == UNDEFINED for own in numbers):
        found = {name: undefined_figures(scorer, numbers[0]) for name, scorer in scorers.items()}
        matches = [match for own, _ in found.values() for match in own]
        notes = [*refusals, *_joined({name: own for name, (_, own) in found.items()})]
        return Identification(matches, [], 0.0, digits, data.similarity(), geometry, 0, notes)

    search = Search([Trials(scorers[name], printout) for name, printout in printouts.items()])
    nearest = grouped(search.matches or search.nearest())[:3]
    remarks = {name: [*printouts[name].notes, *scorer.unread.values()] for name, scorer in scorers.items()}
    if nearest and not search.matches:
        closest = nearest[0].first
        remarks[closest.pipeline] += _blame_ties(runs[closest.pipeline], closest)
    notes = [*refusals, *_joined(remarks)]
    if any(own.value == UNDEFINED for own in numbers):
        notes.append(MEANING)
    shown = search.matches or [group.first for group in nearest]
    similarity = " or ".join(sorted(set(map(_similarity, shown)))) or data.similarity()
    count = len(shown[0].fits) if shown else len(numbers)  # a table's classes may be only one pipeline's
    return Identification(search.matches, nearest, search.chance, digits, similarity, geometry, count, notes)


def _printouts(
    text: str, runs: Mapping[str, Dataset], figure: str | None, class_name: Key | None
) -> tuple[dict[str, Printout], list[str]]:
    """The numbers as each pipeline can have them, and why any cannot. Raises InputError if none can."""
    printouts, errors = {}, {}
    for name, data in runs.items():
        try:
            printout = _narrowed(read_log(text, data) or read_typed(text, data), data, figure, class_name)
            printouts[name] = within_geometries(printout, data)
        except InputError as error:
            errors[name] = error
    if not printouts:
        raise errors.popitem()[1]
    return printouts, [f"{name} was not tried. {error}" for name, error in errors.items()]


def _joined(notes: Mapping[str, list[str]]) -> list[str]:
    """A note that does not hold for every pipeline says which one it is about."""
    return list(
        dict.fromkeys(
            note if all(note in others for others in notes.values()) else f"{name}: {note}"
            for name, own in notes.items()
            for note in own
        )
    )


def _similarity(candidate: Candidate) -> str:
    return GEOMETRIES[candidate.geometry].similarity_name(measure_of(candidate.protocol or Protocol()))


def _blame_ties(data: Dataset, nearest: Candidate) -> list[str]:
    """A near miss can be the tool's own number, with equal scores in another order."""
    is_map = nearest.figure in ("AP", "AP50", "AP75") and nearest.class_name is None
    if not (nearest.protocol and is_map and nearest.geometry == data.geometry.key and not nearest.repairs):
        return []
    note = tie_note(data, nearest.preset, nearest.protocol)
    return [f"{nearest.figure}: {note}"] if note else []


def _narrowed(printout: Printout, data: Dataset, figure: str | None, class_name: Key | None) -> Printout:
    """Only the numbers of this figure and class. If none says that it is, those that say nothing."""
    wanted: dict[str, Any] = {}
    if figure is not None:
        wanted["figure"] = figure_name(figure, data)
    if class_name is not None:
        key = class_name if class_name in data.classes.labels else as_key(class_name)
        wanted["class_name"] = data.classes.labels[data.classes.find(key)]
    for field, value in wanted.items():
        kept = value if any(getattr(own, field) == value for own in printout.numbers) else None
        blocks = [
            replace(
                block,
                numbers=tuple(
                    replace(own, **{field: value}) for own in block.numbers if getattr(own, field) == kept
                ),
            )
            for block in printout.blocks
        ]
        printout = replace(printout, blocks=[block for block in blocks if block.numbers])
        if not printout.blocks:
            raise InputError(f"None of these numbers is given as that of {value}.")
    return printout


def essential_lines(text: str, data: Dataset) -> str:
    """A tool's output without the lines that `identify` passes over. Other text stays as it is."""
    printout = read_log(text, data)
    return "\n".join(filter(None, printout.lines)) if printout else text
