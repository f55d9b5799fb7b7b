"""What `darknet detector test -out result.json` writes: each image's detections, in 0-1 units."""

import re

import msgspec

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import read_text
from aplens.formats.builder import SideBuilder
from aplens.formats.format import Format, Request, Source
from aplens.formats.json_text import A_LIST, decode_json
from aplens.formats.side import ImageRef, Side

NAME = "darknet JSON"
_FILE_NAME = re.compile(r'"filename"\s*:\s*"[^"]*+"')


class _Box(msgspec.Struct, gc=False):
    center_x: float
    center_y: float
    width: float
    height: float


class _Detection(msgspec.Struct, gc=False):
    class_id: int
    relative_coordinates: _Box
    confidence: float
    name: str | int | None = None


class _Frame(msgspec.Struct, gc=False):
    objects: list[_Detection]
    filename: str | None = None


def _with_slashes(field: re.Match[str]) -> str:
    """darknet does not escape a Windows path, so `data\\test` would hold a tab."""
    return re.sub(r"\\\\|\\(?!u[0-9a-fA-F]{4})/?", "/", field[0])


def _read(source: Source, request: Request) -> list[Side]:
    path = source.path
    text = _FILE_NAME.sub(_with_slashes, read_text(path, limits.JSON_BYTES))
    builder = SideBuilder(NAME, path, request, "centre")
    for row, frame in enumerate(decode_json(text, list[_Frame], NAME, str(path)), 1):
        if not frame.filename:
            raise InputError(
                f"{path}, row {row}: it has no filename, like a frame of a video. "
                "Run darknet on a list of pictures."
            )
        builder.add_image(ImageRef(None, frame.filename), f"{path}, image {frame.filename}")
        for each in frame.objects:
            box = msgspec.structs.astuple(each.relative_coordinates)
            builder.add(each.name or each.class_id, box, each.confidence, class_id=each.class_id)
    return [builder.side(lists_images=True, relative=True, indexed=True)]


FORMAT = Format(
    NAME,
    (".json",),
    recognises=lambda start: (
        start.has(A_LIST, r'"relative_coordinates"\s*:')
        or start.has(A_LIST, '"frame_id"', r'"objects"\s*:\s*\[\s*\]')
    ),
    holds_results=lambda _: True,
    read=_read,
)
