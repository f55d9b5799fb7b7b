"""JSON into typed structs, with errors that name the place, for the formats that are written in it."""

import re
from typing import TypeVar

import msgspec

from aplens._util import limits
from aplens._util.errors import InputError
from aplens._util.files import Node, read_text

Decoded = TypeVar("Decoded")

# Patterns for the start of a file.
A_LIST, AN_OBJECT = r"\A\s*\[", r"\A\s*\{"

# Python writes these three words, which are not JSON. Strings are matched too, so that they are skipped.
_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"|(:\s*)?(NaN|-?Infinity)')


def read_json(file: Node, kind: type[Decoded], format: str) -> Decoded:
    return decode_json(read_text(file, limits.JSON_BYTES), kind, format, str(file))


def decode_json(text: str, kind: type[Decoded], format: str, where: str) -> Decoded:
    """A field that is NaN or infinite reads as null, and such a number in a list as a float."""
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except RecursionError:
        raise InputError(
            f"{where}: the JSON is nested far deeper than any {format} file. Check the file."
        ) from None
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        place = re.sub(r"\[(\d+)\]", lambda row: f" row {int(row[1]) + 1}", place.rstrip("`"), count=1)
        where = ", ".join(filter(None, [where, *(part.strip() for part in place.split("."))]))
        raise InputError(
            f"{where}: this is not {format}'s layout. {cause}. Fix it, or export it again."
        ) from None
    except msgspec.DecodeError as error:
        if ("NaN" in text or "Infinity" in text) and (sound := _NOT_FINITE.sub(_as_json, text)) != text:
            return decode_json(sound, kind, format, where)
        raise InputError(_malformed(text, str(error), where)) from None


def _as_json(found: re.Match[str]) -> str:
    return found[0] if not found[2] else f"{found[1]}null" if found[1] else f'"{found[2]}"'


def _malformed(text: str, error: str, where: str) -> str:
    if not text.strip():
        return f"{where}: the file is empty. Results with no detections are written as []."
    if not (at := re.search(r"\(byte (\d+)\)", error)):
        return (
            f"{where}: the JSON ends early, after {len(text):,} characters. The file is truncated: copy or "
            "write it again."
        )
    index = len(text.encode()[: int(at[1])].decode(errors="ignore"))
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    place = f"line {line}, column {column}" if "\n" in text else f"column {column}"
    return (
        f"{where}, {place}: this is not valid JSON, at {text[index : index + 20]!r}. "
        "Fix it, or export it again."
    )
