"""Numbers as a tool printed them, and what the words beside them say that they are."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from aplens._util.errors import InputError
from aplens.analysis.figure import Figure, figure_names
from aplens.analysis.identify.rates import RATES
from aplens.data import Dataset

# What pycocotools prints for a mean of nothing.
UNDEFINED = -1.0
# Numbers within this of each other are nearby.
_NEIGHBOURHOOD = 0.03
_MOST_TYPED = 100

_NUMBER = re.compile(r"([0-9]{1,3}\.?|[0-9]{0,3}\.[0-9]{1,24})(e[-+][0-9]{1,2})?(%?)")
_MARKS_UNDEFINED = re.compile(r"-(1|100)(\.0*)?(e\+00)?%?|nan")  # some tools print it in points, or as nan
_RATE_NAMES = {name.lower(): name for name in RATES} | {"p": "precision", "r": "recall"}


@dataclass(frozen=True)
class Printed:
    text: str
    value: float  # from 0 to 1, or `UNDEFINED`
    decimals: int  # the place of its last digit, on that scale
    figure: str | None = None  # None wherever nothing says
    iou: tuple[float, ...] | None = None
    class_name: str | None = None
    cap: int | None = None  # pycocotools' maxDets

    @classmethod
    def read(cls, text: str) -> Self | None:
        """From "48.5", "0.485", "48.5%", "0,485" or "-1"."""
        plain = text.lower().replace(",", ".").replace("−", "-").replace("–", "-")
        if _MARKS_UNDEFINED.fullmatch(plain):
            return cls(text, UNDEFINED, 3)
        found = _NUMBER.fullmatch(plain)
        if not found or (value := float(found[1] + (found[2] or ""))) > 100:
            return None
        decimals = len(found[1].partition(".")[2]) - int((found[2] or "e0")[1:])
        if found[3] or value > 1:
            return cls(text, value / 100, decimals + 2)
        return cls(text, value, decimals if decimals > 0 else 2)

    @property
    def tolerance(self) -> float:
        """Half of its last digit."""
        return 0.5 * 10.0**-self.decimals + 1e-12

    def fits(self, value: float) -> bool:
        return abs(value - self.value) <= self.tolerance

    @property
    def window(self) -> float:
        """How far from it a number is still nearby."""
        return max(_NEIGHBOURHOOD, 2 * self.tolerance)

    def share_matched(self, values: Iterable[float]) -> float:
        """The share of nearby numbers, typed to as many digits, that one of these values would fit."""
        window = self.window
        nearby = {round(value, self.decimals) for value in values if abs(value - self.value) <= window}
        return min(1.0, len(nearby) * self.tolerance / window)

    @property
    def is_telling(self) -> bool:
        """Nearly every evaluator agrees on a figure that is 0, 1 or undefined."""
        return 0 < self.value < 1


@dataclass(frozen=True)
class Block:
    """Numbers that are all of one geometry."""

    numbers: tuple[Printed, ...]
    geometries: tuple[str, ...] = ()  # those that its heading can mean; none without a heading


@dataclass
class Printout:
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was passed over, or stands out
    lines: list[str] = field(default_factory=list)  # those of a tool's output that hold the blocks

    @property
    def numbers(self) -> list[Printed]:
        return [number for block in self.blocks for number in block.numbers]


def figure_name(name: str, data: Dataset) -> str:
    """The usual spelling of one of COCO's figures, or of precision, recall or F1."""
    typed = str(name).strip().lower()
    plain = re.sub(r"(?<![0-9])0?\.(5)0?|0?\.([79]5)", lambda found: found[2] or "50", typed)  # mAP@0.5:0.95
    try:
        return _RATE_NAMES.get(typed) or Figure.named(plain, data).name
    except InputError:
        known = ", ".join([*figure_names(data), *RATES])
        raise InputError(f"There is no figure {name!r:.40}. They are: {known}.") from None


def read_typed(text: str, data: Dataset) -> Printout:
    """Numbers in a row or a list, each perhaps after its figure or class, as in "AP50: 53.9, dog 20.7"."""
    blocks, named = [], dict[str, Any]()
    for field_name, value in _terms(text, data):
        if field_name == "number":
            blocks.append(Block((replace(value, **({"figure": "AP"} | named if named else {})),)))
            named = {}
        elif field_name in named:
            break
        else:
            named[field_name] = value
    if named:
        raise InputError(f"{' '.join(named.values())!r:.40} has no number after it.")
    if not blocks:
        raise _not_a_number(text.strip())
    if len(blocks) > _MOST_TYPED:
        raise InputError(
            f"These are {len(blocks):,} numbers. Give at most {_MOST_TYPED}, all of one evaluation."
        )
    return Printout(blocks)


def _terms(text: str, data: Dataset) -> Iterator[tuple[str, Any]]:
    """Whether each is a "number", a "figure" or a "class_name", and which."""
    words = _words(re.sub(r"\b(m?A[PR]\w*)(?:-(?=[^\W\d])| of )", r"\1 ", text))  # AP-dog, AP of dog
    classes = {tuple(_words(label.casefold())): label for label in data.classes.labels}
    classes |= {tuple(_words(label)): label for label in data.classes.labels}
    longest, at = max(map(len, classes), default=0), 0
    while at < len(words):
        word, length = words[at], 1
        if number := Printed.read(word):
            yield "number", number
        elif figure := _figure_or_none(word, data):
            yield "figure", figure
        else:
            runs = (tuple(words[at : at + count]) for count in range(longest, 0, -1))
            spellings = (own for run in runs for own in (run, tuple(map(str.casefold, run))))
            if not (name := next((own for own in spellings if own in classes), None)):
                raise _not_a_number(word)
            yield "class_name", classes[name]
            length = len(name)
        at += length


def _words(text: str) -> list[str]:
    words: list[str] = []
    for word in re.split(r"[\s;|=\[\](){}'\"]+|:(?!0?\.95|95(?![.,0-9]))", re.sub(r"\s%", "%", text)):
        is_decimal_comma = re.fullmatch(r"[-−]?[0-9]*,[0-9]+%?,?", word)
        words += [word.removesuffix(",")] if is_decimal_comma else word.split(",")
    return [word for word in words if word not in ("", "array", "tensor")]


def _figure_or_none(word: str, data: Dataset) -> str | None:
    try:
        return figure_name(word, data)
    except InputError:
        return None


def _not_a_number(text: str) -> InputError:
    return InputError(
        f"{text[:40]!r} is not an mAP, the name of a figure, or a class of these files. Type the number as "
        "the tool printed it, such as 48.5 or 0.485, or give the lines that pycocotools, Ultralytics, "
        "MMDetection or Detectron2 printed."
    )
