"""What became of every file and row that loading met: it was used, or left out for a reason."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from aplens._util import words

Severity = Literal["error", "warning", "note"]

_EXAMPLES = 4


@dataclass(frozen=True)
class Used:
    """What one side was read from."""

    side: str
    path: str
    files: int
    rows: int

    def __str__(self) -> str:
        noun = "detection" if self.side == "results" else "object"
        return f"{words.count(self.rows, noun)} from {words.count(self.files, 'file')} in {self.path}"


@dataclass(frozen=True)
class LeftOut:
    """Files, rows or images that were left out for one reason."""

    noun: str
    count: int
    reason: str
    examples: tuple[str, ...]
    severity: Severity  # a note only where nothing is lost, or where the user or their files asked for it
    side: str = ""

    def __str__(self) -> str:
        more = " and others" if self.count > len(self.examples) else ""
        return f"{words.count(self.count, self.noun)} ({words.some(self.examples)}{more}): {self.reason}"


@dataclass(frozen=True)
class Account:
    """The whole of it. `lines` gives it in words."""

    used: tuple[Used, ...] = ()
    helpers: tuple[str, ...] = ()  # files that gave class names, image lists or sizes, and the pictures
    left_out: tuple[LeftOut, ...] = ()

    def lines(self) -> list[tuple[str, str, str]]:
        """Each entry's side, whether it was used, and what it is."""
        return [
            *((entry.side, "used", str(entry)) for entry in self.used),
            *(("both", "used", helper) for helper in self.helpers),
            *((entry.side, "left out", str(entry)) for entry in self.left_out),
        ]


class Omissions:
    """Gathers what is left out, into one `LeftOut` for each reason."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str, str], LeftOut] = {}

    def add(
        self,
        noun: str,
        reason: str,
        examples: Iterable[object],
        severity: Severity = "note",
        count: int | None = None,
    ) -> None:
        """`examples` names each of them, unless a `count` says that there are more."""
        names = list(examples)
        if count := len(names) if count is None else count:
            known = self._entries.get((noun, reason, severity)) or LeftOut(noun, 0, reason, (), severity)
            shown = dict.fromkeys([*known.examples, *map(str, names[:_EXAMPLES])])
            self._entries[noun, reason, severity] = replace(
                known, count=known.count + count, examples=tuple(shown)[:_EXAMPLES]
            )

    def entries(self) -> tuple[LeftOut, ...]:
        return tuple(self._entries.values())
