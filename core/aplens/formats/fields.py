"""The further fields of a ground truth. Loading only packs their text; it is parsed if someone slices."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from aplens._util import limits
from aplens.data.attributes import Attributes, Column, Deferred, as_text
from aplens.data.instances import WRITTEN_ID
from aplens.formats.side import Numbering, class_numbering, loosely

NOTHING = ("", "nan", "NaN", "NA", "None", "null")  # as programs write a missing value

_BETWEEN = b"\0"  # neither JSON nor a table holds it
_LONGEST_JSON = 2000  # a longer value is cut down to its fields at once
_NO_LIST = re.compile(rb"(?:\A|\0)[^[\0]")
_NO_NUMBER = re.compile("|".join([*NOTHING, "#?n/a", "-", "-?inf(inity)?", r"#[a-z/0]+[!?]"]), re.IGNORECASE)
_NUMBER = r"[-+]?(([1-9]\d?\d?([{grouping}]\d\d\d)+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
_CODE = re.compile(r"0\d+|\d{16,}")  # as a number, it would lose digits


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


def json_fields(columns: Mapping[str, Iterator[Any]]) -> Attributes:
    """From each key's values as raw JSON, which is empty in a row that lacks the key."""
    packed = {key: text for key, values in columns.items() if (text := _packed_json(values))}
    return Deferred(_json_columns, packed) if packed else {}


def _packed_json(values: Iterator[Any]) -> bytes | None:
    """None if all are lists. It goes a piece at a time, to take no memory."""
    packer, pieces, has_field = zlib.compressobj(1), list[bytes](), False
    while raws := list(islice(values, 2000)):
        if max(map(len, raws)) > _LONGEST_JSON:
            raws = [raw if len(raw) <= _LONGEST_JSON else _cut_down(bytes(raw)) for raw in raws]
        text = _BETWEEN.join(raws)
        has_field = has_field or bool(_NO_LIST.search(text))
        pieces.append(packer.compress(_BETWEEN + text if pieces else text))
    return b"".join([*pieces, packer.flush()]) if has_field else None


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
    plain = (loosely(text or "").replace("−", "-") for text in texts)
    stated = [None if _NO_NUMBER.fullmatch(text) else text for text in plain]
    given = list(filter(None, stated))
    if given and set(given) <= {"true", "false"}:
        return np.array(stated, object) if None in stated else np.array(stated) == "true"
    if numbers := _numbers(given):
        column = np.full(len(stated), np.nan)
        column[list(map(bool, stated))] = numbers
        return np.where(np.isfinite(column), column, np.nan)
    spellings = class_numbering()  # Night and night are one, as in a class's name
    codes = [text and spellings[text] for text in texts]
    first = list(map(str, spellings.seen))
    return np.array([first[code] if isinstance(code, int) else None for code in codes], object)


def _numbers(texts: Sequence[str]) -> list[float] | None:
    """None unless all are numbers, and it is plain whether a comma is their decimal mark."""
    if any(map(_CODE.fullmatch, texts)):
        return None
    readings = [
        [float(re.sub(f"[{grouping}]", "", text).replace(mark, ".")) for text in texts]
        for mark, grouping in ((".", ", '"), (",", ". '"))
        if all(map(re.compile(_NUMBER.format(mark=mark, grouping=grouping)).fullmatch, texts))
    ]
    is_ambiguous = len(readings) == 2 and any("," in text for text in texts)
    return readings[0] if readings and not is_ambiguous else None
