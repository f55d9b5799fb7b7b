"""What a folder holds: every file in and below it, sorted by format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from aplens._util.errors import InputError
from aplens._util.files import Listing, Node, is_picture, read_start, walk
from aplens._util.progress import tracked
from aplens.formats.format import FileStart, Format
from aplens.formats.lines import NOTE_NAMES
from aplens.formats.registry import SUFFIXES, recognise

YAML_SUFFIXES = (".yaml", ".yml")
# Of more such files than this, the first that is recognised speaks for the rest. Their reader checks each.
_FEW, _UNIFORM_SUFFIXES = 20, (".txt", ".xml")


@dataclass(frozen=True, eq=False)
class Group:
    """One file that holds a whole side, or a folder's files of a format with many files."""

    path: Node  # that file, or that folder
    format: Format
    holds_results: bool | None  # None where the files cannot tell, being empty
    files: Sequence[Node]

    @property
    def suffix(self) -> str:
        return self.files[0].suffix.lower()

    @property
    def is_folder(self) -> bool:
        return self.path is not self.files[0]


@dataclass(frozen=True, eq=False)
class Survey:
    root: Node
    groups: list[Group] = field(default_factory=list)
    yamls: list[Node] = field(default_factory=list)
    pictures: list[Node] = field(default_factory=list)
    others: list[Node] = field(default_factory=list)
    unreadable: list[Node] = field(default_factory=list)
    hidden: list[Node] = field(default_factory=list)


def survey(folder: Node) -> Survey:
    found = Survey(folder)
    for listing in walk(folder):
        found.hidden.extend(listing.hidden)
        by_suffix: dict[str, list[Node]] = {}
        for file in listing.files:
            name = file.name.lower()
            by_suffix.setdefault(name[name.rfind(".") :], []).append(file)
        for suffix, files in by_suffix.items():
            if suffix in SUFFIXES:
                _sort_by_format(listing, files, found)
            else:
                kind = (
                    found.pictures
                    if is_picture(suffix)
                    else found.yamls
                    if suffix in YAML_SUFFIXES
                    else found.others
                )
                kind.extend(files)
    return found


def _sort_by_format(listing: Listing, files: list[Node], found: Survey) -> None:
    """`files` have one suffix."""
    is_uniform = len(files) > _FEW and files[0].suffix.lower() in _UNIFORM_SUFFIXES
    # Notes and lists of names go first, so that each is looked at.
    files = sorted(files, key=lambda file: not NOTE_NAMES.fullmatch(file.name.rpartition(".")[0]))
    members: dict[Format, list[Node]] = {}
    roles: dict[Format, bool] = {}
    blank: dict[Node, Format] = {}
    unknown: list[Node] = []
    for position, file in enumerate(tracked(files, f"Looking through {listing.folder.name}")):
        try:
            start = FileStart(file, read_start(file))
        except InputError:  # a broken link, a damaged zip, or a file that may not be read
            found.unreadable.append(file)
            continue
        if not (format := recognise(start)):
            (found.others if NOTE_NAMES.fullmatch(file.stem) else unknown).append(file)
        elif not format.many_files and (role := format.holds_results(start)) is not None:
            found.groups.append(Group(file, format, role, [file]))
        elif format in roles:
            members[format].append(file)
        elif not format.many_files or (role := format.holds_results(start)) is None:
            blank[file] = format
        else:
            members[format], roles[format] = [file], role
            if is_uniform and not NOTE_NAMES.fullmatch(file.stem):
                members[format] += files[position + 1 :]
                break
    # Among such files, one that is not recognised may be a damaged one, which their reader must see.
    joins = unknown if members and files[0].suffix.lower() in _UNIFORM_SUFFIXES else []
    found.others.extend([] if joins else unknown)
    if members:  # an empty file is an image with nothing on it
        most = max(members.values(), key=len)
        most[:] = sorted([*most, *blank, *joins], key=lambda file: file.name)
    elif blank:
        format = next(iter(blank.values()))
        is_one_list = len(blank) == 1 and not format.many_files
        found.groups.append(
            Group(next(iter(blank)) if is_one_list else listing.folder, format, None, list(blank))
        )
    found.groups.extend(Group(listing.folder, format, roles[format], own) for format, own in members.items())


def files_of(groups: Iterable[Group]) -> list[Node]:
    return [file for group in groups for file in group.files]
