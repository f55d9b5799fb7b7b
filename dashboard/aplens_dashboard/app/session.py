"""One visitor's data and choices, which every page shares."""

import gc
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import streamlit as st

from aplens import PROTOCOLS, Dataset, Finding, Matches, Protocol, evaluate
from aplens.analysis.tables import first_class_with_curve
from aplens.checks import apply_repairs
from aplens.geometry import Masks
from aplens_dashboard.app.panel import forget_panels
from aplens_dashboard.sources import Source

IOU_STEPS = tuple(k / 100 for k in range(5, 96))
CUSTOM = "custom"


@dataclass
class Session:
    source: Source
    history: dict[str, list[Dataset]]  # for each run: as loaded, and then after each repair
    run: str = ""
    class_name: str = ""
    iou: float = 0.5
    protocol: str = "coco"
    custom: Protocol | None = None
    notes: dict[str, str] = field(default_factory=dict)  # what single pages keep, also in the URL
    details: dict[str, Any] = field(default_factory=dict)  # reading options typed on the Data page
    kept: dict[str, Any] = field(default_factory=dict)  # what single pages keep about this data

    @property
    def runs(self) -> dict[str, Dataset]:
        return {name: versions[-1] for name, versions in self.history.items()}

    @property
    def run_name(self) -> str:
        return self.run if self.run in self.history else next(iter(self.history))

    @property
    def data(self) -> Dataset:
        return self.history[self.run_name][-1]

    @property
    def shows_masks(self) -> bool:
        """The position of the Masks switch."""
        return self.data.geometry is Masks

    @property
    def protocols(self) -> dict[str, Protocol]:
        return dict(PROTOCOLS) | ({CUSTOM: self.custom} if self.custom else {})

    @property
    def rules(self) -> Protocol:
        return self.protocols[self.protocol]

    @property
    def matches(self) -> Matches:
        return evaluate(self.data, self.rules).matches_at(self.iou)

    @property
    def label(self) -> int:
        """The chosen class's position; at first, that of the first class with a curve."""
        labels = self.data.classes.labels
        return (
            labels.index(self.class_name) if self.class_name in labels else first_class_with_curve(self.data)
        )

    def choose_class(self, label: int) -> None:
        self.class_name = self.data.classes.labels[min(max(label, 0), len(self.data.classes) - 1)]

    def choose_iou(self, iou: float) -> None:
        self.iou = min(IOU_STEPS, key=lambda step: abs(step - iou))

    def open(self, source: Source) -> None:
        """If the source cannot be read, this raises, and what was loaded stays."""
        self.history = {name: [data] for name, data in source.load().items()}
        self.source = source
        self.kept.clear()
        forget_panels()
        gc.collect()  # a tree of uploads is a cycle, and large

    def repair(self, findings: list[Finding]) -> None:
        self.history[self.run_name].append(apply_repairs(self.data, findings))

    def undo(self) -> None:
        if len(self.history[self.run_name]) > 1:
            self.history[self.run_name].pop()

    def read_url(self, query: Mapping[str, str]) -> None:
        """Only choices come from a URL, never a path."""
        self.run, self.class_name = query.get("run", ""), query.get("class", "")
        self.protocol = query["protocol"] if query.get("protocol") in PROTOCOLS else self.protocol
        with suppress(ValueError):
            if np.isfinite(iou := float(query.get("iou", ""))):
                self.choose_iou(iou)
        self.notes = dict(query)

    def write_url(self, *notes: str) -> None:
        """The shared choices, and those of the notes that belong to the open page."""
        labels = self.data.classes.labels
        query = {
            "class": labels[self.label] if labels else "",
            "iou": f"{self.iou:.2f}",
            "protocol": self.protocol,
        }
        query |= {"run": self.run_name} if len(self.history) > 1 else {}
        query |= {name: self.notes[name] for name in notes if name in self.notes}
        if query != st.query_params.to_dict():
            st.query_params.from_dict(query)


def current() -> Session:
    return cast(Session, st.session_state["session"])
