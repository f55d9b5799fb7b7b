"""From the files of one upload to entries of the list, each with what it looks like."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import aplens
from aplens import InputError, words
from aplens.loading import YAML_SUFFIXES, MemoryPath, Node, contents, list_folder, purpose_of, stated_lists
from aplens_dashboard.sources import by_run_name
from aplens_dashboard.workspace.files import ROLE_OF_OPTION, Drop, Entry, Role

Item = Mapping[str, bytes]  # one dropped file, or a dropped folder's files by their paths

_MOST_SIDE_FILES = 12


def sort_out(items: Sequence[Item]) -> list[Entry]:
    listings = [list_folder(tree) for tree in _trees(items)]
    loose = [entry for listing in listings for entry in _loose_files(listing.files)]
    if len(listings) > 1 and any(entry.node.is_dir() for entry in loose):
        raise InputError(
            "Two of these files have one name, so it is unclear which belong together. "
            "Add the ground truth and each run separately, or as folders."
        )
    entries = [*(entry for listing in listings for entry in _folders(listing.folders)), *loose]
    if not entries:
        raise InputError("There are no files in it, apart from hidden ones.")
    drop = Drop(sum(len(content) for item in items for content in item.values()))
    return [replace(_unless_outranked(entry, entries), drop=drop) for entry in entries]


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


def _folders(folders: Sequence[Node]) -> Iterator[Entry]:
    """Folders that come together are read together, as `images` and `labels` must be."""
    root = MemoryPath.holding(folders)
    truths, runs, *_ = contents(root)
    rest = [folder for folder in list_folder(root).folders if folder in truths or folder not in runs]
    if len(truths) > 1 or any(truth.is_dir() for truth in truths):
        # Given all of it, `load` follows its YAML, lists and pictures as on disk, and accounts for the rest.
        of_runs = [folder for folder in rest if len(rest) > 1 and _holds_only_runs(folder)]
        own = [folder for folder in rest if folder not in of_runs] or rest
        node = own[0] if len(own) == 1 else root
        dataset = Entry(_label(own), node, Role.TRUTH, node.name or "labels")
        yield _checked(dataset) if len(truths) == 1 else replace(dataset, parts=tuple(truths))
        rest = of_runs
    else:
        yield from map(_checked_truth, truths)
    yield from (Entry(str(run), run, Role.RESULTS, name) for name, run in by_run_name(runs).items())
    yield from _left_over(rest)


def _holds_only_runs(folder: Node) -> bool:
    found = contents(folder)
    return bool(found.runs) and not found.truths


def _left_over(folders: Sequence[Node]) -> Iterator[Entry]:
    """What folders hold beside whole files of annotations."""
    with_pictures = []
    for folder in folders:
        truths, runs, pictures, others = contents(folder)
        if pictures and (truths or not runs):  # a run's folder has only plots
            with_pictures.append(folder)
        if not (truths or runs or pictures):
            yield _checked_truth(folder)
            continue
        for file in (side_files := [file for file in others[:_MOST_SIDE_FILES] if purpose_of(file)]):
            yield Entry(str(file), file, Role.UNUSED, file.stem).set_aside("To use it, choose what it is.")
        if others := [file for file in others if file not in side_files]:
            entry = Entry(
                f"{words.count(len(others), 'other file')} in {folder.name}", folder, Role.UNUSED, folder.name
            )
            yield entry.set_aside(
                f"{_label(others)}. Add one by itself to use it, or to learn why it is not read."
            )
    if with_pictures:
        yield Entry(
            f"Pictures in {_label(with_pictures)}",
            MemoryPath.holding(with_pictures),
            Role.PICTURES,
            "pictures",
        )


def _loose_files(files: Sequence[Node]) -> Iterator[Entry]:
    """Each stands alone, so that only the list says what goes with what; but for files of one image each."""
    root = MemoryPath.holding(files)
    truths, runs, pictures, others = contents(root)
    apart = {*truths, *runs, *pictures, *others}
    per_image = [file for file in list_folder(root).files if file not in apart]
    # Among the files of single images, an unrecognised one may be damaged, which their reader must see.
    damaged = [file for file in others if per_image and file.suffix == per_image[0].suffix == ".json"]
    together, label = MemoryPath.holding([*per_image, *damaged]), _label([*per_image, *damaged])

    has_labels = True
    if root in truths:
        yield (labels := _checked(Entry(label, together, Role.TRUTH, "labels")))
        has_labels = labels.role is Role.TRUTH
    yield from (_checked_truth(_alone(truth)) for truth in truths if truth is not root and truth not in runs)
    for name, run in by_run_name(runs).items():
        if run is not root:
            yield Entry(run.name, _alone(run), Role.RESULTS, name)
        elif has_labels:  # files that could be either side, and fail as one, are not tried as the other
            yield Entry(label, together, Role.RESULTS, name)
    if pictures:
        entry = Entry(
            words.count(len(pictures), "picture"), MemoryPath.holding(pictures), Role.PICTURES, "pictures"
        )
        yield (
            entry.set_aside("They came with results, so they may be plots.") if runs and not truths else entry
        )
    yield from (_side_file(_alone(file)) for file in others if file not in damaged)


def _label(nodes: Sequence[Node]) -> str:
    names = words.some((node.name for node in nodes), 3)
    return names if len(nodes) <= 3 else f"{names} ({len(nodes):,} in all)"


def _alone(file: Node) -> Node:
    return file.copy_into(None) if isinstance(file, MemoryPath) else file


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
    entry = Entry(str(file), file, Role.UNUSED, file.stem)
    if purpose := purpose_of(file):
        return replace(entry, role=ROLE_OF_OPTION.get(purpose, Role.RANKING))
    if _is_yaml(entry):
        return entry.set_aside("It has no class names, so it is not a dataset's YAML.")
    return _checked_truth(file)  # its reader says what is wrong with it


def _is_yaml(entry: Entry) -> bool:
    return entry.node.suffix.lower() in YAML_SUFFIXES


def _unless_outranked(entry: Entry, drop: Sequence[Entry]) -> Entry:
    """What a YAML states outranks a list. Between equals, the user chooses."""
    if entry.role in (Role.TRUTH, Role.RESULTS):
        return entry
    for yaml in drop if entry.role is Role.IMAGE_LIST else ():
        with suppress(InputError):  # loading says what is wrong with the YAML
            if yaml.role is Role.NAMES and (stated := stated_lists(yaml.node)) is not None:
                return (
                    entry if entry.label in stated else entry.set_aside(f"{yaml.label} states another split.")
                )
    rivals = [
        other.label
        for other in drop
        if other is not entry and other.role.excludes(entry.role) and _is_yaml(other) >= _is_yaml(entry)
    ]
    return (
        entry.set_aside(f"{entry.role.value}, perhaps, but it came with {words.some(rivals)}.")
        if rivals
        else entry
    )
