"""The operating point: one confidence threshold drives the counts, the marker and the confusion matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from markupsafe import Markup

from aplens import Dataset, Matches, OperatingPoints, words
from aplens.analysis.operating import Confusion, Point, confusion
from aplens.data import Ints
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import pr_chart, raw_trace
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values

_MOST_COLUMNS = 9  # of the confusion matrix, so that it can be read on a phone


@dataclass(frozen=True)
class OperatingPanel:
    matches: Matches
    label: int
    about: Mapping[str, object]  # the run, the protocol and the like, for a saved picture

    @property
    def data(self) -> Dataset:
        return self.matches.data

    @cached_property
    def points(self) -> OperatingPoints:
        return OperatingPoints(self.matches.curves[self.label])

    @cached_property
    def best(self) -> Point | None:
        return self.points.best_f1()

    @cached_property
    def shown(self) -> Ints:
        """The classes of the matrix. They stay put while the threshold moves.

        A few classes are all shown. Of many, only those that are confused with this one.
        """
        room = _MOST_COLUMNS - 1  # background takes one column, and other classes take another
        at_best = confusion(self.matches, self.best.score if self.best else 0.5)
        first = [self.label, *at_best.confused_with(self.label)]
        if len(self.data.classes) <= room:
            return np.array(list(dict.fromkeys([*first, *range(len(self.data.classes))])))
        at_any_score = confusion(self.matches, -np.inf).confused_with(self.label)
        return np.array(list(dict.fromkeys(first + at_any_score))[: room - 1])

    def confusion(self, values: Values) -> Confusion:
        return confusion(self.matches, float(values["score"]))

    def layout(self) -> Markup:
        # Not a row, which on a phone leaves no room for all of the threshold's digits.
        sliders = controls.beside(
            threshold_slider(self.data, "Confidence threshold"),
            controls.slider("target", "Precision wanted", 0.5, 1, 0.01),
            "even",
        )
        left = tag(
            "div",
            controls.slot("numbers"),
            controls.slot("advice", "ap-buttons"),
            controls.figure("operating-curve", 320),
        )
        right = tag(
            "div", controls.figure("confusion", 425, data_pick=True), snippets.muted(self._matrix_note)
        )
        return sliders + controls.beside(left, right, "even")

    def draw(self, values: Values) -> Frame:
        score, target = float(values["score"]), round(min(max(0.0, float(values["target"])), 1), 4)
        point = self.points.at(score)
        marks = [
            ("Best F1", self.best, style.AMBER, 16, "star"),
            ("Threshold", point, style.RED, 11, "circle"),
        ]
        dots = [
            style.dots(name, [at.recall], [at.precision], colour, size, symbol)
            for name, at, colour, size, symbol in marks
            if at
        ]
        numbers = point_numbers(point)
        at, facts = f"from confidence {words.exact(score)}", snippets.facts(self.about)
        curve = style.captioned(
            pr_chart([raw_trace(self.points.curve), *dots]),
            f"{self.data.classes.labels[self.label]}, {at}",
            f"{snippets.facts(numbers)} · {facts}",
        )
        rows = self.confusion(values)
        matrix = figures.confusion_matrix.spec(
            rows.counts(self.shown), rows.names(self.shown), self._has_others
        )
        matrix = style.captioned(matrix, f"Confusion matrix, {at}", f"{self._matrix_note} {facts}")
        return Frame(
            {"operating-curve": curve, "confusion": matrix},
            {"numbers": snippets.stats(numbers), "advice": self._advice(target)},
            {"score": words.exact(score), "target": _percentage(target)},
        )

    @property
    def _has_others(self) -> bool:
        return len(self.shown) < len(self.data.classes)

    @property
    def _matrix_note(self) -> str:
        note = "Green: true positives. Red: errors. Background: paired with no object, or with no detection."
        if self._has_others:
            others = words.count(len(self.data.classes) - len(self.shown), "class")
            note += f" Of the other {others} only the errors are drawn; the CSV has every class."
        return note

    def _advice(self, target: float) -> Markup:
        best, precise = self.best, self.points.for_precision(target)
        advice = [self._button(f"Best F1, {words.percent(best.f1)}", best)] if best else []
        if precise:
            aim = f"{_percentage(target)} precision, at recall {words.percent(precise.recall)}"
            advice.append(self._button(aim, precise))
        else:
            advice.append(tag("span", f"No threshold gives {_percentage(target)} precision."))
        return joined(advice)

    def _button(self, aim: str, point: Point) -> Markup:
        threshold = self.points.threshold(point)
        return controls.button(f"{aim}: threshold {words.exact(threshold)}", {"score": threshold})


def threshold_slider(data: Dataset, label: str) -> Markup:
    """For the value "score"."""
    scores, hint = data.detections.score, "Keep detections that score this or more. Type it, or drag."
    low, high = np.floor(scores.min(initial=0)), np.ceil(scores.max(initial=1))
    return controls.slider("score", label, low, high, (high - low) / 1000, hint, typed=True)


def point_numbers(point: Point) -> dict[str, str]:
    shares = {"Precision": point.precision, "Recall": point.recall, "F1": point.f1}
    counts = {"TP": point.tp, "FP": point.fp, "FN": point.fn}
    return {name: words.percent(v) for name, v in shares.items()} | {
        name: f"{v:,}" for name, v in counts.items()
    }


def _percentage(share: float) -> str:
    return f"{100 * share:g}%"
