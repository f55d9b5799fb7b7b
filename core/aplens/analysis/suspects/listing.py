"""The ranked list of suspected label errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from aplens._util import words
from aplens._util.arrays import Flags, Floats, Ints, pick
from aplens._util.caching import cached, frozen_property
from aplens._util.errors import InputError
from aplens.analysis.cases import Case
from aplens.analysis.suspects.correction import Correction, checksum
from aplens.analysis.suspects.evidence import (
    BAD_FIT,
    KINDS,
    MISSING,
    OTHER_CLASS,
    TWICE,
    Evidence,
    ranked_evidence,
)
from aplens.data import NO_ID, Dataset, Instances, Key
from aplens.data.instances import FIRST_STAND_IN, WRITTEN_ID
from aplens.engine import Matches, Verdict, evaluate, falls_short
from aplens.protocols.protocol import Protocol

_BOX = ("x", "y", "width", "height")


@dataclass(frozen=True, eq=False, repr=False)
class Suspects:
    """Suspected label errors, the strongest first. Get them from `suspects`.

    It is a sequence of cases, each with the `detection` and the `object` to draw, and `why` it is a suspect.

    Attributes:
        matches: the verdicts that they come from.
        rank: each one's place among all the suspects, from 1.

    Example:
        >>> dogs = aplens.suspects(data).of_class("dog")
        >>> dogs.table[["kind", "image", "class", "suggested class"]].shape == (len(dogs), 4)
        True
    """

    matches: Matches
    rank: Ints

    def __len__(self) -> int:
        return len(self.rank)

    def __repr__(self) -> str:
        return f"<Suspects {', '.join(f'{kind}: {count:,}' for kind, count in self.counts.items())}>"

    def __getitem__(self, k: int) -> Case:
        one, data = self.take([k]), self.matches.data
        kind, label, row, twin = (int(column[0]) for column in one._evidence[:4])
        is_missed = bool(kind == TWICE and self.matches.taken_by[label] < 0)
        if kind == TWICE:
            row = int(self.matches.taken_by[twin if is_missed else label])
        if row < 0:
            return Case(row, label, None, "", one._reasons[0], is_missed)
        name, score = data.classes.labels[data.detections.label[row]], data.detections.score[row]
        verdict = Verdict(self.matches.verdict[row])
        return Case(row, label, verdict, f"{name}, score {words.score(score)}", one._reasons[0], is_missed)

    def take(self, rows: list[int] | Ints | Flags | slice) -> Self:
        """Some of the suspects.

        Args:
            rows: their positions in this list from 0, a slice of it, or a flag for each suspect.

        Returns:
            Those suspects, each once and in ranked order.
        """
        return replace(self, rank=np.unique(self.rank[rows]))

    def of_class(self, name: Key) -> Self:
        """One class's suspects.

        Args:
            name: the class's name or id.

        Returns:
            Those whose label has this class, or would have it.
        """
        label = self.matches.data.classes.find(name)
        return replace(self, rank=self.rank[(self._label == label) | (self._suggested == label)])

    def of_kind(self, kind: str) -> Self:
        """The suspects of one kind.

        Args:
            kind: "missing label", "other class", "bad fit" or "written twice".

        Returns:
            Those of that kind.
        """
        if kind not in KINDS:
            raise InputError(f"There is no kind of suspect {kind!r:.40}. They are: {', '.join(KINDS)}.")
        return replace(self, rank=self.rank[self._evidence.kind == list(KINDS).index(kind)])

    @property
    def counts(self) -> dict[str, int]:
        """How many there are of each kind."""
        return dict(zip(KINDS, np.bincount(self._evidence.kind, minlength=len(KINDS)).tolist(), strict=True))

    @property
    def keys(self) -> Ints:
        """A number for each that stands for its label and its correction, at any rank and by any protocol."""
        return np.asarray(_keys(self.matches.data, self.matches.protocol)[self.rank - 1])

    @property
    def correction(self) -> Correction:
        """The `Transform` that corrects all of these.

        Correcting labels only where this detector disagrees with them flatters this detector.
        """
        changes = zip(*(column.tolist() for column in self._evidence[:3]), strict=True)
        return Correction(tuple(changes), checksum(self.matches.data))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each, by rank, with what it takes to find the label and mend it in another tool.

        `x`, `y`, `width` and `height` are the label's box from its top left corner, and the suggested ones
        are the detection's. `units` is "pixels", or "0-1" where the image's size is not known.
        """
        data, found = self.matches.data, self._evidence
        classes = np.array([*data.classes.labels, None], object)
        label_box, suggested_box = (
            _boxes(data.objects, found.object),
            _boxes(data.detections, found.detection),
        )
        columns = {
            "kind": np.array(list(KINDS), object)[found.kind],
            "image": np.array(data.images.names, object)[self._image],
            "annotation id": _written_ids(data.objects, found.object),
            "class": classes[self._label],
            "suggested class": classes[self._suggested],
            "score": pick(data.detections.score, found.detection, np.nan),
            "strength": found.strength,
            "reason": self._reasons,
            "repeats annotation id": _written_ids(data.objects, found.twin),
            **dict(zip(_BOX, label_box.T, strict=True)),
            **{f"suggested {name}": side for name, side in zip(_BOX, suggested_box.T, strict=True)},
            "units": np.where(data.images.relative[self._image], "0-1", "pixels"),
        }
        return pd.DataFrame(columns, index=pd.Index(self.rank, name="rank"))

    @frozen_property
    def _evidence(self) -> Evidence:
        return ranked_evidence(self.matches.data, self.matches.protocol).take(self.rank - 1)

    @property
    def _image(self) -> Ints:
        data, found = self.matches.data, self._evidence
        return np.asarray(
            np.maximum(
                pick(data.objects.image, found.object, 0), pick(data.detections.image, found.detection, 0)
            )
        )

    @property
    def _label(self) -> Ints:
        return pick(self.matches.data.objects.label, self._evidence.object, -1)

    @property
    def _suggested(self) -> Ints:
        return pick(self.matches.data.detections.label, self._evidence.detection, -1)

    @property
    def _reasons(self) -> list[str]:
        names, similarity = self.matches.data.classes.labels, self.matches.similarity

        def reason(kind: int, label: int, suggested: int, iou: float) -> str:
            if kind == MISSING:
                return f"no “{names[suggested]}” is labelled here"
            if kind == OTHER_CLASS:
                return f"lies on a label that says “{names[label]}”, at {similarity} {iou:.2f}"
            if kind == BAD_FIT:
                return f"fits its label badly: {falls_short(similarity, iou, self.matches.threshold)}"
            return f"“{names[label]}” is labelled twice here, at {similarity} {iou:.2f}"

        columns = self._evidence.kind, self._label, self._suggested, self._evidence.iou
        return list(map(reason, *(column.tolist() for column in columns)))


