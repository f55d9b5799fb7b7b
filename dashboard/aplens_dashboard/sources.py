"""Where a visitor's data comes from: the command line, a bundled sample, or uploads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import aplens
import aplens_samples as samples
from aplens import Dataset, limits
from aplens.loading import Node, contents, locate

MOST_RUNS = 8


@dataclass(frozen=True)
class Source:
    title: str
    truth: Node
    results: Sequence[Node]  # empty for a ranked list
    options: Mapping[str, Any] = field(default_factory=dict)  # of `aplens.load`
    details: Mapping[str, Any] = field(default_factory=dict)  # more of them, set on the Data page

    def load(self) -> dict[str, Dataset]:
        """A dataset for each run, by the run's name."""
        limits.enforce(len(self.results), MOST_RUNS, "runs", self.title)
        options = {**self.options, **self.details}
        if not self.results:
            return {self.truth.stem: aplens.load(self.truth, **options)}
        runs = zip(run_names(self.results), self.results, strict=True)
        return {name: aplens.load(self.truth, results, **options) for name, results in runs}

    def with_options(self, **options: Any) -> "Source":
        return replace(self, options={**self.options, **options})


def run_names(results: Sequence[Node]) -> list[str]:
    """As short as tells them apart: runs are often all called predictions.json."""
    spellings = [
        [path.name if path.is_dir() else path.stem for path in results],
        [f"{path.parent.name}/{path.name}" for path in results],
        [str(path) for path in results],
    ]
    numbered = [f"{k}: {name}" for k, name in enumerate(spellings[0], 1)]
    return next((names for names in spellings if len(set(names)) == len(names) and all(names)), numbered)


def from_paths(truth: Path, results: Sequence[Path], options: Mapping[str, Any]) -> Source:
    """A folder given alone holds the ground truth and every run."""
    gt, runs = locate(truth), [locate(path) for path in results]
    if not runs and gt.is_dir():
        runs = contents(gt).runs
    return Source(truth.resolve().name, gt, runs, options)


SAMPLES = {
    source.title: source
    for source in (
        Source("Simulated scenes", samples.SCENES_TRUTH, (samples.DETECTOR_A, samples.DETECTOR_B)),
        Source("Planted mistakes", samples.SCENES_TRUTH, (samples.PLANTED_MISTAKES,)),
        Source("Textbook example", samples.TEXTBOOK, (), {"objects": samples.TEXTBOOK_OBJECTS}),
    )
}
SCENES = SAMPLES["Simulated scenes"]
