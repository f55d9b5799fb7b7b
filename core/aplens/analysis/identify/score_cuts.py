"""A higher score cut only lowers most figures, so a few cuts bound all the others."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aplens.analysis.identify.printed import Printed
from aplens.analysis.identify.rates import RATES
from aplens.analysis.identify.rounds import Trial
from aplens.analysis.identify.settings import UNCHANGED, Statistic
from aplens.protocols.protocol import Protocol


class CutBounds:
    def __init__(self, sought: Sequence[Printed]) -> None:
        self._sought = sought
        self._values: dict[tuple[str, str, Statistic], dict[float, float]] = defaultdict(dict)

    def note(self, trial: Trial, value: float) -> None:
        geometry, (preset, change), statistic = trial
        if change == UNCHANGED or change.rule == "score_floor":
            self._values[geometry, preset, statistic][change.value or 0.0] = value

    def estimate_if_no_match(self, trial: Trial, rules: Protocol) -> float | None:
        """About what a cut gives, where it cannot give any number sought. None if it must be computed."""
        geometry, (preset, change), statistic = trial
        # A cut can raise precision, lengthen Ultralytics' ramp, or take a class out of the mean.
        may_rise = (
            statistic.name in RATES or rules.integration == "ramp" or rules.classes == "objects-or-detections"
        )
        known = self._values[geometry, preset, statistic]
        if change.rule != "score_floor" or may_rise or 0.0 not in known:
            return None
        cuts, values = zip(*sorted((known | {1.0: 0.0}).items()), strict=True)
        above = int(np.searchsorted(cuts, change.value))
        if any(
            values[above] - n.tolerance <= n.value <= values[above - 1] + n.tolerance for n in self._sought
        ):
            return None
        return float(np.interp(change.value, cuts, values))
