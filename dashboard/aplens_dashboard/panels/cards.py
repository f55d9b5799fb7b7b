"""Detections and objects on their pictures, each with its verdict and the reason."""

from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup

from aplens import Dataset, Matches, Verdict
from aplens.loading import pictures_of
from aplens_dashboard.figures import style
from aplens_dashboard.figures.scenes import Mark, scene
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import snippets

_MOST_MARKS = 200


def verdict_line(matches: Matches, row: int, lead: str = "") -> Markup:
    verdict, why = matches.describe(row)
    return tag("div", lead, snippets.tinted(verdict, style.VERDICT_COLOURS[verdict]), f" {why}")


def detection_card(
    matches: Matches, row: int, partner: int | None = None, before: Markup | None = None
) -> Markup:
    data, verdict = matches.data, Verdict(matches.verdict[row])
    found, labels = data.detections, data.classes.labels
    partner = int(matches.object[row]) if partner is None or partner < 0 else partner
    image, label = int(found.image[row]), found.label[row]
    marks = [Mark(data.objects, partner, style.BLUE, dashed=True)] if partner >= 0 else []
    marks.append(Mark(found, row, style.VERDICT_COLOURS[verdict.text]))
    rank = f", rank {matches.rank[row]:,}" if verdict in (Verdict.TP, Verdict.FP) else ""
    other = (
        f", on a {labels[data.objects.label[partner]]}"
        if partner >= 0 and data.objects.label[partner] != label
        else ""
    )
    caption = [tag("b", f"{labels[label]}{rank}, score {found.score[row]:.3g}{other}"), before]
    caption.append(verdict_line(matches, row, "After: " if before else ""))
    return _card(data, image, _with_context(data, image, marks), caption, zoom=True)


def missed_card(data: Dataset, row: int) -> Markup:
    image, name = int(data.objects.image[row]), data.classes.labels[data.objects.label[row]]
    marks = _with_context(data, image, [Mark(data.objects, row, style.BLUE, dashed=True)])
    return _card(
        data, image, marks, [tag("b", name), tag("div", snippets.tinted("Missed", style.RED))], zoom=True
    )


def image_card(
    data: Dataset, image: int, colour_of: Callable[[int], str], caption: str, most: int = _MOST_MARKS
) -> Markup:
    """All of an image's objects, and its best-scoring detections."""
    objects, found = (np.flatnonzero(rows.image == image) for rows in (data.objects, data.detections))
    found = found[np.argsort(-data.detections.score[found], kind="stable")[:most]]
    marks = [Mark(data.objects, row, style.BLUE, dashed=True) for row in objects[:_MOST_MARKS].tolist()]
    marks += [Mark(data.detections, row, colour_of(row)) for row in found.tolist()]
    return _card(data, image, marks, [tag("div", caption)], zoom=False)


def _with_context(data: Dataset, image: int, marks: list[Mark]) -> list[Mark]:
    others = np.flatnonzero(data.objects.image == image)[:_MOST_MARKS].tolist()
    return [*(Mark(data.objects, row, style.BLUE, faint=True) for row in others), *marks]


def _card(
    data: Dataset, image: int, marks: list[Mark], caption: Sequence[Markup | None], zoom: bool
) -> Markup:
    picture = scene(data, image, marks, pictures_of(data), zoom)
    return tag("div.ap-card", picture, joined(caption), snippets.muted(data.images.names[image]))
