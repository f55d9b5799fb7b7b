"""One ground truth and one run: read each, join their images and classes, and close the account."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from aplens._util import words
from aplens._util.arrays import inverse
from aplens._util.errors import InputError
from aplens._util.files import Node
from aplens.data import Dataset, Images, Origin
from aplens.data.attributes import Attributes, merge_attributes, take_attributes
from aplens.formats import coco, dota, image_labels, run_lengths, text
from aplens.formats.format import Request, Source
from aplens.formats.side import ImageRef, Side
from aplens.geometry import Keypoints
from aplens.loading import nearby, verified
from aplens.loading.account import Taken, close_account
from aplens.loading.assemble import Reading, choose_reading
from aplens.loading.dataset_yaml import DatasetYaml, listed_lines
from aplens.loading.image_attributes import read_image_attributes
from aplens.loading.join_classes import JoinedClasses, Names, Naming, choose_classes, possible_joins
from aplens.loading.join_images import (
    JoinedImages,
    copied_labels,
    join_images,
    listed_among,
    unmatched_folders,
)
from aplens.loading.lists import read_image_list, read_names
from aplens.loading.names import match_names
from aplens.loading.option_notes import doubtful_layouts, unused_options
from aplens.loading.options import Options
from aplens.loading.scored_geometry import ScoredGeometry, wants_keypoints
from aplens.loading.selection import UNNAMED_SPLIT, NamedImages, Selection
from aplens.loading.sides import GivenPaths
from aplens.loading.sizes import complete_sizes
from aplens.loading.survey import YAML_SUFFIXES
from aplens.protocols.presets import PRESETS


class Pair:
    def __init__(self, paths: GivenPaths, run: Selection, options: Options) -> None:
        self._paths, self._run, self._options = paths, run, options
        self._decisions: list[str] = []
        self._helpers: dict[Node, str] = {}
        self._image_list: list[ImageRef] | None = None
        self._name_files = cache(nearby.name_files)
        self._truth_files: dict[Node, list[Side]] = {}
        self._keypoints = options.keypoints

    def join(self) -> Dataset:
        options = self._options
        # The results come first, since the images that they name say which split is meant.
        runs = self._read_results()
        self._keypoints = wants_keypoints(options, runs[0])
        is_guess = self._read_image_list(runs[0].images)
        selection = self._paths.select_truth(
            NamedImages(runs[0].images), has_list=self._image_list is not None
        )
        self._decisions += selection.decisions
        self._helpers |= dict.fromkeys([*filter(None, [selection.yaml]), *selection.lists], "the split")
        self._narrow_to_list(selection, is_guess)
        truths = (
            self._read_truth(selection)
            if selection.format.many_files
            else self._read_file(selection.source.path)
        )
        truths = self._with_image_labels(truths, selection)
        truth, results = truths[0], runs[0]
        _require_roles(truth, results, options.need_scores)
        yaml = self._yaml(selection) if self._keypoints else None
        geometry = ScoredGeometry.choose(truth, results, options, yaml.sigmas if yaml else None)

        images = join_images(truth, results, self._image_list)
        fields = self._image_fields(truth, images, selection)
        pictures = self._pictures(selection)
        needs_sizes = any(side.relative or side.shapes is not None for side in (*truths, *runs))
        sizes = complete_sizes(images, options.sizes, pictures, truth.path, needs_sizes)
        self._helpers |= sizes.tables
        try:
            reading, layout_decisions = choose_reading(truths, runs, images, sizes.size, geometry)
            classes = self._join_classes(selection, reading, images)
        except InputError as error:
            raise _with_likelier_cause(error, truth, results, images, sizes.doubts) from None
        unused = unused_options(options, reading, geometry.kind, images.size)

        objects = reading.objects.with_columns(label=classes.of_truth[truth.rows.label])
        detections = reading.detections.with_columns(label=classes.of_results[results.rows.label])
        if self._image_list is not None:
            for own, rows, noun in ((selection, objects, "object"), (self._run, detections, "detection")):
                outside = rows.image[~images.known[rows.image]]
                examples = (images.refs[k].shown for k in np.unique(outside))
                own.omissions.add(
                    noun, "their images are not in the image list", examples, count=len(outside)
                )
            objects = objects.take(images.known[objects.image])
        for own, side in ((selection, reading.truth), (self._run, reading.results)):
            geometry.omit_rotations(side, own.omissions, is_asked=options.oriented is False)
        checked, incomplete = (
            verified.class_lists(written, truth, images, classes, selection.omissions)
            for written in (truth.checked, truth.incomplete)
        )
        protocol = truth.protocol or (results.protocol if results.format == dota.RESULTS else "")
        if truth.format == text.YOLO and geometry.kind is Keypoints:  # they lack the areas that COCO needs
            protocol = "ultralytics"
        sides = (
            Taken(
                "ground truth", self._paths.surveyed("ground truth"), selection, reading.truth, len(objects)
            ),
            Taken(
                "results",
                self._paths.surveyed("results"),
                self._run,
                reading.results,
                int(images.known[detections.image].sum()),
            ),
        )
        decisions = [
            *self._decisions,
            *truth.decisions,
            *results.decisions,
            *geometry.decisions,
            *layout_decisions,
            *unused.values(),
            *images.decisions,
            *sizes.decisions,
            classes.decision,
        ]
        origin = Origin(
            f"{reading.truth.format} with {reading.results.format}",
            tuple(filter(None, decisions)),
            truth.filled,
            pictures,
            close_account(sides, self._helpers, pictures.values() if isinstance(pictures, Mapping) else ()),
            geometry.held_by_both(reading.truth, reading.results),
            geometry.others_in_words(reading.truth, reading.results),
            protocol if protocol and geometry.kind.key in PRESETS[protocol].geometries else "",
            yolo_labels=truth.format == text.YOLO,
            narrowed=options.image_list is not None
            or (options.split is not None and self._image_list is not None),
            doubts=(
                *selection.doubts,
                *unmatched_folders(truth, results, images),
                *copied_labels(truth, images),
            ),
            unused_options=frozenset(unused),
            doubtful_options=(*sizes.doubts, *doubtful_layouts(options, reading, truths, runs)),
            omits_backgrounds=not images.complete,
            unlabelled=tuple(images.unlabelled),
            scored=results.scored or not len(results.rows),
        )
        ids = tuple(ref.shown if ref.id is None else ref.id for ref in images.refs)
        names = tuple(ref.shown for ref in images.refs)
        table = Images(ids, names, sizes.size, images.known, reading.relative, fields, checked, incomplete)
        return Dataset(table, verified.with_frequency(truth, classes), objects, detections, origin)

    @cached_property
    def _likely_truth(self) -> Selection:
        """What is known of the ground truth before the results are read."""
        return self._paths.select_truth(None, has_list=True)

    def _yaml(self, truth: Selection) -> DatasetYaml | None:
        """The one that may say how YOLO's rows hold keypoints."""
        if not (truth.format.many_files or self._run.format.many_files):
            return None
        files = [
            *filter(None, [self._options.names, truth.yaml]),
            *([] if truth.yaml else self._name_files(truth.source.path, truth.depth)),
        ]
        return next((DatasetYaml(file) for file in files if file.suffix.lower() in YAML_SUFFIXES), None)

    def _request(self, truth: Selection) -> Request:
        options, yaml, shape = self._options, self._yaml(truth), None
        if yaml and (shape := yaml.keypoint_shape):
            self._helpers[yaml.file] = "kpt_shape"
        return Request(
            results=False,
            masks=options.masks,
            layout=options.gt_layout,
            run_order=options.run_order,
            keypoints=self._keypoints,
            oriented=bool(options.oriented),
            keypoint_shape=shape,
        )

    def _with_image_labels(self, truths: list[Side], selection: Selection) -> list[Side]:
        """Labels that were only found nearby never stop the loading."""
        truth, given = truths[0], self._options.image_labels
        if not given and (truth.protocol != image_labels.PROTOCOL or truth.checked is not None):
            return truths
        found = self._paths.surveyed("ground truth")
        files = [given] if given else verified.label_files(truth.path, found.others if found else ())
        if len(files) > 1:
            selection.doubts.append(
                f"{words.some(file.name for file in files)} could each be the verified labels, so none is "
                "used. Give the one that you mean as `image_labels=`."
            )
        elif files:
            try:
                truths = verified.with_image_labels(truths, files[0])
            except InputError as error:
                if given:
                    raise
                selection.doubts.append(f"The verified labels beside the boxes are not used. {error}")
            else:
                self._helpers[files[0]] = "the classes that were checked in each image"
                return truths
        self._decisions.append("no verified labels, so every class counts as checked in every image")
        return truths

    def _image_fields(self, truth: Side, images: JoinedImages, selection: Selection) -> Attributes:
        """Those of a table outrank the ground truth's own."""
        own = take_attributes(truth.image_fields, inverse(images.of_truth, len(images.refs)))
        if not (file := self._options.image_attributes):
            return own
        added = read_image_attributes(file, images, selection.omissions)
        self._decisions.append(added.decision)
        self._helpers[file] = " and ".join(filter(None, [self._helpers.get(file), "image attributes"]))
        return merge_attributes(own, added.fields)

    def _read_results(self) -> list[Side]:
        truth, options = self._likely_truth, self._options

        def truth_images() -> Collection[str]:
            if truth.format.many_files:
                return truth.source.files.values()
            return [ref.shown for ref in self._read_file(truth.source.path)[0].images]

        request = self._request(truth)._replace(
            results=True,
            layout=options.result_layout,
            score_column=options.score_column,
            truth_images=truth_images,
        )
        return self._run.format.read(self._run.source, request)

    def _read_file(self, file: Node) -> list[Side]:
        """The results' reader may ask for it first."""
        if file not in self._truth_files:
            self._truth_files[file] = self._read_truth(Selection.of_file(file))
        return self._truth_files[file]

    def _read_truth(self, selection: Selection) -> list[Side]:
        """With the background images that a YAML states."""
        sides = selection.format.read(selection.source, self._request(selection))
        labelled = {ref.name for ref in sides[0].images}
        images = [
            *sides[0].images,
            *(ImageRef(None, name) for name in selection.images if name not in labelled),
        ]
        if not selection.images:
            return sides
        return [
            replace(side, images=images, listed_images=len(images) if selection.lists_images else 0)
            for side in sides
        ]

    def _read_image_list(self, named: Sequence[ImageRef]) -> bool:
        """Returns whether it is a guess: the shortest of VOC's splits that has every image of the results."""
        options, truth = self._options, self._likely_truth.source.path
        stated = file = options.image_list or nearby.voc_image_list(truth, self._run, options.split)
        if file is None and named and not options.split and self._likely_truth.format.many_files:
            lists = {own: read_image_list(own) for own in nearby.voc_splits(truth) if listed_lines(own)}
            holding = [own for own, refs in lists.items() if (match_names(named, refs, own) >= 0).all()]
            file = min(holding, key=lambda own: len(lists[own]), default=None)
        if file is not None:
            self._decisions.append(
                f"images listed in {file.name}" + ("" if stated else ", which the results name")
            )
            self._helpers[file] = "the list of images"
            self._image_list = read_image_list(file)
        return stated is None

    def _narrow_to_list(self, selection: Selection, is_guess: bool) -> None:
        """VOC keeps every split in one folder, so most of its files need not be read."""
        path, files = selection.source
        if self._image_list is None or len(files) < 2:
            return
        found = listed_among(self._image_list, [ImageRef(None, name) for name in files.values()], path)
        listed = set(found.tolist())
        kept = {file: name for k, (file, name) in enumerate(files.items()) if k in listed}
        selection.source = Source(path, kept)
        others = [file for file in files if file not in kept]
        if is_guess:
            selection.pass_over(others, UNNAMED_SPLIT, "warning")
        selection.pass_over(others, "its image is not in the image list")

    def _pictures(self, truth: Selection) -> Node | Mapping[str, Node] | None:
        stated = {name: file for name, file in truth.images.items() if file}
        found = self._paths.surveyed("ground truth")
        within = found.root if found and found.pictures else None
        return self._options.images or stated or nearby.pictures_for(truth.source.path) or within

    def _join_classes(self, selection: Selection, reading: Reading, images: JoinedImages) -> JoinedClasses:
        truth, results, options = reading.truth, reading.results, self._options

        def names_in(files: Sequence[Node | None]) -> Names | None:
            if not (first := next(filter(None, files), None)):
                return None
            self._decisions.append(f"class names from {first.name}")
            self._helpers[first] = " and ".join(filter(None, [self._helpers.get(first), "class names"]))
            return read_names(first)

        def near_truth() -> list[Node | None]:
            stated = selection.yaml if selection.yaml and DatasetYaml(selection.yaml).names else None
            return (
                [options.names or stated]
                if options.names or stated
                else [*self._name_files(truth.path, selection.depth)]
            )

        unnamed = truth.format != coco.DATASET and not any(ref.name for ref in truth.classes)
        naming = Naming(
            names_in(near_truth() if unnamed else [options.names]),
            names_in([options.result_names]),
            lambda: names_in([*self._name_files(results.path, self._run.depth), *near_truth()]),
            options.class_offset,
        )
        shares_ids = images.by_id and results.format in (coco.LIST, coco.DATASET)
        return choose_classes(possible_joins(truth, results, naming, shares_ids), reading)


