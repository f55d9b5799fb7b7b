"""The small files that go with annotations: class names, image lists and image sizes."""

import re

import yaml

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import Node, picture_stem, read_text
from aplens.formats.columns import image_column
from aplens.formats.sheet import read_sheet
from aplens.formats.side import ImageRef
from aplens.loading.find import YAML, nearby

_LONGEST_YAML = 4_000_000


def read_names(file: Node) -> dict[int, str]:
    """Class names by index, from data.yaml or from a file with one name a line."""
    if file.is_dir():
        raise InputError(f"{file}: this is a folder. Give data.yaml, or a file with one class name a line.")
    text = read_text(file)
    if file.suffix.lower() in YAML:
        names = _yaml_names(text, file)
    else:
        names = dict(enumerate(filter(None, map(str.strip, text.splitlines()))))
    if not names:
        raise InputError(f"{file}: it holds no class names. Give data.yaml, or a file with one name a line.")
    limits.enforce(len(names), limits.CLASSES, "classes", str(file))
    return names


def _yaml_names(text: str, file: Node) -> dict[int, str]:
    limits.enforce(len(text), _LONGEST_YAML, "characters", str(file))
    try:
        # The base loader keeps "no" and "001" as text, builds no objects, and merges no aliases.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise InputError(
            f"{file}, line {line}: this is not valid YAML. Fix it, or list one name a line."
        ) from None
    names = document.get("names", []) if isinstance(document, dict) else []
    pairs = list(
        names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
    )
    if not all(re.fullmatch(r"[0-9]{1,9}", str(index)) and isinstance(name, str) for index, name in pairs):
        raise InputError(f"{file}: `names` must be a list of names, or a map from index to name.")
    return {int(index): name for index, name in pairs}


def find_names(path: Node) -> Node | None:
    """Tools keep other YAML nearby too, such as args.yaml."""
    patterns = (
        r"data(set)?\.ya?ml",
        r"classes\.txt|_darknet\.labels",
        r"obj\.names",
        r".+\.names",
        r".+\.ya?ml",
    )
    for file in nearby(path, *patterns):
        if file.suffix.lower() not in YAML or re.search(
            r"^names\s*:", read_text(file, _LONGEST_YAML), re.MULTILINE
        ):
            return file
    return None


def keypoint_numbers(names: Node | None) -> int:
    """From `kpt_shape` in a pose dataset's data.yaml. Its rows look like polygons."""
    text = read_text(names) if names and names.suffix.lower() in YAML else ""
    found = re.search(r"^kpt_shape\s*:[\s\[-]+([0-9]{1,4})[\s,-]+([23])", text, re.MULTILINE)
    return int(found[1]) * int(found[2]) if found else 0


def read_image_list(file: Node) -> list[str]:
    """One image a line. VOC's lists for a class add 1, 0 or -1 after the name."""
    lines = (re.sub(r"(?<=\d)\s+(-1|0|1)$", "", line.strip()) for line in read_text(file).splitlines())
    names = list(dict.fromkeys(picture_stem(line) for line in lines if line and not line.startswith("#")))
    if not names:
        raise InputError(f"{file}: the image list is empty. It needs one image name a line.")
    return names


def one_size(text: str) -> tuple[float, float] | None:
    found = re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*[xX×*,]\s*([1-9][0-9]{0,8})\s*", text)
    return (float(found[1]), float(found[2])) if found else None


def read_sizes(file: Node) -> list[ImageRef]:
    def is_header(names: list[str]) -> bool:
        return bool(image_column(names)) and {"width", "height"} <= set(names)

    sheet = read_sheet(read_text(file), str(file), is_header, "file_name, width, height")
    sizes = dict(
        zip(
            sheet.text(image_column(sheet.cells.columns) or ""),
            sheet.numbers("width", "height").tolist(),
            strict=True,
        )
    )
    return [ImageRef(None, name, *size) for name, size in sizes.items()]
