"""One setting held against every number that was given."""

import math
from collections.abc import Iterator, Sequence

from aplens.analysis.identify import settings
from aplens.analysis.identify.candidate import Candidate, Fit
from aplens.analysis.identify.printed import UNDEFINED, Block, Printed, Printout
from aplens.analysis.identify.rounds import Trial
from aplens.analysis.identify.scorer import Scorer
from aplens.analysis.identify.settings import SWEEPS

_Placed = tuple[Trial, Fit]


class Fitter:
    def __init__(self, scorer: Scorer, printout: Printout) -> None:
        self._scorer, self._blocks, self._numbers = scorer, printout.blocks, printout.numbers

    def geometries_of(self, block: Block, first: str | None = None) -> list[str]:
        """Those that it can be of, from `first` or the one that was loaded."""
        data = self._scorer.data
        return sorted(
            block.geometries or data.geometries, key=lambda key: key != (first or data.geometry.key)
        )

    def match(self, trial: Trial) -> Candidate | None:
        """The trial's setting, if it gives every number. The first that it misses ends the work."""
        placed: list[_Placed] = []
        for block in self._blocks:
            for geometry in self._geometries(block, trial):
                attempt = []
                for own, fit in self._place(block, trial, geometry, placed):
                    if not fit.fits:
                        break
                    attempt.append((own, fit))
                else:
                    placed += attempt
                    break
            else:
                return None
        return self._candidate(placed)

    def candidate(self, trial: Trial) -> Candidate:
        """The trial's setting, with each block in the geometry that suits it best."""
        placed: list[_Placed] = []
        for block in self._blocks:
            attempts = [
                list(self._place(block, trial, key, placed)) for key in self._geometries(block, trial)
            ]
            placed += min(attempts, key=lambda own: sum(fit.miss + 1 for _, fit in own if not fit.fits))
        return self._candidate(placed)

    def chance_of_the_rest(self, trial: Trial) -> float:
        """How often nearby numbers would fit this setting too, for all but one of them."""
        shares = {}
        for block in self._blocks:
            for number in (number for number in block.numbers if number.is_telling):
                keys = (
                    self.geometries_of(block)
                    if len(block.numbers) == 1
                    else self._geometries(block, trial)[:1]
                )
                values = [
                    self._scorer.value(*own) for key in keys for own in self._options(number, trial, key)
                ]
                shares[number.value] = number.share_matched([number.value, *values])  # a repeat adds nothing
        return math.prod(sorted(shares.values())[1:])

    def _geometries(self, block: Block, trial: Trial) -> list[str]:
        return [trial.geometry] if len(self._blocks) == 1 else self.geometries_of(block, trial.geometry)

    def _options(self, number: Printed, trial: Trial, geometry: str) -> list[Trial]:
        """The figures that a number can be, under the trial's setting."""
        if len(self._numbers) == 1:
            return [trial]
        (preset, change), class_name = trial.setting, trial.statistic.class_name
        if any(own.class_name is not None for own in self._numbers):
            class_name = number.class_name
        statistics = settings.stated_figures(number)
        if not statistics:
            statistics = settings.mean_aps(class_name)
            if change.confidence is not None:
                statistics = [*settings.rates(class_name), *statistics]
            elif preset in self._scorer.presets(geometry):
                statistics += self._scorer.other_figures(geometry, preset, class_name)
        return [Trial(geometry, trial.setting, statistic) for statistic in statistics]

    def _place(
        self, block: Block, trial: Trial, geometry: str, earlier: Sequence[_Placed]
    ) -> Iterator[_Placed]:
        """Each number with the first figure that fits it, or else with the closest."""
        taken = {own for own, _ in earlier}
        for number in block.numbers:
            misses = []
            # AR10 often equals AR100, and two such numbers are not both the first of them.
            for own in sorted(self._options(number, trial, geometry), key=lambda own: own in taken):
                misses.append((own, self._fit(number, own)))
                if misses[-1][1].fits:
                    break
            best = min(misses, key=lambda pair: (not pair[1].fits, pair[1].miss))
            taken.add(best[0])
            yield best

    def _fit(self, number: Printed, trial: Trial) -> Fit:
        value, statistic = self._scorer.value(*trial), trial.statistic
        is_comparable = not math.isnan(value) and (value == UNDEFINED) == (number.value == UNDEFINED)
        return Fit(
            number.text,
            number.figure if number.figure not in (None, "AP") else self._name(trial),
            statistic.iou,
            statistic.class_name,
            trial.geometry,
            value,
            number.fits(value),
            abs(value - number.value) if is_comparable else 1.0,
        )

    def _name(self, trial: Trial) -> str:
        """COCO calls its AP at one threshold AP50, while VOC has no other."""
        rules = self._scorer.presets(trial.geometry).get(trial.setting.preset)
        statistic = trial.statistic
        return (
            statistic.name if rules and rules.thresholds == statistic.iou else statistic.name_with_threshold
        )

    def _candidate(self, placed: Sequence[_Placed]) -> Candidate:
        leading = (pair for pair in placed if pair[1].figure.startswith("AP") and pair[1].value >= 0)
        trial, fit = next(leading, placed[0])
        preset, change = trial.setting
        has_rules = preset not in SWEEPS and preset in self._scorer.presets(trial.geometry)
        return Candidate(
            preset,
            change.words,
            fit.iou,
            fit.value,
            self._scorer.rules(*trial).at(fit.iou) if has_rules else None,
            fit.figure,
            fit.class_name,
            fit.geometry,
            tuple(finding.code for finding in change.repairs),
            tuple(fit for _, fit in placed),
            self._scorer.pipeline,
        )
