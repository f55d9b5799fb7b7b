"""Results that are computed once and handed to every caller, and so must be read-only."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import is_dataclass
from functools import cached_property, wraps
from threading import Lock
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from aplens._util import limits

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_lock = Lock()
_caches: list[WeakKeyDictionary[Any, dict[Hashable, tuple[Any, int]]]] = []
_shared_caches: list[WeakKeyDictionary[Any, dict[Hashable, tuple[Any, int]]]] = []
_LARGE_BYTES = 2**18


def _arrays_in(value: object) -> Iterator[np.ndarray]:
    """Those in its tuples and dataclasses too."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple) and value and not isinstance(value[0], str):  # a tuple of names can be long
        for part in value:
            yield from _arrays_in(part)
    elif is_dataclass(value) and type(value).__eq__ is object.__eq__:  # one that compares by value has none
        for part in vars(value).values():
            yield from _arrays_in(part)


def _freeze(value: object) -> int:
    """Returns the bytes that its arrays take."""
    size = 0
    for array in _arrays_in(value):
        array.flags.writeable = False
        size += array.nbytes
    return size


def frozen(value: Result) -> Result:
    """The same value, with every array in it made read-only."""
    _freeze(value)
    return value


def cached(
    keep: int, shared: bool = False
) -> Callable[
    [Callable[Concatenate[Owner, Arguments], Result]], Callable[Concatenate[Owner, Arguments], Result]
]:
    """Keep a function's last `keep` results, frozen, for as long as its first argument lives.

    Very large ones are dropped sooner, before the next is computed. A result must not refer
    to that argument, or neither would ever be freed. `shared` marks a stage for `share_stages`.
    """

    def decorate(
        function: Callable[Concatenate[Owner, Arguments], Result],
    ) -> Callable[Concatenate[Owner, Arguments], Result]:
        by_owner: WeakKeyDictionary[Any, dict[Hashable, tuple[Result, int]]] = WeakKeyDictionary()
        _caches.append(by_owner)
        if shared:
            _shared_caches.append(by_owner)

        @wraps(function)
        def look_up(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            key = (args, tuple(kwargs.items()))
            with _lock:
                results = by_owner.setdefault(owner, {})
                if key in results:
                    results[key] = results.pop(key)
                    return results[key][0]
                while len(results) >= keep or sum(size for _, size in results.values()) > limits.CACHED_BYTES:
                    del results[next(iter(results))]
            result = function(owner, *args, **kwargs)
            size = _freeze(result)
            with _lock:
                results[key] = result, size
            return result

        return look_up

    return decorate


def share_stages(owner: object, twin: object) -> None:
    """From now on both have one set of results of the `shared` stages, which read nothing that differs."""
    with _lock:
        for by_owner in _shared_caches:
            by_owner[twin] = by_owner.setdefault(owner, {})


def forget_large(owner: object) -> None:
    """Drop the stages that are kept for it. Small results, such as scores and findings, stay."""
    with _lock:
        for results in (by_owner.get(owner, {}) for by_owner in _caches):
            for key in [key for key, (_, size) in results.items() if size > _LARGE_BYTES]:
                del results[key]


def frozen_property(method: Callable[[Any], Result]) -> "cached_property[Result]":
    """A `cached_property` whose arrays are read-only."""
    return cached_property(wraps(method)(lambda self: frozen(method(self))))
