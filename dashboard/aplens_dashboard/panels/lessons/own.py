"""Step 6: the student's own example, which lives in the URL."""

from collections.abc import Sequence

from markupsafe import Markup

from aplens import InputError, words
from aplens.loading import read_ranking
from aplens_dashboard.figures.curves import pr_chart
from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels import controls, snippets
from aplens_dashboard.panels.frames import Frame, Values
from aplens_dashboard.panels.lessons.lesson import Lesson, curve_of, layout, terms
from aplens_dashboard.panels.lessons.sums import CLASSIC_RULES, sum_card, sums_figure
from aplens_samples import TEXTBOOK_OBJECTS, TEXTBOOK_RANKING

LONGEST_TEXT = 6000
_MOST_DETECTIONS, _MOST_OBJECTS = 200, 10_000
_DIGITS, _WORDS = ("0", "1"), ("FP", "TP")


def _written(correct: Sequence[bool], spelling: Sequence[str], scores: Sequence[float] = ()) -> str:
    """A detection beyond the scores gets the last of them, and so stays last."""
    if scores and correct:
        rows = (
            f"{words.exact(scores[min(k, len(scores) - 1)])},{_WORDS[hit]}" for k, hit in enumerate(correct)
        )
        return "\n".join(["score,correct", *rows])
    return " ".join(spelling[hit] for hit in correct)


def _read_list(text: str) -> tuple[list[bool], list[float], str]:
    """The verdicts and any scores, best first, and how they were read."""
    too_long = InputError(
        f"This page takes up to {_MOST_DETECTIONS} detections, in fewer than {LONGEST_TEXT:,} characters. "
        "Load a longer list on the Data page."
    )
    if len(text) >= LONGEST_TEXT:
        raise too_long
    ranking = read_ranking(text, "Your list")
    if len(ranking.correct) > _MOST_DETECTIONS:
        raise too_long
    read = f"{words.count(len(ranking.correct), 'detection')}, {ranking.order}."
    scores = [] if ranking.scores is None else sorted(ranking.scores.tolist(), reverse=True)
    return (
        ranking.best_first.tolist(),
        scores,
        read + "".join(f" Left out {entry}." for entry in ranking.left_out),
    )


def _read_objects(text: str) -> int:
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= _MOST_OBJECTS):
        raise InputError(f"The number of objects must be a whole number from 1 to {_MOST_OBJECTS:,}.")
    return int(text)


def _buttons(correct: list[bool], spelling: Sequence[str], scores: Sequence[float] = ()) -> Markup:
    """Each writes the whole list anew."""

    def leading_to(label: object, new: Sequence[bool], kind: str = "plain", **more: object) -> Markup:
        return controls.button(label, {"list": _written(new, spelling, scores)}, kind, **more)

    chips = (
        leading_to(
            k + 1,
            [*correct[:k], not hit, *correct[k + 1 :]],
            "tp" if hit else "fp",
            aria_pressed=str(hit).lower(),
            aria_label=f"Rank {k + 1}",
        )
        for k, hit in enumerate(correct)
    )
    edits = [leading_to("Add a TP", [*correct, True]), leading_to("Add an FP", [*correct, False])]
    if len(correct) == _MOST_DETECTIONS:
        edits = []
    return tag("div.ap-buttons", *chips) + tag(
        "div.ap-buttons", *edits, leading_to("Remove the last", correct[:-1])
    )


def _draw(values: Values) -> Frame:
    typed = str(values["list"])
    spelling = _DIGITS if typed.split() and set(typed.split()) <= set(_DIGITS) else _WORDS
    correct = None
    try:
        correct, scores, read = _read_list(typed)
        curve = curve_of(correct, _read_objects(str(values["objects"]).strip()))
    except InputError as error:
        text = snippets.notice(error, "error")
        # The buttons stay only where they would write back just what was typed, as after one TP too many.
        if correct is not None and typed.strip() == _written(correct, spelling):
            text = _buttons(correct, spelling) + text
        return Frame({"picture": pr_chart([])}, {"text": text})
    text = _buttons(correct, spelling, scores) + snippets.muted(read, " Green is a TP, and dashed red an FP.")
    text += joined(sum_card(curve, name) for name in CLASSIC_RULES) + terms("AP", "TP", "FP", "VOC", "COCO")
    return Frame({"picture": sums_figure(curve, CLASSIC_RULES)}, {"text": text})


_EDITOR = controls.row(
    tag(
        "label.ap-field",
        snippets.muted("Objects"),
        tag("input", type="number", min=1, max=_MOST_OBJECTS, data_name="objects"),
    ),
    tag(
        "label.ap-slider",
        snippets.muted("Detections, best first: TP FP, 1 0, or rows like 0.9,TP"),
        tag("textarea", rows=2, data_name="list"),
    ),
)

LESSON = Lesson(
    "Your own",
    "Your own example",
    "Type a list, or click a detection to flip it. This page's address holds your example.",
    layout(side=_EDITOR),
    {"list": _written(TEXTBOOK_RANKING, _WORDS), "objects": str(TEXTBOOK_OBJECTS)},
    _draw,
)
