"""`explain`: evaluate each stop on the way from one number to the other."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from aplens._util import words
from aplens._util.errors import InputError
from aplens.analysis.bootstrap import SAMPLES
from aplens.analysis.figure import Figure
from aplens.analysis.gap.bridge import Bridge
from aplens.analysis.gap.change import Move, Names, rule_change
from aplens.analysis.gap.pipelines import way_between
from aplens.analysis.gap.step import Step
from aplens.data import Dataset, Key
from aplens.engine import COCO_SIZES, Evaluation, evaluate
from aplens.protocols.presets import in_words, preset_name, resolve
from aplens.protocols.protocol import IoU, Protocol

# A step that is left out may move the figure no more than the order of a short sum does.
_UNSEEN = 1e-14


def explain(
    data: Dataset,
    start: str | Protocol,
    end: str | Protocol,
    iou: IoU | None = None,
    *,
    other: Dataset | None = None,
    figure: str = "AP",
    class_name: Key | None = None,
    names: Names = ("A", "B"),
    presets: Names = ("", ""),
    samples: int = SAMPLES,
) -> Bridge:
    """Account for the gap between two evaluators, or two whole pipelines, by one change at a time.

    Args:
        data: the ground truth and the detections.
        start: a preset's name or a `Protocol`, under which `data` gives the first number.
        end: another, which gives the second.
        iou: one IoU threshold or several, for both. With None, each keeps its own.
        other: the files of the second number, if they are not `data`. Their ground truth may differ too.
        figure: one of COCO's figures, such as "APs", "AP50" or "AR100".
        class_name: one class's figure in place of the mean.
        names: what to call `data` and `other` in sentences.
        presets: where `start` or `end` is a `Protocol`, the preset that it was made from. Sentences name
            that, with each changed rule. Without one they name the nearest preset.
        samples: how many resamples give the interval of the two models' difference.

    Returns:
        A step for each thing that differs, with what it is worth.

    Example:
        >>> print(aplens.explain(data, "ultralytics-8.4.36", "ultralytics-8.4.175").headline)
        All 5.9 points come from crediting recall that was never reached.
        >>> bridge = aplens.explain(data, "coco", "coco", other=aplens.ScoreCut(0.5)(other), samples=200)
        >>> {step.source: round(step.delta, 3) for step in bridge.steps}
        {'export': -0.031, 'detections': -0.043}
    """
    wanted = Figure.named(figure, data, class_name)
    origin, target = (wanted.rules(resolve(side, iou, data.geometry.key)) for side in (start, end))
    first = evaluate(data, origin)
    steps: list[Step] = []
    if other is not None:
        way = way_between(data, other, names)
        if wanted.class_name is not None:
            if wanted.class_name not in way.renamed:
                raise InputError(f"The ground truth of {names[1]} has no class {wanted.class_name!r}.")
            wanted = replace(wanted, other_name=way.renamed[wanted.class_name])
        steps += _data_steps(first, way.moves, wanted, samples)
    last = evaluate(data if other is None else other, origin)
    steps += _rule_steps(last, target, wanted)
    stops = [first, evaluate(last.data, target), *(step.after for step in steps)]
    undefined = next(filter(None, map(wanted.why_undefined, stops)), None)
    is_shared = (origin.thresholds, first.similarity) == (target.thresholds, stops[1].similarity)
    at = f"{first.similarity} {words.thresholds(origin.thresholds)}" if is_shared else ""
    evaluators = _evaluator(start, presets[0], first, wanted), _evaluator(end, presets[1], stops[1], wanted)
    ends = wanted.of(first), wanted.of(stops[1])
    return Bridge(*ends, steps, undefined, wanted, None if other is None else names, at, evaluators)


def _evaluator(given: str | Protocol, preset: str, result: Evaluation, figure: Figure) -> str:
    """A size that the figure's name states is no changed rule."""
    rules = replace(result.protocol, size="all") if figure.suffix in COCO_SIZES else result.protocol
    return in_words(rules, result.data.geometry.key, preset_name(given) if isinstance(given, str) else preset)


def _data_steps(first: Evaluation, moves: Iterable[Move], figure: Figure, samples: int) -> Iterator[Step]:
    current = first.data
    for move in moves:
        if move.change:
            before, after = (evaluate(data, first.protocol) for data in (current, move.data))
            step = Step(move.change, before, after, figure=figure, samples=samples)
            if move.is_certain or abs(step.delta) > _UNSEEN:
                yield step
        current = move.data


def _rule_steps(first: Evaluation, target: Protocol, figure: Figure) -> Iterator[Step]:
    current = first
    for rule in first.protocol.differences(target):
        change = {rule: getattr(target, rule)}
        following = evaluate(first.data, replace(current.protocol, **change))
        alone = figure.of(evaluate(first.data, replace(first.protocol, **change))) - figure.of(first)
        yield Step(rule_change(rule, current, following), current, following, alone, figure)
        current = following
