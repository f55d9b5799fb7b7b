"""Detections and objects on their pictures, each with its verdict and the reason."""

import json
from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup

from aplens import Dataset, Matches, Verdict
from aplens.analysis.cases import Case, detection_case
from aplens.analysis.gap import Example
from aplens.analysis.image_costs import image_labels
from aplens_dashboard.figures import style
from aplens_dashboard.figures.scenes import Mark, scene
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import snippets

_MOST_MARKS = 200


def verdict_line(matches: Matches, row: int, lead: str = "") -> Markup:
    return _verdict_line(lead, *matches.describe(row))


def case_card(data: Dataset, case: Case) -> Markup:
    verdict = case.verdict.text if case.verdict else ""
    if not case.missed:
        return _pair_card(data, case, [tag("b", case.label), _verdict_line("", verdict, case.why)])
    drawn = f"for another object: {case.label}" if case.verdict is Verdict.TP else case.label
    caption = [
        tag("b", data.classes.labels[data.objects.label[case.object]]),
        tag("div", snippets.tinted("Missed", style.RED), f" {case.why}"),
        _verdict_line("Solid: ", verdict, drawn) if verdict else None,
    ]
    return _pair_card(data, case, caption)


def detection_card(
    matches: Matches, row: int, object_before: int = -1, before: Markup | None = None
) -> Markup:
    """With the object of its verdict. `before` is its verdict under other rules, about `object_before`."""
    case = detection_case(matches, row)
    caption = [tag("b", case.label), before, verdict_line(matches, row, "After: " if before else "")]
    return _pair_card(matches.data, case, caption, object_before)


def example_card(example: Example) -> Markup:
    """Where the change is in an object's shape, its earlier one is amber."""
    case, earlier = example.case, example.earlier
    caption = [
        tag("b", example.label),
        tag("div", f"{example.change[0].upper()}{example.change[1:]}."),
        tag("div", example.outcome[0].upper(), example.outcome[1:]),
    ]
    marks = []
    if earlier and earlier.geometry.identity(case.object) != example.data.objects.geometry.identity(
        case.object
    ):
        marks.append(Mark(earlier, case.object, style.AMBER, dashed=True))
        caption.append(snippets.muted("Dashed amber: the object before."))
    return _pair_card(example.data, case, caption, more=marks)


def image_card(
    data: Dataset, image: int, colour_of: Callable[[int], str], caption: str, most: int = _MOST_MARKS
) -> Markup:
    """All of an image's objects, and its best-scoring detections."""
    objects, found = (np.flatnonzero(rows.image == image) for rows in (data.objects, data.detections))
    found = found[np.argsort(-data.detections.score[found], kind="stable")[:most]]
    marks = [Mark(data.objects, row, style.BLUE, dashed=True) for row in objects[:_MOST_MARKS].tolist()]
    marks += [Mark(data.detections, row, colour_of(row)) for row in found.tolist()]
    return _card(data, image, marks, [tag("div", caption)])


def _verdict_line(lead: str, verdict: str, text: str) -> Markup:
    return tag("div", lead, snippets.tinted(verdict, style.VERDICT_COLOURS[verdict]), f" {text}")


def _pair_card(
    data: Dataset, case: Case, caption: Sequence[Markup | None], also: int = -1, more: Sequence[Mark] = ()
) -> Markup:
    image = int(data.objects.image[case.object] if case.missed else data.detections.image[case.detection])
    others = np.flatnonzero(data.objects.image == image)[:_MOST_MARKS].tolist()
    marks = [Mark(data.objects, row, style.BLUE, faint=True) for row in others]
    marks += [Mark(data.objects, row, style.BLUE, dashed=True) for row in {case.object, also} - {-1}]
    marks += more
    if case.verdict:
        marks.append(Mark(data.detections, case.detection, style.VERDICT_COLOURS[case.verdict.text]))
    subject = (
        Mark(data.objects, case.object, "") if case.missed else Mark(data.detections, case.detection, "")
    )
    return _card(data, image, marks, caption, subject, case.iou)


def _card(
    data: Dataset,
    image: int,
    marks: list[Mark],
    caption: Sequence[Markup | None],
    subject: Mark | None = None,
    iou: float | None = None,
) -> Markup:
    """A click on its picture or its name opens the viewer, which points out the `subject`."""
    picture, name = scene(data, image, marks, zoom=subject is not None), image_labels(data)[image]
    if data.origin.ranking or not data.origin.scored:  # the viewer has nothing to show of these
        return tag("div.ap-card", picture, joined(caption), snippets.muted(name))
    where: dict[str, object] = {"iou": iou}
    if subject:
        score = subject.rows.score[subject.row]
        where |= {"box": subject.box.tolist(), "score": None if np.isnan(score) else float(score)}
    opener = tag("div", picture, data_choice=json.dumps({"image": name} | where))
    return tag("div.ap-card", opener, joined(caption), image_link(name, name, **where))


def image_link(name: str, text: str, **where: object) -> Markup:
    """In any panel, it opens the viewer on this image."""
    choice = json.dumps({"image": name} | where)
    return tag("button.ap-link", text, type="button", title="Open the whole picture", data_choice=choice)
