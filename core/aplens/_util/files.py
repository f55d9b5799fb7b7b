"""Files on disk and files held in memory, behind the same few methods."""

import codecs
import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TypeAlias

from aplens._util import limits
from aplens._util.errors import InputError

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".mpo", ".dng", ".heic", ".pfm",
     ".avif", ".jp2", ".ppm", ".pgm"}
)  # fmt: skip


class MemoryPath:
    """An uploaded file or folder. Its path is only a label: nothing is ever read from or written to it."""

    def __init__(self, name: str = "", parent: "MemoryPath | None" = None) -> None:
        self.name = name
        self.suffix, self.stem = PurePosixPath(name).suffix, PurePosixPath(name).stem
        self.parent: MemoryPath = parent or self
        self.content: bytes | None = None
        self._children: dict[str, MemoryPath] = {}

    @classmethod
    def file(cls, name: str, content: bytes) -> "MemoryPath":
        made = cls(name)
        made.content = content
        return made

    @classmethod
    def tree(cls, files: Mapping[str, bytes]) -> "MemoryPath":
        root = cls()
        for label, content in files.items():
            node = root
            for part in label.replace("\\", "/").split("/")[-16:]:
                if part not in ("", ".", ".."):
                    node = node._children.setdefault(part, cls(part, node))
            node.content = content
        return root

    def __str__(self) -> str:
        return self.name if self.parent is self else f"{self.parent}/{self.name}".lstrip("/")

    def is_dir(self) -> bool:
        return self.content is None

    def iterdir(self) -> Iterator["MemoryPath"]:
        return iter(self._children.values())


Node: TypeAlias = Path | MemoryPath
Location: TypeAlias = str | os.PathLike[str] | MemoryPath


def locate(location: Location) -> Node:
    if isinstance(location, MemoryPath):
        return location
    path = Path(location)
    if not os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it never raises
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return path


def children(folder: Node) -> list[Node]:
    """A folder's entries by name, without the hidden ones that editors and systems leave."""
    try:
        entries: list[Node] = [e for e in folder.iterdir() if not e.name.startswith((".", "__MACOSX", "~$"))]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    limits.enforce(len(entries), limits.FILES, "files", str(folder))
    return sorted(entries, key=lambda entry: entry.name)


def child(folder: Node, *names: str) -> Node | None:
    """The entry at this path below the folder, if there is one."""
    if isinstance(folder, Path):
        path = folder.joinpath(*names)
        return path if os.path.exists(path) else None  # noqa: PTH110
    for name in names:
        if name not in folder._children:
            return None
        folder = folder._children[name]
    return folder


def upwards(node: Node, levels: int) -> list[Node]:
    """The folder that the node is, or is in, and up to `levels` folders above it."""
    folder = node.resolve() if isinstance(node, Path) else node
    chain = [folder if folder.is_dir() else folder.parent]
    while len(chain) <= levels and chain[-1].parent != chain[-1]:
        chain.append(chain[-1].parent)
    return chain


def size_of(file: Node) -> int:
    return file.stat().st_size if isinstance(file, Path) else len(file.content or b"")


@contextmanager
def open_binary(file: Node) -> Iterator[BinaryIO]:
    try:
        if isinstance(file, Path) and not file.is_file():
            raise InputError(f"{file}: this is not a plain file. Check the path.")
        limits.enforce(size_of(file), limits.FILE_BYTES, "bytes", str(file))
        with file.open("rb") if isinstance(file, Path) else io.BytesIO(file.content or b"") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}).") from None


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# What is not UTF-8 is Windows-1252. Libraries that guess from statistics misread short UTF-8 names.
codecs.register_error("windows-1252", _as_windows_1252)


def read_text(file: Node, first_bytes: int = -1) -> str:
    with open_binary(file) as stream:
        raw = stream.read(first_bytes)
    return raw.decode(json.detect_encoding(raw), errors="windows-1252")


def without_picture_suffix(name: str) -> str:
    """Names hold dots, as in `a_JPG.rf.3f2c.jpg`, so only a picture's own extension goes."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in PICTURE_SUFFIXES else name


def picture_stem(name: str) -> str:
    return without_picture_suffix(name.replace("\\", "/").rpartition("/")[2])
