"""`load`: any two files or folders into one `Dataset`."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from aplens._util.errors import InputError
from aplens._util.files import Location, Node, locate, read_text
from aplens.data import Dataset, Images, Origin
from aplens.formats import coco, tables
from aplens.formats.side import Request, Side
from aplens.geometry.boxes import LAYOUTS
from aplens.loading import find
from aplens.loading.assemble import choose_classes, choose_reading
from aplens.loading.join_classes import Names, Naming, possible_joins
from aplens.loading.join_images import join_images
from aplens.loading.lists import find_names, keypoint_numbers, read_image_list, read_names
from aplens.loading.ranked_list import from_ranking
from aplens.loading.sizes import complete_sizes

CHOICES = {
    "gt_layout": tuple(LAYOUTS),
    "result_layout": tuple(LAYOUTS),
    "score_column": ("second", "last"),
    "run_order": ("column", "row"),
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Readers make millions of small objects and no cycles, so collecting would only cost time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def load(
    gt: Location,
    results: Location | None = None,
    masks: bool = False,
    images: Location | None = None,
    sizes: Location | None = None,
    names: Location | None = None,
    result_names: Location | None = None,
    image_list: Location | None = None,
    *,
    gt_layout: str | None = None,
    result_layout: str | None = None,
    score_column: str | None = None,
    class_offset: int | None = None,
    run_order: str | None = None,
    objects: int | None = None,
    need_scores: bool = True,
) -> Dataset:
    """Read ground truth and results, each a file or a folder, or raise `InputError`.

    Given alone, `gt` is a folder that holds both, or a ranked list with its number of `objects`.

    masks: evaluate instance masks, not boxes.
    images: the pictures' folder.
    sizes: "640x480", or a CSV of file_name,width,height, for images whose size no file states.
    names: data.yaml, or a file with one name a line, for class indices.
    result_names: the same, where the results use another list.
    image_list: one image name a line; only these images are evaluated.
    gt_layout, result_layout, score_column, class_offset, run_order: settle a file that can be read two ways.
    need_scores: False also takes results without scores, which only `sweep` can use.
    """
    for option, value in zip(CHOICES, (gt_layout, result_layout, score_column, run_order), strict=True):
        _require_choice(option, value, CHOICES[option])
    truth_path = locate(gt)
    if objects is not None:
        if masks:
            raise InputError(f"{truth_path.name}: a ranked list holds no masks.")
        return _ranked_list(truth_path if results is None else locate(results), objects)
    results_path = _results_in(truth_path) if results is None else locate(results)
    truth_path = find.narrowed(truth_path, results_path)

    decisions = []
    list_file = find.image_list_for(truth_path, results_path) if image_list is None else locate(image_list)
    listed = None if list_file is None else read_image_list(list_file)
    if list_file is not None:
        decisions.append(f"images listed in {list_file.name}")
    only_images = None if listed is None else frozenset(listed)
    names_file = find_names(truth_path) if names is None else locate(names)
    request = Request(
        False, masks, gt_layout, None, run_order, only_images, keypoint_numbers=keypoint_numbers(names_file)
    )
    truths = find.read_side(truth_path, request)
    request = request._replace(
        results=True,
        layout=result_layout,
        score_column=score_column,
        only_images=None,
        truth_images=truths[0].images,
    )
    candidates = find.read_side(results_path, request)
    truth, found = truths[0], candidates[0]
    _require_roles(truth, found, need_scores)
    if not masks and truth.format == found.format == tables.RUN_LENGTHS:
        masks = True
        decisions.append("masks evaluated, since the files hold no boxes")

    joined = join_images(truth, found, listed)
    pictures = find.pictures_for(truth.path) if images is None else _folder(images)
    needs_sizes = any(side.relative or side.shapes is not None for side in (*truths, *candidates))
    size, size_decisions = complete_sizes(joined, sizes, pictures, truth.path, needs_sizes)
    reading, layout_decisions = choose_reading(truths, candidates, joined, size, masks)

    def names_in(file: Node | None) -> Names | None:
        if file is None:
            return None
        decisions.append(f"class names from {file.name}")
        return read_names(file)

    unnamed = truth.format != coco.DATASET and not any(ref.name for ref in truth.classes)
    naming = Naming(
        names_in(names_file if unnamed or names is not None else None),
        names_in(None if result_names is None else locate(result_names)),
        lambda: names_in(find_names(found.path) or names_file),
        class_offset,
    )
    shares_ids = joined.by_id and found.format in (coco.LIST, coco.DATASET)
    classes = choose_classes(possible_joins(truth, found, naming, shares_ids), reading)

    decisions += [*truth.decisions, *found.decisions, *layout_decisions, *joined.decisions, *size_decisions]
    labelled = reading.objects.with_columns(label=classes.of_truth[truth.rows.label])
    return Dataset(
        Images(
            tuple(ref.shown if ref.id is None else ref.id for ref in joined.refs),
            tuple(ref.shown for ref in joined.refs),
            size,
            joined.known,
            reading.relative,
        ),
        classes.classes,
        labelled if listed is None else labelled.take(joined.known[labelled.image]),
        reading.detections.with_columns(label=classes.of_results[found.rows.label]),
        Origin(
            f"{reading.truth.format} with {reading.results.format}" + (", as masks" if masks else ""),
            tuple(filter(None, [*decisions, classes.decision])),
            truth.filled,
            pictures,
            unlabelled=tuple(joined.unlabelled),
            scored=found.scored or not len(found.rows),
        ),
    )


def _require_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"`{option}=` must be one of {', '.join(choices)}, not {value!r}.")


def _folder(location: Location) -> Node:
    folder = locate(location)
    if not folder.is_dir():
        raise InputError(f"{folder}: `images=` must be the folder that holds the pictures.")
    return folder


def _results_in(path: Node) -> Node:
    if not path.is_dir():
        if tables.is_ranking(read_text(path, 20_000)):
            raise InputError(f"{path}: a ranked list needs the number of objects. Give it as `objects=`.")
        raise InputError(f"{path}: give the results too, after the ground truth.")
    found = find.survey(path)
    if len(found) == 1:
        raise InputError(f"{path}: it holds only one side. Give the ground truth, and then the results.")
    return find.only(path, found, results=True)


def _ranked_list(file: Node, objects: int) -> Dataset:
    correct, scores = tables.read_ranking(read_text(file), str(file))
    return from_ranking(correct, objects, scores)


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
    if need_scores and results.format != tables.RUN_LENGTHS:
        advice = "Save them with save_conf=True." if results.format == "YOLO" else "Add a score to each row."
        raise InputError(
            f"{results.place(0)}: the results have no score, so there is no ranking and no curve. {advice}"
        )
