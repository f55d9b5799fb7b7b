"""Many runs on one ground truth, ranked by mAP, with intervals from the same resamples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from aplens._util import limits, progress, words
from aplens._util.caching import cached, forget_large
from aplens._util.errors import InputError
from aplens.analysis.bootstrap import SAMPLES, centred, has_enough_images, interval_95, resampled
from aplens.analysis.checkpoints import Checkpoints, Training, find_checkpoints
from aplens.analysis.compare import ROUNDING, Comparison, paired_bootstrap, why_incomparable
from aplens.analysis.figure import MAP
from aplens.analysis.gap import Bridge, explain
from aplens.analysis.jackknife import is_of_a_part, jackknife_interval
from aplens.checks import check
from aplens.data import Dataset
from aplens.engine import Evaluation, evaluate
from aplens.protocols.presets import preset_name
from aplens.protocols.protocol import IoU, Protocol
from aplens.protocols.rules import describe


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Runs on one ground truth, the best first. Get one from `rank_runs`. All figures run from 0 to 1.

    Attributes:
        results: each run's evaluation by its name, in the order in which the runs were given.
        table: a row for each run, the best first: `rank`; `map` with its 95% interval from `low` to `high`;
            `ap50` and `ap75`; how far it is `behind` the best, with that interval from `behind_low` to
            `behind_high`; and whether that is `significant`. Equal runs share a rank. A run whose mAP is
            undefined has none, and comes last. With objects in five images or fewer, intervals are NaN.
        samples: how many resamples the intervals rest on.
        seed: that of the resamples.
        preset: the one that the protocol is, or was made from; or "".

    Example:
        >>> board = aplens.rank_runs({"B": other, "A": data}, samples=200)
        >>> board.table[["map", "behind", "behind_low", "behind_high"]].round(3)
               map  behind  behind_low  behind_high
        run
        A    0.291    0.00       0.000        0.000
        B    0.251    0.04      -0.003        0.084
    """

    results: Mapping[str, Evaluation]
    table: pd.DataFrame
    samples: int
    seed: int
    preset: str = ""

    @property
    def runs(self) -> dict[str, Dataset]:
        """The datasets, as they were given."""
        return {name: result.data for name, result in self.results.items()}

    @property
    def best(self) -> str:
        """The name in the first row of `table`."""
        return str(self.table.index[0])

    def rival_of(self, name: str) -> str | None:
        """The run that one is best held against.

        Args:
            name: a run's name.

        Returns:
            The best of the others, passing over one that ties with it, as a copy does. None if it is alone.
        """
        maps = self.table["map"].drop(name)
        differing = maps.index[(maps - self.results[name].map).abs() > ROUNDING]
        return next(iter([*differing, *maps.index]), None)

    def comparison(self, a: str, b: str) -> Comparison:
        """Any two of the runs, without resampling again.

        Args:
            a: the first run's name.
            b: the second run's.

        Returns:
            What `compare` gives for these two.
        """
        return paired_bootstrap(self.results[a], self.results[b], MAP, self.samples, self.seed)

    @property
    def headline(self) -> str:
        """Which run is best, and whether that could be noise, in points from 0 to 100."""
        best, second = self.best, self.rival_of(self.best)
        if undefined := self.results[best].undefined:
            return undefined
        ranked = self.table.dropna(subset="map")
        if second is None or len(ranked) == 1:
            only = "" if second is None else " No other run has one."
            return f"{best} has an mAP of {words.percent(self.results[best].map)}.{only}"
        if len(self.table) == 2:
            return self.comparison(second, best).verdict(second, best)
        winners = ranked.index[ranked["rank"] == 1]
        if len(winners) > 1:
            lead = f"Of {len(self.table)} runs, {len(winners)} tie for first: {words.some(winners, 3)}."
        else:
            margin = words.percent(ranked["behind"].iloc[1])
            lead = f"{best} is the best of {len(self.table)} runs, {margin} points ahead of {second}."
        behind = ranked.iloc[len(winners) :]
        if not self.samples or behind.empty:
            return lead
        if not has_enough_images(self.results[best].data):
            return f"{lead} There are too few images to tell that from noise."
        if close := list(behind.index[~behind["significant"]]):
            which = " and ".join(close) if len(close) < 3 else f"{len(close)} of the others"
            return f"{lead} The lead over {which} could be noise."
        return f"{lead} The lead over each of the others is more than noise."

    def method(self, protocol_name: str) -> str:
        """What the table's numbers are, for its caption.

        Args:
            protocol_name: what to call the protocol.

        Returns:
            The protocol, the thresholds, the geometry, the resampling, and any repairs.
        """
        result = self.results[self.best]
        data, rules = result.data, result.protocol
        size = "" if rules.size == "all" else f" (object size: {describe('size', rules.size)})"
        at = f"{result.similarity} {words.thresholds(rules.thresholds)}"
        images = words.count(data.images.known.sum(), "image")
        text = f"mAP under the {protocol_name} protocol"
        if data.origin.ranking:
            text += ", of a ranked list, which has no images to resample"
        else:
            text += f" at {at}, on {words.plural(data.geometry.noun)}{size} in {images}"
            text += "".join(f", {part}" for part in data.origin.slices)
            if not has_enough_images(data):
                text += "; too few of them have objects to give intervals"
            elif self.samples and is_of_a_part(result):
                text += "; a run's 95% interval is from a jackknife over the images, and that of a gap from "
                text += f"{self.samples:,} bootstrap resamples"
            elif self.samples:
                text += f"; 95% intervals are from {self.samples:,} bootstrap resamples of the images"
                text += ", the same for every run" if len(self.results) > 1 else ""
        changed: dict[str, list[str]] = {}
        for name, own in self.results.items():
            if transforms := own.data.whole.origin.transforms:
                changed.setdefault("; ".join(map(str, transforms)), []).append(name)
        return f"{text}." + "".join(f" In {words.some(runs)}: {how}." for how, runs in changed.items())

    @property
    def checkpoints(self) -> Checkpoints | None:
        """The runs whose names, such as epoch2 and epoch10, put them in a training's order; or None."""
        return find_checkpoints(name for name, result in self.results.items() if not result.undefined)

    def trend(self, training: Training) -> str:
        """How mAP goes over one training.

        Args:
            training: one of `checkpoints.trainings`.

        Returns:
            A sentence on its first, its best and its last checkpoint.
        """
        first, *_, last = training.counts
        peak = max(training.counts, key=lambda name: self.results[name].map)

        def at(name: str) -> str:
            return f"{words.percent(self.results[name].map)} at {training.unit} {training.counts[name]:,}"

        if peak == last:
            return f"mAP rises from {at(first)} to {at(last)}, its highest yet."
        start = "mAP is highest at the start," if peak == first else f"mAP rises from {at(first)} to"
        fall = self.comparison(last, peak)
        if fall.delta <= ROUNDING:
            return f"{start} {at(peak)}, and ends level with that."
        noise = ", which is more than noise" if fall.significant else ", which could be noise"
        return f"{start} {at(peak)}, and falls to {at(last)}{noise if self.samples else ''}."

    def drops(self, points: float) -> list[str]:
        """The runs that fail a check against the first one given, which is the baseline.

        Args:
            points: how far below the baseline a later run's mAP may be, on the scale from 0 to 100.

        Returns:
            A sentence for each run that is further below, or whose mAP is undefined. Empty if all pass.
        """
        require_points(points)
        baseline, failures = next(iter(self.results)), []
        for name, result in self.results.items():
            drop = self.results[baseline].map - result.map
            if result.undefined:
                failures.append(f"{name} has no mAP, so it cannot pass. {result.undefined}")
            elif drop > points / 100 + ROUNDING:
                texts = (words.percent(drop, digits) for digits in range(2, 14))
                shown = next(text for text in texts if float(text) > points)
                failures.append(
                    f"{name} is {shown} points below the baseline, {baseline}, which is more than the "
                    f"{words.exact(points)} allowed."
                )
        return failures

    def __repr__(self) -> str:
        return f"<Leaderboard {self.headline}>"


