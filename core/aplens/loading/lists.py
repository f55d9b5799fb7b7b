"""The small files that go with annotations: class names, image lists and image sizes."""

import re

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import Node, read_start, read_text
from aplens.formats.columns import image_column
from aplens.formats.sheet import find_header, read_sheet
from aplens.formats.side import ImageRef
from aplens.loading.dataset_yaml import DatasetYaml, listed_lines
from aplens.loading.survey import YAML_SUFFIXES


def read_names(file: Node) -> dict[int, str]:
    """Class names by index, from a dataset's YAML or from a file with one name a line."""
    if file.is_dir():
        raise InputError(f"{file}: this is a folder. Give data.yaml, or a file with one class name a line.")
    if file.suffix.lower() in YAML_SUFFIXES:
        names = DatasetYaml(file).names
    else:
        names = dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
    if not names:
        raise InputError(f"{file}: it holds no class names. Give data.yaml, or a file with one name a line.")
    limits.enforce(len(names), limits.CLASSES, "classes", str(file))
    return names


def read_image_list(file: Node) -> list[ImageRef]:
    """One image a line. VOC's lists for a class add 1, 0 or -1 after every name."""
    lines = listed_lines(file)
    if all(re.fullmatch(r"\S*\d\s+(-1|0|1)", line) for line in lines):
        lines = [line.split()[0] for line in lines]
    if not lines:
        raise InputError(f"{file}: the image list is empty. It needs one image name a line.")
    return [ImageRef(None, name) for name in dict.fromkeys(lines)]


def one_size(text: str) -> tuple[float, float] | None:
    found = re.fullmatch(r"\s*([1-9][0-9]{0,8})\s*[xX×*,]\s*([1-9][0-9]{0,8})\s*", text)
    return (float(found[1]), float(found[2])) if found else None


def _is_sizes_header(names: list[str]) -> bool:
    return bool(image_column(names)) and {"width", "height"} <= set(names)


def holds_sizes(file: Node) -> bool:
    return bool(find_header(read_start(file), _is_sizes_header))


def read_sizes(file: Node) -> list[ImageRef]:
    sheet = read_sheet(read_text(file), str(file), _is_sizes_header, "file_name, width, height")
    sizes = dict(
        zip(
            sheet.text(image_column(sheet.cells.columns) or ""),
            sheet.numbers("width", "height").tolist(),
            strict=True,
        )
    )
    return [ImageRef(None, name, size[0], size[1], lost_zeros=name[0] != "0") for name, size in sizes.items()]
