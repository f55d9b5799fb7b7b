"""Long names made short, so that they can still be told apart."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count, groupby


def distinct_names(names: Iterable[object], most: int) -> list[str]:
    """Shortened, keeping the parts that differ. Names that still read alike get a number."""
    whole = [one_line(name) for name in names]
    forks = _forks(whole)
    labels = [_shortened(name, most, forks[name]) for name in whole]
    uses = Counter(labels)
    taken = {label for label in labels if uses[label] == 1}
    numbers = {label: count(1) for label in uses}
    for k, label in enumerate(labels):
        if uses[label] > 1:
            suffixes = (f" ({number})" for number in numbers[label])
            numbered = (_shortened(whole[k], most - len(end), forks[whole[k]]) + end for end in suffixes)
            labels[k] = next(candidate for candidate in numbered if candidate not in taken)
            taken.add(labels[k])
    return labels


def one_line(text: object) -> str:
    """A chart shows any run of spaces as one, and an SVG file cannot hold control characters."""
    return re.sub(r"[\s\x00-\x1f\ufffe\uffff]+", " ", str(text)).strip()


def _forks(names: Iterable[str]) -> dict[str, list[int]]:
    """For each name, the positions at which it parts from others that begin like it."""
    forks: dict[str, list[int]] = {name: [] for name in sorted(names)}
    groups = [list(forks)]
    while groups:
        if len(group := groups.pop()) > 1:
            first, last = group[0], group[-1]  # being sorted, these two part soonest
            position = next(k for k in count() if first[k : k + 1] != last[k : k + 1])
            for name in group:
                forks[name].append(position)
            letters = {name: name[position : position + 1] for name in group}
            groups += (list(alike) for _, alike in groupby(group, letters.get))
    return forks


def _shortened(text: str, most: int, forks: Collection[int] = ()) -> str:
    """Keeps the letters at `forks` first, then the words around them, then as much of both ends as fits."""
    if len(text) <= most:
        return text
    around_forks = sorted(
        (abs(position - fork), position)
        for word in re.finditer(r"(?:[^\W_]|(?<=\d)\.(?=\d))+|.", text)
        for fork in forks
        if word.start() <= fork < word.end()
        for position in range(*word.span())
    )
    ends = (position for k in range(most) for position in (k, len(text) - 1 - k))
    by_worth = list(dict.fromkeys([*(position for _, position in around_forks), *ends]))

    def keeping(letters: int) -> str:
        kept, shown, after = sorted(by_worth[:letters]), "", 0
        for position in kept:
            shown += text[position] if position == after else "…" + text[position]
            after = position + 1
        return shown if after == len(text) else shown + "…"

    return keeping(bisect_right(range(1, most + 1), most, key=lambda letters: len(keeping(letters))))
