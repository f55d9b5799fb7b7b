"""A YOLO dataset's YAML. It states the class names, the keypoints, and each split's pictures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from aplens._util.errors import InputError
from aplens._util.files import (
    MemoryPath,
    Node,
    absolute,
    child,
    list_folder,
    read_start,
    read_text,
    split_path,
    upwards,
)
from aplens.formats.keypoint_rows import Sigmas
from aplens.loading.splits import split_names

_LONGEST = 4_000_000
_NOT_SPLITS = (
    "path",
    "names",
    "nc",
    "download",
    "channels",
    "kpt_shape",
    "flip_idx",
    "kpt_names",
    "kpt_oks_sigmas",
)
_USUAL_SPLITS = ("val", "validation", "valid", "test", "minival", "train")


def listed_lines(file: Node) -> list[str]:
    lines = map(str.strip, read_text(file).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


@dataclass(frozen=True)
class Place:
    """A path that need not exist, since a dataset's labels are often copied without its pictures."""

    top: Node
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return str(self.node or self.labels.node) or "the upload"

    @classmethod
    def of(cls, folder: Node) -> "Place":
        chain = upwards(folder)
        return cls(chain[-1], tuple(step.name for step in reversed(chain[:-1])))

    def follow(self, path: str) -> "Place":
        """Where a path leads from here. From an upload or a zip, it never leads out."""
        if (
            isinstance(self.top, Path)
            and (stated := Path(path).expanduser() if path[:2] == "~/" else Path(path)).is_absolute()
        ):
            return Place(Path(stated.anchor), ()).below(stated.parts[1:])
        return self.below(split_path(path))

    def below(self, names: Sequence[str]) -> "Place":
        parts = list(self.parts)
        for name in names:
            parts = parts[:-1] if name == ".." else [*parts, name]
        return Place(self.top, tuple(parts))

    @property
    def node(self) -> Node | None:
        return child(self.top, *self.parts)

    @property
    def labels(self) -> "Place":
        """Ultralytics' rule: the last `images` becomes `labels`."""
        if "images" not in self.parts:
            return self
        last = len(self.parts) - 1 - self.parts[::-1].index("images")
        return Place(self.top, (*self.parts[:last], "labels", *self.parts[last + 1 :]))

    @property
    def holds_splits(self) -> bool:
        folder = self.labels.node
        return bool(
            folder and folder.is_dir() and any(split_names(folder, list_folder(folder).folders, lone=True))
        )

    @property
    def is_there(self) -> bool:
        return bool(self.node or self.labels.node)


@dataclass(frozen=True, eq=False)
class DatasetYaml:
    file: Node
    moved: dict[str, Place] = field(
        default_factory=dict
    )  # stated paths that are not here, and their stand-ins

    @cached_property
    def _fields(self) -> dict[str, Any]:
        try:
            # The base loader keeps "no" and "001" as text, builds no objects, and merges no aliases.
            document = yaml.load(read_text(self.file, _LONGEST), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, OverflowError, ValueError) as error:
            line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
            raise InputError(
                f"{self.file}, line {line}: this is not valid YAML. Fix it, or list one name a line."
            ) from None
        return document if isinstance(document, dict) else {}

    @property
    def describes_dataset(self) -> bool:
        """Tools keep other YAML nearby too, such as args.yaml."""
        return bool(
            re.search(
                r"""(^|[{,]\s*)["']?(names|nc)["']?\s*:""", read_start(self.file, _LONGEST), re.MULTILINE
            )
        )

    @property
    def names(self) -> dict[int, str]:
        names = self._fields.get("names", [])
        pairs = list(
            names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
        )
        if not all(
            re.fullmatch(r"[0-9]{1,9}", str(index)) and isinstance(name, str) for index, name in pairs
        ):
            raise InputError(f"{self.file}: `names` must be a list of names, or a map from index to name.")
        return {int(index): name for index, name in pairs}

    @property
    def keypoint_shape(self) -> tuple[int, int] | None:
        """The points in each row and the numbers in each point, if it states `kpt_shape`."""
        match self._fields.get("kpt_shape"):
            case None | "" | "null" | "~":
                return None
            case [str(points), "2" | "3" as each] if points.isdecimal() and len(points) < 5:
                return (int(points), int(each)) if int(points) else None
        raise InputError(f"{self.file}: `kpt_shape` must be the number of points, and 2 or 3, as in [17, 3].")

    @property
    def sigmas(self) -> Sigmas | None:
        written = self._fields.get("kpt_oks_sigmas")
        return (
            None if written in (None, "", "null", "~") else Sigmas(written, f"{self.file}: `kpt_oks_sigmas`")
        )

    @property
    def splits(self) -> list[str]:
        """The usual ones that it states, the one to evaluate first."""
        return [name for name in _USUAL_SPLITS if self.entries(name)]

    def entries(self, split: str) -> list[str]:
        stated = None if split in _NOT_SPLITS else self._fields.get(split)
        entries = stated if isinstance(stated, list) else [stated]
        return [
            entry for entry in entries if isinstance(entry, str) and entry not in ("", "null", "~", "None")
        ]

    @cached_property
    def root(self) -> Place:
        """Ultralytics reads a relative `path` from the working directory or `datasets`, which are unknown."""
        own, stated = Place.of(absolute(self.file).parent), self._fields.get("path")
        if not isinstance(stated, str) or stated in ("", "null", "~"):
            return own
        if own.follow(stated).node:
            return own.follow(stated)
        starts = [own.below([".."] * up + inner) for up in range(3) for inner in ([], ["datasets"])]
        # No absolute path leads into an upload or a zip, so there its last name has to do.
        spellings = [stated, *split_path(stated)[-1:]] if isinstance(self.file, MemoryPath) else [stated]
        places = (start.follow(path) for path in spellings for start in starts)
        self.moved[stated] = next((place for place in places if place.node), own)
        return self.moved[stated]

    def resolve(self, entry: str, starts: Sequence[Place] = ()) -> Place | None:
        """Where a stated path is. One from another machine is looked for by its ever shorter ends."""
        is_split, starts = not starts, [*starts, self.root]
        # Roboflow writes a spare "../", which Ultralytics drops where the path is not there with it.
        spellings = dict.fromkeys([entry, entry.removeprefix("../")])
        found = [place for path in spellings for start in starts if (place := start.follow(path)).is_there]
        if is_split and len(set(found)) > 1:
            raise InputError(
                f"{self.file}: {entry!r:.200} could be {found[0]} or, as Roboflow means it, {found[1]}. "
                "Write the path in full, or give the folder of labels itself."
            )
        if found:
            return found[0]
        parts, starts = split_path(entry), [*starts, Place.of(absolute(self.file).parent)]
        ends = (start.below(parts[skipped:]) for skipped in range(len(parts)) for start in starts)
        stand_in = next((end for end in ends if end.is_there and not (is_split and end.holds_splits)), None)
        if stand_in:
            self.moved[entry] = stand_in
        return stand_in
