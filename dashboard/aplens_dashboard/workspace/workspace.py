"""A browser's workspace, and all of them together within the server's memory."""

import gc
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from threading import RLock
from typing import NamedTuple

import numpy as np

from aplens import Dataset, InputError, Slice, Transform, check, limits
from aplens.analysis.compare import why_incomparable
from aplens.loading import Node
from aplens_dashboard.sources import SAMPLES, Run
from aplens_dashboard.workspace.files import Entry, FileList
from aplens_dashboard.workspace.loaded import Loaded
from aplens_dashboard.workspace.settling import settled

_MOST_WORKSPACES = 200


class Repair(NamedTuple):
    """One click on "Apply repair"."""

    transforms: tuple[Transform, ...]  # the finding's own comes last
    geometry: str | None  # with which it was found


class _Made(NamedTuple):
    repair: Repair
    results: Node  # of the run on which it was made
    of_truth: tuple[Transform, ...]  # those of its transforms that changed the ground truth


class Removal(NamedTuple):
    label: str
    before: FileList


class Workspace:
    def __init__(self, files: FileList, loaded: Loaded, on_change: Callable[[], None]) -> None:
        self.start = self.files = files
        self.removal: Removal | None = None  # which can be undone until the list changes again
        self._loaded, self._on_change = loaded, on_change
        self._repairs: list[_Made] = []  # in the order of the clicks
        # For each sample or ground truth, the choices that had to leave the view.
        self.earlier_choices: dict[str | int | None, dict[str, str]] = {}
        self._lock = RLock()  # tabs share it, and should not each load the same files

    def change(self, edit: Callable[[FileList], FileList]) -> None:
        with self._lock:
            self._keep(settled(self.files, edit(self.files), self._loaded))
        self._on_change()

    def remove(self, entry: Entry) -> None:
        """A second click, or one in a tab that is behind, changes nothing more."""
        with self._lock:
            if (files := self.files.without(entry.number)).entries != self.files.entries:
                self._keep(settled(self.files, files, self._loaded), Removal(entry.label, self.files))
        self._on_change()

    def undo_removal(self) -> None:
        with self._lock:
            if self.removal:
                self._keep(self.removal.before)

    def _keep(self, files: FileList, removal: Removal | None = None) -> None:
        """What was done to files that are no longer held goes with them."""
        self.files, self.removal = files, removal
        nodes = [entry.node for entry in self.held.entries]
        nodes += [node for sample in SAMPLES.values() for node in sample.results.values()]
        self._repairs = [made for made in self._repairs if made.results in nodes]
        listed = {*SAMPLES, *(entry.number for entry in self.held.entries)}
        self.earlier_choices = {key: own for key, own in self.earlier_choices.items() if key in listed}

    @property
    def held(self) -> FileList:
        """The files that take up memory."""
        return self.removal.before if self.removal else self.files

    def reset(self) -> None:
        self._keep(self.start)

    def add(self, arrivals: Sequence[Entry]) -> None:
        def with_arrivals(files: FileList) -> FileList:
            files = files.with_added(arrivals)
            limits.enforce(files.uploaded_bytes, limits.UPLOAD_BYTES, "bytes", "Your uploads")
            return files

        self.change(with_arrivals)

    def dataset(self, run: Run, geometry: str | None, part: Slice | None = None) -> Dataset:
        """With its repairs, and then narrowed. Raises InputError if the files cannot be read that way."""
        with self._lock:
            return self._dataset(run, geometry, self.repairs(run), part)

    def repairs(self, run: Run) -> list[Repair]:
        """Those that the files still call for: an option set since then may have mended the same mistake."""
        return list(self._in_force(run))

    def _in_force(self, run: Run) -> dict[Repair, _Made]:
        """Each is judged on the run that it was made on. One of the ground truth then holds for all runs."""
        sources = [self.runs, *(sample.runs for sample in SAMPLES.values())]
        alike = [own for runs in sources for own in runs.values() if own.truth is run.truth]
        runs = {own.results or own.truth: own for own in (*alike, run)}
        in_force: dict[Node, dict[Repair, _Made]] = {results: {} for results in runs}
        for made in self._repairs:
            if made.results in runs and self._is_called_for(made, runs[made.results], in_force[made.results]):
                for results, own in in_force.items():
                    if transforms := made.repair.transforms if results is made.results else made.of_truth:
                        own[made.repair._replace(transforms=transforms)] = made
        return in_force[run.results or run.truth]

    def _is_called_for(self, made: _Made, run: Run, earlier: Iterable[Repair]) -> bool:
        with suppress(InputError):
            findings = check(self._dataset(run, made.repair.geometry, list(earlier)))
            return any(finding.repair == made.repair.transforms[-1] for finding in findings)
        return False

    def _dataset(
        self, run: Run, geometry: str | None, repairs: Sequence[Repair], part: Slice | None = None
    ) -> Dataset:
        transforms = tuple(transform for repair in repairs for transform in repair.transforms)
        return self._loaded.dataset(run, geometry, transforms, self.runs.values(), part)

    def repair(self, run: Run, repair: Repair) -> None:
        """A second click, or one in a tab that is behind, changes nothing more."""
        with self._lock:
            made = self.repairs(run)
            done = {transform for own in made for transform in own.transforms}
            if repair.transforms[-1] in done:
                return
            needed = tuple(transform for transform in repair.transforms if transform not in done)
            data = self._dataset(run, repair.geometry, made)
            of_truth = tuple(transform for transform in needed if changes_truth(transform, data))
            self._repairs.append(
                _Made(repair._replace(transforms=needed), run.results or run.truth, of_truth)
            )

    def undo(self, run: Run, repair: Repair) -> None:
        with self._lock:
            if list(in_force := self._in_force(run))[-1:] == [repair]:
                self._repairs.remove(in_force[repair])

    @property
    def holds_work(self) -> bool:
        """Whether a restart would lose anything."""
        return self.files.has_uploads or self.files.options != self.start.options or bool(self._repairs)

    @property
    def runs(self) -> dict[str, Run]:
        """Those of the browser's own files; none while these lack something."""
        with suppress(InputError):
            return self.files.source.all_runs
        return {}