@cached(keep=2)
def export_gap(board: Leaderboard, name_a: str, name_b: str | None) -> Bridge | None:
    """The gap between two ranked runs, if different export settings are a part of it."""
    if name_b is None or board.results[name_a].undefined or board.results[name_b].undefined:
        return None
    a, b, names = board.results[name_a], board.results[name_b], (name_a, name_b)
    presets = board.preset, board.preset
    bridge = explain(
        a.data, a.protocol, b.protocol, other=b.data, names=names, presets=presets, samples=board.samples
    )
    return bridge if any(step.source == "export" for step in bridge.shown) else None


def require_points(points: float) -> None:
    if not 0 <= points < math.inf:
        raise InputError(f"The drop that is allowed must be a number of points, 0 or more, not {points:g}.")


def rank_runs(
    runs: Mapping[str, Dataset],
    protocol: str | Protocol = "coco",
    iou: IoU | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    *,
    preset: str = "",
) -> Leaderboard:
    """Rank up to 50 runs by mAP, and resample the images, with the same draws for all.

    Args:
        runs: each run by its name, all on one ground truth.
        protocol: a preset's name or a `Protocol`.
        iou: one IoU threshold or several, in place of the protocol's own.
        samples: how many resamples are drawn. With 0 there are no intervals.
        seed: the same seed gives the same draws. Each run is resampled once, for this and for `compare`.
        preset: where `protocol` is a `Protocol`, the preset that it was made from, for sentences to name.

    Returns:
        The ranked table, and the comparison of any two runs.

    Example:
        >>> print(aplens.rank_runs({"A": data, "B": other}, samples=200).headline)
        A is ahead by 4.0 points, and the difference could be noise (95% interval −0.3 to +8.4).
    """
    if not runs:
        raise InputError("There are no runs to rank.")
    limits.enforce(len(runs), limits.RUNS, "runs", "The ranking")
    first = next(iter(runs))
    for name, data in runs.items():
        if problem := why_incomparable(runs[first], data):
            raise InputError(f"{first} and {name}: {problem}")

    samples = max(samples, 0)
    is_crowded = sum(len(data.detections) for data in runs.values()) > limits.KEPT_ROWS
    results, rows = {}, {}
    for k, (name, data) in enumerate(runs.items()):
        job = "Resampling images" if samples else "Scoring"
        with progress.part(k, len(runs), f"{job}: run {k + 1} of {len(runs)}"):
            result = results[name] = evaluate(data, protocol, iou)
            low, high = interval_95(centred(resampled(result, MAP, samples, seed), result.map), 0)
            if samples and is_of_a_part(result):
                low, high = jackknife_interval(result)
            rows[name] = {"map": result.map, "low": low, "high": high}
            rows[name] |= {"ap50": result.map_at(0.5), "ap75": result.map_at(0.75)}
            if is_crowded:  # a run's stages take more memory than its rows
                check(data)  # its findings go beside its number, and would make the stages again
                forget_large(data)

    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("run")
    table.insert(0, "rank", table["map"].round(12).rank(method="min", ascending=False).astype("Int64"))
    table = table.sort_values("rank", kind="stable")
    best = results[table.index[0]]
    gaps = [paired_bootstrap(results[name], best, MAP, samples, seed) for name in table.index]
    table["behind"] = [gap.delta for gap in gaps]
    table[["behind_low", "behind_high"]] = np.array([gap.interval for gap in gaps])
    table["significant"] = [gap.significant for gap in gaps]
    if not has_enough_images(runs[first]):
        table[["low", "high", "behind_low", "behind_high"]] = np.nan
    preset = preset_name(protocol) if isinstance(protocol, str) else preset
    return Leaderboard(MappingProxyType(results), table, samples, seed, preset)
