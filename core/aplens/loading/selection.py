"""The files that one side is read from, with what was decided and left out in choosing them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from aplens._util.files import Node, parts_below, picture_stem, split_path
from aplens.data.account import Omissions, Severity
from aplens.formats.format import Format, Source
from aplens.formats.registry import format_of
from aplens.formats.side import ImageRef, loosely
from aplens.loading.names import KINDS_OF_FOLDER
from aplens.loading.splits import is_plain_split
from aplens.loading.survey import Group

UNNAMED_SPLIT = "another split, of which the results name no image. Name the split to confirm that"


@dataclass(eq=False)
class Selection:
    format: Format
    source: Source
    decisions: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    omissions: Omissions = field(default_factory=Omissions)  # of anything but files
    passed_over: dict[Node, tuple[str, Severity]] = field(default_factory=dict)  # files, with the reason
    depth: int = 0  # how far the files' common folder lies below the one from which images are named
    yaml: Node | None = None  # the one that states these files
    images: Mapping[str, Node | None] = field(
        default_factory=dict
    )  # those that it states, with their pictures
    lists: Sequence[Node] = ()  # the text files that state them
    lists_images: bool = False  # and there are no others

    @classmethod
    def of_file(cls, file: Node) -> "Selection":
        return cls(format_of(file), Source(file, {file: file.stem}))

    @classmethod
    def of_groups(cls, groups: Sequence[Group], top: Node) -> "Selection":
        """Images are named by their path below `top`, or below a `labels` or `val` that holds them all."""
        first = groups[0]
        if not first.is_folder:
            return cls(first.format, Source(first.path, {first.path: first.path.stem}))
        folders = [group.files[0].parent for group in groups]
        common = common_folder(folders)
        shared = [
            part.lower() in KINDS_OF_FOLDER or is_plain_split(part) for part in parts_below(top, common)
        ]
        skipped = max((k + 1 for k, is_kind in enumerate(shared) if is_kind), default=0)
        files: dict[Node, str] = {}
        for group, folder in zip(groups, folders, strict=True):
            prefix = "".join(f"{part}/" for part in parts_below(top, folder)[skipped:])
            files |= {file: prefix + file.name.rpartition(".")[0] for file in group.files}
        return cls(first.format, Source(common, files), depth=len(shared) - skipped)

    def pass_over(self, files: Iterable[Node], reason: str, severity: Severity = "note") -> None:
        """A file keeps the first reason that it is given."""
        self.passed_over = dict.fromkeys(files, (reason, severity)) | self.passed_over


def common_folder(folders: Sequence[Node]) -> Node:
    common = folders[0]
    for folder in set(folders):
        chain = {folder}
        while folder.parent != folder:
            chain.add(folder := folder.parent)
        while common not in chain and common.parent != common:
            common = common.parent
    return common


class NamedImages:
    """The images that the results name. It chooses among splits, so it errs on the side of a match."""

    def __init__(self, images: Sequence[ImageRef]) -> None:
        self._stems = {loosely(picture_stem(ref.shown)).lstrip("0") for ref in images}

    def include_any(self, names: Collection[str]) -> bool:
        for name in names:
            parts = split_path(loosely(name).replace("labels/", "images/"))
            if any("_".join(parts[k:]).lstrip("0") in self._stems for k in range(len(parts))):
                return True
        return False


def is_within(node: Node, folder: Node) -> bool:
    return common_folder([node, folder]) == folder
