"""The list of a browser's own files, each with what it is taken for."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple, Self

from aplens import InputError, words
from aplens.loading import Node, locate, one_size, with_yaml
from aplens_dashboard.panels.option_names import OPTION_LABELS
from aplens_dashboard.sources import Source

_serial_numbers = count()


class Role(Enum):
    """The values are what the page calls them."""

    TRUTH = "Ground truth"
    RESULTS = "Results"
    SECOND_TRUTH = "Second ground truth"
    SECOND_RESULTS = "Results for the second"
    RANKING = "Ranked list"
    NAMES = OPTION_LABELS["names"]
    RESULT_NAMES = OPTION_LABELS["result_names"]
    IMAGE_LIST = OPTION_LABELS["image_list"]
    SIZES = OPTION_LABELS["sizes"]
    IMAGE_LABELS = OPTION_LABELS["image_labels"]
    IMAGE_ATTRIBUTES = OPTION_LABELS["image_attributes"]
    PICTURES = OPTION_LABELS["images"]
    UNUSED = "Not used"

    def excludes(self, other: "Role") -> bool:
        """Whether a file in this role leaves no room for one in the other."""
        if Role.RANKING in (self, other):
            return {self, other} <= {Role.RANKING, Role.TRUTH, Role.RESULTS}
        return self is other and self not in (Role.RESULTS, Role.SECOND_RESULTS, Role.UNUSED)


SIDES = (Role.TRUTH, Role.RESULTS, Role.RANKING)  # the roles that make up a dataset

# The options of `aplens.load` that take a file or a folder.
ROLE_OF_OPTION = {
    "names": Role.NAMES,
    "result_names": Role.RESULT_NAMES,
    "image_list": Role.IMAGE_LIST,
    "sizes": Role.SIZES,
    "image_labels": Role.IMAGE_LABELS,
    "image_attributes": Role.IMAGE_ATTRIBUTES,
    "images": Role.PICTURES,
}


@dataclass(frozen=True, eq=False)
class Drop:
    """Files that were uploaded together. Their memory is held until the last of them is removed."""

    size: int


class Superseded(NamedTuple):
    """How an entry that a later one pushed out can come back. Entries are given by their numbers."""

    role: Role  # the one that it had
    unless: int | None = None  # once this entry is gone
    beside: int | None = None  # once this entry is the ground truth again


@dataclass(frozen=True)
class Entry:
    """A file, a folder, or loose files that belong together."""

    label: str
    node: Node
    role: Role
    run_name: str  # if it is used as results
    drop: Drop | None = None  # None for what the command line gave
    remark: str = ""  # why it is not used
    superseded: Superseded | None = None
    parts: tuple[Node, ...] = ()  # the ground truths in a folder that holds several
    part: Node | None = None  # the one of them that the user chose
    options: Mapping[str, Any] = field(default_factory=dict)  # the typed ones that were set aside with it
    number: int = field(default_factory=lambda: next(_serial_numbers))

    @property
    def roles(self) -> list[Role]:
        """Those that it could have."""
        if self.node.is_dir():
            return [
                Role.TRUTH,
                Role.RESULTS,
                Role.SECOND_TRUTH,
                Role.SECOND_RESULTS,
                Role.PICTURES,
                Role.UNUSED,
            ]
        return [role for role in Role if role is not Role.PICTURES]

    def set_aside(self, why: str) -> Self:
        return replace(self, role=Role.UNUSED, remark=why)

    def pushed_out(self, why: str, unless: int | None = None, beside: int | None = None) -> Self:
        return replace(self.set_aside(why), superseded=Superseded(self.role, unless, beside))

    def in_role(self, role: Role) -> Self:
        return replace(self, role=role, remark="", superseded=None)


@dataclass(frozen=True)
class FileList:
    entries: tuple[Entry, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # those of `aplens.load` that are typed
    geometry: str | None = None  # if the command line asked for one
    earlier_labels: frozenset[str] = frozenset()  # of removed files, which the others' remarks still name

    @classmethod
    def of(cls, source: Source) -> Self:
        """What the command line gave."""
        typed = dict(source.options)
        role = Role.RANKING if "objects" in typed else Role.TRUTH
        entries = [Entry(source.title, source.truth, role, source.truth.stem)]
        entries += [
            Entry(f"{node.parent.name}/{node.name}", node, Role.RESULTS, name)
            for name, node in source.results.items()
        ]
        for option, role in ROLE_OF_OPTION.items():
            if option in typed and not isinstance(typed[option], str):  # a size such as 640x480 stays typed
                node = locate(typed.pop(option))
                entries.append(Entry(node.name, node, role, node.stem))
        return cls(tuple(entries), typed, source.geometry)

    def having(self, *roles: Role) -> list[Entry]:
        return [entry for entry in self.entries if entry.role in roles]

    @property
    def uploaded_bytes(self) -> int:
        return sum(drop.size for drop in {entry.drop for entry in self.entries} if drop)

    @property
    def has_uploads(self) -> bool:
        return any(entry.drop for entry in self.entries)

    @property
    def has_data(self) -> bool:
        return bool(self.having(*SIDES))

    def with_option(self, option: str, value: Any) -> Self:
        """None or an empty text unsets it."""
        options = {**self.options, option: value}
        return replace(self, options={name: own for name, own in options.items() if own not in (None, "")})

    def with_changed(self, changed: Sequence[Entry]) -> Self:
        by_number = {entry.number: entry for entry in changed}
        return replace(self, entries=tuple(by_number.get(entry.number, entry) for entry in self.entries))

    def without(self, number: int) -> Self:
        entries = tuple(entry for entry in self.entries if entry.number != number)
        labels = (*self.earlier_labels, *(entry.label for entry in self.entries))
        named = (label for label in labels if any(f" {label}." in entry.remark for entry in entries))
        return replace(self, entries=entries, earlier_labels=frozenset(named))

    def with_role(self, entry: Entry, role: Role) -> Self:
        if entry.number not in {own.number for own in self.entries}:  # another tab has removed it
            return self
        followers = self._runs_of(entry) if role is Role.SECOND_TRUTH else []
        changed = [entry.in_role(role), *(run.in_role(Role.SECOND_RESULTS) for run in followers)]
        return self._making_room_for(changed).with_changed(changed)

    def _runs_of(self, truth: Entry) -> list[Entry]:
        """Those that came with one of two ground truths, each of which has its own."""
        set_aside = [e for e in self.entries if e.superseded and e.superseded.role is Role.RESULTS]
        if own := [e for e in set_aside if e.superseded and e.superseded.beside == truth.number]:
            return own
        # Else those in use are its own only if it pushed out a ground truth whose runs went with that.
        pushed_out = {e.number for e in self.entries if e.superseded and e.superseded.unless == truth.number}
        has_rival_runs = any(e.superseded and e.superseded.beside in pushed_out for e in set_aside)
        return self.having(Role.RESULTS) if has_rival_runs and self.having(Role.TRUTH) == [truth] else []

    def with_returned(self, may_return: Callable[[Superseded], bool]) -> Self:
        """As far as there is room for them."""
        files = self
        for entry in self.entries:
            was = entry.superseded
            if was and may_return(was) and not any(other.role.excludes(was.role) for other in files.entries):
                files = files.with_changed([entry.in_role(was.role)])
        return files

    def with_added(self, arrivals: Sequence[Entry]) -> Self:
        labels = {*self.earlier_labels, *(entry.label for entry in self.entries)}
        labelled = [_told_apart(entry, labels) for entry in arrivals]
        entries = list(self._making_room_for(labelled).entries)
        for entry, own in zip(arrivals, labelled, strict=True):
            taken = {other.run_name for other in entries}
            with_folder = [entry.label.removesuffix(entry.node.suffix)] if "/" in entry.label else []
            names = chain([entry.run_name, *with_folder], (f"{entry.run_name} ({k})" for k in count(2)))
            entries.append(replace(own, run_name=next(name for name in names if name not in taken)))
        return replace(self, entries=tuple(entries))

    def _making_room_for(self, newcomers: Sequence[Entry]) -> Self:
        return self.with_changed(
            [
                entry.pushed_out(f"Replaced by {newcomer.label}.", unless=newcomer.number)
                for entry in self.entries
                for newcomer in newcomers
                if newcomer.role.excludes(entry.role)
            ]
        )

    @cached_property
    def source(self) -> Source:
        """Raises InputError with what is missing. Made once, since datasets are found by the files in it."""
        options = dict(self.options)
        objects = options.pop("objects", None)
        if rankings := self.having(Role.RANKING):
            if objects is None:
                raise InputError(f"{rankings[0].label} is a ranked list. Give the `objects=` to find.")
            return Source(rankings[0].label, rankings[0].node, {}, {"objects": objects})
        truths, runs = self.having(Role.TRUTH), self.having(Role.RESULTS)
        if len(truths) > 1:
            labels = words.some(entry.label for entry in truths)
            raise InputError(
                f"Several could be the ground truth ({labels}). Remove all but one, or take one for the "
                "second ground truth."
            )
        if not (truths and runs):
            missing = "the results" if truths else "the ground truth"
            raise InputError(f"Now add {missing}, or change what a listed file is taken for.")
        if "sizes" in options and not one_size(options["sizes"]):  # which `load` would take for a path
            raise InputError("Write `sizes=` as width x height, such as 640x480.")
        for option, role in ROLE_OF_OPTION.items():
            for entry in self.having(role):
                options[option] = entry.node
        truth = truths[0].part or with_yaml(truths[0].node, options.get("names"), options.get("image_list"))
        results = {entry.run_name: entry.node for entry in runs}
        first = Source(truths[0].label, truth, results, options, self.geometry)
        for entry in self.having(Role.SECOND_TRUTH):
            second_results = _by_name_beside(self.having(Role.SECOND_RESULTS), results)
            second = replace(
                first,
                title="the second ground truth"
                if entry.node.name == truths[0].node.name and "/" not in entry.label
                else entry.label,
                truth=entry.part or entry.node,
                results=second_results or results,
                made_for=None if second_results else truth,
            )
            return replace(first, second=second)
        return first


def _by_name_beside(runs: Sequence[Entry], first: Mapping[str, Node]) -> dict[str, Node]:
    """Beside "results" in `first`, "their results" reads better than "results (2)"."""
    names = {entry.run_name: entry.node for entry in runs}
    plain = {name: re.sub(r" \(\d+\)$", "", name) for name in names}
    theirs = {f"their {own}" if own in first else name: names[name] for name, own in plain.items()}
    return theirs if len(theirs) == len(names) else names


def _told_apart(entry: Entry, labels: set[str]) -> Entry:
    """Many are called gt.json or predictions.json. The label that it gets is added to `labels`."""
    numbered = (f"{entry.label} ({k})" for k in count(2))
    label = next(
        own for own in chain([entry.label], numbered) if own not in labels or entry.role is Role.UNUSED
    )
    labels.add(label)
    return replace(entry, label=label)
