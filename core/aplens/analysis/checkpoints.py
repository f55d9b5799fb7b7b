"""Which runs are checkpoints of one training, going by their names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_UNITS = {
    **dict.fromkeys(("epoch", "ep", "e"), "epoch"),
    **dict.fromkeys(("step", "steps"), "step"),
    **dict.fromkeys(("iteration", "iter", "it"), "iteration"),
    **dict.fromkeys(("checkpoint", "ckpt", "snapshot"), "checkpoint"),
}
# After its unit, as in epoch10 and step=5k. Without one, as the whole name or as in model_0004999.
_COUNT = re.compile(
    rf"(?<![a-z\d])(?P<unit>{'|'.join(_UNITS)})[ _=-]?(?P<count>\d{{1,12}}k?)(?![a-z\d])"
    r"|(?:^|(?<=model_)(?=\d{4}))(?P<bare>\d{1,12}k?)(?=$|/)"
)
_METRIC = re.compile(r"\d*\.\d+")  # trainers write it after the count, as in epoch=3-map=0.41
_UNNUMBERED = re.compile(r"(?<![a-z])(best|last|latest|final)(?![a-z])")


class Training(NamedTuple):
    name: str  # what its checkpoints' names share, with * for the count
    unit: str
    counts: dict[str, int]  # by the run's name, rising


class Checkpoints(NamedTuple):
    trainings: list[Training]
    unnumbered: list[str]  # such as "best" and "last", whose place in the training is not known


def find_checkpoints(names: Iterable[str]) -> Checkpoints | None:
    """None without three, two of them numbered. A number alone makes none: yolov8, seed2, resnet50."""
    names = list(names)
    groups: dict[tuple[str, str], dict[str, int]] = {}
    for name in names:
        if found := list(_COUNT.finditer(text := name.lower())):
            start, last = found[0].start(), found[-1]  # of an epoch and a step, the step is the finer
            starred = _COUNT.sub(_starred, text)
            pattern = starred[:start] + _METRIC.sub("*", starred[start:])
            count = int((last["count"] or last["bare"]).replace("k", "000"))
            groups.setdefault((pattern, _UNITS.get(last["unit"], "checkpoint")), {})[name] = count
    trainings = [
        Training(pattern, unit, dict(sorted(counts.items(), key=lambda item: item[1])))
        for (pattern, unit), counts in groups.items()
        if len(set(counts.values())) == len(counts) > 1
    ]
    numbered = {name for training in trainings for name in training.counts}
    unnumbered = [name for name in names if name not in numbered and _UNNUMBERED.search(name.lower())]
    return Checkpoints(trainings, unnumbered) if trainings and len(numbered) + len(unnumbered) > 2 else None


def _starred(found: re.Match[str]) -> str:
    return found[0].removesuffix(found["count"] or found["bare"]) + "*"
