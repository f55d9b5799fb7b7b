"""The datasets that the server keeps loaded. Any of them can be loaded again, so they can be dropped."""

from collections.abc import Collection, Container
from threading import Lock
from typing import NamedTuple

from aplens import Dataset, InputError, Slice, Transform, limits
from aplens_dashboard.sources import Run, require_room, rows_in

_LEAST_ROWS = 20_000  # what even a tiny dataset is charged, which bounds their number


class _Key(NamedTuple):
    run: Run
    geometry: str | None
    repairs: tuple[Transform, ...]
    part: Slice | None


class Loaded:
    def __init__(self, most_rows: int = limits.KEPT_ROWS) -> None:
        self._most_rows, self._lock = most_rows, Lock()
        self._by_use: dict[_Key, Dataset | str] = {}  # or why it was refused; the last used comes last

    def dataset(
        self,
        run: Run,
        geometry: str | None,
        repairs: tuple[Transform, ...] = (),
        in_use: Collection[Run] = (),
        part: Slice | None = None,
    ) -> Dataset:
        """The runs `in_use` are never dropped for it, or a page that needs them all would load each anew."""
        key, in_use = _Key(run, geometry, repairs, part), {run, *in_use}
        found = self._by_use.get(key) or self._make(key, in_use)
        with self._lock:
            self._by_use.pop(key, None)
            self._by_use[key] = found
            for other in self._dispensable(in_use):
                if self.rows > self._most_rows:
                    del self._by_use[other]
        if isinstance(found, str):
            raise InputError(found)
        return found

    def _dispensable(self, in_use: Collection[Run]) -> list[_Key]:
        """Slices go first, since each keeps its whole alive. Of the runs in use, the latest slice stays."""
        latest = next((key.part for key in reversed(self._by_use) if key.part and key.run in in_use), None)
        spare = [key for key in self._by_use if key.run not in in_use or key.part not in (None, latest)]
        return sorted(spare, key=lambda key: key.part is None)

    def _make(self, key: _Key, in_use: Collection[Run]) -> Dataset | str:
        try:
            if key.part:
                return key.part(self.dataset(key.run, key.geometry, key.repairs, in_use))
            if not key.repairs:
                data = key.run.load(key.geometry)
                beside = {k.run: d.whole for k, d in list(self._by_use.items()) if isinstance(d, Dataset)}
                open_runs = {run: beside[run] for run in in_use if run in beside} | {key.run: data}
                require_room(open_runs.values(), (key.run.results or key.run.truth).name)
                return data
            data, last = self.dataset(key.run, key.geometry, key.repairs[:-1], in_use), key.repairs[-1]
            return last(data) if last.applies_to(data) else data
        except InputError as error:
            return str(error)  # its traceback would hold the files

    @property
    def rows(self) -> int:
        datasets = [data for data in self._by_use.values() if isinstance(data, Dataset)]
        return _LEAST_ROWS * len(self._by_use) + rows_in(datasets)

    def keep_only(self, runs: Container[Run]) -> None:
        """Refusals go too, since a run that found no room may find it now."""
        with self._lock:
            self._by_use = {
                key: data
                for key, data in self._by_use.items()
                if key.run in runs and isinstance(data, Dataset)
            }
