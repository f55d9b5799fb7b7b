"""From paths to a `Dataset`: discover the files, read each side, and join the two."""

from aplens._util.files import MemoryPath, Node, child, children, locate
from aplens.formats.side import number
from aplens.formats.tables import read_ranking
from aplens.loading.lists import one_size
from aplens.loading.pictures import Pictures, pictures_of
from aplens.loading.pipeline import CHOICES, load

__all__ = [
    "CHOICES",
    "MemoryPath",
    "Node",
    "Pictures",
    "child",
    "children",
    "load",
    "locate",
    "number",
    "one_size",
    "pictures_of",
    "read_ranking",
]