def _require_roles(truth: Side, results: Side, need_scores: bool) -> None:
    if not truth.images:
        raise InputError(
            f"{truth.path}: the ground truth holds no images. Check the path, and any image list."
        )
    if results.scored or not len(results.rows):
        return
    if truth.scored:
        raise InputError(
            f"{truth.path} has scores and {results.path} has none, so they look swapped. "
            "Give the ground truth first, and then the results."
        )
    if need_scores and results.format != run_lengths.NAME:
        advice = "Save them with save_conf=True." if results.format == "YOLO" else "Add a score to each row."
        raise InputError(
            f"{results.place(0)}: the results have no score, so there is no ranking and no curve. {advice}"
        )


def _with_likelier_cause(
    error: InputError, truth: Side, results: Side, images: JoinedImages, doubts: Sequence[str]
) -> InputError:
    """Overlaps settle nothing between files of two datasets, or under a wrong size."""
    if results.images and not np.isin(images.of_results, images.of_truth).any():
        own, other = (words.some((ref.shown for ref in side.images), 2) for side in (results, truth))
        return InputError(
            f"{results.path}: it names none of the ground truth's images, so it may be of another dataset. "
            f"It has {own}, and the ground truth has {other}."
        )
    return InputError(f"{' '.join(doubts)} As it stands: {error}") if doubts else error
