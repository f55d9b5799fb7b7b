"""The question "my number against yours", which the page and the report both answer."""

from typing import NamedTuple

from aplens import Bridge, Dataset, Protocol, explain
from aplens.analysis.figure import Figure
from aplens.protocols import preset_title


class Pipeline(NamedTuple):
    run: str
    data: Dataset
    protocol: str
    rules: Protocol
    preset: str  # the protocol itself, or the one that "custom" was made from

    @property
    def title(self) -> str:
        return f"{self.run}: {preset_title(self.protocol)}"


class Gap(NamedTuple):
    """Between two evaluators if both are of one run."""

    first: Pipeline
    second: Pipeline
    figure: Figure

    @property
    def has_two_runs(self) -> bool:
        return self.first.run != self.second.run

    def explained(self) -> Bridge:
        first, second, figure = self
        return explain(
            first.data,
            first.rules,
            second.rules,
            other=second.data if self.has_two_runs else None,
            figure=figure.name,
            class_name=figure.class_name,
            names=(first.run, second.run),
            presets=(first.preset, second.preset),
        )
