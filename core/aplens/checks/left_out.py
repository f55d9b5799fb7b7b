"""What loading left out or could not vouch for, where that can move the number."""

from collections.abc import Iterator

from aplens._util import words
from aplens.checks.finding import Finding
from aplens.data import Dataset


def left_out(data: Dataset) -> Iterator[Finding]:
    """Notes stay in the account."""
    for entry in data.origin.account.left_out:
        if entry.severity != "note":
            title = f"{words.count(entry.count, entry.noun)} of the {entry.side} left out"
            yield Finding("left_out", entry.severity, title, f"Left out of the {entry.side}: {entry}.")
    for doubt in data.origin.doubts:
        yield Finding("unmatched_files", "warning", "Files with no counterpart", doubt)
    for doubt in data.origin.doubtful_options:
        yield Finding("doubtful_option", "warning", "An option goes against the files", doubt)
