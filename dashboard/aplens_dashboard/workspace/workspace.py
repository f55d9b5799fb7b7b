"""A browser's workspace, and all of them together within the server's memory."""

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import RLock
from typing import NamedTuple

from aplens import Dataset, InputError, Transform, check, limits
from aplens.loading import Node
from aplens_dashboard.sources import SAMPLES, Run
from aplens_dashboard.workspace.files import Entry, FileList, Role
from aplens_dashboard.workspace.loaded import Loaded

_MOST_WORKSPACES = 200
_MISFITS = ("unrelated_files", "unknown_images")


class Repair(NamedTuple):
    """One click on "Apply repair"."""

    transforms: tuple[Transform, ...]  # the finding's own comes last
    masks: bool  # whether it was found with masks on


class Workspace:
    def __init__(self, files: FileList, loaded: Loaded, on_change: Callable[[], None]) -> None:
        self.start = self.files = files
        self._loaded, self._on_change = loaded, on_change
        self._repairs: dict[Node, list[Repair]] = {}  # by the run's results
        self._lock = RLock()  # tabs share it, and should not each load the same files

    def change(self, edit: Callable[[FileList], FileList]) -> None:
        with self._lock:
            self.files = edit(self.files)
            nodes = [entry.node for entry in self.files.entries]
            nodes += [node for sample in SAMPLES.values() for node in sample.results.values()]
            self._repairs = {node: self._repairs[node] for node in nodes if node in self._repairs}
        self._on_change()

    def add(self, arrivals: Sequence[Entry]) -> None:
        self.change(lambda files: self._with_arrivals(files, arrivals))

    def _with_arrivals(self, earlier: FileList, arrivals: Sequence[Entry]) -> FileList:
        """What came with an earlier ground truth is not paired with a new one, but for runs that fit it."""
        files = earlier.with_added(arrivals)
        roles, old_truths = {entry.role for entry in arrivals}, earlier.having(Role.TRUTH)
        if Role.TRUTH not in roles or not old_truths:
            return files
        why = f"It went with the earlier ground truth, {old_truths[0].label}."
        companions = [
            entry
            for entry in earlier.entries
            if entry.drop is old_truths[0].drop and entry.role not in (Role.TRUTH, Role.RESULTS, Role.UNUSED)
        ]
        files = files.with_changed([entry.superseded(why) for entry in companions])
        runs = earlier.having(Role.RESULTS)
        misfits = [run for run in runs if Role.RESULTS in roles or not self._fits(files, run)]
        return files.with_changed([run.superseded(why) for run in misfits])

    def _fits(self, files: FileList, run: Entry) -> bool:
        with suppress(InputError):
            data = self._loaded.dataset(files.source.runs[run.run_name], False)
            return not any(finding.serious and finding.code in _MISFITS for finding in check(data))
        return False

    def dataset(self, run: Run, masks: bool) -> Dataset:
        """With its repairs. Raises InputError if the files cannot be read that way."""
        with self._lock:
            return self._loaded.dataset(run, masks, _transforms(self.repairs(run)))

    def repairs(self, run: Run) -> list[Repair]:
        """Those that the files still call for: an option set since then may have mended the same mistake."""
        in_force: list[Repair] = []
        for repair in self._repairs.get(run.results or run.truth, []):
            with suppress(InputError):
                data = self._loaded.dataset(run, repair.masks, _transforms(in_force))
                if any(finding.repair == repair.transforms[-1] for finding in check(data)):
                    in_force.append(repair)
        return in_force

    def set_repairs(self, run: Run, repairs: Sequence[Repair]) -> None:
        """Takes the whole list, so that a second click changes nothing more."""
        self._repairs[run.results or run.truth] = list(repairs)

    @property
    def runs(self) -> dict[str, Run]:
        """Those of the browser's own files; none while these lack something."""
        with suppress(InputError):
            return self.files.source.runs
        return {}


def _transforms(repairs: Sequence[Repair]) -> tuple[Transform, ...]:
    return tuple(transform for repair in repairs for transform in repair.transforms)


class Workspaces:
    """When memory is short, the workspace that was used longest ago goes."""

    def __init__(self, start: FileList, most_bytes: int = 2 * limits.UPLOAD_BYTES) -> None:
        self.start, self.loaded = start, Loaded()
        self._most_bytes, self._lock = most_bytes, RLock()
        self._by_use: dict[str, Workspace] = {}

    def preload(self) -> list[Dataset]:
        """The runs that every browser starts with. With masks, at least one of them must have them."""
        source = self.start.source if self.start.has_data else SAMPLES["scenes"]
        datasets, refusals = [], []
        for run in source.runs.values():
            try:
                datasets.append(self.loaded.dataset(run, source.masks))
            except InputError as error:
                refusals.append(error)
                datasets.append(self.loaded.dataset(run, False))
        if len(refusals) == len(datasets):
            raise refusals[0]
        return datasets

    def of(self, browser: str) -> Workspace:
        with self._lock:
            known = self._by_use.pop(browser, None)
            workspace = self._by_use[browser] = known or Workspace(self.start, self.loaded, self._release)
            if len(self._by_use) > _MOST_WORKSPACES:
                del self._by_use[next(iter(self._by_use))]
                self._release()
            return workspace

    def _release(self) -> None:
        with self._lock:
            holders = [browser for browser, own in self._by_use.items() if own.files.has_uploads]
            while sum(self._by_use[browser].files.uploaded_bytes for browser in holders) > self._most_bytes:
                del self._by_use[holders.pop(0)]
            wanted = {run for own in self._by_use.values() for run in own.runs.values()}
            self.loaded.keep_only(
                wanted | {run for sample in SAMPLES.values() for run in sample.runs.values()}
            )
        gc.collect()  # a tree of uploads is a cycle, and large
