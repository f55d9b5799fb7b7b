"""What one step of a gap changes, in words."""

from typing import Literal, NamedTuple

from aplens._util.arrays import Ints
from aplens.data import Dataset
from aplens.engine import Evaluation
from aplens.protocols import rules

Source = Literal["ground truth", "export", "detections", "evaluator"]
Names = tuple[str, str]  # of the two pipelines


class Touched(NamedTuple):
    """Rows that a change of data is about."""

    kind: Literal["objects", "detections"]
    side: Literal["before", "after", "both"]  # of the step: the dataset that has these rows
    rows: Ints
    note: str


class Change(NamedTuple):
    source: Source
    rule: str  # no two steps of a bridge share it
    title: str
    values: tuple[str, str]
    sentence: str  # what this kind of change is
    cause: str  # completes "The gap comes from ..."
    evidence: str = ""  # why it is claimed of these files
    touched: tuple[Touched, ...] = ()


class Move(NamedTuple):
    """The next dataset on the way from one pipeline to the other."""

    data: Dataset
    change: Change | None = None  # None where only the numbering changes, which moves no figure
    is_certain: bool = True  # False for a difference that is known only by its effect


def rule_change(rule: str, before: Evaluation, after: Evaluation) -> Change:
    old, new, about = getattr(before.protocol, rule), getattr(after.protocol, rule), rules.RULES[rule]
    lacks_ramp = "ramp" in (old, new) and not (before.recall_by_threshold < 1).any()  # every object is found
    values = rules.describe(rule, old), rules.describe(rule, new)
    cause = about.cause if lacks_ramp else rules.cause(rule, old, new)
    return Change("evaluator", rule, about.title, values, about.sentence, cause)
