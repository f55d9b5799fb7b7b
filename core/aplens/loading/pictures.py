"""The pictures in a folder, found by name. A name from a file is only ever looked up, never opened."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from aplens._util.caching import cached
from aplens._util.files import PICTURE_SUFFIXES, Node, children, open_binary, without_picture_suffix
from aplens.data import Dataset

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "AVIF", "JPEG2000", "PPM")
_DEEPEST = 3
_TURNED_SIDEWAYS = (5, 6, 7, 8)
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Pictures:
    def __init__(self, folder: Node) -> None:
        self._root = folder.resolve() if isinstance(folder, Path) else None
        self._by_name: dict[str, Node] = {}
        self._index(folder, ())

    def _index(self, folder: Node, parts: tuple[str, ...]) -> None:
        for entry in children(folder):
            if entry.suffix.lower() in PICTURE_SUFFIXES:
                stem = without_picture_suffix(entry.name)
                for name in (
                    "/".join((*parts, entry.name)),
                    "/".join((*parts, stem)),
                    stem,
                    stem.lstrip("0"),
                ):
                    self._by_name.setdefault(name, entry)
            elif len(parts) < _DEEPEST and entry.is_dir():
                self._index(entry, (*parts, entry.name))

    def find(self, name: str) -> Node | None:
        parts = name.replace("\\", "/").split("/")
        tails = ["/".join(parts[k:]) for k in range(max(0, len(parts) - _DEEPEST - 1), len(parts))]
        tried = (key for tail in tails for key in (tail, without_picture_suffix(tail)))
        file = next((self._by_name[key] for key in tried if key in self._by_name), None)
        if isinstance(file, Path) and self._root and not file.resolve().is_relative_to(self._root):
            return None  # a link that leads out of the folder
        return file

    def size(self, name: str) -> tuple[int, int] | None:
        """Width and height as the picture is shown, from its header alone."""
        if file := self.find(name):
            with suppress(*_UNREADABLE), _opened(file) as picture:
                # A PNG's own getexif decodes every pixel, in case the tag comes after them.
                turned = Image.Image.getexif(picture).get(ExifTags.Base.Orientation) in _TURNED_SIDEWAYS
                return picture.size[::-1] if turned else picture.size
        return None

    def thumbnail(self, name: str, longest: int) -> Image.Image | None:
        if file := self.find(name):
            with suppress(*_UNREADABLE), _opened(file) as picture:
                picture.draft("RGB", (longest, longest))
                upright = ImageOps.exif_transpose(picture).convert("RGB")
                upright.thumbnail((longest, longest))
                return upright
        return None


@contextmanager
def _opened(file: Node) -> Iterator[Image.Image]:
    with warnings.catch_warnings(action="ignore"), open_binary(file) as stream:
        yield Image.open(stream, formats=_FORMATS)


@cached(keep=1)
def pictures_of(data: Dataset) -> Pictures | None:
    return None if data.origin.pictures is None else Pictures(data.origin.pictures)
