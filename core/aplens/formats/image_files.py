"""What the formats with a JSON or CSV file for each image share."""

from collections.abc import Callable, Iterator

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import Node, picture_stem, read_text
from aplens._util.progress import tracked
from aplens.data.account import Omissions
from aplens.formats.format import FileStart, Request, Source
from aplens.formats.side import loosely


def own_files(
    source: Source, format: str, is_own: Callable[[FileStart], bool], omissions: Omissions
) -> Iterator[tuple[Node, str, str]]:
    """Each file, the name of its image, and its text. A folder's empty files come along in any format."""
    for file, name in tracked(list(source.files.items()), f"Reading {source.path.name}"):
        text = read_text(file, limits.JSON_BYTES)
        if is_own(FileStart(file, text)):
            yield file, name, text
        else:
            omissions.add("file", f"empty, and not {format}", [file.name])


def require_image_name(source: Source, request: Request) -> None:
    """One file whose rows name no image may hold a whole run, so its own name has to be an image's."""
    if len(source.files) != 1:
        return

    def plain(name: str) -> str:
        return loosely(picture_stem(name)).lstrip("0")

    [(file, name)] = source.files.items()
    if plain(name) not in set(map(plain, request.truth_images())):
        raise InputError(
            f"{file}: its rows name no image, and its own name is not that of an image with labels. Give a "
            "folder with one such file for each image, named after it, or one CSV with a column 'filename'."
        )