def changes_truth(transform: Transform, data: Dataset) -> bool:
    changed = transform(data) if transform.applies_to(data) else data
    same_fields = all(
        np.array_equal(*(getattr(own.objects, name) for own in (data, changed))) for name in ("area", "id")
    )
    return not same_fields or why_incomparable(data, changed) is not None


class Workspaces:
    """When memory is short, the workspace that was used longest ago goes."""

    def __init__(self, start: FileList, most_bytes: int = 2 * limits.UPLOAD_BYTES) -> None:
        self.start, self.loaded = start, Loaded()
        self._most_bytes, self._lock = most_bytes, RLock()
        self._by_use: dict[str, Workspace] = {}

    def preload(self) -> list[Dataset]:
        """The runs that every browser starts with. One at least must have the geometry asked for."""
        source = self.start.source if self.start.has_data else SAMPLES["scenes"]
        datasets, refusals, runs = [], [], source.runs.values()
        for run in runs:
            try:
                datasets.append(self.loaded.dataset(run, source.geometry, in_use=runs))
            except InputError as error:
                refusals.append(error)
                datasets.append(self.loaded.dataset(run, None, in_use=runs))
        if len(refusals) == len(datasets):
            raise refusals[0]
        return datasets

    def of(self, browser: str) -> Workspace:
        with self._lock:
            known = self._by_use.pop(browser, None)
            workspace = self._by_use[browser] = known or Workspace(self.start, self.loaded, self._release)
            if len(self._by_use) > _MOST_WORKSPACES:
                self._drop(next(iter(self._by_use)))
                self._release()
            return workspace

    def _drop(self, browser: str) -> None:
        self._by_use.pop(browser).reset()  # an open tab still refers to the workspace

    def _release(self) -> None:
        with self._lock:
            holders = [browser for browser, own in self._by_use.items() if own.held.has_uploads]
            while sum(self._by_use[browser].held.uploaded_bytes for browser in holders) > self._most_bytes:
                self._drop(holders.pop(0))
            wanted = {run for own in self._by_use.values() for run in own.runs.values()}
            self.loaded.keep_only(
                wanted | {run for sample in SAMPLES.values() for run in sample.all_runs.values()}
            )
        gc.collect()  # a tree of uploads is a cycle, and large
