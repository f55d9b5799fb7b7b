"""The further fields of a ground truth. Loading only packs their text; it is parsed if someone slices."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from aplens._util import limits
from aplens.data.attributes import Attributes, Column, Deferred, as_text
from aplens.data.instances import WRITTEN_ID
from aplens.formats.side import NUMBER, Numbering, class_numbering

NOTHING = ("", "nan", "NaN", "NA", "None", "null")  # as programs write a missing value

_BETWEEN = b"\0"  # neither JSON nor a table holds it
_LONGEST_JSON = 2000  # a longer value is cut down to its fields at once
_NO_LIST = re.compile(rb"(?:\A|\0)[^[\0]")
_NO_NUMBER = {word.lower() for word in NOTHING} | {"n/a", "#n/a", "-", "inf", "-inf"}
_NUMBER = re.compile(rf"\+?{NUMBER}|-?\.\d++")
_CODE = re.compile(r"0\d+|\d{16,}")  # as a number, it would lose digits
_GROUPED = re.compile(r"[^,]*|-?[1-9]\d{0,2}(,\d{3})+")


class FieldRows:
    """Gathers a dict of fields for each row."""

    def __init__(self, are_wanted: bool) -> None:
        self._are_wanted, self._text = are_wanted, bytearray()

    def add(self, fields: Mapping[str, object] | None) -> None:
        if self._are_wanted:
            self._text += msgspec.json.encode(_single_values(fields)) + _BETWEEN if fields else _BETWEEN

    def attributes(self) -> Attributes:
        if not self._text.strip(_BETWEEN):
            return {}
        return Deferred(_json_columns, {"": zlib.compress(self._text[:-1], 1)})


def json_fields(columns: Iterable[tuple[str, Sequence[Any]]]) -> Attributes:
    """From each key's values as raw JSON, which is empty in a row that lacks the key."""
    packed = {}
    for key, values in columns:
        if max(map(len, values), default=0) > _LONGEST_JSON:
            values = [raw if len(raw) <= _LONGEST_JSON else _cut_down(bytes(raw)) for raw in values]
        if _NO_LIST.search(text := _BETWEEN.join(values)):
            packed[key] = zlib.compress(text, 1)
    return Deferred(_json_columns, packed) if packed else {}


def text_fields(columns: Mapping[str, Iterable[str]]) -> Attributes:
    """From a table's cells."""
    packed = {name: zlib.compress("\0".join(cells).encode(), 1) for name, cells in columns.items()}
    return Deferred(_text_columns, packed) if packed else {}


def json_value(raw: bytes | msgspec.Raw) -> Any:
    """None for what cannot be decoded, since a field never stops the loading."""
    try:
        return msgspec.json.decode(raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        try:  # it takes more, such as a number beyond the range of a float
            return json.loads(bytes(raw)) if b"\\u" not in bytes(raw) else None
        except (ValueError, RecursionError):
            return None


def json_dict(raw: bytes | msgspec.Raw) -> dict[str, Any]:
    return value if raw and isinstance(value := json_value(raw), dict) else {}


def without(fields: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """`names`, in lower case, are those that a reader has another use for."""
    return {name: value for name, value in fields.items() if name.lower() not in names}


def _single_values(fields: Mapping[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in fields.items()
        if (
            len(value) <= limits.FIELD_CHARACTERS
            if isinstance(value, str)
            else isinstance(value, int | float)
        )
    }


def _cut_down(raw: bytes) -> bytes:
    return msgspec.json.encode(_single_values(json_dict(raw))) if raw.startswith(b"{") else b""


def _distinct(packed: bytes) -> tuple[list[Any], np.ndarray]:
    """The values that occur, and which of them each row has. Most fields have a few."""
    numbering = Numbering(lambda value: value)
    codes = numbering.of(zlib.decompress(packed).split(_BETWEEN))
    return list(numbering.seen), codes


def _text_columns(packed: Mapping[str, bytes]) -> Attributes:
    distinct = ((name, *_distinct(text)) for name, text in packed.items())
    return _typed((name, [cell.decode() for cell in cells], codes) for name, cells, codes in distinct)


def _json_columns(packed: Mapping[str, bytes]) -> Attributes:
    """A key of a dict goes by its own name, or as `dict.key` if that is taken."""

    def columns() -> Iterator[tuple[str, list[Any], np.ndarray]]:
        taken = set(packed)
        for key, text in packed.items():
            raws, codes = _distinct(text)
            values = list(map(json_value, raws))
            yield key, values, codes
            dicts = [value if isinstance(value, dict) else {} for value in values]
            for inner, _ in Counter(name for own in dicts for name in own).most_common(limits.FIELDS):
                name = f"{key}.{inner}" if inner in taken else inner
                taken.add(name)
                yield name, [own.get(inner) for own in dicts], codes

    return _typed(columns())


def _typed(columns: Iterable[tuple[str, Sequence[object], np.ndarray]]) -> Attributes:
    """From each field's name, its distinct values and each row's position among them."""
    fields: dict[str, Column] = {}
    for name, values, codes in columns:
        texts = [
            text if text and len(text) <= limits.FIELD_CHARACTERS else None for text in map(as_text, values)
        ]
        if any(texts) and name not in ("", WRITTEN_ID) and len(fields) < limits.FIELDS:
            fields[name] = _column(texts)[codes]
    return fields


def _column(texts: Sequence[str | None]) -> Column:
    """Tools write numbers and flags as text too. A word such as NA is a gap only among those."""
    stated = [None if text is None or text.lower() in _NO_NUMBER else text.lower() for text in texts]
    given = list(filter(None, stated))
    if given and set(given) <= {"true", "false"}:
        return np.array(stated, object) if None in stated else np.array(stated) == "true"
    if given and _are_numbers(given):
        numbers = np.array([float(text.replace(",", ".")) if text else np.nan for text in stated])
        return np.where(np.isfinite(numbers), numbers, np.nan)
    spellings = class_numbering()  # Night and night are one, as in a class's name
    codes = [text and spellings[text] for text in texts]
    first = list(map(str, spellings.seen))
    return np.array([first[code] if isinstance(code, int) else None for code in codes], object)


def _are_numbers(texts: Sequence[str]) -> bool:
    """Where a comma could be a decimal mark or a thousands separator, they stay text."""
    joined = "".join(texts)
    if "," in joined and ("." in joined or all(map(_GROUPED.fullmatch, texts))):
        return False
    return all(_NUMBER.fullmatch(text.replace(",", ".")) and not _CODE.fullmatch(text) for text in texts)
