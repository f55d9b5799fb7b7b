"""The settings that have been tried on one pipeline, and those of them that come nearest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aplens._util.progress import tracked
from aplens.analysis.identify import settings
from aplens.analysis.identify.candidate import Candidate
from aplens.analysis.identify.fitting import Fitter
from aplens.analysis.identify.printed import UNDEFINED, Printed, Printout
from aplens.analysis.identify.rounds import Odds, Round, Trial, rounds
from aplens.analysis.identify.score_cuts import CutBounds
from aplens.analysis.identify.scorer import Scorer
from aplens.analysis.identify.settings import SWEEPS, UNCHANGED, Setting

# How many settings that come close are held against all the numbers.
_MOST_NEAR_MISSES = 12


class Tried(NamedTuple):
    trial: Trial
    value: float
    round: int
    odds: Odds


class Trials:
    def __init__(self, scorer: Scorer, printout: Printout) -> None:
        self._scorer, self.fitter = scorer, Fitter(scorer, printout)
        self._is_alone = len(printout.numbers) == 1
        self.sought, self._geometries = _sought(printout, self.fitter)
        self.rounds = rounds(scorer, self.sought[0], self._geometries, self._is_alone)
        self.matches: list[Candidate] = []
        self._tried: dict[Trial, Tried] = {}
        self._bounds = CutBounds(self.sought)
        self._estimates: list[float] = []  # of the cuts that were not computed; they still count as chances

    def play(self, own: Round, position: int) -> Iterator[Tried]:
        for trial in tracked(list(own.trials()), f"Trying {own.what}"):
            if (
                trial not in self._tried
                and not self._is_needless(trial)
                and (value := self._value(trial)) >= 0
            ):
                self._tried[trial] = Tried(trial, value, position, own.odds)
                yield self._tried[trial]

    @property
    def values(self) -> list[float]:
        return [*(tried.value for tried in self._tried.values()), *self._estimates]

    def _value(self, trial: Trial) -> float:
        """NaN if it is not worth computing."""
        rules = self._scorer.presets(trial.geometry).get(trial.setting.preset)
        if rules and (estimate := self._bounds.estimate_if_no_match(trial, rules)) is not None:
            self._estimates.append(estimate)
            return math.nan
        if (value := self._scorer.value(*trial)) >= 0:
            self._bounds.note(trial, value)
        return value

    def _is_needless(self, trial: Trial) -> bool:
        """A change to a preset that matches as it is."""
        if trial.setting.change == UNCHANGED:
            return False
        if not self._is_alone:
            return any(match.preset == trial.setting.preset and not match.change for match in self.matches)
        return self.sought[0].fits(self._unchanged_value(trial))

    def _unchanged_value(self, trial: Trial) -> float:
        plain = self._tried.get(trial._replace(setting=Setting(trial.setting.preset, UNCHANGED)))
        return plain.value if plain else math.nan

    def _distance(self, tried: Tried) -> float:
        return round(min(abs(tried.value - number.value) for number in self.sought), 12)

    def likelihood(self, tried: Tried) -> tuple[bool, bool, float]:
        """The least comes first: a figure that a common tool prints unasked, and then the closest."""
        geometry, (preset, _), statistic = tried.trial
        if preset in SWEEPS:
            return False, True, self._distance(tried)
        presets = self._scorer.presets(geometry)
        is_usual = settings.is_printed_by(presets[preset], statistic.iou)
        return not is_usual, preset not in settings.likely_presets(presets), self._distance(tried)

    def nearest(self) -> list[Candidate]:
        """The closest first; with several numbers, those that give the most of them."""
        usual = [tried for tried in self._tried.values() if tried.odds is Odds.USUAL]
        ranked = [tried.trial for tried in sorted(usual, key=lambda own: (self._distance(own), own.round))]
        if self._is_alone:
            moved = (trial for trial in ranked[:200] if not self._is_idle(trial))
            return list(map(self.fitter.candidate, moved))
        # The number that was sought may be the one that is off, so the usual presets are always tried.
        presets = self._scorer.presets(self._geometries[0])
        names = [
            *settings.likely_presets(presets),
            *(n for n in presets if settings.is_like_coco(presets[n])),
        ]
        plain = [t for t in ranked if t.setting.change == UNCHANGED and t.setting.preset in names]
        close = _once_each(ranked)[:_MOST_NEAR_MISSES]
        trials = sorted(_once_each([*plain, *close]), key=self._order)
        candidates: dict[tuple[object, ...], Candidate] = {}
        for candidate in map(self.fitter.candidate, tracked(trials, "Finding the nearest")):
            candidates.setdefault((candidate.preset, *(repr(fit.value) for fit in candidate.fits)), candidate)
        return sorted(candidates.values(), key=shortfall)

    def _order(self, trial: Trial) -> tuple[int, bool]:
        likely = settings.likely_presets(self._scorer.presets(trial.geometry))
        return self._tried[trial].round, trial.setting.preset not in likely

    def _is_idle(self, trial: Trial) -> bool:
        return trial.setting.change != UNCHANGED and self._tried[trial].value == self._unchanged_value(trial)


def _sought(printout: Printout, fitter: Fitter) -> tuple[list[Printed], list[str]]:
    """The numbers to search for, and the geometries that they can be of.

    Every match gives a number whose figure is stated, so one is enough: the cheapest that tells tools apart.
    Without any, there is no knowing which of them is an mAP.
    """
    defined = [(n, block) for block in printout.blocks for n in block.numbers if n.value != UNDEFINED]
    telling = [(n, block) for n, block in defined if n.is_telling] or defined
    if not (stated := [(n, block) for n, block in telling if n.figure]):
        return [n for n, _ in telling], fitter.geometries_of(telling[0][1])

    def cost(number: Printed) -> tuple[bool, ...]:
        return number.class_name is not None, number.figure != "AP50", number.figure != "AP"

    number, block = min(stated, key=lambda pair: cost(pair[0]))
    return [number], fitter.geometries_of(block)


def _once_each(trials: Sequence[Trial]) -> list[Trial]:
    """The first of each setting."""
    first: dict[Setting, Trial] = {}
    for trial in trials:
        first.setdefault(trial.setting, trial)
    return list(first.values())


def shortfall(candidate: Candidate) -> tuple[int, float]:
    """A few fits among many misses are luck, and count for less than being close throughout."""
    numbers, misfits = len(candidate.fits), candidate.misfits
    digits = 3 if numbers > 1 else 12  # within these, the likelier tool stays ahead
    miss = round(sum(fit.miss for fit in misfits) / numbers, digits)
    return len(misfits) if 2 * len(misfits) <= numbers else numbers, miss
