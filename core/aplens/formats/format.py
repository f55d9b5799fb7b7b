"""What a format is: how to recognise its files, and how to read them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aplens._util.files import Node
from aplens.formats.side import Side


class FileStart(NamedTuple):
    """A file, with the text of its first 20,000 bytes."""

    file: Node
    text: str

    def has(self, *patterns: str) -> bool:
        return all(re.search(pattern, self.text) for pattern in patterns)


class Source(NamedTuple):
    """The files of one side."""

    path: Node  # the one file, or the folder that holds them all
    files: Mapping[Node, str]  # each with its path below that folder, less the suffix: the name of its image


class Request(NamedTuple):
    """What a reader has to know."""

    results: bool  # False for ground truth
    masks: bool = False
    layout: str | None = None
    score_column: str | None = None
    run_order: str | None = None
    keypoints: bool = False  # they are to be scored
    oriented: bool = False  # the user said that the rows are oriented boxes
    keypoint_shape: tuple[int, int] | None = None  # YOLO's points in a row and numbers in a point, if stated
    truth_images: Callable[[], Collection[str]] = tuple  # their names, when reading results


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[FileStart], bool]
    holds_results: Callable[[FileStart], bool | None]  # None where the file cannot tell, as an empty one
    read: Callable[[Source, Request], list[Side]]  # every reading that the files allow, the likeliest first
    many_files: bool = False  # a side is a folder of such files, as with one file an image
