"""What a lone file is for, if it is neither ground truth nor results."""

import re
from typing import Literal

from aplens._util.files import MemoryPath, Node, is_picture, read_start, split_path
from aplens.formats.ranked_list import is_ranking
from aplens.loading.dataset_yaml import DatasetYaml
from aplens.loading.lists import holds_sizes
from aplens.loading.splits import is_split
from aplens.loading.survey import YAML_SUFFIXES

Purpose = Literal["names", "image_list", "sizes", "ranking"]

_NAME_LIST = re.compile(r"classes|names|labels|categories|\.names$", re.IGNORECASE)
_CLASS_NAME = re.compile(r"[^\W\d][\w\-/'()&+]*( [\w\-/'()&+]+){0,4}")


def purpose_of(file: Node) -> Purpose | None:
    """The option of `load` that the file looks made for, or "ranking" for a ranked list."""
    suffix = file.suffix.lower()
    if suffix in YAML_SUFFIXES:
        return "names"
    if suffix not in (".txt", ".csv", ".tsv", ".names", ".labels"):
        return None
    text = read_start(file)
    lines = [line.strip() for line in text.splitlines()[:100] if line.strip()]
    if holds_sizes(file):
        return "sizes"
    if is_ranking(text):
        return "ranking"
    if not lines or suffix in (".csv", ".tsv"):
        return None
    if all(map(is_picture, lines)) or any(is_split(file.stem, split) for split in ("train", "val", "test")):
        return "image_list"
    if _NAME_LIST.search(file.name):
        return "names"
    if all(re.fullmatch(r"\S*\d\S*", line) for line in lines):
        return "image_list"
    return "names" if len(lines) > 1 and all(map(_CLASS_NAME.fullmatch, lines)) else None


def with_yaml(truth: Node, yaml: Node | None) -> Node:
    """What to give `load` for a folder and its dataset's YAML, where these were uploaded apart."""
    if not (isinstance(truth, MemoryPath) and truth.is_dir() and isinstance(yaml, MemoryPath)):
        return truth
    if yaml.suffix.lower() not in YAML_SUFFIXES or not (stated := DatasetYaml(yaml)).splits:
        return truth
    # The YAML lay above the folder if its splits name that, and otherwise in it.
    named = {part for split in stated.splits for entry in stated.entries(split) for part in split_path(entry)}
    is_above = truth.name in named or truth.name == "labels"
    folder = MemoryPath()
    for node in [truth] if is_above else truth.entries.values():
        node.copy_into(folder)
    return yaml.copy_into(folder)
