"""`check`: the mistakes in a pair of files that most often make mAP wrong."""

from collections.abc import Iterator, Sequence

from aplens._util.caching import cached
from aplens.checks import coverage, rows
from aplens.checks.class_mapping import class_mistakes
from aplens.checks.finding import SEVERITIES, Finding, with_repair
from aplens.checks.geometry import geometry_mistakes
from aplens.checks.image_mapping import image_mistakes
from aplens.data import Dataset

__all__ = ["Finding", "apply_repairs", "check", "repaired", "repairs_up_to"]


def check(data: Dataset) -> list[Finding]:
    """Errors first. Those with a repair are listed in the order in which to apply them."""
    return list(_findings(data))


@cached(keep=1)
def _findings(data: Dataset) -> tuple[Finding, ...]:
    if data.origin.ranking:
        return ()
    findings, mended = [], data
    # Classes can only be judged once the boxes lie on their objects.
    for search in (image_mistakes, geometry_mistakes, class_mistakes):
        for mistake, repair in list(search(mended)):
            finding, mended = with_repair(mistake, mended, repair, "Read that way")
            findings.append(finding)
    if not findings:
        findings += coverage.unrelated_files(data)
    # What is left is judged after the repairs, so that one mistake is not blamed twice.
    looks = [
        coverage.unknown_rows,
        coverage.unlabelled_images,
        coverage.partial_results,
        rows.faulty_rows,
        rows.area_field,
    ]
    if data.origin.scored:
        looks += [rows.score_cut, rows.score_ties, rows.detection_cap, rows.annotation_ids]
    for look in (*looks, coverage.empty_classes, rows.filled_fields):
        findings += look(mended)
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def repairs_up_to(findings: Sequence[Finding], last: Finding) -> list[Finding]:
    """A finding's repair, after those of the errors before it: it was judged with them in place."""
    before = findings[: findings.index(last)]
    return [*(finding for finding in before if finding.repair and finding.severity == "error"), last]


def repaired(data: Dataset) -> Iterator[tuple[Dataset, list[str]]]:
    """The data after each repair on offer, with the codes of what was repaired."""
    findings = check(data)
    for last in findings:
        if last.repair:
            chain = repairs_up_to(findings, last)
            yield apply_repairs(data, chain), [finding.code for finding in chain]


def apply_repairs(data: Dataset, findings: Sequence[Finding]) -> Dataset:
    for finding in findings:
        data = finding.repair(data) if finding.repair else data
    return data
