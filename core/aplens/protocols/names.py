"""Reads a typed name, such as "Ultralytics==8.3.40", as a tool and its versions."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from aplens._util.errors import InputError
from aplens.protocols.tools import AMBIGUOUS, PACKAGES, TOOLS, Release, Tool
from aplens.protocols.versions import Versions, read_versions

_MOST_LETTERS = 80
_USUAL = ("coco", "ultralytics", "voc2007", "voc2012")

_BESIDE_A_REQUIREMENT = re.compile(r"\[[\w\s,-]{1,80}\]|(?:;\s*(?:python|sys|platform|os|extra)|\s#).*")
_YOLO_MODEL = re.compile(
    r"(?:ultralytics[\s_/-]*)?(yolo[\s_-]*v?[0-9]+)(?:[nsmlx](?:-(?:seg|pose|obb))?(?:\.pt)?)?"
)
_D_FINE_MODEL = re.compile(r"(d-?fine)[\s_-]*[nsmlx]")
_YOLO_BANNER = re.compile(r"(?:ultralytics\s*)?yolov(8\.[0-9]+\.[0-9]+)")  # how the package named itself


class Named(NamedTuple):
    """A typed name, understood."""

    tool: Tool
    name: str  # as the table of tools spells it
    version: str  # one, a series or a range; or ""
    release: Release  # the newest among those versions
    spans_rules: bool = False  # whether older ones among them have other rules

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def caveat(self) -> str:
        """What the one who typed it should know, as a clause, or ""."""
        version_has_decided = self.version and len(self.tool.releases) > 1
        return self.doubt or ("" if version_has_decided else self.tool.remark)

    @property
    def doubt(self) -> str:
        """Why the preset may not give the tool's number, as a clause, or ""."""
        clauses = []
        if self.release.differs:
            clauses.append(f"that is only the nearest preset, since {self} {self.release.differs}")
        if self.spans_rules:
            clauses.append(
                f"versions before {self.release.since} have other rules, so give the whole version if yours "
                "is older"
            )
        return "; ".join(clauses)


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
    for key, versions in readings:
        name, tool = _TOOLS.get(PACKAGES.get(key, key) if versions else key, ("", None))
        if tool and not versions:
            return Named(tool, name, "", tool.releases[-1])
        if tool and versions and tool.has_versions:
            return _newest(tool, name, versions)
        if key in _AMBIGUOUS and not versions:
            meanings = ", ".join(_AMBIGUOUS[key])
            raise InputError(f"{shown} can mean more than one evaluator. Name one of: {meanings}.")
    nearest = _nearest([key for key, _ in readings] or [_key(text[:_MOST_LETTERS])])
    raise InputError(f"There is no preset {shown}. The nearest are: {', '.join(nearest)}.")


def _tidy(typed: str) -> str:
    """Without what comes with pasting, and without a model's size and task."""
    visible = "".join(
        "-" if unicodedata.category(letter) == "Pd" else letter
        for letter in unicodedata.normalize("NFKC", typed)
        if unicodedata.category(letter) != "Cf"
    )
    text = visible.casefold().strip().strip("\"'`“”‘’")  # noqa: RUF001
    text = _BESIDE_A_REQUIREMENT.sub("", text).strip()
    if banner := _YOLO_BANNER.fullmatch(text):
        return f"ultralytics {banner[1]}"
    return model[1] if (model := _YOLO_MODEL.fullmatch(text) or _D_FINE_MODEL.fullmatch(text)) else text


def _readings(text: str) -> Iterator[tuple[str, Versions | None]]:
    """Each split into a name's key and versions. The longest name is first, as names may end in digits."""
    for end in range(len(text), 0, -1):
        name, versions = text[:end], read_versions(text, end)
        if (versions or end == len(text)) and re.fullmatch(r"[\w\s/-]*[^\W_]", name):
            yield _key(name), versions


def _newest(tool: Tool, name: str, versions: Versions) -> Named:
    starts = [release.since for release in tool.releases]
    among = [
        release
        for release, since, until in zip(tool.releases, starts, [*starts[1:], None], strict=True)
        if versions.meet(since, until)
    ]
    if not among:
        first = f" Its versions start at {starts[0]}." if starts[0] != "0" else ""
        raise InputError(f"{name} has no version {versions.text}.{first}")
    return Named(tool, name, versions.text, among[-1], spans_rules=len(among) > 1)


def _nearest(keys: list[str]) -> list[str]:
    """A reading that is a name but for its number comes first, and then the names that are spelled alike."""
    names = [name for key in keys for name in _AMBIGUOUS.get(key, ())]
    alike = get_close_matches(keys[-1], _TOOLS, cutoff=0.5)
    names += (_TOOLS[key][0] for key in (*keys, *alike) if key in _TOOLS)
    return list(dict.fromkeys(names or _USUAL))
