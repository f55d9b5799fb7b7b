"""What a lone file is for, if it is neither ground truth nor results."""

import re
from typing import Literal

from aplens._util.files import MemoryPath, Node, is_picture, read_start, split_path
from aplens.formats.columns import image_column
from aplens.formats.image_labels import holds_image_labels
from aplens.formats.ranked_list import is_ranking
from aplens.formats.sheet import find_header
from aplens.loading.dataset_yaml import DatasetYaml
from aplens.loading.image_attributes import holds_image_attributes
from aplens.loading.lists import holds_sizes
from aplens.loading.splits import is_split
from aplens.loading.survey import YAML_SUFFIXES

Purpose = Literal["names", "image_list", "sizes", "image_labels", "image_attributes", "ranking"]

_PROSE = re.compile(r"readme|licen[cs]e|requirements|notes", re.IGNORECASE)
_NAME_LIST = re.compile(r"classes|names|labels|categories|\.names$", re.IGNORECASE)
_CLASS_NAME = re.compile(r"[^\W\d][\w\-/'()&+]*( [\w\-/'()&+]+){0,4}")


def purpose_of(file: Node) -> Purpose | None:
    """The option of `load` that the file looks made for, or "ranking" for a ranked list."""
    suffix = file.suffix.lower()
    if suffix in YAML_SUFFIXES:
        return "names" if DatasetYaml(file).describes_dataset else None
    if suffix not in (".txt", ".csv", ".tsv", ".names", ".labels") or _PROSE.match(file.name):
        return None
    text = read_start(file)
    lines = [line.strip() for line in text.splitlines()[:100] if line.strip()]
    if holds_sizes(file):
        return "sizes"
    if holds_image_labels(file):
        return "image_labels"
    if is_ranking(text) and not find_header(text, lambda names: bool(image_column(names))):
        return "ranking"
    if suffix in (".csv", ".tsv"):
        return "image_attributes" if holds_image_attributes(file) else None
    if not lines:
        return None
    if all(map(is_picture, lines)) or any(is_split(file.stem, split) for split in ("train", "val", "test")):
        return "image_list"
    if _NAME_LIST.search(file.name):
        return "names"
    if all(re.fullmatch(r"\S*\d\S*", line) for line in lines):
        return "image_list"
    return "names" if len(lines) > 1 and all(map(_CLASS_NAME.fullmatch, lines)) else None


def stated_lists(yaml: Node) -> set[str] | None:
    """The last names of what a YAML states as the split to evaluate, or None if it states none."""
    if yaml.suffix.lower() not in YAML_SUFFIXES or not (stated := DatasetYaml(yaml)).splits:
        return None
    return {name for entry in stated.entries(stated.splits[0]) for name in split_path(entry)[-1:]}


def with_yaml(truth: Node, yaml: Node | None, image_list: Node | None) -> Node:
    """What to give `load` for a folder and its dataset's YAML, where these were uploaded apart."""
    if not (isinstance(truth, MemoryPath) and truth.is_dir() and isinstance(yaml, MemoryPath)):
        return truth
    if yaml.suffix.lower() not in YAML_SUFFIXES or not (stated := DatasetYaml(yaml)).splits:
        return truth
    # The YAML lay above the folder if its splits name that, and otherwise in it.
    named = {part for split in stated.splits for entry in stated.entries(split) for part in split_path(entry)}
    is_above = truth.name in named or truth.name == "labels"
    beside = [truth] if is_above else list(truth.entries.values())
    return yaml.copy_into(MemoryPath.holding([*beside, *filter(None, [image_list])]))
