"""Every format that is read. To add one, write its module and list it here."""

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import Node, read_start
from aplens.formats import (
    benchmarks,
    coco,
    createml,
    cvat,
    darknet,
    dota,
    hugging_face,
    image_tables,
    kitti,
    label_studio,
    labelme,
    prediction_string,
    run_lengths,
    table,
    text,
    ultralytics_json,
    via,
    voc,
)
from aplens.formats.format import FileStart, Format

# The first that recognises a file reads it.
FORMATS = (
    *benchmarks.FORMATS,
    label_studio.FORMAT,
    createml.FILE_FOR_EACH_IMAGE,
    createml.FORMAT,
    darknet.FORMAT,
    ultralytics_json.FORMAT,
    ultralytics_json.EMPTY_LISTS,
    coco.FORMAT,
    via.FORMAT,
    labelme.FORMAT,
    hugging_face.FORMAT,
    cvat.FORMAT,
    voc.FORMAT,
    image_tables.FORMAT,
    prediction_string.FORMAT,
    run_lengths.FORMAT,
    table.FORMAT,
    *dota.FORMATS,
    kitti.FORMAT,
    text.FORMAT,
)
# For a file that none recognises, the first of these with its suffix explains what is wrong.
_EXPLAINING = (coco.FORMAT, voc.FORMAT, text.FORMAT, table.FORMAT, hugging_face.FORMAT, *FORMATS)
SUFFIXES = sorted({suffix for format in FORMATS for suffix in format.suffixes})
_PICKLES = (".pkl", ".pickle", ".pt", ".pth")


def recognise(start: FileStart) -> Format | None:
    suffix = start.file.suffix.lower()
    return next(
        (format for format in FORMATS if suffix in format.suffixes and format.recognises(start)), None
    )


def format_of(file: Node) -> Format:
    """For a file that the user named, and that must therefore be read or refused."""
    suffix = file.suffix.lower()
    if suffix in _PICKLES:
        raise InputError(
            f"{file}: pickles can run code, so they are never opened. Save the results as COCO JSON."
        )
    if suffix not in SUFFIXES:
        read = sorted(
            {own for format in FORMATS if format not in benchmarks.FORMATS for own in format.suffixes}
        )
        kinds = words.some(read, len(read))
        raise InputError(f"{file}: this kind of file is not read. Give {kinds}, or a folder or zip of them.")
    return recognise(FileStart(file, read_start(file))) or next(
        f for f in _EXPLAINING if suffix in f.suffixes
    )
