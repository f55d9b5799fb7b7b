"""A ranked list of images beside one whole picture, with its objects, hits, false positives and misses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from aplens import Dataset, Matches, Verdict, words
from aplens.analysis.cases import Case, detection_case, missed_case
from aplens.data import Floats, Ints
from aplens_dashboard.figures import style
from aplens_dashboard.figures.scenes import Canvas, Mark
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.names import distinct_names
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.operating import threshold_slider

_LONGEST = 2048
_NO_PICTURE = (
    "Its picture was not found. Drop the pictures on the Data page, or start aplens with --images FOLDER."
)
_MOST_MARKS, _MOST_TAGS, _MOST_REASONS, _LISTED = 400, 40, 6, 15


class Layer(NamedTuple):
    title: str
    colour: str
    of_objects: bool = False


# In the order of drawing, by the name of the value that shows each.
LAYERS = {
    "ignored": Layer("Ignored", style.AMBER),
    "objects": Layer("Objects", style.BLUE, of_objects=True),
    "hits": Layer("Hits", style.GREEN),
    "misses": Layer("Misses", style.PURPLE, of_objects=True),
    "false": Layer("False positives", style.RED),
}


class Spot(NamedTuple):
    """What a card pointed at."""

    image: int
    box: Floats


@dataclass(frozen=True)
class Viewer:
    matches: Matches
    label: int | None  # the one class to draw, if any
    table_at: Callable[[float], pd.DataFrame]  # rows of `ImageCosts.table`, in one order at every score
    cost: str  # the column that they are ranked by
    spot: Spot | None = None
    _pictures: dict[int, Markup] = field(default_factory=dict)  # the last one, which a moving slider reuses

    @property
    def data(self) -> Dataset:
        return self.matches.data

    @cached_property
    def names(self) -> pd.Index:
        return self.table_at(-np.inf).index

    def layout(self) -> Markup:
        last = len(self.names) - 1
        rank = controls.slider(
            "rank", "Image", 0, last, hint="The left and right arrow keys step through them."
        )
        score = threshold_slider(self.data, "Confidence threshold")
        layers = (
            controls.checkbox(
                name, snippets.tinted(layer.title, layer.colour) + tag("span", data_spoken=name)
            )
            for name, layer in sorted(LAYERS.items(), key=lambda item: item[0] == "ignored")
        )
        keys = [("←", "ArrowLeft", "Previous image"), ("→", "ArrowRight", "Next image")]
        keys += [("+", "+", "Zoom in"), ("−", "-", "Zoom out"), ("Fit", "0", "Show the whole picture")]
        buttons = (
            tag("button.ap-button", text, type="button", data_key=key, title=hint, aria_label=hint)
            for text, key, hint in keys
        )
        stage = tag("div.ap-stage", controls.slot("picture"), controls.slot("marks"))
        picture = tag(
            "div",
            tag("div.ap-toolbar", controls.slot("title"), tag("div.ap-buttons", *buttons)),
            tag("div.ap-layers", *layers),
            stage,
            controls.slot("source"),
            controls.slot("reasons"),
        )
        return controls.row(rank, score) + controls.beside(picture, controls.slot("list"), "listed")

    def draw(self, values: Values) -> Frame:
        score, table = float(values["score"]), self.table_at(float(values["score"]))
        rank = min(max(int(values["rank"]), 0), len(table) - 1)
        canvas = Canvas(self.data, int(table["position"].iloc[rank]))
        rows = self._rows(canvas.image, score)
        slots = {
            "title": snippets.heading(table.index[rank]),
            "source": Markup() if canvas.has_picture else snippets.muted(_NO_PICTURE),
            "picture": self._picture(canvas),
            "marks": self._marks(canvas, {name: own for name, own in rows.items() if values[name]}),
            "reasons": joined(self._reasons(rows, score)),
            "list": self._list(table, rank),
        }
        spoken = {"rank": f"{rank + 1:,} of {len(table):,}", "score": words.exact(score)}
        return Frame({}, slots, spoken | {name: f" {len(own):,}" for name, own in rows.items()})

    def _rows(self, image: int, score: float) -> dict[str, Ints]:
        """Of each layer. Detections come best first."""
        data, matches = self.data, self.matches
        objects, detections = (
            np.flatnonzero(rows.image == image) for rows in (data.objects, data.detections)
        )
        if self.label is not None:
            objects = objects[data.objects.label[objects] == self.label]
            detections = detections[data.detections.label[detections] == self.label]
        detections = detections[np.argsort(-data.detections.score[detections], kind="stable")]
        detections = detections[data.detections.score[detections] >= score]
        verdict, counted = matches.verdict[detections], objects[matches.counted_objects[objects]]
        is_found = matches.found_objects[counted] & np.isin(matches.taken_by[counted], detections)
        return {
            "ignored": detections[(verdict != Verdict.TP) & (verdict != Verdict.FP)],
            "objects": counted,
            "hits": detections[verdict == Verdict.TP],
            "misses": counted[~is_found],
            "false": detections[verdict == Verdict.FP],
        }

    def _picture(self, canvas: Canvas) -> Markup:
        if (picture := self._pictures.get(canvas.image)) is None:
            self._pictures.clear()
            picture = self._pictures[canvas.image] = canvas.svg("ap-picture", canvas.picture(_LONGEST))
        return picture

    def _marks(self, canvas: Canvas, shown: dict[str, Ints]) -> Markup:
        data = self.data
        marks = {
            name: [
                Mark(
                    data.objects if layer.of_objects else data.detections, row, layer.colour, layer.of_objects
                )
                for row in shown[name][:_MOST_MARKS].tolist()
            ]
            for name, layer in LAYERS.items()
            if name in shown
        }
        parts = [canvas.shape(mark) for mark in self._others(canvas.image, shown)]
        parts += [
            tag(
                "g",
                tag("title", f"{LAYERS[name].title}: {self._text(mark)}"),
                canvas.shape(mark),
                data_layer=name,
            )
            for name, own in marks.items()
            for mark in own
        ]
        # Errors are named first. Objects are named where no hit says what they are.
        named = ["false", "misses", "hits" if "hits" in marks else "objects", "ignored"]
        tagged = [mark for name in named for mark in marks.get(name, [])][:_MOST_TAGS]
        parts += [canvas.tag_on(mark, self._text(mark)) for mark in reversed(tagged)]
        if self.spot and self.spot.image == canvas.image:
            x, y, width, height = self.spot.box * canvas.scale
            parts.insert(0, tag("rect.ap-spot", x=x, y=y, width=max(width, 0), height=max(height, 0)))
        return canvas.svg("ap-marks", *parts)

    def _others(self, image: int, shown: dict[str, Ints]) -> list[Mark]:
        """The objects that do not count, or are of another class: a false positive may lie on one."""
        if "objects" not in shown:
            return []
        others = np.setdiff1d(np.flatnonzero(self.data.objects.image == image), shown["objects"])
        return [Mark(self.data.objects, row, style.BLUE, faint=True) for row in others[:_MOST_MARKS].tolist()]

    def _text(self, mark: Mark) -> str:
        name, score = self.data.classes.labels[mark.rows.label[mark.row]], mark.rows.score[mark.row]
        return words.shortened(name, 24) + ("" if np.isnan(score) else f" {score:.2f}")

    def _reasons(self, rows: dict[str, Ints], score: float) -> Iterator[Markup]:
        def line(lead: str, layer: str, name: str, case: Case) -> Markup:
            return tag(
                "div.ap-finding",
                snippets.tinted(lead, LAYERS[layer].colour),
                " ",
                tag("b", name),
                f": {case.why}",
            )

        for row in rows["false"][:_MOST_REASONS].tolist():
            case = detection_case(self.matches, row, -1, score)
            yield line("FP", "false", case.label, case)
        for row in rows["misses"][:_MOST_REASONS].tolist():
            name = self.data.classes.labels[self.data.objects.label[row]]
            yield line("Missed", "misses", name, missed_case(self.matches, row, score))
        if more := sum(max(len(rows[name]) - _MOST_REASONS, 0) for name in ("false", "misses")):
            yield snippets.muted(f"And {words.count(more, 'more error')}.")
        if max(map(len, rows.values())) > _MOST_MARKS:
            yield snippets.muted(f"Only the first {_MOST_MARKS} of each layer are drawn.")

    def _list(self, table: pd.DataFrame, rank: int) -> Markup:
        first = rank - rank % _LISTED
        page, worst = table.iloc[first : first + _LISTED], table[self.cost].iloc[0] or 1
        rows = (
            tag(
                "tr.lit" if k == rank else "tr",
                tag("td", controls.button(name, {"rank": k}, "bare", title=whole)),
                tag("td", tag("span.ap-bar", words.percent(cost, 2), style=f"--share:{cost / worst:.1%}")),
                tag("td", f"{false:,}"),
                tag("td", f"{misses:,}"),
            )
            for k, name, whole, cost, false, misses in zip(
                range(first, first + len(page)),
                distinct_names(page.index, 26),
                page.index,
                page[self.cost],
                page["false positives"],
                page["misses"],
                strict=True,
            )
        )
        headings = tag("tr", *(tag("th", text) for text in ("image", "cost", "FP", "missed")))
        return tag("table.ap-table.ap-images", tag("thead", headings), tag("tbody", *rows))
