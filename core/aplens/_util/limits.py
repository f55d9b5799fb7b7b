"""The largest input that aplens takes. Anything larger is refused before it fills memory."""

from aplens._util.errors import InputError

FILE_BYTES = 4 * 2**30
FILES = 1_000_000
ROWS = 30_000_000
CLASSES = 50_000
OVERLAPS = 200_000_000
# pycocotools counts a mask's pixels in 32 bits.
MASK_PIXELS = 2**31 - 1
RANKED_OBJECTS = 1_000_000


def enforce(count: float, limit: int, what: str, where: str) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,.0f} {what} is over the limit of {limit:,}.")
