"""Image sizes that neither side states."""

from collections.abc import Mapping

import numpy as np

from aplens._util.arrays import Floats
from aplens._util.errors import InputError
from aplens._util.files import Location, Node, locate
from aplens._util.progress import tracked
from aplens.loading.join_images import JoinedImages
from aplens.loading.lists import holds_sizes, one_size, read_sizes
from aplens.loading.names import match_names
from aplens.loading.nearby import nearby
from aplens.loading.pictures import Pictures


def complete_sizes(
    images: JoinedImages,
    sizes: Location | None,
    pictures: Node | Mapping[str, Node] | None,
    truth: Node,
    needed: bool,
) -> tuple[Floats, list[str], list[Node]]:
    """The sizes, their sources in words, and the tables used. Nothing is searched unless `needed`."""
    size, decisions, tables = images.size.copy(), [], []

    def missing() -> list[int]:
        return np.flatnonzero(np.isnan(size[:, 0])).tolist()

    def from_table(file: Node) -> None:
        rows, table = missing(), read_sizes(file)
        for row, found in zip(rows, match_names([images.refs[k] for k in rows], table, file), strict=True):
            if (
                found >= 0
                and 0 < min(stated := (table[found].width, table[found].height)) <= max(stated) < 2**31
            ):
                size[row] = stated
        if len(missing()) < len(rows):
            decisions.append(f"sizes from {file.name}")
            tables.append(file)

    if isinstance(sizes, str) and (common := one_size(sizes)):
        if missing():
            decisions.append(f"sizes taken as {common[0]:g}x{common[1]:g}")
        size[missing()] = common
    elif sizes is not None:
        try:
            file = locate(sizes)
        except InputError:
            raise InputError(
                f"{sizes}: `sizes=` must be like 640x480, or a CSV of file_name,width,height."
            ) from None
        from_table(file)
    if needed and pictures is not None and (rows := missing()):
        folder = Pictures(pictures)
        for row in tracked(rows, "Reading picture sizes"):
            size[row] = folder.size(images.refs[row].shown) or np.nan
        if len(missing()) < len(rows):
            decisions.append("sizes from the pictures")
    if needed and missing():
        for file in filter(holds_sizes, nearby(truth, r"(image[-_ ]?)?sizes\.csv")):
            from_table(file)
    return size, decisions, tables
