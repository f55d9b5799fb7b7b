"""Reads a typed name, such as "Ultralytics==8.3.40", as a tool and a version."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from aplens._util.errors import InputError
from aplens.protocols.tools import AMBIGUOUS, TOOLS, Release, Tool

_MOST_LETTERS = 80
_USUAL = ("coco", "ultralytics", "voc2007", "voc2012")

# What may follow a name: a version, with whatever a package adds to it, as in "1.4.0.post0" or "0.6+cu118".
_VERSION = re.compile(
    r"(?:[\s_@=:-]*(?:v|version)\s*|[\s_@=:-]+|(?<=[a-z]))(?P<number>[0-9]+(?:\.[0-9]+)*)"
    r"(?:\.[x*]|\.?(?:a|b|rc|post|dev)[0-9]*)*(?:\+[\w.]+)?"
)
_YOLO_MODEL = re.compile(
    r"(?:ultralytics[\s_/-]*)?(yolo[\s_-]*v?[0-9]+)(?:[nsmlx](?:-(?:seg|pose|obb))?(?:\.pt)?)?"
)
_YOLO_BANNER = re.compile(r"(?:ultralytics\s*)?yolov(8\.[0-9]+\.[0-9]+)")  # how the package named itself


class Named(NamedTuple):
    """A typed name, understood."""

    tool: Tool
    name: str  # as the table of tools spells it
    version: str  # or ""
    release: Release

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def caveat(self) -> str:
        """What the one who typed it should know, as a clause, or ""."""
        if self.release.differs:
            return f"that is only the nearest preset, since {self} {self.release.differs}"
        version_has_decided = self.version and len(self.tool.releases) > 1
        return "" if version_has_decided else self.tool.remark


def _key(name: str) -> str:
    return re.sub(r"^yolov(?=[0-9])", "yolo", re.sub(r"[\W_]", "", name))


_TOOLS = {_key(name): (name, tool) for tool in TOOLS for name in tool.names}
_AMBIGUOUS = {_key(name): meanings for name, meanings in AMBIGUOUS.items()}


def read_name(typed: str) -> Named:
    """Without a version, a name stands for its tool's latest. Raises InputError with the nearest names."""
    return _read(str(typed))


@lru_cache(maxsize=256)
def _read(typed: str) -> Named:
    text, shown = _tidy(typed), f"{typed!r:.{_MOST_LETTERS}}"
    readings = list(_readings(text)) if len(text) <= _MOST_LETTERS else []
    for key, version in readings:
        if key in _TOOLS and (not version or _TOOLS[key][1].has_versions):
            name, tool = _TOOLS[key]
            return Named(tool, name, version, _release(name, tool, version))
        if key in _AMBIGUOUS and not version:
            raise _ambiguous(shown, _AMBIGUOUS[key])
    nearest = _nearest([key for key, _ in readings] or [_key(text[:_MOST_LETTERS])])
    raise InputError(f"There is no preset {shown}. The nearest are: {', '.join(nearest)}.")


def _tidy(typed: str) -> str:
    """Without the marks that come with pasting, and without a YOLO model's size and task."""
    visible = "".join(
        "-" if unicodedata.category(letter) == "Pd" else letter
        for letter in unicodedata.normalize("NFKC", typed)
        if unicodedata.category(letter) != "Cf"
    )
    text = visible.casefold().strip().strip("\"'`“”‘’")  # noqa: RUF001
    if banner := _YOLO_BANNER.fullmatch(text):
        return f"ultralytics {banner[1]}"
    return model[1] if (model := _YOLO_MODEL.fullmatch(text)) else text


def _readings(text: str) -> Iterator[tuple[str, str]]:
    """Each split into a name's key and a version. The longest name is first, as names may end in digits."""
    for end in range(len(text), 0, -1):
        name, version = text[:end], _VERSION.fullmatch(text, end)
        if (version or end == len(text)) and re.fullmatch(r"[\w\s/-]*[^\W_]", name):
            yield _key(name), version["number"] if version else ""


def _release(name: str, tool: Tool, version: str) -> Release:
    """A short version stands for a series, as "8.3" does, which must not span several presets."""
    if not version:
        return tool.releases[-1]
    wanted = _numbers(version)
    begun = [release for release in tool.releases if _numbers(release.since) <= (*wanted, 0, 0)]
    if not begun:
        raise InputError(f"{name} has no version {version}. Its versions start at {tool.releases[0].since}.")
    later = [r for r in tool.releases[len(begun) :] if _numbers(r.since)[: len(wanted)] == wanted]
    presets = dict.fromkeys(release.preset for release in (begun[-1], *later))
    if len(presets) > 1:
        raise _ambiguous(f"{name} {version}", presets, "Give the whole version, or one")
    return begun[-1]


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _ambiguous(shown: str, meanings: Iterable[str], advice: str = "Name one") -> InputError:
    return InputError(f"{shown} can mean more than one evaluator. {advice} of: {', '.join(meanings)}.")


def _nearest(keys: list[str]) -> list[str]:
    """A reading that is a name but for its number comes first, and then the names that are spelled alike."""
    names = [name for key in keys for name in _AMBIGUOUS.get(key, ())]
    alike = get_close_matches(keys[-1], _TOOLS, cutoff=0.5)
    names += (_TOOLS[key][0] for key in (*keys, *alike) if key in _TOOLS)
    return list(dict.fromkeys(names or _USUAL))
