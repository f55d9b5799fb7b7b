"""Nothing that a caller can edit is handed to the next caller, and nothing outlives its dataset."""

import gc
import pickle
import weakref
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import aplens
from tests.simulate import awkward_pair, load, with_masks

CALLS = {
    "dataset": lambda data: data,
    "evaluate": aplens.evaluate,
    "curve": lambda data: aplens.evaluate(data).curve("dog"),
    "matches": lambda data: aplens.evaluate(data).matches("dog"),
    "matches_at": lambda data: aplens.evaluate(data).matches_at(0.5),
    "sweep": aplens.sweep,
    "error types": aplens.error_types,
    "explain": lambda data: aplens.explain(data, "voc2007", "coco"),
    "identify": lambda data: aplens.identify(data, "30"),
    "check": aplens.check,
    "compare": lambda data: aplens.compare(data, data, samples=3),
}


def editable_parts(value, path, seen):
    """Every list, dict, frame and writable array that public attributes lead to."""
    if id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, list | dict | pd.DataFrame | pd.Series) or (
        isinstance(value, np.ndarray) and value.flags.writeable
    ):
        yield path, value
    if isinstance(value, list | tuple):
        for part in value:
            yield from editable_parts(part, f"{path}[]", seen)
    if type(value).__module__.startswith("aplens"):
        kind = type(value)
        properties = [
            name for name in dir(kind) if isinstance(getattr(kind, name), property | cached_property)
        ]
        for name in [*getattr(value, "__dict__", ()), *properties]:
            if not name.startswith("_"):
                yield from editable_parts(getattr(value, name), f"{path}.{name}", seen)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("masks", [False, True])
def test_two_callers_share_nothing_that_can_be_edited(call, masks):
    data = pickle.loads(pickle.dumps(load(*with_masks(*awkward_pair(1), True), masks=masks)))
    first, second = (list(editable_parts(CALLS[call](data), call, {})) for _ in range(2))

    def are_one(a, b):
        return a is b or (isinstance(a, np.ndarray) and np.shares_memory(a, b))

    assert [path for (path, a), (_, b) in zip(first, second, strict=True) if are_one(a, b)] == []


def test_an_edit_of_a_sweep_is_refused(scenes):
    with pytest.raises(ValueError, match="read-only"):
        aplens.sweep(scenes).fp[:] = 0


def test_cached_results_are_freed_with_their_dataset():
    data = load(*awkward_pair(1))
    for call in CALLS.values():
        call(data)
    alive = weakref.ref(data)
    del data
    gc.collect()
    assert alive() is None