def suspects(data: Dataset, protocol: str | Protocol | None = None, iou: float = 0.5) -> Suspects:
    """Rank the labels that this detector gives reason to doubt. Only a look at the picture can tell.

    There are four kinds: a confident detection with no object ("missing label"), a confident "other class",
    a "bad fit", and a label that is "written twice". A detection is as confident as the share of the true
    positives that it outscores, so the scale of the scores does not matter. Crowds, difficult objects and
    classes that were not checked in an image give no suspects.

    Args:
        data: the ground truth and the detections.
        protocol: a preset's name or a `Protocol`. None is the files' own.
        iou: the IoU that a true positive needs. A label that overlaps its detection less fits badly.

    Returns:
        The suspects of all kinds in one list, the strongest first.

    Example:
        >>> found = aplens.suspects(data, "coco")
        >>> list(found.counts)
        ['missing label', 'other class', 'bad fit', 'written twice']
        >>> corrected = found.take(slice(10)).correction(data)
        >>> aplens.evaluate(corrected).map > aplens.evaluate(data).map
        True
    """
    if data.origin.ranking:
        raise InputError("A ranked list has no labels to doubt.")
    matches = evaluate(data, next(iter(data.protocols)) if protocol is None else protocol, iou).matches_at()
    return Suspects(matches, 1 + np.arange(len(ranked_evidence(data, matches.protocol).kind)))


@cached(keep=2)
def _keys(data: Dataset, rules: Protocol) -> Ints:
    """48 bits of a hash of names and coordinates. Rows and ranks would stand for others in other data."""
    found = ranked_evidence(data, rules)
    every = Suspects(Matches(data, rules), 1 + np.arange(len(found.kind)))
    images, classes = (
        pd.util.hash_array(np.array([f"{data.geometry.key} {name}" for name in names], object))
        for names in (data.images.names, [*data.classes.labels, ""])
    )
    shape = np.where(found.kind == OTHER_CLASS, -1, found.detection)  # only its class would be taken
    columns = [
        found.kind,
        images[every._image],
        classes[every._label],
        classes[every._suggested],
        *_boxes(data.objects, found.object).T,
        *_boxes(data.detections, shape).T,
        pick(data.detections.score, shape, np.nan),
    ]
    hashed = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
    # A label that is written three times gives two suspects that are alike in all else.
    repeat = hashed.groupby(hashed, sort=False).cumcount().to_numpy()
    return np.asarray(((hashed.to_numpy() >> 16).astype(np.int64) + repeat) % 2**48)


def _boxes(instances: Instances, rows: Ints) -> Floats:
    boxes = np.full((len(rows), 4), np.nan)
    boxes[rows >= 0] = instances.geometry.box[rows[rows >= 0]]
    return boxes


def _written_ids(objects: Instances, rows: Ints) -> np.ndarray:
    """As the file has them, and None where it has none."""
    numbers = pick(objects.id, rows, NO_ID)
    ids = np.where(numbers == NO_ID, None, numbers.astype(object))  # type: ignore[call-overload]
    if (is_text := numbers >= FIRST_STAND_IN).any():
        ids[is_text] = objects.attributes[WRITTEN_ID][rows[is_text]]
    return np.asarray(ids)
