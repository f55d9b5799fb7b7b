"""The largest input that aplens takes. Anything larger is refused before it fills memory.

An input at any one limit runs in 4 GB. On a larger machine, APLENS_MEMORY_GB raises them in proportion.
"""

import os

from aplens._util.errors import InputError

_STATED_GB = os.environ.get("APLENS_MEMORY_GB", "")
_SCALE = min(max(int(_STATED_GB) // 4, 1), 64) if _STATED_GB.isdecimal() else 1

FILE_BYTES = 2 * 2**30 * _SCALE  # for a list of COCO results, which is read in pieces
JSON_BYTES = 512 * 2**20 * _SCALE
TEXT_BYTES = 128 * 2**20 * _SCALE
ZIP_BYTES = 4 * 2**30 * _SCALE
FILES = 500_000 * _SCALE
ROWS = 7_000_000 * _SCALE
RUN_ROWS = 30_000_000 * _SCALE  # of all the runs that are open together
OVERLAPS = 20_000_000 * _SCALE
MASK_CHARACTERS = 400_000_000 * _SCALE
RANKED_ROWS = 1_000_000 * _SCALE
ROW_ORDER_PIXELS = 30_000_000 * _SCALE
UPLOAD_BYTES = 2**30 * _SCALE  # of one browser; twice that for all
_SCALED = {
    UPLOAD_BYTES,
    FILE_BYTES,
    JSON_BYTES,
    TEXT_BYTES,
    ZIP_BYTES,
    FILES,
    ROWS,
    RUN_ROWS,
    OVERLAPS,
    MASK_CHARACTERS,
    RANKED_ROWS,
    ROW_ORDER_PIXELS,
}
CACHED_BYTES = 200 * 2**20 * _SCALE  # of one function's earlier results for one dataset
KEPT_ROWS = 5_000_000 * _SCALE  # of the datasets that the dashboard keeps loaded

UPLOAD_FILES = 20_000
CLASSES = 50_000
RUNS = 50
# Of images, and of objects. Further fields, and longer values, are passed over.
FIELDS, FIELD_CHARACTERS = 100, 200
# pycocotools counts a mask's pixels in 32 bits, and takes about 100 bytes for each pixel of an outline.
MASK_PIXELS = 2**31 - 1
OUTLINE_PIXELS = 5_000_000


def enforce(count: float, limit: int, what: str, where: str) -> None:
    if count > limit:
        advice = (
            " With more than 4 GB of memory, set APLENS_MEMORY_GB to raise it." if limit in _SCALED else ""
        )
        raise InputError(f"{where}: {count:,.0f} {what} is over the limit of {limit:,}.{advice}")
