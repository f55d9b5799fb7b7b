"""The names that tables give their columns, in lower case and without punctuation. Earlier names win."""

from collections.abc import Collection

from aplens.formats.sheet import first_of

_IMAGE = "filename imagename imagepath imageid image imgname imgid img file path frame patientid"
_CLASS = "classname categoryname labelname name class label category classid categoryid cls"
_BOXES = {
    "corners": "xmin ymin xmax ymax, x0 y0 x1 y1, x1 y1 x2 y2, left top right bottom, xtl ytl xbr ybr",
    "centre": "cx cy w h, cx cy width height, xcenter ycenter w h, xcenter ycenter width height",
    "xywh": "x y w h, bboxx bboxy bboxwidth bboxheight, bboxx bboxy bboxw bboxh, xmin ymin w h, "
    "x y width height, left top width height, xmin ymin width height",
}

SCORE = ("score", "confidence", "conf", "confscore", "confidencescore", "probability", "prob", "scores")
RUNS = ("encodedpixels", "rle", "rlemask", "annotation", "predicted", "segmentation")
CORRECT = ("correct", "iscorrect", "tp", "istp", "tpfp", "truepositive", "hit", "match", "right", "verdict")
KNOWN = {"id", "difficult", "iscrowd", *SCORE, *" ".join([_IMAGE, *_BOXES.values()]).replace(",", "").split()}


def image_column(names: Collection[str]) -> str | None:
    """`name` is a class in some tables and an image in others. `id` may only number the rows."""
    name_is_free = first_of(set(_CLASS.split()) - {"name"}, names) or "id" not in names
    return first_of([*_IMAGE.split(), *["name"] * bool(name_is_free), "id"], names)


def class_column(names: Collection[str]) -> str | None:
    return first_of(_CLASS.split(), set(names) - {image_column(names)})


def box_columns(names: Collection[str]) -> tuple[str, list[str]] | None:
    """The layout, and its four columns."""
    spellings = ((layout, part.split()) for layout, parts in _BOXES.items() for part in parts.split(","))
    return next(((layout, four) for layout, four in spellings if set(four) <= set(names)), None)
