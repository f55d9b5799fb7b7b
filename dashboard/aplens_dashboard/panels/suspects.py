"""A page of suspects with a tick each, and the mAP if the ticked ones were right."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from markupsafe import Markup

from aplens import Suspects, evaluate, words
from aplens.data import Flags
from aplens_dashboard.markup import tag
from aplens_dashboard.panels import cards, controls, snippets
from aplens_dashboard.panels.frames import Frame, Values

_FLATTERS = "Correcting labels only where this detector disagrees with them flatters this detector."
_LEGEND = "Solid: the detection. Dashed blue: the label in doubt. Dotted: the other labels."


def are_ticked(found: Suspects, ticks: Set[int]) -> Flags:
    return np.isin(found.keys, np.array(list(ticks), np.int64))


def after(ticks: Set[int], values: Values) -> frozenset[int]:
    """The ticks, with those of a page of cards as they now stand."""
    on_page = {int(name, 16): is_ticked for name, is_ticked in values.items()}
    return frozenset(key for key in {*ticks, *on_page} if on_page.get(key, True))


def maps(found: Suspects, ticks: Set[int]) -> dict[str, float]:
    data, rules, ticked = found.matches.data, found.matches.protocol, found.take(are_ticked(found, ticks))
    corrected = ticked.correction(data) if len(ticked) else data
    return {"mAP now": evaluate(data, rules).map, "mAP if ticked": evaluate(corrected, rules).map}


@dataclass(frozen=True)
class SuspectsPanel:
    found: Suspects  # all of them, since a tick counts whatever is shown
    shown: Suspects
    ticks: frozenset[int]
    setting: str  # the protocol and the threshold, in words

    @cached_property
    def values(self) -> Values:
        return {f"{key:x}": key in self.ticks for key in self.shown.keys.tolist()}

    def layout(self) -> Markup:
        data, rows = self.found.matches.data, self.shown.table
        items = (
            tag(
                "div.ap-suspect",
                controls.checkbox(name, f"{rank:,}. {kind.capitalize()}?"),
                cards.case_card(data, self.shown[k]),
                None if written is None else snippets.muted(f"annotation id {written}"),
            )
            for k, (name, rank, kind, written) in enumerate(
                zip(self.values, rows.index, rows["kind"], rows["annotation id"], strict=True)
            )
        )
        top = controls.beside(controls.slot("maps"), controls.slot("note"), "even")
        return top + tag("div.ap-gallery.ap-apart", *items) + snippets.muted(_LEGEND if len(rows) else "")

    def draw(self, values: Values) -> Frame:
        ticks = after(self.ticks, values)
        here = int(are_ticked(self.found, ticks).sum())
        numbers = {name: words.percent(value, 2) for name, value in maps(self.found, ticks).items()}
        note = f"The mAP ({self.setting}) if the ticked suspects were right. {_FLATTERS} No file is changed."
        if elsewhere := len(ticks) - here:
            note += (
                f" Kept, but not counted here: {words.count(elsewhere, 'tick')} on suspects of another run, "
                "geometry, protocol, threshold or slice."
            )
        return Frame(
            slots={"maps": snippets.stats({"Ticked": f"{here:,}"} | numbers), "note": snippets.muted(note)}
        )
