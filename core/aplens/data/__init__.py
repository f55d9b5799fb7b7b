"""The dataset: its tables, the types of their columns, and the changes that can be made to it."""

from aplens._util.arrays import Flags, Floats, Ints
from aplens.data.dataset import COCO_IDS, Classes, Dataset, Images, Key, Origin, as_key
from aplens.data.instances import NO_ID, Instances

__all__ = [
    "COCO_IDS",
    "NO_ID",
    "Classes",
    "Dataset",
    "Flags",
    "Floats",
    "Images",
    "Instances",
    "Ints",
    "Key",
    "Origin",
    "as_key",
]
