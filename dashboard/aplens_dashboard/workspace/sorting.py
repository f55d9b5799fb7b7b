"""From the files of one upload to entries of the list, each with what it looks like."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import aplens
from aplens import InputError, words
from aplens.loading import YAML_SUFFIXES, MemoryPath, Node, contents, list_folder, purpose_of
from aplens_dashboard.sources import by_run_name
from aplens_dashboard.workspace.files import ROLE_OF_OPTION, Drop, Entry, Role

Item = Mapping[str, bytes]  # one dropped file, or a dropped folder's files by their paths


def sort_out(items: Sequence[Item]) -> list[Entry]:
    trees = _trees(items)
    entries = [entry for root in trees for entry in _entries(root)]
    if len(trees) > 1 and any(entry.node in trees for entry in entries):
        raise InputError(
            "Two of these files have one name, so it is unclear which belong together. "
            "Add the ground truth and each run separately, or as folders."
        )
    if not entries:
        raise InputError("There are no files in it, apart from hidden ones.")
    drop = Drop(sum(len(content) for item in items for content in item.values()))
    return [replace(entry, drop=drop) for entry in _one_for_each_purpose(entries)]


def _trees(items: Sequence[Item]) -> list[MemoryPath]:
    """One folder with all of them, and further ones for those whose name is taken."""
    folders: list[dict[str, bytes]] = []
    seen: Counter[str] = Counter()
    for item in items:
        name = next(iter(item)).partition("/")[0]
        if seen[name] == len(folders):
            folders.append({})
        folders[seen[name]] |= item
        seen[name] += 1
    return [MemoryPath.tree(files) for files in folders]


def _entries(root: MemoryPath) -> Iterator[Entry]:
    truths, runs, pictures, others = contents(root)
    truths = [truth for truth in truths if truth not in runs or truth.is_dir()]
    listing = list_folder(root)
    whole_runs = {run for run in runs if run is not root}
    rest = [node for node in (*listing.folders, *listing.files) if node not in whole_runs]

    # Given all that came with a folder of labels, `load` follows its YAML, lists and pictures as on disk.
    is_dataset = any(truth.is_dir() for truth in truths) or (len(truths) > 1 and bool(listing.folders))
    if is_dataset:
        node = rest[0] if len(rest) == 1 and rest[0].is_dir() else root
        dataset = Entry(_label(rest), node, Role.TRUTH, node.name or "labels")
        dataset = _checked(dataset) if len(truths) == 1 else replace(dataset, parts=tuple(truths))
        yield dataset
        if dataset.role is Role.UNUSED:  # files that could be either side are not tried as the other
            runs = [run for run in runs if run not in truths]
    else:
        yield from (_checked_truth(_alone(truth)) for truth in truths)
    for name, run in by_run_name(runs).items():
        loose = [file for file in listing.files if file not in others]
        yield Entry(_label(loose) if run is root else str(run), _alone(run), Role.RESULTS, name)
    if is_dataset:
        return

    if pictures:
        yield Entry(words.count(len(pictures), "picture"), root, Role.PICTURES, "pictures")
    yield from (_side_file(_alone(file)) for file in others if file.parent is root)
    if not (truths or runs or pictures):
        for folder in listing.folders:
            yield _checked_truth(folder)


def _label(nodes: Sequence[Node]) -> str:
    names = words.some((node.name for node in nodes), 3)
    return names if len(nodes) <= 3 else f"{names} ({len(nodes):,} in all)"


def _alone(node: Node) -> Node:
    """A loose file is taken out of its drop, so that only the list says what goes with it."""
    is_loose = isinstance(node, MemoryPath) and not node.is_dir() and not node.parent.name
    return node.copy_into(None) if isinstance(node, MemoryPath) and is_loose else node


def _checked_truth(node: Node) -> Entry:
    return _checked(Entry(str(node), node, Role.TRUTH, node.stem))


def _checked(entry: Entry) -> Entry:
    """A ground truth that cannot be read must not take the place of one that can."""
    try:
        aplens.load(entry.node, MemoryPath("no results"))
    except InputError as error:
        return entry if error.options else entry.set_aside(str(error))
    return entry


def _side_file(file: Node) -> Entry:
    if not (purpose := purpose_of(file)):
        return _checked_truth(file)  # its reader says what is wrong with it
    return Entry(str(file), file, ROLE_OF_OPTION.get(purpose, Role.RANKING), file.stem)


def _one_for_each_purpose(entries: Sequence[Entry]) -> Iterator[Entry]:
    """A YAML outranks a list of names. Between equals, the user chooses."""

    def is_yaml(entry: Entry) -> bool:
        return entry.node.suffix.lower() in YAML_SUFFIXES

    for entry in entries:
        rivals = [
            other.label
            for other in entries
            if other is not entry and other.role.excludes(entry.role) and is_yaml(other) >= is_yaml(entry)
        ]
        if rivals and entry.role not in (Role.TRUTH, Role.RESULTS):
            yield entry.set_aside(f"{entry.role.value}, perhaps, but it came with {words.some(rivals)}.")
        else:
            yield entry
