"""What a page is drawn from: a browser's workspace, seen through the view. It lasts for one drawing."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import streamlit as st
from streamlit.navigation.page import Page

from aplens import PRESETS, RULES, Dataset, InputError, Matches, Protocol, Slice, evaluate, words
from aplens.analysis.figure import MAP, Figure, figure_names
from aplens.analysis.tables import first_class_with_curve, usual_gap
from aplens.data.dataset import labelled_images_digest
from aplens.data.fields import find_field
from aplens.geometry import GEOMETRIES
from aplens.protocols import COCO_THRESHOLDS, IoU, SizeRange, describe, name_note, preset_name, resolve
from aplens_dashboard.app import custom, view
from aplens_dashboard.app.access import RESTARTED
from aplens_dashboard.app.custom import CUSTOM
from aplens_dashboard.panels.option_names import in_page_words
from aplens_dashboard.sources import SAMPLES, Run, Source
from aplens_dashboard.workspace.files import Role
from aplens_dashboard.workspace.workspace import Workspace

IOU_STEPS = tuple(k / 100 for k in range(5, 96))
UPLOADS = "uploads"
SAME_FILES = ALL_CLASSES = "*"
_WORK_GONE = "aplens was restarted, so your earlier uploads, options and repairs are gone."
_UPLOADS_GONE = (
    "The uploaded files that this link is about are gone, so this page shows other data. Uploads last until "
    "aplens is restarted, and only in the browser that made them. The Data page takes them again."
)


@dataclass(eq=False)
class Session:
    workspace: Workspace
    pages: Mapping[str, Page]  # by their path
    sample: str | None  # the name of the one that is shown, or None for the visitor's own files
    data_key: str | int | None  # the sample's name or the ground truth's number, when the drawing began
    notices: dict[str, str]  # where the page is not what the link asks for, by the name of the choice
    narrows: bool = True  # whether the view's slice applies

    @classmethod
    def open(cls, workspace: Workspace, pages: Mapping[str, Page]) -> Self:
        wanted, files = view.text("data"), workspace.files
        sample = wanted if wanted in SAMPLES else None if files.has_data else next(iter(SAMPLES))
        notices = {}
        if wanted == UPLOADS and not files.has_uploads:
            notices["data"] = _UPLOADS_GONE
        elif view.text(RESTARTED) and not workspace.holds_work:
            notices["data"] = _WORK_GONE
        elif wanted not in ("", UPLOADS, *SAMPLES):
            notices["data"] = f"There is no sample “{wanted:.80}”, so this page shows other data."
        truths = (entry.number for entry in files.having(Role.TRUTH, Role.RANKING))
        return cls(workspace, pages, sample, sample or next(truths, None), notices)

    def known(self, name: str, noun: str, options: Collection[str], default: str, in_words: str = "") -> str:
        """The view's choice of this name, or else the default, with a notice."""
        wanted = view.text(name, default)
        if wanted in options:
            return wanted
        self.notices[name] = (
            f"There is no {noun} “{wanted:.80}” here, so this is {in_words or f'“{default}”'}."
        )
        return default

    def _preset_in_link(self, name: str) -> str | None:
        """The preset that this choice stands for, as a link may name a framework or a version."""
        wanted = view.text(name)
        try:
            preset = preset_name(wanted)
        except InputError:
            return None
        if wanted != preset and (note := name_note(wanted)):
            self.notices[name] = note
        return preset

    def _known_protocol(self, name: str, default: str) -> str:
        preset = self._preset_in_link(name)
        if preset in self.protocols:
            return preset
        return self.known(name, "protocol", self.protocols, default)

    # The data

    @property
    def source(self) -> Source:
        """Raises InputError while the visitor's own files lack something."""
        return SAMPLES[self.sample] if self.sample else self.workspace.files.source

    def own(self, name: str) -> str:
        """The view's name for work on this dataset, such as ticks. For uploads, their images decide it.

        Back restores a view but not the list of files, so one name for all would pass it to another dataset.
        """
        if self.sample or not any(
            truth.drop for truth in self.workspace.files.having(Role.TRUTH, Role.RANKING)
        ):
            return name
        return f"{name}.{labelled_images_digest(self.data.whole)}"

    @property
    def link(self) -> dict[str, str]:
        """The view, for another page. It says when it is about uploads, which may not last."""
        data = view.text("data")
        own = UPLOADS if self.workspace.files.has_uploads and not self.sample else None
        stale = dict.fromkeys(view.ABOUT_DATA) if self.notices.get("data") == _UPLOADS_GONE else {}
        return view.changed(stale | {RESTARTED: None, "data": data if data in SAMPLES else own})

    @cached_property
    def run_name(self) -> str:
        runs = self.source.runs
        if view.text("run") in runs:
            return view.text("run")
        first = next((name for name in runs if not self.problem_with(name)), next(iter(runs)))
        return self.known("run", "run", runs, first)

    @property
    def run(self) -> Run:
        return self.source.runs[self.run_name]

    def geometry_of(self, run_name: str) -> str | None:
        """What to load this run as: the geometry that the view asks for, if it has that."""
        wanted = view.one_of("geometry", GEOMETRIES, self.source.geometry or "")
        candidates = [self.source.geometry, wanted] if wanted else []
        for geometry in candidates:
            with suppress(InputError):
                if self.workspace.dataset(self.source.all_runs[run_name], geometry).geometry.key == wanted:
                    return geometry
        return None

    def _dataset(self, run_name: str, part: Slice | None = None) -> Dataset:
        return self.workspace.dataset(self.source.all_runs[run_name], self.geometry_of(run_name), part)

    def data_of(self, run_name: str) -> Dataset:
        """Narrowed to the slice, as every run is."""
        whole = self._dataset(run_name)
        if not (self.narrows and self.slice):
            return whole
        try:
            return self._dataset(run_name, self.slice)
        except InputError as error:
            raise InputError(
                f"“{run_name}” cannot be {self.slice}. {error} Leave the slice to see both sides."
            ) from None

    def problem_with(self, run_name: str) -> InputError | None:
        try:
            self._dataset(run_name)
        except InputError as error:
            return error
        return None

    @cached_property
    def data(self) -> Dataset:
        data = self.data_of(self.run_name)
        wanted = view.one_of("geometry", GEOMETRIES, self.source.geometry or data.geometry.key)
        if wanted != data.geometry.key:
            scored, lacking = (words.plural(kind.noun) for kind in (data.geometry, GEOMETRIES[wanted]))
            why = f"It has no {lacking}."
            try:
                if lacking in data.origin.geometries:
                    self.workspace.dataset(self.run, wanted)
            except InputError as error:
                why = in_page_words(error)
            self.notices["geometry"] = f"“{self.run_name}” is scored by its {scored}. {why}"
        return data

    @cached_property
    def slice(self) -> Slice | None:
        """The one that the view asks for, if the chosen run has it."""
        if not view.text("slice"):
            return None
        whole = self._dataset(self.run_name)
        try:
            return Slice(view.text("slice"), view.text("slice.value")).as_in(whole)
        except InputError as error:
            self.notices["slice"] = f"The slice of this link is left out, so this is all the data. {error}"
            return None

    @cached_property
    def unnarrowed(self) -> Self:
        """For what concerns all the data, whatever the slice."""
        return replace(self, narrows=False)

    @property
    def field(self) -> str | None:
        """The one whose slices the view asks to list, if the data has it."""
        try:
            return find_field(self.data.whole, view.text("by")).name if view.text("by") else None
        except InputError as error:
            self.notices["by"] = str(error)
            return None

    @property
    def geometries(self) -> list[str]:
        """Those that the chosen run can be scored by, and the one that the view asks for."""
        return [key for key in GEOMETRIES if key in self.data.geometries or key == view.text("geometry")]

    @property
    def against(self) -> str | None:
        """The run that the chosen one is compared with."""
        others = [name for name in self.source.runs if name != self.run_name]
        if not others or view.text("against") in others:
            return view.text("against") if others else None
        first = next((name for name in others if not self.problem_with(name)), others[0])
        return first if view.text("against") == self.run_name else self.known("against", "run", others, first)

    @property
    def other(self) -> str | None:
        """The run behind the second number of a gap, if it is not the chosen one."""
        runs, default = self.source.all_runs, next(iter(self.source.second_runs), self.run_name)
        other = self.known("other", "run", [SAME_FILES, *runs], default)
        return None if other in (self.run_name, SAME_FILES) else other

    @property
    def has_two_truths(self) -> bool:
        """Whether the gap is between two ground truths, which need not agree on what is in a slice."""
        return bool(self.other and self.source.all_runs[self.other].truth != self.run.truth)

    @cached_property
    def label(self) -> int:
        """The chosen class's position; at first, that of the first class with a curve."""
        labels = self.data.classes.labels
        return labels.index(self.known("class", "class", labels, labels[first_class_with_curve(self.data)]))

    @property
    def class_name(self) -> str:
        return self.data.classes.labels[self.label]

    # The rules

    @property
    def iou(self) -> float:
        wanted = view.like("iou", 0.5)
        return min(IOU_STEPS, key=lambda step: abs(step - wanted))

    @property
    def size(self) -> str:
        return view.one_of("size", RULES["size"].choices)

    @cached_property
    def presets(self) -> dict[str, Protocol]:
        """The files' own comes first. One that lists leave out is here while the link names it."""
        key, named = (
            self.data.geometry.key,
            filter(None, map(self._preset_in_link, ("protocol", "from", "base"))),
        )
        return self.data.protocols | {
            name: resolve(name, None, key)
            for name in named
            if not PRESETS[name].listed and key in PRESETS[name].geometries
        }

    @property
    def base(self) -> str:
        preset = self._preset_in_link("base")
        return preset if preset in self.presets else next(iter(self.presets))

    @cached_property
    def custom(self) -> Protocol:
        try:
            return custom.edited(self.presets[self.base], custom.edits_in(view.whole(), self.data))
        except InputError as error:
            self.notices["rules"] = f"The edited rules of this link are left out. {error}"
            return self.presets[self.base]

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        """Each for the chosen size of object."""
        protocols = dict(self.presets)
        if self.custom != self.presets[self.base] or CUSTOM in (view.text("protocol"), view.text("from")):
            protocols[CUSTOM] = self.custom
        if self.size == "all":
            return protocols
        return {name: replace(rules, size=cast(SizeRange, self.size)) for name, rules in protocols.items()}

    @property
    def protocol(self) -> str:
        return self._known_protocol("protocol", next(iter(self.presets)))

    @property
    def rules(self) -> Protocol:
        return self.protocols[self.protocol]

    @property
    def similarity(self) -> str:
        """What the threshold is of: "IoU", "OKS" or "ProbIoU"."""
        return self.data.similarity(self.rules)

    @property
    def matches(self) -> Matches:
        return evaluate(self.data, self.rules).matches_at(self.iou)

    @property
    def ap_choice(self) -> str:
        """Whether classes and images are judged at one threshold or ten. At first, as the mAP is."""
        is_of_ten = self.rules.thresholds == COCO_THRESHOLDS and not view.text("iou")
        return view.one_of(
            "ap", ["one", "ten"], "ten" if is_of_ten and not self.data.origin.ranking else "one"
        )

    @property
    def ap_rules(self) -> Protocol:
        return self.rules.at(COCO_THRESHOLDS if self.ap_choice == "ten" else self.iou)

    @property
    def gap_start(self) -> str:
        """The protocol whose gap to the chosen one is explained."""
        others = (name for name in (*usual_gap(self.data), *self.presets) if name != self.protocol)
        if view.text("from") in self.protocols:
            return view.text("from")
        return self._known_protocol("from", next(others, self.protocol))

    @cached_property
    def figure(self) -> Figure:
        """The number whose gap is explained. A size that is chosen on any page holds for it too."""
        name = self.known("figure", "figure", [*figure_names(self.data), "AR"], MAP.name)
        name = name if self.size == "all" else name[:2] + self.size[0]
        labels = ALL_CLASSES, *self.data.classes.labels
        class_name = self.known("of", "class", labels, ALL_CLASSES, "of all classes")
        return Figure.named(name, self.data, None if class_name == ALL_CLASSES else class_name)

    def thresholds(self, name: str, default: str = "one") -> IoU | None:
        """As the choice of this name has them. None stands for each protocol's own."""
        choices: dict[str, IoU | None] = {"one": self.iou, "ten": COCO_THRESHOLDS, "own": None}
        return choices[view.one_of(name, choices, default)]

    # For what leaves the page

    @property
    def edits(self) -> str:
        """What "custom" is: its preset, and the rules that were changed."""
        rules = self.presets[self.base].differences(self.custom)
        return ", ".join(
            [self.base, *(f"{rule} {describe(rule, getattr(self.custom, rule))}" for rule in rules)]
        )

    def about(self, iou: IoU | None = None, /, **more: Any) -> dict[str, Any]:
        """What a table or a chart was computed on. `more` adds to it, or with None takes away."""
        facts = {
            "data": f"{self.source.title} (sample)" if self.sample else self.source.title,
            "run": self.run_name,
            "geometry": words.plural(self.data.geometry.noun),
            "repairs": "; ".join(map(str, self.data.whole.origin.transforms)) or None,
            "slice": self.slice.name if self.narrows and self.slice else None,
            "protocol": self.protocol,
            "rules": self.edits if self.protocol == CUSTOM and "protocol" not in more else None,
            self.similarity: None if iou is None else words.thresholds(self.rules.at(iou).thresholds),
            "size": self.rules.size,
        }
        return {name: value for name, value in (facts | more).items() if value is not None}


def current() -> Session:
    return cast(Session, st.session_state["session"])
