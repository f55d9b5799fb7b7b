"""The operating point: one score threshold drives the counts, the marker and the confusion matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from markupsafe import Markup

from aplens import Dataset, Matches, OperatingPoints, words
from aplens.analysis.operating import NOTHING_THERE, Confusion, Point, confusion
from aplens.data import Ints
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import pr_chart, raw_trace
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values

_MOST_CLASSES = 9


@dataclass(frozen=True)
class OperatingPanel:
    matches: Matches
    label: int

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
        """This class, and those most confused with it. They stay put while the threshold moves."""
        rows, classes = self.confusion(self.best.score if self.best else -np.inf), len(self.data.classes)
        partners = np.concatenate(
            [rows.actual[rows.predicted == self.label], rows.predicted[rows.actual == self.label]]
        )
        closeness = np.bincount(partners[partners != NOTHING_THERE], minlength=classes).astype(float)
        closeness[self.label] = np.inf
        return np.argsort(-closeness, kind="stable")[:_MOST_CLASSES]

    @cached_property
    def cells(self) -> list[tuple[int, str]]:
        """The matrix's rows and columns: each one's place in `Confusion.counts`, and its name."""
        names = [*(self.data.classes.labels[k] for k in self.shown), "other classes", "background"]
        has_others = len(self.shown) < len(self.data.classes)
        return [(k, name) for k, name in enumerate(names) if has_others or k != len(self.shown)]

    def confusion(self, score: float) -> Confusion:
        return confusion(self.matches, score)

    def matrix(self, score: float) -> pd.DataFrame:
        kept, names = [k for k, _ in self.cells], [name for _, name in self.cells]
        counts = self.confusion(score).counts(self.shown, len(self.data.classes))[np.ix_(kept, kept)]
        return pd.DataFrame(counts, pd.Index(names, name="actual \\ predicted"), names)

    def layout(self) -> Markup:
        scores = self.data.detections.score
        low, high = np.floor(scores.min(initial=0)), np.ceil(scores.max(initial=1))
        sliders = controls.row(
            controls.slider(
                "score",
                "Score threshold",
                low,
                high,
                (high - low) / 1000,
                "Keep detections that score this or more",
            ),
            controls.slider("target", "Precision wanted", 0.5, 1, 0.01),
        )
        left = tag(
            "div",
            controls.slot("numbers"),
            controls.slot("advice", "ap-buttons"),
            controls.figure("operating-curve", 320),
        )
        return sliders + controls.beside(left, controls.figure("confusion", 425, data_pick=True), "even")

    def draw(self, values: Values) -> Frame:
        score, target = float(values["score"]), float(values["target"])
        point, matrix = self.points.at(score), self.matrix(score)
        marks = [
            ("Best F1", self.best, style.AMBER, 16, "star"),
            ("Threshold", point, style.RED, 11, "circle"),
        ]
        dots = [
            style.dots(name, [at.recall], [at.precision], colour, size, symbol)
            for name, at, colour, size, symbol in marks
            if at
        ]
        shares = {"Precision": point.precision, "Recall": point.recall, "F1": point.f1}
        counts = {"TP": point.tp, "FP": point.fp, "FN": point.fn}
        numbers = {name: words.percent(v) for name, v in shares.items()} | {
            name: f"{v:,}" for name, v in counts.items()
        }
        return Frame(
            {
                "operating-curve": pr_chart([raw_trace(self.points.curve), *dots]),
                "confusion": figures.confusion_matrix.spec(matrix.to_numpy(), list(matrix.columns)),
            },
            {"numbers": snippets.stats(numbers), "advice": self._advice(target)},
            {"score": f"{score:.3f}", "target": f"{target:.0%}"},
        )

    def _advice(self, target: float) -> Markup:
        best, precise = self.best, self.points.for_precision(target)
        advice = (
            [
                controls.button(
                    f"Best F1, {words.percent(best.f1)}: from {best.score:.3f}", {"score": best.score}
                )
            ]
            if best
            else []
        )
        if precise:
            text = (
                f"{target:.0%} precision: from {precise.score:.3f}, at recall {words.percent(precise.recall)}"
            )
            advice.append(controls.button(text, {"score": precise.score}))
        else:
            advice.append(tag("span", f"No threshold gives {target:.0%} precision."))
        return joined(advice)
