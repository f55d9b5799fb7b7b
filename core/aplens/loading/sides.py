"""From the two paths that the user gave to the files of each side."""

from dataclasses import dataclass
from functools import cached_property

from aplens._util import words
from aplens._util.errors import InputError
from aplens._util.files import Node, absolute, parts_below, upwards
from aplens.loading import discover
from aplens.loading.dataset_yaml import DatasetYaml
from aplens.loading.selection import NamedImages, Selection
from aplens.loading.stated import StatedDataset
from aplens.loading.survey import YAML_SUFFIXES, Survey, files_of, survey


@dataclass(eq=False)
class GivenPaths:
    truth: Node
    results: Node
    split: str | None

    def __post_init__(self) -> None:
        self._surveys: dict[Node, Survey] = {}
        self._is_shared = absolute(self.truth) == absolute(self.results)

    def surveyed(self, side: str) -> Survey | None:
        """What was met in looking for this side, if a folder had to be looked through."""
        return self._surveys.get(self._truth_folder if side == "ground truth" else self.results)

    def _survey(self, folder: Node) -> Survey:
        if folder not in self._surveys:
            self._surveys[folder] = survey(folder)
        return self._surveys[folder]

    def select_results(self) -> list[Selection]:
        """The forms in which the run was saved, the best first."""
        if not self.results.is_dir():
            return [Selection.of_file(self.results)]
        return discover.select_results(self._survey(self.results), self._is_shared)

    def select_truth(self, named: NamedImages | None, has_list: bool) -> Selection:
        """`named` settles the split, once the results are read. `has_list`: a list can stand for it."""
        is_yaml = self._is_yaml
        if not (is_yaml or self.truth.is_dir()):
            if self.split and not has_list:
                raise InputError(
                    f"{self.truth}: this is one file. `split=` needs a dataset's folder or YAML."
                )
            return Selection.of_file(self.truth)
        for dataset in self._stated:
            if (split := dataset.split_for(self.split)) and dataset.has_labels(split):
                selection = dataset.select(split, self.split is not None, named)
                if not is_yaml:
                    others = [group for group in self._survey(self.truth).groups if not group.holds_results]
                    selection.pass_over(
                        files_of(others), f"not in the split that {dataset.yaml.file.name} states", "note"
                    )
                return selection

        yaml = self._stated[0] if self._stated else None
        stated = yaml and yaml.split_for(self.split)
        try:
            selection = discover.select_truth(
                self._survey(self._truth_folder), self._is_shared, self.split, named, has_list
            )
        except InputError as error:
            if not (yaml and stated):
                raise
            raise InputError(
                f"{yaml.yaml.file}: {_not_here(yaml, stated)}. A search found none either. {error}"
            ) from None
        if yaml and stated:
            selection.decisions.append(
                f"{_not_here(yaml, stated)}, so {selection.source.path} is used in its place"
            )
        selection.yaml = self.truth if is_yaml else None
        return selection

    @property
    def _is_yaml(self) -> bool:
        return self.truth.suffix.lower() in YAML_SUFFIXES and not self.truth.is_dir()

    @property
    def _truth_folder(self) -> Node:
        return upwards(self.truth, 0)[0] if self._is_yaml else self.truth

    @cached_property
    def _stated(self) -> list[StatedDataset]:
        """The given YAML, or the one in the given folder that states labels which are here."""
        if self._is_yaml:
            return [StatedDataset(DatasetYaml(self.truth))]
        yamls = [DatasetYaml(file) for file in self._survey(self.truth).yamls]
        datasets = [StatedDataset(yaml) for yaml in yamls if yaml.describes_dataset and yaml.splits]
        here = [dataset for dataset in datasets if any(map(dataset.has_labels, dataset.yaml.splits[:1]))]

        def precedence(dataset: StatedDataset) -> tuple[int, bool]:
            file = dataset.yaml.file
            return len(parts_below(self.truth, file)), file.stem.lower() not in ("data", "dataset")

        if not here:
            return sorted(datasets, key=precedence)[:1]
        best = min(map(precedence, here))
        first = [dataset for dataset in here if precedence(dataset) == best]
        if len(first) > 1:
            files = words.some(dataset.yaml.file for dataset in first)
            raise InputError(
                f"{self.truth}: several could be the ground truth ({files}). Give the one that you mean."
            )
        return first


def _not_here(dataset: StatedDataset, split: str) -> str:
    entries = words.some(dataset.yaml.entries(split))
    return f"{dataset.yaml.file.name} states {entries} as {split}, which leads to no labels here"
