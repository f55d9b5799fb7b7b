"""Files on disk, in memory and inside a zip, behind the same few functions."""

import codecs
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from aplens._util import limits
from aplens._util.errors import InputError

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".mpo", ".dng", ".heic", ".heif",
     ".pfm", ".avif", ".jp2", ".ppm", ".pgm"}
)  # fmt: skip
_DEEPEST = 64
# zipfile raises the last two for a password and for an unknown kind of compression.
_BROKEN_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    UnicodeDecodeError,
    EOFError,
    RuntimeError,
    NotImplementedError,
)


class Content(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, raw: bytes) -> "Content":
        return cls(len(raw), partial(io.BytesIO, raw))


class MemoryPath:
    """An upload, or part of a zip. Its path is only a label: nothing is ever read from or written to it."""

    __slots__ = ("content", "entries", "name", "parent")

    def __init__(self, name: str = "", parent: "MemoryPath | None" = None) -> None:
        self.name = name
        self.parent: MemoryPath = parent or self
        self.content: Content | None = None
        self.entries: dict[str, MemoryPath] = {}

    @classmethod
    def file(cls, name: str, content: bytes) -> "MemoryPath":
        made = cls(name)
        made.content = Content.of(content)
        return made

    @classmethod
    def tree(cls, files: Mapping[str, bytes]) -> "MemoryPath":
        """Each zip among the files becomes a folder."""
        root = cls()
        for label, content in files.items():
            node = root.add(label, Content.of(content))
            if is_zip(node):
                _unzip(io.BytesIO(content), node)
        return root

    @classmethod
    def holding(cls, nodes: Iterable["Node"]) -> "MemoryPath":
        """A nameless folder with copies of those that are in memory."""
        folder = cls()
        for node in nodes:
            if isinstance(node, MemoryPath):
                node.copy_into(folder)
        return folder

    def add(self, label: str, content: Content | None) -> "MemoryPath":
        """A file at this path below the folder or, without content, a folder."""
        parts = [part for part in split_path(label) if part != ".."]
        limits.enforce(len(parts), _DEEPEST, "nested folders", f"{self}/{label:.80}")
        node = self
        for part in parts:
            if part not in node.entries:
                node.entries[part] = MemoryPath(part, node)
            node = node.entries[part]
        if content and (node.content or node.entries or node is self):
            raise InputError(f"{self}: it holds {label!r:.80} twice. Keep one of them.")
        node.content = content or node.content
        return node

    def copy_into(self, folder: "MemoryPath | None") -> "MemoryPath":
        """The same files in another folder, or in none. Their bytes are shared."""
        copy = MemoryPath(self.name, folder)
        copy.content = self.content
        if folder:
            folder.entries[self.name] = copy
        for entry in self.entries.values():
            entry.copy_into(copy)
        return copy

    def __str__(self) -> str:
        return self.name if self.parent is self else f"{self.parent}/{self.name}".lstrip("/")

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1]  # noqa: PTH122

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.suffix)

    def is_dir(self) -> bool:
        return self.content is None


Node: TypeAlias = Path | MemoryPath
Location: TypeAlias = str | os.PathLike[str] | MemoryPath


def is_zip(node: Node) -> bool:
    return node.suffix.lower() == ".zip" and not node.is_dir()


def _unzip(source: Path | IO[bytes], folder: MemoryPath) -> MemoryPath:
    """Make the folder stand for the zip. A member is unpacked only when it is read, and only in memory."""
    try:
        archive = zipfile.ZipFile(source)
    except (OSError, ValueError, *_BROKEN_ZIP):
        raise InputError(f"{folder}: this zip is damaged or cut short. Copy or pack it again.") from None
    members = archive.infolist()
    limits.enforce(len(members), limits.FILES, "files", str(folder))
    unpacked = sum(member.file_size for member in members if not is_picture(member.filename))
    limits.enforce(unpacked, limits.ZIP_BYTES, "bytes of unpacked annotations", str(folder))
    folder.content = None
    for member in members:
        content = Content(member.file_size, partial(archive.open, member))
        # Without the flag for UTF-8, which macOS omits, zipfile reads a name in the code page of MS-DOS.
        name = (
            member.filename
            if member.flag_bits & 0x800
            else _decode(member.filename.encode("cp437", "replace"))
        )
        folder.add(name, None if name.endswith(("/", "\\")) else content)
    return folder


def locate(location: Location) -> Node:
    """A zip stands for a folder, so a path may lead into one, as `dataset.zip/labels/val` does."""
    if isinstance(location, MemoryPath):
        if location.content and is_zip(location):
            return _unzip(location.content.open(), MemoryPath(location.name))
        return location
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"A file or a folder is given by its path, not as {type(location).__name__}.")
    path = Path(location)
    # Unlike Path.exists, os.path.exists never raises.
    existing = next((part for part in (path, *path.parents) if os.path.exists(part)), Path())  # noqa: PTH110
    start = _unzip(existing, MemoryPath(existing.name)) if is_zip(existing) else existing
    if not (found := child(start, *path.parts[len(existing.parts) :])):
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    return found


