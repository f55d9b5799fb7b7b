"""`check`: the mistakes in a pair of files that most often make mAP wrong."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from aplens._util.caching import cached
from aplens._util.errors import InputError
from aplens.checks import coverage, rows
from aplens.checks.all_boxes import box_mistakes
from aplens.checks.class_mapping import class_mistakes
from aplens.checks.finding import SEVERITIES, Finding, Suspicion, at_50, map50, with_repair
from aplens.checks.image_mapping import image_mistakes
from aplens.checks.left_out import left_out
from aplens.checks.repairs import InvertScores, MergeClasses, MoveClasses, MoveImages, RereadBoxes
from aplens.checks.scores import inverted_scores
from aplens.checks.shape_repairs import RereadShapes, UncrossCorners
from aplens.checks.shapes import crossed_corners, poses_as_boxes, shape_mistakes
from aplens.checks.some_boxes import mistakes_in_some_boxes
from aplens.checks.spelling import spelling_mistakes
from aplens.checks.units import unit_boxes
from aplens.checks.unrelated import unrelated_files
from aplens.checks.written_boxes import written_box_mistakes
from aplens.data import Dataset
from aplens.data.account import Severity
from aplens.data.transforms import keep_only

__all__ = ["Finding", "apply_repairs", "check", "map_once_repaired", "repairs_up_to"]

_Search = Callable[[Dataset], Iterator[Suspicion]]

# Classes can only be judged once the boxes lie on their objects, and scores once the classes are right.
_SEARCHES: tuple[_Search, ...] = (
    image_mistakes,
    mistakes_in_some_boxes,
    box_mistakes,
    shape_mistakes,
    written_box_mistakes,
    spelling_mistakes,
    class_mistakes,
    inverted_scores,
)
_REPAIRS_OF_SEARCHES = (
    UncrossCorners,
    MoveImages,
    RereadBoxes,
    RereadShapes,
    MergeClasses,
    MoveClasses,
    InvertScores,
)


def check(data: Dataset) -> list[Finding]:
    """Look for mistakes in the files that make mAP wrong, such as corners read as width and height.

    An error that rests on overlaps has passed a sign test over images, whose false-alarm rate is at most
    1 in 1,000. With less evidence, the same finding is a warning.

    Args:
        data: from `load`, or from `Evaluator.dataset`. It stays as it is. A slice stands for its whole.

    Returns:
        Errors, then warnings, then notes. Those with a repair are in the order in which to apply them.

    Example:
        >>> aplens.check(data)
        []
        >>> mistaken = aplens.load("gt.json", "../mistakes/planted.json")
        >>> [(finding.code, round(finding.repaired_map, 3)) for finding in aplens.check(mistaken)]
        [('box_layout', 0.014), ('class_mapping', 0.539)]
    """
    return list(_findings(data.whole))


@cached(keep=1)
def _findings(data: Dataset) -> tuple[Finding, ...]:
    if data.origin.ranking:
        return ()
    data = _as_chosen(data)
    map50(data)  # a dataset that is too large even for this is refused
    findings = [*left_out(data), *poses_as_boxes(data), *coverage.missing_verified_labels(data)]
    try:
        for finding in _mistakes(data):
            findings.append(finding)
    except InputError as limit:
        findings.append(Finding("unchecked", "warning", "Not everything was checked", str(limit)))
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def _as_chosen(data: Dataset) -> Dataset:
    """Without the images that the user left out, unless the results name no other."""
    known = data.images.known
    if not data.origin.narrowed or known.all() or not known[data.detections.image].any():
        return data
    return keep_only(data, known, np.ones(len(data.classes), bool))


def _mistakes(data: Dataset) -> Iterator[Finding]:
    for finding in crossed_corners(data):
        if finding.severity == "error":  # a few such rows hide nothing else, and are looked at last
            yield finding
            data = apply_repairs(data, [finding])
    # No error may rest on a repair that is in doubt, so warnings are searched for after all errors.
    findings, without_errors, first_doubt = _search(data, _SEARCHES, "error")
    warnings, mended, _ = _search(without_errors, _SEARCHES[first_doubt:], "warning")
    yield from [*findings, *warnings, *unrelated_files(mended), *coverage.unknown_rows(without_errors)]
    # What is left is judged after the repairs, so that one mistake is not blamed twice.
    looks = [
        unit_boxes,
        coverage.unlabelled_images,
        coverage.partial_results,
        rows.faulty_rows,
        rows.area_field,
    ]
    if not at_50(data).inapplicable:
        looks += [rows.score_cut, rows.score_ties, rows.detection_cap, rows.annotation_ids]
    for look in (*looks, crossed_corners, coverage.empty_classes, rows.filled_fields):
        yield from look(mended)


def _search(
    data: Dataset, searches: Sequence[_Search], severity: Severity
) -> tuple[list[Finding], Dataset, int]:
    """The findings, the data with their repairs, and the position of the first search left in doubt."""
    findings, first_doubt = [], len(searches)
    for position, search in enumerate(searches):
        for code, title, message, repair, test in list(search(data)):
            if severity == "error" and not test.passes:
                first_doubt = min(first_doubt, position)
                break
            finding = Finding(code, severity, title, f"{message} {test}")
            finding, data = with_repair(finding, data, repair, "Read that way")
            findings.append(finding)
    return findings, data, first_doubt


def map_once_repaired(findings: Sequence[Finding]) -> float | None:
    """mAP50 with the mistakes of reading repaired, such as layouts and class ids. None if there are none."""
    repaired = [f.repaired_map for f in findings if isinstance(f.repair, _REPAIRS_OF_SEARCHES)]
    return repaired[-1] if repaired else None


def repairs_up_to(findings: Sequence[Finding], last: Finding) -> list[Finding]:
    """A finding's repair, after the earlier ones that it was judged with."""
    before = findings[: findings.index(last)]
    return [*(finding for finding in before if isinstance(finding.repair, _REPAIRS_OF_SEARCHES)), last]


def apply_repairs(data: Dataset, findings: Sequence[Finding]) -> Dataset:
    for finding in findings:
        data = finding.repair(data) if finding.repair else data
    return data
