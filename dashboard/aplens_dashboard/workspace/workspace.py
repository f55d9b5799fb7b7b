"""A browser's workspace, and all of them together within the server's memory."""

import gc
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from threading import RLock
from typing import NamedTuple

from aplens import Dataset, InputError, Slice, Transform, check, limits
from aplens.loading import Node
from aplens_dashboard.sources import SAMPLES, Run
from aplens_dashboard.workspace.files import Entry, FileList, Role
from aplens_dashboard.workspace.loaded import Loaded

_MOST_WORKSPACES = 200


class Repair(NamedTuple):
    """One click on "Apply repair"."""

    transforms: tuple[Transform, ...]  # the finding's own comes last
    geometry: str | None  # with which it was found


class Workspace:
    def __init__(self, files: FileList, loaded: Loaded, on_change: Callable[[], None]) -> None:
        self.start = self.files = files
        self._loaded, self._on_change = loaded, on_change
        self._repairs: dict[Node, list[Repair]] = {}  # by the run's results
        # For each sample or ground truth, the choices that had to leave the view.
        self.earlier_choices: dict[str | int | None, dict[str, str]] = {}
        self._lock = RLock()  # tabs share it, and should not each load the same files

    def change(self, edit: Callable[[FileList], FileList]) -> None:
        with self._lock:
            self.files = self._settled(self.files, edit(self.files))
            nodes = [entry.node for entry in self.files.entries]
            nodes += [node for sample in SAMPLES.values() for node in sample.results.values()]
            self._repairs = {node: self._repairs[node] for node in nodes if node in self._repairs}
            listed = {*SAMPLES, *(entry.number for entry in self.files.entries)}
            self.earlier_choices = {key: own for key, own in self.earlier_choices.items() if key in listed}
        self._on_change()

    def add(self, arrivals: Sequence[Entry]) -> None:
        def with_arrivals(files: FileList) -> FileList:
            files = files.with_added(arrivals)
            limits.enforce(files.uploaded_bytes, limits.UPLOAD_BYTES, "bytes", "Your uploads")
            return files

        self.change(with_arrivals)

    def _settled(self, earlier: FileList, files: FileList) -> FileList:
        """What an entry pushed out returns when it goes. Only runs that fit pass to another ground truth."""
        roles = {entry.number: entry.role for entry in files.entries}
        in_use = [entry for entry in earlier.entries if entry.role is not Role.UNUSED]
        gone = {entry.number for entry in in_use if roles.get(entry.number) is not entry.role}
        files = files.with_returned(lambda was: was.unless in gone)
        old, new = earlier.having(Role.TRUTH), files.having(Role.TRUTH)
        if len(old) != 1 or not new or old[0].number not in gone:
            return files

        def left_behind(entries: Iterable[Entry]) -> list[Entry]:
            why = f"It went with the earlier ground truth, {old[0].label}."
            return [entry.pushed_out(why, beside=old[0].number) for entry in entries]

        unchosen = [entry for entry in in_use if roles.get(entry.number) in (entry.role, Role.UNUSED)]
        files = files.with_changed(
            left_behind(
                e
                for e in unchosen
                if e.role not in (Role.TRUTH, Role.RESULTS, Role.SECOND_TRUTH, Role.SECOND_RESULTS)
            )
        )
        files = files.with_returned(lambda was: was.beside == new[0].number)
        runs = [entry for entry in unchosen if entry in files.having(Role.RESULTS)]
        has_own_runs = len(files.having(Role.RESULTS)) > len(runs)
        return files.with_changed(
            left_behind(run for run in runs if has_own_runs or self._misfits(files, run))
        )

    def _misfits(self, files: FileList, run: Entry) -> bool:
        if len(files.having(Role.TRUTH)) > 1:
            return False
        try:
            data = self._loaded.dataset(files.source.runs[run.run_name], None)
            codes = {finding.code for finding in check(data) if finding.serious}
        except InputError as error:
            return not error.options
        on_other_images = ~data.images.known[data.detections.image]
        return "unrelated_files" in codes or 2 * on_other_images.sum() > len(on_other_images)

    def dataset(self, run: Run, geometry: str | None, part: Slice | None = None) -> Dataset:
        """With its repairs, and then narrowed. Raises InputError if the files cannot be read that way."""
        with self._lock:
            return self._dataset(run, geometry, self.repairs(run), part)

    def repairs(self, run: Run) -> list[Repair]:
        """Those that the files still call for: an option set since then may have mended the same mistake."""
        in_force: list[Repair] = []
        for repair in self._repairs.get(run.results or run.truth, []):
            with suppress(InputError):
                data = self._dataset(run, repair.geometry, in_force)
                if any(finding.repair == repair.transforms[-1] for finding in check(data)):
                    in_force.append(repair)
        return in_force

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
            if repair.transforms[-1] not in done:
                needed = tuple(transform for transform in repair.transforms if transform not in done)
                self._repairs[run.results or run.truth] = [*made, repair._replace(transforms=needed)]

    def undo(self, run: Run, repair: Repair) -> None:
        with self._lock:
            if (made := self.repairs(run))[-1:] == [repair]:
                self._repairs[run.results or run.truth] = made[:-1]

    @property
    def holds_work(self) -> bool:
        """Whether a restart would lose anything."""
        return (
            self.files.has_uploads or self.files.options != self.start.options or any(self._repairs.values())
        )

    @property
    def runs(self) -> dict[str, Run]:
        """Those of the browser's own files; none while these lack something."""
        with suppress(InputError):
            return self.files.source.all_runs
        return {}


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
        self._by_use.pop(browser).files = self.start  # an open tab still refers to the workspace

    def _release(self) -> None:
        with self._lock:
            holders = [browser for browser, own in self._by_use.items() if own.files.has_uploads]
            while sum(self._by_use[browser].files.uploaded_bytes for browser in holders) > self._most_bytes:
                self._drop(holders.pop(0))
            wanted = {run for own in self._by_use.values() for run in own.runs.values()}
            self.loaded.keep_only(
                wanted | {run for sample in SAMPLES.values() for run in sample.all_runs.values()}
            )
        gc.collect()  # a tree of uploads is a cycle, and large