def split_path(text: str) -> list[str]:
    """The names in a path that was written on any system."""
    return [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]


class Listing(NamedTuple):
    """A folder's entries, by name."""

    folder: Node
    files: list[Node]
    folders: list[Node]
    hidden: list[Node]  # what editors and systems leave


def list_folder(folder: Node) -> Listing:
    entries: list[tuple[str, bool]]
    if isinstance(folder, MemoryPath):
        entries = [(name, entry.is_dir()) for name, entry in folder.entries.items()]
    else:
        try:
            with os.scandir(folder) as found:
                entries = [(entry.name, entry.is_dir()) for entry in found]
        except OSError as error:
            raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    limits.enforce(len(entries), limits.FILES, "files", str(folder))
    listing = Listing(folder, [], [], [])
    for name, is_folder in sorted(entries):
        is_hidden = name.startswith((".", "__MACOSX", "~$"))
        kind = listing.hidden if is_hidden else listing.folders if is_folder else listing.files
        kind.append(folder.entries[name] if isinstance(folder, MemoryPath) else folder / name)
    return listing


def walk(folder: Node) -> Iterator[Listing]:
    """The folder and all below it. Links are followed, but no folder is entered twice."""
    pending, seen, entries = [folder], set(), 0
    while pending:
        here = pending.pop()
        if (real := here.resolve() if isinstance(here, Path) else here) not in seen:
            seen.add(real)
            listing = list_folder(here)
            entries += len(listing.files) + len(listing.folders)
            limits.enforce(entries, limits.FILES, "or more files", str(folder))
            pending += reversed(listing.folders)
            yield listing


def child(folder: Node, *names: str) -> Node | None:
    """The entry at this path below the folder, if there is one."""
    if isinstance(folder, Path):
        path = folder.joinpath(*names)
        return path if os.path.exists(path) else None  # noqa: PTH110
    for name in names:
        if name not in folder.entries:
            return None
        folder = folder.entries[name]
    return folder


def absolute(node: Node) -> Node:
    """Without following links, so that what lies beside a link is still found."""
    return Path(os.path.abspath(node)) if isinstance(node, Path) else node  # noqa: PTH100


def upwards(node: Node, levels: int = _DEEPEST) -> list[Node]:
    """The folder that the node is, or is in, and up to `levels` folders above it."""
    node = absolute(node)
    chain = [node if node.is_dir() else node.parent]
    while len(chain) <= levels and chain[-1].parent != chain[-1]:
        chain.append(chain[-1].parent)
    return chain


def parts_below(folder: Node, node: Node) -> list[str]:
    """The names that lead from the folder down to the node."""
    parts = []
    while node != folder and node.parent != node:
        parts.append(node.name)
        node = node.parent
    return parts[::-1]


def size_of(file: Node) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.content.size if file.content else 0


@contextmanager
def open_binary(file: Node, most_bytes: int) -> Iterator[IO[bytes]]:
    try:
        if not (file.is_file() if isinstance(file, Path) else file.content):
            raise InputError(f"{file}: this is not a plain file. Check the path.")
        limits.enforce(size_of(file), most_bytes, "bytes", str(file))
        with (
            file.open("rb") if isinstance(file, Path) else (file.content or Content.of(b"")).open() as stream
        ):
            yield stream
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror or error}).") from None
    except _BROKEN_ZIP as error:
        if isinstance(file, Path) or isinstance(error, RecursionError):
            raise
        raise InputError(f"{file}: cannot be unpacked. Pack the zip again, without a password.") from None


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# What is not UTF-8 is Windows-1252. Libraries that guess from statistics misread short UTF-8 names.
codecs.register_error("windows-1252", _as_windows_1252)


def _decode(raw: bytes) -> str:
    return raw.decode(json.detect_encoding(raw), errors="windows-1252")


def read_text(file: Node, most_bytes: int | None = None) -> str:
    with open_binary(file, most_bytes or limits.TEXT_BYTES) as stream:
        return _decode(stream.read())


def read_start(file: Node, count: int = 20_000) -> str:
    """The text of the file's first bytes."""
    with open_binary(file, limits.FILE_BYTES) as stream:
        return _decode(stream.read(count))


def is_picture(name: str) -> bool:
    return name[name.rfind(".") :].lower() in PICTURE_SUFFIXES


def without_picture_suffix(name: str) -> str:
    """Names hold dots, as in `a_JPG.rf.3f2c.jpg`, so only a picture's own extension goes."""
    return name.rpartition(".")[0] if is_picture(name) else name


def picture_stem(name: str) -> str:
    return without_picture_suffix(name.replace("\\", "/").rpartition("/")[2])
