"""Which files make up the data: a ground truth, its runs, and how to read them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import aplens
import aplens_samples as samples
from aplens import Dataset, InputError, limits, progress
from aplens.analysis.gap import carried_over
from aplens.loading import GEOMETRY_OPTIONS, MemoryPath, Node, contents, locate


class Run(NamedTuple):
    """All that it takes to load one dataset."""

    truth: Node
    results: Node | None  # None for a ranked list
    options: tuple[tuple[str, Any], ...]
    made_for: Node | None = None  # the ground truth whose ids the results use, if it is another

    def load(self, geometry: str | None) -> Dataset:
        """With None, as `aplens.load` takes these files by itself."""
        asked = GEOMETRY_OPTIONS[geometry] if geometry else {}
        options = {**asked, **dict(self.options)}
        if self.made_for is None:
            return aplens.load(self.truth, self.results, **options)
        return on_other_truth(
            aplens.load(self.made_for, self.results, **options), self.truth, options, "the first"
        )


def on_other_truth(data: Dataset, truth: Node, options: Mapping[str, Any], name: str) -> Dataset:
    """A converted ground truth has ids of its own, so the detections follow the join of the two."""
    alone = aplens.load(truth, MemoryPath("no results"), **{**options, **GEOMETRY_OPTIONS[data.geometry.key]})
    return carried_over(data, alone, (name, truth.name))


@dataclass(frozen=True)
class Source:
    title: str
    truth: Node
    results: Mapping[str, Node]  # by the run's name; empty for a ranked list
    options: Mapping[str, Any] = field(default_factory=dict)  # of `aplens.load`
    geometry: str | None = None
    second: "Source | None" = None  # another pipeline's ground truth and runs
    made_for: Node | None = None  # as in `Run`

    def __post_init__(self) -> None:
        limits.enforce(len(self.results), limits.RUNS, "runs", self.title)

    @property
    def runs(self) -> dict[str, Run]:
        options = tuple(sorted(self.options.items()))
        runs = {
            name: Run(self.truth, results, options, self.made_for) for name, results in self.results.items()
        }
        return runs or {self.truth.stem: Run(self.truth, None, options)}

    @property
    def second_runs(self) -> dict[str, Run]:
        """By names that no run of the first ground truth has."""
        if not self.second:
            return {}
        title = self.second.title
        return {
            f"{name} on {title}" if name in self.results else name: run
            for name, run in self.second.runs.items()
        }

    @property
    def all_runs(self) -> dict[str, Run]:
        return self.runs | self.second_runs

    def load(self) -> dict[str, Dataset]:
        """A dataset for each run, by the run's name."""
        runs: dict[str, Dataset] = {}
        for k, (name, run) in enumerate(self.runs.items()):
            with progress.part(k, len(self.runs), f"Reading {name}"):
                runs[name] = run.load(self.geometry)
            require_room(runs.values(), name)
        return runs


def rows_in(datasets: Iterable[Dataset]) -> int:
    return sum(len(data.objects) + len(data.detections) for data in datasets)


def require_room(runs: Iterable[Dataset], last: str) -> None:
    limits.enforce(rows_in(runs), limits.RUN_ROWS, "rows", f"The runs up to {last}")


def by_run_name(results: Sequence[Node]) -> dict[str, Node]:
    """Names as short as tell them apart: runs are often all called predictions.json."""
    spellings = [
        [(path.name or "results") if path.is_dir() else path.stem for path in results],
        [f"{path.parent.name}/{path.name}" for path in results],
        [str(path) for path in results],
    ]
    numbered = [f"{k}: {name}" for k, name in enumerate(spellings[0], 1)]
    names = next((names for names in spellings if len(set(names)) == len(names) and all(names)), numbered)
    return dict(zip(names, results, strict=True))


def from_paths(truth: Path, results: Sequence[Path], options: Mapping[str, Any]) -> Source:
    """A folder given alone holds the ground truth and every run."""
    gt, runs = locate(truth), [locate(path) for path in results]
    if not runs and gt.is_dir():
        runs = contents(gt).runs
    given = {name: value for name, value in options.items() if value is not None}
    switches = {name: given.pop(name, None) for name in ("masks", "keypoints", "oriented")}
    asked = [key for key, own in GEOMETRY_OPTIONS.items() if own.items() <= switches.items()]
    if len(set(asked) - {"boxes"}) > 1:
        raise InputError("Only one of `masks=`, `keypoints=` and `oriented=` can be scored at a time.")
    return Source(truth.resolve().name, gt, by_run_name(runs), given, next(iter(asked), None))


# By the name that a link gives them.
SAMPLES = {
    "scenes": Source(
        "Simulated scenes", samples.SCENES_TRUTH, by_run_name([samples.DETECTOR_A, samples.DETECTOR_B])
    ),
    "poses": Source(
        "Simulated poses",
        samples.POSES_TRUTH,
        by_run_name([samples.POSES_A, samples.POSES_B]),
        geometry="keypoints",
    ),
    "oriented": Source(
        "Simulated oriented boxes",
        samples.ORIENTED_TRUTH,
        by_run_name([samples.ORIENTED_A, samples.ORIENTED_B]),
    ),
    "pipelines": Source(
        "Two pipelines",
        samples.SCENES_TRUTH,
        {"mine": samples.DETECTOR_A},
        second=Source(
            "converted",
            samples.CONVERTED_TRUTH,
            {"yours": samples.CONVERTED_RESULTS},
            {"images": samples.SCENES_TRUTH.parent / "images"},
        ),
    ),
    "mistakes": Source("Planted mistakes", samples.SCENES_TRUTH, by_run_name([samples.PLANTED_MISTAKES])),
    "textbook": Source("Textbook example", samples.TEXTBOOK, {}, {"objects": samples.TEXTBOOK_OBJECTS}),
}
