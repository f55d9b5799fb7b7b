"""A table with a row for each image, whose other columns become fields of the images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints, inverse
from aplens._util.errors import InputError
from aplens._util.files import Node, read_start, read_text
from aplens.data import Key
from aplens.data.account import Omissions
from aplens.data.attributes import Attributes, take_attributes
from aplens.formats.columns import class_column, hints_at_objects, image_column
from aplens.formats.fields import text_fields
from aplens.formats.sheet import Sheet, find_header, first_of, read_sheet
from aplens.formats.side import ImageRef, class_key
from aplens.loading.join_images import JoinedImages
from aplens.loading.names import match_names

_ALSO_IMAGE = ("filepath", "imagefile", "imagefilename", "imgpath", "picture", "photo", "stem")
_IDS = ("imageid", "imgid", "id")


class ImageAttributes(NamedTuple):
    fields: Attributes  # for each joined image
    decision: str


def _image_columns(names: Sequence[str]) -> list[str]:
    """Those to try. Beside an `id`, a `name` may be the image's or not."""
    column = image_column(names)
    if column in (None, "name", "id") and (other := first_of(_ALSO_IMAGE, names)):
        return [other]
    return ["name", "id"] if column == "id" and "name" in names else [column] if column else []


def _is_header(names: list[str]) -> bool:
    return bool(_image_columns(names)) and len(set(names) - {""}) > 1


def holds_image_attributes(file: Node) -> bool:
    """A damaged table of boxes does not, nor does one that holds only classes."""
    if not (header := find_header(read_start(file), _is_header)):
        return False
    names = set(header.names) - {""}
    others = names - {*_image_columns(header.names), class_column(names)}
    return bool(others) and not hints_at_objects(names)


def read_image_attributes(file: Node, images: JoinedImages, omissions: Omissions) -> ImageAttributes:
    sheet = read_sheet(read_text(file), str(file), _is_header, "file_name, and then each attribute")
    if sheet.cells.empty:
        raise InputError(f"{file}: it has a header and no rows. Add a row for each image.")
    for entry in sheet.left_out:
        omissions.add(entry.noun, entry.reason, entry.examples, entry.severity, entry.count)
    is_copy = sheet.cells.duplicated().to_numpy()
    omissions.add("row", "the same row again", map(sheet.place, np.flatnonzero(is_copy).tolist()))
    sheet = sheet.only(~is_copy)

    column, found = _joined(sheet, images.refs)
    row = inverse(found, len(images.refs))
    without_row = np.flatnonzero((row < 0) & images.known)
    omissions.add("row", f"{file.name} names an image that is not here", sheet.cells[column][found < 0])
    omissions.add(
        "image",
        f"{file.name} has no row for it, so it is evaluated without those attributes",
        (images.refs[k].shown for k in without_row),
    )
    others = {title: name for name, title in sheet.titles.items() if name not in (column, "unnamed0")}
    fields = text_fields({title: sheet.cells[name].to_numpy(object) for title, name in others.items()})
    decision, count = f"image attributes from {file.name}", images.known.sum()
    if len(without_row):
        decision += f", for {count - len(without_row):,} of {words.count(count, 'image')}"
    return ImageAttributes(take_attributes(fields, row), decision)


def _joined(sheet: Sheet, images: Sequence[ImageRef]) -> tuple[str, Ints]:
    """The column that names the images, and for each row the position of its image, or -1."""
    for column in _image_columns(list(sheet.cells.columns)):
        written = sheet.text(column)
        names = list(dict.fromkeys(written))
        position = dict(zip(names, _positions(names, images, column in _IDS, sheet.source), strict=True))
        found = np.array([position[name] for name in written])
        if (found >= 0).any():
            _refuse_repeats(sheet, found, images)
            return column, found
    raise InputError(
        f"{sheet.source}: it names no image of this data. Its column {sheet.titles[column]!r} has "
        f"{words.some(names, 2)}, and the images are {words.some((ref.shown for ref in images), 2)}. Give "
        "these images' table as `image_attributes=`."
    )


def _positions(names: Sequence[str], images: Sequence[ImageRef], are_ids: bool, where: str) -> Ints:
    """By id or by name, whichever finds more. Where both find as many, the column's name decides."""
    of_id: dict[Key | None, int] = {ref.id: k for k, ref in enumerate(images)}
    by_id = np.array([of_id.get(class_key(name), -1) for name in names])
    if are_ids and (by_id >= 0).all():
        return by_id
    wanted = [ImageRef(None, name, lost_zeros=not name.startswith("0")) for name in names]
    by_name = match_names(wanted, images, where)
    return max([by_id, by_name] if are_ids else [by_name, by_id], key=lambda found: (found >= 0).sum())


def _refuse_repeats(sheet: Sheet, found: Ints, images: Sequence[ImageRef]) -> None:
    first_row: dict[int, int] = {}
    for row, image in enumerate(found.tolist()):
        if image >= 0 and (first := first_row.setdefault(image, row)) != row:
            raise InputError(
                f"{sheet.place(row)}: {images[image].shown!r:.60} is in line {sheet.cells.index[first]} too, "
                "with other values. Keep one row for each image."
            )
