"""The pictures in a folder, found by name. A name from a file is only ever looked up, never opened."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from aplens._util import limits
from aplens._util.caching import cached
from aplens._util.files import (
    Node,
    is_picture,
    open_binary,
    parts_below,
    split_path,
    walk,
    without_picture_suffix,
)
from aplens.data import Dataset

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
_TURNED_SIDEWAYS = (5, 6, 7, 8)
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Pictures:
    def __init__(self, pictures: Node | Mapping[str, Node]) -> None:
        """From their folder, or from each one by its image's name."""
        self._root = pictures.resolve() if isinstance(pictures, Path) else None
        if not isinstance(pictures, Mapping):
            pictures = {
                "/".join([*parts_below(pictures, each.folder), file.name]): file
                for each in walk(pictures)
                for file in each.files
                if is_picture(file.name)
            }
        self._by_name: dict[str, Node | None] = {}
        for name, file in pictures.items():
            for end in _ends(name):
                self._by_name[end] = None if self._by_name.get(end, file) is not file else file
        # A whole path is no less clear for being the end of another.
        self._by_name |= {
            spelled: file
            for name, file in pictures.items()
            for spelled in (without_picture_suffix(name), name)
        }
        for end, found in list(self._by_name.items()):
            if end.isdecimal():  # for an id, which has no leading zeros
                self._by_name.setdefault(end.lstrip("0") or "0", found)

    def find(self, name: str) -> Node | None:
        """None too where several pictures have the name."""
        spellings = (name, name.replace("labels/", "images/"))
        known = [end for spelled in spellings for end in _ends(spelled) if end in self._by_name]
        file = self._by_name[max(known, key=len)] if known else None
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


def _ends(name: str) -> Iterator[str]:
    """The name with ever fewer of its folders, each with and without its suffix."""
    parts = split_path(name)
    for skipped in range(len(parts)):
        yield (end := "/".join(parts[skipped:]))
        yield without_picture_suffix(end)


@contextmanager
def _opened(file: Node) -> Iterator[Image.Image]:
    if file.suffix.lower() in (".heic", ".heif"):
        import pi_heif  # only now, since few datasets need it

        pi_heif.register_heif_opener()
    known = Image.registered_extensions().values()  # an older Pillow has no AVIF
    formats = [format for format in _FORMATS if format in known]
    with warnings.catch_warnings(action="ignore"), open_binary(file, limits.FILE_BYTES) as stream:
        yield Image.open(stream, formats=formats)


@cached(keep=1)
def pictures_of(data: Dataset) -> Pictures | None:
    return None if data.origin.pictures is None else Pictures(data.origin.pictures)
