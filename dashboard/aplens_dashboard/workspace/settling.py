"""What follows from a change of the list: what goes with a ground truth, and what comes back."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from aplens import InputError, check
from aplens_dashboard.workspace.files import SIDES, Entry, FileList, Role
from aplens_dashboard.workspace.loaded import Loaded


def settled(earlier: FileList, files: FileList, loaded: Loaded) -> FileList:
    """What an entry pushed out returns when it goes. Only runs that fit pass to another ground truth."""
    roles = {entry.number: entry.role for entry in files.entries}
    in_use = [entry for entry in earlier.entries if entry.role is not Role.UNUSED]
    gone = {entry.number for entry in in_use if roles.get(entry.number) is not entry.role}
    files = files.with_returned(lambda was: was.unless in gone)
    old, new = earlier.having(Role.TRUTH), files.having(Role.TRUTH)
    if len(old) == 1 and new and old[0].number in gone:
        unchosen = [entry for entry in in_use if roles.get(entry.number) in (entry.role, Role.UNUSED)]
        files = _after_new_truth(files, old[0], unchosen, loaded)
    return _with_own_options(earlier, files, loaded)


def _after_new_truth(files: FileList, old: Entry, unchosen: list[Entry], loaded: Loaded) -> FileList:
    """`unchosen` were in use with the `old` one, and the user has not just given them another role."""

    def left_behind(entries: Iterable[Entry]) -> list[Entry]:
        why = f"Set aside with the earlier ground truth, {old.label}."
        return [entry.pushed_out(why, beside=old.number) for entry in entries]

    sides = (Role.TRUTH, Role.RESULTS, Role.SECOND_TRUTH, Role.SECOND_RESULTS)
    new = files.having(Role.TRUTH)[0]
    files = files.with_changed(left_behind(entry for entry in unchosen if entry.role not in sides))
    files = files.with_returned(lambda was: was.beside == new.number)
    runs = [entry for entry in unchosen if entry in files.having(Role.RESULTS)]
    has_own_runs = len(files.having(Role.RESULTS)) > len(runs)
    return files.with_changed(
        left_behind(run for run in runs if has_own_runs or _misfits(files, run, loaded))
    )


def _misfits(files: FileList, run: Entry, loaded: Loaded) -> bool:
    if len(files.having(Role.TRUTH)) > 1:
        return False
    try:
        data = loaded.dataset(files.source.runs[run.run_name], None)
        codes = {finding.code for finding in check(data) if finding.serious}
    except InputError as error:
        return not error.options
    on_other_images = ~data.images.known[data.detections.image]
    return "unrelated_files" in codes or 2 * on_other_images.sum() > len(on_other_images)


def _with_own_options(earlier: FileList, files: FileList, loaded: Loaded) -> FileList:
    """Typed options are about one dataset. They go with the last of its files, and return with it."""
    before, now = ({entry.number for entry in own.having(*SIDES)} for own in (earlier, files))
    if before and before.isdisjoint(now) and files.options and files.options == earlier.options:
        waiting = _unused_options(earlier, loaded)  # those were typed for the files that come now
        spent = {name: value for name, value in files.options.items() if name not in waiting}
        truths = {entry.number for entry in earlier.having(Role.TRUTH, Role.RANKING)}
        files = files.with_changed([replace(e, options=spent) for e in files.entries if e.number in truths])
        files = replace(files, options={name: files.options[name] for name in files.options.keys() - spent})
    for entry in files.having(Role.TRUTH, Role.RANKING):
        if entry.options:
            files = files.with_changed([replace(entry, options={})])
            files = replace(files, options={**files.options, **entry.options})
    return files


def _unused_options(files: FileList, loaded: Loaded) -> frozenset[str]:
    with suppress(InputError):
        return loaded.dataset(next(iter(files.source.runs.values())), files.geometry).origin.unused_options
    return frozenset()
