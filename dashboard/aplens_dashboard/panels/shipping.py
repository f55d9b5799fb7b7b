"""One confidence threshold for all classes, beside what the scores mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from markupsafe import Markup

from aplens import OperatingPoints, Thresholds, reliability, words
from aplens_dashboard import figures
from aplens_dashboard.figures import style
from aplens_dashboard.figures.curves import pr_chart, raw_trace
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.operating import point_numbers, threshold_slider

_RELIABILITY = (
    "How often a detection with each score is right, with a 95% interval. The number of detections stands "
    "above each range. Scores that are chances lie on the diagonal."
)


@dataclass(frozen=True)
class ShippingPanel:
    chosen: Thresholds
    about: Mapping[str, object]

    @cached_property
    def bins(self) -> pd.DataFrame:
        return reliability(self.chosen.pooled)

    def layout(self) -> Markup:
        left = tag(
            "div",
            snippets.heading("One threshold for all classes"),
            controls.slot("chosen by"),
            threshold_slider(self.chosen.matches.data, "Confidence threshold"),
            controls.slot("numbers"),
            controls.figure("pooled-curve", 240),
        )
        right = tag("div", snippets.heading("Reliability", _RELIABILITY), controls.figure("reliability", 320))
        return controls.beside(left, right, "even")

    def draw(self, values: Values) -> Frame:
        score, facts = float(values["score"]), snippets.facts(self.about)
        point = OperatingPoints(self.chosen.pooled).at(score)
        numbers = point_numbers(point)
        mark = style.dots("Threshold", [point.recall], [point.precision], style.RED, 11)
        curve = style.captioned(
            pr_chart([raw_trace(self.chosen.pooled), mark]),
            f"All classes together, from confidence {words.exact(score)}",
            f"{snippets.facts(numbers)} · {facts}",
        )
        plot = style.captioned(
            figures.reliability_plot.spec(self.bins, score), "Reliability of the scores", facts
        )
        return Frame(
            {"pooled-curve": curve, "reliability": plot},
            {"numbers": snippets.stats(numbers), "chosen by": snippets.muted(self._how(score))},
            {"score": words.exact(score)},
        )

    def _how(self, score: float) -> str:
        how = self.chosen.overall_chosen_by if score == self.chosen.overall else "hand"
        if how == "best F1" and self.chosen.precision is not None:
            return "Chosen by best F1, as none gives that precision."
        return f"Chosen by {how}."
