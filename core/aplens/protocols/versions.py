"""What follows a tool's name: a version, a series such as "8.3", or a requirement such as ">=1.4,<2"."""

import math
import re
from typing import NamedTuple

_Version = tuple[float, ...]  # major, minor and patch
_PARTS = 3
_FIRST, _BEYOND = (0, 0, 0), (math.inf,)

# With whatever a package adds to it, as in "1.4.0.post0" or "0.6+cu118".
_NUMBER = r"([0-9]+(?:\.[0-9]+)*)(\.[x*])*(?:\.?(?:a|b|rc|post|dev)[0-9]*)*(?:\+[\w.]+)?"
_SERIES = re.compile(rf"(?:[\s_@=:-]*(?:v|version)\s*|[\s_@=:-]+|(?<=[a-z])){_NUMBER}")
_CLAUSE = re.compile(rf"(==|!=|~=|[<>]=?)=?\s*v?{_NUMBER}")
_REQUIREMENT = re.compile(rf"[\s(]*{_CLAUSE.pattern}(?:[\s,]+{_CLAUSE.pattern})*[\s,)]*")


class Versions(NamedTuple):
    """Those from `low` up to, but without, `high`."""

    text: str
    low: _Version
    high: _Version

    def meet(self, since: str, until: str | None) -> bool:
        """Whether any of them is from `since` and before `until`."""
        return max(self.low, _version(since)) < min(self.high, _version(until) if until else _BEYOND)


def read_versions(text: str, start: int) -> Versions | None:
    """None unless that is all of the text from `start` on."""
    if _REQUIREMENT.fullmatch(text, start):
        clauses = _CLAUSE.findall(text, start)
        lows, highs = zip(*(_bounds(sign, number, bool(star)) for sign, number, star in clauses), strict=True)
        return Versions(",".join(map("".join, clauses)).removeprefix("=="), max(lows), min(highs))
    if series := _SERIES.fullmatch(text, start):
        return Versions(series[1], *_bounds("==", series[1], is_series=True))
    return None


def _bounds(sign: str, number: str, is_series: bool) -> tuple[_Version, _Version]:
    """As pip reads it, but that "!=" excludes nothing."""
    own, given = _version(number), number.count(".") + 1
    following = _next(own, given if is_series else _PARTS)
    return {
        "==": (own, following),
        "~=": (own, _next(own, max(given - 1, 1))),
        ">=": (own, _BEYOND),
        ">": (following, _BEYOND),
        "<=": (_FIRST, following),
        "<": (_FIRST, own),
        "!=": (_FIRST, _BEYOND),
    }[sign]


def _version(number: str) -> _Version:
    return (*map(int, number.split(".")), *_FIRST)[:_PARTS]


def _next(version: _Version, parts: int) -> _Version:
    """The first one that does not begin with so many of its parts."""
    *kept, last = version[:parts]
    return (*kept, last + 1, *_FIRST)[:_PARTS]
