"""From paths to a `Dataset`: discover the files, read each side, join the two, and account for the rest."""

from aplens._util.files import MemoryPath, Node, child, list_folder, locate, read_text
from aplens.formats.ranked_list import read_ranking
from aplens.formats.side import number
from aplens.loading.discover import contents
from aplens.loading.lists import one_size
from aplens.loading.options import CHOICES
from aplens.loading.pictures import Pictures, pictures_of
from aplens.loading.pipeline import GEOMETRY_OPTIONS, load
from aplens.loading.side_files import purpose_of, stated_lists, with_yaml
from aplens.loading.survey import YAML_SUFFIXES

__all__ = [
    "CHOICES",
    "GEOMETRY_OPTIONS",
    "YAML_SUFFIXES",
    "MemoryPath",
    "Node",
    "Pictures",
    "child",
    "contents",
    "list_folder",
    "load",
    "locate",
    "number",
    "one_size",
    "pictures_of",
    "purpose_of",
    "read_ranking",
    "read_text",
    "stated_lists",
    "with_yaml",
]
