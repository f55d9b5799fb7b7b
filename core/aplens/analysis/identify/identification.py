"""The answer of `identify`, and its words."""

from collections.abc import Iterable, Sequence

from aplens._util import words
from aplens.analysis.identify import undefined
from aplens.analysis.identify.candidate import Candidate, Fit, Group, grouped
from aplens.geometry import GEOMETRIES

_NOTABLE_CHANCE = 0.05
# Figures of one run move together, so an estimate below this is not to be trusted to the digit.
_LEAST_CHANCE = 0.001
_MOST_ROWS = 12


class Identification(list[Candidate]):
    """A list of the candidates that give the numbers, best first, or empty. Get one from `identify`.

    Args:
        matches: the items of the list.
        similarity: what the thresholds measure, for the `HEADER` of a table.
        geometry: what the data was loaded as. The words name any other.
        numbers: how many were held against the data; 0 if there was only -1 to explain.
        remarks: the start of `notes`.

    Attributes:
        nearest: without a match, the three groups that come closest; with one, the first three `groups`.
        chance: how often nearby numbers, typed to as many digits, would match something as likely.
        digits: the decimals, in points, that show how close a match is.

    Example:
        >>> candidates = aplens.identify(data, "53.9")
        >>> candidates[0].name, round(candidates.chance, 2)
        ('coco', 0.13)
    """

    def __init__(
        self,
        matches: Iterable[Candidate],
        nearest: list[Group],
        chance: float,
        digits: int,
        similarity: str = "IoU",
        geometry: str = "boxes",
        numbers: int = 1,
        remarks: Sequence[str] = (),
    ) -> None:
        super().__init__(matches)
        self.nearest, self.chance, self.digits = nearest, chance, digits
        self._geometry, self._numbers, self._remarks = geometry, numbers, tuple(remarks)
        self.HEADER: tuple[str, ...] = ("Evaluator", similarity, "Change", "Figure", "Value")
        if numbers > 1:
            self.HEADER = ("Evaluator", "Change", "Numbers that fit")
        if any(group.first.pipeline for group in self.shown):
            self.HEADER = ("Files", *self.HEADER)
        self.FIT_HEADER = ("Figure", similarity, "Printed", "Value", "Fits")

    @property
    def groups(self) -> list[Group]:
        """The candidates, with those that give the same numbers for one reason taken together."""
        return grouped(self)

    @property
    def shown(self) -> list[Group]:
        """The likeliest `groups`, or else the `nearest`."""
        return self.groups[:_MOST_ROWS] or self.nearest

    def rows(self) -> list[list[str]]:
        """The groups that are `shown`, in words, as the rows of a table under `HEADER`."""
        rows = []
        for group in self.shown:
            presets, change, fits = ", ".join(group.presets), group.change or "none", group.first.fits
            who = [group.first.pipeline, presets] if group.first.pipeline else [presets]
            if self._numbers > 1:
                rows.append([*who, change, f"{len(fits) - len(group.first.misfits)} of {len(fits)}"])
            else:
                figure, value = self._labels(fits)[0], fits[0].in_points(self.digits)
                rows.append([*who, words.thresholds(group.iou), change, figure, value])
        return rows

    def fit_rows(self, candidate: Candidate) -> list[list[str]]:
        """Several numbers beside one candidate's, as the rows of a table under `FIT_HEADER`.

        Args:
            candidate: a match, or the `first` of a group.

        Returns:
            A row for each number, those that do not fit first. For a single number, `rows` says it all.
        """
        rows = [
            [
                label,
                words.thresholds(fit.iou),
                fit.printed,
                fit.in_points(self.digits),
                "yes" if fit.fits else "no",
            ]
            for label, fit in zip(self._labels(candidate.fits), candidate.fits, strict=True)
        ]
        return sorted(rows, key=lambda row: row[-1] == "yes") if self._numbers > 1 else []

    def title(self, candidate: Candidate) -> str:
        """A few words that tell one candidate from the others.

        Args:
            candidate: a match, or the `first` of a group.

        Returns:
            Its name, any pipeline and, for a single number, its figure.
        """
        if self._numbers > 1:
            return _name(candidate)
        return f"{_name(candidate)}: {self._labels(candidate.fits)[0]} at {words.thresholds(candidate.iou)}"

    @property
    def verdict(self) -> str:
        """The words that introduce `rows`, with a warning if the match could be chance."""
        if not self._numbers:
            found = "On these files, that is:" if self else "On these files, no such figure is -1."
            return f"{undefined.MEANING} {found}"
        if not self:
            return self._without_match()
        other, is_alone = self._what_it_is_of, self._numbers == 1
        if self.chance >= _NOTABLE_CHANCE:
            nearby, fit = (
                ("nearby numbers", "It fits") if is_alone else ("nearby sets of numbers", "They fit")
            )
            best = f"The best match is{other}. " if other else ""
            return (
                f"{best}This could be chance, since {self.chance:.0%} of {nearby} match something too. More "
                f"digits or more numbers would settle it. {fit}:"
            )
        if is_alone:
            return f"That number is{other}. It comes from:" if other else "That number comes from:"
        odds = "less than once in 1,000"
        if self.chance >= _LEAST_CHANCE:
            odds = f"about once in {float(f'{1 / self.chance:.1g}'):,.0f}"
        return f"One set of rules gives {_all(self._numbers)}, which chance would do {odds} times. " + (
            f"They are{other}, and come from:" if other else "They come from:"
        )

    @property
    def _what_it_is_of(self) -> str:
        """The best match's pipeline, unless both have a match, and its geometry, if that is another."""
        best, shapes = self[0], {fit.geometry for fit in self[0].fits}
        is_of_one = best.pipeline and all(match.pipeline == best.pipeline for match in self)
        whose = f" of {best.pipeline}" if is_of_one else ""
        if len(shapes) == 1 and self._geometry not in shapes:
            return f" of the {_shapes(best.geometry)}{whose}, not of the {_shapes(self._geometry)}"
        return whose

    @property
    def notes(self) -> list[str]:
        """What was left out of the search or of the table, and what else a reader should know."""
        notes = list(self._remarks)
        if (more := len(self.groups) - _MOST_ROWS) > 0:
            notes.append(f"The table leaves out {words.count(more, 'less likely way')} to get this.")
        return notes

    @property
    def advice(self) -> str:
        """What to ask for where nothing matches, or ""."""
        if self or not self._numbers:
            return ""
        if any(group.first.pipeline for group in self.shown):
            return "Neither pipeline gives it, so check that these are the very files behind it."
        return (
            "The number may be of other files, such as results exported with another cap or NMS. Ask for the "
            "very results file and ground truth behind it, and explain the gap between those and yours."
        )

    def _without_match(self) -> str:
        nearest = " The nearest are:" if self.nearest else ""
        if self._numbers == 1:
            return f"Nothing gives that number on these files.{nearest}"
        nothing = f"No one evaluator gives {_all(self._numbers)} on these files."
        if not self.nearest:
            return nothing
        best = self.nearest[0].first
        misfits, worst = best.misfits, max(fit.miss for fit in best.misfits)
        by = f", by up to {words.percent(worst, self.digits)} points" if worst < 1 else ""
        if 2 * len(misfits) > self._numbers:
            some_fit = any(fit.fits for group in self.nearest for fit in group.first.fits)
            luck = " The few numbers that fit are likely chance." if some_fit else ""
            missed_count = "them all" if len(misfits) == self._numbers else len(misfits)
            return f"{nothing} The closest overall, {_name(best)}, misses {missed_count}{by}.{luck}{nearest}"
        labels = self._labels(best.fits)
        missed = (
            f"{fit.printed} ({label})" for fit, label in zip(best.fits, labels, strict=True) if not fit.fits
        )
        return (
            f"{nothing} The closest, {_name(best)}, gives {self._numbers - len(misfits)} and misses "
            f"{words.some(missed, 6)}{by}.{nearest}"
        )

    def _labels(self, fits: Sequence[Fit]) -> list[str]:
        with_geometry = any(fit.geometry != self._geometry for fit in fits)
        return [fit.label(with_geometry) for fit in fits]


def _name(candidate: Candidate) -> str:
    return f"{candidate.name} on {candidate.pipeline}" if candidate.pipeline else candidate.name


def _shapes(geometry: str) -> str:
    return words.plural(GEOMETRIES[geometry].noun)


def _all(numbers: int) -> str:
    return "both numbers" if numbers == 2 else f"all {numbers:,} numbers"
