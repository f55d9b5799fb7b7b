"""Benchmarks with scoring rules of their own. Their files are recognised only to be refused by name."""

import re
from collections.abc import Callable

from aplens._util.errors import InputError
from aplens.formats.format import FileStart, Format, Request, Source
from aplens.formats.side import NUMBER, RELATIVE_BELOW, Side

_COMMA_ROW = re.compile(rf"\s*+{NUMBER}(?:, ?{NUMBER}){{6,9}},?[ \t]*(?=[\r\n]|\Z)")


def _first_row(start: FileStart) -> list[float]:
    """Seven to ten numbers with commas between them, or nothing. A box and a score in text has six."""
    row = _COMMA_ROW.match(start.text)
    return [float(token) for token in re.findall(NUMBER, row[0])] if row else []


# Each of these says whether a file holds the benchmark's results, or None if it is not the benchmark's.


def _visdrone(start: FileStart) -> bool | None:
    """x, y, w, h, score, class, truncation, occlusion. Results have -1 for the last two."""
    row = _first_row(start)
    if len(row) != 8 or max(row[:4]) <= RELATIVE_BELOW or not set(row[6:]) <= {-1, 0, 1, 2}:
        return None
    return row[6] == -1 or row[4] not in (0, 1)


def _mot(start: FileStart) -> bool | None:
    """frame, id, x, y, w, h, score, and more. In MOT15 only its name tells the ground truth from tracks."""
    row = _first_row(start)
    if not row or not (row[0].is_integer() and row[1].is_integer() and max(row[2:6]) > RELATIVE_BELOW):
        return None
    if row[1] != -1 and (len(row) < 9 or (len(row) == 9 and row[8] > 1)):
        return None
    has_class = len(row) == 9 and row[6] in (0, 1) and row[7] > 0
    return row[1] == -1 or not (has_class or "gt" in (start.file.stem, start.file.parent.name))


def _wider_face(start: FileStart) -> bool | None:
    """A picture's name, a count, and that many rows: of five numbers in results, and of ten in labels."""
    if start.has(r"\A\s*# \d+--\S+\.jpg\s"):  # as RetinaFace rewrote the labels
        return False
    if start.has(r"\A\s*\d+(--|_)\S+\s+0\s*\Z"):
        return True
    found = re.match(rf"\s*+\S++[ \t]*+[\r\n]++\d++[ \t]*+[\r\n]++((?:{NUMBER}[ \t]*+){{4,}})", start.text)
    return len(found[1].split()) == 5 if found else None


def _crowdhuman(start: FileStart) -> bool | None:
    if start.has(r'"dtboxes"\s*:\s*\['):
        return True
    return False if start.has(r'"gtboxes"\s*:\s*\[') else None


def _refused(
    name: str, suffixes: tuple[str, ...], holds_results: Callable[[FileStart], bool | None], rules: str
) -> list[Format]:
    """A format for each side, so that a folder with the files of both is still seen to hold both."""

    def refuse(source: Source, _: Request) -> list[Side]:
        raise InputError(
            f"{source.path}: this is in {name}'s format. {name} has scoring rules of its own ({rules}), "
            "which aplens does not apply, so use its own evaluator. For plain AP, convert the boxes to COCO "
            "JSON or CSV."
        )

    def of_side(results: bool) -> Format:
        return Format(
            name,
            suffixes,
            lambda start: holds_results(start) is results,
            holds_results,
            refuse,
            many_files=True,
        )

    return [of_side(results=False), of_side(results=True)]


FORMATS = (
    *_refused("VisDrone", (".txt",), _visdrone, "ignored regions, and 500 detections an image"),
    *_refused("MOTChallenge", (".txt", ".csv"), _mot, "distractor classes, and boxes that are not counted"),
    *_refused("WIDER FACE", (".txt",), _wider_face, "easy, medium and hard lists of faces"),
    *_refused(
        "CrowdHuman", (".odgt", ".json", ".jsonl"), _crowdhuman, "ignored regions, and three boxes a person"
    ),
)
