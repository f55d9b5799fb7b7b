"""Which image name is which, where two sides write folders, suffixes and letter case their own way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from aplens._util import words
from aplens._util.arrays import Ints
from aplens._util.errors import InputError
from aplens._util.files import picture_stem, split_path, without_picture_suffix
from aplens.formats.side import ImageRef, loosely

Parts = tuple[str, ...]  # an image's folders, and its stem

Name = TypeVar("Name")

KINDS_OF_FOLDER = ("images", "labels", "annotations", "jpegimages")


def _parts(ref: ImageRef) -> Parts:
    *folders, name = split_path(ref.shown) or [""]
    return *("images" if folder == "labels" else folder for folder in folders), without_picture_suffix(name)


def _without_kinds(parts: Parts) -> Parts:
    return *(folder for folder in parts[:-1] if folder.lower() not in KINDS_OF_FOLDER), parts[-1]


_SPELLINGS: list[Callable[[Parts], Parts]] = [
    lambda parts: parts,
    _without_kinds,
    lambda parts: tuple(map(loosely, _without_kinds(parts))),
]


def match_names(wanted: Sequence[ImageRef], have: Sequence[ImageRef], where: object) -> Ints:
    """For each wanted image, the position of the one with its name, or -1. One that fits two is refused."""
    return _Matching(wanted, have, where).run()


class _Matching:
    def __init__(self, wanted: Sequence[ImageRef], have: Sequence[ImageRef], where: object) -> None:
        self.wanted, self.have, self.where = wanted, have, where
        self.found = np.full(len(wanted), -1)
        self.wanted_parts, self.have_parts = list(map(_parts, wanted)), list(map(_parts, have))
        # A number in JSON could be any spelling of itself, so it does not go to the exact one first.
        self.is_text = [not (ref.lost_zeros and ref.id is not None) for ref in wanted]

    def run(self) -> Ints:
        wanted, have = self.wanted, self.have
        self._pair(lambda k: wanted[k].shown if self.is_text[k] else None, lambda k: have[k].shown)
        self._pair_by_path_ends()
        self._pair(
            lambda k: self.wanted_parts[k][-1],
            lambda k: picture_stem(have[k].alias or "") or None,
            stale=True,
        )
        for lost_zeros in (True, False):  # on the wanted side, and then on the other
            self._pair(
                lambda k, own=lost_zeros: (
                    _number(self.wanted_parts[k]) if wanted[k].lost_zeros == own else None
                ),
                lambda k, own=lost_zeros: _number(self.have_parts[k]) if own or have[k].lost_zeros else None,
            )
        return self.found

    def _pair_by_path_ends(self) -> None:
        """The longest common ends first. Ultralytics flattens `cam1/a` to `cam1_a`, which counts as the same.

        Once some names agree on a folder, the two sides' roots are known, and no name joins across others.
        """
        exact = [(k, self.found[k]) for k in np.flatnonzero(self.found >= 0)]
        roots: set[tuple[Parts, Parts]] = {
            ((), ()) for k, _ in exact if len(_without_kinds(self.wanted_parts[k])) > 1
        }
        for depth in range(max(map(len, self.have_parts), default=0), 0, -1):
            if depth == 1 and not roots and _parents(self.wanted_parts) & _parents(self.have_parts):
                roots.add(((), ()))
            known = set(roots)
            for spell in _SPELLINGS:
                roots |= self._pair_at_depth(depth, spell, known)
            if depth == 1 and not known:
                self._refuse_bare_names()

    def _pair_at_depth(
        self, depth: int, spell: Callable[[Parts], Parts], roots: set[tuple[Parts, Parts]]
    ) -> set[tuple[Parts, Parts]]:
        """Returns the roots of the pairs that agree on a folder."""

        def end(parts: Parts, may_be_flat: bool) -> str | None:
            parts = spell(parts)
            return (
                "_".join(parts[-depth:]) if len(parts) >= depth or (may_be_flat and len(parts) == 1) else None
            )

        def root(parts: Parts) -> Parts:
            return _SPELLINGS[-1]((*spell(parts)[:-depth], ""))[:-1]

        across: dict[Parts, list[Parts]] = defaultdict(list)
        for own, other in roots:
            across[own].append(other)

        def under_known_roots(ours: list[int], theirs: list[int]) -> list[tuple[list[int], list[int]]]:
            by_root = _by_key(theirs, lambda k: root(self.have_parts[k]))
            return [
                (own, [k for other in across[top] for k in by_root.get(other, [])])
                for top, own in _by_key(ours, lambda k: root(self.wanted_parts[k])).items()
            ]

        pairs = self._pair(
            lambda k: end(self.wanted_parts[k], True) if self.is_text[k] else None,
            lambda k: end(self.have_parts[k], False),
            under_known_roots if roots else None,
        )
        return {
            (root(self.wanted_parts[ours]), root(self.have_parts[theirs]))
            for ours, theirs in pairs
            if len(_without_kinds(spell(self.have_parts[theirs])[-depth:])) > 1
        }

    def _refuse_bare_names(self) -> None:
        """Where the wanted side writes no folders, `a` could be `cam2/a` as well as the `a` beside it."""
        folders = Counter(stem for *_, stem in set(self.have_parts))
        for ours in np.flatnonzero(self.found >= 0).tolist():
            ref, stem = self.wanted[ours], self.wanted_parts[ours][-1]
            has_its_id = ref.id is not None and ref.id == self.have[self.found[ours]].id
            if folders[stem] > 1 and not has_its_id:
                raise self._ambiguous(
                    stem, [ours], [k for k, parts in enumerate(self.have_parts) if parts[-1] == stem]
                )

    def _pair(
        self,
        wanted_key: Callable[..., str | None],
        have_key: Callable[..., str | None],
        divide: Callable[[list[int], list[int]], list[tuple[list[int], list[int]]]] | None = None,
        stale: bool = False,
    ) -> list[tuple[int, int]]:
        """Join the free images that have the same key, within the groups that `divide` makes of them.

        A `stale` key that repeats joins nothing; any other is refused.
        """
        asking = _by_key(np.flatnonzero(self.found < 0).tolist(), wanted_key)
        if not asking:
            return []
        free = _by_key(np.setdiff1d(np.arange(len(self.have)), self.found).tolist(), have_key)
        joined: dict[int, int] = {}  # from the image that is had to the one that is wanted
        for name in [name for name in asking if name in free]:
            for ours, theirs in divide(asking[name], free[name]) if divide else [(asking[name], free[name])]:
                if len(ours) + len(theirs) > 2 and theirs:
                    by_id = {self.have[k].id: k for k in theirs if self.have[k].id is not None}
                    if all(self.wanted[k].id in by_id for k in ours):
                        theirs = [by_id[self.wanted[k].id] for k in ours]
                    elif stale:
                        continue
                    else:
                        raise self._ambiguous(name, ours, theirs)
                for own, other in zip(ours, theirs, strict=False):
                    if joined.setdefault(other, own) != own:
                        raise self._ambiguous(name, [joined[other], own], [other])
        self.found[list(joined.values())] = list(joined)
        return [(own, other) for other, own in joined.items()]

    def _ambiguous(self, name: str, ours: Sequence[int], theirs: Sequence[int]) -> InputError:
        names = (
            [self.wanted[k].shown for k in ours] if len(ours) > 1 else [self.have[k].shown for k in theirs]
        )
        return InputError(
            f"{self.where}: several images go by the name {name!r} ({words.some(names)}). Write the same "
            "unique names on both sides, or give the one folder that you mean."
        )


def _by_key(positions: Iterable[int], key_of: Callable[[int], Name | None]) -> dict[Name, list[int]]:
    by_key = defaultdict(list)
    for position in positions:
        if (key := key_of(position)) is not None:
            by_key[key].append(position)
    return by_key


def _parents(paths: Iterable[Parts]) -> set[str]:
    return {folder for parts in paths for folder in _without_kinds(parts)[-2:-1]}


def _number(parts: Parts) -> str | None:
    return parts[-1].lstrip("0") if parts[-1].isdecimal() else None
