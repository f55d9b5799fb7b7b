"""Closes the account: every file that was met is used by a side, helps one, or is left out with a reason."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from aplens._util import words
from aplens._util.files import Node, absolute, is_zip, parts_below
from aplens.data.account import Account, LeftOut, Omissions, Severity, Used
from aplens.formats.lines import NOTE_NAMES
from aplens.formats.side import Side
from aplens.loading.selection import Selection, is_within
from aplens.loading.survey import Group, Survey


class Taken(NamedTuple):
    """One side, from the folder that was looked through to the rows that were kept."""

    name: str
    survey: Survey | None
    selection: Selection
    side: Side
    rows: int


def close_account(
    sides: tuple[Taken, Taken], helpers: Mapping[Node, str], stated_pictures: Collection[Node]
) -> Account:
    """`helpers` are the other files that were read, each with what it gave."""

    settled: set[str] = set()

    def unsettled(files: Iterable[Node]) -> list[Node]:
        """Those that are neither read nor listed yet. From here on they count as listed."""
        files = [file for file in files if not any(file in taken.selection.source.files for taken in sides)]
        if files and not settled:  # one file can be reached by two paths, which takes longer to see
            read = (helpers, *(taken.selection.source.files for taken in sides))
            settled.update(str(absolute(file)) for own in read for file in own)
        fresh = {key: file for file in files if (key := str(absolute(file))) not in settled}
        settled.update(fresh)
        return list(fresh.values())

    omissions_of = {taken.name: Omissions() for taken in sides}
    for taken in sides:
        by_reason: dict[tuple[str, Severity], list[Node]] = {}
        for file, why in taken.selection.passed_over.items():
            by_reason.setdefault(why, []).append(file)
        for (reason, severity), files in by_reason.items():
            top = taken.survey.root if taken.survey else absolute(taken.selection.source.path)
            omissions_of[taken.name].add("file", reason, _shown(top, unsettled(files)), severity)

    used, left_out, surveys = [], list[LeftOut](), []
    for taken in sides:
        omissions = omissions_of[taken.name]
        if (found := taken.survey) and found not in surveys:
            surveys.append(found)
            for group in found.groups:
                reason, severity = _other_side(group, taken)
                omissions.add("file", reason, _shown(found.root, unsettled(group.files)), severity)
            _add_strays(omissions, found, unsettled([*found.others, *found.yamls]), sides)
            omissions.add(
                "file", "it cannot be read", _shown(found.root, unsettled(found.unreadable)), "warning"
            )
            omissions.add("file", "hidden", _shown(found.root, unsettled(found.hidden)))
        entries = (*taken.side.left_out, *taken.selection.omissions.entries(), *omissions.entries())
        left_out += (replace(entry, side=taken.name) for entry in entries)
        refused = sum(entry.count for entry in taken.side.left_out if entry.noun == "file")
        source = taken.selection.source
        used.append(
            Used(taken.name, str(source.path) or "the upload", len(source.files) - refused, taken.rows)
        )
    met = [file for found in surveys for file in found.pictures]
    if stated_pictures:
        stated = {str(absolute(file)) for file in stated_pictures} if met else set()
        others = Omissions()
        others.add(
            "picture",
            "of no image that is evaluated",
            (f.name for f in met if str(absolute(f)) not in stated),
        )
        left_out += (replace(entry, side="both") for entry in others.entries())
    pictures = len(stated_pictures or met)
    lines = [f"{file}, for {what}" for file, what in helpers.items()]
    lines += [f"{words.count(pictures, 'picture')}, to draw on and for sizes"] if pictures else []
    return Account(tuple(used), tuple(lines), tuple(left_out))


def _other_side(group: Group, taken: Taken) -> tuple[str, Severity]:
    """A folder of the side's own format that looks like the other side may be a damaged part of this one."""
    kind = {True: "results, by the look of them", False: "ground truth, by the look of them", None: "empty"}
    format, files = taken.selection.format, taken.selection.source.files
    is_among = format.many_files and any(
        (f.parent, f.suffix) == (group.path, group.suffix) for f in islice(files, 1)
    )
    is_alike = group.is_folder and group.holds_results is not None and (group.format is format or is_among)
    return kind[group.holds_results], "warning" if is_alike else "note"


def _add_strays(omissions: Omissions, found: Survey, files: list[Node], sides: tuple[Taken, Taken]) -> None:
    """A file that is not recognised, in a side's folder and with its suffix, may be a damaged one of it."""
    sources = [taken.selection.source for taken in sides if taken.selection.format.many_files]
    suffix_in = {source.path: file.suffix.lower() for source in sources for file in islice(source.files, 1)}
    damaged = {
        file: None
        for file in files
        if not NOTE_NAMES.fullmatch(file.stem)
        and any(file.suffix.lower() == suffix and is_within(file, top) for top, suffix in suffix_in.items())
    }
    omissions.add("file", "not in the format of the files around it", _shown(found.root, damaged), "warning")
    omissions.add(
        "file", "a zip is read only where it is given itself", _shown(found.root, filter(is_zip, files))
    )
    rest = (file for file in files if file not in damaged and not is_zip(file))
    omissions.add("file", "no annotations that aplens reads", _shown(found.root, rest))


def _shown(top: Node, files: Iterable[Node]) -> list[str]:
    return ["/".join(parts_below(top, file)) for file in files]
