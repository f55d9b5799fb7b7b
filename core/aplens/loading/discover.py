"""Which files of a surveyed folder are the ground truth, and which the results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import Node, is_zip, parts_below, without_picture_suffix
from aplens.formats import text, voc
from aplens.formats.format import Request, Source
from aplens.loading.selection import UNNAMED_SPLIT, NamedImages, Selection, common_folder, is_within
from aplens.loading.splits import is_split, split_names
from aplens.loading.survey import Group, Survey, files_of, survey

Candidate = list[Group]  # files that make one side together

_MOST_CHOICES = 8


def _of_one_format(groups: Sequence[Group]) -> list[Candidate]:
    """Each whole file alone, and the folders of each format together."""
    candidates: dict[object, Candidate] = {}
    for group in groups:
        candidates.setdefault(group.format if group.is_folder else group, []).append(group)
    return list(candidates.values())


def _path(candidate: Candidate) -> Node:
    return common_folder([group.path for group in candidate]) if len(candidate) > 1 else candidate[0].path


def _select(found: Survey, candidate: Candidate, is_alone: bool) -> Selection:
    """With the folders of empty files that go with it. `is_alone`: no other side or split is there."""
    top = found.root if is_alone else _path(candidate)
    if candidate[0].is_folder:
        suffix = candidate[0].suffix
        blank = [group for group in found.groups if group.holds_results is None and group not in candidate]
        candidate = candidate + [g for g in blank if g.suffix == suffix and is_within(g.path, top)]
    return Selection.of_groups(candidate, top)


def _without_strays(groups: list[Group]) -> list[Group]:
    """A lone JSON or CSV for one image does not compete with a whole side."""
    per_format = Counter(group.format for group in groups for _ in group.files)
    kept = [g for g in groups if not g.is_folder or per_format[g.format] > 1 or g.suffix in (".txt", ".xml")]
    return kept or groups


def _with_role(found: Survey, results: bool, is_shared: bool) -> list[Group]:
    """Failing those, whatever else it holds: its reader then says why it is the wrong side."""
    fitting = _without_strays([group for group in found.groups if group.holds_results is results])
    blank = [group for group in found.groups if group.holds_results is None]
    if not results:
        blank = [group for group in blank if group.format.many_files]
    return fitting or blank or ([] if is_shared else found.groups)


def _nothing_in(found: Survey, what: str) -> InputError:
    advice = "See the docs for the formats."
    if zips := list(filter(is_zip, found.others)):
        advice = f"Give a zip itself, such as {zips[0]}."
    elif files := found.unreadable + found.others:
        names = words.some(file.name for file in files)
        advice = f"It holds {names}. Give a file itself to learn why it is not read."
    elif found.pictures:
        advice = "It holds only pictures. Give the folder of labels, or the dataset's YAML."
    return InputError(f"{str(found.root) or 'The upload'}: no {what} found in it. {advice}")


def _choices(candidates: Sequence[Candidate]) -> Iterator[Node]:
    """Paths that settle it. A folder that also holds a rival would only raise the same question."""
    for candidate in candidates:
        path, rivals = _path(candidate), (other for other in candidates if other is not candidate)
        if any(is_within(group.path, path) for rival in rivals for group in rival):
            yield from (group.path for group in candidate)
        else:
            yield path


def _several(found: Survey, what: str, candidates: Sequence[Candidate], advice: str = "") -> InputError:
    below = ("/".join(parts_below(found.root, path)) or "its own files" for path in _choices(candidates))
    paths = words.some(dict.fromkeys(below), _MOST_CHOICES)
    formats = words.some(dict.fromkeys(each[0].format.name for each in candidates), _MOST_CHOICES)
    return InputError(
        f"{str(found.root) or 'The upload'}: several could be the {what} ({paths}), as {formats}. "
        f"Give the one that you mean{advice}."
    )


def _directly_in(found: Survey, candidates: list[Candidate]) -> list[Candidate]:
    """A folder that itself holds a file for each image stands for those files."""
    return [c for c in candidates if any(group.path == found.root for group in c)] or candidates


# The results


def _runs(found: Survey, is_shared: bool) -> list[Candidate]:
    candidates = _of_one_format(_with_role(found, True, is_shared))
    if not is_shared:
        return _directly_in(found, candidates)
    truth_repeats = _repeats_names([group for group in found.groups if group.holds_results is False])
    runs = []
    for candidate in candidates:
        by_top_folder: dict[tuple[str, ...], Candidate] = {}
        for group in candidate:
            by_top_folder.setdefault(tuple(parts_below(found.root, group.path)[:1]), []).append(group)
        for run in by_top_folder.values():
            runs += [[group] for group in run] if _repeats_names(run) and not truth_repeats else [run]
    return runs


def _repeats_names(groups: Sequence[Group]) -> bool:
    names = Counter(file.name for group in groups if group.is_folder for file in group.files)
    return max(names.values(), default=0) > 1


def _is_one_run(runs: Sequence[Candidate]) -> bool:
    """Ultralytics saves a run twice: as predictions.json, and as text in `labels` beside it."""
    paths = [_path(run) for run in runs]
    return [path.name for path in paths] == ["predictions.json", "labels"] and paths[0].parent == paths[
        1
    ].parent


def select_results(found: Survey, is_shared: bool) -> list[Selection]:
    """The forms in which the run was saved, the best first. `is_shared`: the ground truth is there too."""
    runs = _runs(found, is_shared)
    if not runs:
        if is_shared or found.pictures or found.others or found.unreadable:
            raise _nothing_in(found, "results")
        return [Selection(text.FORMAT, Source(found.root, {}))]  # YOLO writes no file for no detections
    if len(runs) > 1 and not _is_one_run(runs):
        raise _several(found, "results", runs)
    selections = [_select(found, run, not is_shared) for run in runs]
    for selection, own in zip(selections, runs, strict=True):
        others = [group for group in found.groups if group.holds_results and group not in own]
        if len(runs) > 1:
            selection.pass_over(files_of(others), "the same run, saved in another form", "note")
        else:
            selection.pass_over(
                files_of(others), "results in another format than the folder's own files", "warning"
            )
    return selections


# The ground truth


def _truths(found: Survey, is_shared: bool, lone_splits: bool = False) -> dict[str, list[Candidate]]:
    """By the name of their split, or "" for those in none."""
    groups = _with_role(found, False, is_shared)
    # Some tools write each label twice, and the XML says more.
    in_xml = {g.path: len(g.files) for g in groups if g.format is voc.FORMAT}
    groups = [g for g in groups if g.format is not text.FORMAT or 2 * in_xml.get(g.path, 0) < len(g.files)]
    in_text = {g.path for g in groups if g.format is text.FORMAT}
    groups = [g for g in groups if g.format is not voc.FORMAT or g.path not in in_text]
    groups = [group for candidate in _directly_in(found, _of_one_format(groups)) for group in candidate]
    by_split: dict[str, list[Group]] = {}
    for group, name in zip(
        groups, split_names(found.root, [group.path for group in groups], lone_splits), strict=True
    ):
        by_split.setdefault(name, []).append(group)
    return {name: _of_one_format(own) for name, own in by_split.items()}


def select_truth(
    found: Survey, is_shared: bool, split: str | None, named: NamedImages | None, has_list: bool
) -> Selection:
    """Without `named`, the results are not read yet, and the first of several will do."""
    by_split = _truths(found, is_shared)
    if len(by_split) == 1 and named and split is None and len(found.groups) > 1:
        # A lone `train` among other folders is a split after all, if the results name none of its images.
        lone = _truths(found, is_shared, lone_splits=True)
        if [name for name, own in lone.items() if any(_is_named(found, each, named) for each in own)] == [""]:
            by_split = lone
    if not by_split:
        raise _nothing_in(found, "ground truth")
    candidates = [(name, candidate) for name, own in by_split.items() for candidate in own]
    if split is not None:
        if of_split := _of_split(found, split, [candidate for _, candidate in candidates]):
            candidates = of_split
        elif has_list:
            split = None
        else:
            held = words.some(_path(candidate) for _, candidate in candidates)
            raise InputError(
                f"{found.root}: it has no split named {split!r:.40}, only {held}. Check `split=`."
            )
    if split is None and len(candidates) > 1 and named:
        candidates = [each for each in candidates if _is_named(found, each[1], named)] or candidates
    if len(candidates) > 1 and named:
        splits = words.some(filter(None, dict(candidates)))
        advice = f", or set `split=` to one of {splits}" if splits and split is None else ""
        raise _several(found, "ground truth", [candidate for _, candidate in candidates], advice)

    name, chosen = candidates[0]
    if named:
        _refuse_damaged_labels(found, chosen, named)
    selection = _select(found, chosen, len(by_split) == 1 and split is None and not is_shared)
    others = [group for group in found.groups if group.holds_results is False and group not in chosen]
    other_splits = [
        group for group in others if group.format is chosen[0].format and (split or len(by_split) > 1)
    ]
    if split is not None:
        selection.decisions.append(f"split {split}")
        selection.pass_over(files_of(other_splits), f"not in the split {split}", "note")
    elif other_splits:
        selection.decisions.append(
            f"split {name}, which the results name" if name else "without the splits below it"
        )
        selection.pass_over(
            files_of(other_splits),
            UNNAMED_SPLIT,
            "warning",
        )
    selection.pass_over(
        files_of(others), "ground truth in another format. Give it itself to use it", "warning"
    )
    return selection


def _is_named(found: Survey, candidate: Candidate, named: NamedImages) -> bool:
    selection = Selection.of_groups(candidate, found.root)
    if candidate[0].is_folder:
        return named.include_any(selection.source.files.values())
    try:
        images = selection.format.read(selection.source, Request(results=False))[0].images
    except InputError:  # it stays among the candidates, so it is not passed over unseen
        return True
    return named.include_any([without_picture_suffix(ref.name) for ref in images if ref.name])


def _refuse_damaged_labels(found: Survey, chosen: Candidate, named: NamedImages) -> None:
    """A file among the labels that is not recognised, but has the name of an image with results."""
    first, folders = chosen[0], {group.path for group in chosen if group.is_folder}
    for file in found.others:
        if file.suffix.lower() == first.suffix and file.parent in folders and named.include_any([file.stem]):
            raise InputError(
                f"{file}: this is not {first.format.name}, as the files beside it are. It may be empty or "
                "cut short: export it again, or remove it."
            )


def _of_split(found: Survey, split: str, candidates: Sequence[Candidate]) -> list[tuple[str, Candidate]]:
    def names_of(group: Group) -> list[str]:
        parts = [found.root.name, *parts_below(found.root, group.path)]
        return parts if group.is_folder else [*parts, *re.split(r"[-_.]", group.path.stem)]

    groups = [group for candidate in candidates for group in candidate]
    fitting = [g for g in groups if split in names_of(g)] or [
        g for g in groups if any(is_split(name, split) for name in names_of(g))
    ]
    return [(split, candidate) for candidate in _of_one_format(fitting)]


class Contents(NamedTuple):
    """Paths that `load` takes."""

    truths: list[Node]
    runs: list[Node]
    pictures: list[Node]
    others: list[Node]  # files that belong to no side


def contents(folder: Node) -> Contents:
    """The ground truths and the runs that a folder holds."""
    found = survey(folder)
    runs = _runs(found, is_shared=True)
    twice = [second for first, second in pairwise(runs) if _is_one_run([first, second])]
    return Contents(
        [_path(candidate) for own in _truths(found, is_shared=True).values() for candidate in own],
        [_path(run) for run in runs if run not in twice],
        found.pictures,
        [*found.yamls, *found.others, *found.unreadable],
    )
