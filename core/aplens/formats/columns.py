"""The names that tables give their columns, in lower case and without punctuation. Earlier names win."""

from collections.abc import Collection
from itertools import chain

from aplens.formats.sheet import first_of

_IMAGE = "filename imagename imagepath imageid image imgname imgid img file path frame patientid"
_CLASS = "classname categoryname labelname name class label category classid categoryid cls target"
_CLASS_ID = ("classid", "categoryid", "labelid", "class", "label", "cls")
# As YOLOv5 and Ultralytics write them, with a number in `class` and the class's name in `name`.
_YOLO_HEADERS = ("confidence class name", "name class confidence box")
_BOXES = {
    "corners": "xmin ymin xmax ymax, x0 y0 x1 y1, x1 y1 x2 y2, left top right bottom, xtl ytl xbr ybr",
    "centre": "cx cy w h, cx cy width height, xcenter ycenter w h, xcenter ycenter width height",
    "xywh": "x y w h, bboxx bboxy bboxwidth bboxheight, bboxx bboxy bboxw bboxh, xmin ymin w h, "
    "x y width height, left top width height, xmin ymin width height",
}

SCORE = ("score", "confidence", "conf", "confscore", "confidencescore", "probability", "prob", "scores")
RUNS = ("encodedpixels", "rle", "rlemask", "annotation", "predicted", "segmentation")
CORRECT = ("correct", "iscorrect", "tp", "istp", "tpfp", "truepositive", "hit", "match", "right", "verdict")
BOX_CELL = ("bbox", "box", "boundingbox", "bboxes", "boxes")
BOX_NUMBERS = [f"box number {k}" for k in (1, 2, 3, 4)]  # for the columns that such a cell is split into
CROWD = ("isgroupof", "iscrowd", "crowd")
SIZES = [(f"{prefix}width", f"{prefix}height") for prefix in ("", "img", "image")]
# Those that cannot be the class under another name.
KNOWN = {
    *("id", "difficult", "iscrowd", "area", "source", "fold", "split", "index", "unnamed0"),
    *SCORE,
    *BOX_CELL,
    *BOX_NUMBERS,
    *" ".join([_IMAGE, *_BOXES.values()]).replace(",", "").split(),
}


def image_column(names: Collection[str]) -> str | None:
    """`name` is a class in some tables and an image in others. `id` may only number the rows."""
    name_is_free = first_of(set(_CLASS.split()) - {"name"}, names) or "id" not in names
    if any(yolo in " ".join(names) for yolo in _YOLO_HEADERS):
        name_is_free = False
    return first_of([*_IMAGE.split(), *["name"] * bool(name_is_free), "id"], names)


def class_column(names: Collection[str]) -> str | None:
    return first_of(_CLASS.split(), set(names) - {image_column(names)})


def class_id_column(names: Collection[str]) -> str | None:
    """Where a table has both a name and a number for each class."""
    return first_of(_CLASS_ID, set(names) - {class_column(names)})


def field_columns(names: Collection[str], geometry: Collection[str]) -> list[str]:
    """Those of a table of objects that say nothing that is read in another way."""
    read = {image_column(names), class_column(names), class_id_column(names), *geometry}
    read |= {*SCORE, *CROWD, *BOX_CELL, *chain(*SIZES), "difficult", "id", "index", "unnamed0"}
    return [name for name in names if name not in read]


def box_columns(names: Collection[str]) -> tuple[str, list[str]] | None:
    """The layout, and its four columns."""
    spellings = ((layout, part.split()) for layout, parts in _BOXES.items() for part in parts.split(","))
    return next(((layout, four) for layout, four in spellings if set(four) <= set(names)), None)


def hints_at_objects(names: Collection[str]) -> bool:
    """Whether its rows look like objects or detections, even if a column is missing or misnamed."""
    coordinates = set(" ".join(_BOXES.values()).replace(",", "").split()) & set(names)
    return len(coordinates) > 2 or bool(first_of((*BOX_CELL, *RUNS, *SCORE, *CORRECT), names))


def has_boxes(names: Collection[str]) -> bool:
    return bool(box_columns(names) or first_of(BOX_CELL, names))
