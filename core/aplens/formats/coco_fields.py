"""The keys of COCO's images and annotations beyond the standard ones, read in the same pass as those."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from types import GenericAlias
from typing import Any, TypeVar

import msgspec

from aplens._util import limits
from aplens._util.errors import InputError
from aplens.data.attributes import Attributes
from aplens.formats.fields import json_fields
from aplens.formats.json_text import decode_json

File = TypeVar("File", bound=msgspec.Struct)
Rows = Mapping[str, type[msgspec.Struct]]  # the type of the rows in each of a file's lists

_FURTHER = "further_"
_KEY = re.compile(r'[^"\\\x00-\x1f\ud800-\udfff]+')  # as msgspec allows them
_START_OF_ROWS = re.compile(r"\s*:\s*\[\s*(?=\{)")
_row_keys = msgspec.json.Decoder(dict[str, msgspec.Raw])


def decode_with_fields(text: str, kind: type[File], rows: Rows, where: str) -> File:
    """Each row also keeps its further keys, undecoded, for `fields_of`.

    In most files the first row has every key. Only where it has not are all rows searched.
    """

    def decoded(keys: Mapping[str, Iterable[str]], are_all: bool) -> File:
        lists = tuple(
            (name, _extended(row, _further(keys[name], row), are_all)) for name, row in rows.items()
        )
        file: File = decode_json(text, _with_lists(kind, lists), "COCO", where)
        return file

    with suppress(InputError):
        return decoded({name: _first_keys(text, name) for name in rows}, are_all=True)
    return decoded(_all_keys(text, rows), are_all=False)


def fields_of(rows: Sequence[msgspec.Struct], unwanted: Collection[str] = ()) -> Attributes:
    names = msgspec.structs.fields(rows[0]) if rows else ()
    return json_fields(
        {
            own.encode_name: map(attrgetter(own.name), rows)
            for own in names
            if own.name.startswith(_FURTHER) and own.encode_name not in unwanted
        }
    )


def _first_keys(text: str, name: str) -> Iterable[str]:
    for found in re.finditer(f'"{name}"', text):
        if start := _START_OF_ROWS.match(text, found.end()):
            with suppress(ValueError, RecursionError):
                return list(json.JSONDecoder().raw_decode(text, start.end())[0])
            break
    return ()


def _all_keys(text: str, names: Iterable[str]) -> dict[str, list[str]]:
    """The commonest first. A fault is passed over, for the reading itself to name."""
    counts = {name: Counter[str]() for name in names}
    with suppress(InputError):
        kind = msgspec.defstruct("Lists", [(name, list[msgspec.Raw], []) for name in counts])
        file = decode_json(text, kind, "COCO", "")
        for name, keys in counts.items():
            for row_keys, uses in Counter(map(_keys_of, getattr(file, name))).items():
                keys.update(dict.fromkeys(row_keys, uses))
    return {name: [key for key, _ in keys.most_common()] for name, keys in counts.items()}


def _keys_of(row: msgspec.Raw) -> tuple[str, ...]:
    try:
        return tuple(_row_keys.decode(row))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return ()


def _further(keys: Iterable[str], row: type[msgspec.Struct]) -> tuple[str, ...]:
    return tuple(key for key in keys if key not in row.__struct_fields__ and _KEY.fullmatch(key))[
        : limits.FIELDS
    ]


@lru_cache(16)
def _extended(row: type[msgspec.Struct], keys: tuple[str, ...], are_all: bool) -> Any:
    names = {f"{_FURTHER}{k}": key for k, key in enumerate(keys)}
    further = [(name, msgspec.Raw, msgspec.Raw()) for name in names]
    return msgspec.defstruct(row.__name__, further, bases=(row,), rename=names, forbid_unknown_fields=are_all)


@lru_cache(16)
def _with_lists(kind: type[msgspec.Struct], lists: tuple[tuple[str, Any], ...]) -> Any:
    """A list that may be missing or null stays so."""
    optional = {own.name for own in msgspec.structs.fields(kind) if own.default is None}
    fields: Any = [
        (name, GenericAlias(list, row) | None, None)
        if name in optional
        else (name, GenericAlias(list, row), [])
        for name, row in lists
    ]
    return msgspec.defstruct(kind.__name__, fields, bases=(kind,))
