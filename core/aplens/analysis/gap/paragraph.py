"""The gap between two pipelines in a few sentences, fit for an e-mail."""

from collections.abc import Sequence
from typing import NamedTuple

from aplens._util import words
from aplens.analysis.gap.change import Names
from aplens.analysis.gap.step import Step
from aplens.checks import check
from aplens.data import Dataset

_MOSTLY = 0.6
# From this difference on, the weaker side's files are checked before its model is blamed.
_SUSPICIOUS = 0.02
_PARTIAL = ("partial_results", "unrelated_files")


class Part(NamedTuple):
    steps: list[Step]
    size: int  # in the last digit that is printed; positive along the gap

    @property
    def is_models(self) -> bool:
        return self.steps[0].source == "detections"

    def __str__(self) -> str:
        source, largest = self.steps[0].source, max(self.steps, key=lambda step: abs(step.delta))
        if source == "export":
            return largest.cause
        if len(self.steps) == 1:
            return f"the {source} ({largest.cause})"
        is_most = abs(largest.delta) >= _MOSTLY * sum(abs(step.delta) for step in self.steps)
        return f"the {source} (mostly {largest.cause})" if is_most else f"the {source}"


def parts_of(steps: Sequence[Step]) -> list[list[Step]]:
    """Each source is one part, but each export setting is named by itself."""
    parts: dict[str, list[Step]] = {}
    for step in steps:
        parts.setdefault(step.rule if step.source == "export" else step.source, []).append(step)
    return list(parts.values())


def paragraph(gap: int, parts: Sequence[Part], digits: int, models: Step | None, names: Names) -> str:
    def points(size: int) -> str:
        return f"{abs(size) / 10**digits:.{digits}f}"

    others = sorted((part for part in parts if not part.is_models), key=lambda part: -abs(part.size))
    along, against = [part for part in others if part.size > 0], [part for part in others if part.size < 0]
    shares = _listed([f"{points(p.size)} {'come from' if p is along[0] else 'from'} {p}" for p in along])
    if len(along) == 1 and along[0].size == gap and not against:
        causes = f"All {points(gap)} points come from {along[0]}"
    elif along and sum(part.size for part in along) <= gap:
        causes = f"Of the {points(gap)} points, {shares}"
    else:
        causes = f"The gap is {points(gap)} points" + (f": {shares}" if along else "")
    if against:
        causes += "; the other way, " + _listed(
            [f"{points(p.size)} {'come from' if p is against[0] else 'from'} {p}" for p in against]
        )
    sentences = [f"{causes}."] if along or against else []
    size = next((part.size for part in parts if part.is_models), 0)
    return " ".join(
        [*sentences, _models(models, points(size) if size else "", digits, names, bool(sentences))]
    )


def _listed(items: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _models(step: Step | None, size: str, digits: int, names: Names, follows_causes: bool) -> str:
    if step is None or step.comparison is None:
        return "The detections are otherwise the same." if follows_causes else "The detections are the same."
    if not size:
        return "The models are level."
    models = step.comparison
    lead = f"The models differ by {size} in favour of {names[models.direction > 0]}"
    behind = (step.after, step.before)[models.direction > 0].data
    if abs(step.delta) >= _SUSPICIOUS and (titles := _mistakes(behind)):
        return (
            f"The detections differ by {size}, but that is not the models' difference until the files of "
            f"{names[models.direction < 0]} are mended: {words.some(titles)}."
        )
    if not len(models.deltas):
        return f"{lead}."
    verdict = "more than noise" if models.significant else "within noise"
    low, high = sorted(models.direction * end for end in models.interval)
    return f"{lead}, which is {verdict} (95% interval {words.interval(low, high, digits)})."


def _mistakes(data: Dataset) -> list[str]:
    """Findings that make a model look worse than it is."""
    return [
        f.title[0].lower() + f.title[1:]
        for f in check(data)
        if f.severity == "error" or (f.serious and f.code in _PARTIAL)
    ]
