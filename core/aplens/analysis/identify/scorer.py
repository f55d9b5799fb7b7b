"""The value of any figure under any setting, each computed once."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from aplens._util import words
from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens.analysis.figure import Figure
from aplens.analysis.identify import rates
from aplens.analysis.identify.printed import UNDEFINED
from aplens.analysis.identify.rates import RATES, Values
from aplens.analysis.identify.settings import (
    SWEEPS,
    Change,
    Setting,
    Statistic,
    is_like_ultralytics,
    other_figures,
)
from aplens.analysis.sweep import MATCHING, sweep, without_classes
from aplens.checks import apply_repairs
from aplens.data import Dataset
from aplens.engine import Evaluation, evaluate
from aplens.geometry import GEOMETRIES
from aplens.protocols.protocol import COCO_THRESHOLDS, Protocol


class _Key(NamedTuple):
    name: str
    iou: tuple[float, ...]
    confidence: float | None = None
    pooled: bool = False


@dataclass
class _Known:
    """What is known of one geometry of a run. It holds no dataset, yet spares reading the files again."""

    presets: dict[str, Protocol]
    others: dict[str, list[Statistic]]  # what each preset prints beside mAP
    labels: dict[str, int]
    values: dict[tuple[Any, ...], Values] = field(default_factory=dict)


@cached(keep=1)
def _known_of(data: Dataset) -> dict[str, _Known]:
    return {}


class Scorer:
    """It lasts for one search, and so do the datasets that it loads or repairs."""

    def __init__(self, data: Dataset, pipeline: str = "") -> None:
        self.data, self.pipeline, self._known = data, pipeline, _known_of(data)
        self.unread: dict[str, str] = {}  # a sentence for each geometry that could not be read
        self._loaded = {data.geometry.key: data}
        self._repaired: dict[tuple[str, Change], Dataset] = {}
        self._rules: dict[tuple[str, Setting], Protocol] = {}

    def presets(self, geometry: str) -> dict[str, Protocol]:
        """None at all for a geometry that cannot be read."""
        if geometry not in self._known and (data := self._dataset(geometry)):
            presets = data.protocols
            others = {name: other_figures(data, rules, None) for name, rules in presets.items()}
            labels = {label: k for k, label in enumerate(data.classes.labels)}
            self._known[geometry] = _Known(presets, others, labels)
        return self._known[geometry].presets if geometry in self._known else {}

    def other_figures(self, geometry: str, preset: str, class_name: str | None) -> list[Statistic]:
        return [own._replace(class_name=class_name) for own in self._known[geometry].others[preset]]

    def rules(self, geometry: str, setting: Setting, statistic: Statistic) -> Protocol:
        """With the cap that the output states, but at the preset's own thresholds."""
        if (geometry, setting) not in self._rules:
            self._rules[geometry, setting] = setting.change.of(self.presets(geometry)[setting.preset])
        rules, most = self._rules[geometry, setting], statistic.cap
        if not (most and rules.cap and rules.cap.per == "class"):
            return rules
        is_within = statistic.name == f"AR{most}" and most < rules.cap.most  # as AR1 and AR10 are
        return rules if is_within else replace(rules, cap=rules.cap._replace(most=most))

    def value(self, geometry: str, setting: Setting, statistic: Statistic) -> float:
        """`UNDEFINED` where there are no such objects, and NaN where the setting has no such figure."""
        change = setting.change
        if setting.preset in SWEEPS:
            can_match = not evaluate(without_classes(self.data), MATCHING).inapplicable
            return sweep(self.data, SWEEPS[setting.preset]).score if can_match else np.nan
        if setting.preset not in self.presets(geometry):
            return np.nan
        rules, known = self.rules(geometry, setting, statistic), self._known[geometry]
        read_at = (change.confidence, change.pooled) if statistic.name in RATES else ()
        shared = (change.repairs, rules)
        if (key := (shared, _Key(statistic.name, statistic.iou, *read_at))) not in known.values:
            for own, values in self._compute(geometry, change, rules, statistic).items():
                known.values[shared, own] = values
        if key not in known.values:
            return np.nan
        value, by_class = known.values[key]
        if (label := statistic.class_name) is not None:
            value = float(by_class[known.labels[label]]) if label in known.labels else np.nan
        return UNDEFINED if np.isnan(value) and statistic.name not in RATES else value

    def _compute(
        self, geometry: str, change: Change, rules: Protocol, statistic: Statistic
    ) -> dict[_Key, Values]:
        """The figure, with those that come of the same work."""
        name, iou = statistic.name, statistic.iou
        is_read_nowhere = name in RATES and change.confidence is None and not is_like_ultralytics(rules)
        if is_read_nowhere or not (data := self._with_repairs(geometry, change)):
            return {}
        figure = Figure() if name in RATES else Figure(name[:2], name[2:])
        result = evaluate(data, figure.rules(rules), iou)
        if result.inapplicable:
            return {}
        if name in RATES:
            return _rates(result, change.confidence)
        computed = {_Key(name, iou): Values(figure.of(result), figure.by_class(result))}
        if name == "AP" and iou == COCO_THRESHOLDS:
            for one in (0.5, 0.75):
                computed[_Key(name, (one,))] = Values(
                    result.map_at(one), result.ap_by_threshold[iou.index(one)]
                )
        return computed

    def _dataset(self, geometry: str) -> Dataset | None:
        if geometry not in self._loaded and geometry not in self.unread:
            try:
                self._loaded[geometry] = self.data.scored_as(geometry)
            except InputError as error:
                self.unread[geometry] = (
                    f"The {words.plural(GEOMETRIES[geometry].noun)} were not tried. {error}"
                )
        return self._loaded.get(geometry)

    def _with_repairs(self, geometry: str, change: Change) -> Dataset | None:
        data = self._dataset(geometry)
        if not (data and change.repairs):
            return data
        if (geometry, change) not in self._repaired:
            suited = [own for own in change.repairs if own.repair and own.repair.applies_to(data)]
            self._repaired = {(geometry, change): apply_repairs(data, suited)}  # one at a time is enough
        return self._repaired[geometry, change]


def _rates(result: Evaluation, wanted: float | None) -> dict[_Key, Values]:
    curves, iou = result.matches_at().curves, result.protocol.thresholds
    if wanted is None:
        return {_Key(name, iou): values for name, values in rates.at_best_mean_f1(curves).items()}
    return {
        _Key(name, iou, confidence, pooled): values
        for confidence in (rates.CONFIDENCES if wanted in rates.CONFIDENCES else [wanted])
        for pooled, by_name in rates.at_confidence(curves, confidence).items()
        for name, values in by_name.items()
    }
