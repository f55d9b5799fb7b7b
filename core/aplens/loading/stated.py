"""The labels of the split that a dataset's YAML states. No search overrides them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import (
    Node,
    is_picture,
    list_folder,
    parts_below,
    split_path,
    walk,
    without_picture_suffix,
)
from aplens.formats import text
from aplens.formats.format import Source
from aplens.loading.dataset_yaml import DatasetYaml, Place, listed_lines
from aplens.loading.selection import NamedImages, Selection, common_folder
from aplens.loading.splits import is_split

ImageKey = tuple[Place, str]  # the folder of an image's label, and its stem


@dataclass
class _Split:
    images: dict[ImageKey, Node | None] = field(default_factory=dict)  # with their pictures
    labels: dict[ImageKey, Node] = field(default_factory=dict)
    unlisted: dict[ImageKey, Node] = field(default_factory=dict)  # labels of images that a list omits
    others: list[Node] = field(default_factory=list)
    without_labels: list[str] = field(default_factory=list)  # entries of the YAML
    lists: list[Node] = field(default_factory=list)
    folders: list[Node] = field(default_factory=list)
    is_complete: bool = (
        True  # False where a folder's pictures are not here, so its background images are unknown
    )

    def key_of(self, folder: Place, file: Node) -> ImageKey | None:
        """The image that a file would be the label of. Some tools write `a.jpg.txt`."""
        stem, suffix = file.name[:-4], file.name[-4:].lower()
        if suffix != ".txt" or (folder, stem) in self.images:
            return (folder, stem) if suffix == ".txt" else None
        return None if stem == "classes" else (folder, without_picture_suffix(stem))

    @property
    def names(self) -> list[str]:
        return ["/".join([*place.parts, stem]) for place, stem in self.images | self.labels]


class StatedDataset:
    def __init__(self, yaml: DatasetYaml) -> None:
        self.yaml = yaml
        self._read = cache(self._read_split)

    def split_for(self, wanted: str | None) -> str | None:
        """The YAML's own name for it; by default, that of the validation split. None if it states none."""
        splits = self.yaml.splits
        if wanted is None or self.yaml.entries(wanted):
            return wanted or next(iter(splits), None)
        same = next((split for split in splits if is_split(split, wanted)), None)
        if splits and not same:
            raise InputError(
                f"{self.yaml.file}: it states no split {wanted!r:.40}. Set `split=` to one of "
                f"{words.some(splits)}."
            )
        return same

    def has_labels(self, split: str) -> bool:
        """Whether any of the split's paths leads to labels on this machine."""
        places = filter(None, map(self.yaml.resolve, self.yaml.entries(split)))
        return any(places) and bool(self._read(split).labels)

    def select(self, split: str, is_asked: bool, named: NamedImages | None) -> Selection:
        reason = ""
        if named and not is_asked and not named.include_any(self._read(split).names):
            others = [
                s for s in self.yaml.splits if self.has_labels(s) and named.include_any(self._read(s).names)
            ]
            if len(others) == 1:
                split, reason = others[0], f", since the results name its images and none of {split}"
        found, file = self._read(split), self.yaml.file
        root = common_folder(found.folders)
        depth = len(Place.of(root).parts)

        def name(key: ImageKey) -> str:
            return "/".join([*key[0].parts[depth:], key[1]])

        orphans = {key: label for key, label in found.labels.items() if key not in found.images}
        # Results for a label that has no picture show that some pictures were not copied.
        is_complete = found.is_complete and not (named and named.include_any(list(map(name, orphans))))
        labels = {key: label for key, label in found.labels.items() if not is_complete or key in found.images}
        selection = Selection(
            text.FORMAT,
            Source(root, {label: name(key) for key, label in labels.items()}),
            [f"split {split} of {file.name}{reason}"],
            yaml=file,
            images={name(key): picture for key, picture in found.images.items()},
            lists_images=is_complete,
            lists=found.lists,
        )
        for stated, place in list(self.yaml.moved.items())[:3]:
            selection.decisions.append(f"{stated} is not here, so {place} is used in its place")
        for entry in found.without_labels:
            selection.doubts.append(
                f"{entry}, which {file.name} states, has no labels, so all its images count as background."
            )
        if is_complete:
            reason = "no picture has its name, so Ultralytics passes over it too"
            selection.pass_over(orphans.values(), reason, "warning")
        selection.pass_over(found.unlisted.values(), f"not in the list of the split {split}")
        selection.pass_over(found.others, "not a label")
        others = [name for name in self.yaml.splits if self.yaml.entries(name) != self.yaml.entries(split)]
        selection.omissions.add("split", f"{file.name} states it beside {split}", others)
        return selection

    def _read_split(self, split: str) -> _Split:
        found = _Split()
        for entry in self.yaml.entries(split):
            if not (place := self.yaml.resolve(entry)):
                raise InputError(
                    f"{self.yaml.file}: {entry!r:.200}, which is part of {split}, is not here. "
                    "Correct the path."
                )
            labels_so_far = len(found.labels)
            if (node := place.node) and not node.is_dir():
                self._add_listed(found, node)
                found.lists.append(node)
            else:
                _add_folder(found, place)
            if len(found.labels) == labels_so_far:
                found.without_labels.append(entry)
        return found

    def _add_listed(self, found: _Split, file: Node) -> None:
        """`./` is the list's own folder."""
        own, by_folder = Place.of(file.parent), dict[str, list[str]]()
        for line in listed_lines(file):
            *folders, name = split_path(line) or [""]
            by_folder.setdefault(line[: line.rfind(name)] if folders else "", []).append(name)
        for folder, names in by_folder.items():
            place = self.yaml.resolve(folder, [own]) if folder else self.yaml.resolve("images", [own]) or own
            if not place:
                raise InputError(
                    f"{file}: the folder {folder!r:.200} is not here. Correct the paths in the list."
                )
            pictures, labels = _files_in(place), _files_in(place.labels)
            for name in names:
                found.images[place.labels, without_picture_suffix(name)] = pictures.get(name)
            for label in labels.values():
                if key := found.key_of(place.labels, label):
                    found.unlisted[key] = label
            found.folders += filter(None, [place.labels.node])
        found.labels |= {key: label for key, label in found.unlisted.items() if key in found.images}
        found.unlisted = {
            key: label for key, label in found.unlisted.items() if key not in found.labels and label != file
        }


def _files_in(place: Place) -> dict[str, Node]:
    folder = place.node
    return {file.name: file for file in list_folder(folder).files} if folder and folder.is_dir() else {}


def _listings(place: Place) -> Sequence[tuple[Place, list[Node], list[Node]]]:
    """Each folder in and below it, with its files and its hidden entries."""
    if not (top := place.node) or not top.is_dir():
        return []
    return [(place.below(parts_below(top, each.folder)), each.files, each.hidden) for each in walk(top)]


def _add_folder(found: _Split, place: Place) -> None:
    before, listings = len(found.images), _listings(place)
    for here, files, _ in listings:
        labels = here.labels
        found.images |= {(labels, without_picture_suffix(f.name)): f for f in files if is_picture(f.name)}
    found.is_complete &= len(found.images) > before
    if place.labels == place:  # labels lie beside their pictures, or in a `labels` further down
        listings = [(here, files, hidden) for here, files, hidden in listings if here.labels == here]
    else:
        listings = _listings(place.labels)
    for here, files, hidden in listings:
        for file in files:
            if key := found.key_of(here, file):
                found.labels[key] = file
            elif not is_picture(file.name):
                found.others.append(file)
        found.others += hidden
    found.folders += filter(None, [place.labels.node])
