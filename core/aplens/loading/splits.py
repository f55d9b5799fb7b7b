"""The names that people give to the splits of a dataset."""

import re
from collections.abc import Sequence

from aplens._util.files import Node, parts_below

_SPLIT = re.compile(
    r"(?P<kind>trainval|train|val|test|eval|dev|holdout)(?:ing|id|idation|uation)?"
    r"(?:[-_ ]?(?:\d+|set|dev\d*))?(?P<more>[-_ ].+)?",
    re.IGNORECASE,
)


def is_split(name: str, wanted: str) -> bool:
    """Whether a name stands for the wanted split, as `valid`, `val2017` and `val_night` do for `val`."""
    own, other = _SPLIT.fullmatch(name), _SPLIT.fullmatch(wanted)
    return bool(own and other and wanted.isalpha() and own["kind"].lower() == other["kind"].lower())


def split_names(root: Node, paths: Sequence[Node], lone: bool = False) -> list[str]:
    """The split that each path lies in, or "" for none.

    `train` alone may be a kind of vehicle, and `test_track` a place. So folders are splits only where there
    are two kinds (or one, with `lone`), and
    a longer name is one only where nothing else stands beside it.
    """

    def first_match(path: Node) -> re.Match[str] | None:
        names = parts_below(root, path)
        if not path.is_dir():
            names[-1:] = re.split(r"[-_.]", path.stem)
        return next(filter(None, map(_SPLIT.fullmatch, names)), None)

    matches = [first_match(path) for path in paths]
    if lone or not all(matches):
        matches = [match if match and not match["more"] else None for match in matches]
    if len({match["kind"].lower() for match in matches if match}) < (1 if lone else 2):
        return [""] * len(paths)
    return ["" if not match else match["kind"] if match["more"] else match[0] for match in matches]


def is_plain_split(name: str) -> bool:
    return bool((match := _SPLIT.fullmatch(name)) and not match["more"])
