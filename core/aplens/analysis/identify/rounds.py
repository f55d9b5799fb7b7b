"""The order in which settings and figures are tried: the likeliest first."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from aplens.analysis.identify import settings
from aplens.analysis.identify.printed import Printed
from aplens.analysis.identify.rates import RATES
from aplens.analysis.identify.scorer import Scorer
from aplens.analysis.identify.settings import (
    SWEEP_SCORE,
    SWEEPS,
    UNCHANGED,
    Change,
    Setting,
    Statistic,
    likely_presets,
    matching_presets,
)
from aplens.protocols.protocol import COCO_THRESHOLDS, Protocol


class Trial(NamedTuple):
    geometry: str
    setting: Setting
    statistic: Statistic


class Odds(Enum):
    USUAL = auto()
    CROWDED = auto()  # with many classes, nearly any short number is the AP of one of them
    REMOTE = auto()  # tried only if nothing else matches


class Round(NamedTuple):
    what: str
    trials: Callable[[], Iterator[Trial]]  # not made before they are needed, as that can read files
    odds: Odds = Odds.USUAL


# The figures to try, for a geometry and a preset.
_Offer = Callable[[str, str], Sequence[Statistic]]
# The presets to try, of those that a geometry has.
_Choice = Callable[[dict[str, Protocol]], list[str]]


def rounds(scorer: Scorer, number: Printed, geometries: Sequence[str], is_alone: bool) -> list[Round]:
    """For a number that can be of these geometries, the likeliest first."""
    data, class_name, stated = scorer.data, number.class_name, settings.stated_figures(number)
    first, others = geometries[:1], geometries[1:]

    def trials(
        changes: Sequence[Change], among: Sequence[str], offer: _Offer, choose: _Choice = list
    ) -> Iterator[Trial]:
        for geometry in among:
            presets = scorer.presets(geometry)
            for change in changes:  # outermost, since presets share the ranking that a change makes
                for name in choose(presets):
                    if change.applies_to(presets[name]):
                        yield from (
                            Trial(geometry, Setting(name, change), own) for own in offer(geometry, name)
                        )

    def main(_: str, __: str) -> Sequence[Statistic]:
        return stated or settings.mean_aps(class_name)

    def beside(geometry: str, preset: str) -> Sequence[Statistic]:
        return stated or scorer.other_figures(geometry, preset, class_name)

    def sized(geometry: str, preset: str) -> Sequence[Statistic]:
        # Among several numbers, the one that is searched for need not be the one that the change moves.
        return [own for own in beside(geometry, preset) if own.is_sized or (stated and not is_alone)]

    def rates(_: str, __: str) -> Sequence[Statistic]:
        return [own for own in stated or settings.rates(class_name) if own.name in RATES or not is_alone]

    def of_classes(geometry: str, preset: str) -> Sequence[Statistic]:
        rules = scorer.presets(geometry)[preset]
        usual = [own for own in settings.mean_aps() if settings.is_printed_by(rules, own.iou)]
        return [own._replace(class_name=label) for label in data.classes.labels for own in usual]

    def everything(geometry: str, preset: str) -> Sequence[Statistic]:
        return stated or [*main(geometry, preset), *beside(geometry, preset)]

    def presets() -> Iterator[Trial]:
        yield from trials([UNCHANGED], first, main)
        if is_alone and not stated and class_name is None:
            for name in SWEEPS:
                yield Trial(first[0], Setting(name, UNCHANGED), Statistic(SWEEP_SCORE, COCO_THRESHOLDS))

    def confidences(among: Sequence[str]) -> Iterator[Trial]:
        return trials(settings.confidences(data, class_name is not None), among, rates, matching_presets)

    def remote() -> Iterator[Trial]:
        yield from trials(settings.usual_changes(data), geometries, everything, likely_presets)
        yield from confidences(others)

    changed = [
        Round("score cuts and caps", lambda: trials(settings.usual_changes(data), first, main)),
        Round("confidence thresholds", lambda: confidences(first)),
    ]
    found = [
        Round("presets", presets),
        Round("other geometries", lambda: trials([UNCHANGED], others, main)),
        Round("other figures", lambda: trials([UNCHANGED], geometries, beside)),
        Round("object sizes", lambda: trials(settings.changes_of_size(data), geometries, sized)),
        *(changed[::-1] if number.figure in RATES else changed),
    ]
    if not stated and class_name is None and len(data.classes) > 1:
        found.append(
            Round("each class", lambda: trials([UNCHANGED], first, of_classes, likely_presets), Odds.CROWDED)
        )
    return [*found, Round("other figures with a change", remote, Odds.REMOTE)]
