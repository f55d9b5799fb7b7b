"""Image sizes that neither side states."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens._util.files import Location, Node, locate
from aplens._util.progress import tracked
from aplens.loading.join_images import JoinedImages
from aplens.loading.lists import holds_sizes, one_size, read_sizes
from aplens.loading.names import match_names
from aplens.loading.nearby import nearby
from aplens.loading.option_notes import doubtful_size
from aplens.loading.pictures import Pictures

_PICTURES_TO_COMPARE = 20


@dataclass
class Sizes:
    images: JoinedImages
    size: Floats  # NaN where it is not known yet
    decisions: list[str] = field(default_factory=list)
    tables: dict[Node, str] = field(default_factory=dict)  # those that were read, each with what for
    doubts: list[str] = field(default_factory=list)

    @property
    def missing(self) -> list[int]:
        return np.flatnonzero(np.isnan(self.size[:, 0])).tolist()

    def in_table(self, file: Node, rows: list[int]) -> Floats:
        size, table = np.full((len(rows), 2), np.nan), read_sizes(file)
        for k, found in enumerate(match_names([self.images.refs[row] for row in rows], table, file)):
            if (
                found >= 0
                and 0 < min(stated := (table[found].width, table[found].height)) <= max(stated) < 2**31
            ):
                size[k] = stated
        return size

    def in_pictures(self, pictures: Node | Mapping[str, Node], rows: list[int]) -> Floats:
        size, folder = np.full((len(rows), 2), np.nan), Pictures(pictures)
        for k, row in enumerate(tracked(rows, "Reading picture sizes")):
            size[k] = folder.size(self.images.refs[row].shown) or np.nan
        return size

    def fill(self, size: Floats, decision: str) -> bool:
        """`size` has a row for each missing one. Returns whether it gave any."""
        self.size[self.missing] = size
        if is_used := not np.isnan(size).all():
            self.decisions.append(decision)
        return is_used

    def fill_from_table(self, file: Node) -> None:
        if self.fill(self.in_table(file, self.missing), f"sizes from {file.name}"):
            self.tables[file] = "image sizes"


def complete_sizes(
    images: JoinedImages,
    given: Location | None,
    pictures: Node | Mapping[str, Node] | None,
    truth: Node,
    needed: bool,
) -> Sizes:
    """Nothing is searched unless `needed`."""
    sizes = Sizes(images, images.size.copy())
    tables = filter(holds_sizes, nearby(truth, r"(image[-_ ]?)?sizes\.csv"))
    if isinstance(given, str) and (common := one_size(given)):
        rows = sizes.missing
        sizes.fill(np.tile(common, (len(rows), 1)), f"sizes taken as {common[0]:g}x{common[1]:g}")
        if needed and rows:
            with suppress(InputError):  # the option may have been set to get round a damaged file
                for file in tables:
                    stated = sizes.in_table(file, rows)
                    sizes.doubts += doubtful_size(given, np.array(common), stated, f"{file.name} states")
                    sizes.tables[file] = "checking the given size"
                if pictures is not None and not sizes.doubts:
                    stated = sizes.in_pictures(pictures, rows[:_PICTURES_TO_COMPARE])
                    sizes.doubts += doubtful_size(given, np.array(common), stated, "the first pictures have")
    elif given is not None:
        sizes.fill_from_table(_table(given))
    if needed and pictures is not None and sizes.missing:
        sizes.fill(sizes.in_pictures(pictures, sizes.missing), "sizes from the pictures")
    if needed and sizes.missing:
        for file in tables:
            sizes.fill_from_table(file)
    return sizes


def _table(given: Location) -> Node:
    try:
        return locate(given)
    except InputError:
        raise InputError(
            f"{given}: `sizes=` must be like 640x480, or a CSV of file_name,width,height."
        ) from None
