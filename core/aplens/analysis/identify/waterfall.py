"""From a match to the gap that has its number at one end."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aplens._util.errors import InputError
from aplens.analysis.gap.pipelines import way_between
from aplens.analysis.identify.candidate import Candidate
from aplens.analysis.tables import usual_gap
from aplens.data import Dataset
from aplens.protocols.presets import PRESETS


class Waterfall(NamedTuple):
    """Arguments of `explain`."""

    start: str
    end: str
    class_name: str | None  # as the first pipeline calls it
    ends_at_match: bool = False  # it is of the second pipeline
    is_on_one_run: bool = False


def waterfall_of(match: Candidate, runs: Mapping[str, Dataset], start: str = "", end: str = "") -> Waterfall:
    """On one run, or from the first to the second. The match takes the place of `start` or of `end`.

    Raises InputError, with the reason, if there is none.
    """
    if match.why_no_waterfall:
        raise InputError(match.why_no_waterfall)
    (name, data), *others = runs.items()
    # The user's own files under a changed rule give a number that is to be held against the user's own.
    if not others or (match.pipeline == name and match.changes_rules):
        rivals = (end, next(iter(data.protocols)), "coco", *usual_gap(data))
        rival = _first_for(match, (own for own in rivals if own != match.preset or match.changes_rules))
        return Waterfall(match.preset, rival, match.class_name, is_on_one_run=True)
    ((other_name, other),) = others
    if match.pipeline != other_name:
        return Waterfall(match.preset, _first_for(match, (end, *other.protocols, "coco")), match.class_name)
    class_name = match.class_name
    if class_name is not None:
        renamed = way_between(data, other, (name, other_name)).renamed
        class_name = next((own for own, theirs in renamed.items() if theirs == match.class_name), None)
        if class_name is None:
            raise InputError(f"The ground truth of {name} has no class {match.class_name!r} to compare with.")
    start = _first_for(match, (start, *data.protocols, "coco"))
    return Waterfall(start, match.preset, class_name, ends_at_match=True)


def _first_for(match: Candidate, names: Iterable[str]) -> str:
    """The first preset whose tool scores the match's geometry."""
    return next(name for name in names if name in PRESETS and match.geometry in PRESETS[name].geometries)
