"""Search for one of the numbers, and hold each setting that gives it against the others."""

from collections.abc import Mapping, Sequence
from heapq import merge
from itertools import zip_longest

from aplens.analysis.identify.candidate import Candidate
from aplens.analysis.identify.rounds import Odds, Round
from aplens.analysis.identify.trials import Trials, shortfall

# A match that is less likely than this to be chance ends the search.
_SETTLED = 0.01
# Where a round matches more of the nearby numbers than this, its matches say nothing.
_CROWDED = 0.5


class Search:
    """Several pipelines go through the rounds together, so that a likely match in one ends it for all."""

    def __init__(self, pipelines: Sequence[Trials]) -> None:
        self._pipelines = pipelines
        self.matches: list[Candidate] = []
        self.chance = 0.0
        for position, together in enumerate(zip_longest(*(own.rounds for own in pipelines))):
            if self.matches and self.chance < _SETTLED:
                break
            playing = {
                trials: own
                for trials, own in zip(pipelines, together, strict=True)
                if own and not (self.matches and own.odds is Odds.REMOTE)
            }
            self._play(playing, position)

    def _play(self, playing: Mapping[Trials, Round], position: int) -> None:
        new = [(trials, tried) for trials, own in playing.items() for tried in trials.play(own, position)]
        if not self.matches:
            self.chance = self._crowding([value for trials in self._pipelines for value in trials.values])
        elif self._crowding([tried.value for _, tried in new if tried.odds is Odds.CROWDED]) > _CROWDED:
            return
        hits = [(trials, tried) for trials, tried in new if any(n.fits(tried.value) for n in trials.sought)]
        for trials, tried in sorted(hits, key=lambda hit: hit[0].likelihood(hit[1])):
            if match := trials.fitter.match(tried.trial):
                if not self.matches:
                    self.chance *= trials.fitter.chance_of_the_rest(tried.trial)
                if match not in self.matches:  # each of several numbers can lead to it
                    self.matches.append(match)
                    trials.matches.append(match)

    def _crowding(self, values: Sequence[float]) -> float:
        return max(number.share_matched(values) for trials in self._pipelines for number in trials.sought)

    def nearest(self) -> list[Candidate]:
        """The closest first; with several numbers, those that give the most of them."""
        return list(merge(*(trials.nearest() for trials in self._pipelines), key=shortfall))
